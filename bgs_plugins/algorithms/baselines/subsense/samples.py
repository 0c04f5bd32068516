"""SuBSENSE's samples: colours with their local binary similarity patterns (LBSP).

Arrays cover the modelled area, which is the frame without a border of `BORDER` pixels.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ....contract.model_file import stored
from ....kernels.arrays import Array, Floats, Image, Mask
from ....kernels.jit import inline, kernel
from ....kernels.threads import in_bands

BORDER = 2
OFFSETS = [(s * dy, s * dx) for s in (1, 2) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
"""The 16 pixels that a pattern compares with its centre."""
MATCHES = 2
"""A pixel is background if it matches this many samples."""

_COLOUR_RANGE, _PATTERN_RANGE = np.array([3 * 255, 3 * 16], np.float32)
_LEVELS_PER_BIT = 15  # Two differing bits, or four in grey, count as this much colour difference.
_HALF = np.float32(0.5)
_Samples = tuple[Array, Array]  # The colours and the patterns of a `SampleSet`.


def _gaussian_offsets() -> Array:
    """(1024, 2) offsets in a 7x7 window, each as often as a Gaussian of deviation 2 weighs it."""
    offsets = np.argwhere(np.ones((7, 7))) - 3
    weights = np.exp(-(offsets**2).sum(axis=1) / 8).cumsum()
    return offsets[np.searchsorted(weights / weights[-1], (np.arange(1024) + 0.5) / 1024)]


_GAUSSIAN_OFFSETS = _gaussian_offsets()
# The 8 nearest pixels, and then the other 16 of a 5x5 window.
_NEIGHBOURS = np.array(sorted(np.argwhere(np.ones((5, 5))) - 2, key=lambda at: max(abs(at)))[1:])


class Observations(NamedTuple):
    """One frame's pixels, in the form that is compared and stored."""

    colours: Image  # (H, W, 3)
    patterns: Array  # (H, W, 3) `uint16`
    surroundings: Array  # (H, W, 3, 16): the values at `OFFSETS`.
    tolerances: Array  # (256,): for each value, how far a similar one may differ.

    @classmethod
    def of(cls, image: Image, tolerances: Array) -> Self:
        """The observations of the modelled area of (H + 4, W + 4, 3) `image`."""
        height, width = len(image) - 2 * BORDER, image.shape[1] - 2 * BORDER
        rows = image.reshape(len(image), -1)
        shifted = [
            rows[BORDER + dy :, 3 * (BORDER + dx) :][:height, : 3 * width] for dy, dx in OFFSETS
        ]
        # OpenCV interleaves four arrays much faster than sixteen.
        fours = [cv2.merge(shifted[i : i + 4]).view(np.int32)[..., 0] for i in range(0, 16, 4)]
        surroundings = cv2.merge(fours).view(np.uint8).reshape(height, width, 3, 16)
        colours = image[BORDER:-BORDER, BORDER:-BORDER].copy()
        observed = cls(colours, np.empty(colours.shape, np.uint16), surroundings, tolerances)
        in_bands(_describe, colours.shape, observed)
        return observed

    def change_since(self, colours: Image, patterns: Array) -> Floats:
        """(H, W): the distance from earlier `colours` and `patterns`, from 0 to 1."""
        levels = _channel_sums(cv2.absdiff(self.colours, colours))
        bits = _channel_sums(np.bitwise_count(self.patterns ^ patterns))
        return np.asarray(_HALF * (levels / _COLOUR_RANGE + bits / _PATTERN_RANGE))

    def textured_fraction(self, min_bits: int) -> float:
        """The fraction of pixels whose patterns have at least `min_bits` bits set."""
        return float(np.mean(_channel_sums(np.bitwise_count(self.patterns)) >= min_bits))


class UpdateRules(NamedTuple):
    """With which (H, W) probabilities an observation replaces a sample."""

    own: Floats  # One of its own pixel's. Above 1, it replaces several.
    neighbour: Floats  # One of a random neighbour's.
    is_wide: Array  # Whether that neighbour lies in a 5x5 window; otherwise in a 3x3 one.
    ghost: Floats  # Failing that, the probability by which the neighbour itself asks for it.
    held: Mask


@dataclass
class SampleSet:
    """N past observations for each pixel."""

    colours: Array = stored("colours")  # (H, W, N, 3)
    patterns: Array = stored("patterns")  # (H, W, N, 3) `uint16`

    @classmethod
    def around(cls, observed: Observations, count: int) -> Self:
        """`count` samples for each pixel, drawn from the `observed` pixels around it."""
        shape = (*observed.colours.shape[:2], count, 3)
        samples = cls(np.empty(shape, np.uint8), np.empty(shape, np.uint16))
        samples.redraw(observed, np.zeros(shape[:2], np.uint8), 1, seed=0)
        return samples

    def redraw(self, observed: Observations, excluded: Mask, fraction: float, seed: int) -> None:
        """Draw a random run of the samples anew, neither at nor from `excluded` pixels."""
        count = self.colours.shape[2]
        first = int(np.random.default_rng(seed).integers(count)) if fraction < 1 else 0
        run = first, first + int(fraction * count)
        arguments = (self.colours, self.patterns), observed, excluded, run, seed
        in_bands(_redraw, excluded.shape, *arguments)

    def match(self, observed: Observations, limits: Array, is_grey: bool) -> tuple[Mask, Floats]:
        """Return the (H, W) raw mask, and each pixel's distance from its samples, from 0 to 1.

        `limits` is (2, H, W): the largest sums of colour and of pattern differences in a match.
        """
        shape = limits.shape[1:]
        raw, distance = np.empty(shape, np.uint8), np.empty(shape, np.float32)
        arguments = self.colours, self.patterns, observed, limits, 2 if is_grey else 1
        in_bands(_match, shape, *arguments, raw, distance)
        return raw, distance

    def update(self, observed: Observations, rules: UpdateRules, seed: int) -> None:
        """Store `observed` pixels in random samples of their own, and of their neighbours."""
        _update((self.colours, self.patterns), observed, rules, seed)


def _channel_sums(values: Array) -> Array:
    return np.asarray(cv2.transform(values.astype(np.float32), np.ones((1, 3))))


@intrinsic  # type: ignore[untyped-decorator]
def _pattern(typing_context: Any, values: Any, index: Any, centre: Any, tolerance: Any) -> Any:
    """A bit for each byte of the `index`th 16 in `values` that is over `tolerance` from `centre`.

    This is one vector comparison. Written as a loop, it is compiled to sixteen scalar ones.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 16)

        def spread(byte: Any) -> Any:
            first = builder.insert_element(vector(None), byte, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 16)(None))

        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])
        a, b = builder.load(address, align=1), spread(arguments[2])
        is_larger = builder.icmp_unsigned(">", a, b)
        gaps = builder.select(is_larger, builder.sub(a, b), builder.sub(b, a))
        differs = builder.icmp_unsigned(">", gaps, spread(arguments[3]))
        return builder.bitcast(differs, ir.IntType(16))

    return types.uint16(values, types.intp, types.uint8, types.uint8), generate


@intrinsic  # type: ignore[untyped-decorator]
def _bit_count(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@inline
def _random_bits(seed: int, index: int) -> np.uint64:
    """64 random bits (SplitMix64). They depend on no earlier call, so not on threads either."""
    bits = ((np.uint64(seed) << np.uint64(36)) + np.uint64(index)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@inline
def _below(bits: np.uint64, quarter: int, limit: int) -> int:
    """A random whole number below `limit`, from one quarter of `bits`."""
    return int(np.int64((bits >> np.uint64(16 * quarter)) & np.uint64(0xFFFF)) * limit >> 16)


@inline
def _uniform(bits: np.uint64, quarter: int) -> np.float32:
    return np.float32(_below(bits, quarter, 1 << 16)) * np.float32(2**-16)


@inline
def _gap(one: Array, other: Array) -> int:
    return int(abs(np.int64(one) - np.int64(other)))


@inline
def _clamped(index: int, size: int) -> np.uintp:
    return np.uintp(min(max(index, 0), size - 1))


@inline
def _store(samples: _Samples, y: Any, x: Any, n: int, seen: Observations, j: Any, i: Any) -> None:
    """Make the pixel seen in row `j` and column `i` sample `n` of the pixel at (`y`, `x`)."""
    for channel in range(3):
        samples[0][y, x, np.uintp(n), channel] = seen.colours[j, i, channel]
        samples[1][y, x, np.uintp(n), channel] = seen.patterns[j, i, channel]


@kernel
def _describe(top: int, bottom: int, observed: Observations) -> None:
    colours, patterns, surroundings, tolerances = observed
    values, bits, row = colours.reshape(-1), patterns.reshape(-1), colours[0].size
    for i in range(top * row, bottom * row):
        bits[i] = _pattern(surroundings, i, values[i], tolerances[values[i]])


@kernel
def _match(
    top: int,
    bottom: int,
    sample_colours: Array,
    sample_patterns: Array,
    observed: Observations,
    limits: Array,
    shift: int,
    raw: Mask,
    distance: Floats,
) -> None:
    colours, patterns, surroundings, tolerances = observed
    for row in range(top, bottom):
        y = np.uintp(row)
        for x in range(raw.shape[1]):
            colour_limit, pattern_limit = np.int64(limits[0, y, x]), np.int64(limits[1, y, x])
            place = 3 * (row * raw.shape[1] + x)
            matches, least_error, least_bits = 0, 3 * 255, 3 * 16
            for n in range(sample_colours.shape[2]):
                gaps = (
                    _gap(colours[y, x, 0], sample_colours[y, x, n, 0]),
                    _gap(colours[y, x, 1], sample_colours[y, x, n, 1]),
                    _gap(colours[y, x, 2], sample_colours[y, x, n, 2]),
                )
                if gaps[0] + gaps[1] + gaps[2] > colour_limit:  # Most foreground ends here.
                    continue
                error = bits = largest = 0
                for channel in range(3):
                    value = sample_colours[y, x, n, channel]
                    stored_pattern = sample_patterns[y, x, n, channel]
                    crossed = _pattern(surroundings, place + channel, value, tolerances[value])
                    differing = _bit_count(patterns[y, x, channel] ^ stored_pattern)
                    differing = (differing + _bit_count(crossed ^ stored_pattern)) >> 1
                    part = min(gaps[channel] + _LEVELS_PER_BIT * (differing >> shift), 255)
                    error, bits, largest = error + part, bits + differing, max(largest, part)
                is_close = (largest <= colour_limit >> 1) & (error <= colour_limit)
                if is_close & (bits <= pattern_limit):
                    matches += 1
                    least_error, least_bits = min(least_error, error), min(least_bits, bits)
                    if matches == MATCHES:
                        break
            nearest = _HALF * (least_error / _COLOUR_RANGE + least_bits / _PATTERN_RANGE)
            distance[y, x] = min(nearest + (MATCHES - matches) / MATCHES, 1)
            raw[y, x] = 255 if matches < MATCHES else 0


@kernel
def _update(samples: _Samples, observed: Observations, rules: UpdateRules, seed: int) -> None:
    height, width, count = samples[0].shape[:3]
    for y in range(height):
        for x in range(width):
            own = _random_bits(seed, 2 * (y * width + x))
            spread = _random_bits(seed, 2 * (y * width + x) + 1)
            first = _below(own, 0, count)
            for n in range(first, first + min(int(rules.own[y, x] + _uniform(own, 1)), count)):
                _store(samples, y, x, n - count if n >= count else n, observed, y, x)
            if rules.neighbour[y, x] == 0:
                continue
            dy, dx = _NEIGHBOURS[_below(spread, 0, 24 if rules.is_wide[y, x] else 8)]
            to_y, to_x = _clamped(y + dy, height), _clamped(x + dx, width)
            is_offered = _uniform(spread, 1) < rules.neighbour[y, x]
            is_wanted = _uniform(spread, 2) < rules.ghost[to_y, to_x]
            if (is_offered | is_wanted) & (rules.held[to_y, to_x] == 0):
                _store(samples, to_y, to_x, _below(spread, 3, count), observed, y, x)


@kernel
def _redraw(
    top: int,
    bottom: int,
    samples: _Samples,
    observed: Observations,
    excluded: Mask,
    run: tuple[int, int],
    seed: int,
) -> None:
    height, width, count = samples[0].shape[:3]
    for y in range(top, bottom):
        for x in range(width):
            for n in range(*run):
                draw = _random_bits(seed, (y * width + x) * count + n)
                dy, dx = _GAUSSIAN_OFFSETS[_below(draw, 2, len(_GAUSSIAN_OFFSETS))]
                from_y, from_x = _clamped(y + dy, height), _clamped(x + dx, width)
                if excluded[y, x] == 0 and excluded[from_y, from_x] == 0:
                    _store(samples, y, x, n % count, observed, from_y, from_x)
