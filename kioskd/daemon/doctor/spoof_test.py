"""Walks an installer through trying their own face, a print and a phone at their own door.

Only liveness is tried, so nobody need be enrolled, and nothing is unlocked or stored.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from random import SystemRandom
from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.daemon.doctor.finding import Finding, failed, noted, passed
from kioskd.daemon.doctor.sight import CAMERA_FIX, OPENS_WITHIN_S
from kioskd.daemon.pipeline import TRY_S, equipment_of, finder_for, infrared_camera
from kioskd.daemon.settings import Settings
from kioskd.daemon.warm_up import warm_up
from kioskd.detect.face import Face
from kioskd.detect.watcher import Watcher
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.camera import Camera
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.source import camera_fault
from kioskd.liveness.check import Liveness, Terms
from kioskd.liveness.verdict import Doubt, Life, Verdict
from kioskd.match.matcher import load_matcher

CLEAR_S = 3  # long enough for the empty doorway to be learnt
PATIENCE_S = 60  # to fetch a print, or to find a video
POLL_S = 0.01
PLACING = "See 'Placing the camera' in docs/liveness.md."

Frames = Iterator[tuple[Image, float]]


class SpoofTrial(NamedTuple):
    part: str
    request: str
    is_real: bool = False


TRIALS = (
    SpoofTrial("own face", "Walk up as a visitor would, and look at the camera.", is_real=True),
    SpoofTrial(
        "print", "Hold up a printed photo of a face, with your own out of view. Tilt and bend it."
    ),
    SpoofTrial(
        "phone", "Play a video of a face on a phone or tablet, so near that it fills the view."
    ),
)
REFUSALS = {
    Doubt.NO_SIGN_OF_LIFE: "it showed no blink, speech or depth",
    Doubt.LIVENESS_UNSURE: "the doorway did not show around it",
    Doubt.HELD_PICTURE: "it was taken for a picture held up",
    Doubt.NOT_IN_INFRARED: "the infrared camera saw no face there",
    Doubt.CAMERA_FAULT: "the infrared camera sends no frames",
}


def spoof_test(settings: Settings, say: Callable[[str], None]) -> Iterator[Finding]:
    if settings.recognition.liveness == "off":
        fix = 'Set recognition.liveness = "passive".'
        yield failed("liveness", "It is off, so any photo opens this door.", fix)
    finder = finder_for(settings)
    warm_up(finder, load_matcher())
    # The daemon's page is not being served, so no challenge can be shown.
    liveness = Liveness("passive", SystemRandom(), equipment_of(settings)._replace(screen=False))
    camera = Camera(choose_source(settings.camera), lambda: None)
    infrared = infrared_camera(settings)
    with ExitStack() as stack:
        for each in filter(None, (infrared, camera)):
            each.start()
            stack.callback(each.stop)
        frames = _frames(camera, infrared, liveness)
        walk = Walk(frames, Watcher(finder), liveness, settings.recognition.min_face_px)
        try:
            yield from walk.through(say)
        except KioskdError as error:
            yield failed("camera", error, CAMERA_FIX)


class Walk:
    def __init__(self, frames: Frames, watcher: Watcher, liveness: Liveness, near_px: int) -> None:
        self._frames = frames
        self._watcher = watcher
        self._liveness = liveness
        self._near_px = near_px

    def through(self, say: Callable[[str], None]) -> Iterator[Finding]:
        for trial in TRIALS:
            say("Step out of the camera's view.")
            if not self._wait_until_clear():
                sentence = f"A face stayed in view for {PATIENCE_S} s, so the test cannot go on."
                yield failed(trial.part, sentence, "Clear the doorway, and run this again.")
                return
            say(trial.request)
            yield _report(trial, self._try())

    def _looks(self) -> Iterator[tuple[Image, list[Face], float]]:
        """Until patience runs out."""
        began_s = None
        for image, now_s in self._frames:
            began_s = now_s if began_s is None else began_s
            if now_s - began_s > PATIENCE_S:
                return
            faces = self._watcher.faces(image, now_s)
            yield image, self._liveness.see(image, faces or [], now_s), now_s

    def _wait_until_clear(self) -> bool:
        since_s = None
        for _, faces, now_s in self._looks():
            since_s = None if faces else now_s if since_s is None else since_s
            if since_s is not None and now_s - since_s >= CLEAR_S:
                return True
        return False

    def _try(self) -> Verdict | None:
        """Live if it ever was during one try, and otherwise the last verdict."""
        check, verdict, ends_s = None, None, float("inf")
        for image, faces, now_s in self._looks():
            if faces and faces[0].box.width >= self._near_px:
                if check is None:
                    check, ends_s = self._liveness.begin(now_s), now_s + TRY_S
                verdict = check.observe(image, faces[0], now_s, Terms())
            if now_s >= ends_s or (verdict and verdict.live):
                break
        return verdict


def _report(trial: SpoofTrial, verdict: Verdict | None) -> Finding:
    if verdict is None:
        return failed(trial.part, "Not tried: no face came near enough.", "Run this again.")
    if verdict.doubt is None:
        if trial.is_real:
            return passed(trial.part, "Judged live.")
        fix = f'Add an infrared camera, or set liveness = "challenge" or mode = "atm". {PLACING}'
        return failed(trial.part, "Judged live: it would open the door.", fix)
    sentence = f"Refused: {REFUSALS[verdict.doubt]}."
    if trial.is_real or verdict.doubt is Doubt.CAMERA_FAULT:
        return failed(trial.part, sentence, PLACING)
    if verdict.status is Life.UNSURE and verdict.doubt is Doubt.LIVENESS_UNSURE:
        return noted(trial.part, f"{sentence} The door would ask for a challenge or a card.")
    return passed(trial.part, sentence)


def _frames(camera: Camera, infrared: Camera | None, liveness: Liveness) -> Frames:
    opening_until_s = time.monotonic() + OPENS_WITHIN_S
    while True:
        if frame := camera.take():
            opening_until_s = 0
            if infrared and (beside := infrared.take()):
                liveness.see_infrared(*beside)
            yield frame
        elif (now_s := time.monotonic()) > opening_until_s and (fault := camera.fault(now_s)):
            raise camera_fault(fault)
        else:
            time.sleep(POLL_S)
