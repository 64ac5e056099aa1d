"""The demo's script for one door, with generated visitors or with the user's own face."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle

from kioskd.arrays import Image
from kioskd.errors import KioskdError
from kioskd.hardware.cameras.choose import choose_source
from kioskd.hardware.cameras.settings import CameraSettings
from kioskd.hardware.cameras.source import Source
from kioskd.lab.demo.door import DemoDoor, demo_door
from kioskd.lab.demo.stage import ADA, BEN, ENROLLED, PASSERS_BY, STRANGER, DemoCamera, photo_files
from kioskd.lab.simulation.spoofs import held_print, held_screen
from kioskd.lab.simulation.visits import photos, visit
from kioskd.validation import checked

PATIENCE_S = 60
READING_S = 2  # a visitor stays this long to read the screen


def show_generated_visitors(screen: bool) -> None:
    stage = DemoCamera()
    with demo_door(stage, screen) as door:

        def show(caption: str, frames: Iterator[Image]) -> str | None:
            """Returns whom the door let in."""
            stage.admit(frames)
            print(caption)
            event = door.next_decision(PATIENCE_S)
            time.sleep(READING_S if screen else 0)
            stage.clear()
            return event.person if event.decision == "grant" else None

        print("Enrolling two people who do not exist, from photos sent over MQTT:")
        for name in ENROLLED:
            door.enrol(name, photo_files(name))
        _expect("ada", show("Ada comes to the door:", visit(ADA, PATIENCE_S)))
        _expect("ben", show("Ben comes to the door:", visit(BEN, PATIENCE_S)))
        _expect(None, show("A stranger tries:", visit(STRANGER, PATIENCE_S)))
        _expect(None, show("Someone holds up a print of Ada:", _print_of(ADA)))
        print("Ada's access is withdrawn:")
        door.remove("ada")
        _expect(None, show("Ada tries again:", visit(ADA, PATIENCE_S, seed=1)))
        print("The door did all that it should.")
        if screen:
            print(f"Visitors keep coming to {door.screen_url} until you press Ctrl-C.")
            for seed, stranger in enumerate(cycle(PASSERS_BY), 1):
                show("Ben:", visit(BEN, PATIENCE_S, seed=seed))
                show("A stranger:", visit(stranger, PATIENCE_S))
                show("A print of Ben:", _print_of(BEN))
                show("A video of Ben, on a tablet:", held_screen(visit(BEN, PATIENCE_S, seed=seed)))


def working_camera(source: str) -> Source:
    """Tried first, so that nobody waits for the compiler only to hear that it is unplugged."""
    settings = checked(CameraSettings, {"source": source}, "bad_settings")
    with closing(choose_source(settings)) as trial:
        trial.open()
        trial.read()
    return choose_source(settings)


def show_own_face(camera: Source, screen: bool) -> None:
    with demo_door(camera, screen) as door:
        print("Look at the camera, and turn your head a little each way:")
        door.enrol("you")
        print("Now blink, speak or turn a little:")
        _await(door, "grant")
        if screen:
            print("Step out of view between tries. Try a friend, or a photo. Ctrl-C stops.")
            while True:
                door.next_decision(None)
        door.remove("you")
        print("Step out of view for two seconds, and come back:")
        _await(door, "deny")
        print("The door did all that it should. It keeps nothing of your face.")


def _print_of(number: int) -> Iterator[Image]:
    return held_print(photos(number, 1)[0], PATIENCE_S)


def _expect(wanted: str | None, admitted: str | None) -> None:
    if admitted != wanted:
        sentence = f"The door should have let in {wanted or 'nobody'}, not {admitted or 'nobody'}."
        raise KioskdError("demo_failed", sentence)


def _await(door: DemoDoor, decision: str) -> None:
    while door.next_decision(PATIENCE_S).decision != decision:
        print("Step out of view for two seconds, and try again:")
