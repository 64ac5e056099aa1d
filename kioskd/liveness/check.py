"""Runs the cues on one face, and asks for more when they leave it unsure."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kioskd.arrays import Image
from kioskd.choices import LivenessMode
from kioskd.detect.face import Face
from kioskd.liveness.backdrop import Backdrop
from kioskd.liveness.cue import Glance, Sighting
from kioskd.liveness.fixtures import Fixtures, Stillness
from kioskd.liveness.framing import Framing
from kioskd.liveness.infrared import Infrared, InfraredFace, InfraredOnly
from kioskd.liveness.light import LightChallenge
from kioskd.liveness.scene import Scene
from kioskd.liveness.signs_of_life import SignsOfLife
from kioskd.liveness.small_frame import SmallFrame, head_of, shrink
from kioskd.liveness.turns import TurnChallenge
from kioskd.liveness.verdict import Doubt, Findings, Life, Verdict, weigh

GLANCE_EVERY_S = 0.18  # A hand's shake shows in this time, and it is every frame at 5 a second.
# A video shows life at once, but the hand that holds it needs three glances to give itself away.
MIN_WATCH_S = 0.39
DISTANT_BELOW = 1 / 8  # of the frame. Such a face hides little, and noise can make it seem to move.
ASK_AFTER_S = 1  # Most visitors are through by then, and need never read a prompt.


class Equipment(NamedTuple):
    """What a door has, with which to settle a doubt."""

    screen: bool = False
    card_reader: bool = False
    infrared: Infrared | None = None  # a second camera
    infrared_only: bool = False
    recording: bool = False  # It can be asked nothing, and may never show the doorway empty.


class Terms(NamedTuple):
    """What the door knows of this visit, besides what it sees."""

    second_factor: bool = False  # a card or PIN beyond those that the door always asks for
    wary: bool = False  # Pictures have been tried again and again, so chance must count for less.


class Liveness:
    """One camera's liveness. Give `see` each frame before any check observes it."""

    def __init__(self, mode: LivenessMode, rng: Random, equipment: Equipment | None = None) -> None:
        self.mode = mode  # It may be changed, for the checks that begin afterwards.
        self.rng = rng
        self.equipment = equipment or Equipment()
        self.scene = Scene()
        self.framing = Framing(self.scene)
        self.faces: Sequence[Face] = ()
        self.driven_stops = 0.0  # Whoever meters the camera keeps this up to date.
        self.judged_without_scene = False
        self.has_passed_anyone = False
        self._fixtures = Fixtures()
        self._glanced_s = -float("inf")
        self._frame: SmallFrame | None = None

    def see(self, image: Image, faces: Sequence[Face], now_s: float) -> list[Face]:
        """The faces that are not fixtures. Frames in which nothing changed may be left out."""
        self._fixtures.see(image, faces, now_s)
        self.framing.forget_old(now_s)
        self._frame = None
        if self.mode != "off" and now_s - self._glanced_s >= GLANCE_EVERY_S:
            self._frame, self._glanced_s = shrink(image, self.driven_stops), now_s
            near = [face for face in faces if face.box.width >= DISTANT_BELOW * image.shape[1]]
            occupied = any(self.stillness(face) is Stillness.MOVING for face in near)
            self.scene.see(self._frame, [head_of(image, face) for face in faces], occupied, now_s)
        self.faces = [face for face in faces if self.stillness(face) is not Stillness.FIXTURE]
        return self.faces

    def see_infrared(self, image: Image, taken_s: float) -> None:
        if self.equipment.infrared:
            self.equipment.infrared.see(image, taken_s)

    def stillness(self, face: Face) -> Stillness:
        return self._fixtures.stillness(face)

    def sighting(self, image: Image, face: Face, now_s: float) -> Sighting:
        is_glance = self._frame is not None and now_s == self._glanced_s
        glance = Glance(self._frame, image, face) if self._frame and is_glance else None
        return Sighting(image, face, now_s, glance)

    def begin(self, now_s: float) -> "LivenessCheck":
        return LivenessCheck(self, now_s)

    def fault(self, now_s: float) -> str | None:
        if self.mode == "off":
            return None
        if self.equipment.infrared_only:  # Its lamp reaches a visitor, but seldom the wall.
            return InfraredOnly.fault(self.scene.latest)
        return self.scene.fault(now_s)


class LivenessCheck:
    """The evidence about one face."""

    def __init__(self, camera: Liveness, now_s: float) -> None:
        self._camera = camera
        self._mode = camera.mode
        self._began_s = now_s
        self._found = Findings()
        self._backdrop = Backdrop(camera.scene)
        infrared = camera.equipment.infrared
        self._infrared = InfraredFace(infrared, lambda: camera.faces) if infrared else None
        self._infrared_only = InfraredOnly() if camera.equipment.infrared_only else None
        self._light: LightChallenge | None = None
        self._turns: TurnChallenge | None = None
        self.signs = SignsOfLife()

    def observe(self, image: Image, face: Face, now_s: float, terms: Terms) -> Verdict:
        if self._mode == "off" and not self._infrared:
            return Verdict(Life.LIVE)
        if self._infrared and not self._infrared.is_working(now_s):
            return Verdict(Life.UNSURE, Doubt.CAMERA_FAULT)
        self._gather(self._camera.sighting(image, face, now_s), terms)
        excused = self._camera.equipment.recording and not self._backdrop.has_scene
        self._camera.judged_without_scene |= excused and self._mode != "off"
        verdict = weigh(self._found, terms.second_factor or excused, self._mode == "challenge")
        watched_s = now_s - self._began_s
        if verdict.status is Life.FAKE:
            return verdict
        if self._mode == "off":
            verdict = Verdict(Life.LIVE)
        if verdict.live:
            if watched_s < MIN_WATCH_S:
                return Verdict(Life.UNSURE, Doubt.NO_SIGN_OF_LIFE)
            self._camera.has_passed_anyone = True
            return verdict
        if watched_s < ASK_AFTER_S and self._mode != "challenge":
            return verdict
        return self._asking_for_more(verdict, terms)

    def confirm(self) -> None:
        """This face was live and matched, so its surroundings can be learnt from."""
        self._backdrop.confirm()
        if self._infrared:
            self._infrared.confirm()

    def _gather(self, sighting: Sighting, terms: Terms) -> None:
        found = self._found
        if infrared := self._infrared or self._infrared_only:
            found.infrared = infrared.observe(sighting)
        if self._mode == "off":
            return
        found.backdrop = self._backdrop.observe(sighting)
        found.framing = self._camera.framing.observe(sighting)
        if self._light:
            found.light = self._light.observe(sighting)
        if self._turns:
            found.turns = self._turns.observe(sighting)
        if weigh(found, False, False).status is not Life.FAKE:  # Signs of life cost the most.
            self.signs.wary = terms.wary
            found.signs = self.signs.observe(sighting)

    def _asking_for_more(self, verdict: Verdict, terms: Terms) -> Verdict:
        """The least trouble first: the light, then head turns, and with no screen a card."""
        equipment, rng = self._camera.equipment, self._camera.rng
        unplaced = verdict.doubt is Doubt.LIVENESS_UNSURE
        may_ask = unplaced and equipment.screen
        if may_ask and self._mode != "challenge" and not equipment.infrared_only:
            self._light = self._light or LightChallenge(rng)
        if self._light and not self._light.is_over:
            return verdict._replace(
                prompt="watch_light", colour=self._light.colour, challenging=True
            )
        if may_ask or self._mode == "challenge":
            self._turns = self._turns or TurnChallenge(rng, terms.wary)
        if self._turns and self._turns.prompt:
            return verdict._replace(prompt=self._turns.prompt, challenging=True)
        if not unplaced:
            return verdict._replace(prompt="blink_or_turn")
        return verdict._replace(prompt="confirm_by_card" if equipment.card_reader else None)
