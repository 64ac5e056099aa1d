from random import Random

import pytest

from kioskd.access.continuity import REMEMBERED_S
from kioskd.access.events import Decision
from tests.support.script import (
    FPS,
    TRY_S,
    ScriptedDoor,
    Shown,
    ada,
    photo_of_ada,
    reasons,
    stranger,
)

A_TRY = TRY_S * FPS + 2


@pytest.fixture
def door():
    return ScriptedDoor()


def test_the_third_matching_live_look_grants_and_the_visit_grants_once(door):
    assert door.see(ada(), frames=2) == []
    assert door.see(ada()) == [Decision("match", "ada")]
    assert door.visit(ada(), frames=1000) == []
    assert reasons(door.visit(ada())) == ["match"]


def test_an_unknown_face_gets_one_denial_a_visit_not_one_a_frame(door):
    assert door.visit(stranger(), frames=3000) == [Decision("unknown_face")]


def test_no_silence_when_nothing_matched_and_the_visitor_leaves_early(door):
    assert reasons(door.visit(stranger(), frames=5)) == ["unknown_face"]


@pytest.mark.parametrize(
    ("shown", "frames", "reason"),
    [
        (stranger(), 4, "unknown_face"),
        (photo_of_ada(), 4, "no_sign_of_life"),
        (ada(), 2, "too_brief"),
        (ada(turn=0.6), 4, "no_clear_view"),
    ],
)
def test_a_visit_cut_short_is_denied_for_what_it_lacks(door, shown, frames, reason):
    assert door.see(shown, frames=frames) == []
    assert reasons(door.gatekeeper.cut_short(None, door.now_s)) == [reason]


@pytest.mark.parametrize(
    ("shown", "frames"), [(ada(width_px=65), 200), (stranger(turn=0.7), 20), (stranger(), 2)]
)
def test_someone_passing_makes_no_attempt(door, shown, frames):
    assert door.visit(shown, frames=frames) == []


def test_someone_walking_up_is_guided_and_then_granted(door):
    assert door.see(ada(width_px=65, taken_for=None), frames=100) == []
    assert door.gatekeeper.guidance.prompt == "come_closer"
    assert door.see(ada(width_px=85, taken_for=None), frames=4) == []
    assert reasons(door.see(ada(width_px=110), frames=5)) == ["match"]


def test_someone_denied_while_looking_away_gets_in_as_soon_as_they_look(door):
    assert reasons(door.see(ada(turn=0.6), frames=10 * A_TRY)) == ["no_clear_view"]
    assert door.gatekeeper.guidance.prompt == "look_at_camera"
    assert reasons(door.see(ada(), frames=3)) == ["match"]


def test_a_masked_face_is_asked_to_uncover_and_is_never_matched_or_made_to_wait(door):
    for _ in range(8):
        assert reasons(door.visit(ada(wears="mask"))) == ["face_covered"]
    door.see(ada(wears="mask"))
    assert door.gatekeeper.guidance.prompt == "uncover_face"
    assert reasons(door.see(ada(), frames=3)) == ["match"]
    assert door.gatekeeper.guidance.prompt == "done"


def test_someone_denied_in_a_scarf_gets_in_without_stepping_away(door):
    assert reasons(door.see(ada(taken_for=None), frames=A_TRY)) == ["unknown_face"]
    assert reasons(door.see(ada(), frames=8)) == ["match"]


def test_a_lingering_stranger_does_not_win_by_number_of_frames(door):
    """One look in five is wrongly accepted: two hundred times the default risk."""
    rng = Random(1)
    decisions = door.see(stranger(), frames=3)
    for _ in range(10_000):
        decisions += door.see(stranger(taken_for="ada" if rng.random() < 0.2 else None))
    assert reasons(decisions) == ["unknown_face"]


@pytest.mark.parametrize("away_s", [0, 2, 50])
def test_a_denied_face_that_stays_or_comes_back_is_held_to_a_tenth_of_the_risk(door, away_s):
    door.see(stranger(), frames=A_TRY)
    door.wait(away_s)
    assert "match" not in reasons(door.see(stranger(taken_for="ada", margin=2), frames=200))


def test_one_faces_denial_raises_the_bar_for_nobody_else_and_not_for_long(door):
    door.visit(ada(taken_for=None))
    assert reasons(door.visit(Shown("bo", "bo", blinks=True, margin=1))) == ["match"]
    door.wait(REMEMBERED_S)
    assert reasons(door.visit(ada(margin=1))) == ["match"]


def test_someone_who_was_only_too_still_need_not_match_any_better(door):
    assert reasons(door.see(photo_of_ada(margin=1), frames=A_TRY)) == ["no_sign_of_life"]
    assert reasons(door.see(ada(margin=1))) == ["match"]


def test_a_photo_waved_for_long_enough_does_not_win_by_a_chance_sign_of_life(door):
    door.see(photo_of_ada(), frames=3 * A_TRY)
    assert door.see(ada(), frames=100) == []


def test_a_head_does_not_inherit_the_matches_of_the_photo_that_it_replaces(door):
    door.see(photo_of_ada(), frames=20)
    decisions = door.see(stranger(taken_for="ada")) + door.visit(stranger())
    assert [decision.granted for decision in decisions] == [False, False]


def test_a_nearer_face_missed_in_some_frames_still_stands_before_those_behind(door):
    behind = ada(x=300, width_px=100)
    for _ in range(10):
        assert door.see(stranger(), behind) + door.see(behind, frames=2) == []


def test_a_lucky_pose_found_after_the_last_try_opens_nothing(door):
    door.see(stranger(), frames=3 * A_TRY)
    assert door.see(stranger(taken_for="ada"), frames=1000) == []
    assert door.gatekeeper.guidance.prompt == "step_back"


def test_looks_split_between_two_people_are_a_close_call(door):
    for _ in range(2):
        assert door.see(ada()) + door.see(ada(taken_for="bo")) == []
    assert reasons(door.wait(2)) == ["close_call"]


@pytest.mark.parametrize(
    "turns",
    [
        [(photo_of_ada(), 20), (stranger(), 20)],
        [(stranger(), 2), (photo_of_ada(), 40)],
        [(photo_of_ada(), 20), (stranger(), 1), (photo_of_ada(), 20)],
        [(photo_of_ada(), 20), (stranger(turn=0.6), 5), (photo_of_ada(), 20)],
        [(stranger(width_px=75), 20), (photo_of_ada(width_px=90), 20)],
    ],
    ids=["photo then head", "head then photo", "head between", "turned head", "distant head"],
)
def test_a_photo_swapped_for_a_real_head_gets_no_grant(door, turns):
    decisions = [d for shown, frames in turns for d in door.see(shown, frames=frames)]
    decisions += door.wait(2)
    assert decisions
    assert not any(decision.granted for decision in decisions)


@pytest.mark.parametrize("head_px", [120, 190])
def test_a_photo_held_beside_a_real_head_gets_no_grant(door, head_px):
    decisions = door.visit(photo_of_ada(), stranger(x=260, width_px=head_px), frames=200)
    assert sorted(reasons(decisions)) == ["no_sign_of_life", "unknown_face"]


def test_the_grant_is_for_the_nearest_and_counts_the_others(door):
    behind = Shown("bo", "bo", blinks=True, x=300, width_px=100), stranger(x=500, width_px=90)
    assert door.see(ada(), *behind, frames=3) == [Decision("match", "ada", other_faces=2)]


def test_a_face_that_has_had_its_verdict_yields_to_the_next_and_not_before(door):
    both = stranger(), ada(x=300, width_px=100)
    assert reasons(door.see(*both, frames=A_TRY)) == ["unknown_face"]
    assert door.visit(*both, frames=200) == [Decision("match", "ada", other_faces=1)]


def test_a_badge_is_not_logged_unless_it_shows_someone_else_who_is_enrolled(door):
    badge = photo_of_ada(y=350, width_px=90)
    assert reasons(door.visit(ada(), badge, frames=200)) == ["match"]
    assert reasons(door.visit(stranger(), badge, frames=200)) == ["unknown_face", "no_sign_of_life"]


def test_the_next_in_a_queue_is_served_with_no_empty_frame_between(door):
    decisions = door.see(ada(), frames=10) + door.see(stranger(), frames=10)
    decisions += door.see(Shown("bo", "bo", blinks=True), frames=10)
    assert [(d.reason, d.person) for d in decisions] == [
        ("match", "ada"),
        ("unknown_face", None),
        ("match", "bo"),
    ]


def test_a_visitor_who_is_unlike_themselves_for_a_moment_is_not_granted_twice(door):
    decisions = door.see(ada(), frames=10) + door.see(stranger(), frames=4)
    assert reasons(decisions + door.visit(ada())) == ["match"]


def test_someone_who_takes_their_place_back_from_a_denied_stranger_is_granted_again(door):
    decisions = door.see(ada(), frames=10) + door.see(stranger(), frames=10) + door.visit(ada())
    assert reasons(decisions) == ["match", "unknown_face", "match"]


def test_a_face_missed_for_a_moment_is_still_the_same_visit(door):
    assert reasons(door.see(ada(), frames=5) + door.wait(1) + door.visit(ada())) == ["match"]


def test_the_rules_are_asked_at_the_moment_of_the_grant(door):
    door.see(ada(), frames=2)
    door.refusals["ada"] = "suspended"
    assert door.visit(ada(), frames=200) == [Decision("suspended", "ada")]


@pytest.mark.parametrize("stage", ["detector", "matcher", "liveness", "gallery"])
def test_an_error_in_any_stage_denies_once_and_the_door_recovers(door, stage):
    door.see(ada(), frames=2)
    assert reasons(door.see(ada(breaks=stage), frames=50)) == ["stage_error"]
    assert "RuntimeError" in door.pipeline.fault
    assert reasons(door.see(ada(), frames=3)) == ["match"]
    assert door.pipeline.fault is None


def test_a_visit_has_many_looks_so_each_must_match_at_half_the_risk(door):
    assert reasons(door.visit(stranger(taken_for="ada", margin=0.5))) == ["unknown_face"]
