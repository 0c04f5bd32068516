"""Grouping outliers into candidates, and keeping those that nothing around them explains."""

import numpy as np

from ..kernels.arrays import Array, Image, Mask
from ..kernels.jit import kernel
from .outliers import TAKEN, UNIT

_PEAK_SHARE = 0.2  # A candidate's cells have at least this share of its peak's difference.
# An object's peak, less the background's own contrast there, exceeds the sum of these multiples of
# its usual contrast, of the differences on an outer ring, and of the texture on an inner one.
_DEVIATION_WEIGHT, _UNREST_WEIGHT, _TEXTURE_WEIGHT, _MOVING_TEXTURE_WEIGHT = 4.3, 5, 0.1, 1.1
_TEXTURE_WEIGHT_PER_OUTLIER_SHARE = 40  # Misalignment turns texture into spots all over the frame.
# And grey levels for one cell, which may be noise, and for the most, which may be a shadow.
_FAINTEST, _WIDEST = 1.55, 50
_UNREST_CAP = 0.4  # Of the peak, so that one neighbour on the ring does not hide an object.
# More new spots on plain ground than this, and than this share of the cells, are compression
# artefacts, which are faint and stay. Twice as many may be rain or snow, of any contrast.
_MIN_CLUTTER, _CLUTTER_SHARE, _MAX_ARTEFACT, _CLUTTER_DECAY = 6, 1 / 3000, 25.0, 0.98
_CLUTTER_MARGIN = 2  # An object must then be this many times as clear as the clearer of them.

# For each point of the two rings: its place down and across a box, and its gap from that box.
_AROUND = np.array([0, 0, 0, 0, 0, 1, 2, 3, 4, 4, 4, 4, 4, 3, 2, 1] * 2) / 4
_POINTS = len(_AROUND) // 2
_RINGS = np.stack([_AROUND, np.roll(_AROUND, 4), np.repeat([2, 6], _POINTS)], axis=1)


def largest_object(cells: int) -> int:
    """In a frame of so many `cells`, an object has fewer than this. Methods find larger ones."""
    return max(120, cells // 400)


def find_objects(
    image: Image,
    background: tuple[Array, ...],  # The planes, `held` and `held_rows` of `find_outliers`.
    contrast: Array,
    last_contrast: Array,
    clutter: float,  # The peak of recent artefacts, in grey levels.
    moves: bool,  # Whether the camera does.
    strictness: float,
) -> tuple[Array, float]:
    """The flat indices of the objects' cells, negative at each peak, and the new `clutter`."""
    contrast[0] = contrast[-1] = contrast[:, 0] = contrast[:, -1] = 0  # Growth stops at the edge.
    flat, (planes, held, held_rows) = contrast.reshape(-1), background
    seeds = (flat > 0).nonzero()[0]
    seeds = seeds[(~flat[seeds]).argsort(kind="stable")]
    weight = _MOVING_TEXTURE_WEIGHT if moves else _TEXTURE_WEIGHT
    misalignment = _TEXTURE_WEIGHT_PER_OUTLIER_SHARE * len(seeds) / len(flat)
    cells, peaks = np.empty_like(seeds), np.zeros((2, len(seeds)))
    arrays = seeds, image.reshape(-1, 3), planes.reshape(4, -1), held, held_rows, flat, _RINGS
    settings = contrast.shape[1], largest_object(len(flat)), weight, misalignment, strictness
    count = _grow(*arrays, *settings, cells, peaks, np.empty(3))
    new = peaks[1, (peaks[1] > 0) & (last_contrast.take(seeds) == 0)]
    rain, most = 0.0, max(_MIN_CLUTTER, int(_CLUTTER_SHARE * len(flat)))
    if len(new) > most:
        level = _CLUTTER_MARGIN * float(np.sort(new)[-most // 2])
        rain, clutter = level * (len(new) > 2 * most), max(clutter, min(level, _MAX_ARTEFACT))
    return cells[:count][peaks[0, :count] > max(rain, clutter)], _CLUTTER_DECAY * clutter


@kernel
def _grow(
    seeds: Array,  # The outliers, the clearest first.
    image: Image,
    planes: Array,
    held: Mask,
    held_rows: Array,
    contrast: Array,
    rings: Array,
    width: int,
    largest: int,
    texture_weight: float,
    misalignment: float,
    strictness: float,
    cells: Array,  # Gets the objects' cells. Their number is returned.
    peaks: Array,  # Gets the peak of each of those cells' objects, and of each seed that is a spot.
    change: Array,  # Room for a peak's change of colour, along which all else is measured.
) -> int:
    start = 0
    for index in range(len(seeds)):
        seed = seeds[index]
        if contrast[seed] == TAKEN:
            continue
        squared = under = 0.0  # Projections on `change` are in grey levels times 3 * `peak`.
        for c in range(3):
            change[c] = image[seed, c] - planes[c, seed] / UNIT
            squared += change[c] * change[c]
            under += change[c] * planes[c, seed] / UNIT
        peak, top, bottom, left, right = np.sqrt(squared / 3), seed, seed, width, 0
        cells[start], contrast[seed], done, end = seed, 0, start, start + 1
        # Whatever grows too large, or touches something else, is a part of that.
        while done < end < start + largest:
            cell = cells[done]
            top, bottom = np.minimum(top, cell), np.maximum(bottom, cell)
            left, right = np.minimum(left, cell % width), np.maximum(right, cell % width)
            for i in range(9):
                near = cell + (i // 3 - 1) * width + i % 3 - 1
                if contrast[near] == TAKEN:
                    done = start + largest
                elif contrast[near]:
                    shared = 0.0
                    for c in range(3):
                        shared += change[c] * (image[near, c] - planes[c, near] / UNIT)
                    if shared > _PEAK_SHARE * squared:
                        cells[end], contrast[near] = near, 0
                        end += 1
            done += 1
        for i in range(start, end):
            contrast[cells[i]], peaks[0, i] = TAKEN, peak
        by_size = _FAINTEST / (end - start) + _WIDEST * (end - start) / largest
        noise = 3 * peak * (_DEVIATION_WEIGHT * planes[3, seed] / UNIT + by_size)
        if done != end or end >= start + largest or squared < strictness * noise:
            continue
        top, bottom, around, total, squares = top // width, bottom // width, 0.0, 0.0, 0.0
        for i in range(2 * _POINTS):
            gap = rings[i, 2]
            y = top - gap + (bottom - top + 2 * gap) * rings[i, 0] + 0.5
            x = left - gap + (right - left + 2 * gap) * rings[i, 1] + 0.5
            row = np.minimum(np.maximum(np.intp(y), 0), len(held_rows) - 1)
            column = np.minimum(np.maximum(np.intp(x), 0), width - 1)
            near, expected, shared = row * width + column, 0.0, 0.0
            for c in range(3):
                expected += change[c] * planes[c, near] / UNIT
                shared += change[c] * image[near, c]
            shared = (shared - expected) * (held[held_rows[row], column] == 0)
            if i < _POINTS:
                around += (expected + shared) / _POINTS
                total += expected / _POINTS
                squares += expected * expected / _POINTS
            else:
                noise += _UNREST_WEIGHT / _POINTS * np.minimum(abs(shared), _UNREST_CAP * squared)
        # A ghost or a wide change gains nothing, as the peak looks like the ring around it.
        texture = np.sqrt(abs(squares - total * total))
        gained = squared - abs(under - around) - texture_weight * texture
        peaks[1, index] = peak * (2 * gained > squared)
        if gained > strictness * noise + misalignment * texture:
            cells[start], start = -seed, end
    return start
