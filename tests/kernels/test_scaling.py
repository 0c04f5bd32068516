"""Shrinking, outlines, the full-size background and shadows, against slow, obvious versions."""

import cv2
import numpy as np
import pytest
from little_scene import backdrop

from bgs_plugins.core.shadows import find_shadows
from bgs_plugins.kernels.full_background import learn_full_background, sharpen_background
from bgs_plugins.kernels.scaling import restore_outlines, shrink, shrink_mask

cases = pytest.mark.parametrize(
    ("size", "factor"),
    [((12, 18), 2), ((13, 17), 2), ((14, 22), 3), ((9, 21), 5), ((1, 1), 4), ((41, 50), 2)],
)


def random_image(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8)


def cells(array, factor):
    """(h, factor, w, factor, ...), with the last row and column repeated to fill the cells."""
    padding = [(0, -side % factor) for side in array.shape[:2]] + [(0, 0)] * (array.ndim - 2)
    padded = np.pad(array, padding, mode="edge")
    return padded.reshape(len(padded) // factor, factor, -1, factor, *array.shape[2:])


@cases
def test_shrinking_averages_each_cell(size, factor):
    image = random_image(size)
    assert np.array_equal(shrink(image, factor), np.floor(cells(image, factor).mean((1, 3)) + 0.5))


@cases
def test_a_shrunk_mask_marks_cells_with_any_marked_pixel(size, factor):
    mask = np.where(random_image(size)[..., 0] > 240, 255, 0).astype(np.uint8)
    assert np.array_equal(shrink_mask(mask, factor), cells(mask, factor).max((1, 3)))


def naive_vote(log_odds, small, image, factor, y, x):
    total = 0.0
    for row in range(y // factor - 1, y // factor + 2):
        for column in range(x // factor - 1, x // factor + 2):
            cell = np.clip(row, 0, len(small) - 1), np.clip(column, 0, small.shape[1] - 1)
            away = np.hypot((y + 0.5) / factor - row - 0.5, (x + 0.5) / factor - column - 0.5)
            unlike = np.abs(image[y, x].astype(float) - small[cell]).sum() / 24
            total += np.clip(log_odds[cell], -4, 4) * np.exp(-(away**2) / 0.7) / (1 + unlike**2)
    return total


@cases
def test_outlines_are_a_joint_bilateral_vote(size, factor):
    image = random_image(size)
    small = shrink(image, factor)
    log_odds = 3 * np.random.default_rng(1).standard_normal(small.shape[:2], np.float32)
    log_odds[:3, :3], log_odds[-2:, -3:] = 2, -2
    expected = [
        255 * (naive_vote(log_odds, small, image, factor, *at) > 0) for at in np.ndindex(size)
    ]
    assert restore_outlines(log_odds, small, image, factor).ravel().tolist() == expected


def test_outlines_follow_an_edge_through_the_cells():
    shape = cv2.circle(np.zeros((90, 121), np.uint8), (57, 43), 30, 255, -1)
    image = np.where(shape[..., None], np.uint8([20, 20, 90]), backdrop(shape.shape))
    log_odds = np.float32(cells(shape, 4).mean((1, 3)) / 32 - 4)
    wrong = restore_outlines(log_odds, shrink(image, 4), image, 4) != shape
    blocky = (log_odds > 0).repeat(4, axis=0).repeat(4, axis=1)[:90, :121] != (shape > 0)
    assert wrong.sum() < blocky.sum() / 4


@pytest.mark.parametrize("frame_number", [0, 3, 15])
def test_the_full_background_learns_in_every_eighth_row(frame_number):
    full, image = random_image((19, 37)), random_image((19, 37), seed=1)
    foreground = np.where(random_image((19, 37), seed=2)[..., 0] > 128, 255, 0).astype(np.uint8)
    learnt = (foreground == 0) & (np.arange(19) % 8 == frame_number % 8)[:, None]
    expected = np.where(learnt[..., None], np.rint(0.75 * full + 0.25 * image), full)
    learn_full_background(full, image, foreground, frame_number)
    assert np.array_equal(full, expected)


def test_the_full_background_can_keep_a_margin_from_objects():
    full, foreground = np.zeros((40, 40, 3), np.uint8), np.zeros((40, 40), np.uint8)
    foreground[19, 20] = 255
    learn_full_background(full, full + 200, foreground, 3, with_margin=True)
    expected = np.full((5, 40, 3), 50)
    expected[1:4, 12:29] = 0
    assert np.array_equal(full[3::8], expected)


def test_the_background_takes_its_detail_from_the_full_one_and_its_brightness_from_the_model():
    full = random_image((31, 41)) // 2
    sharp = sharpen_background(shrink(full + 40, 3), full, 3)
    assert np.abs(sharp.astype(int) - (full + 40)).max() <= 1


def naive_is_shadow(seen, usual, flagged, darkest):
    ratio = seen @ usual / (usual @ usual)
    if np.sum((seen - ratio * usual) ** 2) > 0.06**2 * (seen @ seen) + 4**2:
        return False
    clearly = ratio < 0.85 and (1 - ratio) * np.linalg.norm(usual) > 20
    return darkest <= ratio < 0.97 and (flagged or clearly)


def test_shadows_are_darker_and_of_the_same_colour():
    rng = np.random.default_rng(0)
    usual = rng.integers(10, 230, (20, 30, 3), np.uint8)
    tinted = usual * rng.uniform(0.3, 1.1, (20, 30, 1)) + rng.normal(0, 5, usual.shape)
    seen, flagged = tinted.clip(0, 255).astype(np.uint8), rng.random((20, 30)) < 0.5
    expected = [
        naive_is_shadow(seen[at].astype(float), usual[at].astype(float), flagged[at], 0.5)
        for at in np.ndindex(20, 30)
    ]
    # Each case fills a block, whose middle no smoothing reaches.
    blocks = [each.repeat(11, 0).repeat(11, 1) for each in (seen, usual, np.float32(flagged) - 0.5)]
    found = find_shadows(*blocks, 0.5)[5::11, 5::11].ravel() == 255
    assert 100 < sum(expected) < 400
    assert found.tolist() == expected


def test_a_generous_outline_leaves_no_ring_round_a_shadow():
    image, log_odds = backdrop().copy(), np.full(backdrop().shape[:2], -1, np.float32)
    image[20:40, 20:40] = image[20:40, 20:40] * 0.7
    log_odds[18:42, 18:42] = 1
    assert np.array_equal(find_shadows(image, backdrop(), log_odds, 0.5) == 255, log_odds > 0)
