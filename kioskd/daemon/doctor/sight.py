"""The camera, and the picture that it gives."""

import time
from collections import Counter
from collections.abc import Iterator

from kioskd.arrays import Image
from kioskd.daemon.doctor.aim import advise
from kioskd.daemon.doctor.finding import Finding, failed, noted, passed
from kioskd.daemon.settings import Settings
from kioskd.detect.askew import Askew, find_askew
from kioskd.detect.finder import FaceFinder
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.ignoring import outside
from kioskd.hardware.cameras.settings import CameraSettings
from kioskd.hardware.cameras.source import STALL_S

OPENS_WITHIN_S = 10
WATCH_S = STALL_S + 0.5  # long enough to notice a stalled, frozen or black camera
LOOK_EVERY_S = 0.25
ASKEW_LOOKS = 3
MIN_FPS = 4.5  # Slower than this, blinks fall between frames.
CAMERA_FIX = "Check camera.source, the cable and the lens, and stop whatever else uses the camera."


def check_camera(settings: Settings, finder: FaceFinder) -> Iterator[Finding]:
    arrivals_s: list[float] = []
    source = choose_source(settings.camera)
    camera = Camera(source, lambda: arrivals_s.append(time.monotonic()))
    camera.start()
    try:
        images, fault = _watch(camera, arrivals_s)
    finally:
        camera.stop()
    if fault or len(arrivals_s) < 2:
        yield failed("camera", fault or "The camera sends no frames.", CAMERA_FIX)
        return
    fps = (len(arrivals_s) - 1) / (arrivals_s[-1] - arrivals_s[0])
    height, width = images[0].shape[:2]
    sentence = f"{width}×{height}, at {fps:.0f} frames a second."
    if fps < MIN_FPS:
        fix = "Add light, since a camera slows down in the dark, or lower camera.width_px."
        yield failed("camera", sentence, fix)
    else:
        yield passed("camera", sentence)
    yield _check_picture(images, finder, settings)


def _watch(camera: Camera, arrivals_s: list[float]) -> tuple[list[Image], str | None]:
    """Some of the frames, and any fault. The time that the camera takes to open is not one."""
    began_s, images = time.monotonic(), []
    while True:
        time.sleep(LOOK_EVERY_S)
        if frame := camera.take():
            images.append(frame.image)
        now_s = time.monotonic()
        if not images:
            fault = camera.fault(began_s)  # only an outright failure
            if fault or now_s - began_s > OPENS_WITHIN_S:
                return images, fault or camera.fault(now_s)
        elif now_s - arrivals_s[0] > WATCH_S:
            return images, camera.fault(now_s)


def _check_picture(images: list[Image], finder: FaceFinder, settings: Settings) -> Finding:
    """One good look is enough, since a visit offers many."""
    # Even when a face is found: a squeezed one often is, and is then seldom recognised.
    some = images[:: -max(len(images) // ASKEW_LOOKS, 1)][:ASKEW_LOOKS]
    ((askew, votes),) = Counter(find_askew(finder, image) for image in some).most_common(1)
    if askew and 2 * votes > len(some):
        return failed("picture", f"The picture is {askew}.", _setting_for(askew, settings.camera))
    seen = [(image, faces) for image in images if (faces := finder.find(image))]
    ignored, min_face_px = settings.camera.ignore, settings.recognition.min_face_px
    looks = [(image, kept[0]) for image, faces in seen if (kept := outside(ignored, image, faces))]
    if seen and not looks:
        fix = "If it was a visitor's, narrow that area. Else run this again, standing as they will."
        return noted("picture", "Every face in view was inside camera.ignore.", fix)
    if not looks:
        sentence = f"No face was in view. The scene's exposure is {images[-1].mean():.0f} of 255."
        return noted("picture", sentence, "Run this again, standing where visitors will.")
    advice = None
    for image, face in looks:
        if not (advice := advise(image, face, min_face_px)):
            break
    if advice:
        return failed("picture", *advice)
    return passed("picture", f"A face {face.box.width:.0f} pixels wide, well lit and sharp.")


def _setting_for(askew: Askew, camera: CameraSettings) -> str:
    """The settings apply before any turning and mirroring that they already ask for."""
    if askew.rotation:
        further = -askew.rotation if camera.mirrored else askew.rotation
        return f"Set camera.rotation = {(camera.rotation + further) % 360}."
    further_aspect = 1 / askew.pixel_aspect if camera.rotation % 180 else askew.pixel_aspect
    return f"Set camera.pixel_aspect = {(camera.pixel_aspect or 1) * further_aspect:g}."
