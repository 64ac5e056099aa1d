"""The door protocol on research photos. `make bench` gives the whole tables."""

import pytest

from bench import matching
from kioskd.errors import KioskdError
from kioskd.lab.evaluation.comparisons import Share
from kioskd.lab.evaluation.protocol import split_albums
from kioskd.match.gallery import Gallery
from kioskd.match.matcher import load_matcher

pytestmark = pytest.mark.usefixtures("shared")


def test_own_people_are_let_in_and_strangers_are_not():
    trials = [matching.trial_at(site) for site in ("georgia-tech", "orl", "london")]
    assert all(trial.comparisons.rank_1().rate > 0.92 for trial in trials)
    assert all(trial.own_accepted().rate > 0.95 for trial in trials)
    assert not any(trial.own_mistaken().hits for trial in trials)
    assert sum((trial.strangers_accepted() for trial in trials), Share()).hits <= 1


@pytest.mark.parametrize("local, total", [(1, 1), (10, 10), (100, 100), (3, 1000), (50, 1000)])
def test_the_stranger_rate_holds_at_any_size_and_among_badge_photos(local, total):
    sites = "georgia-tech", "london"
    pooled = sum((matching.strangers(site, "Eigenfaces", local, total) for site in sites), Share())
    assert pooled.total > 500 and pooled.hits <= max(pooled.total / 1000, 1)


def test_the_stranger_rate_holds_among_a_thousand_badge_photos():
    assert matching.strangers("lfw", "Eigenfaces", 1000, 1000).rate <= 0.001


def test_people_enrolled_in_one_light_are_let_in_in_another():
    own, strangers = matching.two_lights()
    assert own.rate >= 0.8 and strangers.rate <= 0.001


def test_twins_are_flagged_at_enrolment():
    (first, one), (_, other) = split_albums(matching.albums_of("muct-twins")).enrolled.items()
    gallery = Gallery(load_matcher())
    gallery.update({first: one})
    assert gallery.look_alikes(other) == [first]


def test_a_network_works_behind_the_same_thresholds():
    trial = matching.trial_at("nuaa", "MobileFaceNet")
    assert trial.own_accepted().rate >= 0.9 and not trial.strangers_accepted().hits


@pytest.mark.parametrize("content, code", [(None, "missing_model"), (b"text", "bad_model")])
def test_a_missing_or_broken_network_is_an_error(tmp_path, content, code):
    if content:
        (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(KioskdError) as refusal:
        load_matcher(str(tmp_path / "net.onnx"))
    assert refusal.value.code == code
