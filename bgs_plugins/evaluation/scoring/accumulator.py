"""Adding up a sequence's scores frame by frame, in memory that does not grow with its length."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import astuple
from typing import NotRequired, TypedDict

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Mask
from .blobs import BlobMatch
from .metrics import Counts, count, frame_f_measure, probability_histogram

SEGMENTS = 24
"""Equal parts of a sequence, for its timeline, its example frames and its bootstrap interval."""
_THUMBNAIL_SIDE = 480


class Segment(TypedDict):
    """A run of scored frames, and an example: the one with the most true foreground."""

    counts: tuple[int, ...]  # tp, fp, fn, tn. For boxes: found, false blobs, missed, 0.
    frame: int
    frame_counts: tuple[int, ...]
    mask: str  # That frame's thumbnail, as a PNG in Base64.
    labels: NotRequired[str]  # For boxes, the thumbnail of `BlobMatch.picture`'s labels.


class Scores(TypedDict):
    """What one method did on one sequence, in types that JSON keeps."""

    counts: tuple[int, ...]
    f_per_frame: float
    segments: list[Segment]
    histogram: list[list[int]] | None
    ms_per_frame: float | None
    peak_memory_mb: float | None


def thumbnail(image: Array) -> Array:
    """Every n-th pixel, so that labels stay labels and a frame and its masks line up."""
    step = _step(image)
    return image[::step, ::step].copy()


def as_base64(image: Array, suffix: str, options: list[int]) -> str:
    """The file that `cv2.imencode` makes of `image`, as text."""
    return b64encode(cv2.imencode(suffix, image, options)[1].data).decode()


class Accumulator:
    """Takes the `length` scored frames, in order."""

    def __init__(self, length: int) -> None:
        self._length, self._added = length, 0
        self._segments = [Counts()] * min(SEGMENTS, length)
        self._examples: dict[int, tuple[int, Counts, tuple[Mask, ...]]] = {}
        self._f_sum, self._frames_with_foreground = 0.0, 0
        self._histogram, self._frames_with_probability = np.zeros((2, 256), np.int64), 0

    def add(
        self, number: int, mask: Mask, ground_truth: Mask, probability: Floats | None = None
    ) -> None:
        """Score one frame. All three arrays are (H, W)."""
        counts = count(mask, ground_truth)
        self._add(number, counts, lambda: (thumbnail(mask),))
        if counts.tp + counts.fn:
            self._f_sum += frame_f_measure(mask, ground_truth, counts)
            self._frames_with_foreground += 1
        if probability is not None:
            self._histogram += probability_histogram(probability, ground_truth)
            self._frames_with_probability += 1

    def add_boxes(self, number: int, mask: Mask, boxes: Array) -> None:
        """Score one frame's (H, W) mask against its (N, 5) boxes."""
        match = BlobMatch(mask, boxes)
        self._add(number, match.counts, lambda: match.picture(_step(mask)))

    def _add(self, number: int, counts: Counts, draw: Callable[[], tuple[Mask, ...]]) -> None:
        segment = self._added * len(self._segments) // self._length
        self._added += 1
        self._segments[segment] += counts
        example = self._examples.get(segment)
        if example is None or counts.tp + counts.fn > example[1].tp + example[1].fn:
            self._examples[segment] = number, counts, draw()

    def scores(self) -> Scores:
        """The totals, without the costs."""
        segments = list(map(_segment, self._segments, self._examples.values()))
        # A curve from only some of the frames would not be comparable.
        has_curve = self._frames_with_probability == self._length
        return Scores(
            counts=astuple(sum(self._segments, Counts())),
            f_per_frame=self._f_sum / max(1, self._frames_with_foreground),
            segments=segments,
            histogram=self._histogram.tolist() if has_curve else None,
            ms_per_frame=None,
            peak_memory_mb=None,
        )


def _step(image: Array) -> int:
    return int(-(-max(image.shape[:2]) // _THUMBNAIL_SIDE))


def _segment(total: Counts, example: tuple[int, Counts, tuple[Mask, ...]]) -> Segment:
    number, own, (mask, *labels) = example
    options = [cv2.IMWRITE_PNG_COMPRESSION, 6]
    png = as_base64((mask == 255).view(np.uint8), ".png", [cv2.IMWRITE_PNG_BILEVEL, 1, *options])
    segment = Segment(counts=astuple(total), frame=number, frame_counts=astuple(own), mask=png)
    if labels:
        segment["labels"] = as_base64(labels[0], ".png", options)
    return segment
