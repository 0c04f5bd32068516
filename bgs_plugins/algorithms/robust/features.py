"""The inputs of `robust`'s network: how a frame differs from its background, and their history."""

import numpy as np
from numpy import float32 as f32

from ...kernels.arrays import Array, Floats
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from .background_model import BackgroundModel, colour_at, distance

FEATURES = (
    "brightness",
    "background brightness",
    "brightness difference over its deviation",
    "brightness ratio",
    "colour difference over its deviation",
    "size of the difference",
    "blueness difference",
    "deviation",
    "difference from the last frame",
    "difference of the recent frames",
    "difference beyond the neighbouring background",
    "youth of the model",
    "edge strength",
    "background edge strength",
    "edge difference",
    "edge correlation",
    "greenness difference",
    "activity over the deviation",
    "difference from the unmasked mean",
    "frames in view",
    "edge gain",
    "difference from the recent frames",
    "residual flow",
    "residual flow along the camera's",
)
"""In order. Each lies between -1 and 1. Network files name these, so a definition never changes.

None gives away the network's earlier masks. It would learn to copy them, and its errors would last.
"""
LEVELS = 127
"""A feature is stored as a byte, in which this stands for 1."""
_DEVIATION_SCALE, _SIZE_SCALE = 4, 25
"""The differences, in deviations and in grey levels, at which their features reach a half."""

_HALF_WAY_FLOW = 0.6  # Pixels a frame.
_YOUNG_FRAMES = np.float32(10)  # Until then, a pixel's variance cannot be trusted.
_MATURE_FRAMES = np.float32(100)  # Training has few scenes that are much longer.


def measure(model: BackgroundModel, flow: Floats | None, features: Array) -> Floats:
    """Fill (24, H', W') `int8` `features` for the image that `model` has loaded.

    The edge is repeated past (H, W).
    `flow` is the (2, H, W) result of `update_flow`, or `None` for a fixed camera.
    Return the (H, W) difference from the last frame, in deviations.
    """
    height, width = shape = model.activity.shape
    if flow is None:
        features[-2], features[-1] = -LEVELS, 0
    else:
        features[-2:, :height, :width] = np.rint(LEVELS * flow / (np.abs(flow) + _HALF_WAY_FLOW))
    unmasked = model.unmasked_mean, model.unmasked_variance, model.activity
    history = model.previous, model.recent, model.frames_in_view
    motion = np.empty(shape, np.float32)
    in_bands(_measure, shape, *model.scratch, model.variance, unmasked, history, features, motion)
    features[:, :height, width:] = features[:, :height, width - 1, None]
    features[:, height:] = features[:, height - 1, None]
    return motion


@inline
def _byte(value: np.float32) -> np.int8:
    """`value` x `LEVELS`, rounded. The offset makes truncation round down, as vectors can."""
    return np.int8(np.int32(value * f32(LEVELS) + f32(128.5)) - np.int32(128))


@inline
def _squash(value: np.float32, half_way: np.float32) -> np.int8:
    return _byte(value / (np.abs(value) + half_way))


@inline
def _lit(luma: np.float32, background: np.float32) -> np.float32:
    """The factor on the background that a shadow or a lamp would need to give `luma`."""
    ratio = (luma + f32(8)) / (background + f32(8))
    return f32(np.minimum(np.maximum(ratio, f32(0.25)), f32(2)))


@inline
def _slopes(planes: Floats, channel: int, y: int, x: int) -> tuple[np.float32, np.float32]:
    """Across and down, at (y, x) of the image that (3, H + 2, W + 2) `planes` holds."""
    across = planes[channel, y + 1, x + 2] - planes[channel, y + 1, x]
    down = planes[channel, y + 2, x + 1] - planes[channel, y, x + 1]
    return f32(0.5) * across, f32(0.5) * down


@inline
def _length(across: np.float32, down: np.float32) -> np.float32:
    return f32(np.sqrt(across * across + down * down))


@inline
def _colour_edge(planes: Floats, y: int, x: int) -> np.float32:
    """The length of all three channels' slopes, in which colour counts twice."""
    total = f32(0)
    for channel in range(3):
        across, down = _slopes(planes, channel, y, x)
        total += (across * across + down * down) * f32(4 if channel else 1)
    return f32(np.sqrt(total))


@kernel
def _measure(
    top: int,
    bottom: int,
    seen: Floats,
    expected: Floats,
    variance: Floats,
    unmasked: tuple[Floats, Floats, Floats],
    history: tuple[Floats, Floats, Floats],
    features: Array,
    motion: Floats,
) -> None:
    """Row by row, in short loops: one that writes every feature would not vectorise.

    The numbers here only scale the network's inputs, and keep their divisors above the noise.
    """
    unmasked_mean, unmasked_variance, activity = unmasked
    previous, recent, in_view = history
    width = variance.shape[2]
    for y in range(top, bottom):
        for x in range(width):
            now, u, v = colour_at(seen, y + 1, x + 1)
            then, back_u, back_v = colour_at(expected, y + 1, x + 1)
            of_luma, change, lit = variance[0, y, x], now - then, _lit(now, then)
            bluer, greener = u - lit * back_u, v - lit * back_v
            colour = bluer * bluer + greener * greener
            features[0, y, x] = _byte(now * f32(1 / 127.5) - f32(1))
            features[1, y, x] = _byte(then * f32(1 / 127.5) - f32(1))
            features[2, y, x] = _squash(change, f32(_DEVIATION_SCALE) * np.sqrt(of_luma + f32(2)))
            features[3, y, x] = _squash(change, f32(0.3) * (now + then + f32(16)))
            features[4, y, x] = _squash(
                np.sqrt(colour / (variance[1, y, x] + f32(1))), f32(_DEVIATION_SCALE)
            )
            features[5, y, x] = _squash(np.sqrt(colour + change * change), f32(_SIZE_SCALE))
            features[6, y, x] = _squash(bluer, f32(10))
            features[7, y, x] = _squash(np.sqrt(of_luma), f32(8))
            features[16, y, x] = _squash(greener, f32(6))

        for x in range(width):
            deviation = np.sqrt(variance[0, y, x] + variance[1, y, x] + f32(3))
            moved = distance(colour_at(seen, y + 1, x + 1), colour_at(previous, y, x))
            stayed = distance(colour_at(expected, y + 1, x + 1), colour_at(recent, y, x))
            motion[y, x] = moved / deviation
            features[8, y, x] = _squash(moved, f32(4) * deviation)
            features[9, y, x] = _squash(stayed, f32(2) * deviation)
            crept = distance(colour_at(seen, y + 1, x + 1), colour_at(recent, y, x))
            features[21, y, x] = _squash(crept, f32(3) * deviation)
            features[17, y, x] = _squash(activity[y, x], f32(2) * deviation)

        for x in range(width):
            deviation, age = np.sqrt(unmasked_variance[y, x] + f32(3)), in_view[y, x]
            unusual = distance(colour_at(seen, y + 1, x + 1), colour_at(unmasked_mean, y, x))
            features[11, y, x] = _byte(np.maximum(f32(1) - age / _YOUNG_FRAMES, f32(0)))
            features[18, y, x] = _squash(unusual, f32(2) * deviation)
            features[19, y, x] = _squash(np.minimum(age, _MATURE_FRAMES), f32(15))

        for x in range(width):
            now, then = seen[0, y + 1, x + 1], expected[0, y + 1, x + 1]
            left, right = expected[0, y + 1, x], expected[0, y + 1, x + 2]
            above, below = expected[0, y, x + 1], expected[0, y + 2, x + 1]
            least = np.minimum(np.minimum(np.minimum(left, right), np.minimum(above, below)), then)
            most = np.maximum(np.maximum(np.maximum(left, right), np.maximum(above, below)), then)
            beyond = np.maximum(np.maximum(now - most, least - now), f32(0))
            across, down = _slopes(seen, 0, y, x)
            back_across, back_down = f32(0.5) * (right - left), f32(0.5) * (below - above)
            edge, back_edge = _length(across, down), _length(back_across, back_down)
            lit, of_luma = _lit(now, then), variance[0, y, x]
            unexplained = _length(across - lit * back_across, down - lit * back_down)
            product = across * back_across + down * back_down
            features[10, y, x] = _squash(beyond, f32(3) * np.sqrt(of_luma + f32(2)))
            features[12, y, x] = _squash(edge, f32(10))
            features[13, y, x] = _squash(back_edge, f32(10))
            features[14, y, x] = _squash(unexplained, f32(3) * np.sqrt(of_luma + f32(1)))
            features[15, y, x] = _byte(product / (edge * back_edge + f32(2)))

        for x in range(width):
            new, old = _colour_edge(seen, y, x), _colour_edge(expected, y, x)
            features[20, y, x] = _byte((new - old) / (new + old + f32(5)))
