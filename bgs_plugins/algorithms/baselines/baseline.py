"""What the baselines share: a constant learning rate, and colours as rows of planes."""

from typing import TypeVar

import numpy as np

from ...kernels.arrays import Array, Floats, Image
from ...kernels.jit import inline
from ...subtractor import Subtractor

MIN_LEVEL = np.float32(1e-6)
"""Left to shrink towards zero, a running mean becomes denormal, which is slow."""

State = TypeVar("State")


class Baseline(Subtractor[State]):
    """A method that learns at 1 / `history` from its first frame, as the published ones do."""

    def _automatic_rate(self, frames: int) -> float:
        return 1 / self.history


def as_rows(image: Image) -> Array:
    """(H, 3W): with the channels' stride a constant, the compiler can split them in registers."""
    return image.reshape(len(image), -1)


@inline
def split_row(row: Array, colour: Floats) -> None:
    """Fill (3, W) `colour` from one of `as_rows`."""
    for x in range(colour.shape[1]):
        for channel in range(3):
            colour[channel, x] = max(np.float32(row[3 * x + channel]), MIN_LEVEL)


@inline
def squared_distance(colour: Floats, mean: Floats, x: int) -> np.float32:
    """Between column `x` of (3, W) `colour` and of the first three rows of `mean`."""
    blue, green = colour[0, x] - mean[0, x], colour[1, x] - mean[1, x]
    red = colour[2, x] - mean[2, x]
    return np.float32(blue * blue + green * green + red * red)
