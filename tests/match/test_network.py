"""Integer arithmetic, and that a trained network survives its export."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from kioskd.imaging.convolution import UNIT, Convolution
from kioskd.imaging.linear import Linear
from kioskd.match.network import HEIGHT_PX, WIDTH_PX, Network, planes
from kioskd.tables import Tables, save_tables


@pytest.mark.parametrize(
    "size, outputs, side, stride",
    [((7, 6, 8), 16, 3, 1), ((9, 5, 2), 22, 5, 2), ((1, 1, 4), 2, 3, 1), ((4, 3, 34), 34, 3, 2)],
)
def test_a_convolution_is_what_plain_arithmetic_gives(size, outputs, side, stride):
    rng = np.random.default_rng(0)
    maps = rng.integers(-3 * UNIT, 3 * UNIT, size, np.int16)
    weights = rng.normal(0, 0.1, (outputs, side**2 * size[2]))
    linear = Linear.quantised(weights, rng.normal(size=outputs))
    padded = np.pad(maps / UNIT, [(side // 2,) * 2] * 2 + [(0, 0)])
    windows = sliding_window_view(padded, (side, side, size[2]))[::stride, ::stride]
    sums = (
        windows.reshape(*windows.shape[:2], -1) @ linear.weights.T * linear.scales + linear.biases
    )
    added = rng.integers(0, UNIT, sums.shape, np.int16)
    convolution = Convolution.of(linear, side, stride)
    assert np.abs(convolution(maps) - UNIT * sums.clip(0)).max() < 0.51
    assert np.abs(convolution(maps, added) - (UNIT * sums + added).clip(0)).max() < 0.51


@pytest.mark.parametrize("outputs, inputs", [(1, 1), (2, 31), (5, 32), (7, 100), (137, 2520)])
def test_a_matrix_product_is_what_plain_arithmetic_gives(outputs, inputs):
    rng = np.random.default_rng(0)
    linear = Linear.quantised(rng.normal(size=(outputs, inputs)), rng.normal(size=outputs))
    rows = rng.standard_normal((3, inputs), np.float32)
    exact = rows @ linear.weights.T * linear.scales + linear.biases
    assert np.abs(linear(rows) - exact).max() < 1e-4 * inputs


def test_an_exported_network_answers_as_it_did_in_training(tmp_path):
    torch = pytest.importorskip("torch")
    from kioskd.lab.training.layers import as_batch, exported, new_network

    torch.manual_seed(0)
    network = new_network(8, ((16, 1), (24, 2), (32, 1)), 10)
    portraits = np.random.default_rng(0).uniform(0, 255, (16, HEIGHT_PX, WIDTH_PX)).astype("f4")
    for _ in range(40):  # Settles the normalisations.
        network(as_batch(portraits))
    expected = network.eval()(as_batch(portraits)).detach().numpy()
    save_tables(tmp_path / "network.npz", exported(network, scale=2, offset=1))
    loaded = Network.load(Tables(tmp_path / "network.npz"), 10)
    assert (
        np.abs([loaded(planes(each)) for each in portraits] - (2 * expected + 1)).mean()
        < 0.1 * expected.std()
    )
