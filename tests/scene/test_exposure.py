"""Exposure, on pictures that were lit by known amounts."""

import cv2
import numpy as np
import pytest
from filmed import view

from bgs_plugins.scene.exposure import exposure_gain, relit, thumbnail, window_statistics


def gain_of(image):
    pair = thumbnail(image), thumbnail(view())
    return exposure_gain(*pair, window_statistics(*pair), np.zeros(image.shape[:2], np.uint8))


@pytest.mark.parametrize("size", [(120, 160), (180, 320), (121, 213), (30, 41), (1, 1), (3, 900)])
def test_a_thumbnail_holds_the_means_of_its_cells(size):
    image = cv2.resize(view()[::30, ::40], size[::-1])
    small = thumbnail(image)
    expected = cv2.resize(image, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert small.size < 2 * 3600 and not np.shares_memory(small, image)
    assert cv2.absdiff(small, expected).mean() < 0.6


def test_window_statistics_are_those_of_each_window():
    pictures = np.random.default_rng(0).integers(0, 256, (2, 5, 7, 3), np.uint8)
    statistics = np.dstack(window_statistics(*pictures))
    padded = np.pad(pictures.astype(float), ((0, 0), (1, 1), (1, 1), (0, 0)), mode="edge")
    for y, x in np.ndindex(5, 7):
        windows = padded[:, y : y + 3, x : x + 3]
        (a, both), (_, b) = np.cov(windows.mean(axis=3).reshape(2, 9), bias=True)
        expected = (
            a,
            b,
            both / np.sqrt((a + 0.5) * (b + 0.5)),
            np.mean(np.diff(windows, axis=0) ** 2),
        )
        np.testing.assert_allclose(statistics[y, x], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("gain", [(0.5, 0.5, 0.5), (1.9, 1.9, 1.9), (0.9, 1, 1.1)])
def test_a_gain_is_measured(gain):
    assert gain_of(relit(view(), np.array(gain, np.float32))) == pytest.approx(gain, rel=0.02)


def test_a_large_object_or_a_local_shadow_is_no_gain():
    covered, shaded = view(), view()
    covered[:, :136] = 40
    shaded[:, :80] //= 2
    assert gain_of(covered) is None
    assert gain_of(shaded) is None
