"""What every adapter shares: our input checks in front of another library's algorithm."""

import warnings
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from bgs_plugins.contract.base import SubtractorBase
from bgs_plugins.contract.conversion import Converter
from bgs_plugins.contract.inputs import Call
from bgs_plugins.kernels.arrays import Image, Mask


class Adapter(SubtractorBase):
    """Another library's subtractor, with that library's defaults and behaviour."""

    takes_grey: ClassVar[bool] = False
    """Whether grey frames reach the library as they are, and not as three equal channels."""

    _started = False

    @abstractmethod
    def _subtract(self, image: Image, call: Call) -> Mask:
        """Return the library's (H, W) mask of a contiguous 8-bit image."""

    @abstractmethod
    def _forget(self) -> None:
        """Discard the library's model."""

    def clear(self) -> None:
        """Forget the background. The parameters stay."""
        with self._lock:
            self._started = False
            self._forget()

    def empty(self) -> bool:
        """Whether no frame has been seen since the start or since `clear()`."""
        return not self._started

    def _process(self, call: Call) -> Mask:
        shape = call.frame.shape
        if not self._started:
            self._converter = Converter(shape, call.frame.dtype.name)
        may_widen = not self._started or call.learning_rate != 0
        levels, missing, new_range = self._converter.convert(
            call.frame, None, may_widen, restarts=True
        )
        if new_range:  # Another library's model cannot be rescaled.
            low, high = self._converter.low, self._converter.high
            warnings.warn(
                f"the frames' values now need the range {low:.6g} to {high:.6g}, so {self.name} "
                "starts anew; convert the frames to uint8 to keep one range",
                stacklevel=3,
            )
            self.clear()
        if self.takes_grey and shape[2:] in ((), (1,)):
            levels = np.ascontiguousarray(levels[..., 0])
        try:
            mask = self._subtract(levels, call)
        except BaseException:
            self.clear()
            raise
        self._started = True
        if missing is not None:
            mask &= ~missing
        if call.known_foreground is not None:
            mask |= call.known_foreground
        return mask
