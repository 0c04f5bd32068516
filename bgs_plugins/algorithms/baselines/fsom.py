"""FSOM (2011): a probabilistic self-organizing map for each pixel, a chain of Gaussian neurons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from ...subtractor import Learning, Subtractor
from .baseline import MIN_LEVEL, as_rows, split_row, squared_distance
from .self_organizing import SelfOrganizingSubtractor, clean_up, winning_colours

_NEURONS = 12
_VARIANCE = 3  # The field after a neuron's three colours.
_NOISE_VARIANCE, _MAX_VARIANCE = np.array([9, 25], np.float32)
_FIRST_PRIOR = 0.1
_UNIFORM_DENSITY = np.float32(255.0**-3)  # Of foreground colours.
_ORDERING_FRAMES, _ORDERING_RATE, _ORDERING_RADIUS = 100, 0.4, 1.625  # The map unfolds in these.
_RADIUS = 0.1  # Afterwards, only the winner learns.
# Where nothing happens, the prior and the moments fall for ever. These floors keep them in range.
_MIN_PRIOR, _MIN_MOMENT = np.array([1e-10, 1e-24], np.float32)
_MAX_PRIOR = np.float32(1 - 1e-6)
_MAX_EXPONENT = np.float32(80)  # 2 ** -80 is negligible even beside the smallest prior.
_ZERO, _HALF, _ONE, _LOG2_E = np.array([0, 0.5, 1, np.log2(np.e)], np.float32)
_LOG2_TWO_PI = np.float32(np.log2(2 * np.pi))

_ALL, _BUT_LAST, _BUT_FIRST = slice(None), slice(None, -1), slice(1, None)
_NEIGHBOURS = [
    ((_ALL, _BUT_LAST), (_ALL, _BUT_FIRST)),
    ((_BUT_LAST, _ALL), (_BUT_FIRST, _ALL)),
    ((_BUT_LAST, _BUT_LAST), (_BUT_FIRST, _BUT_FIRST)),
    ((_BUT_LAST, _BUT_FIRST), (_BUT_FIRST, _BUT_LAST)),
]
"""For each of four directions: the pixels that have a neighbour there, and those neighbours."""


@dataclass
class NeuronChains:
    """The maps of all pixels, and the moments of their foreground probabilities."""

    neurons: Floats = stored("neurons")  # (H, K, 4, W): a mean colour and a variance.
    winners: Array = stored("winners")  # (H, W): the last neuron that won as background.
    prior: Floats = stored("prior")  # (H, W), of foreground.
    variance: Floats = stored("variance")  # (H, W)
    covariances: Floats = stored("covariances")  # (4, H, W), with each of `_NEIGHBOURS`.
    time: int = stored("time")  # The number of the next frame, from 1.
    length: float = stored("length")  # Of the video, in frames.

    @classmethod
    def at(cls, mean: Array, variance: Array, time: int, length: float) -> Self:
        """Chains whose neurons all have (H, W, 3) `mean` and (H, W) `variance`."""
        height, width = shape = mean.shape[:2]
        neurons = np.empty((height, _NEURONS, 4, width), np.float32)
        neurons[:, :, :_VARIANCE] = mean.transpose(0, 2, 1)[:, None]
        neurons[:, :, _VARIANCE] = np.minimum(variance, _MAX_VARIANCE)[:, None]
        prior, winners = np.full(shape, _FIRST_PRIOR, np.float32), np.zeros(shape, np.uint8)
        # Equal moments count neighbours as fully correlated until there is evidence.
        moments = np.full(shape, _MIN_MOMENT), np.full((4, *shape), _MIN_MOMENT)
        return cls(neurons, winners, prior, *moments, time, float(length))

    def background(self) -> Image:
        return winning_colours(self.neurons[:, :, :_VARIANCE], self.winners)

    def rescale(self, gain: float, offset: float) -> None:
        means, variances = self.neurons[:, :, :_VARIANCE], self.neurons[:, :, _VARIANCE]
        means *= gain
        means += offset
        np.minimum(variances * gain**2, _MAX_VARIANCE, out=variances)

    def smoothed(self, posterior: Floats) -> Floats:
        """The mean of (H, W) `posterior` over 3x3 windows, weighted by correlation."""
        total, precision = posterior.copy(), 1 / np.sqrt(np.maximum(self.variance, _MIN_MOMENT))
        for covariance, (here, there) in zip(self.covariances, _NEIGHBOURS, strict=True):
            correlation = covariance[here] * precision[here] * precision[there]
            total[here] += correlation * posterior[there]
            total[there] += correlation * posterior[here]
        return np.asarray((total / 9).clip(0, 1))

    def learn(self, rows: Array, probability: Floats, winner: Array, learning: Learning) -> None:
        """Learn a frame, given each pixel's `probability` of foreground and likeliest neuron."""
        free = learning.held == 0
        self._learn_moments(probability, free * np.float32(learning.rate))
        rate, radius = learning.rate, _RADIUS
        if learning.automatic and self.time < min(_ORDERING_FRAMES, self.length):
            rate = _ORDERING_RATE * (1 - self.time / self.length)
            radius = _ORDERING_RADIUS * (1 - (self.time - 1) / self.length)
        rates = free * np.float32(rate)
        if learning.automatic:  # A caller's rate reaches objects too.
            rates *= (1 - probability) / (1 - self.prior)
        in_bands(_adapt, rates.shape, self.neurons, rows, winner, rates, np.float32(radius))
        np.copyto(self.winners, winner, where=free & (probability < _HALF))
        self.time = min(max(self.time, 1) + 1, _ORDERING_FRAMES)

    def _learn_moments(self, probability: Floats, rates: Floats) -> None:
        """Move the prior and the moments towards (H, W) `probability`, at (H, W) `rates`."""
        self.prior += rates * (probability - self.prior)
        np.clip(self.prior, _MIN_PRIOR, _MAX_PRIOR, out=self.prior)
        error = probability - self.prior
        self.variance += rates * (error * error + _MIN_MOMENT - self.variance)
        for covariance, (here, there) in zip(self.covariances, _NEIGHBOURS, strict=True):
            change = error[here] * error[there] + _MIN_MOMENT - covariance[here]
            covariance[here] += np.minimum(rates[here], rates[there]) * change


class FSOM(SelfOrganizingSubtractor[NeuronChains]):
    """A probabilistic self-organizing map a pixel (FSOM), as in its authors' code."""

    name = "fsom"
    history = Subtractor.history.with_default(100)

    def _untrained(self, image: Image) -> NeuronChains:
        return NeuronChains.at(image, np.zeros(image.shape[:2]), _ORDERING_FRAMES, np.inf)

    def _trained(self, frames: Sequence[Image], length: float) -> NeuronChains:
        mean = sum(frame.astype(np.float32) for frame in frames) / np.float32(len(frames))
        variance = sum(np.square(frame - mean) for frame in frames) / np.float32(len(frames))
        return NeuronChains.at(np.asarray(mean), np.mean(variance, axis=2), 1, length)

    def _detect(
        self, network: NeuronChains, image: Image, learning: Learning
    ) -> tuple[Mask, Floats]:
        shape, rows = image.shape[:2], as_rows(image)
        posterior, winner = np.empty(shape, np.float32), np.empty(shape, np.uint8)
        scale = np.float32(1 / learning.sensitivity)
        in_bands(_compete, shape, network.neurons, network.prior, rows, scale, posterior, winner)
        probability = network.smoothed(posterior)
        if learning.rate > 0:
            network.learn(rows, probability, winner, learning)
        return clean_up(mask_of(probability >= _HALF)), probability


@inline
def _exp2_negative(exponent: np.float32) -> np.float32:
    """2 ** -exponent within 0.001%, for an exponent of 0 or more. `exp` would not be vectorised."""
    bounded = min(exponent, _MAX_EXPONENT)
    whole = np.int32(bounded + _HALF)
    x = (np.float32(whole) - bounded) / _LOG2_E
    series = _ONE + x * np.float32(1 / 4) * (_ONE + x * np.float32(1 / 5))
    series = _ONE + x * (_ONE + x * _HALF * (_ONE + x * np.float32(1 / 3) * series))
    power = np.int32(np.int32(127 - whole) << np.int32(23)).view(np.float32)  # A float's bits.
    return np.float32(power * series) if exponent < _MAX_EXPONENT else _ZERO


@inline
def _log2_variance(variance: np.float32) -> np.float32:
    """The logarithm of a variance from 9 to 34, by its series around 16, within 0.0001."""
    z = (variance - np.float32(16)) / (variance + np.float32(16))
    series = np.float32(1 / 3) + z * z * (np.float32(1 / 5) + z * z * np.float32(1 / 7))
    return np.float32(np.float32(4) + (z + z) * _LOG2_E * (_ONE + z * z * series))


@kernel
def _compete(
    top: int,
    bottom: int,
    neurons: Floats,
    prior: Floats,
    rows: Array,
    scale: np.float32,
    posterior: Floats,
    winners: Array,
) -> None:
    """Fill in each pixel's `posterior` of foreground, and its likeliest neuron."""
    width = prior.shape[1]
    pixel, winner = np.empty((3, width), np.float32), np.zeros(width, np.int32)
    costs, best = np.empty(width, np.float32), np.zeros(width, np.float32)
    for y in range(top, bottom):
        split_row(rows[y], pixel)
        density = posterior[y]
        density[:] = _ZERO
        for k in range(_NEURONS):
            neuron = neurons[y, k]
            for x in range(width):  # A cost is minus the base-2 logarithm of a density.
                variance = neuron[_VARIANCE, x] + _NOISE_VARIANCE
                spread = np.float32(1.5) * (_LOG2_TWO_PI + _log2_variance(variance))
                square = squared_distance(pixel, neuron, x)
                costs[x] = spread + square * scale * _HALF * _LOG2_E / variance
            for x in range(width):
                density[x] += _exp2_negative(costs[x]) * np.float32(1 / _NEURONS)
            for x in range(width):
                cost, least, so_far = costs[x], best[x], winner[x]
                wins = (k == 0) | (cost < least)
                best[x], winner[x] = cost if wins else least, np.int32(k) if wins else so_far
        for x in range(width):
            foreground = prior[y, x] * _UNIFORM_DENSITY
            density[x] = foreground / (foreground + (_ONE - prior[y, x]) * density[x])
            winners[y, x] = winner[x]


@kernel
def _adapt(
    top: int,
    bottom: int,
    neurons: Floats,
    rows: Array,
    winners: Array,
    rates: Floats,
    radius: np.float32,
) -> None:
    """Move each pixel's winner, and its neighbours along the chain, towards the pixel."""
    width = rates.shape[1]
    pixel, steps = np.empty((3, width), np.float32), np.empty(width, np.float32)
    for y in range(top, bottom):
        split_row(rows[y], pixel)
        for k in range(_NEURONS):
            neuron = neurons[y, k]
            for x in range(width):
                apart = (np.float32(k) - np.float32(winners[y, x])) / radius
                steps[x] = min(rates[y, x] * _exp2_negative(apart * apart * _LOG2_E), _ONE)
            for x in range(width):
                variance = neuron[_VARIANCE, x]
                target = squared_distance(pixel, neuron, x) * np.float32(1 / 3)
                variance += steps[x] * (target + MIN_LEVEL - variance)
                neuron[_VARIANCE, x] = min(variance, _MAX_VARIANCE)
            for channel in range(3):
                for x in range(width):
                    neuron[channel, x] += steps[x] * (pixel[channel, x] - neuron[channel, x])
