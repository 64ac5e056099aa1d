"""A video file, or a folder of frames."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from kioskd.arrays import Image
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.mounting import tagged_aspect
from kioskd.imaging.orientation import stretched
from kioskd.imaging.photos import photos_in, read_photo

FOLDER_FPS = 5  # frames saved as files are usually a thinned-out video


def recorded_frames(
    path: Path, fps: float | None = None, by_tag: bool = True
) -> Iterator[tuple[float, Image]]:
    """Each frame with its time in the recording. `fps` overrides a video's own rate.

    `by_tag` makes pixels square where the video says that they are not.
    """
    if not path.exists():
        raise KioskdError("bad_recording", f"There is no video or folder at {path}.")
    if path.is_dir():
        frames = _folder_frames(path, fps or FOLDER_FPS)
    else:
        frames = _video_frames(path, fps, by_tag)
    first = next(frames, None)
    if first is None:
        raise KioskdError("bad_recording", f"{path} holds no frames that can be read.")
    yield first
    yield from frames


def _folder_frames(folder: Path, fps: float) -> Iterator[tuple[float, Image]]:
    for index, photo in enumerate(photos_in(folder)):
        yield index / fps, read_photo(photo)


def _video_frames(path: Path, fps: float | None, by_tag: bool) -> Iterator[tuple[float, Image]]:
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # a phone's upright video
    try:
        index, at_s = 0, 0.0
        while (image := video.read()[1]) is not None:
            if fps:
                at_s = index / fps
            elif index:
                at_s = _time_after(at_s, video)
            yield at_s, stretched(image, tagged_aspect(video)) if by_tag else image
            index += 1
    finally:
        video.release()


def _time_after(previous_s: float, video: cv2.VideoCapture) -> float:
    """Phones and browsers vary their frame rate, so each frame's own stamp counts if it has one."""
    stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
    if stamp_s > previous_s:
        return stamp_s
    return previous_s + 1 / (video.get(cv2.CAP_PROP_FPS) or FOLDER_FPS)


class RecordedCamera:
    """Plays a recording once, at its own speed. A loop would grant the same visit for ever."""

    def __init__(self, path: Path, folder_fps: float, by_tag: bool = True) -> None:
        self._path, self._by_tag = path, by_tag
        self._folder_fps = folder_fps
        self._frames: Iterator[tuple[float, Image]] = iter(())
        self._began_s = 0.0
        self._played = False

    def open(self) -> None:
        if not self._played:
            fps = self._folder_fps if self._path.is_dir() else None
            self._frames = recorded_frames(self._path, fps, self._by_tag)
            self._began_s = time.monotonic()

    def read(self) -> Image | None:
        for at_s, image in self._frames:
            self._played = True
            time.sleep(max(self._began_s + at_s - time.monotonic(), 0))
            return image
        return None

    def close(self) -> None:
        self._frames = iter(())
