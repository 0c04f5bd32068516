"""The homography between a frame and the background, for known motions."""

import cv2
import numpy as np
import pytest
from filmed import SIZE, camera, elsewhere, noisy, view

from bgs_plugins.scene.camera import registration
from bgs_plugins.scene.camera.registration import _Landmarks, register
from bgs_plugins.scene.warping import IDENTITY, corner_shifts, resampled

MOTIONS = [(0.5, 0, 1, 0), (-2.3, 1.6, 1, 0), (20, -12, 1, 0), (0, 0, 1.03, 0), (3, 1, 0.98, 1.5)]


def miss(found, motion):
    return np.abs(corner_shifts(np.linalg.inv(camera(*motion)) @ found.homography, SIZE)).mean()


def pixels_of(landmarks):
    return np.rint(
        cv2.perspectiveTransform(landmarks.points, landmarks.grid.to_pixels)[0].T
    ).astype(int)


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_motion_is_measured_past_an_object_and_a_gain(motion):
    image = noisy(view(*motion) * 0.7)
    image[60:110, 30:70] = elsewhere()[60:110, 30:70]
    found = register(image, view(), IDENTITY)
    assert miss(found, motion) < 0.25
    assert found.error < found.error_at_rest and found.moved > found.stayed


def test_a_motion_is_measured_in_heavy_noise():
    assert miss(register(noisy(view(4, -3), 25), view(), IDENTITY), (4, -3)) < 0.4


def test_a_guess_brings_a_far_motion_within_reach():
    motion = (50, 0, 1.2, 0)
    assert miss(register(view(*motion), view(), camera(45, 3, 1.19)), motion) < 0.3


@pytest.mark.parametrize("image", [elsewhere(), np.full((*SIZE, 3), 90, np.uint8)])
def test_unrelated_and_blank_frames_fit_no_better_than_chance(image):
    assert register(image, view(), IDENTITY).error > 0.8
    assert register(view(), image, IDENTITY).error > 0.8


@pytest.mark.parametrize("planted", [(0, 0), (3, -4), (-5, 5)])
def test_the_search_adds_up_the_cost_of_every_shift(planted):
    expected = np.random.default_rng(0).integers(100, 156, (20, 30), np.uint8)
    seen = np.roll(expected, planted[::-1], (0, 1))
    landmarks, padded = _Landmarks.of(expected), np.pad(seen, 5, constant_values=128)
    (x, y), costs = pixels_of(landmarks), np.zeros((11, 11), np.uint16)
    places = np.float32([x, y]).T.copy()
    registration._add_costs(padded, seen.shape, places, landmarks.values, costs)
    for down, across in np.ndindex(costs.shape):
        errors = np.abs(padded[y + down, x + across] - landmarks.values)
        assert costs[down, across] == errors.clip(0, registration._MAX_ERROR).sum()
    assert registration._search(seen, landmarks, landmarks.grid.to_pixels, 0.25, 0.3) == planted


def test_the_errors_are_those_of_a_warped_image():
    seen, expected = (registration._edges(image[..., 1].copy(), 1) for image in (view(2), view()))
    landmarks, motion, seen = _Landmarks.of(expected), camera(9, 1, 1.02, 1), np.float32(seen)
    errors = landmarks.errors(seen, motion @ landmarks.grid.to_pixels)
    x, y = pixels_of(landmarks)
    warped, inside = resampled(seen, motion, outside=1e6)[y, x], errors > -256
    assert 0.8 < inside.mean() < 1 and (inside != (warped < 256)).sum() <= 2
    np.testing.assert_allclose(errors[inside], (expected[y, x] - warped)[inside], atol=1)


def test_the_slopes_say_how_the_values_change_with_the_homography():
    rows, columns = np.indices((40, 60))
    ramp = np.uint8(columns + 3 * rows)
    landmarks = _Landmarks.of(ramp)
    for entry, slopes in enumerate(landmarks.slopes):
        step = np.eye(3) + 0.02 * np.eye(9)[entry].reshape(3, 3)
        errors = landmarks.errors(np.float32(ramp), landmarks.grid.to_pixels @ step)
        np.testing.assert_allclose(-errors, 0.02 * 30 * slopes, atol=0.15)
