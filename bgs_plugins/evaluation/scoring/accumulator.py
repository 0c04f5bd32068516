"""Adding up a sequence's scores frame by frame, in memory that does not grow with its length."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import astuple
from typing import TypedDict

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Mask
from .blobs import BlobMatch
from .metrics import Counts, count, frame_f_measure, outcomes, probability_histogram

SEGMENTS = 24
"""Equal parts of a sequence, for its timeline, its example frames and its bootstrap interval."""
_THUMBNAIL_SIDE = 480


class Segment(TypedDict):
    """A run of scored frames, and an example: the one with the most true foreground."""

    counts: tuple[int, ...]  # tp, fp, fn, tn. For boxes: found, false blobs, missed, 0.
    frame: int
    frame_counts: tuple[int, ...]
    outcomes: str  # That frame's thumbnail of `metrics.outcomes`, as a PNG in Base64.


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


def as_png(image: Array) -> str:
    """A PNG file in Base64."""
    return b64encode(cv2.imencode(".png", image, [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].data).decode()


class Accumulator:
    """Takes the `length` scored frames, in order."""

    def __init__(self, length: int) -> None:
        self._length, self._added = length, 0
        self._segments = [Counts()] * min(SEGMENTS, length)
        self._examples: dict[int, tuple[int, Counts, Mask]] = {}
        self._f_sum, self._frames_with_foreground = 0.0, 0
        self._histogram, self._frames_with_probability = np.zeros((2, 256), np.int64), 0

    def add(
        self, number: int, mask: Mask, ground_truth: Mask, probability: Floats | None = None
    ) -> None:
        """Score one frame. All three arrays are (H, W)."""
        counts = count(mask, ground_truth)
        self._add(number, counts, lambda: outcomes(thumbnail(mask), thumbnail(ground_truth)))
        if counts.tp + counts.fn:
            self._f_sum += frame_f_measure(mask, ground_truth, counts)
            self._frames_with_foreground += 1
        if probability is not None:
            self._histogram += probability_histogram(probability, ground_truth)
            self._frames_with_probability += 1

    def add_boxes(self, number: int, mask: Mask, boxes: Array) -> None:
        """Score one frame's (H, W) mask against its (N, 5) boxes."""
        match = BlobMatch(mask, boxes)
        self._add(number, match.counts, lambda: match.outcomes(_step(mask)))

    def _add(self, number: int, counts: Counts, draw: Callable[[], Mask]) -> None:
        segment = self._added * len(self._segments) // self._length
        self._added += 1
        self._segments[segment] += counts
        example = self._examples.get(segment)
        if example is None or counts.tp + counts.fn > example[1].tp + example[1].fn:
            self._examples[segment] = number, counts, draw()

    def scores(self) -> Scores:
        """The totals, without the costs."""
        pairs = zip(map(astuple, self._segments), self._examples.values(), strict=True)
        segments = [
            Segment(counts=total, frame=number, frame_counts=astuple(own), outcomes=as_png(picture))
            for total, (number, own, picture) in pairs
        ]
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
