"""The pass over every cell: its contrast with a running mean, and the update of that mean."""

import numpy as np

from ..kernels.arrays import Array, Floats, Mask
from ..kernels.jit import kernel

_MAX_CONTRAST = np.float32(254)
# A cell is an outlier beyond this many mean absolute deviations, plus these grey levels.
_DEVIATIONS, _FLOOR = np.float32(4), np.float32(3)
_OUTLIER_RATE = np.float32(0.4)  # Of the usual rate, so that a passing object leaves little trace.
_ZERO, _THIRD, _HALF = np.array([0, 1 / 3, 0.5], np.float32)


def find_outliers(top: int, bottom: int, reach: int, pixels: Array, *arguments: object) -> None:
    """Run `_compare_and_learn` on a band of rows, with a work area of its own."""
    work = np.zeros((4, pixels.shape[1] // 3 + 2 * reach), np.float32)
    _compare_and_learn(top, bottom, work, reach, pixels, *arguments)  # type: ignore[arg-type]


@kernel
def _compare_and_learn(
    top: int,
    bottom: int,
    work: Floats,  # A row's three differences, between margins of `reach`, and its rates.
    reach: int,
    pixels: Array,  # (h, 3 w): the cells' blue, green and red.
    planes: Floats,  # (4, h, w): their means, and the mean of the contrast.
    held: Mask,  # (any, w): not to be learnt.
    held_rows: Array,  # (h,): the row of `held` for each row of cells.
    protection: Array,  # (h, w): counts down the frames for which a cell is an object's place.
    settings: Floats,  # The rates of the background and of objects, and a factor on the limit.
    contrast: Array,  # (h, w): the result, in grey levels, and 0 unless the cell is an outlier.
) -> None:
    width, rates = contrast.shape[1], work[3]
    rate, object_rate, strictness = settings[0], settings[1], settings[2]
    blue, green, red = work[0, reach:], work[1, reach:], work[2, reach:]
    far = np.uintp(2 * reach)
    for y in range(top, bottom):
        row, is_held = pixels[y], held[held_rows[y]]
        for x in range(width):
            blue[x] = np.float32(row[3 * x]) - planes[0, y, x]
            green[x] = np.float32(row[3 * x + 1]) - planes[1, y, x]
            red[x] = np.float32(row[3 * x + 2]) - planes[2, y, x]
        for x in range(width):
            # What a cell shares with those at `reach` on both sides is a change of illumination.
            right = np.uintp(x) + far
            b = blue[x] - _HALF * (work[0, x] + work[0, right])
            g = green[x] - _HALF * (work[1, x] + work[1, right])
            r = red[x] - _HALF * (work[2, x] + work[2, right])
            whole = blue[x] * blue[x] + green[x] * green[x] + red[x] * red[x]
            rates[x] = np.sqrt(_THIRD * np.minimum(whole, b * b + g * g + r * r))
        for x in range(width):
            level, deviation = rates[x], planes[3, y, x]
            limit = _DEVIATIONS * deviation + _FLOOR
            shown = level if level > strictness * limit else _ZERO
            contrast[y, x] = np.uint8(np.minimum(shown, _MAX_CONTRAST))
            own = object_rate if protection[y, x] else rate
            protection[y, x] -= (protection[y, x] > 0) & (rate > 0)
            own = _ZERO if is_held[x] else own
            planes[3, y, x] = deviation + own * (np.minimum(level, limit) - deviation)
            rates[x] = own * _OUTLIER_RATE if level > limit else own
        for x in range(width):
            planes[0, y, x] += rates[x] * blue[x]
            planes[1, y, x] += rates[x] * green[x]
            planes[2, y, x] += rates[x] * red[x]
