import cv2
import numpy as np
import pytest

from bgs_plugins.algorithms.stshbm.flow import Flow, vote_weights


def pattern(shape):
    coarse = np.random.default_rng(0).integers(0, 256, (shape[0] // 9 + 2, shape[1] // 9 + 2))
    return cv2.resize(coarse.astype(np.uint8), shape[::-1], interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("stride", [4, 7])
def test_pixels_are_followed_back_to_where_they_were(stride):
    before, flow = pattern((130, 171)), Flow((130, 171))
    after = np.roll(before, (-2, 5), axis=(0, 1))
    flow.track(after, before, stride)
    origins = np.roll(np.arange(before.size).reshape(before.shape), (-2, 5), axis=(0, 1))
    assert (flow.source == origins)[20:-20, 20:-20].mean() > 0.9
    assert np.array_equal(flow.change, cv2.absdiff(after, before.ravel()[flow.source]))


@pytest.mark.parametrize("shape", [(1, 1), (3, 2500), (2500, 3), (70, 900)])
def test_sources_stay_inside_any_shape(shape):
    flow = Flow(shape)
    for stride in (7, 1, 4):
        flow.track(pattern(shape), pattern(shape)[::-1, ::-1].copy(), stride)
        assert flow.source.max() < shape[0] * shape[1]


def test_the_running_vote_is_the_weighted_mean_along_the_whole_path():
    rng, shape, frames = np.random.default_rng(1), (2, 3), 8
    sources, changes = rng.integers(6, size=(frames, 6)), rng.integers(30, size=(frames, 6))
    votes = rng.choice(np.float32([-1, 1]), (frames, 6))
    flow, sums = Flow(shape), np.zeros((2, *shape), np.float32)
    for now in range(frames):
        flow.source.flat, flow.change.flat = sources[now], changes[now]
        evidence = votes[now].reshape(shape).copy()
        flow.vote(evidence, sums, vote_weights(0.7, 20, binary=False), restart=False)
        for pixel in range(6):
            at, weight, total, mass = pixel, 1.0, 0.0, 0.0
            for then in range(now, -1, -1):
                total, mass = total + weight * votes[then, at], mass + weight
                at, weight = sources[then, at], weight * 0.7 * np.exp(-changes[then, at] / 20)
            assert evidence.flat[pixel] == pytest.approx(total / mass, abs=1e-5)
