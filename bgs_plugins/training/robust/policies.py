"""How the background is updated in roll-outs.

These rules make more errors than the method's own, so the network has more to learn from.
"""

import cv2
import numpy as np

from ...algorithms.robust.decisions import hysteresis, with_margin
from ...algorithms.robust.model import RobustModel
from ...kernels.arrays import Mask

_WEAK, _STRONG = np.array([-1.5, 6.5], np.float32)
# The lenient threshold rises within this range, at this slope, on dynamic background. That is
# sampled in cells of this side, and is a half at this deviation.
_LENIENT, _DYNAMIC_SLOPE, _CELL, _LEAF_DEVIATION = (1, 6), 20, 4, 8


class Eager(RobustModel):
    """For fine-tuning. It soon learns what may be stale, and so leaves parts of ghosts."""

    stale_threshold = 2

    def protected_pixels(self) -> Mask:
        return with_margin(hysteresis(self.log_odds, _WEAK, _STRONG))


class Lenient(RobustModel):
    """For the main rounds. It keeps doubtful blobs out of the background, so that errors last."""

    stale_threshold = 0

    def protected_pixels(self) -> Mask:
        deviation = np.sqrt(self.model.variance[0, ::_CELL, ::_CELL])
        level = cv2.blur(deviation / (deviation + _LEAF_DEVIATION), (4, 4))
        quiet = np.quantile(level[::2, ::2], 0.25, method="higher")
        strong = np.clip(_LENIENT[0] + _DYNAMIC_SLOPE * (level - quiet), *_LENIENT)
        is_strong = self.log_odds > strong.repeat(_CELL, 0).repeat(_CELL, 1)
        decided = np.where(is_strong, _STRONG + 1, np.minimum(self.log_odds, 0))
        return with_margin(hysteresis(decided, _WEAK, _STRONG))
