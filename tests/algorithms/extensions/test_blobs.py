from itertools import product

import cv2
import numpy as np
import pytest
from scipy.ndimage import binary_fill_holes

from bgs_plugins.algorithms.extensions.blobs import (
    LabelledBlobs,
    attached_ghosts,
    clean_up,
    outline_scores,
)


def test_clean_up_drops_specks_and_fills_only_allowed_holes():
    mask = np.zeros((40, 70), np.uint8)
    mask[5:35, 5:60], mask[12:28, 12:25], mask[12:28, 38:52], mask[2, 66] = 255, 0, 0, 255
    allowed = np.full_like(mask, 255)
    allowed[12:28, 38:52] = 0
    assert list(clean_up(mask, allowed, 5)[[20, 20, 2], [18, 45, 66]]) == [255, 0, 0]


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("rows", [np.s_[0:0], np.s_[0:9], np.s_[3:20], np.s_[18:30], np.s_[28:]])
def test_clean_up_equals_its_steps_on_the_whole_mask(rows, size):
    rng, mask = np.random.default_rng(size), np.zeros((40, 70), np.uint8)
    mask[rows] = 255 * (rng.random(mask[rows].shape) < 0.55)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    closed = cv2.morphologyEx(cv2.medianBlur(mask, size), cv2.MORPH_CLOSE, disc)
    allowed = 255 * np.uint8(rng.random(mask.shape) < 0.8)
    expected = cv2.medianBlur(binary_fill_holes(closed) * allowed, 3)
    np.testing.assert_array_equal(clean_up(mask, allowed, size), expected)


def slow_outline_score(blob, image, background):
    edges, inside, outside = [], [], []
    for place, step in product(np.argwhere(blob), np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])):
        next_place = place + step
        if next_place.min() < 0 or (next_place >= blob.shape).any() or blob[*next_place]:
            continue
        y, x = np.clip(place + np.outer([-3, -1, 2, 4], step), 0, np.subtract(blob.shape, 1)).T
        changes = np.abs(np.diff(np.int32([image, background])[:, :, y, x])).sum(axis=1)
        for parts, change in zip((inside, edges, outside), changes.T, strict=True):
            parts.append(change)
    (new, old), inside, outside = np.transpose(edges), np.mean(inside, 0), np.mean(outside, 0)
    roughness = np.abs(inside - outside) / (inside + outside + 12)
    return np.mean((new - old) / (new + old + 12)) + roughness[0] - roughness[1]


def test_outline_scores_equal_a_walk_around_each_blob():
    rng, labels = np.random.default_rng(0), np.empty((17, 23), np.int32)
    image, background = rng.integers(256, size=(2, 3, *labels.shape), dtype=np.uint8)
    mask = 255 * np.uint8(rng.random(labels.shape) < 0.3)
    scores = outline_scores(mask, image, background, labels)
    expected = [slow_outline_score(labels == n, image, background) for n in range(1, len(scores))]
    assert scores[1:] == pytest.approx(expected, abs=1e-5)


def test_outlines_tell_an_object_from_a_ghost_and_from_neither():
    image, background = np.full((2, 3, 20, 60), 100, np.uint8)
    mask, labels = np.zeros((20, 60), np.uint8), np.empty((20, 60), np.int32)
    mask[5:15, 0:10] = mask[5:15, 25:35] = mask[5:15, 45:55] = 255
    image[:, 5:15, 0:10] = background[:, 5:15, 25:35] = 136
    scores = outline_scores(mask, image, background, labels)
    assert scores[labels[10, [5, 30, 50]]] == pytest.approx([0.9, -0.9, 0], abs=1e-5)


def test_roughness_tells_a_plain_object_on_gravel_from_its_ghost():
    gravel = np.random.default_rng(0).normal(120, 25, (1, 40, 40)).astype(np.uint8)
    mask, labels, covered = (
        np.zeros((40, 40), np.uint8),
        np.empty((40, 40), np.int32),
        gravel.copy(),
    )
    mask[10:30, 10:30], covered[:, 10:30, 10:30] = 255, 120
    assert outline_scores(mask, covered, gravel, labels)[1] > 0.4
    assert outline_scores(mask, gravel, covered, labels)[1] < -0.4


def kept(sizes, scores, evidence=0, dynamic=False, leaf_area=0):
    """Which of some blobs, each a row of pixels, `drop_unclear` leaves in the mask."""
    mask = 255 * np.uint8(np.arange(2000) < np.array(sizes)[:, None])
    blobs = LabelledBlobs(mask.shape)
    blobs.accept(mask)
    blobs.labels, blobs.scores = blobs.pixels // 2000 + 1, np.float32([-1, *scores])
    static = np.full_like(mask, 0 if dynamic else 255)
    blobs.drop_unclear(mask, np.full(mask.shape, evidence, np.float32), static, leaf_area)
    assert (blobs.scores[1:][mask[:, 0] == 0] <= 0).all()
    return list(mask[:, 0] == 255)


def test_only_small_unclear_blobs_are_dropped_and_more_so_on_dynamic_background():
    assert kept([10, 10, 2000], [0.05, 0.5, 0.05]) == [False, True, True]
    assert kept([10], [0.05], evidence=1) == [True]
    assert kept([10, 10, 1200], [0.5, 0.9, 0.5], dynamic=True) == [False, True, True]


def test_a_new_model_takes_many_unclear_blobs_for_leaves():
    assert kept([50, 50], [0.3, 0.3], evidence=1, leaf_area=100) == [True, True]
    sizes, scores = [50, 50, 150, 50], [0.3, 0.3, 0.3, 1.2]
    assert kept(sizes, scores, evidence=1, leaf_area=100) == [False, False, True, True]


def box_at(left):
    image = np.full((1, 40, 80), 100, np.uint8)
    image[:, 15:25, left : left + 35] = np.arange(160, 230, 2)
    return image


def test_a_ghost_is_found_while_it_touches_its_object_but_only_in_young_background():
    background, previous, image = box_at(5), box_at(36), box_at(40)
    mask, young = 255 * np.uint8(image[0] != background[0]), np.full((40, 80), 255, np.uint8)
    ghosts = attached_ghosts(mask, young, image, background, previous[0])
    assert ghosts[15:25, 5:34].all() and not ghosts[:, 40:].any()
    assert attached_ghosts(mask, ~young, image, background, previous[0]) is None

    blobs = LabelledBlobs(mask.shape)
    blobs.score(mask, image, background, ghosts)
    signs = blobs.paint(np.uint8(np.sign(blobs.scores) + 2))
    assert list(signs[20, [2, 15, 50]]) == [0, 1, 3]
    assert list(mask[20, [15, 50]]) == [0, 255]


@pytest.mark.parametrize("step", [0, 4])
def test_no_part_of_a_plain_object_on_gravel_is_a_ghost(step):
    gravel = np.random.default_rng(0).normal(120, 15, (1, 40, 80)).astype(np.uint8)
    previous, image = gravel.copy(), gravel.copy()
    previous[:, 10:30, 30 - step : 50 - step] = image[:, 10:30, 30:50] = 200
    mask, young = 255 * np.uint8(image[0] != gravel[0]), np.full((40, 80), 255, np.uint8)
    assert attached_ghosts(mask, young, image, gravel, previous[0]) is None
