"""Local illumination: a gain that varies over the frame, as under a cloud, a lamp or headlights.

A change of illumination multiplies the background and keeps its texture. An object hides it.
Images are (3, H, W) `uint8` planes: brightness, and two colour differences around 128.
"""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.jit import kernel
from ...kernels.scaling import shrink
from ...scene.exposure import relit

NEAR_WHITE = 250
"""From this level on, the camera may have clipped a value."""

# The texture change.
_WINDOW = 5  # Pixels over which it is averaged.
# Added to both sides of a ratio of four pixels, to steady it near black.
_DARK_SUM = np.float32(32)
_FLAT_ENERGY = 150  # Squared gradients below this may be compression, and are no texture.
_NOISE_ENERGY = 8  # In variances: four gradients, each a difference of two noisy values.
_NEUTRAL_SHARE = np.float32(0.4)  # The share of the gradients' energy that differs at a score of 0.
# Texture that has lost all but an eighth of its energy scores this much more. It is the only sign
# of a plain object that has the ground's mean colour.
_LOSS_RATIO, _LOSS_WEIGHT = np.array([8, 0.8], np.float32)
_INTACT, _CHANGED = -0.08, 0.05  # Flat areas score between these, whatever their noise.

# The smooth gain.
_CELL = 8  # It is measured in cells of this many pixels a side.
_MEDIAN_CELLS = 5  # A change of illumination must be wider than half of this many cells.
_STEPS = 64  # OpenCV's median filter takes 8 bits: this many steps to a factor of e.
_DARK_OFFSET = np.float32(4)  # Added to both sides of a cell's ratio.
_MAX_GRADUAL_CHANGE = 0.1  # A cloud changes a cell by less than this share a frame.
_MIN_EVENNESS = 0.85  # A less even gain may be moving, and is measured in every frame.
# Weak priors, in cells: the mean gain tends to 1, and a cell far from any measurement to the mean.
_MEAN_PRIOR, _CELL_PRIOR = 10, 0.02

# The sharp gain is sought once this share of the cells has a log gain beyond this. A person's
# shadow covers fewer.
_MIN_RELIT_SHARE, _MIN_LOG_GAIN = 0.02, 0.15
# Light may shift a colour by these levels, plus this share of the change of brightness.
_MAX_TINT, _TINT_SHARE = 6, 0.1
_MIN_REGION = 0.004  # Of the frame. Smaller regions of even gain are common inside objects.
_MIN_INTACT_SHARE = 0.05  # Of a region. One crack or corner in a plain floor is enough.
_MAX_COVERED_SHARE = 0.2  # Objects move in gradually, so most of one was foreground before.
# Spans the band of changed texture along a light's edge.
_EDGE_WINDOW = np.ones((11, 11), np.uint8)

# The most that a pixel which a change of exposure did not reach differs, summed over the channels.
_MAX_UNLIT_ERROR = 50


def texture_change(
    luma: Array, background: Array, noise: float, work: Floats, result: Floats
) -> None:
    """Score each pixel of (H, W) `luma` in `result`: below 0 where its surroundings have the
    gradients of `background` times some gain, 0 where both are flat, and above 0 otherwise."""
    _compare_gradients(luma, background, np.float32(_FLAT_ENERGY + _NOISE_ENERGY * noise**2), work)
    cv2.blur(work, (_WINDOW, _WINDOW), result)


def is_uneven(gain: Floats) -> bool:
    """Whether (H, W) `gain` differs enough over the frame to be measured in every frame."""
    darkest, brightest, *_ = cv2.minMaxLoc(gain[::_CELL])
    return darkest < _MIN_EVENNESS * brightest


def update_local_gain(
    image: Array, background: Array, change: Floats, covered: Mask, gain: Floats
) -> None:
    """Bring up to date (H, W) `gain`, the factor that takes `background` to `image`.

    It is measured in cells whose texture `change` is low, and in cells that changed only gradually
    and were not `covered` by foreground in the frame before. Elsewhere it is interpolated.
    """
    merged: Array = cv2.merge([image[0], background[0], covered])
    new, old, hidden = cv2.split(shrink(merged, _CELL))
    ratios, size = (new + _DARK_OFFSET) / (old + _DARK_OFFSET), new.shape[::-1]
    before = cv2.resize(gain, size)
    is_gradual = (hidden == 0) & (np.abs(ratios - before) < _MAX_GRADUAL_CHANGE * before)
    weights = (is_gradual | (cv2.resize(change, size) < _INTACT)).astype(np.float32)
    logs = np.log(ratios) * weights

    overall = logs.sum() / (weights.sum() + _MEAN_PRIOR)
    window = _MEDIAN_CELLS, _MEDIAN_CELLS
    total, weight = (cv2.blur(cv2.blur(each, window), window) for each in (logs, weights))
    filled = np.where(weights, logs, (total + _CELL_PRIOR * overall) / (weight + _CELL_PRIOR))
    levels = cv2.medianBlur((filled * _STEPS + 128.5).clip(0, 255).astype(np.uint8), _MEDIAN_CELLS)
    cv2.resize(np.exp((levels - np.float32(128)) / _STEPS), gain.shape[::-1], gain)
    if np.count_nonzero(np.abs(logs) > _MIN_LOG_GAIN) > _MIN_RELIT_SHARE * logs.size:
        _sharpen_gain(image, background, change, covered, gain)


def _sharpen_gain(
    image: Array, background: Array, change: Floats, covered: Mask, gain: Floats
) -> None:
    """Give each pixel its own gain, in the regions that are lit background.

    Edges that the background lacks cut the frame into regions. One is background if it shows the
    background's texture somewhere, or if it is large and appeared all at once.
    """
    new, old = (
        [cv2.boxFilter(plane, cv2.CV_32F, (3, 3)) for plane in planes]
        for planes in (image, background)
    )
    ratio = (new[0] + 1) / (old[0] + 1)
    tint = sum(np.abs(new[c] - 128 - ratio * (old[c] - 128)) for c in (1, 2))
    is_even = (change < _CHANGED) & (tint < _MAX_TINT + _TINT_SHARE * np.abs(new[0] - old[0]))
    count, labels = cv2.connectedComponents(is_even.view(np.uint8), connectivity=4)
    sample = np.s_[::2, ::2]  # A quarter of the pixels is enough to measure regions this large.
    areas, intact, were_covered = (
        np.bincount(labels[sample][chosen].ravel(), minlength=count)
        for chosen in (..., change[sample] < _INTACT, covered[sample] != 0)
    )
    is_lit = (intact > _MIN_INTACT_SHARE * areas) | (were_covered < _MAX_COVERED_SHARE * areas)
    is_lit &= areas > _MIN_REGION * areas.sum()
    is_lit[0] = False
    # Between regions, a pixel may have any gain from one neighbouring region's to the other's.
    lit = cv2.erode(mask_of(is_lit[labels]), np.ones((3, 3), np.uint8)) != 0
    lowest = cv2.erode(np.where(lit, ratio, np.float32(np.inf)), _EDGE_WINDOW)
    highest = cv2.dilate(ratio * lit, _EDGE_WINDOW)
    np.copyto(gain, np.minimum(np.maximum(ratio, lowest), highest), where=highest > 0)


def unlit_pixels(image: Image, background: Image, gain: Floats) -> Mask:
    """The (H, W) pixels that a change of exposure by (3,) `gain` has not reached, such as the sky
    when the sun comes out: those around which (H, W, 3) `image` is still like `background`."""
    if_unlit, if_lit = (
        cv2.blur(cv2.transform(cv2.absdiff(image, each), np.ones((1, 3))), (_WINDOW, _WINDOW))
        for each in (background, relit(background, gain))
    )
    unlit = mask_of((if_unlit < if_lit) & (if_unlit < _MAX_UNLIT_ERROR))
    return np.asarray(cv2.medianBlur(unlit, _WINDOW))


@kernel
def _compare_gradients(luma: Array, background: Array, flat: np.float32, score: Floats) -> None:
    height, width = luma.shape
    zero, white = np.float32(0), np.float32(4 * NEAR_WHITE)
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        above, row, below = luma[up], luma[y], luma[down]
        old_above, old_row, old_below = background[up], background[y], background[down]
        scores = score[y]
        scores[0] = scores[width - 1] = 0
        for x in range(width - 2):
            left, right = np.float32(row[x]), np.float32(row[x + 2])
            top, bottom = np.float32(above[x + 1]), np.float32(below[x + 1])
            old_left, old_right = np.float32(old_row[x]), np.float32(old_row[x + 2])
            old_top, old_bottom = np.float32(old_above[x + 1]), np.float32(old_below[x + 1])
            total = left + right + top + bottom
            old_total = old_left + old_right + old_top + old_bottom
            ratio = (total + _DARK_SUM) / (old_total + _DARK_SUM)
            dx, dy = right - left, bottom - top
            old_dx, old_dy = ratio * (old_right - old_left), ratio * (old_bottom - old_top)
            new, old = dx * dx + dy * dy, old_dx * old_dx + old_dy * old_dy
            differing = (dx - old_dx) * (dx - old_dx) + (dy - old_dy) * (dy - old_dy)
            differing += _LOSS_WEIGHT * max(old - _LOSS_RATIO * new, zero)
            change = (differing - _NEUTRAL_SHARE * (new + old)) / (new + old + flat)
            scores[x + 1] = change if total < white else zero  # Clipping hides any texture.
