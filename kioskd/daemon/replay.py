"""The door's whole decision on a recording, in the recording's time. It changes nothing."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from kioskd.access.backoff import Backoff
from kioskd.access.events import Decision
from kioskd.arrays import Image
from kioskd.daemon.pipeline import build_pipeline
from kioskd.daemon.policy import Policy
from kioskd.daemon.settings import Settings
from kioskd.detect.drawing import draw_faces
from kioskd.detect.face import Face
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.store.state import Store
from kioskd.store.templates import Templates


def replay(
    recording: Path,
    state: Path,
    settings: Settings | None = None,
    fps: float | None = None,
    draw_to: Path | None = None,
) -> Iterator[tuple[float, Decision]]:
    """Without settings, the defaults hold, with the matcher and risk that the door last ran."""
    if draw_to and draw_to.resolve() == recording.resolve():
        raise KioskdError("bad_folder", "Drawing into the recording's own folder would spoil it.")
    with Store(state, read_only=True) as store:
        if settings:
            recognition = settings.recognition
            templates = Templates(store.people, recognition.matcher, recognition.risk)
        else:
            settings, templates = Settings(), Templates(store.people)
        refusal = Policy(store, settings).refusal
        pipeline = build_pipeline(settings.recognition, templates, refusal, Backoff({}, 0))
        at_s = 0.0
        for index, (at_s, image) in enumerate(recorded_frames(recording, fps)):
            for decision in pipeline.process(image, at_s):
                yield at_s, decision
            if draw_to:
                _draw(image, pipeline.faces, templates, draw_to / f"frame-{index:06}.jpg")
        for decision in pipeline.gatekeeper.cut_short(None, at_s):
            yield at_s, decision


def _draw(image: Image, faces: list[Face], templates: Templates, path: Path) -> None:
    vectors = [templates.matcher.embed(image, face) for face in faces]
    names = [None if v is None else templates.gallery.identify(v).person for v in vectors]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", draw_faces(image, faces, names))[1].tobytes())
