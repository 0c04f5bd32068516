import cv2
import numpy as np
import pytest

from bgs_plugins.algorithms.stshbm import mixture
from bgs_plugins.algorithms.stshbm.mixture import FIELDS, MODES, MixtureMatch, Observation

SHAPE = 5, 37  # Whole vectors, and a remainder.


@pytest.fixture
def scene():
    """Random mixtures, and an image that matches about half of them."""
    rng = np.random.default_rng(0)
    modes = np.empty((FIELDS, SHAPE[0], MODES, SHAPE[1]), np.float32)
    modes[0] = rng.dirichlet([0.7] * MODES, SHAPE).transpose(0, 2, 1)
    modes[0] *= modes[0] > 0.01
    modes[1] = rng.uniform(60, 180, modes[1].shape)
    modes[2:4] = rng.uniform(112, 144, modes[2:4].shape)
    modes[4:] = rng.uniform(1, 30, modes[4:].shape)
    image = (modes[1:4, :, 1] + rng.normal(0, 9, (3, *SHAPE))).astype(np.uint8)
    light = rng.uniform(0.8, 1.2, SHAPE).astype(np.float32)
    return modes, Observation(image, light, np.float32([5, 8]))


def slow_distance(mode, observation, y, x, darkest=1):
    _, luma, red, blue, luma_variance, chroma_variance = mode.astype(float)
    seen, light = observation.image[:, y, x].astype(float), observation.gain[y, x]
    allowed = np.clip(seen[0], luma * min(light, darkest), luma * max(light, 1))
    tint = (np.array([red, blue]) - 128) * (seen[0] + 16) / (luma + 16)
    luma_floor = max(2, 0.06 * luma * max(light, 1)) ** 2
    chroma_floor = max(1.8, 0.018 * luma) ** 2 + (0.08 * luma * (light - 1)) ** 2
    bright = (seen[0] - allowed) ** 2 / (max(luma_variance, 5) + luma_floor)
    return bright + np.square(seen[1:] - 128 - tint).sum() / (
        max(chroma_variance, 8) + chroma_floor
    )


def compared(modes, observation):
    result = MixtureMatch.empty(SHAPE)
    mixture.compare(modes, observation, result)
    return result


def test_comparison_agrees_with_a_pixel_by_pixel_one(scene):
    modes, observation = scene
    result = compared(modes, observation)
    assert 0.2 < (result.slot < MODES).mean() < 0.8
    for y, x in np.ndindex(SHAPE):
        own = modes[:, y, :, x].T
        for found, darkest in ((result.distance, 1), (result.shaded_distance, 0.45)):
            nearest = min(slow_distance(m, observation, y, x, darkest) for m in own if m[0] >= 0.1)
            assert found[y, x] == pytest.approx(nearest, rel=1e-3, abs=1e-3)
        apart = [slow_distance(mode, observation, y, x) if mode[0] else np.inf for mode in own]
        slot = np.argmin(apart) if min(apart) < 9 else MODES + own[:, 0].argmin()
        assert result.slot[y, x] == slot


def test_learning_agrees_with_a_pixel_by_pixel_one(scene):
    modes, observation = scene
    slots, before = compared(modes, observation).slot, modes.copy()
    rates = np.random.default_rng(1).choice(np.float32([0, 0.01, 0.3, 1]), SHAPE)
    expected = np.empty_like(observation.image)
    mixture.learn(modes, observation, slots, rates, expected)
    for y, x in np.ndindex(SHAPE):
        own, seen, rate = (
            before[:, y, :, x].T.astype(float),
            observation.image[:, y, x],
            rates[y, x],
        )
        own[:, 0] *= 1 - rate
        mode = own[slots[y, x] % MODES]
        if rate == 1 or (rate > 0 and slots[y, x] >= MODES):
            mode[:] = rate, *seen, 36, 18
        elif rate > 0:
            mode[0] += rate
            apart, relit = seen - mode[1:4], seen[0] - mode[1] * observation.gain[y, x]
            squares = min(apart[0] ** 2, relit**2), np.square(apart[1:]).sum()
            mode[1:] += rate / mode[0] * (np.array([*seen, *squares]) - mode[1:])
        np.testing.assert_allclose(modes[:, y, :, x].T, own, rtol=1e-3, atol=1e-3)
        background = own[own[:, 0] >= 0.1]
        mean = np.average(background[:, 1:4], axis=0, weights=background[:, 0])
        np.testing.assert_allclose(expected[:, y, x], mean, atol=0.51)


def test_region_distances_agree_with_pixel_by_pixel_ones(scene):
    modes, observation = scene
    rng = np.random.default_rng(2)
    mixtures = modes[:, 0].transpose(2, 0, 1).copy()
    mixtures[:, 0] = [0.5, 0.01, 0, 0]
    regions = rng.integers(len(mixtures), size=SHAPE, dtype=np.uint32)
    pixels = np.flatnonzero(rng.random(SHAPE) < 0.5)
    distances = mixture.region_distances(mixtures, regions, observation, pixels)
    for y, x, distance in zip(*np.unravel_index(pixels, SHAPE), distances, strict=True):
        nearest = min(slow_distance(m, observation, y, x) for m in mixtures[regions[y, x]].T[:2])
        assert distance == pytest.approx(nearest, rel=1e-3)


def test_relighting_is_a_gain_on_blue_green_and_red(scene):
    _, observation = scene
    image = np.random.default_rng(3).integers(0, 256, (*SHAPE, 3), np.uint8)
    modes = mixture.start(mixture.to_ycrcb(image))
    variances, gain = modes[4:].copy(), np.float32([0.5, 0.8, 1.3])
    unlit = np.zeros(SHAPE, np.uint8)
    unlit[0] = 255
    mixture.relight(modes, gain, np.float32(10), np.zeros_like(observation.image), unlit)
    mixture.mean_colour(modes, observation.image)
    expected = cv2.transform(image, np.column_stack([np.diag(gain), [10] * 3]))
    expected[0], variances[:, 1:] = image[0], variances[:, 1:] * 0.8**2
    assert cv2.absdiff(mixture.to_bgr(observation.image), expected).max() <= 3
    np.testing.assert_allclose(modes[4:], variances, rtol=1e-4)
