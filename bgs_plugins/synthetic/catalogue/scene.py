"""What the named scenes are made of: a backdrop, and the layers that paint over it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Floats, Image, Mask
from ..actors import Actor
from ..backdrops import street
from ..effects import sensor_noise
from ..figures import Appearance, Figure, person
from ..rendering import Layer, SyntheticFrame, render

HEIGHT, WIDTH = SIZE = 240, 320
WARM_UP = 50
"""Most scenes are empty for this many frames."""
GROUND = 200
"""The row on which figures stand."""

LabelledFrame = tuple[Array, Mask]
"""A frame as the camera delivers it, and its (H, W) ground truth."""
Camera = Callable[[Iterable[SyntheticFrame]], Iterator[LabelledFrame]]

DARK_CLOTHS = (40, 36, 34), (110, 60, 40), (50, 50, 150)
_NOISE = 2.0  # Grey levels: a fair camera in daylight.


@dataclass(frozen=True)
class Backdrop:
    """What scenes play against: one picture, or footage in which no object moves."""

    footage: Sequence[Image]  # Each of SIZE, unless a scene enlarges them.
    seed: int = 1
    cloths: Sequence[tuple[int, int, int]] = (*DARK_CLOTHS, (190, 195, 200))

    @classmethod
    def drawn(cls, seed: int = 1) -> Self:
        """A generated street."""
        return cls([street(np.random.default_rng(seed), SIZE)], seed)

    @classmethod
    def of(cls, pictures: Iterable[Image], seed: int = 1) -> Self:
        """A photo, or the frames of real footage, as (H, W, 3) pictures of any size."""
        fitted = [cv2.resize(each, SIZE[::-1], interpolation=cv2.INTER_AREA) for each in pictures]
        return cls([np.asarray(each) for each in fitted], seed)

    def picture(self, index: int) -> Image:
        """The backdrop of frame `index`. Footage runs forwards and backwards, so it never jumps."""
        last = len(self.footage) - 1
        return self.footage[last - abs(last - index % (2 * last)) if last else 0]

    def rng(self, stream: int = 0) -> Generator:
        """A generator that starts the same every time."""
        return np.random.default_rng([self.seed, stream])

    def cloth(self) -> Floats:
        """Of a few everyday colours, the one that least of the figures' path looks like."""
        path = self.footage[0][GROUND - 80 : GROUND : 4, ::4].reshape(-1, 1, 3)
        cloths = np.array(self.cloths, np.float32)
        distances = np.abs(path - cloths).mean(axis=2)
        return np.asarray(cloths[np.quantile(distances, 0.25, axis=0).argmax()])

    def person(self, height: int = 80) -> Figure:
        """Someone who can be told from the backdrop."""
        return person(self.rng(1), height, Appearance(colour=self.cloth()))

    def walker(self, start: int = WARM_UP) -> Actor:
        """Someone who comes in at frame `start`, and paces to and fro at four pixels a frame."""
        turns = [(start + 20 + 60 * leg, (40, 280)[leg % 2], GROUND) for leg in range(20)]
        return Actor(self.person(), [(start, -40, GROUND), *turns])

    def noise(self, sigma: float | Callable[[int], float] = _NOISE) -> Layer:
        """The sensor's noise, of `sigma` grey levels or of `sigma(index)`."""
        return sensor_noise(self.seed, sigma)


def labelled(frames: Iterable[SyntheticFrame]) -> Iterator[LabelledFrame]:
    """A camera that changes nothing."""
    return ((frame.image, frame.ground_truth) for frame in frames)


@dataclass(frozen=True)
class Scene:
    """A sequence with exact ground truth. Iterating over it yields the same frames every time."""

    backdrop: Backdrop
    frames: int
    layers: Sequence[Layer]
    milestones: tuple[int, ...] = ()
    """The frames at which things happen, as each scene's description lists them."""
    clock: Callable[[int], int] = int
    """Frame number -> the instant that it shows."""
    camera: Camera = labelled

    def __iter__(self) -> Iterator[LabelledFrame]:
        instants = [self.clock(index) for index in range(self.frames)]
        return self.camera(render(map(self.backdrop.picture, instants), self.layers, instants))


def patch(left: float, top: float, right: float, bottom: float) -> Floats:
    """(H, W) weights: 1 in a soft-edged box whose sides are given as shares of the frame."""
    weights = np.zeros(SIZE, np.float32)
    weights[int(top * HEIGHT) : int(bottom * HEIGHT), int(left * WIDTH) : int(right * WIDTH)] = 1
    return np.asarray(cv2.GaussianBlur(weights, (0, 0), 4), np.float32)
