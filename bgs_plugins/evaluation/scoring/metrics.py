"""Counting a mask's hits and errors against the ground truth, and the measures that follow."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Mask

# The labels of ChangeDetection.net (CDnet). A plain 0/255 mask is a special case.
STATIC, SHADOW, OUTSIDE, UNKNOWN, MOVING = LABELS = 0, 50, 85, 170, 255
MISSED, UNSCORED, FLAGGED = 1, 2, 3

MEASURES = ("recall", "specificity", "fpr", "fnr", "pwc", "precision", "f_measure")
"""CDnet's seven, each a property of `Counts`."""


@dataclass(frozen=True)
class Counts:
    """Pixels by outcome. Counts add up with `+`. A measure whose denominator is 0 is 0."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn
        )

    @property
    def recall(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> float:
        return _ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> float:
        """The false positive rate."""
        return _ratio(self.fp, self.fp + self.tn)

    @property
    def fnr(self) -> float:
        """The false negative rate."""
        return _ratio(self.fn, self.tp + self.fn)

    @property
    def pwc(self) -> float:
        """The percentage of wrong classifications."""
        return 100 * _ratio(self.fp + self.fn, self.tp + self.fp + self.fn + self.tn)

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def f_measure(self) -> float:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)


def count(mask: Mask, ground_truth: Mask) -> Counts:
    """Score an (H, W) `mask`, in which only 255 is foreground, against (H, W) labels.

    Shadow is background. Unknown pixels and those outside the region are left out.
    """
    flagged, moving, static = mask == 255, ground_truth == MOVING, ground_truth <= SHADOW
    tp, fp = _pixels(flagged & moving), _pixels(flagged & static)
    return Counts(tp, fp, _pixels(moving) - tp, _pixels(static) - fp)


def outcomes(mask: Mask, ground_truth: Mask) -> Mask:
    """(H, W): 0 where static, `MISSED` or `UNSCORED`, plus `FLAGGED` where `mask` is 255."""
    kinds = np.where(ground_truth == MOVING, MISSED, (ground_truth > SHADOW) * np.uint8(UNSCORED))
    return np.asarray(kinds + (mask == 255) * np.uint8(FLAGGED), np.uint8)


def frame_f_measure(mask: Mask, ground_truth: Mask, counts: Counts) -> float:
    """The F of one frame with these `counts`, when unknown pixels are taken as background."""
    return (counts + Counts(fp=_pixels((mask == 255) & (ground_truth == UNKNOWN)))).f_measure


def probability_histogram(probability: Floats, ground_truth: Mask) -> Array:
    """(2, 256): how many static and how many moving pixels have each level of `probability`.

    Levels from 128 up are exactly the probabilities above one half.
    """
    # Counted from the top, because that rounds one half itself to the background's side.
    background_level = cv2.convertScaleAbs(probability, alpha=-255, beta=255)
    # Quarters of the label range: static with shadow, outside, unknown, moving.
    quarters = cv2.calcHist(
        [ground_truth, background_level], [0, 1], None, [4, 256], [0, 256, 0, 256]
    )
    return np.asarray(quarters[::3, ::-1], np.int64)


def threshold_counts(histogram: Array) -> list[Counts]:
    """The counts of flagging every pixel from level 0 up, from level 1 up, and so on to 255."""
    false_alarms, hits = np.cumsum(histogram[:, ::-1], axis=1)[:, ::-1].tolist()
    return [
        Counts(tp, fp, hits[0] - tp, false_alarms[0] - fp)
        for tp, fp in zip(hits, false_alarms, strict=True)
    ]


def _pixels(selected: Array) -> int:
    return int(np.count_nonzero(selected))


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
