"""What the main loop hands to the screen."""

from collections.abc import Sequence
from dataclasses import dataclass

from kioskd.arrays import Image
from kioskd.daemon.pipeline import Pipeline
from kioskd.detect.face import Face
from kioskd.liveness.verdict import Colour


@dataclass(frozen=True, eq=False)
class ScreenState:
    image: Image | None  # None while the camera is down
    faces: Sequence[Face] = ()
    prompt: str | None = None  # a code; page/words.js has the sentences
    progress: float | None = None  # of an enrolment, from 0 to 1
    pin_pad: bool = False
    colour: Colour | None = None  # of the light challenge
    covered: bool = False  # why there is no image
    wait_s: float = 0
    whose_turn: object | None = None  # A decision stays on the screen only until this changes.


def at_the_door(pipeline: Pipeline, image: Image | None, now_s: float) -> ScreenState:
    """What the gatekeeper is waiting for, in terms of what this door has."""
    gatekeeper = pipeline.gatekeeper
    prompt, colour = gatekeeper.guidance
    wait_s, has_reader = gatekeeper.wait_s(now_s), pipeline.liveness.equipment.card_reader
    if prompt == "show_card" and wait_s:  # The wait is for PINs, and not for cards.
        prompt = "card_only" if has_reader else "wait"
    elif prompt == "show_card" and not has_reader:
        prompt = "pin_only"
    if image is None:  # Only a card and then a PIN can still open the door.
        asks_pin = prompt == "enter_pin"
        return ScreenState(None, prompt=prompt if asks_pin else None, pin_pad=asks_pin)
    return ScreenState(
        image,
        pipeline.faces,
        prompt,
        pin_pad=gatekeeper.takes_pin,
        colour=colour,
        wait_s=wait_s,
        whose_turn=gatekeeper.whose_turn,
    )
