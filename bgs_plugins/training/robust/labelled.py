"""Training examples from a labelled sequence, as `robust` runs on it with a network."""

from collections.abc import Callable, Collection

import cv2
import numpy as np
from numpy.random import Generator

from ...algorithms.robust.features import LEVELS
from ...algorithms.robust.model import RobustModel
from ...algorithms.robust.subtractor import Robust
from ...contract.parameters import LoadedFile
from ...core.model import Model
from ...evaluation.datasets.sequence import Sequence
from ...evaluation.scoring.metrics import MOVING, SHADOW, Counts, count
from ...kernels.arrays import Array, Floats, Mask, mask_of
from ...kernels.scaling import shrink
from ...scene.view import View
from .rollouts import SIZE, Example


def run_on(
    sequence: Sequence,
    network: bytes,
    taught: Collection[int],
    scored: Collection[int],
    on_frame: Callable[[], object],
) -> tuple[list[Example], Counts]:
    """The examples of the frames that are `taught`, and the counts on those that are `scored`."""
    subtractor = _Labelled(skipCalm=False, weights=LoadedFile.of("tuning", network))
    subtractor.examples, counts = [], Counts()
    for number, frame in sequence.frames(sequence.needed):
        subtractor.labels = sequence.ground_truth(number) if number in taught else None
        mask = subtractor.apply(frame)
        if number in scored:
            counts += count(mask, sequence.ground_truth(number))
        on_frame()
    return subtractor.examples, counts


class _Labelled(Robust):
    """`robust`, which keeps an example of each frame that it is given `labels` for."""

    labels: Mask | None
    examples: list[Example]

    def on_classified(self, model: Model, view: View) -> None:
        if (labels := self.labels) is None:
            return
        assert isinstance(model, RobustModel)

        def share(chosen: Array) -> Floats:
            """Of each working pixel, in the model's coordinates: the camera may have moved."""
            picture = cv2.merge([mask_of(chosen)] * 3)
            small = shrink(np.asarray(picture, np.uint8), self.reduction(labels.shape))
            return view.in_model(small[..., 0] / np.float32(255))

        objects, known = share(labels == MOVING), share((labels == MOVING) | (labels <= SHADOW))
        # No label says where the background is stale, so the network keeps its own opinion.
        stale = (objects == 0) / (1 + np.exp(-model.stale))
        planes = np.dstack([objects / np.maximum(known, 1e-3), stale, known]).clip(0, 1)
        features = model.network.features.transpose(1, 2, 0).copy()
        padded = np.zeros((*features.shape[:2], 3), np.int8)
        padded[: len(known), : known.shape[1]] = np.rint(LEVELS * planes)
        self.examples.append(Example(features, padded))


def random_crop(rng: Generator, example: Example) -> Example:
    """A part of `example` of the training size. Half of them hold a pixel of an object."""
    rows, columns = np.maximum(np.subtract(SIZE, example.labels.shape[:2]), 0)
    lacking = (0, rows), (0, columns), (0, 0)
    if np.any(lacking):
        example = Example(
            np.pad(example.features, lacking, "edge"), np.pad(example.labels, lacking)
        )
    shape, objects = example.labels.shape[:2], np.argwhere(example.labels[..., 0])
    inside = rng.choice(objects) if len(objects) and rng.random() < 0.5 else rng.integers(shape)
    top, left = np.clip(inside - rng.integers(SIZE), 0, np.subtract(shape, SIZE))
    return Example(*(part[top : top + SIZE[0], left : left + SIZE[1]] for part in example))
