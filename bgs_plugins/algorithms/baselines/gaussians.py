"""The textbook Gaussian models of a pixel's BGR colour: a single one, and a mixture.

A model is an (H, K, FIELDS, W) array, so that each field of each of a row's K Gaussians is
contiguous and the kernels work on many pixels at once. One variance covers all three channels:
it is the expected squared length of the colour difference.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from .baseline import MIN_LEVEL, as_rows, split_row, squared_distance

FIELDS = 5
BLUE, GREEN, RED, VARIANCE, WEIGHT = range(FIELDS)
# These are the limits of BGSLibrary, whose masks these methods reproduce.
NEW_VARIANCE, SMALLEST_VARIANCE, LARGEST_VARIANCE = np.array([36, 4, 180], np.float32)

_ZERO, _HALF, _ONE, _WHITE, _HUGE = np.array([0, 0.5, 1, 255, 1e20], np.float32)
_MAX_LOG_ODDS = np.float32(8)  # Log-odds run from minus this, at a perfect match, to plus this.
_MIN_WEIGHT = np.float32(1e-15)  # Left to shrink towards zero, a weight becomes denormal and slow.


class MixtureRules(NamedTuple):
    """How a mixture classifies and learns. Distances are squared, and counted in variances."""

    threshold: np.float32
    """The distance from every background Gaussian beyond which a pixel is foreground."""
    match_threshold: np.float32
    """The distance within which a Gaussian learns a pixel."""
    background_ratio: np.float32
    """The background is the first Gaussians that together reach this weight."""
    complexity_prior: np.float32
    """Each Gaussian loses this much weight, times the rate, with every frame."""
    favour_narrow: bool
    """Whether Gaussians rank by weight over deviation; otherwise by weight."""


@dataclass
class Gaussians:
    """K Gaussians for each pixel."""

    model: Floats = stored("gaussians")  # (H, K, FIELDS, W)

    @classmethod
    def start(cls, image: Image, count: int) -> Self:
        """Room for `count` Gaussians a pixel, of which the first lies at (H, W, 3) `image`."""
        height, width = image.shape[:2]
        model = np.zeros((height, count, FIELDS, width), np.float32)
        model[:, 0, :VARIANCE] = image.transpose(0, 2, 1)
        model[:, :, VARIANCE] = NEW_VARIANCE
        model[:, 0, WEIGHT] = 1
        return cls(model)

    def step_single(self, image: Image, held: Mask, rate: float, threshold: float) -> Floats:
        """Return (H, W) log-odds from the first Gaussian, which then learns where not `held`."""
        numbers, log_odds = (np.float32(rate), np.float32(threshold)), np.empty(held.shape, "f")
        in_bands(_step_single, image.shape, self.model, as_rows(image), held, *numbers, log_odds)
        return log_odds

    def step_mixture(self, image: Image, held: Mask, rate: float, rules: MixtureRules) -> Floats:
        """Return (H, W) log-odds from the mixtures, which then learn where not `held`."""
        numbers, log_odds = (np.float32(rate), rules), np.empty(held.shape, "f")
        in_bands(_step_mixture, image.shape, self.model, as_rows(image), held, *numbers, log_odds)
        return log_odds

    def background(self) -> Image:
        """The (H, W, 3) means of the heaviest Gaussians."""
        image = np.empty((*self.model.shape[::3], 3), np.uint8)
        in_bands(_heaviest_means, image.shape, self.model, as_rows(image))
        return image

    def rescale(self, gain: float, offset: float) -> None:
        """Change the model as if every image so far had been `gain * image + offset`."""
        means, variances = self.model[:, :, :VARIANCE], self.model[:, :, VARIANCE]
        means *= gain
        means += offset
        np.clip(variances * gain**2, SMALLEST_VARIANCE, LARGEST_VARIANCE, out=variances)


@inline
def _to_log_odds(distance: np.float32, threshold: np.float32) -> np.float32:
    """A bounded stand-in for log(distance / threshold), with the same sign."""
    return _MAX_LOG_ODDS * (distance - threshold) / (distance + threshold)


@inline
def _learnt_variance(variance: np.float32, square: np.float32, step: np.float32) -> np.float32:
    return min(max(variance + step * (square - variance), SMALLEST_VARIANCE), LARGEST_VARIANCE)


@kernel
def _step_single(
    top: int,
    bottom: int,
    model: Floats,
    rows: Array,
    held: Mask,
    rate: np.float32,
    threshold: np.float32,
    log_odds: Floats,
) -> None:
    for y in range(top, bottom):
        row, gaussian, row_held, row_log_odds = rows[y], model[y, 0], held[y], log_odds[y]
        for x in range(len(row_held)):  # With `split_row`, this would take twice as long.
            blue = max(np.float32(row[3 * x]), MIN_LEVEL) - gaussian[BLUE, x]
            green = max(np.float32(row[3 * x + 1]), MIN_LEVEL) - gaussian[GREEN, x]
            red = max(np.float32(row[3 * x + 2]), MIN_LEVEL) - gaussian[RED, x]
            square, variance = blue * blue + green * green + red * red, gaussian[VARIANCE, x]
            row_log_odds[x] = _to_log_odds(square, threshold * variance)
            step = _ZERO if row_held[x] else rate
            gaussian[BLUE, x] += step * blue
            gaussian[GREEN, x] += step * green
            gaussian[RED, x] += step * red
            gaussian[VARIANCE, x] = _learnt_variance(variance, square, step)


@kernel
def _step_mixture(
    top: int,
    bottom: int,
    model: Floats,
    rows: Array,
    held: Mask,
    rate: np.float32,
    rules: MixtureRules,
    log_odds: Floats,
) -> None:
    # Each row takes several short loops, because the compiler vectorises only simple ones.
    count, width = model.shape[1], model.shape[3]
    colour, ranks = np.empty((3, width), np.float32), np.empty((count, width), np.float32)
    rates, matched = np.empty(width, np.float32), np.empty(width, np.int32)
    squares, distances = np.empty_like(ranks), np.empty_like(ranks)
    scratch, steps = np.empty_like(rates), np.empty_like(rates)
    for y in range(top, bottom):
        row_held, mixture = held[y], model[y]
        split_row(rows[y], colour)
        for x in range(width):
            rates[x] = _ZERO if row_held[x] else rate
        for k in range(count):
            gaussian = mixture[k]
            for x in range(width):
                squares[k, x] = squared_distance(colour, gaussian, x)
            for x in range(width):
                weight, variance = gaussian[WEIGHT, x], gaussian[VARIANCE, x]
                distances[k, x] = squares[k, x] / variance
                ranks[k, x] = weight * weight / variance if rules.favour_narrow else weight
        _classify(mixture, distances, ranks, rules, log_odds[y], scratch)
        _find_matches(distances, ranks, rules.match_threshold, matched, scratch)
        _learn(mixture, colour, squares, rates, rules.complexity_prior, matched, scratch, steps)


@inline
def _classify(
    mixture: Floats,
    distances: Floats,
    ranks: Floats,
    rules: MixtureRules,
    log_odds: Floats,
    weight_ahead: Floats,
) -> None:
    """Fill `log_odds` from the nearest of the Gaussians that make up the background.

    The Gaussians are never sorted: comparing ranks does the same without moving any.
    """
    count, width = ranks.shape
    log_odds[:] = _HUGE
    for k in range(count):
        weight_ahead[:] = _ZERO
        for other in range(count):
            for x in range(width):
                rank, other_rank = ranks[k, x], ranks[other, x]
                ahead = (other_rank > rank) | ((other_rank == rank) & (other < k))
                weight_ahead[x] += mixture[other, WEIGHT, x] * np.float32(ahead)
        for x in range(width):
            distance = distances[k, x]
            is_background = (ranks[k, x] > 0) & (weight_ahead[x] < rules.background_ratio)
            log_odds[x] = min(log_odds[x], distance if is_background else _HUGE)
    for x in range(width):
        log_odds[x] = _to_log_odds(log_odds[x], rules.threshold)


@inline
def _find_matches(
    distances: Floats, ranks: Floats, threshold: np.float32, matched: Array, best: Floats
) -> None:
    """Fill `matched` with the top-ranked Gaussian that matches, or else K plus the last-ranked."""
    count, width = ranks.shape
    best[:] = _HUGE
    for k in range(count):
        for x in range(width):
            rank, lowest, so_far = ranks[k, x], best[x], matched[x]
            matched[x] = np.int32(count + k) if rank <= lowest else so_far
            best[x] = min(rank, lowest)
    best[:] = _ZERO
    for k in range(count):
        for x in range(width):
            rank, highest, so_far = ranks[k, x], best[x], matched[x]
            is_better = (distances[k, x] < threshold) & (rank > highest)
            matched[x] = np.int32(k) if is_better else so_far
            best[x] = rank if is_better else highest


@inline
def _learn(
    mixture: Floats,
    colour: Floats,
    squares: Floats,
    rates: Floats,
    prior: np.float32,
    matched: Array,
    total: Floats,
    steps: Floats,
) -> None:
    """Move each pixel's `matched` towards its colour, or replace it if `matched` is K or more."""
    count, width = squares.shape
    total[:] = _ZERO
    for k in range(count):
        for x in range(width):
            rate, weight = rates[x], mixture[k, WEIGHT, x]
            replaced = (matched[x] == count + k) & (rate > 0)
            gained = rate if (matched[x] == k) | replaced else _ZERO
            weight = gained + (_ZERO if replaced else weight - rate * (weight + prior))
            weight = weight if weight > _MIN_WEIGHT else _ZERO
            mixture[k, WEIGHT, x] = weight
            steps[x] = min(gained / max(weight, _MIN_WEIGHT), _ONE)
        for channel in range(3):
            for x in range(width):
                mixture[k, channel, x] += steps[x] * (colour[channel, x] - mixture[k, channel, x])
        for x in range(width):
            square = NEW_VARIANCE if matched[x] >= count else squares[k, x]
            mixture[k, VARIANCE, x] = _learnt_variance(mixture[k, VARIANCE, x], square, steps[x])
        for x in range(width):
            total[x] += mixture[k, WEIGHT, x]
    for x in range(width):
        scale = _ONE / max(total[x], _MIN_WEIGHT)
        total[x] = scale if rates[x] > 0 else _ONE
    for k in range(count):
        for x in range(width):
            mixture[k, WEIGHT, x] *= total[x]


@kernel
def _heaviest_means(top: int, bottom: int, model: Floats, rows: Array) -> None:
    width = model.shape[3]
    heaviest = np.empty((FIELDS, width), np.float32)
    for y in range(top, bottom):
        heaviest[WEIGHT] = -1
        for k in range(model.shape[1]):
            gaussian = model[y, k]
            for field in (BLUE, GREEN, RED, WEIGHT):
                for x in range(width):
                    new, old = gaussian[field, x], heaviest[field, x]
                    heaviest[field, x] = new if gaussian[WEIGHT, x] > heaviest[WEIGHT, x] else old
        row = rows[y]
        for x in range(width):
            for channel in range(3):
                level = min(max(heaviest[channel, x] + _HALF, _ZERO), _WHITE)
                row[3 * x + channel] = np.int32(level)
