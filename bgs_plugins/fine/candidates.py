"""Grouping outliers into candidates for objects, and measuring what surrounds each."""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Array, Floats, Image, Mask
from ..kernels.jit import kernel

_TAKEN = 255  # In place of the contrast of a cell that belongs to a candidate.
_PEAK_SHARE = np.float32(0.3)  # A candidate's cells have at least this share of its peak.
_INNER, _OUTER = 2, 6  # Cells from a candidate's box to the two rings around it.
_UNREST_CAP = 0.6  # Of the peak, so that one neighbour on the ring does not hide an object.

# An object's peak exceeds the sum of its other measures with these weights.
_DEVIATION_WEIGHT, _UNREST_WEIGHT = 7, 6
# Slight misalignment turns texture into spots, and does so all over the frame.
_TEXTURE_WEIGHT, _MOVING_TEXTURE_WEIGHT, _TEXTURE_WEIGHT_PER_DENSITY = 0.1, 1.1, 200
# More new spots than this, or than this share of the cells, are rain or snow.
_MIN_RAIN, _RAIN_SHARE = 12, 1 / 1500
_RAIN_MARGIN = 1.5  # An object is this many times as clear as the clearer of those.


class Candidates(NamedTuple):
    """Each measure is (n,), in grey levels along the direction of the peak's change of colour."""

    peak: Floats
    """The largest difference from the background."""
    unrest: Floats
    """The mean absolute difference from the background on the outer ring."""
    hidden: Floats
    """How far the background under the peak is from the frame's inner ring. It is 0 for a spot on
    a plain surface, and as large as `peak` for a ghost or for a wide change."""
    texture: Floats
    """The background's standard deviation on the inner ring."""
    deviation: Floats
    """The running mean of the contrast at the peak."""
    first: Array
    """The flat index of the peak's cell."""
    sizes: Array
    """How many cells it has."""
    cells: Array
    """The flat indices of the cells of all, one candidate after another."""


def find_candidates(
    image: Image, planes: Floats, held: Mask, held_rows: Array, contrast: Array, largest: int
) -> Candidates | None:
    """Grow each peak of (h, w) `contrast`, the highest first, to fewer than `largest` cells.

    Whatever grows larger, or touches what has grown before, is no candidate. The other arguments
    are those of `find_outliers`.
    """
    seeds = np.flatnonzero(contrast != 0)
    if not len(seeds):
        return None
    seeds = seeds[np.argsort(~contrast.ravel()[seeds], kind="stable")]
    cells, sizes = np.empty((2, len(seeds)), np.intp)
    measures = np.empty((len(seeds), 5), np.float32)
    count = _grow(seeds, image, planes, contrast, held, held_rows, largest, cells, sizes, measures)
    if not count:
        return None
    ends = sizes[:count].cumsum()
    first = cells[ends - sizes[:count]]
    return Candidates._make((*measures[:count].T, first, sizes[:count], cells[: ends[-1]]))


def are_objects(found: Candidates, last_contrast: Array, moves: bool, strictness: float) -> Array:
    """Which candidates stand out from all that could explain them. The camera `moves` or not."""
    weight = _MOVING_TEXTURE_WEIGHT if moves else _TEXTURE_WEIGHT
    gained = found.peak - found.hidden - weight * found.texture
    noise = _DEVIATION_WEIGHT * found.deviation + _UNREST_WEIGHT * found.unrest
    misalignment = _TEXTURE_WEIGHT_PER_DENSITY * len(gained) / last_contrast.size * found.texture
    kept: Array = gained > strictness * noise + misalignment
    if len(kept) > (most := max(_MIN_RAIN, int(_RAIN_SHARE * last_contrast.size))):
        new = found.peak[(2 * gained > found.peak) & (last_contrast.take(found.first) == 0)]
        if len(new) > most:
            kept &= found.peak > _RAIN_MARGIN * np.sort(new)[-most // 2]
    return kept


@kernel
def _grow(
    seeds: Array,
    image: Image,
    planes: Floats,
    contrast: Array,
    held: Mask,
    held_rows: Array,
    largest: int,
    cells: Array,
    sizes: Array,
    measures: Floats,
) -> int:
    height, width = contrast.shape
    count = start = 0
    for seed in seeds:
        row, column = seed // width, seed % width
        if contrast[row, column] == _TAKEN:
            continue
        b = image[row, column, 0] - planes[0, row, column]
        g = image[row, column, 1] - planes[1, row, column]
        r = image[row, column, 2] - planes[2, row, column]
        peak = np.sqrt((b * b + g * g + r * r) / 3) + 1e-3
        b, g, r = b / (3 * peak), g / (3 * peak), r / (3 * peak)
        top, bottom, left, right = row, row, column, column
        cells[start], contrast[row, column], end, done, is_whole = seed, 0, start + 1, start, True
        while done < end:
            row, column = cells[done] // width, cells[done] % width
            done += 1
            top, bottom = np.minimum(top, row), np.maximum(bottom, row)
            left, right = np.minimum(left, column), np.maximum(right, column)
            for near in range(9):
                y, x = row + near // 3 - 1, column + near % 3 - 1
                if 0 <= y < height and 0 <= x < width and contrast[y, x]:
                    seen = b * image[y, x, 0] + g * image[y, x, 1] + r * image[y, x, 2]
                    expected = b * planes[0, y, x] + g * planes[1, y, x] + r * planes[2, y, x]
                    if seen - expected > _PEAK_SHARE * peak:
                        if contrast[y, x] == _TAKEN:
                            is_whole = False
                        else:
                            cells[end], contrast[y, x] = y * width + x, 0
                            end += 1
        for done in range(start, end):
            contrast[cells[done] // width, cells[done] % width] = _TAKEN
        if not is_whole or end - start >= largest:
            continue
        unrest = around = total = squares = 0.0
        for i in range(64):
            gap = _INNER if i < 32 else _OUTER
            side, along = i // 8 % 4, i % 8
            tall, wide = bottom - top + 2 * gap, right - left + 2 * gap
            down = (0, along, 8, 8 - along)[side]
            across = (along, 8, 8 - along, 0)[side]
            y = np.minimum(np.maximum(top - gap + (tall * down + 4) // 8, 0), height - 1)
            x = np.minimum(np.maximum(left - gap + (wide * across + 4) // 8, 0), width - 1)
            seen = b * image[y, x, 0] + g * image[y, x, 1] + r * image[y, x, 2]
            expected = b * planes[0, y, x] + g * planes[1, y, x] + r * planes[2, y, x]
            seen = expected if held[held_rows[y], x] else seen
            if i < 32:
                around, total, squares = around + seen, total + expected, squares + expected**2
            else:
                unrest += np.minimum(abs(seen - expected), _UNREST_CAP * peak)
        y, x = seed // width, seed % width
        under = b * planes[0, y, x] + g * planes[1, y, x] + r * planes[2, y, x]
        measures[count, 0], measures[count, 1] = peak, unrest / 32
        measures[count, 2] = abs(under - around / 32)
        measures[count, 3] = np.sqrt(abs(squares / 32 - (total / 32) ** 2))
        measures[count, 4] = planes[3, y, x]
        sizes[count], start = end - start, end
        count += 1
    return count
