"""Blobs against boxes."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import ndimage

from bgs_plugins.evaluation.scoring.blobs import BlobMatch
from bgs_plugins.evaluation.scoring.metrics import FLAGGED, MISSED, UNSCORED


def slow_counts(mask, boxes):
    labels, number = ndimage.label(mask == 255, np.ones((3, 3)))
    blobs = [labels == n for n in range(1, number + 1) if (labels == n).sum() >= 4]
    y, x = np.indices(mask.shape)
    found, touched = [], set()
    for left, top, right, bottom, is_counted in boxes:
        inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        overlapping = [n for n, blob in enumerate(blobs) if (blob & inside).any()]
        touched.update(overlapping)
        if is_counted:
            area = (right - left) * (bottom - top)
            found.append(any(blobs[n].sum() <= 10 * area for n in overlapping))
    return found.count(True), len(blobs) - len(touched), found.count(False), 0


@pytest.mark.parametrize("seed", range(20))
def test_the_counts_are_those_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    mask = rng.choice(np.uint8([0, 127, 255]), (30, 40), p=[0.6 - seed / 80, 0.2, 0.2 + seed / 80])
    corners = rng.integers(-6, 42, (2 * seed, 2))
    sizes, flags = rng.integers(1, 6, corners.shape), rng.random((2 * seed, 1)) < 0.8
    boxes = np.hstack([corners, corners + sizes, flags])
    assert astuple(BlobMatch(mask, boxes).counts) == slow_counts(mask, boxes)


@pytest.mark.parametrize(("length", "found"), [(3, 0), (4, 1), (40, 1), (41, 0)])
def test_a_blob_finds_a_box_from_four_pixels_to_ten_times_its_area(length, found):
    mask = np.diag(np.arange(50) < length).astype(np.uint8) * 255
    counts = BlobMatch(mask, np.array([[0, 0, 2, 2, 1]])).counts
    assert (counts.tp, counts.fp, counts.fn) == (found, 0, 1 - found)


def test_a_small_picture_keeps_every_hit_false_blob_and_miss():
    mask = np.zeros((200, 200), np.uint8)
    mask[9:11, 9:11] = mask[49:51, 9:11] = mask[89:91, 9:11] = 255
    boxes = np.array([[8, 8, 12, 12, 1], [8, 88, 12, 92, 0], [150, 150, 154, 154, 1]])
    picture = BlobMatch(mask, boxes).outcomes(8)
    assert picture[[1, 6, 11], 1].tolist() == [FLAGGED + MISSED, FLAGGED, FLAGGED + UNSCORED]
    assert ndimage.binary_fill_holes(picture == MISSED)[150 // 8, 150 // 8]
