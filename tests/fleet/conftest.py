from contextlib import ExitStack

import pytest

from kioskd.daemon.settings import RecognitionSettings
from kioskd.fleet.edits import Editor
from kioskd.fleet.site_rules import ALL_DOORS
from kioskd.mqtt.commands import Sync
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from kioskd.store.state import Store
from tests.door.conftest import hurried  # noqa: F401
from tests.support.door import FedCamera, RunningDoor, faces_of, photos_of
from tests.support.site import ACTOR, BlockingDesk, site  # noqa: F401


def ending(result):
    return result.exit_code, result.stdout.splitlines()[-1]


class Building:
    """Real daemons behind a broker with TLS and ACLs, and the desk that manages them."""

    def __init__(self, site, desk):  # noqa: F811
        self.site, self.desk, self.roster = site, desk, desk.roster
        self.edit = Editor(self.roster, ACTOR)
        self.doors, self._settings = {}, {}
        self._boards = 0

    def start(self, name, board=None, **changes):
        """A door's first start, or a new `board`, is blank."""
        if board or name not in self._settings:
            self._settings[name] = self.site.install(name, board)
        changes = {"recognition": RecognitionSettings(liveness="off")} | changes
        settings = self._settings[name].model_copy(update=changes)
        self.doors[name] = RunningDoor(settings, FedCamera(fps=25)).__enter__()
        assert self.desk.wait_online([name], 30)
        return self.doors[name]

    def stop(self, name):
        self.doors.pop(name).__exit__()
        assert self.desk.wait_online([name], 30, online=False)

    def close(self):
        with ExitStack() as stack:
            for door in self.doors.values():
                door.daemon.stop()
                stack.push(door)

    def store(self, name):
        return Store(self._settings[name].state_dir)

    def held(self, name):
        with self.store(name) as store:
            return {person.id for person in store.people}

    def hire(self, *ids, number=None, groups=(ALL_DOORS,), **fields):
        """Into the roster only."""
        faces = Faces(faces_of(number).crops) if number else Faces()
        with self.roster.db.transaction():
            for person_id in ids:
                change = PersonChange(person_id, fields | {"groups": groups}, faces=faces)
                self.edit.change_person(change)

    def update(self, person_id, **fields):
        self.edit.change_person(PersonChange(person_id, fields))

    def refusal(self, name, person_id):
        """Why the door's rules keep them out, or None if they do not."""
        door = self.doors[name]
        return door.on_loop(lambda: door.daemon.policy.refusal(person_id))

    def replace_board(self, name, **changes):
        self.stop(name)
        self._boards += 1
        return self.start(name, f"spare-{self._boards}", **changes)

    def album(self, number):
        folder = self.site.folder / f"photos-{number}"
        folder.mkdir(exist_ok=True)
        for index, photo in enumerate(photos_of(number)):
            (folder / f"{index}.jpg").write_bytes(photo)
        return folder


@pytest.fixture
def building(site):  # noqa: F811
    with BlockingDesk(site.fleet) as desk:
        building = Building(site, desk)
        try:
            yield building
        finally:
            building.close()


@pytest.fixture
def sent(building, monkeypatch):
    """Every `sync` command that the desk sends."""
    commands, ask = [], building.desk.link.ask

    async def noting(door, command, actor=None):
        if isinstance(command, Sync):
            commands.append(command)
        return await ask(door, command, actor)

    monkeypatch.setattr(building.desk.link, "ask", noting)
    return commands
