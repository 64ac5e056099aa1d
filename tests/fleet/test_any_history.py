"""Whatever happens, in any order, no confirmed door admits anyone whom a plain model refuses.

`KIOSKD_STEPS=100000 KIOSKD_SEED=2 pytest tests/fleet/test_any_history.py -s` runs it for longer.
"""

import asyncio
import os
import random
import shutil
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

from kioskd.access import credentials
from kioskd.errors import KioskdError
from kioskd.fleet import backup
from kioskd.fleet.bulk.album import Album
from kioskd.fleet.bulk.cells import Row
from kioskd.fleet.bulk.importer import Importer
from kioskd.fleet.desk import Desk
from kioskd.fleet.edits import Editor, GroupChange
from kioskd.fleet.provisioning.site import add_door
from kioskd.lab.site import Site
from kioskd.store import backup as door_backup
from kioskd.store.changes import PersonChange
from kioskd.store.people import Faces
from tests.support.wires import Board, HurriedLoop, Wires

STEPS_A_RUN = 50
DOORS, PEOPLE = ["lobby", "lab"], ["ada", "bo", "cy"]
ENDS = {True: "2020-01-01", False: "2090-01-01"}  # By whether it has passed
admins, doors, people = st.integers(0, 1), st.sampled_from(DOORS), st.sampled_from(PEOPLE)
groups = st.frozensets(st.sampled_from(["staff", "door:lobby", "door:lab"]), max_size=2)
troubles = st.sampled_from([None, None, None, "lose", "hold", "kill"])
counts = Counter()


@dataclass
class Member:
    groups: frozenset
    suspended: bool = False
    expired: bool = False
    by_hand: set = field(default_factory=set)  # What an administrator has closed


@dataclass
class Model:
    people: dict = field(default_factory=dict)
    revoked: set = field(default_factory=set)
    staff_doors: frozenset = frozenset(DOORS)
    locked: set = field(default_factory=set)
    atm: set = field(default_factory=set)

    def doors_of(self, groups):
        own = {group.removeprefix("door:") for group in groups}
        return own | self.staff_doors if "staff" in groups else own

    def admits(self, door, name):
        member = self.people.get(name)
        if not member or member.suspended or member.expired or door in self.locked:
            return False
        return door in self.doors_of(member.groups)


class Building(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.patch, self.loop = pytest.MonkeyPatch(), HurriedLoop()
        self.patch.setattr(credentials, "PIN_MEMORY_KIB", 8)
        self.patch.setattr(credentials, "CARD_MEMORY_KIB", 8)
        self.wires, self.run = Wires(self.patch), self.loop.run_until_complete
        self.folder = Path(tempfile.mkdtemp(dir=os.environ.get("KIOSKD_TMP")))
        self.site, self.model, self.made = Site(self.folder), Model(), 0
        self.installed = {door: self.site.install(door) for door in DOORS}
        self.boards = {door: self.blank(door).start() for door in DOORS}
        self.twins, self.door_backups, self.backups, self.slow = {}, {}, [], None
        self.confirmed, self.informed, self.remembering = set(), set(), frozenset()
        self.steps, self.revoked_s = 0, {}
        # Until a change is made blind, at a restored desk, doors must agree with the model exactly.
        self.exact = True
        self.desks = [self.open_desk(), self.open_desk()]
        Editor(self.roster, "a").set_group(GroupChange("staff", doors=DOORS))
        for name in PEOPLE[:2]:
            self.enrol(0, name, frozenset(["staff"]), None)
        self.back_up()

    def teardown(self):
        for board in [*self.boards.values(), *self.twins.values()]:
            if board.remote:
                board.stop()
        for desk in self.desks:
            self.run(desk.__aexit__())
        self.loop.close()
        self.patch.undo()
        shutil.rmtree(self.folder)

    @property
    def roster(self):
        return self.desks[0].roster

    def new_path(self):
        self.made += 1
        return self.folder / f"made-{self.made}"

    def blank(self, door):
        return Board(self.installed[door].model_copy(update={"state_dir": self.new_path()}))

    def open_desk(self):
        desk = self.run(Desk(self.site.fleet).__aenter__())
        desk.roster.db.run("PRAGMA synchronous = OFF")
        self.run(desk.connected())
        return desk

    def saved(self, work, opens=False):
        """Whether the desk took a change."""
        try:
            self.run(work) if asyncio.iscoroutine(work) else work()
        except KioskdError:
            return False
        self.confirmed, self.informed = set(), set()
        self.exact &= not (opens and self.roster.recovery)
        return True

    def delivered(self, admin, trouble):
        """A sync, perhaps through a bad network, or killed part of the way."""
        desk, rng = self.desks[admin], random.Random(self.steps)
        syncing = self.loop.create_task(desk.sync("admin"))

        def fate(_topic):
            if trouble and rng.random() < 0.3:
                return trouble if trouble != "kill" else syncing.cancel() and "deliver"
            return "deliver"

        self.wires.fate = lambda topic: fate(topic) or "deliver"
        self.confirmed = set()
        try:
            self.confirmed = self.run(syncing).confirmed
        except asyncio.CancelledError:
            self.run(desk.__aexit__())
            self.desks[admin] = self.open_desk()
        self.wires.fate = lambda topic: "deliver"
        self.informed |= self.confirmed
        counts["confirmations"] += len(self.confirmed)
        if not (trouble or self.twins or self.roster.recovery):
            online = {door for door, board in self.boards.items() if board.remote}
            flagged = {door for door in DOORS if self.roster.memories.of(door).twins}
            assert self.confirmed == online - flagged, syncing.result().failed

    @rule(admin=admins, name=people, groups=groups, trouble=troubles)
    def enrol(self, admin, name, groups, trouble, began_s=None):
        card = credentials.digest_secrets(
            {"card": str(1 + PEOPLE.index(name)), "pin": "1234"}, "0" * 32
        )
        change = PersonChange(name, card | {"groups": groups}, faces=Faces(), began_s=began_s)
        if self.saved(self.desks[admin].change_person("admin", change), opens=True):
            self.model.revoked.discard(name)
            self.model.people.setdefault(name, Member(groups)).groups = groups
            self.delivered(admin, trouble)

    @rule(name=people)
    def begin_slow_enrolment(self, name):
        self.slow = name, time.time()

    @rule(admin=admins, groups=groups)
    def finish_slow_enrolment(self, admin, groups):
        if not self.slow or self.roster.recovery:
            return
        (name, began_s), self.slow = self.slow, None
        revoked_since = name in self.model.revoked and self.revoked_s.get(name, 0) > began_s
        self.enrol(admin, name, groups, None, began_s)
        assert not (revoked_since and name in self.model.people)

    @rule(admin=admins, name=people, trouble=troubles)
    def revoke(self, admin, name, trouble):
        if self.saved(self.desks[admin].revoke("admin", name)):
            self.model.people.pop(name, None)
            self.model.revoked.add(name)
            self.revoked_s[name] = time.time() - 0.001
            self.delivered(admin, trouble)

    @rule(
        admin=admins,
        name=people,
        what=st.sampled_from(["suspended", "expired"]),
        on=st.booleans(),
        trouble=troubles,
    )
    def limit(self, admin, name, what, on, trouble):
        fields = (
            {"suspended": on}
            if what == "suspended"
            else {"valid_until": ENDS[True] if on else None}
        )
        work = self.desks[admin].change_person("admin", PersonChange(name, fields))
        if self.saved(work, opens=not on):
            if member := self.model.people.get(name):
                setattr(member, what, on)
                (member.by_hand.add if on else member.by_hand.discard)(what)
            self.delivered(admin, trouble)

    @rule(admin=admins, name=people, groups=groups, trouble=troubles)
    def regroup(self, admin, name, groups, trouble):
        work = self.desks[admin].change_person("admin", PersonChange(name, {"groups": groups}))
        if self.saved(work, opens=True):
            if member := self.model.people.get(name):
                if member.groups - groups and self.exact:
                    member.by_hand.add("groups")
                member.groups = groups
            self.delivered(admin, trouble)

    @rule(admin=admins, name=people, trouble=troubles)
    def rename(self, admin, name, trouble):
        change = PersonChange(name, {"name": f"Name {self.steps % 5}"})
        if self.saved(self.desks[admin].change_person("admin", change)):
            self.delivered(admin, trouble)

    @rule(
        name=people,
        status=st.sampled_from(["Active", "Terminated"]),
        listed=st.sampled_from(["staff", "Leavers"]),
        expired=st.booleans(),
        trouble=troubles,
    )
    def import_row(self, name, status, listed, expired, trouble):
        cells = {"id": name, "active": status, "groups": listed, "valid_until": ENDS[expired]}
        importer = Importer(Editor(self.roster, "admin"), Album(self.site.fleet / "keys"))
        known = self.roster.people.get(name)
        self.saved(lambda: list(importer.run([Row(2, cells, False)])), opens=True)
        if known and (member := self.model.people.get(name)):
            if self.roster.recovery:  # What looks like no change to a stale roster is none.
                member.expired &= "expired" in member.by_hand
                member.groups |= {"staff"} if "groups" not in member.by_hand else set()
            else:
                member.suspended |= status == "Terminated"
                keeps = "expired" in member.by_hand or listed == "Leavers"
                member.expired = expired or (member.expired and keeps)
                now = frozenset(self.roster.people.get(name).groups)
                if listed == "Leavers":
                    member.groups = frozenset()
                else:
                    # What a hand has narrowed, a list may swap only for something less.
                    had = self.model.doors_of(member.groups) | {"staff"}
                    assert "groups" not in member.by_hand or self.model.doors_of(now) <= had
                    assert now <= member.groups | {"staff"}
                    member.groups = now if self.exact else member.groups | now
        self.delivered(0, trouble)

    @rule(admin=admins, chosen=st.frozensets(doors, min_size=1), trouble=troubles)
    def set_group(self, admin, chosen, trouble):
        async def work():
            (await self.desks[admin].editor("admin")).set_group(
                GroupChange("staff", sorted(chosen))
            )

        if self.saved(work(), opens=True):
            self.model.staff_doors = chosen
            self.delivered(admin, trouble)

    @rule(admin=admins, door=doors, on=st.booleans(), trouble=troubles)
    def set_mode(self, admin, door, on, trouble):
        work = self.desks[admin].set_door("admin", door, {"mode": "atm" if on else None})
        if self.saved(work, opens=not on):
            (self.model.atm.add if on else self.model.atm.discard)(door)
            self.delivered(admin, trouble)

    @rule(
        admin=admins,
        chosen=st.sampled_from([[], ["lobby"], ["lab"]]),
        on=st.booleans(),
        trouble=troubles,
    )
    def lock_down(self, admin, chosen, on, trouble):
        self.wires.fate = lambda topic: trouble if trouble in ("lose", "hold") else "deliver"
        recovering = self.roster.recovery
        assert self.saved(self.desks[admin].lock_down("admin", on, chosen))
        named = set(chosen or DOORS)
        self.model.locked = self.model.locked | named if on else self.model.locked - named
        # A lift that meets a late order to lock, or was made blind, may leave a door locked.
        self.exact &= on or not (recovering or trouble or self.twins or len(self.wires.held))
        self.exact &= on or all(board.remote for board in self.boards.values())
        self.delivered(admin, None)

    @rule(admin=admins, trouble=troubles)
    def sync(self, admin, trouble):
        self.delivered(admin, trouble)

    @rule(which=st.integers(0, 9))
    def deliver_late(self, which):
        if held := self.wires.held:
            self.wires.deliver(*held.pop(which % len(held)))

    @rule(door=doors)
    def switch(self, door):
        board = self.boards[door]
        board.stop() if board.remote else board.start()
        self.confirmed.discard(door)

    def may_lose(self, door):
        """A restored desk cannot learn what no living board knows."""
        return not self.roster.recovery or self.remembering - {door}

    @rule(door=doors, from_backup=st.booleans())
    def replace_board(self, door, from_backup):
        if self.may_lose(door):
            if self.boards[door].remote:
                self.boards[door].stop()
            self.boards[door] = self.blank(door)
            if from_backup and door in self.door_backups:
                door_backup.restore(
                    self.door_backups[door], self.boards[door].settings.state_dir, nullcontext()
                )
                self.exact = False
            self.boards[door].start()
            self.confirmed.discard(door)
            self.informed.discard(door)
            self.remembering -= {door}

    @rule(door=doors)
    def back_up_door(self, door):
        if self.boards[door].remote:
            self.boards[door].store.db.copy_to(path := self.new_path())
            self.door_backups[door] = path

    @rule(door=doors, admin=admins)
    def run_a_twin(self, door, admin):
        """The two take turns at the broker, as Mosquitto makes them."""
        first, twin = self.boards[door], self.blank(door)
        if not first.remote or self.roster.recovery:
            return
        connection = first.remote._connection
        connection.stop()
        twin.start().stop()
        connection.start(connection._will)
        first.remote.poll()
        self.twins[door] = twin
        self.delivered(admin, None)
        assert door not in self.confirmed
        self.run(self.desks[1 - admin].sync("admin"))
        del self.twins[door]
        add_door(self.roster, "admin", door)

    @rule()
    def back_up(self):
        backup.back_up(self.site.fleet, path := self.new_path())
        self.backups.append(path)

    @rule(which=st.integers(0, 9))
    def restore(self, which):
        if not self.informed:  # The last change reached no door, so nothing could recover it.
            return
        for desk in self.desks:
            self.run(desk.__aexit__())
        self.site.fleet = self.new_path()
        backup.restore(self.backups[which % len(self.backups)], self.site.fleet, input)
        self.desks = [self.open_desk(), self.open_desk()]
        self.remembering, self.informed, self.slow = frozenset(self.informed), set(), None
        counts["restores"] += 1

    @invariant()
    def no_confirmed_door_admits_anyone_whom_the_model_refuses(self):
        counts["steps"] += 1
        self.steps += 1
        for door in self.confirmed:
            policy = self.boards[door].policy
            assert policy.rules.mode == "atm" or door not in self.model.atm
            for name in PEOPLE:
                admitted, allowed = policy.refusal(name) is None, self.model.admits(door, name)
                assert admitted <= allowed, f"{door} admits {name}"
                counts["admissions"] += admitted
                if self.exact and not policy.lockdown:
                    assert admitted == allowed, f"{door} refuses {name}: {policy.refusal(name)}"


def test_no_history_makes_a_confirmed_door_wrong():
    steps = int(os.environ.get("KIOSKD_STEPS", 600))
    run_state_machine_as_test(
        seed(int(os.environ.get("KIOSKD_SEED", 1)))(Building),
        settings=settings(
            max_examples=steps // STEPS_A_RUN,
            stateful_step_count=STEPS_A_RUN,
            deadline=None,
            database=None,
            phases=["generate"],
            suppress_health_check=list(HealthCheck),
        ),
    )
    print(dict(counts))
    assert counts["admissions"] and counts["restores"]
