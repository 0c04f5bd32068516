"""Scoring a mask's blobs against labelled boxes."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Mask
from .metrics import FLAGGED, MISSED, UNSCORED, Counts

MIN_BLOB_AREA = 4
MAX_AREA_RATIO = 10
"""A larger blob finds no box. Otherwise a mask that flags everything would find them all."""


class BlobMatch:
    """The 8-connected blobs of 255 in an (H, W) `mask`, matched with one frame's (N, 5) `boxes`.

    The time is linear in the frame's area plus the boxes' areas, for any number of blobs.
    """

    def __init__(self, mask: Mask, boxes: Array) -> None:
        flagged = mask == 255
        count, self._blobs = cv2.connectedComponents(flagged.view(np.uint8), connectivity=8)
        areas = np.bincount(self._blobs[flagged], minlength=count).astype(float)
        areas[areas < MIN_BLOB_AREA] = np.inf
        # For each blob, the area of the largest counted box on it: 0 if ignored, -1 for no box.
        largest = np.full(count, -1.0)
        self._missed = []
        sizes = (boxes[:, 2:4] - boxes[:, :2]).prod(axis=1) * boxes[:, 4]
        order = np.argsort(sizes)
        for box, size in zip(boxes[order, :4].clip(0).tolist(), sizes[order].tolist(), strict=True):
            inside = self._blobs[box[1] : box[3], box[0] : box[2]]
            largest[inside] = size
            if size and areas[inside].min(initial=np.inf) > MAX_AREA_RATIO * size:
                self._missed.append(box)
        is_false = (largest < 0) & (areas < np.inf)
        is_hit = areas <= MAX_AREA_RATIO * largest
        self._outcomes = FLAGGED + np.select([is_false, is_hit], [0, MISSED], UNSCORED)
        found = int(np.count_nonzero(sizes)) - len(self._missed)
        self.counts = Counts(found, int(is_false.sum()), len(self._missed))
        """Boxes found, false blobs, and boxes missed."""

    def outcomes(self, step: int) -> Mask:
        """Every blob's outcome, and the outline of each missed box, `step` times smaller."""
        picture = np.zeros(self._blobs[::step, ::step].shape, np.uint8)
        rows, columns = np.nonzero(self._blobs)
        picture[rows // step, columns // step] = self._outcomes[self._blobs[rows, columns]]
        for left, top, right, bottom in np.reshape(self._missed, (-1, 4)) // step:
            cv2.rectangle(picture, (left - 3, top - 3), (right + 2, bottom + 2), MISSED, 2)
        return picture
