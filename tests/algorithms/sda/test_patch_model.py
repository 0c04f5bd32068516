import numpy as np
import pytest

from bgs_plugins.algorithms.sda.encoder import BATCH, FEATURES
from bgs_plugins.algorithms.sda.patch_model import PatchModel

SHAPE = 2, FEATURES, BATCH


@pytest.fixture
def arrays():
    codes, mean, spread = np.random.default_rng(0).random((3, *SHAPE), np.float32)
    return codes, mean, spread / 8


@pytest.mark.parametrize(("K", "C", "least"), [(1, 8, 0), (2, 2, 0.01), (0.5, 11, 0)])
def test_equation_8(arrays, K, C, least):
    codes, mean, variance = arrays
    floor = np.linspace(0, least, FEATURES, dtype=np.float32)
    flags = PatchModel(mean, variance).classify(codes, floor, K, C)
    far = np.abs(codes - mean) > K * np.sqrt(variance + floor[:, None])
    np.testing.assert_array_equal(flags, far.sum(axis=1) > C)
    assert 0.05 < flags.mean() < 0.95


def test_equations_6_and_7_skip_held_patches(arrays):
    codes, mean, variance = arrays
    no_update = np.random.default_rng(1).integers(0, 2, (2, BATCH), np.uint8)
    model = PatchModel(mean.copy(), variance.copy())
    model.learn(codes, no_update, 0.1)
    alpha = np.where(no_update[:, None], 0, 0.1)
    np.testing.assert_allclose(model.mean, (1 - alpha) * mean + alpha * codes, atol=1e-6)
    expected = (1 - alpha) * variance + alpha * (codes - mean) ** 2
    np.testing.assert_allclose(model.variance, expected, atol=1e-6)


def test_the_starting_median_leaves_out_held_patches():
    model = PatchModel.start(np.full(SHAPE, 1, np.float32), np.ones(FEATURES, np.float32))
    first, no_update = np.ones((3, *SHAPE), np.float32), np.zeros((2, BATCH), np.uint8)
    no_update[1] = 1
    for count, value in ((2, 9), (3, 4)):
        model.take_median(first[:count], np.full(SHAPE, value, np.float32), no_update)
    assert (model.mean[0] == 4).all()
    assert (model.mean[1] == 1).all()
