"""A door's state is synced like its people, and a new board is as strict as the last."""

import asyncio
import json
import time
from contextlib import nullcontext

import pytest

from kioskd.daemon.settings import AccessSettings, RecognitionSettings
from kioskd.errors import KioskdError
from kioskd.fleet.provisioning.site import add_key, drop_key
from kioskd.mqtt.commands import Lockdown, SetKeys, SetState, Sync, Unlock, Update, Verify
from kioskd.mqtt.keys import SigningKey
from kioskd.mqtt.records import Record, SentPerson
from kioskd.store.backup import restore
from kioskd.store.keys import TrustedKeys
from tests.fleet.conftest import ending
from tests.support.broker import wait_until
from tests.support.door import ADA


def rules(building):
    row = json.loads(building.site.run("status", "--json").stdout)
    return row["mode"], row["liveness"], row["risk"]


def key_for(building, name, role):
    add_key(building.roster, "tester", name, role, building.site.folder / f"{name}.key")
    return SigningKey.load(building.site.folder / f"{name}.key")


def test_the_desk_sets_a_running_doors_rules_and_the_stricter_wins(building):
    lobby = building.start("lobby", recognition=RecognitionSettings(risk=0.0005))
    building.hire("ada", number=ADA)
    result = building.site.run(
        "set-door", "lobby", "--mode", "atm", "--liveness", "off", "--risk", "0.01"
    )
    assert ending(result) == (0, "1 of 1 doors confirmed") and "stricter" in result.stderr
    wait_until(lambda: rules(building) == ("atm", "off", 0.0005))
    lobby.come_and_go(ADA)
    assert lobby.events("access") == []
    building.site.run("set-door", "lobby", "--clear", "mode")
    assert lobby.visit(ADA)["decision"] == "grant"


def test_a_replacement_board_is_as_strict_as_the_file_of_the_one_that_died(building):
    building.start("lobby", access=AccessSettings(mode="atm", groups=["pharmacy"]))
    building.hire("ada", number=ADA)
    building.desk.sync()
    spare = building.replace_board("lobby")
    assert not building.desk.survey()[0].in_sync
    assert building.desk.sync().complete
    spare.come_and_go(ADA)
    assert spare.events("access") == [] and building.refusal("lobby", "ada") == "not_in_group"


def test_a_blank_board_gets_the_lockdown_before_any_person(building):
    building.start("lobby")
    building.hire("ada")
    building.desk.lock_down(True)
    spare = building.replace_board("lobby")
    assert building.desk.sync().complete
    assert spare.events("lockdown_on")[0]["seq"] < spare.events("enrolled")[0]["seq"]
    building.start("annex")
    assert building.desk.sync().complete and building.refusal("annex", "ada") == "lockdown"


def test_a_lockdown_that_is_interrupted_is_already_saved(building, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    building.site.install("lobby")
    building.hire("ada")
    with monkeypatch.context() as patch:
        patch.setattr("kioskd.fleet.link.Link.require_online", interrupted)
        assert building.site.run("lockdown").exit_code
    building.start("lobby")
    assert building.desk.sync().complete and building.refusal("lobby", "ada") == "lockdown"


@pytest.mark.parametrize("board", ["working", "blank", "empty folder"])
def test_restoring_a_door_lifts_no_lockdown_and_revives_no_key(building, tmp_path, board):
    desk, key = building.desk, key_for(building, "till", "operator")
    state = building.start("lobby").settings.state_dir
    building.hire("ada")
    desk.sync()
    with building.store("lobby") as store:
        store.db.copy_to(tmp_path / "door.db")
    drop_key(building.roster, "tester", "till")
    desk.lock_down(True)
    building.stop("lobby")
    if board != "working":
        state.rename(tmp_path / "dead")
    if board == "blank":
        building.start("lobby")
        building.stop("lobby")
    restore(tmp_path / "door.db", state, nullcontext())
    building.start("lobby")
    assert building.refusal("lobby", "ada") in ("lockdown", "out_of_contact")
    with pytest.raises(KioskdError, match=r"kid does not name|Restored from"):
        desk.run(desk.link.ask_with(key, "lobby", Unlock()))
    assert desk.sync().complete and building.refusal("lobby", "ada") == "lockdown"
    with pytest.raises(KioskdError, match="kid does not name"):
        desk.run(desk.link.ask_with(key, "lobby", Lockdown(on=False)))
    assert desk.lock_down(False).complete and building.refusal("lobby", "ada") is None


def test_an_operators_lockdown_and_lift_at_a_door_both_stand(building):
    desk = building.desk
    building.start("lobby")
    building.hire("ada")
    desk.sync()
    desk.ask("lobby", Lockdown(on=True))
    desk.sync()
    building.replace_board("lobby")
    assert desk.sync().complete and building.refusal("lobby", "ada") == "lockdown"
    desk.ask("lobby", Lockdown(on=False))
    assert desk.sync().complete and building.refusal("lobby", "ada") is None
    building.edit.lock_down(True)  # Not yet delivered, so this lift knows nothing of it.
    desk.ask("lobby", Lockdown(on=False))
    assert desk.sync().complete and building.refusal("lobby", "ada") == "lockdown"


def test_a_suspension_made_at_a_door_outlasts_other_changes_and_the_board(building):
    run = building.site.run
    building.start("lobby")
    building.hire("ada")
    run("sync")
    version = int(time.time() * 1000) + 1
    building.desk.ask("lobby", Update(person="ada", version=version, suspended=True))
    assert "changed at the door" in run("sync").stdout
    assert "At lobby they are limited (suspended)" in run("update", "ada", "--name", "Ada").stdout
    building.replace_board("lobby")
    assert run("sync").exit_code == 0 and building.refusal("lobby", "ada") == "suspended"
    assert run("update", "ada", "--resume").exit_code == 0
    assert building.refusal("lobby", "ada") is None


def test_a_withdrawal_beats_an_older_record_that_is_still_on_its_way(building, monkeypatch):
    desk, delayed = building.desk, []
    for door in ("lobby", "lab"):
        building.start(door)
    building.hire("ada")
    ask = desk.link.ask

    async def delaying(door, command, actor=None):
        if door == "lab" and isinstance(command, Sync):
            delayed.append(command)
            raise KioskdError("no_reply", "slow")
        return await ask(door, command, actor)

    with monkeypatch.context() as patch:
        patch.setattr(desk.link, "ask", delaying)
        desk.sync()
    building.update("ada", groups=["door:lobby"])
    assert desk.sync().complete
    desk.ask("lab", *delayed)
    assert building.held("lab") == set()


@pytest.mark.parametrize("refused", [Sync, SetState])
def test_a_door_that_refuses_a_closing_gets_no_more_time_offline(building, monkeypatch, refused):
    door = building.start("lobby", access=AccessSettings(max_offline_h=1))
    building.hire("ada")
    building.desk.sync()
    door.daemon.policy._contact_s -= 3700
    building.update("ada", suspended=True)
    building.edit.set_door("lobby", {"mode": "atm"})

    def refuse(*_, **__):
        raise KioskdError("bad_command", "No.")

    if refused is Sync:
        for step in ("put", "remove"):
            monkeypatch.setattr(door.daemon.store, step, refuse)
    else:
        monkeypatch.setitem(door.daemon.remote._dispatcher._handlers, SetState, refuse)
    assert not building.desk.sync().complete
    assert building.refusal("lobby", "ada") == "out_of_contact"


def test_a_record_that_a_door_does_not_understand_refuses_only_that_person(building, monkeypatch):
    building.start("lobby")
    people = [SentPerson(id="ada", escort_needed=True), SentPerson(id="bo")]
    sync = Sync(put=[Record(person=person, version=1, faces="") for person in people])
    assert list(building.desk.ask("lobby", sync).reply.result["refused"]) == ["ada"]
    building.hire("cy", "di")
    building.desk.sync(prune=True)
    building.update("cy", schedule=["mon 08:00-09:00"])
    understood = [
        each for each in building.desk.statuses["lobby"].understands if each != "person.schedule"
    ]
    older = building.desk.statuses["lobby"].model_copy(update={"understands": understood})
    monkeypatch.setattr(building.desk.link, "require_online", lambda _: older)
    assert "does not know schedule" in building.desk.sync().failed["lobby"]
    assert building.held("lobby") == {"di"}


def test_a_verification_ends_when_its_key_is_dropped_and_names_its_signer(building):
    desk, key = building.desk, key_for(building, "till", "terminal")
    lobby = building.start("lobby")
    building.hire("ada", number=ADA)
    desk.sync()

    async def dropped_meanwhile():
        asking = asyncio.create_task(desk.link.ask_with(key, "lobby", Verify(person="ada")))
        while not lobby.daemon.pipeline.gatekeeper.claim:
            await asyncio.sleep(0.01)
        drop_key(building.roster, "tester", "till")
        await desk.service.sync("tester")
        await asking

    with pytest.raises(KioskdError, match="retired while"):
        desk.run(dropped_meanwhile())
    assert [event["by"] for event in lobby.events("verify_ordered")] == ["till"]
    assert [event["decision"] for event in lobby.events("access")] == ["deny"]
    again = TrustedKeys(
        version=2**50, keys=building.roster.site.keys | {"till": key.trusted_as("admin")}
    )
    with pytest.raises(KioskdError, match="was retired here"):
        desk.ask("lobby", SetKeys(trusted=again))
