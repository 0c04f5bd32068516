"""Lights that go off, and light with sharp edges, in the three main methods."""

import cv2
import numpy as np
import pytest
from filmed import SIZE, noisy, view
from little_scene import overlap, share

import bgs_plugins

ROWS, COLUMNS = np.indices(SIZE)
VISITOR = 255 * np.uint8((abs(ROWS - 75) < 25) & (abs(COLUMNS - 110) < 10))


def last_mask(subtractor, images, sigma=2):
    return [subtractor.apply(noisy(image, sigma, seed)) for seed, image in enumerate(images)][-1]


def with_visitor(image):
    return np.where(VISITOR[..., None] != 0, (20, 20, 140), image)


@pytest.mark.parametrize(
    ("method", "gain", "black", "fade", "window", "sigma"),
    [
        ("robust", 0.0, 3, 1, np.s_[:0], 1),
        ("robust", 0.01, 16, 12, np.s_[:0], 4),
        ("sda", 0.02, 4, 1, np.s_[:40, 110:], 2),
        ("stshbm", 0.0, 10, 1, np.s_[20:40, 10:40], 3),
    ],
)
def test_darkness_clears_a_torch_is_found_and_the_background_returns(
    method, gain, black, fade, window, sigma
):
    def dark(level=gain, torch=0):
        light = np.maximum(np.full(SIZE, level), torch)
        light[window] = 1
        return view() * light[..., None] + black * (1 - light[..., None])

    subtractor = bgs_plugins.create(method)
    fading = [dark(level) for level in np.linspace(1, gain, fade + 1)]
    assert share(last_mask(subtractor, [view()] * 20 + fading + [dark()] * 85, sigma)) == 0
    torches = [np.hypot(ROWS - 85, COLUMNS - 3 * n) < 14 for n in range(20)]
    found = last_mask(subtractor, (dark(torch=0.8 * torch) for torch in torches), sigma)
    assert overlap(found, 255 * np.uint8(torches[-1])) > 0.7
    assert overlap(last_mask(subtractor, [with_visitor(0.9 * view())] * 5, sigma), VISITOR) > 0.8
    assert subtractor.getSceneState() == "normal"


@pytest.mark.parametrize("method", ["sda", "stshbm"])
@pytest.mark.parametrize(
    ("period", "slant", "exposure", "gain", "fade"),
    [(24, 0.4, 0.5, 2, 1), (45, -1, 0.9, (1.7, 2, 2.2), 1), (80, 0.3, 0.9, 2, 10)],
)
def test_sharp_beams_clear(method, period, slant, exposure, gain, fade):
    beams = ((COLUMNS + slant * ROWS) % period < period / 3)[..., None] * np.subtract(gain, 1)
    images = [view() * exposure * (1 + beams * np.clip(n / fade, 0, 1)) for n in range(-20, 50)]
    subtractor = bgs_plugins.create(method)
    assert share(last_mask(subtractor, images)) < 0.005
    assert overlap(last_mask(subtractor, [with_visitor(images[-1])] * 3), VISITOR) > 0.8


@pytest.mark.parametrize("speed", [4, 20])
def test_a_large_pale_object_that_drives_in_and_stops_is_no_beam(speed):
    ground = cv2.addWeighted(view(), 0.1, view(), 0, 70)
    subtractor = bgs_plugins.create("stshbm")
    last_mask(subtractor, [ground] * 20)
    for front in np.minimum(np.arange(60) * speed, 120):
        lorry = (abs(ROWS - 60) < 35) & (abs(COLUMNS - front + 50) < 50)
        image = noisy(np.where(lorry[..., None], 200, ground), seed=front)
        mask = subtractor.apply(image)
    assert overlap(mask, 255 * np.uint8(lorry)) > 0.9


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])
def test_a_floodlight_that_shows_other_surfaces_clears_and_a_walker_stays(method):
    dark = 0.3 * view()
    lit = np.where((COLUMNS < 100)[..., None], 0.8 * view()[::-1, ::-1] + 50, dark)
    lit[:25] = 1.15 * dark[:25] + 4  # Its edge is faint enough to pass for light.
    subtractor = bgs_plugins.create(method)
    last_mask(subtractor, [dark] * 20)
    walkers = [(abs(ROWS - 75) < 20) & (abs(COLUMNS - 130 + 2 * n) < 8) for n in range(45)]
    images = (np.where(walker[..., None], (20, 20, 140), lit) for walker in walkers)
    mask = last_mask(subtractor, images)
    assert share(mask[walkers[-1]]) > 0.9 and share(mask[~walkers[-1]]) < 0.05


FADE_IN = [0.06, 0.12, 0.24, 0.5, 1]


def test_a_fade_in_does_not_blind_robust():
    subtractor = bgs_plugins.create("robust")
    last_mask(subtractor, [gain * view() for gain in [0.06] * 30 + FADE_IN + [1] * 9])
    faint = np.where(VISITOR[..., None] != 0, 0.3 * view() + 0.7 * view().mean() - 25, view())
    assert overlap(last_mask(subtractor, [faint] * 3), VISITOR) > 0.8


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])
def test_the_noise_of_a_waking_cameras_first_frames_is_not_kept(method):
    subtractor = bgs_plugins.create(method)
    last_mask(subtractor, [gain * view() for gain in FADE_IN])
    assert np.abs(subtractor.getBackgroundImage() - 1.0 * view()).mean() < 3
