import cv2
import numpy as np
import pytest

from bgs_plugins.algorithms.extensions.noise import NoiseEstimate, temporal_variance

SHAPE = 96, 160


def textured(seed):
    return cv2.blur(np.random.default_rng(seed).integers(40, 220, SHAPE, np.uint8), (2, 2))


@pytest.mark.parametrize("deviation", [0, 8, 20])
def test_noise_is_measured_apart_from_texture_and_repeated_frames(deviation):
    rng = np.random.default_rng(0)
    grey = [(textured(0) + rng.normal(0, deviation, SHAPE)).clip(0, 255) for _ in range(6)]
    frames = [cv2.cvtColor(np.uint8(each), cv2.COLOR_GRAY2BGR) for each in grey]
    noise = NoiseEstimate.start(frames[0])
    for frame in frames[1:] + frames[-1:] * 9:
        noise.measure(frame)
    assert noise.deviations == pytest.approx([deviation, 0, 0], rel=0.1)
    planes = np.uint8(rng.normal(128, 20, (3, *SHAPE)))
    assert noise.blur(planes) == pytest.approx(planes.var() / 20**2, rel=0.15)


def test_a_pan_over_texture_is_not_taken_for_noise():
    rng, lefts = np.random.default_rng(0), [0, 0, 0, 5, 10, 15, 20]
    grey = [np.roll(textured(0), left, 1) + rng.normal(0, 4, SHAPE) for left in lefts]
    frames = [cv2.cvtColor(np.uint8(each), cv2.COLOR_GRAY2BGR) for each in grey]
    noise = NoiseEstimate.start(frames[0])
    for frame, left in zip(frames[1:], lefts[1:], strict=True):
        noise.measure(frame, is_camera_moving=left > 0)
    assert noise.deviations[0] == pytest.approx(4, rel=0.15)


def test_temporal_variance_sees_blotchy_noise_and_not_a_change_of_brightness():
    blotches = np.random.default_rng(0).normal(0, 10, (2, 24, 40)).repeat(4, 1).repeat(4, 2)
    before, after = np.uint8(100 + blotches)
    assert temporal_variance(after + 30, before) == pytest.approx(100, rel=0.25)
