import threading

import pytest

from kioskd.access import enrolment
from kioskd.daemon import claims
from kioskd.mqtt.commands import Enroll, Verify
from kioskd.store.people import Faces
from kioskd.store.state import LOCAL, Store
from tests.support.broker import wait_until
from tests.support.door import ADA, BO, RunningDoor, door_settings, enrol, frames_of

CARD, PIN, DURESS_PIN = "0012345678", "493817", "493818"


@pytest.fixture
def atm(state, desk_and_mqtt):
    desk, mqtt = desk_and_mqtt
    enrol(state, "bo", BO, {"card": "555", "pin": "2468", "duress_pin": "2469"})
    enrol(state, "cy", None, {"card": CARD, "pin": PIN, "duress_pin": DURESS_PIN})
    with RunningDoor(door_settings(state, mqtt=mqtt, access={"mode": "atm"})) as door:
        desk.status()
        door.desk = desk
        yield door


def claimed(door):
    return wait_until(lambda: door.daemon.pipeline.gatekeeper.claim)


def card_then_pin(door, pin):
    door.daemon.claims.present_card(CARD)
    return door.next_decision(lambda: door.daemon.claims.type_pin(pin))


def test_the_host_can_verify_one_claimed_person_and_gets_the_verdict_as_the_reply(atm):
    for visitor, code in ((BO, "denied"), (ADA, "ok")):
        asked = atm.desk.send(Verify(person="ada"))
        claimed(atm)
        assert atm.desk.ask(Verify(person="bo"))["code"] == "busy"
        atm.visit(visitor)
        reply = wait_until(lambda asked=asked: atm.desk.reply_to(asked))
        assert (reply["code"], reply["result"]["method"]) == (code, "host+face")


def test_a_card_or_a_pin_names_the_person_whose_face_is_checked(atm):
    for claim, method in (
        (lambda: atm.daemon.claims.present_card("555"), "card+face"),
        (lambda: atm.daemon.claims.type_pin("2468"), "pin+face"),
    ):
        claim()
        claimed(atm)
        event = atm.visit(BO)
        assert (event["decision"], event["person"], event["method"]) == ("grant", "bo", method)


def test_a_duress_pin_grants_and_alarms_silently(atm, caplog):
    caplog.set_level("INFO")
    card_then_pin(atm, PIN)
    assert atm.events("duress") == []
    card_then_pin(atm, DURESS_PIN)
    alarm = wait_until(lambda: [e for e in atm.desk.on("audit") if e["kind"] == "duress"])
    assert [event["person"] for event in alarm] == ["cy"]
    wait_until(lambda: len(atm.desk.on("access")) == 2)
    ordinary, forced = ({**e, "seq": 0, "time": 0, "expires": 0} for e in atm.desk.on("access"))
    assert ordinary == forced
    assert forced["decision"] == "grant"
    said = caplog.text + str(atm.events("access") + alarm)
    assert not any(secret in said for secret in (CARD[2:], PIN, DURESS_PIN))


def test_wrong_cards_and_pins_are_denied_and_then_rate_limited(atm):
    assert (
        atm.next_decision(lambda: atm.daemon.claims.present_card("?"))["reason"] == "unknown_card"
    )
    assert [card_then_pin(atm, pin)["reason"] for pin in ("1", "2468")] == ["wrong_pin"] * 2
    reasons = [atm.next_decision(lambda: atm.daemon.claims.type_pin("0000")) for _ in range(5)]
    assert [event["reason"] for event in reasons] == ["wrong_pin"] * 4 + ["backed_off"]
    assert atm.pulses() == 0
    under_duress = atm.next_decision(lambda: atm.daemon.claims.type_pin("2469"))
    assert under_duress["reason"] == "backed_off"
    assert [event["person"] for event in atm.events("duress")] == ["bo"]


def test_someone_whose_crops_cannot_be_rebuilt_does_not_get_in_by_card_and_pin(state):
    enrol(state, "di", None, {"card": CARD, "pin": PIN})
    with Store(state) as store:
        store.put(store.people.get("di"), Faces([b"damaged"], "an older model", [b"1234"]), LOCAL)
    with RunningDoor(door_settings(state, access={"mode": "atm"})) as door:
        by_card = door.next_decision(lambda: door.daemon.claims.present_card(CARD))
        by_pin = door.next_decision(lambda: door.daemon.claims.type_pin(PIN))
        assert (by_card["reason"], by_pin["reason"], door.pulses()) == (*["face_unusable"] * 2, 0)


def test_the_loop_runs_on_while_a_pin_is_hashed(atm, monkeypatch):
    hashed = threading.Event()
    monkeypatch.setattr(claims, "pin_digest", lambda *_: str(hashed.wait(30)))
    atm.daemon.claims.type_pin("0000")
    atm.press_exit_button()
    wait_until(atm.pulses)
    assert atm.events("access") == []
    hashed.set()


def test_a_host_that_is_waiting_when_the_daemon_stops_is_told_no(atm):
    asked = atm.desk.send(Verify(person="ada"))
    claimed(atm)
    atm.daemon.stop()
    assert wait_until(lambda: atm.desk.reply_to(asked))["result"]["reason"] == "stopping"


def test_someone_enrolled_at_the_doors_camera_is_then_let_in(tmp_path, desk_and_mqtt, monkeypatch):
    monkeypatch.setattr(enrolment, "SAMPLE_GAP_S", 0.02)
    monkeypatch.setattr(enrolment, "TURN_PATIENCE_S", 0.1)
    desk, mqtt = desk_and_mqtt
    with RunningDoor(door_settings(tmp_path / "new", mqtt=mqtt)) as door:
        desk.status()
        door.camera.show(frames_of(BO, 2))
        wait_until(lambda: door.daemon.pipeline.faces)
        assert desk.ask(Enroll(person="bo", version=1, camera=True))["code"] == "ok"
        enrolled = door.events("enrolled")[0]["seq"]
        since = wait_until(lambda: [e for e in door.events("access") if e["seq"] > enrolled])
        assert (since[0]["decision"], since[0]["person"]) == ("grant", "bo")
