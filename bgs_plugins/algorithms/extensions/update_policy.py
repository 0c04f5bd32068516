"""The update policy: which pixels a background model learns, and how fast."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Indices, Mask, mask_of
from ...kernels.jit import kernel
from .blobs import LabelledBlobs

# A blob's class, by its outline score. Where the rims of two blobs meet, the higher class wins.
_BACKGROUND, _GHOST, _UNCLEAR, _OBJECT = range(4)
_BLOB_CLASSES = np.array([_GHOST, _UNCLEAR, _OBJECT], np.uint8)
_RIM = np.ones((3, 3), np.uint8)
# Outlines score about 0 by chance, so both limits keep a margin from it.
_MAX_GHOST_SCORE, _MIN_OBJECT_SCORE = -0.05, 0.1
# Much foreground is more often an error, so the limit for objects rises with its share, to a cap.
_OBJECT_SCORE_SLOPE, _OBJECT_SCORE_CAP = 0.7, 0.42
_GHOST_FRAMES = 4  # A pixel must be in a ghost for this long, as one frame's score may be wrong.
_YOUNG_FRAMES = 5  # Background that was seen in fewer frames may be an object that is passing.
# Above this foreground age, a gap in the mask is more likely a miss than uncovered background.
_MAX_AGE_TO_LEARN = 8
# Each frame as background takes 4 and a sixteenth off the age, so that no age lasts 100 frames.
_AGE_DECREMENT, _AGE_DECAY_SHIFT = 4, 4
_ABSORPTION_AGE = 3000  # An outlier that no blob has claimed by then is no object.
MAX_OUTLIER_AGE = 3
"""Noise and rain are outliers for fewer updates in a row than this."""
# With this share of the frame in the foreground, for fewer updates than this, something is close
# to the lens. Any longer, and it may be a change of illumination.
_OCCLUDED_SHARE, _OCCLUDED_AGE = 0.6, 50
# After a change of exposure, the rate is twice the change, up to what spares a missed object.
_RELEARN_SLOPE, _MAX_RELEARN_RATE = 2, 0.05
_ZERO, _ONE = np.array([0, 1], np.float32)


@dataclass
class UpdatePolicy:
    """Keeps objects out of the background, and replaces ghosts. Arrays are (H, W) frame counts."""

    frames_learnt: Floats = stored("frames_learnt")
    foreground_age: Indices = stored("foreground_age")
    ghost_age: Indices = stored("ghost_age")

    @classmethod
    def start(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.ones(shape, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.int32))

    @property
    def young(self) -> Mask:
        """(H, W): where the background has been seen in only a few frames."""
        return mask_of(self.frames_learnt < _YOUNG_FRAMES)

    def is_occluded(self, mask: Mask) -> bool:
        """Whether foreground `mask` leaves too little in view to judge illumination or ghosts."""
        if cv2.countNonZero(mask) <= _OCCLUDED_SHARE * mask.size:
            return False
        return cv2.mean(self.foreground_age, mask)[0] < _OCCLUDED_AGE

    def relearn(self, gain: Floats, where: Mask) -> None:
        """Learn (H, W) `where` faster for a while, as relighting by (3,) `gain` is never exact."""
        rate = min(_RELEARN_SLOPE * np.abs(gain - 1).max(), _MAX_RELEARN_RATE)
        is_slower = (where != 0) & (self.frames_learnt * rate > 1)
        np.divide(1, rate, out=self.frames_learnt, where=is_slower)

    def plan(
        self,
        blobs: LabelledBlobs,
        outliers: Mask,
        no_update: Mask,
        rate: float,
        absorbed: Mask | None,
        rates: Floats,
    ) -> None:
        """Fill (H, W) `rates`, given the background's `rate`.

        Objects are not learnt. A blob that is not clearly an object is learnt as background is, so
        false foreground cannot last. Ghosts and `absorbed` pixels are replaced at rate 1. Lasting
        `outliers` outside the blobs are not learnt either: they may be the leading edge of a slow
        object, which is too thin for the mask at first.
        """
        share = len(blobs.pixels) / rates.size
        object_score = min(_MIN_OBJECT_SCORE + _OBJECT_SCORE_SLOPE * share, _OBJECT_SCORE_CAP)
        ranks = np.array((_MAX_GHOST_SCORE, object_score)).searchsorted(blobs.scores, "right")
        with_rims = cv2.dilate(blobs.paint(_BLOB_CLASSES.take(ranks)), _RIM)
        counts = self.frames_learnt, self.foreground_age, self.ghost_age
        absorbed = np.zeros_like(no_update) if absorbed is None else absorbed
        _plan(with_rims, outliers, no_update, np.float32(rate), absorbed, *counts, rates)


@kernel
def _plan(
    classes: Array,
    outliers: Mask,
    no_update: Mask,
    rate: np.float32,
    absorbed: Mask,
    frames_learnt: Floats,
    foreground_age: Indices,
    ghost_age: Indices,
    rates: Floats,
) -> None:
    for y in range(rates.shape[0]):
        for x in range(rates.shape[1]):
            kind, may_learn, age = classes[y, x], no_update[y, x] == 0, foreground_age[y, x]
            is_background = kind == _BACKGROUND
            decayed = max(age - (age >> _AGE_DECAY_SHIFT) - _AGE_DECREMENT, 0)
            is_outlier = outliers[y, x] != 0
            age = decayed if is_background & (not is_outlier) else age + 1
            as_ghost = ghost_age[y, x] + 1 if kind == _GHOST else 0
            is_old = is_background & is_outlier & (age >= _ABSORPTION_AGE)
            replace = may_learn & ((absorbed[y, x] != 0) | is_old | (as_ghost >= _GHOST_FRAMES))
            count = frames_learnt[y, x] + (_ONE if may_learn & is_background else _ZERO)
            blob_rate = _ZERO if kind == _OBJECT else rate
            max_age = MAX_OUTLIER_AGE if is_outlier else _MAX_AGE_TO_LEARN
            open_rate = _ZERO if age > max_age else max(rate, _ONE / count)
            own_rate = open_rate if is_background else blob_rate
            rates[y, x] = _ONE if replace else own_rate if may_learn else _ZERO
            frames_learnt[y, x] = _ONE if replace else count
            foreground_age[y, x] = age if may_learn & (not replace) else 0
            ghost_age[y, x] = as_ghost if may_learn & (not replace) else 0
