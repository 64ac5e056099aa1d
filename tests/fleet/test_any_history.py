"""Random work at the desk and at a door, with old syncs replayed and old rosters restored."""

import random
import sqlite3
import time
from contextlib import closing

import pytest

from kioskd.access.people import new_person
from kioskd.fleet.groups import Group
from kioskd.store.people import Faces
from kioskd.store.state import LOCAL


class History:
    def __init__(self, building, sent, seed):
        self.building, self.desk, self.roster = building, building.desk, building.roster
        self.sent, self.rng = sent, random.Random(seed)
        self.removed, self.backups = set(), []
        self.roster.set_group(Group(name="staff"))
        self.back_up(None)

    def step(self):
        time.sleep(0.002)  # Versions count milliseconds.
        at_desk = [self.enrol, self.enrol, self.revoke, self.update, self.regroup]
        others = [self.remove_at_door, self.back_up, self.restore, self.replay]
        self.rng.choice(at_desk + others)(self.rng.choice(["ada", "bo", "cy"]))
        if self.rng.random() < 0.5:
            self.desk.sync(["lobby"])

    def enrol(self, name):
        self.roster.put(new_person(name).changed(groups=["staff"]), Faces())
        self.removed.discard(name)
        self.desk.deliver(name)
        if self.roster.groups()["staff"].includes("lobby"):
            assert name in self.building.held("lobby")

    def revoke(self, name):
        self.roster.revoke(name)
        assert "lobby" in self.desk.deliver(name).confirmed
        self.removed.add(name)

    def remove_at_door(self, name):
        with self.building.store("lobby") as store:
            store.remove(name, LOCAL)
        self.removed.add(name)

    def update(self, name):
        if person := self.roster.people.get(name):
            self.roster.put(person.changed(name=str(self.rng.random())), None)

    def regroup(self, _):
        doors = self.rng.choice([None, ["lab"], ["lobby"]])
        self.roster.set_group(Group(name="staff", doors=doors))

    def back_up(self, _):
        self.backups.append(self.building.site.folder / f"{len(self.backups)}.db")
        self.roster.db.copy_to(self.backups[-1])

    def restore(self, _):
        with closing(sqlite3.connect(self.rng.choice(self.backups))) as old:
            old.backup(self.roster.db._sqlite)

    def replay(self, _):
        if self.sent:
            self.desk.ask("lobby", self.rng.choice(self.sent))


@pytest.mark.parametrize("seed", range(4))
def test_only_an_enrolment_brings_back_someone_removed_from_a_door(building, sent, seed):
    building.start("lobby")
    building.site.install("lab")
    history = History(building, sent, seed)
    for _ in range(200):
        history.step()
        assert not history.removed & building.held("lobby")
