import pytest

from kioskd.access.backoff import DOOR, FREE_FAILURES, MAX_DOOR_WAIT_S
from kioskd.access.events import Decision, Factor
from kioskd.access.gatekeeper import CLAIM_S
from tests.support.script import FPS, ScriptedDoor, Shown, ada, photo_of_ada, reasons, stranger


@pytest.fixture
def atm():
    return ScriptedDoor(atm=True)


def name(door, person, by="card"):
    return door.gatekeeper.name(person, Factor(by), door.now_s)


def enter_pin(door, owner):
    return door.gatekeeper.enter_pin(owner, door.now_s)


def test_in_atm_mode_a_face_alone_makes_no_attempt(atm):
    assert atm.visit(ada(), frames=200) == []
    assert atm.gatekeeper.guidance.prompt == "show_card"


@pytest.mark.parametrize("by", ["card", "pin", "host"])
def test_one_claimed_person_is_verified_one_to_one(atm, by):
    assert name(atm, "ada", by) == []
    assert atm.visit(ada()) == [Decision("match", "ada", f"{by}+face")]


@pytest.mark.parametrize(
    ("shown", "reason"),
    [(Shown("bo", "bo", blinks=True), "unknown_face"), (photo_of_ada(), "no_sign_of_life")],
)
def test_a_borrowed_card_is_denied(atm, shown, reason):
    name(atm, "ada")
    assert atm.visit(shown, frames=300) == [Decision(reason, "ada", "card+face")]


def test_a_claim_is_good_for_one_decision(atm):
    name(atm, "ada")
    assert reasons(atm.visit(ada()) + atm.visit(ada())) == ["match"]
    name(atm, "ada")
    assert reasons(atm.wait(CLAIM_S + 1) + atm.visit(ada())) == ["timed_out"]


def test_card_plus_pin_admits_someone_who_declined_face_enrolment(atm):
    name(atm, "cy")
    assert atm.gatekeeper.guidance.prompt == "enter_pin"
    assert atm.see(stranger(), frames=100) == []
    assert enter_pin(atm, "cy") == [Decision("match", "cy", "card+pin")]


def test_a_pin_neither_replaces_an_enrolled_face_nor_opens_alone(atm):
    assert reasons(enter_pin(atm, "cy")) == ["wrong_pin"]
    name(atm, "ada")
    assert enter_pin(atm, "ada") == []
    assert reasons(atm.visit(stranger())) == ["unknown_face"]


def test_a_face_enrolled_after_the_card_was_shown_is_not_replaced_by_the_pin(atm):
    name(atm, "cy")
    atm.vision.enrolled.add("cy")
    assert enter_pin(atm, "cy") == []


def test_a_pin_typed_without_its_card_does_not_reveal_that_it_was_right(atm):
    assert enter_pin(atm, "cy") == enter_pin(atm, None)
    assert atm.gatekeeper.backoff.failures == {DOOR: 2}


def test_a_face_shown_just_before_the_claim_expires_still_counts_as_a_failure(atm):
    name(atm, "ada")
    atm.wait(CLAIM_S - 2)
    assert reasons(atm.see(stranger(), frames=3 * FPS)) == ["unknown_face"]
    assert atm.gatekeeper.backoff.failures == {"ada": 1}


def test_a_camera_fault_ends_a_claim_that_needs_a_face_but_not_one_that_needs_a_pin(atm):
    name(atm, "ada")
    assert reasons(atm.gatekeeper.cut_short("camera_fault", atm.now_s)) == ["camera_fault"]
    name(atm, "cy")
    assert atm.gatekeeper.cut_short("camera_fault", atm.now_s) == []
    assert atm.gatekeeper.stop(atm.now_s) == [Decision("stopping", "cy", "card+pin")]


def test_another_persons_pin_does_not_confirm_a_card(atm):
    name(atm, "cy")
    assert reasons(enter_pin(atm, "ada")) == ["wrong_pin"]


def test_the_rules_hold_for_cards_both_before_and_after_the_pin(atm):
    name(atm, "cy")
    atm.refusals["cy"] = "expired"
    assert reasons(enter_pin(atm, "cy") + name(atm, "cy")) == ["expired", "expired"]


def test_a_card_replaces_a_card_but_not_the_hosts_claim(atm):
    assert name(atm, "ada") + name(atm, "ada") == []
    assert name(atm, "bo", "host") == [Decision("abandoned", "ada", "card+face")]
    assert name(atm, "ada") == [Decision("busy", "ada", "card")]


def test_guessing_a_cards_pin_is_held_to_about_a_hundred_tries_a_day(atm):
    guesses = 0
    for atm.now_s in range(0, 24 * 3600, 5):
        atm.gatekeeper.tick(atm.now_s)
        if name(atm, "cy") == []:
            guesses += len(enter_pin(atm, None))
    assert 90 < guesses < 115
    assert name(atm, "ada") == []


def test_guessed_pins_that_name_nobody_shut_the_pad_for_a_while(atm):
    for _ in range(FREE_FAILURES + 1):
        assert atm.gatekeeper.may_try_pin(atm.now_s)
        assert reasons(enter_pin(atm, None)) == ["wrong_pin"]
    assert not atm.gatekeeper.may_try_pin(atm.now_s)
    assert name(atm, "ada") == []
    assert atm.gatekeeper.may_try_pin(atm.now_s)


def test_repeated_failures_back_off_and_the_rightful_visitor_need_only_wait():
    door = ScriptedDoor()
    for _ in range(FREE_FAILURES + 1):
        assert reasons(door.visit(stranger())) == ["unknown_face"]
    assert door.see(ada(), frames=4 * FPS) == []
    assert door.gatekeeper.guidance.prompt == "wait"
    assert reasons(door.see(ada(), frames=2 * FPS)) == ["match"]
    assert door.gatekeeper.backoff.failures == {}


def test_one_stranger_cannot_lock_the_building_for_long():
    door = ScriptedDoor()
    seen = {reason for _ in range(200) for reason in reasons(door.visit(stranger()))}
    assert seen == {"unknown_face", "backed_off"}
    assert reasons(door.see(ada(), frames=(MAX_DOOR_WAIT_S + 1) * FPS)) == ["match"]


def test_showing_someones_photo_makes_liveness_wary_and_nobody_wait():
    door = ScriptedDoor()
    for _ in range(20):
        assert reasons(door.visit(photo_of_ada(), frames=4)) == ["no_sign_of_life"]
    assert reasons(door.see(ada(), frames=3)) == ["match"]
    assert door.vision.terms.wary
    assert door.gatekeeper.backoff.failures == {}


def test_a_card_settles_an_unsure_face_where_the_door_does_not_always_ask_for_one(atm):
    door = ScriptedDoor()
    assert reasons(door.visit(ada(unplaced=True))) == ["liveness_unsure"]
    for each, by, reason in [
        (door, "card", "match"),
        (door, "host", "liveness_unsure"),
        (atm, "card", "liveness_unsure"),
    ]:
        name(each, "ada", by)
        assert reasons(each.visit(ada(unplaced=True))) == [reason]
    name(atm, "ada")
    enter_pin(atm, "ada")
    assert reasons(atm.visit(ada(unplaced=True))) == ["match"]


def test_typos_between_grants_do_not_add_up_but_a_grant_excuses_only_one(atm):
    for _ in range(2 * FREE_FAILURES):
        assert reasons(enter_pin(atm, None) + enter_pin(atm, "ada")) == ["wrong_pin"]
        assert reasons(atm.visit(ada())) == ["match"]
    for owner in (None, None, None, "ada"):
        enter_pin(atm, owner)
    atm.visit(ada())
    assert atm.gatekeeper.backoff.failures == {DOOR: 2}


def test_cancelling_is_held_against_nobody_unless_a_face_was_tried(atm):
    name(atm, "ada")
    assert reasons(atm.gatekeeper.cancel_claim(atm.now_s)) == ["cancelled"]
    assert atm.gatekeeper.backoff.failures == {}
    name(atm, "ada")
    atm.see(stranger(), frames=4)
    assert reasons(atm.gatekeeper.cancel_claim(atm.now_s)) == ["unknown_face"]


def test_a_change_of_mode_ends_the_claim_and_takes_effect_at_once(atm):
    name(atm, "bo")
    assert reasons(atm.pipeline.retune(False, "passive", atm.now_s)) == ["cancelled"]
    assert reasons(atm.visit(ada())) == ["match"]


def test_old_failures_are_forgotten():
    door = ScriptedDoor(failures={DOOR: 10})
    assert reasons(door.visit(ada())) == ["backed_off"]
    door.wait(11 * 60)
    assert door.gatekeeper.backoff.failures == {}
