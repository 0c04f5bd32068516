"""For how long each foreground pixel has been still, and when that makes it background.

Stillness is judged for a whole blob, because the inside of a plain object looks still as it moves.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..contract.model_file import stored
from ..kernels.arrays import Array, Image, Indices, Mask, mask_of
from ..kernels.jit import kernel
from ..kernels.scaling import enlarge_mask, shrink, shrink_mask
from ..scene.view import View
from ..scene.warping import enlarged, resampled

_RIM, _MARGIN = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_MAX_INTERVAL, _MIN_CHECKS = 4, 16  # Frames between checks, and checks within an absorption time.
# A pixel has changed beyond these grey levels, plus this many times the background's mean change,
# plus this share of the contrast around it, which covers compression and what is left of jitter.
_FLOOR, _NOISE_FACTOR, _CONTRAST_SHARE = 4, 3.5, 0.15
# A blob moves if this share of it has changed, or a piece of outline of this share of its width.
_AREA_SHARE, _OUTLINE_SHARE = 0.1, 0.3
_MAX_HIDDEN = 100  # Frames. A count outlasts a passer-by for this long, or as long as it is old.
_LEAVING_FACTOR = 10  # That time runs this much faster while the object uncovers background.
_DRIFT_FRAMES = 16  # Colours follow the daylight by one grey level in this many frames.


@dataclass
class Stillness:
    """Planes in the model's coordinates, shrunk by `factor`. They count foreground and a margin."""

    frames: Indices = stored("frames")
    hidden: Array = stored("hidden")  # Recent frames that were counted without being confirmed.
    colours: Image = stored("colours")  # (H, W, 3), from when each count began.
    was_foreground: Mask = stored("was_foreground")  # Likewise.
    changed: Array = stored("changed")  # At the last check.
    factor: int = stored(None)
    noise: float = stored("noise", default=0.0)
    unchecked: int = stored("unchecked", default=0)  # Frames since the last check.

    @classmethod
    def start(cls, image: Image, factor: int) -> Self:
        colours = shrink(image, factor).copy()
        hidden, was_foreground, changed = np.zeros((3, *colours.shape[:2]), np.uint8)
        return cls(hidden.astype(np.int32), hidden, colours, was_foreground, changed, factor)

    def advance(self, view: View, absorption_time: float) -> bool:
        """Count a frame, follow what it did to the model, and say whether to `check` it."""
        if view.gain is not None:
            cv2.transform(self.colours, np.diag(view.gain), self.colours)
        if view.warp is not None:
            move = enlarged(view.warp.homography, 1 / self.factor)
            self.colours = resampled(self.colours, move)
            for plane in (self.frames, self.hidden, self.was_foreground, self.changed):
                plane[:] = resampled(plane, move, cv2.INTER_NEAREST, outside=0)
        self.unchecked += 1
        return self.unchecked >= min(absorption_time / _MIN_CHECKS, _MAX_INTERVAL)

    def check(self, seen: Image, mask: Mask, absorption_time: float) -> Mask | None:
        """Bring the counts up to date. Return the pixels, if any, to absorb now."""
        image, foreground = shrink(seen, self.factor), shrink_mask(mask, self.factor)
        region, absorbed = cv2.dilate(foreground, _MARGIN), np.zeros_like(foreground)
        if clear := region.size - cv2.countNonZero(region):
            change = cv2.norm(image, self.colours, cv2.NORM_L1, cv2.bitwise_not(region)) / (
                3 * clear
            )
            self.noise = min(change, 2 * self.noise + 1)  # A switched light is no noise.
        if clear < region.size or self.frames.any():
            count, labels = cv2.connectedComponents(region)
            planes = image, foreground, cv2.erode(foreground, _RIM), labels
            state = self.frames, self.hidden, self.colours, self.was_foreground, self.changed
            limits = _FLOOR + _NOISE_FACTOR * self.noise, float(absorption_time)
            _count(planes, state, self.unchecked, limits, np.zeros((count, 4)), absorbed)
        restarted, self.unchecked = mask_of(self.frames == 0), 0
        cv2.copyTo(image, restarted, self.colours)
        cv2.copyTo(foreground, restarted, self.was_foreground)
        return enlarge_mask(absorbed, self.factor, np.empty_like(mask)) if absorbed.any() else None

    def counts(self) -> Indices:
        """The counts as of the last frame, and 0 where something else is in front."""
        return np.where((self.frames > 0) & (self.changed == 0), self.frames + self.unchecked, 0)


@kernel
def _count(
    planes: tuple[Image, Mask, Array, Array],
    state: tuple[Indices, Array, Image, Mask, Array],
    elapsed: int,
    limits: tuple[float, float],
    sums: Array,
    absorbed: Mask,
) -> None:
    """`sums` gets each blob's area, its changed area and outline, and the counts that it left."""
    image, foreground, inside, labels = planes
    frames, hidden, colours, was_foreground, changed = state
    (tolerance, absorption_time), (height, width) = limits, labels.shape
    for y in range(height):
        above, below = y - (y > 0), y + (y < height - 1)
        for x in range(width):
            blob = labels[y, x]
            if blob > 0:
                left, right, differs = x - (x > 0), x + (x < width - 1), False
                for c in range(3):
                    contrast = abs(float(image[y, left, c]) - image[y, right, c])
                    contrast += abs(float(image[above, x, c]) - image[below, x, c])
                    change = abs(float(image[y, x, c]) - colours[y, x, c])
                    differs |= change > tolerance + _CONTRAST_SHARE * contrast
                changed[y, x], now, before = differs, foreground[y, x] > 0, was_foreground[y, x] > 0
                sums[blob, 0] += now
                sums[blob, 1] += differs & now
                sums[blob, 2] += differs & (now | before) & (inside[y, x] == 0)
                sums[blob, 3] += (differs & before & (not now)) * frames[y, x]
    for y in range(height):
        for x in range(width):
            blob, count, unseen = labels[y, x], frames[y, x] + elapsed, np.int64(hidden[y, x])
            if blob == 0 and count == elapsed:
                continue
            area = sums[blob, 0]
            outline = _OUTLINE_SHARE * math.sqrt(area)
            if sums[blob, 1] < _AREA_SHARE * area and sums[blob, 2] < outline:
                unseen = np.maximum(unseen - 2 * elapsed, 0)
                if count % _DRIFT_FRAMES < elapsed:
                    for c in range(3):
                        value, colour = image[y, x, c], colours[y, x, c]
                        colours[y, x, c] = colour + (value > colour) - (value < colour)
                if count + 1.5 > absorption_time:  # Rounded, and with the frame in which it came.
                    absorbed[y, x], count = 255, 0
            else:
                unseen += elapsed * (_LEAVING_FACTOR if sums[blob, 3] > outline * count else 1)
            is_kept = unseen <= _MAX_HIDDEN and 2 * unseen < count
            frames[y, x], hidden[y, x] = count * is_kept, unseen * is_kept
