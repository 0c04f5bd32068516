"""Working at a reduced size: shrinking frames, and restoring outlines at full size."""

from functools import cache

import cv2
import numpy as np

from .arrays import Array, Floats, Image, Mask, mask_of
from .jit import kernel
from .threads import in_bands

# The colour distance, summed over channels, at which a cell's vote on a pixel is halved.
_COLOUR_SCALE = 24.0
# Twice the variance, in cells, of the spatial weights: the next cell counts about a quarter.
_SPATIAL_SPREAD = 0.7
# One very confident cell must not outvote the neighbours that look like the pixel.
_LARGEST_VOTE = 4.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_VOTERS = 16  # The nine nearest cells, and seven without weight that fill a vector.
_VOTE_COST = 4  # A vote takes about as long as this many pixels take in a simple kernel.


def shrink(image: Image, factor: int) -> Image:
    """Average (H, W, 3) over cells of `factor` x `factor` pixels; the last cells may be partial."""
    if factor == 1:
        return image
    height, width = image.shape[:2]
    if factor == 2 and height % 2 == width % 2 == 0:  # OpenCV has a vector path for this case.
        return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    small = np.empty((-(-height // factor), -(-width // factor), 3), np.uint8)
    rows, small_rows = image.reshape(height, -1), small.reshape(len(small), -1)
    in_bands(_shrink_rows, (len(small), width * factor), rows, factor, small_rows)
    return small


def _shrink_rows(top: int, bottom: int, rows: Array, factor: int, small_rows: Array) -> None:
    # Allocating here is no slower than in the kernel, and much quicker to compile.
    length = small_rows.shape[1] * factor
    work = np.empty(length, np.uint16), np.empty(length, np.int32), np.empty(length, np.uint8)
    _average_cells(top, bottom, rows, factor, small_rows, *work)


@kernel
def _average_cells(
    top: int,
    bottom: int,
    rows: Array,
    factor: int,
    small_rows: Array,
    columns: Array,  # 16 bits have room for factors up to 257.
    sums: Array,
    means: Array,
) -> None:
    height, length = rows.shape
    count = len(columns) - 3 * (factor - 1)
    share = np.float32(1 / (factor * factor))
    for y in range(top, bottom):
        for offset in range(factor):
            source = y * factor + offset
            row = rows[source if source < height else height - 1]
            for i in range(length):
                columns[i] = row[i] + (columns[i] if offset else np.uint16(0))
        for i in range(length, len(columns)):
            columns[i] = columns[i - 3]
        # Summing at every position is vector work, and so cheaper than summing only those kept.
        for offset in range(factor):
            shifted = columns[3 * offset :]
            for i in range(count):
                sums[i] = shifted[i] + (sums[i] if offset else np.int32(0))
        for i in range(count):
            means[i] = np.uint8(np.float32(sums[i]) * share + np.float32(0.501))
        small = small_rows[y]
        for x in range(len(small) // 3):
            for channel in range(3):
                small[np.uintp(3 * x + channel)] = means[np.uintp(3 * x * factor + channel)]


def shrink_mask(mask: Mask, factor: int) -> Mask:
    """Mark each cell that holds a marked pixel."""
    grown = cv2.dilate(mask, np.ones((factor, factor), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(grown[::factor, ::factor], np.uint8)


def enlarge(small: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """Interpolate what `shrink` made back to `shape` (H, W, ...)."""
    if factor == 1:
        return small
    return cv2.resize(small, None, fx=factor, fy=factor)[: shape[0], : shape[1]]


def enlarge_mask(coarse: Mask, factor: int, mask: Mask) -> Mask:
    """Give each pixel of `mask` its cell's value, several times as fast as `cv2.resize` does."""
    wide = cv2.merge([coarse] * factor).reshape(len(coarse), -1)[:, : mask.shape[1]]
    wide.take(np.arange(len(mask)) // factor, axis=0, out=mask, mode="clip")
    return mask


def restore_outlines(
    log_odds: Floats, small: Image, image: Image, factor: int, mask: Mask | None = None
) -> Mask:
    """Threshold (h, w) `log_odds` into an (H, W) mask whose outlines follow `image`'s edges.

    This is joint bilateral upsampling, worked out only in the cells along an outline: there, the
    nine nearest cells vote on each pixel, weighted by nearness and by likeness of colour.
    A given `mask` is filled in place.
    """
    mask = np.empty(image.shape[:2], np.uint8) if mask is None else mask
    if factor == 1:
        np.greater(log_odds, 0, out=mask.view(np.bool))
        return np.negative(mask, out=mask)  # 1 wraps round to 255.
    coarse = mask_of(log_odds > 0)
    _, top, _, tall = cv2.boundingRect(coarse)
    rows = slice(max(top - 2, 0), top + tall + 2)  # Those of the outline, and their voters.
    pixels = slice(rows.start * factor, rows.stop * factor if tall else 0)
    mask[: pixels.start] = mask[pixels.stop :] = 0
    if tall:
        enlarge_mask(coarse[rows], factor, mask[pixels])
        outline = cv2.morphologyEx(coarse[rows], cv2.MORPH_GRADIENT, _NEIGHBOURS)
        cells = np.flatnonzero(outline != 0)
        arrays = log_odds[rows], small[rows], image[pixels], _nearness(factor), mask[pixels]
        in_bands(_vote_in_cells, (len(cells), _VOTE_COST * factor**2), cells, *arrays)
    return mask


@cache
def _nearness(factor: int) -> Floats:
    """(factor, factor, _VOTERS): each voter's spatial weight on each pixel of a cell."""
    offsets = (np.arange(factor)[:, None] + 0.5) / factor - 0.5 - np.arange(-1, 2)
    along = np.exp(-(offsets**2) / _SPATIAL_SPREAD)
    weights = np.zeros((factor, factor, _VOTERS), np.float32)
    weights[..., :9] = np.einsum("yi,xj->yxij", along, along).reshape(factor, factor, 9)
    return weights


def _vote_in_cells(first: int, last: int, cells: Array, *arrays: Array) -> None:
    _vote(cells[first:last], np.zeros((4, _VOTERS), np.float32), *arrays)


@kernel
def _vote(
    cells: Array,
    voters: Floats,  # Room for their blue, green, red and log-odds.
    log_odds: Floats,
    small: Image,
    image: Image,
    nearness: Floats,
    mask: Mask,
) -> None:
    factor, (height, width), largest = len(nearness), log_odds.shape, np.float32(_LARGEST_VOTE)
    for cell in range(len(cells)):
        row, column = cells[cell] // width, cells[cell] % width
        for i in range(9):
            y = np.uintp(np.minimum(np.maximum(row + i // 3 - 1, 0), height - 1))
            x = np.uintp(np.minimum(np.maximum(column + i % 3 - 1, 0), width - 1))
            for channel in range(3):
                voters[channel, i] = small[y, x, channel]
            voters[3, i] = np.minimum(np.maximum(log_odds[y, x], -largest), largest)
        for down in range(np.minimum(factor, mask.shape[0] - row * factor)):
            for across in range(np.minimum(factor, mask.shape[1] - column * factor)):
                y, x = np.uintp(row * factor + down), np.uintp(column * factor + across)
                blue, green, red = image[y, x, 0], image[y, x, 1], image[y, x, 2]
                total = np.float32(0)
                for i in range(_VOTERS):
                    distance = abs(blue - voters[0, i]) + abs(green - voters[1, i])
                    distance += abs(red - voters[2, i])
                    unlikeness = np.float32(_COLOUR_SCALE**2) + distance * distance
                    total += voters[3, i] * nearness[down, across, i] / unlikeness
                mask[y, x] = 255 * (total > 0)
