"""The kernel density estimate, against its equations in plain NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from bgs_plugins.algorithms.baselines.kde import density, samples

SHAPE = (20, 30, 3)  # Nine tiles and part of a tenth.
THRESHOLD, TOLERANCE = 1e-7, 0.3


def features_of(image):
    return samples.to_features(image)[0]


def as_pixels(tiles):
    """(tiles, ..., TILE) as (H, W, ...)."""
    pixels = np.moveaxis(tiles, -1, 1).reshape(-1, *tiles.shape[1:-1])
    return pixels[: SHAPE[0] * SHAPE[1]].reshape(*SHAPE[:2], *tiles.shape[1:-1]).astype(float)


def noisy(image, rng, sigma):
    return np.rint(image + rng.normal(0, sigma, image.shape)).clip(0, 255).astype(np.uint8)


def estimator_of(images, room=20):
    values = np.stack([features_of(image) for image in images], axis=1)
    ring = np.pad(values, ((0, 0), (0, room - len(images)), (0, 0), (0, 0)))
    bandwidths = samples.tiled(SHAPE, np.uint8, 3)
    samples.estimate_bandwidths(ring, len(images), bandwidths)
    return density.DensityEstimator(
        ring, bandwidths, len(images), 2, *np.float32([1e-7, 1, TOLERANCE])
    )


def slow_density(seen, stored, widths):
    """Of (3,) `seen` among (N, 3) `stored`, with (3,) `widths`."""
    widths = np.maximum(widths, np.array([0, 1, 1]) * 255 / 6 / (seen[0] + 10))
    gaps = np.abs(seen - stored)
    gaps[:, 0] = np.maximum(gaps[:, 0] - TOLERANCE * stored[:, 0], 0)
    kernels = np.exp(-0.5 * ((gaps / widths) ** 2).sum(axis=1))
    return kernels.mean() / (2 * np.pi * widths[1] * widths[2])


def detections(estimator, image):
    return density.detect(estimator, features_of(image), SHAPE)


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)
    picture = rng.integers(10, 246, SHAPE)
    return picture, estimator_of([noisy(picture, rng, 2) for _ in range(15)])


def test_features_are_brightness_and_two_colour_ratios():
    image = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)
    lifted = image + 10.0
    expected = np.dstack([image.mean(axis=2), 255 * lifted[..., 1:] / lifted.sum(2, keepdims=True)])
    assert np.abs(as_pixels(features_of(image)) - expected).max() <= 0.501
    assert samples.to_features(image)[1]
    assert not samples.to_features(image[..., [0, 0, 0]].copy())[1]


@pytest.mark.parametrize("count", [2, 7, 20])
def test_bandwidths_follow_the_median_difference_of_consecutive_samples(count):
    rng = np.random.default_rng(count)
    estimator = estimator_of([noisy(np.full(SHAPE, 90), rng, 9) for _ in range(count)])
    differences = np.abs(np.diff(as_pixels(estimator.samples)[:, :, :count], axis=2))
    pairs = count - 1
    middle = np.sort(differences, axis=2)[:, :, pairs // 2, None]
    below, ties = (differences < middle).sum(axis=2), (differences == middle).sum(axis=2)
    grouped_median = middle[:, :, 0] - 0.5 + (pairs / 2 - below) / ties
    expected = np.maximum(grouped_median / (0.68 * np.sqrt(2)), [1.5, 0.5, 0.5])
    assert np.abs(as_pixels(estimator.bandwidths) / 4 - expected).max() <= 0.126


def test_the_bandwidth_is_the_noise_and_not_a_jump():
    rng = np.random.default_rng(0)
    images = [noisy(np.full(SHAPE, 60 if index < 25 else 180), rng, 9) for index in range(50)]
    brightness = as_pixels(estimator_of(images, room=50).bandwidths)[..., 0] / 4
    assert brightness.mean() == pytest.approx(9 / np.sqrt(3), rel=0.08)


def test_log_odds_are_the_density_against_the_threshold(scene):
    picture, estimator = scene
    image = noisy(picture, np.random.default_rng(1), 9)
    log_odds, detected = detections(estimator, image)
    seen, widths = as_pixels(features_of(image)), as_pixels(estimator.bandwidths) / 4
    stored = as_pixels(estimator.samples)[:, :, : estimator.in_use]
    slow = [slow_density(seen[at], stored[at], widths[at]) for at in np.ndindex(SHAPE[:2])]
    ratio = np.reshape(slow, SHAPE[:2]) / THRESHOLD
    assert 0.2 < (ratio < 1).mean() < 0.8
    assert (detected[ratio < 0.99] == 255).all() and (detected[ratio > 1.01] == 0).all()
    assert np.array_equal(log_odds > 0, detected == 255)
    negative_log = -np.log(ratio.clip(1e-300, density.MAX_DENSITY))
    near = ratio > 0.1
    assert np.abs(log_odds - 16 * negative_log / (16 + np.abs(negative_log)))[near].max() < 0.08
    assert log_odds[~near].min() > 1.8


def test_suppression_clears_displaced_background_and_keeps_objects(scene):
    picture, estimator = scene
    image = picture.astype(np.uint8)
    image[2:8, 2:12] = picture[3:9, 3:13]  # Displaced by a pixel each way.
    image[2:6, 18:24] = picture[12:16, 2:8]  # From far away.
    image[12:18, 12:20] = (250, 10, 250)
    image[12:18, 20] = picture[12:18, 21]  # Displaced, but the edge of an object.
    log_odds, detected = detections(estimator, image)
    before = detected == 255

    seen, widths = as_pixels(features_of(image)), as_pixels(estimator.bandwidths) / 4
    stored = as_pixels(estimator.samples)[:, :, : estimator.in_use]
    best = np.zeros(SHAPE[:2])
    for at in map(tuple, np.argwhere(before)):
        near = [to for to in np.ndindex(best.shape) if 0 < np.hypot(*np.subtract(to, at)) <= 2]
        best[at] = max(slow_density(seen[at], stored[to], widths[to]) for to in near) / THRESHOLD
    labels, count = ndimage.label(before, np.ones((3, 3)))
    products = np.array([best[labels == label].clip(0, 1).prod() for label in range(count + 1)])
    expected = before & ~((best >= 1) & (products[labels] > 1e-7))

    density.suppress(estimator, features_of(image), 1e-7, log_odds, detected)
    assert np.array_equal(detected, expected * 255)
    assert np.array_equal(log_odds > 0, expected)
    assert before[2:8, 2:12].mean() > 0.9 and not expected[2:8, 2:12].any()
    assert expected[12:18, 12:21].mean() > 0.95


def test_rescaled_samples_are_those_of_rescaled_images():
    image = np.random.default_rng(0).integers(30, 256, SHAPE, np.uint8)
    ring = features_of(image)[:, None].copy()
    samples.rescale(ring, 0.5, 20)
    expected = features_of(np.rint(0.5 * image + 20).astype(np.uint8))
    errors = np.abs(as_pixels(ring[:, 0]) - as_pixels(expected))
    assert errors.max() <= 2 and errors.mean() < 0.4  # Samples were rounded on the way.
