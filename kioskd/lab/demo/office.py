"""The demo's script for the console: four real doors, generated staff, and a made-up past."""

import secrets
import time
from contextlib import ExitStack
from itertools import count
from random import Random

from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.roles import Role
from kioskd.lab.console import add_accounts, running_console
from kioskd.lab.demo.door import running_door
from kioskd.lab.demo.history import made_up_week, write_history
from kioskd.lab.demo.stage import DemoCamera
from kioskd.lab.simulation.visits import photos, save_frames, visit
from kioskd.lab.site import ACTOR, START_TIMEOUT_S, ScriptedDesk, Site, private_site
from kioskd.store.changes import PersonChange

DOORS = WAY_IN, OFFICE, LABORATORY, WAY_OUT = "entrance", "office", "laboratory", "way-out"
STAFF = (
    *("Ada Example", "Ben Sample", "Chiara Specimen", "Dev Model", "Emre Pattern"),
    *("Fatou Example", "Goran Sample", "Hana Specimen", "Inês Model", "Jun Pattern"),
)
IDS = [f"demo-{number:02}" for number in range(len(STAFF))]
SCIENTISTS = IDS[::3]
STRANGER = 40
ACCOUNTS = {
    "admin": Role.ADMINISTRATOR,
    "reception": Role.RECEPTION,
    "security": Role.SECURITY,
    "auditor": Role.AUDITOR,
}
VISIT_S, BETWEEN_VISITS_S = 4, 8


def show_console() -> None:
    with private_site(DOORS) as (site, desk), ExitStack() as stack:
        print(f"Enrolling {len(STAFF)} people who do not exist, and making up their last week.")
        _set_up(site, desk)
        inner = {each: [OFFICE, LABORATORY] if each in SCIENTISTS else [OFFICE] for each in IDS}
        history = list(made_up_week(inner, WAY_IN, WAY_OUT))
        print("Starting four doors. A first start compiles the detector, which takes a while.")
        stages = {door: DemoCamera() for door in DOORS}
        for door, stage in stages.items():
            settings = site.install(door)
            assert settings.state_dir
            write_history(settings.state_dir, door, history)
            stack.enter_context(running_door(settings, stage))
        desk.run(desk.wait_online(DOORS, START_TIMEOUT_S))
        desk.run(desk.sync(ACTOR))
        desk.run(desk.collect())

        add_accounts(site.fleet, password := secrets.token_hex(8), ACCOUNTS, [WAY_IN, WAY_OUT])
        print(f"The console is at {stack.enter_context(running_console(site.fleet))}")
        print(f"Sign in as admin, with the password {password}")
        print("It also fits reception, security and auditor. Visitors keep coming until Ctrl-C.")
        rng = Random(0)
        for seed in count():
            number = rng.choice([*range(len(STAFF)), STRANGER])
            stages[rng.choice(DOORS)].admit(visit(number, VISIT_S, seed=seed))
            time.sleep(VISIT_S + BETWEEN_VISITS_S)


def _set_up(site: Site, desk: ScriptedDesk) -> None:
    editor = Editor(desk.roster, ACTOR)
    editor.set_door(WAY_OUT, {"direction": "out"})
    editor.set_group(GroupChange("Staff", [WAY_IN, OFFICE, WAY_OUT]))
    editor.set_group(GroupChange("Laboratory", [LABORATORY], schedule=["daily 06:00-22:00"]))
    for number, (person_id, name) in enumerate(zip(IDS, STAFF, strict=True)):
        files = save_frames(photos(number, 3), site.folder / person_id)
        faces = desk.run(desk.faces.from_photos(person_id, files, replace=False)).faces
        groups = ["Staff", "Laboratory"] if person_id in SCIENTISTS else ["Staff"]
        fields = {"name": name, "groups": groups, "consent": "A generated face"}
        editor.change_person(PersonChange(person_id, fields, faces=faces))
