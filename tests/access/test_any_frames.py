"""No sequence of frames, claims and stage errors grants without match, liveness and rules."""

from hypothesis import given, settings
from hypothesis import strategies as st

from kioskd.access.events import Factor
from tests.support.script import HEADS, ScriptedDoor, Shown

PEOPLE = st.sampled_from(["ada", "bo"])
SHOWN = st.builds(
    Shown,
    head=st.sampled_from(HEADS),
    taken_for=st.none() | PEOPLE,
    blinks=st.booleans(),
    width_px=st.sampled_from([150, 150, 100, 70]),
    x=st.sampled_from([100, 130, 400]),
    turn=st.sampled_from([0, 0, 0, 0.6]),
    breaks=st.sampled_from([None] * 12 + ["detector", "matcher", "liveness", "gallery"]),
)
STEPS = st.one_of(
    st.tuples(st.just("see"), st.lists(SHOWN, max_size=2), st.sampled_from([1, 2, 4, 8, 55])),
    st.tuples(st.just("see"), st.lists(SHOWN, min_size=1, max_size=1), st.just(4)),
    st.tuples(st.just("suspend"), PEOPLE, st.booleans()),
    st.tuples(st.just("name"), PEOPLE, st.sampled_from([Factor.CARD, Factor.PIN, Factor.HOST])),
)


def deserves(person, shown, history):
    same_head = [past for past in history if past.head == shown.head]
    return (
        shown.taken_for == person
        and (shown.breaks, shown.turn) == (None, 0)
        and shown.width_px >= 80
        and any(past.blinks for past in same_head)
        and sum(past.taken_for == person for past in history) >= 3
    )


def test_no_sequence_grants_without_match_liveness_and_rules():
    grants = []

    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.booleans(), st.lists(STEPS, min_size=5, max_size=20))
    def play(atm, steps):
        door, history = ScriptedDoor(atm), []
        for action, what, how in steps:
            if action == "suspend":
                door.refusals[what] = "suspended" if how else None
            elif action == "name":
                assert not any(d.granted for d in door.gatekeeper.name(what, how, door.now_s))
            else:
                for _ in range(how):
                    claim = door.gatekeeper.claim
                    history += what
                    for grant in [d for d in door.see(*what) if d.granted]:
                        grants.append(grant)
                        assert any(deserves(grant.person, shown, history) for shown in what)
                        assert not door.refusals.get(grant.person)
                        assert claim.person == grant.person if claim else not atm

    play()
    assert len(grants) > 10
