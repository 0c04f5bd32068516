"""Converting frames of any layout and type to 8-bit BGR, which is all that methods see."""

import warnings
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ..kernels.arrays import Array, Image, Mask, mask_of
from .value_range import Contents, Range, extent, measure, width

_LARGEST_VALUE = 1e30  # Beyond this, 32-bit floats overflow, so a value counts as missing.
# A range that grows by more than this factor costs the scene its contrast. That waits until as
# much has been clipped as this many whole frames, so that a glitch or a passing flame does not.
_COSTLY_WIDENING, _CLIPPED_FRAMES = 4, 5
# Beyond this factor, the scene would be lost altogether, so most of the frame must call for it.
_RUINOUS_WIDENING = 16
# A range narrows when it has been at least this many times too wide, for long enough that those
# factors add up to the limit. That takes from 200 frames down to 25, which outlasts a blackout.
_LEAST_EXCESS, _MOST_EXCESS, _EXCESS_LIMIT = 2.5, 20, 500
_BLACK = 20  # The brightest level in the frames that a camera sends while it starts.


def to_bgr(levels: Array) -> Image:
    """A contiguous, writable (H, W, 3) version of an 8-bit frame of any layout."""
    if levels.dtype != np.uint8 or not levels.flags.c_contiguous:
        levels = _packed(levels, np.uint8)
    if levels.shape[2:] == (3,):
        return levels if levels.flags.writeable else levels.copy()
    code = cv2.COLOR_BGRA2BGR if levels.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
    return np.asarray(cv2.cvtColor(levels, code))


@dataclass
class Converter:
    """The layout and type of a stream's frames, and the values that stand for black and white.

    For types other than `uint8` the range follows the data, and leaves outliers out.
    """

    shape: tuple[int, ...]
    dtype: str
    low: float = 0.0
    high: float = 255.0
    settled: bool = False  # Whether any frame so far has said something about the range.
    clipped: float = 0.0  # The frames' worth of values that have been clipped without a break.
    excess: float = 0.0  # The sum of the factors by which the range has been too wide, likewise.

    def is_ended_by(self, frame: Array) -> bool:
        """Whether `frame` has another size or type, in which case `apply`'s caller is warned."""
        same_layout = (*frame.shape, 1)[:3] == (*self.shape, 1)[:3]
        if same_layout and frame.dtype.newbyteorder("=") == self.dtype:
            return False
        change = f"from {self.dtype} {self.shape} to {frame.dtype.name} {frame.shape}"
        warnings.warn(f"the frame's shape or type changed {change}; starting anew", stacklevel=3)
        return True

    def convert(
        self,
        frame: Array,
        fixed: Range | None,
        may_widen: bool,
        *,
        may_narrow: bool = True,
        restarts: bool = False,
    ) -> tuple[Image, Mask | None, tuple[float, float] | None]:
        """Return the (H, W, 3) image, a mask of its missing pixels if it has any, and, if the
        range changed, the (gain, offset) that takes earlier images to the new range.

        Without `may_widen`, a settled range does not change at all. `restarts` says that any
        change costs the caller its model.
        """
        self.shape = frame.shape
        if frame.dtype == np.uint8:
            return to_bgr(frame), None, None
        values, missing, seen = _usable_values(frame)
        new = fixed
        if not fixed and (may_widen or not self.settled):
            contents = measure(values, seen, frame.dtype.kind != "f")
            new = contents and self._follow(contents, restarts, may_narrow)
        change = self._move_to(new) if new else None
        gain = 255 / (self.high - self.low)
        if seen[0] < self.low - 1e6 / gain or seen[1] > self.high + 1e6 / gain:
            values = values.clip(self.low, self.high, dtype=np.float32)  # OpenCV would overflow.
        levels = cv2.addWeighted(values, gain, values, 0, -self.low * gain, dtype=cv2.CV_8U)
        return to_bgr(levels), missing, change

    def restore(self, image: Image) -> Array:
        """Return (H, W, 3) `image` in the layout, type and range of the frames."""
        picture: Array = image
        if self.shape[2:] != (3,):
            code = cv2.COLOR_BGR2BGRA if self.shape[2:] == (4,) else cv2.COLOR_BGR2GRAY
            picture = cv2.cvtColor(image, code)
        dtype = np.dtype(self.dtype)
        if dtype != np.uint8:
            # OpenCV lacks some types, but can look up their bits under another name.
            same_size = {1: np.uint8, 2: np.uint16, 4: np.int32, 8: np.float64}[dtype.itemsize]
            picture = cv2.LUT(picture, self._value_of_each_level(dtype).view(same_size)).view(dtype)
        return picture.reshape(self.shape)

    def _value_of_each_level(self, dtype: np.dtype[np.generic]) -> Array:
        values = np.linspace(self.low, self.high, 256)
        if dtype.kind == "f":
            largest = float(np.finfo(dtype.name).max)
            return np.asarray(values.clip(-largest, largest), dtype)
        limits = np.iinfo(dtype.name)
        return np.rint(values).clip(limits.min, np.nextafter(limits.max + 1.0, 0)).astype(dtype)

    def _follow(self, contents: Contents, is_costly: bool, may_narrow: bool) -> Range | None:
        """The new range that this frame calls for, if any."""
        low, high = contents.wanted
        if not self.settled:
            return low, high
        if not width(contents.extent):  # A blank frame says nothing about the range.
            return None
        span = self.high - self.low
        if clipped := contents.fraction_outside(self.low, self.high):
            wider = min(low, self.low), max(high, self.high)
            if width(wider) > _RUINOUS_WIDENING * span and clipped < 0.5:
                return None
            self.clipped, self.excess = self.clipped + clipped, 0.0
            is_costly = is_costly or width(wider) > _COSTLY_WIDENING * span
            return None if is_costly and self.clipped < _CLIPPED_FRAMES else wider
        factor = min(span / (high - low), _MOST_EXCESS)
        # A frame of two values is a picture that has faded to black, and no picture from 0 to 1.
        is_too_wide = may_narrow and factor >= _LEAST_EXCESS and len(np.unique(contents.sample)) > 2
        self.clipped, self.excess = 0.0, self.excess + factor if is_too_wide else 0.0
        return (low, high) if self.excess >= _EXCESS_LIMIT else None

    def _move_to(self, new: Range) -> tuple[float, float] | None:
        low, high, had_range = self.low, self.high, self.settled
        self.low, self.high, self.settled = *new, True
        self.clipped = self.excess = 0.0
        if new == (low, high) or not had_range:  # Frames of zeros stay black in any range.
            return None
        span = self.high - self.low
        gain = max((high - low) / span, 1e-3)  # Below this, all levels become one anyway.
        return gain, 255 * (low - self.low) / span


def _packed(frame: Array, dtype: type[np.generic]) -> Array:
    if frame.ndim == 2 or frame[0].flags.c_contiguous:
        return np.require(frame, dtype, ["C", "A"])
    # NumPy copies a view such as `frame[..., ::-1]` three values at a time; this is much faster.
    packed = np.empty(frame.shape, dtype)
    for channel in range(frame.shape[2]):
        packed[..., channel] = frame[..., channel]
    return packed


def _usable_values(frame: Array) -> tuple[Array, Mask | None, Range]:
    """The colours as `uint16` or `float32` with missing ones filled in, their mask, and extent."""
    colour = frame[..., :3] if frame.ndim == 3 else frame
    with np.errstate(over="ignore", invalid="ignore"):
        values = _packed(colour, np.uint16 if colour.dtype == np.uint16 else np.float32)
    darkest, brightest = extent(values)
    if darkest > -_LARGEST_VALUE and brightest < _LARGEST_VALUE:
        return values, None, (darkest, brightest)
    usable = np.abs(values) < _LARGEST_VALUE
    sample = values[usable][::61]
    typical = np.quantile(sample, 0.5, method="lower") if sample.size else 0
    values = np.where(usable, values, np.float32(typical))
    planes = np.moveaxis(usable.reshape(*values.shape[:2], -1), 2, 0)
    missing = ~reduce(np.logical_and, planes)
    return values, mask_of(missing), extent(values)


def is_black(image: Image) -> bool:
    """Whether nothing can be seen in `image`."""
    return bool(image.max() <= _BLACK)


def is_lit_scene(image: Image) -> bool:
    """Whether `image` is a picture in its own right, and no object on a black background."""
    brightness = image.max(axis=2)
    lit = brightness[brightness > _BLACK]
    return bool(2 * lit.size > brightness.size and lit.min() < lit.max())


def refined(coarse: Image, image: Image, gain: float, offset: float) -> Image:
    """`gain * coarse + offset`, with `image`'s finer levels where the two agree within rounding."""
    background = cv2.addWeighted(coarse, gain, coarse, 0, offset)
    agrees = cv2.absdiff(background, image).max(axis=2, keepdims=True) <= 2 * gain
    return np.where(agrees, image, background)
