import cv2
import numpy as np

from bgs_plugins.algorithms.extensions.illumination import (
    texture_change,
    unlit_pixels,
    update_local_gain,
)

SHAPE = 96, 160


def textured(seed, high=220):
    return cv2.blur(np.random.default_rng(seed).integers(40, high, SHAPE, np.uint8), (2, 2))


def change_of(luma, background, noise=0.0):
    work, change = np.empty((2, *SHAPE), np.float32)
    texture_change(luma, background, noise, work, change)
    return change


def gain_of(luma, background, covered):
    grey, gain = np.full(SHAPE, 128, np.uint8), np.ones(SHAPE, np.float32)
    images = (np.stack([each, grey, grey]) for each in (luma, background))
    update_local_gain(*images, change_of(luma, background), covered, gain)
    return gain


def test_texture_change_agrees_with_whole_array_arithmetic():
    images = textured(0), textured(1)
    images[0][:20] = 255
    seen, known = (np.pad(image.astype(float), ((1, 1), (0, 0)), "edge") for image in images)
    seen, known = (
        np.array([p[1:-1, 2:], p[2:, 1:-1], p[1:-1, :-2], p[:-2, 1:-1]]) for p in (seen, known)
    )
    known *= (seen.sum(axis=0) + 32) / (known.sum(axis=0) + 32)
    gradients = seen[:2] - seen[2:], known[:2] - known[2:]
    new, old, differing = (np.square(g).sum(axis=0) for g in (*gradients, np.subtract(*gradients)))
    score = differing + 0.8 * np.maximum(old - 8 * new, 0) - 0.4 * (new + old)
    score *= (seen.mean(axis=0) < 250) / (new + old + 150 + 8 * 2**2)
    expected = cv2.blur(np.pad(score, ((0, 0), (1, 1))), (5, 5))
    np.testing.assert_allclose(change_of(*images, 2.0), expected, atol=1e-4)


def test_the_local_gain_follows_a_cloud_but_not_a_dark_object():
    light = np.interp(np.arange(SHAPE[1]), (20, 90), (0.6, 1))
    luma = np.uint8(textured(0) * light)
    luma[20:76, 100:150] = 30
    assert np.abs(gain_of(luma, textured(0), np.zeros(SHAPE, np.uint8)) - light).max() < 0.06


def test_the_local_gain_follows_a_lamps_edge_but_not_a_plain_object_that_was_foreground():
    background, light, covered = textured(0, 120), np.ones(SHAPE), np.zeros(SHAPE, np.uint8)
    background[:, 90:], light[13:71, 21:60] = 80, 2
    luma = np.uint8(background * light)
    luma[20:76, 105:145], covered[20:76, 100:140] = 160, 255
    error = np.abs(gain_of(luma, background, covered) - light)
    assert np.mean(error > 0.1) < 0.03 and error[25:70, 110:140].max() < 0.1


def test_the_sky_is_unlit_when_the_sun_comes_out():
    background = cv2.merge([textured(0, 120)] * 3)
    image = np.vstack([background[:30], np.uint8(background[30:] * 1.2)])
    unlit = unlit_pixels(image, background, np.full(3, 1.2, np.float32))
    assert unlit[:28].all() and not unlit[32:].any()
