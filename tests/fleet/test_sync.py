import asyncio
import time

import pytest

from kioskd.access.events import DoorEvent
from kioskd.access.people import MAX_VERSION, new_person
from kioskd.daemon.remote import sync_commands
from kioskd.daemon.settings import AccessSettings
from kioskd.errors import KioskdError
from kioskd.fleet.edits import GroupChange, PersonChange
from kioskd.fleet.provisioning.site import add_key, rotate_key
from kioskd.fleet.site_rules import ALL_DOORS
from kioskd.fleet.watch import Watch
from kioskd.mqtt.commands import SetKeys, Sync
from kioskd.mqtt.keys import SigningKey
from kioskd.store import audit
from kioskd.store.keys import TrustedKeys
from kioskd.store.state import LOCAL
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, faces_of

STAFF = [f"person {number}" for number in range(60)]


def test_a_door_that_was_off_gets_only_the_differences_removals_first(building, sent):
    building.start("lobby")
    building.hire(*STAFF[:4], number=ADA)
    assert building.desk.sync().complete
    building.stop("lobby")
    building.hire("new", number=BO)
    building.update(STAFF[1], suspended=True)
    building.edit.revoke(STAFF[0])
    assert building.desk.sync().failed == {"lobby": "offline"}
    building.start("lobby")
    sent.clear()
    assert building.desk.sync().complete
    removals, *puts = sent
    assert list(removals.remove) == [STAFF[0]]
    assert [(r.person.id, bool(r.crops)) for each in puts for r in each.put] == [
        (STAFF[1], False),
        ("new", True),
    ]
    before = building.desk.link.commands_sent
    assert building.desk.sync().complete
    assert building.desk.link.commands_sent == before + 1


def test_sync_that_breaks_halfway_converges_without_starting_again(building, sent, monkeypatch):
    monkeypatch.setattr(sync_commands, "STAMPS_PAGE", 1)
    building.start("lobby")
    building.hire(*STAFF, number=ADA)
    with monkeypatch.context() as patch:
        ask = building.desk.link.ask

        async def losing_the_second_reply(door, command, actor=None):
            reply = await ask(door, command, actor)
            if len(sent) == 2:
                raise KioskdError("no_reply", "lost")
            return reply

        patch.setattr(building.desk.link, "ask", losing_the_second_reply)
        assert not building.desk.sync().complete
    assert building.desk.sync().complete
    assert building.held("lobby") == set(STAFF)
    assert sum(len(command.put) for command in sent) == len(STAFF)
    for person_id in STAFF[1:]:
        building.edit.revoke(person_id)
    assert building.desk.sync().complete
    assert building.held("lobby") == {STAFF[0]}


def test_a_blank_replacement_is_filled_and_the_log_shows_the_break(building):
    building.start("lobby")
    building.hire("ada", "bo", number=ADA)
    building.edit.revoke("bo")
    assert building.desk.sync().complete and building.desk.collect().complete
    building.stop("lobby")
    building.start("lobby", board="spare")
    assert building.desk.sync().complete and building.desk.collect().complete
    assert building.held("lobby") == {"ada"}
    kinds = [event["kind"] for event in building.roster.log.newest(None)]
    assert kinds == ["started", "enrolled", "gap", "started", "enrolled"]


def test_events_that_a_door_dropped_are_shown_as_a_gap(building, monkeypatch):
    monkeypatch.setattr(audit, "KEPT_EVENTS", 600)
    building.start("lobby")
    building.desk.collect()
    with building.store("lobby") as store, store.db.transaction():
        for _ in range(700):
            store.audit.record(DoorEvent("exit_button"))
    building.desk.collect()
    (gap,) = building.roster.log.gaps()
    assert gap["detail"].startswith("Events 2 to 101 ")
    assert building.roster.log.position("lobby").seq == 701


def test_groups_give_each_door_its_share_and_its_hours(building):
    for door in ("lobby", "lab"):
        building.start(door)
    roster = building.edit
    roster.set_group(GroupChange(name="day", all_doors=True, schedule=["daily 08:00-18:00"]))
    roster.set_group(GroupChange(name="lab", doors=["lab"]))
    building.hire("ada", groups=["day", "lab"])
    building.hire("bo", groups=["door:lobby"])
    assert building.desk.sync().complete
    assert (building.held("lobby"), building.held("lab")) == ({"ada", "bo"}, {"ada"})
    hours = [building.desk.people_at(door)[0]["group_schedule"] for door in ("lobby", "lab")]
    assert hours == [["daily 08:00-18:00"], []]
    roster.remove_group("day")
    assert building.desk.sync().complete
    assert (building.held("lobby"), building.held("lab")) == ({"bo"}, {"ada"})


def test_a_sync_neither_revives_nor_erases_what_was_done_at_the_door(building):
    building.start("lobby")
    building.hire("ada", "bo")
    building.desk.sync()
    building.edit.revoke("bo")
    with building.store("lobby") as store:
        store.remove("ada", LOCAL)
        store.put(new_person("bo"), None, LOCAL, version=2**50)
        store.put(new_person("local"), None, LOCAL)
    why = building.desk.sync().failed["lobby"]
    assert "ada was removed at the door" in why and "local is not in the roster" in why
    assert building.held("lobby") == {"local"}
    building.hire("ada", number=ADA)
    assert building.desk.sync(prune=True).complete
    assert building.held("lobby") == {"ada"}


def test_a_door_that_missed_two_rotations_is_handed_over(building):
    building.start("lobby")
    first = building.desk.link.signer
    for _ in range(2):
        rotate_key(building.roster, "tester")
    assert building.desk.sync().complete
    building.stop("lobby")
    building.start("lobby")
    with pytest.raises(KioskdError, match="kid does not name"):
        building.desk.run(building.desk.link.ask_with(first, "lobby", Sync()))


def test_a_sync_mends_a_door_whose_clock_had_jumped_ahead(building):
    door = building.start("lobby")
    clock = door.daemon.store.clock
    clock.wall = lambda: time.time() + 10**8
    building.hire("ada")
    assert "expired" in building.desk.sync().failed["lobby"]
    clock.wall = time.time
    wait_until(lambda: building.desk.sync().complete)
    door.wait_until_clear("clock")


def test_a_door_set_to_need_contact_grants_only_after_a_recent_sync(building):
    door = building.start("lobby", access=AccessSettings(max_offline_h=1))
    assert door.on_loop(lambda: door.daemon.policy.out_of_contact)
    building.hire("ada", number=ADA)
    building.desk.sync()
    assert door.visit(ADA)["decision"] == "grant"
    door.daemon.store.clock.wall = lambda: time.time() + 3700
    assert door.visit(ADA)["reason"] == "out_of_contact"


def test_watching_follows_the_roster_and_catches_up_a_door_that_returns(building):
    building.start("lobby")
    building.hire("ada")
    desk = building.desk

    async def begin():
        return [asyncio.create_task(Watch(desk.service, print).run())]

    def soon(condition):
        wait_until(condition, step=lambda: desk.run(asyncio.sleep(0.02)))

    (watching,) = desk.run(begin())
    soon(lambda: building.held("lobby") == {"ada"})
    building.stop("lobby")
    building.edit.revoke("ada")
    building.start("lobby")
    soon(lambda: "removed" in [event["kind"] for event in building.roster.log.newest(None)])
    assert not watching.done()


def test_a_month_old_door_does_not_grant_again_until_it_has_had_its_removals(building, monkeypatch):
    door = building.start("lobby", access=AccessSettings(max_offline_h=1))
    with building.store("lobby") as store:
        store.put(new_person("ada"), None, LOCAL)
    building.edit.revoke("ada")
    ask = building.desk.link.ask

    async def losing_removals(door, command, actor=None):
        if isinstance(command, Sync):
            raise KioskdError("no_reply", "lost")
        return await ask(door, command, actor)

    monkeypatch.setattr(building.desk.link, "ask", losing_removals)
    assert not building.desk.sync().complete
    assert door.on_loop(lambda: door.daemon.policy.out_of_contact)


def test_a_removal_that_arrives_after_a_later_enrolment_does_not_undo_it(building, sent):
    building.start("lobby")
    building.hire("ada")
    building.edit.revoke("ada")
    building.desk.sync()
    (removal,) = sent
    building.hire("ada")
    assert building.desk.sync().complete
    assert building.desk.ask("lobby", removal).reply.result["moved"] == ["ada"]
    assert building.held("lobby") == {"ada"}


def test_a_door_whose_clock_is_hours_ahead_still_takes_a_revocation_and_a_lockdown(building):
    door = building.start("lobby")
    building.hire("ada")
    building.desk.sync()
    door.daemon.store.clock.wall = lambda: time.time() + 12 * 3600
    building.desk.revoke("ada")
    assert building.desk.sync().complete and building.desk.lock_down(True).complete
    assert building.held("lobby") == set()


def test_a_door_that_missed_a_lockdown_gets_it_unless_it_was_lifted(building):
    desk = building.desk
    for name in ("lobby", "lab"):
        building.site.install(name)
    desk.lock_down(True)
    desk.lock_down(False, ["lab"])
    doors = [building.start(name) for name in ("lobby", "lab")]
    assert desk.sync().complete
    assert [len(door.events("lockdown_on")) for door in doors] == [1, 0]
    assert desk.sync().complete and len(doors[0].events("lockdown_on")) == 1


def test_a_door_that_trusts_a_key_unknown_to_the_desk_is_never_confirmed(building):
    building.start("lobby")
    building.hire("ada")
    desk, trusted = building.desk, building.roster.site.trusted
    desk.sync()
    keys = trusted.keys | {"thief": SigningKey.generate("thief").trusted_as("admin")}
    desk.ask("lobby", SetKeys(trusted=TrustedKeys(version=MAX_VERSION, keys=keys)))
    wait_until(lambda: desk.survey()[0].problem)
    desk.revoke("ada")
    assert "other keys" in desk.sync().failed["lobby"]
    assert building.held("lobby") == set()


def test_a_rotation_retires_the_desks_own_key_and_not_another_admins(building):
    add_key(building.roster, "tester", "accounts", "admin", building.site.folder / "accounts.key")
    for _ in range(2):
        rotate_key(building.roster, "tester")
    assert set(building.roster.site.keys) == {"accounts", "admin-3"}


@pytest.mark.parametrize(
    ("change", "made_at_the_door"),
    [
        (lambda record: {}, False),
        (lambda record: {"model": "another"}, True),
        (lambda record: {"vectors": [vector[:-4] for vector in record.vectors]}, True),
        (lambda record: {"vectors": [b"\xff" * len(vector) for vector in record.vectors]}, True),
    ],
    ids=["sound", "another model's", "short", "not numbers"],
)
def test_a_door_makes_its_own_template_unless_the_desks_fits(
    building, monkeypatch, change, made_at_the_door
):
    building.start("lobby")
    building.edit.change_person(PersonChange("ada", {"groups": [ALL_DOORS]}, faces=faces_of(ADA)))
    ask, faces_from, made = building.desk.link.ask, sync_commands.faces_from, []

    async def changing(door, command, actor=None):
        if isinstance(command, Sync):
            put = [record.model_copy(update=change(record)) for record in command.put]
            command = command.model_copy(update={"put": put})
        return await ask(door, command, actor)

    monkeypatch.setattr(building.desk.link, "ask", changing)
    monkeypatch.setattr(sync_commands, "faces_from", lambda *it: made.append(1) or faces_from(*it))
    assert building.desk.sync().complete
    assert bool(made) == made_at_the_door
    assert building.held("lobby") == {"ada"}
