import numpy as np
import pytest

from kioskd.access.tally import FIRST_CHANCE, LATER_CHANCE, Tally
from kioskd.match.gallery import MATCH_MARGIN, NOBODY, Match


def look(beyond, nearest="ada"):
    if beyond is None:
        return NOBODY
    person, reason = (nearest, "match") if beyond >= 0 else (None, "unknown_face")
    return Match(person, nearest, 0.3, reason, MATCH_MARGIN + beyond)


def tallied(beyonds, standard=FIRST_CHANCE):
    tally = Tally(standard)
    for beyond in beyonds:
        tally.add(look(beyond))
    return tally


def test_any_look_that_identify_names_opens_the_door_if_it_is_held():
    assert tallied([0, 0, 0]).person == "ada"
    assert tallied([-0.01] * 50).person is None


def test_good_looks_make_up_for_near_misses_but_not_for_other_faces():
    assert tallied([-0.5] * 5 + [2] * 3).person == "ada"
    assert tallied([-9] * 5 + [30] * 3).person is None
    assert tallied([None, 30] * 20).person is None


def test_bare_matches_do_not_outvote_clear_misses():
    assert tallied([0.1] * 4 + [-2] * 3).person is None


def test_a_later_chance_asks_for_more_and_better_looks():
    assert tallied([1] * 9, LATER_CHANCE).person is tallied([9] * 5, LATER_CHANCE).person is None
    assert tallied([9] * 6, LATER_CHANCE).person == "ada"


@pytest.mark.parametrize("steadiness", [0, 0.8, 1])
def test_lingering_strangers_pass_no_more_often_than_the_risk(steadiness):
    """Their margins have the calibrated tail, and repeat with this chance from frame to frame."""
    risk, rng, passed = 0.05, np.random.default_rng(0), 0
    for _ in range(1000):
        tally, margins = Tally(FIRST_CHANCE), np.log(risk) + rng.exponential(size=60)
        for margin in margins[np.cumsum(rng.random(59) >= steadiness)]:
            tally.add(look(margin - MATCH_MARGIN))
            if tally.person:
                passed += 1
                break
    assert passed <= 1000 * risk
