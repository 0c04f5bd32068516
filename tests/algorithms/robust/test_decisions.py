"""What `robust` keeps out of its background, and out of its mask."""

import numpy as np
import pytest

from bgs_plugins.algorithms.robust.decisions import protected, stale_rates, without_specks
from bgs_plugins.algorithms.robust.features import FEATURES


@pytest.mark.parametrize("noise", [0.15, 0.6])
@pytest.mark.parametrize(("confidence", "on_leaves"), [(2, 0), (7, 255)])
def test_only_a_sure_object_is_protected_on_dynamic_background(noise, confidence, on_leaves):
    features = np.zeros((len(FEATURES), 64, 96), np.float32)
    features[FEATURES.index("deviation")] = np.where(np.arange(96) < 48, noise, noise + 0.3)
    log_odds = np.full((64, 96), -8, np.float32)
    log_odds[30, [20, 75]] = confidence
    assert protected(log_odds, features)[32, [22, 40, 77]].tolist() == [255, 0, on_leaves]


def test_weak_foreground_is_protected_only_where_it_joins_strong_foreground():
    log_odds = np.full((64, 96), -8, np.float32)
    log_odds[10:50, [20, 60]], log_odds[10, 20] = -1, 5
    kept = protected(log_odds, np.zeros((len(FEATURES), 64, 96), np.float32))
    assert kept[8:52, 18:23].all()
    assert np.count_nonzero(kept) == 44 * 5


def test_a_blob_that_is_nowhere_strong_leaves_the_mask():
    log_odds = np.array([[0.5, 3, -8, 0.5, 0.5, -2]], np.float32)
    assert without_specks(log_odds).tolist() == [[0.5, 3, -8, -0.5, -0.5, -2]]


def test_the_stale_rate_rises_to_a_cap():
    rates = stale_rates(np.array([-8, 0, 1.5, 3, 8], np.float32))
    np.testing.assert_allclose(rates.clip(0), [0, 0, 0.1, 0.2, 0.2], atol=1e-6)
