"""The pass over every cell: its contrast with a running mean, and the update of that mean."""

import numpy as np

from ..kernels.arrays import Array, Floats, Mask
from ..kernels.jit import kernel

UNIT = 256
"""Steps of the 16-bit planes in a grey level."""
TAKEN = -1
"""In place of the contrast of an outlier that is part of something."""
# A cell is an outlier beyond this many of its usual contrasts, plus three grey levels.
_DEVIATIONS, _FLOOR = np.float32(4), np.float32(3 * UNIT)
_MAX_OUTLIER_RATE = np.float32(0.1)  # Outliers are judged after this pass, and must outlast it.
_ZERO, _THIRD, _HALF, _UNIT, _TO_BYTE = np.array([0, 1 / 3, 0.5, UNIT, 126 / 2**16], np.float32)


def find_outliers(top: int, bottom: int, reach: int, pixels: Array, *arguments: Array) -> None:
    """Run `_compare_and_learn` on a band of rows, with a work area of its own."""
    work = np.zeros((3, pixels.shape[1] // 3 + 2 * reach), np.float32)
    _compare_and_learn(top, bottom, work, reach, pixels, *arguments)


@kernel
def _compare_and_learn(
    top: int,
    bottom: int,
    work: Floats,  # A row's three differences, between margins of `reach` zeros.
    reach: int,
    pixels: Array,  # (h, 3 w): the cells' blue, green and red.
    planes: Array,  # (4, h, w): their means, and the usual contrast.
    held: Mask,  # (any, w): above 0 is not learnt, and 255 is inside a large object.
    held_rows: Array,  # (h,): the row of `held` for each row of cells.
    protection: Array,  # (h, w): counts down the frames for which a cell is an object's place.
    settings: Floats,  # The rates of the background and of objects, and a factor on the limit.
    contrast: Array,  # (h, w): the result, from 1 to 127 at outliers, and 0 elsewhere.
) -> None:
    width, near = contrast.shape[1], np.uintp(reach)
    rate, object_rate, strictness = settings[0], settings[1], settings[2]
    for y in range(top, bottom):
        row, marks, left, shown = pixels[y], held[held_rows[y]], protection[y], contrast[y]
        blue, green, red, usual = planes[0, y], planes[1, y], planes[2, y], planes[3, y]
        for x in range(width):
            here = np.uintp(x) + near
            work[0, here] = _UNIT * np.float32(row[3 * x]) - np.float32(blue[x])
            work[1, here] = _UNIT * np.float32(row[3 * x + 1]) - np.float32(green[x])
            work[2, here] = _UNIT * np.float32(row[3 * x + 2]) - np.float32(red[x])
        for x in range(width):
            here = np.uintp(x) + near
            b, g, r = work[0, here], work[1, here], work[2, here]
            # What a cell shares with those at `reach` on both sides is illumination.
            local_b = b - _HALF * (work[0, x] + work[0, here + near])
            local_g = g - _HALF * (work[1, x] + work[1, here + near])
            local_r = r - _HALF * (work[2, x] + work[2, here + near])
            local = local_b * local_b + local_g * local_g + local_r * local_r
            level = np.sqrt(_THIRD * np.minimum(b * b + g * g + r * r, local))
            deviation, mark, frames = np.float32(usual[x]), marks[x], left[x]
            limit = _DEVIATIONS * deviation + _FLOOR
            byte = TAKEN if mark == 255 else np.int32(level * _TO_BYTE) + 1
            shown[x] = byte if level > strictness * limit else 0
            left[x] = frames - ((frames > 0) & (rate > 0))
            own = (object_rate if frames else rate) if mark == 0 else _ZERO
            usual[x] = np.int32(deviation + own * (np.minimum(level, limit) - deviation) + _HALF)
            own = np.minimum(own, _MAX_OUTLIER_RATE) if level > limit else own
            blue[x] = np.int32(np.float32(blue[x]) + own * b + _HALF)
            green[x] = np.int32(np.float32(green[x]) + own * g + _HALF)
            red[x] = np.int32(np.float32(red[x]) + own * r + _HALF)
