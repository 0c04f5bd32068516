"""Batches of examples: whole frames, and crops like the windows that the network meets in use."""

from typing import NamedTuple

import keras
import numpy as np

from ...kernels.arrays import Array
from .rollouts import SIZE, Example

_FRAMES = 16  # A batch has as many pixels as this many whole frames.
_CROPS = (32, 32), (48, 48), (80, 64)  # A window is seen in the first that holds it.
_TURNS = SIZE, _CROPS[0], SIZE, _CROPS[1], SIZE, _CROPS[2]


class Crop(NamedTuple):
    """A place in an example."""

    example: int
    top: int
    left: int


class Batches(keras.utils.PyDataset):  # type: ignore[misc]
    """The batches of some `steps`, each of which depends on its step and `examples` alone."""

    def __init__(self, examples: list[Example], seed: int, steps: range) -> None:
        super().__init__(workers=3)
        self.examples, self._seed, self._steps = examples, seed, steps
        self._crops: dict[tuple[int, int], list[Crop]] = {size: [] for size in _CROPS}
        self._crops[SIZE] = [Crop(number, 0, 0) for number in range(len(examples))]
        for number, example in enumerate(examples):
            for rows, columns in example.windows:
                tall, wide = rows.stop - rows.start, columns.stop - columns.start
                if size := next((s for s in _CROPS if tall <= s[0] and wide <= s[1]), None):
                    top, left = map(_centred, (rows, columns), size, SIZE)
                    self._crops[size].append(Crop(number, top, left))

    def __len__(self) -> int:
        return len(self._steps)

    def choose(self, index: int) -> tuple[tuple[int, int], list[Crop]]:
        """The size and the places of a batch's crops."""
        size = _TURNS[index % len(_TURNS)]
        crops, count = self._crops[size] or self._crops[SIZE], _FRAMES * SIZE[0] * SIZE[1]
        rng = np.random.default_rng([self._seed, self._steps[index]])
        return size, [crops[n] for n in rng.integers(len(crops), size=count // (size[0] * size[1]))]

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        (tall, wide), crops = self.choose(index)
        places = [(self.examples[n], np.s_[y : y + tall, x : x + wide]) for n, y, x in crops]
        # No feature tells left from right, so every other turn of the sizes is mirrored.
        mirror = np.s_[:, :: (-1) ** (index // len(_TURNS))]
        features = np.stack([example.features[place][mirror] for example, place in places])
        return features, np.stack([example.labels[place][mirror] for example, place in places])


def _centred(side: slice, length: int, limit: int) -> int:
    return int(min(max((side.start + side.stop - length) // 2, 0), limit - length))
