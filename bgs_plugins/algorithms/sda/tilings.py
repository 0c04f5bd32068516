"""M shifted tilings of a frame by 16 x 16 patches, taken together as one strided grid.

The tilings' shifts are the multiples of a stride of 16 / sqrt(M) pixels, so their patches are
those whose corners lie on a grid of that stride. Patches are numbered along the grid's rows, with
a few spare ones at the end of each, which makes an input of consecutive patches consecutive too.
Patch 0 has its corner at (-margin, -margin), and the one below it has the number `pitch`.
"""

import math

import cv2
import numpy as np

from ...kernels.arrays import Floats, Image, Mask
from ...kernels.scaling import enlarge, shrink, shrink_mask
from .encoder import BATCH, FEATURES, PATCH, Encoder

HALF = 2
"""Every stride is even, so a vote loses nothing when it is kept at half the frame's size."""


class Tilings:
    """The geometry of `count` tilings of (H, W) frames, and their `encoder`."""

    def __init__(self, shape: tuple[int, ...], count: int, encoder: Encoder) -> None:
        self.shape = height, width = shape[:2]
        self.encoder = encoder
        self.cell = cell = encoder.architecture.cell
        self.shifts = math.isqrt(count)  # Along each axis.
        self.stride = PATCH // self.shifts
        self.margin = PATCH - self.stride
        # A square is stride x stride pixels, which all lie in the same M patches.
        self.squares = -(-height // self.stride), -(-width // self.stride)
        self.rows, self.columns = (side + self.shifts - 1 for side in self.squares)
        self.pitch = self.columns + self.shifts - 1
        self.batches = -(-self.rows * self.pitch // BATCH)

        phases = max(self.stride // cell, 1)
        planes = (phases, phases, 3, self.rows + self.shifts - 1, self.pitch)
        self._levels = np.zeros(math.prod(planes) + BATCH + self.shifts, np.uint8)
        self._planes = self._levels[: math.prod(planes)].reshape(planes)
        y, x, channel = np.mgrid[0:PATCH:cell, 0:PATCH:cell, 0:3].reshape(3, -1)
        (row, phase_y), (column, phase_x) = divmod(y, self.stride), divmod(x, self.stride)
        place = (phase_y // cell, phase_x // cell, channel, row, column)
        self._offsets = np.ravel_multi_index(place, planes)
        self._factor = min(cell, HALF)
        step = self.stride // self._factor
        self._padded = np.empty((planes[3] * step, planes[4] * step, 3), np.uint8)
        self._patch_squares = np.ones((self.shifts, self.shifts), np.uint8)

    def new_codes(self) -> Floats:
        """An array for every patch's code: patch p is at `[p // BATCH, :, p % BATCH]`."""
        return np.zeros((self.batches, FEATURES, BATCH), np.float32)

    def encode(self, half: Image, whole: Image | None, codes: Floats) -> None:
        """Fill `codes` from the patches of a mirror-padded frame (equation 5).

        `half` is the frame at half size, which is all that an encoder of larger cells needs.
        """
        image = half
        if self._factor == 1:
            image = enlarge(half, HALF, self.shape) if whole is None else whole
        margin = self.margin // self._factor
        below, right = (self._padded.shape[i] - image.shape[i] - margin for i in (0, 1))
        cv2.copyMakeBorder(image, margin, below, margin, right, cv2.BORDER_REFLECT, self._padded)
        step = min(self.cell, self.stride)
        cells = shrink(self._padded, step // self._factor)
        if (overlap := self.cell // step) > 1:
            cells = np.asarray(cv2.blur(cells, (overlap, overlap), anchor=(0, 0)))
        phases, _, _, rows, pitch = self._planes.shape
        self._planes[:] = cells.reshape(rows, phases, pitch, phases, 3).transpose(1, 3, 4, 0, 2)
        self.encoder.encode(self._levels, self._offsets, codes)

    def vote(self, flags: Mask) -> Floats:
        """For each pixel at half size, the share of its M patches whose flag is 1."""
        shares = cv2.boxFilter(self._grid(flags), cv2.CV_32F, (self.shifts,) * 2, anchor=(0, 0))
        scale, (height, width) = self.stride // HALF, (-(-side // HALF) for side in self.shape)
        across = shares[: self.squares[0]].repeat(scale, axis=1)[:, :width]
        return np.asarray(across.repeat(scale, axis=0)[:height], np.float32)

    def touching(self, mask: Mask) -> Mask:
        """Flag with 1 the patches that hold a pixel of the half-size `mask`."""
        flags = np.zeros((self.batches, BATCH), np.uint8)
        grid = self._grid(flags)
        grid[: self.squares[0], : self.squares[1]] = shrink_mask(mask, self.stride // HALF) != 0
        # A square lies in the patch of its own number, and in the next few along and down.
        cv2.dilate(grid, self._patch_squares, grid, anchor=(self.shifts - 1,) * 2)
        return flags

    def _grid(self, flags: Mask) -> Mask:
        return flags.ravel()[: self.rows * self.pitch].reshape(self.rows, self.pitch)
