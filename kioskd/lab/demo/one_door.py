"""The demo's script for one door, with generated visitors or with the user's own face."""

from collections.abc import Iterator
from itertools import count

from kioskd.arrays import Image
from kioskd.daemon.settings import CameraSettings
from kioskd.errors import KioskdError
from kioskd.lab.demo.cast import ENROLLED, STRANGER, photo_files
from kioskd.lab.demo.door import DemoDoor, demo_door
from kioskd.lab.demo.stage import Stage
from kioskd.lab.simulation.spoofs import held_print, held_screen
from kioskd.lab.simulation.visits import photos, visit
from kioskd.validation import checked

PATIENCE_S = 60
ADA, BEN = ENROLLED["ada"], ENROLLED["ben"]


def show_generated_visitors(screen: bool) -> None:
    stage = Stage()
    with demo_door(stage, screen) as door:

        def show(caption: str, frames: Iterator[Image]) -> str | None:
            """Returns whom the door let in."""
            stage.admit(frames)
            print(caption)
            event = door.next_decision(PATIENCE_S)
            stage.clear()
            return event.person if event.decision == "grant" else None

        print("Enrolling two people who do not exist, from photos sent over MQTT:")
        for name in ENROLLED:
            door.enrol(name, photo_files(name))
        _expect("ada", show("Ada comes to the door:", visit(ADA)))
        _expect("ben", show("Ben comes to the door:", visit(BEN)))
        _expect(None, show("A stranger tries:", visit(STRANGER)))
        _expect(None, show("Someone holds up a print of Ada:", held_print(photos(ADA)[0])))
        print("Ada leaves the company:")
        door.remove("ada")
        _expect(None, show("Ada tries again:", visit(ADA, seed=1)))
        print("The door did all that it should.")
        if screen:
            print("Visitors keep coming until you press Ctrl-C.")
            for seed in count(1):
                show("Ben:", visit(BEN, seed=seed))
                show("A stranger:", visit(ADA + seed))
                show("A print of Ben:", held_print(photos(BEN)[0]))
                show("A video of Ben, on a tablet:", held_screen(visit(BEN, seed=seed)))


def show_own_face(source: str, screen: bool) -> None:
    with demo_door(checked(CameraSettings, {"source": source}, "bad_settings"), screen) as door:
        print("Look at the camera, and turn your head a little each way:")
        door.enrol("you")
        print("Step out of view for two seconds. Then come back, and blink or turn a little:")
        _await(door, "grant")
        if screen:
            print("Try a friend, or a photo of yourself. Press Ctrl-C to stop.")
            while True:
                door.next_decision(None)
        door.remove("you")
        print("Step out of view and come back once more:")
        _await(door, "deny")
        print("The door did all that it should. It keeps nothing of your face.")


def _expect(wanted: str | None, admitted: str | None) -> None:
    if admitted != wanted:
        sentence = f"The door should have let in {wanted or 'nobody'}, not {admitted or 'nobody'}."
        raise KioskdError("demo_failed", sentence)


def _await(door: DemoDoor, decision: str) -> None:
    door.forget_decisions()
    while door.next_decision(PATIENCE_S).decision != decision:
        print("Step out of view, and try again:")
