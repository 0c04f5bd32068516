"""Batches of examples."""

from collections.abc import Sequence

import keras
import numpy as np

from ...kernels.arrays import Array
from .rollouts import Example

FRAMES = 32


class Batches(keras.utils.PyDataset):  # type: ignore[misc]
    """The batches of some `steps`, each of which depends on its step and `examples` alone."""

    def __init__(self, examples: Sequence[Example], seed: int, steps: range) -> None:
        super().__init__(workers=2)
        self._examples, self._seed, self._steps = examples, seed, steps

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([self._seed, self._steps[index]])
        chosen = [self._examples[n] for n in rng.integers(len(self._examples), size=FRAMES)]
        # No feature tells left from right, so half of the frames are mirrored.
        chosen[::2] = [Example(*(part[:, ::-1] for part in each)) for each in chosen[::2]]
        features, labels = zip(*chosen, strict=True)
        return np.stack(features), np.stack(labels)
