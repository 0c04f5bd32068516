"""A vote over time, along the optical flow (Chen et al., equations 12-18)."""

from functools import lru_cache

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from ...kernels.jit import kernel

_CELL = 4  # The flow is found for cells of this many pixels a side.
_SMALLEST_SIDE = 32  # In cells. OpenCV's DIS fails on narrower images.
_MIN_WEIGHT = 1e-6  # Smaller weights would lead to denormal numbers, which are slow.


class Flow:
    """Where each pixel of an (H, W) image was in the image before."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self.source = np.zeros(shape, np.uint32)
        """(H, W) index of each pixel's earlier place, in the flattened image."""
        self.change = np.zeros(shape, np.uint8)
        """(H, W) difference in brightness from that place."""
        self._carried = np.empty((2, shape[0] * shape[1]), np.float32)

    def track(self, luma: Array, previous: Array, stride: int) -> None:
        """Follow (H, W) `uint8` `luma` back to `previous`, by patches `stride` cells apart."""
        self._dis.setPatchStride(stride)
        field = self._dis.calc(_cells(luma), _cells(previous), None)  # type: ignore[call-overload]
        _follow(field, luma, previous.reshape(-1), self.source, self.change)

    def vote(
        self, evidence: Floats, votes: Floats, weights: Floats, restart: bool, prior: bool = False
    ) -> None:
        """Replace (H, W) `evidence` by its mean along each pixel's path (equations 16 to 18).

        (2, H, W) `votes` holds each path's weighted sum and total weight, the paper's v and tc,
        and is brought up to date. Earlier votes are multiplied by `vote_weights`. With `restart`,
        a path ends at a pixel that did not move. With `prior`, it begins with one vote for
        foreground, as in Algorithm 1.
        """
        source, flat = self.source.ravel(), votes.reshape(2, -1)
        _carry_votes(source, self.change.ravel(), weights, flat, self._carried)
        _add_vote(source, restart, prior, self._carried, flat, evidence.ravel())


@lru_cache
def vote_weights(decay: float, tolerance: float, binary: bool) -> Floats:
    """The weight that a vote keeps over one step of the flow, for each change of brightness.

    If `binary`, this is equation 13: a step is a correct correspondence up to `tolerance`.
    """
    change = np.arange(256)
    kept = decay * (change <= tolerance if binary else np.exp(-change / tolerance))
    return np.where(kept > _MIN_WEIGHT, kept, 0).astype(np.float32)


def _cells(luma: Array) -> Array:
    bottom, right = (max(_SMALLEST_SIDE * _CELL - side, -side % _CELL) for side in luma.shape)
    padded = cv2.copyMakeBorder(luma, 0, bottom, 0, right, cv2.BORDER_REPLICATE)
    for _ in range(2):  # OpenCV has a vector path for halving.
        padded = cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return padded


@kernel
def _follow(field: Floats, luma: Array, previous: Array, source: Array, change: Array) -> None:
    height, width = luma.shape
    across, down = np.empty(width, np.int32), np.empty(width, np.int32)
    for y in range(height):
        if y % _CELL == 0:
            for x in range(width):
                across[x] = np.rint(field[y // _CELL, x // _CELL, 0] * _CELL)
                down[x] = np.rint(field[y // _CELL, x // _CELL, 1] * _CELL)
        for x in range(width):
            row = min(max(y + down[x], 0), height - 1)
            source[y, x] = row * width + min(max(x + across[x], 0), width - 1)
        for x in range(width):
            change[y, x] = abs(np.int32(luma[y, x]) - np.int32(previous[source[y, x]]))


@kernel
def _carry_votes(source: Array, change: Array, kept: Floats, votes: Floats, into: Floats) -> None:
    for pixel in range(len(source)):
        into[0, pixel] = votes[0, source[pixel]] * kept[change[pixel]]
        into[1, pixel] = votes[1, source[pixel]] * kept[change[pixel]]


@kernel
def _add_vote(
    source: Array, restart: bool, prior: bool, carried: Floats, votes: Floats, evidence: Floats
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for pixel in range(len(source)):
        first = one if prior & (carried[1, pixel] == 0) else zero
        total = carried[0, pixel] + first + evidence[pixel]
        weight = carried[1, pixel] + first + one
        evidence[pixel] = total / weight
        ends = restart & (source[pixel] == pixel)
        votes[0, pixel], votes[1, pixel] = zero if ends else total, zero if ends else weight
