"""SC-SOBS (2012): spatially coherent, self-organizing background subtraction. A reconstruction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from ...subtractor import Learning, Parameter, Subtractor
from .self_organizing import SelfOrganizingSubtractor, count_in_window, to_image

_SIDE = 3  # Each pixel owns this many neurons squared.
_TRAINING_THRESHOLD, _FIRST_RATE = 1, 1  # In training, nearly every colour matches and is learnt.
_WINDOW = 5  # A pixel is coherent if most of this window matches.
_DARKEST_SHADOW, _MAX_SATURATION_GAIN = np.array([0.7, 0.1], np.float32)
_MIN_HUE_COSINE = np.float32(np.cos(np.radians(10)))
_WEIGHTS = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5]).astype(np.float32)  # Around the winner.
_OFFSET = np.float32(1e-9)  # Left to shrink towards zero, a weight becomes denormal and slow.


def to_cone(image: Image) -> Floats:
    """(H, W, 3): each pixel's place (v s cos h, v s sin h, v) in the HSV cone."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image * np.float32(1 / 255), cv2.COLOR_BGR2HSV))
    x, y = cv2.polarToCart(value * saturation, hue, angleInDegrees=True)
    return np.asarray(cv2.merge([x, y, value]), np.float32)


def from_cone(points: Floats) -> Image:
    """The image of (H, W, 3) `points` in the HSV cone."""
    x, y, value = cv2.split(points)
    saturation, hue = np.hypot(x, y) / np.maximum(value, 1e-6), np.degrees(np.arctan2(y, x)) % 360
    bgr = cv2.cvtColor(cv2.merge([hue, saturation, value]), cv2.COLOR_HSV2BGR)
    return to_image(np.asarray(bgr * 255, np.float32))


@dataclass
class NeuronMap:
    """One map of neurons in the HSV cone, in which each pixel owns a 3x3 block."""

    weights: Floats = stored("weights")  # (3H + 2, 3W + 2, 3). The margin spares bounds checks.
    winners: Array = stored("winners")  # (H, W): which of its nine neurons last learnt a pixel.

    @classmethod
    def at(cls, image: Image) -> Self:
        """The map whose neurons all lie at their pixels of (H, W, 3) `image`."""
        weights = to_cone(image).repeat(_SIDE, axis=0).repeat(_SIDE, axis=1)
        return cls(np.pad(weights, ((1, 1), (1, 1), (0, 0))), np.zeros(image.shape[:2], np.uint8))

    def background(self) -> Image:
        y, x = np.ogrid[: len(self.winners), : self.winners.shape[1]]
        dy, dx = np.divmod(self.winners % _SIDE**2, _SIDE)
        return from_cone(self.weights[_SIDE * y + dy + 1, _SIDE * x + dx + 1])

    def rescale(self, gain: float, offset: float) -> None:
        self.weights *= gain
        self.weights[..., 2] += offset / 255  # An offset changes neither hue nor chroma.

    def step(
        self, image: Image, threshold: float, rate: float, held: Mask, selective: bool
    ) -> tuple[Mask, Floats]:
        """Classify and learn. Return the (H, W) raw mask, and the winners' squared distances."""
        shape, points = image.shape[:2], to_cone(image)
        distance, winners = np.empty(shape, np.float32), np.empty(shape, np.uint8)
        is_shadow = np.empty(shape, np.bool_)
        found = distance, winners, is_shadow
        in_bands(_compete, shape, self.weights, points, np.float32(threshold), *found)
        matches = distance <= threshold
        in_image = count_in_window(np.ones(shape, np.uint8), _WINDOW)
        is_coherent = 2 * count_in_window(mask_of(matches), _WINDOW) > in_image
        if rate > 0:
            learns = (held == 0) & (matches & is_coherent if selective else True)
            _adapt(self.weights, points, winners, learns, np.float32(rate), self.winners)
        return mask_of(~(is_coherent | is_shadow)), distance


class SCSOBS(SelfOrganizingSubtractor[NeuronMap]):
    """A self-organizing map with spatial coherence (SC-SOBS), reconstructed without its paper."""

    name = "sc_sobs"
    history = Subtractor.history.with_default(20)
    threshold = Parameter(
        0.008, "The squared distance, in the HSV cone, of a pixel that matches", low=1e-6, high=5
    )

    def _untrained(self, image: Image) -> NeuronMap:
        return NeuronMap.at(image)

    def _trained(self, frames: Sequence[Image], length: float) -> NeuronMap:
        network, held = NeuronMap.at(frames[0]), np.zeros(frames[0].shape[:2], np.uint8)
        rates = np.linspace(_FIRST_RATE, 1 / self.history, len(frames), endpoint=False)
        for frame, rate in zip(frames, rates, strict=True):
            network.step(frame, _TRAINING_THRESHOLD, rate, held, selective=True)
        return network

    def _detect(self, network: NeuronMap, image: Image, learning: Learning) -> tuple[Mask, Floats]:
        threshold = self.threshold * learning.sensitivity
        selective = learning.automatic  # A caller's rate reaches objects too.
        mask, distance = network.step(image, threshold, learning.rate, learning.held, selective)
        return np.asarray(cv2.medianBlur(mask, 3)), distance / (distance + np.float32(threshold))


@inline
def _neuron(weights: Floats, y: int, x: int, k: int) -> tuple[np.float32, np.float32, np.float32]:
    neuron = weights[np.uintp(_SIDE * y + k // _SIDE + 1), np.uintp(_SIDE * x + k % _SIDE + 1)]
    return neuron[0], neuron[1], neuron[2]


@kernel
def _compete(
    top: int,
    bottom: int,
    weights: Floats,
    points: Floats,
    threshold: np.float32,
    distance: Floats,
    winners: Array,
    is_shadow: Array,
) -> None:
    """Find each pixel's nearest neuron, and whether an unmatched pixel is a shadow on that."""
    for y in range(top, bottom):
        for x in range(points.shape[1]):
            a, b, value = points[y, x, 0], points[y, x, 1], points[y, x, 2]
            nearest, winner = np.float32(1e30), 0
            for k in range(_SIDE * _SIDE):
                own_a, own_b, lit = _neuron(weights, y, x, k)
                square = np.square(a - own_a) + np.square(b - own_b) + np.square(value - lit)
                winner, nearest = k if square < nearest else winner, min(square, nearest)
            distance[y, x], winners[y, x], is_shadow[y, x] = nearest, winner, False
            if nearest > threshold:
                own_a, own_b, lit = _neuron(weights, y, x, winner)
                chroma, lit_chroma = np.sqrt(a * a + b * b), np.sqrt(own_a**2 + own_b**2)
                is_shadow[y, x] = (
                    _DARKEST_SHADOW * lit <= value <= lit
                    and chroma * lit - lit_chroma * value <= _MAX_SATURATION_GAIN * value * lit
                    and a * own_a + b * own_b >= _MIN_HUE_COSINE * chroma * lit_chroma
                )


@kernel
def _adapt(
    weights: Floats,
    points: Floats,
    winners: Array,
    learns: Array,
    rate: np.float32,
    last_winners: Array,
) -> None:
    """Move the 3x3 neurons around each winner. Windows overlap, so pixels go in reading order."""
    for y in range(points.shape[0]):
        for x in range(points.shape[1]):
            if not learns[y, x]:
                continue
            winner = last_winners[y, x] = winners[y, x]
            top, left = _SIDE * y + winner // _SIDE, _SIDE * x + winner % _SIDE
            point = points[y, x, 0] + _OFFSET, points[y, x, 1] + _OFFSET, points[y, x, 2] + _OFFSET
            for dy in range(3):
                for dx in range(3):
                    neuron = weights[np.uintp(top + dy), np.uintp(left + dx)]
                    for axis in range(3):
                        neuron[axis] += rate * _WEIGHTS[dy, dx] * (point[axis] - neuron[axis])
