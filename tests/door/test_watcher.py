"""Doing less must not mean seeing less. Times are the recording's."""

from unittest.mock import Mock

import numpy as np
import pytest

from kioskd.detect.finder import FaceFinder
from kioskd.detect.watcher import Watcher
from kioskd.lab.simulation.scene import lobby, with_noise
from tests.support.arrivals import ARRIVALS, FPS, NOTICED_PX, lateness_s


@pytest.mark.parametrize("noise_levels", [2, 10])
def test_an_empty_doorway_is_hardly_searched_even_through_a_noisy_camera(noise_levels):
    finder, rng = Mock(wraps=FaceFinder(), min_face_px=NOTICED_PX), np.random.default_rng(0)
    watcher = Watcher(finder)
    for index in range(4 * FPS):
        assert not watcher.faces(with_noise(lobby(), rng, noise_levels), index / FPS)
    assert finder.find.call_count <= 3


@pytest.mark.parametrize("arrival", ARRIVALS)
def test_an_arrival_is_seen_within_300_ms(arrival):
    assert lateness_s(ARRIVALS[arrival](seed=0)) < 0.3
