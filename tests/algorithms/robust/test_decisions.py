"""What `robust` keeps out of its background, and out of its mask."""

import numpy as np
import pytest
from scipy import ndimage

from bgs_plugins.algorithms.robust.decisions import hysteresis, protected, smoothed, without_specks


@pytest.mark.parametrize(("noise", "leaves"), [(1.5, 8), (12, 70)])
@pytest.mark.parametrize(("confidence", "on_leaves"), [(2, 0), (7, 255)])
def test_only_a_sure_object_is_protected_on_leaves(noise, leaves, confidence, on_leaves):
    variance = np.full((64, 96), noise**2, np.float32)
    variance[:, 48:] = leaves**2
    log_odds = np.full((64, 96), -8, np.float32)
    log_odds[30, [20, 75]] = confidence
    assert protected(log_odds, variance)[32, [22, 40, 77]].tolist() == [255, 0, on_leaves]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (37, 50)])
def test_hysteresis_keeps_the_weak_blobs_that_hold_a_strong_pixel(shape):
    values = np.random.default_rng(0).normal(0, 1, shape).astype(np.float32)
    labels, _ = ndimage.label(values > 0.1, np.ones((3, 3)))
    for strong in (0.1, 2):
        kept = hysteresis(values, np.float32(0.1), np.full(shape, strong, np.float32))
        np.testing.assert_array_equal(kept, 255 * np.isin(labels, labels[values > strong]))


def test_only_a_still_pixel_keeps_some_of_its_last_log_odds():
    now, last, motion = np.array([[[4, 4, 40]], [[-4, -4, 0]], [[0.5, 9, 9]]], np.float32)
    np.testing.assert_allclose(smoothed(now, last, motion, 0.25), [[2, 4, 8]])


def test_weak_foreground_is_protected_only_where_it_joins_strong_foreground():
    log_odds = np.full((64, 96), -8, np.float32)
    log_odds[10:50, [20, 60]], log_odds[10, 20] = -1, 5
    kept = protected(log_odds, np.zeros_like(log_odds))
    assert kept[8:52, 18:23].all()
    assert np.count_nonzero(kept) == 44 * 5


def test_a_blob_that_is_nowhere_strong_leaves_the_mask():
    log_odds = np.array([[0.5, 3, -8, 0.5, 0.5, -2]], np.float32)
    assert without_specks(log_odds).tolist() == [[0.5, 3, -8, -0.5, -0.5, -2]]
