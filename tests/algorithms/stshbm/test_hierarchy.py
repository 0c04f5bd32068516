import itertools

import numpy as np
import pytest
from scipy import ndimage

from bgs_plugins.algorithms.stshbm.boruvka import Forest
from bgs_plugins.algorithms.stshbm.hierarchy import Hierarchy, cut, join_order
from bgs_plugins.algorithms.stshbm.mixture import FIELDS, MODES

SHAPE = 6, 9
PIXELS = 54


def random_mixtures(count):
    rng = np.random.default_rng(0)
    mixtures = np.zeros((count, FIELDS, MODES), np.float32)
    mixtures[:, 0, :2] = rng.dirichlet([9, 3], count)
    mixtures[:, 1:4] = rng.uniform(0, 60, (count, 3, 1)) + rng.normal(0, 4, (count, 3, MODES))
    mixtures[:, 4:] = rng.uniform(1, 30, (count, 2, MODES))
    return mixtures


def moments(mixtures):
    """Mass, mean and variance of some mixtures taken together. Chroma shares its variance."""
    modes = mixtures.transpose(0, 2, 1).reshape(-1, FIELDS).astype(float)
    mean = np.average(modes[:, 1:4], axis=0, weights=modes[:, 0])
    squares = (modes[:, 1:4] - mean) ** 2 + modes[:, [4, 5, 5]] * [1, 0.5, 0.5]
    return modes[:, 0].sum(), mean, np.average(squares, axis=0, weights=modes[:, 0])


def divergence(one, other):
    (_, mean, variance), (_, other_mean, other_variance) = moments(one), moments(other)
    ratio = (variance + 4) / (other_variance + 4)
    return np.sum(ratio - 1 - np.log(ratio) + (mean - other_mean) ** 2 / (other_variance + 4)) / 2


def slow_regions(mixtures, count):
    grid, labels = np.arange(PIXELS).reshape(SHAPE), np.arange(PIXELS)
    edges = [*zip(grid[:, :-1].flat, grid[:, 1:].flat, strict=True)]
    edges += zip(grid[:-1].flat, grid[1:].flat, strict=True)
    while True:
        priced = []
        for a, b in edges:
            if labels[a] != labels[b]:
                one, other = mixtures[labels == labels[a]], mixtures[labels == labels[b]]
                priced.append((divergence(one, other) + divergence(other, one), a, b))
        chosen = {min(e for e in priced if r in labels[list(e[1:])]) for r in set(labels)}
        for _, a, b in sorted(chosen):
            labels[labels == labels[a]] = labels[b]
            if len(set(labels)) == count:
                return labels


def scales_of(mixtures, counts):
    joins = join_order(Forest(PIXELS), mixtures, SHAPE, counts[-1])
    return [
        (labels.ravel().copy(), merged) for labels, merged in cut(joins, mixtures, SHAPE, counts)
    ]


def test_regions_are_those_of_a_plain_boruvka_over_divergences():
    mixtures, counts = random_mixtures(PIXELS), [30, 9, 4, 2]
    for count, (labels, _) in zip(counts, scales_of(mixtures, counts), strict=True):
        expected = slow_regions(mixtures, count)
        assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)


def test_a_merged_mixture_keeps_the_moments_of_its_pixels():
    mixtures = random_mixtures(PIXELS)
    for labels, merged in scales_of(mixtures, [9, 1]):
        for region, mixture in enumerate(merged):
            found, expected = moments(mixture[None]), moments(mixtures[labels == region])
            assert found[0] == pytest.approx(expected[0], rel=1e-4)
            np.testing.assert_allclose(found[1], expected[1], rtol=1e-4)
            np.testing.assert_allclose(
                np.add.reduceat(found[2], [0, 1]), np.add.reduceat(expected[2], [0, 1]), rtol=1e-3
            )


def test_like_modes_merge_and_unlike_ones_stay_apart():
    mixtures = np.zeros((PIXELS, FIELDS, MODES), np.float32)
    mixtures[:, :, 0] = 1, 0, 128, 128, 9, 9
    mixtures[:, 1, 0] = np.resize([50, 51, 200], PIXELS)
    ((_, merged),) = scales_of(mixtures, [1])
    np.testing.assert_allclose(merged[0, :2, :3], [[36, 18, 0], [50.5, 200, 0]], atol=1e-3)


@pytest.mark.parametrize(("shape", "tiles"), [((41, 50), 1), ((41, 50), 3), ((2, 400), 3)])
def test_a_turn_of_the_tiles_gives_every_pixel_nested_connected_regions(shape, tiles):
    modes = random_mixtures(shape[0] * shape[1]).reshape(*shape, FIELDS, MODES)
    modes = modes.transpose(2, 0, 3, 1).copy()
    hierarchy = Hierarchy.empty(shape, 32, tiles)
    for _ in range(tiles**2):
        hierarchy.rebuild_next_tile(modes, tiles)
    assert len(np.unique(hierarchy.regions[-1])) >= 6
    for fine, coarse in itertools.pairwise(hierarchy.regions):
        assert len(set(zip(fine.flat, coarse.flat, strict=True))) == len(np.unique(fine))
    background = (modes[0] * (modes[0] >= 0.1)).sum(axis=1)
    for regions in hierarchy.regions:
        for region in np.unique(regions):
            assert ndimage.label(regions == region)[1] == 1
            mass = hierarchy.mixtures[region, 0].sum()
            assert mass == pytest.approx(background[regions == region].sum(), rel=1e-4)
