"""Playing a sequence through a method, or reading its saved masks, and scoring the result."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...contract.errors import InputError
from ...contract.masks import checked_mask
from ...kernels.arrays import Array, Floats, Mask
from ...processes.isolation import step
from ..datasets.files import DatasetError, naming
from ..datasets.levels import OPENCV_SHADOW, as_result
from ..datasets.masks import MaskReader
from ..datasets.sequence import Sequence
from ..noise import Noise
from ..scoring.accumulator import Accumulator, Scores
from ..scoring.cost import CostMeter
from ..scoring.metrics import SHADOW

OnMask = Callable[[int, Mask], None]
"""Called with each frame's number and its (H, W) mask."""

# A sequence whose masks peak at any other level uses that level for foreground.
_USUAL_PEAKS = (0, SHADOW, OPENCV_SHADOW, 255)


class LazyFrames(abc.Sequence[Any]):
    """All the frames of a sequence with their noise, as a list that reads them on demand."""

    def __init__(self, sequence: Sequence, noise: Noise) -> None:
        self._sequence, self._noise, self._numbers = sequence, noise, list(sequence.frame_files)
        self._wanted = -1
        self._reader: Iterator[tuple[int, Array]] | None = None

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        number = self._numbers[index]
        # A video is decoded forwards only, so it starts again only for an earlier frame.
        if self._reader is None or number <= self._wanted:
            self._reader = self._sequence.frames(iter(lambda: self._wanted, None))
        self._wanted = number
        step()
        return self._noise.apply(next(self._reader)[1], number)


def score_method(
    create: Callable[[], Any],
    sequence: Sequence,
    numbers: Iterable[int],
    noise: Noise,
    on_mask: OnMask,
    two_pass: bool = False,
) -> Scores:
    """Give these frames of `sequence` to a new subtractor, and score those with ground truth."""
    # The first frame is read before the meter starts, so that a decoder is not counted as memory.
    _, frames = sequence.shape, sequence.frames(numbers)
    first, meter, subtractor = next(frames), CostMeter(), create()
    if two_pass:
        subtractor.initialize(LazyFrames(sequence, noise))
    shadow = getattr(subtractor, "getShadowValue", lambda: OPENCV_SHADOW)()

    def masks() -> Iterator[tuple[int, Mask]]:
        for number, frame in chain([first], frames):
            mask = checked_mask(meter.apply(subtractor, noise.apply(frame, number)), frame)
            if shadow not in _USUAL_PEAKS:
                mask[mask == shadow] = OPENCV_SHADOW
            yield number, as_result(mask)

    scores = _score(masks(), sequence, on_mask, subtractor)
    scores["ms_per_frame"], scores["peak_memory_mb"] = meter.ms_per_frame, meter.peak_memory_mb
    return scores


def score_masks(files: Mapping[int, Path], sequence: Sequence, on_mask: OnMask) -> Scores:
    """Score the masks that another program wrote, given by frame number."""
    reader = MaskReader(files.values(), sequence.shape)
    with naming(next(iter(files.values())).parent):
        return _score(((n, reader.result(path)) for n, path in files.items()), sequence, on_mask)


def _score(
    masks: Iterable[tuple[int, Mask]], sequence: Sequence, on_mask: OnMask, subtractor: Any = None
) -> Scores:
    accumulator, peak = Accumulator(len(scored := sequence.ground_truth_files)), 0
    for number, mask in masks:
        if number in scored and sequence.boxes:
            inside = mask if sequence.outside is None else mask * ~sequence.outside
            accumulator.add_boxes(number, inside, sequence.boxes_in(number))
        elif number in scored:
            labels = sequence.ground_truth(number)
            accumulator.add(number, mask, labels, _probability(subtractor, mask))
        peak = max(peak, int(mask.max()))
        on_mask(number, mask)
    if peak not in _USUAL_PEAKS:
        raise InputError(f"its masks reach {peak}, but only 255, 1 or True is foreground")
    if not any((scores := accumulator.scores())["counts"]) and not sequence.boxes:
        folder = next(iter(scored.values())).parent
        raise DatasetError(f"every pixel in {folder} is unknown or outside the region of interest")
    return scores


def _probability(subtractor: Any, mask: Mask) -> Floats | None:
    getter = getattr(subtractor, "getForegroundProbability", None)
    if getter is None or (given := getter()) is None:
        return None
    probability = np.asarray(given, np.float32)
    if probability.shape != mask.shape or not 0 <= probability.min() <= probability.max() <= 1:
        raise InputError(f"getForegroundProbability must return {mask.shape} values from 0 to 1")
    return probability
