"""The door's whole decision on a recording, in the recording's time. It changes nothing."""

from collections.abc import Callable, Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from kioskd.access.backoff import Backoff
from kioskd.access.events import Decision
from kioskd.arrays import Image
from kioskd.daemon.pipeline import build_pipeline
from kioskd.daemon.policy import Policy
from kioskd.daemon.settings import Settings
from kioskd.detect.face import Face
from kioskd.hardware.cameras.mounting import as_mounted
from kioskd.hardware.cameras.recording import recorded_frames
from kioskd.match.gallery import Match
from kioskd.store.state import Store
from kioskd.store.templates import Templates

NO_SCENE = (
    "The recording did not show the empty doorway first, so liveness was decided on the other cues"
    " alone, which a video on a screen can pass. A door would have asked for more."
)
NO_INFRARED = "A recording has no infrared frames, so that check was left out."


def replay(
    recording: Path,
    state: Path,
    settings: Settings | None = None,
    fps: float | None = None,
    draw: Callable[[str, Image, list[Face], list[Match]], None] | None = None,
    remark: Callable[[str], None] = lambda _: None,
) -> Iterator[tuple[float, Decision]]:
    """Without settings, the defaults hold, with the matcher and risk that the door last ran."""
    with Store(state, read_only=True) as store, threadpool_limits(1):
        if settings:
            recognition = settings.recognition
            templates = Templates(store.people, recognition.matcher, recognition.risk)
        else:
            settings, templates = Settings(), Templates(store.people)
        refusal = Policy(store, settings).refusal
        pipeline = build_pipeline(settings, templates, refusal, Backoff({}, 0), recording=True)
        if settings.infrared and settings.infrared.source:
            remark(NO_INFRARED)
        at_s = 0.0
        frames = recorded_frames(recording, fps, by_tag=settings.camera.pixel_aspect is None)
        for index, (at_s, stored) in enumerate(frames):
            image = as_mounted(stored, settings.camera)
            for decision in pipeline.process(image, at_s):
                yield at_s, decision
            if draw:
                matches = templates.gallery.identify_all(image, pipeline.faces)
                draw(f"frame-{index:06}", image, pipeline.faces, matches)
        for decision in pipeline.gatekeeper.cut_short(None, at_s):
            yield at_s, decision
        if pipeline.liveness.judged_without_scene:
            remark(NO_SCENE)
