from itertools import pairwise

import numpy as np
import pytest

from bgs_plugins.fine import outliers
from bgs_plugins.fine.outliers import TAKEN, UNIT, find_outliers

HEIGHT, WIDTH, REACH = 21, 83, 5


def inputs(rate):
    rng = np.random.default_rng(0)
    planes = rng.integers(0, 255 * UNIT, (4, HEIGHT, WIDTH), np.uint16)
    planes[3] //= 64
    noise = 4 * rng.standard_t(2, (HEIGHT, WIDTH, 3)) + np.arange(HEIGHT)[:, None, None]
    cells = np.clip(planes[:3].transpose(1, 2, 0) / UNIT + noise, 0, 255).astype(
        np.uint8, order="C"
    )
    held = rng.choice(np.array([0, 0, 0, 1, 255], np.uint8), (HEIGHT // 3, WIDTH + 1))
    protection = rng.integers(0, 3, (HEIGHT, WIDTH), np.uint8)
    settings = np.array([rate, rate / 5, 1.2], np.float32)
    return cells, planes, held, np.arange(HEIGHT) // 3, protection, settings


def fast(cells, *arguments, cuts=(0, HEIGHT)):
    contrast = np.empty((HEIGHT, WIDTH), np.int8)
    for top, bottom in pairwise(cuts):
        find_outliers(top, bottom, REACH, cells.reshape(HEIGHT, -1), *arguments, contrast)
    return contrast


def test_the_pass_follows_its_equations():
    cells, planes, held, rows, protection, (rate, object_rate, strictness) = given = inputs(0.2)
    marks, before, frames = held[rows, :WIDTH], planes.astype(float), protection.astype(int)
    change = UNIT * cells.transpose(2, 0, 1).astype(float) - before[:3]
    padded = np.pad(change, [(0, 0), (0, 0), (REACH, REACH)])
    local = change - (padded[..., : -2 * REACH] + padded[..., 2 * REACH :]) / 2
    level = np.sqrt(np.minimum((change**2).mean(axis=0), (local**2).mean(axis=0)))
    limit = outliers._DEVIATIONS * before[3] + outliers._FLOOR
    rates = np.where(frames > 0, object_rate, rate) * (marks == 0)
    capped = np.where(level > limit, np.minimum(rates, outliers._MAX_OUTLIER_RATE), rates)
    after = before + np.array([*capped * change, rates * (np.minimum(level, limit) - before[3])])

    contrast, is_outlier = fast(*given), level > strictness * limit
    assert 0.1 < is_outlier.mean() < 0.9
    assert np.array_equal(contrast == TAKEN, is_outlier & (marks == 255))
    assert np.array_equal(free := contrast > 0, is_outlier & (marks != 255))
    assert (np.diff(contrast[free][level[free].argsort()]) >= 0).all()
    assert np.abs(planes - after).max() < 0.6
    assert np.array_equal(protection, np.maximum(frames - 1, 0))


@pytest.mark.parametrize("rate", [0, 0.2])
def test_bands_change_nothing_and_nor_does_a_rate_of_zero(rate):
    untouched, whole, banded = inputs(rate), inputs(rate), inputs(rate)
    assert np.array_equal(fast(*whole), fast(*banded, cuts=(0, 1, 8, HEIGHT)))
    assert all(map(np.array_equal, whole, banded))
    assert all(map(np.array_equal, whole, untouched)) == (rate == 0)
