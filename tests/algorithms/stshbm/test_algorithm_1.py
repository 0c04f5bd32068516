"""`preset="paper"` against the paper's Algorithm 1, line by line and pixel by pixel.

The slow version shares only what the paper takes from elsewhere, and what other tests check: the
mixture, the spanning tree's edges, the optical flow, and the superpixels with their mixtures.
"""

import cv2
import little_scene as little
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

import bgs_plugins
from bgs_plugins.algorithms.stshbm import mixture
from bgs_plugins.algorithms.stshbm.flow import Flow
from bgs_plugins.algorithms.stshbm.hierarchy import Hierarchy
from bgs_plugins.algorithms.stshbm.spanning_tree import SpanningTree

HEIGHT, WIDTH = SIZE = 20, 33
PIXELS = HEIGHT * WIDTH
THRESHOLD, SIGMA, SIGMA_SH, TOLERANCE, ALPHA = 12, 0.1, 10, 4, 1 - np.exp(-5 / 10_000)
NEIGHBOURS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]


def video():
    """Coloured tiles, a box that crosses them and stops, and pixels that flicker."""
    rng = np.random.default_rng(0)
    tiles = cv2.resize(rng.integers(60, 200, (5, 7, 3), np.uint8), SIZE[::-1], interpolation=0)
    for t in range(30):
        frame, left = tiles + rng.normal(0, 1.5, tiles.shape), min(2 * t - 12, 22)
        if t > 5:
            frame[5:14, left : left + 8] = 20, 20, 230
            frame[14:18, left : left + 8] = tiles[-1, 0]  # Only a superpixel knows this colour.
        frame[rng.random(SIZE) < 0.03] += 40
        yield frame.clip(0, 255).astype(np.uint8)


def planes(image):
    return np.ascontiguousarray(image.transpose(2, 0, 1))


def observed(colours):
    return mixture.Observation(colours, np.ones(SIZE, np.float32), np.zeros(2, np.float32))


def tree_weights(frame):
    """exp(-d(p, q) / sigma) for all pairs of pixels, with colours from 0 to 1."""
    tree = SpanningTree(PIXELS)
    tree.build(planes(frame))
    edges = tree.order[: PIXELS - 1].astype(np.int32), tree.parent[:-1].astype(np.int32)
    graph = coo_array((tree.cost[:-1] / 255 + 1e-12, edges), shape=(PIXELS, PIXELS))
    return np.exp(-shortest_path(graph.tocsr(), "D", directed=False) / SIGMA)


def algorithm_1(frames, use_flow, use_hierarchy):
    first = planes(cv2.cvtColor(frames[0], cv2.COLOR_BGR2YCrCb))
    modes = mixture.start(first)
    background, last_luma, match = first.copy(), first[0], mixture.MixtureMatch.empty(SIZE)
    hierarchy, flow = Hierarchy.empty(SIZE, 6, 1), Flow(SIZE)
    scales = 1 + use_hierarchy * len(hierarchy.regions)
    tc, v = np.ones((2, scales, PIXELS))
    yield np.zeros(SIZE, bool)

    for t, frame in enumerate(frames[1:], 1):
        colours = planes(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb))
        weights = tree_weights(frame)  # Line 2.
        flow.track(colours[0], last_luma, 4)  # Line 3.
        source, is_correct = flow.source.ravel(), flow.change.ravel() <= TOLERANCE
        hierarchy.rebuild_next_tile(modes, 1)  # Lines 4 and 17.
        bgr = cv2.cvtColor(cv2.merge(list(background)), cv2.COLOR_YCrCb2BGR)
        lab = finer = cv2.cvtColor(np.float32(bgr / 255), cv2.COLOR_BGR2Lab).reshape(-1, 3)

        mixture.compare(modes, observed(colours), match)
        final = initial = 1.0 * (match.distance.ravel() > THRESHOLD)  # Lines 7 and 9.
        for s in range(scales):
            if s:
                regions = hierarchy.regions[s - 1]
                distances = mixture.region_distances(
                    hierarchy.mixtures, regions, observed(colours), np.arange(PIXELS)
                )
                mean = np.array([lab[regions.ravel() == r].mean(axis=0) for r in regions.flat])
                beta = np.exp(-0.5 * np.square(mean - finer).sum(axis=1) / SIGMA_SH**2)
                initial = (1 - beta) * (distances > THRESHOLD) + beta * final  # Line 11.
                finer = mean
            final = spatial = weights @ initial > weights @ (1 - initial)  # Line 13.
            if use_flow:
                tc[s] = np.where(is_correct, tc[s, source], 1) + 1  # Line 14.
                v[s] = np.where(is_correct, v[s, source], 1) + spatial
                final = v[s] > tc[s] / 2  # Lines 15 and 16.
        final = final.reshape(SIZE)

        learnt, rates = colours.copy(), np.zeros(SIZE, np.float32)
        choices = iter(np.random.default_rng(t).integers(8, size=final.sum()))
        for p in np.ndindex(SIZE):  # Lines 20 to 29.
            q = p
            if final[p]:
                q = tuple(np.add(p, NEIGHBOURS[next(choices)]).clip(0, np.subtract(SIZE, 1)))
            if not final[q]:
                learnt[:, *p], rates[p] = colours[:, *q], max(ALPHA, 1 / (t + 1))
            if flow.source[p] == (index := p[0] * WIDTH + p[1]):
                tc[:, index] = v[:, index] = 1
        mixture.compare(modes, observed(learnt), match)
        mixture.learn(modes, observed(learnt), match.slot, rates, background)
        last_luma = colours[0]
        yield final


@pytest.fixture(scope="module")
def masks():
    def run(name):
        subtractor = bgs_plugins.create(name, preset="paper")
        return np.stack([subtractor.apply(frame) == 255 for frame in video()])

    return {name: run(name) for name in ("sbm", "stbm", "sshbm", "stshbm")}


@pytest.mark.parametrize(
    ("name", "use_flow", "use_hierarchy"),
    [("sbm", False, False), ("stbm", True, False), ("sshbm", False, True), ("stshbm", True, True)],
)
def test_every_mask_of_a_video_is_algorithm_1s(masks, name, use_flow, use_hierarchy):
    expected = list(algorithm_1(list(video()), use_flow, use_hierarchy))
    np.testing.assert_array_equal(masks[name], expected)
    assert 0.02 < little.share(masks[name]) < 0.2


def test_the_video_tells_the_four_variants_apart(masks):
    assert len({each.tobytes() for each in masks.values()}) == 4
