"""What `robust` keeps out of its background, and out of its mask."""

import numpy as np
import pytest
from scipy import ndimage

from bgs_plugins.algorithms.robust.decisions import hysteresis, protected, smoothed, without_specks


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (37, 50)])
def test_hysteresis_keeps_the_weak_blobs_that_hold_a_strong_pixel(shape):
    values = np.random.default_rng(0).normal(0, 1, shape).astype(np.float32)
    labels, _ = ndimage.label(values > 0.1, np.ones((3, 3)))
    for strong in (0.1, 2):
        kept = hysteresis(values, np.float32(0.1), values > strong)
        np.testing.assert_array_equal(kept, 255 * np.isin(labels, labels[values > strong]))


def test_only_a_still_pixel_keeps_some_of_its_last_log_odds():
    now, last, motion = np.array([[[4, 4, 40]], [[-4, -4, 0]], [[0.5, 9, 9]]], np.float32)
    np.testing.assert_allclose(smoothed(now, last, motion, 0.25), [[2, 4, 8]])


def test_weak_foreground_is_protected_only_where_it_joins_strong_foreground():
    log_odds = np.full((64, 96), -8, np.float32)
    log_odds[10:50, [20, 60]], log_odds[10, [20, 60]] = -1, (8, 3)
    kept = protected(log_odds, np.zeros(log_odds.shape, np.uint8))
    assert kept[8:52, 18:23].all()
    assert np.count_nonzero(kept) == 44 * 5


@pytest.mark.parametrize(("confidence", "last", "kept"), [(6, 0, 0), (6, 255, 255), (3, 255, 0)])
def test_a_blob_needs_less_to_stay_protected_than_to_become_so(confidence, last, kept):
    assert protected(np.full((1, 1), confidence, np.float32), np.uint8([[last]])) == kept


def test_a_blob_that_is_nowhere_strong_leaves_the_mask():
    log_odds = np.array([[0.5, 6, -8, 0.5, 0.5, -2]], np.float32)
    kept = without_specks(log_odds, np.float32(0), np.ones_like(log_odds))
    assert kept.tolist() == [[0.5, 6, -8, -0.5, -0.5, -2]]


@pytest.mark.parametrize(
    ("here", "elsewhere", "confidence", "is_kept"),
    [(2, 2, 6, True), (20, 2, 6, False), (20, 2, 7.5, True), (20, 20, 6, True)],
    ids=["calm", "leaves", "sure amid leaves", "noise"],
)
def test_a_blob_must_be_surer_on_dynamic_background(here, elsewhere, confidence, is_kept):
    log_odds, deviation = np.full((2, 61, 95), [[[-8]], [[elsewhere]]], np.float32)
    log_odds[12:20, 12:20], deviation[:32, :32] = confidence, here
    assert (without_specks(log_odds, np.float32(0), deviation**2) > 0).sum() == 64 * is_kept


@pytest.mark.parametrize("threshold", [-3, 0, 4, 7.5])
def test_a_sure_blob_stays_at_any_threshold_below_it(threshold):
    log_odds = np.full((1, 1), 8, np.float32)
    assert without_specks(log_odds, np.float32(threshold), np.ones_like(log_odds)) > 0
