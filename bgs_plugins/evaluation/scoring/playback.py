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
from ..datasets.images import DatasetError, require_size
from ..datasets.levels import OPENCV_SHADOW, as_result
from ..datasets.masks import MaskReader
from ..datasets.sequence import Sequence
from ..noise import Noise
from .accumulator import Accumulator, Scores
from .cost import CostMeter
from .metrics import SHADOW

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
    # Both are read before the meter starts, so that a decoder is not counted as memory.
    _, frames = sequence.shape, sequence.frames(numbers)
    first = next(frames)
    meter, accumulator, peak = CostMeter(), Accumulator(len(sequence.ground_truth_files)), 0
    subtractor = create()
    if two_pass:
        subtractor.initialize(LazyFrames(sequence, noise))
    shadow = getattr(subtractor, "getShadowValue", lambda: OPENCV_SHADOW)()
    for number, frame in chain([first], frames):
        mask = checked_mask(meter.apply(subtractor, noise.apply(frame, number)), frame)
        if shadow not in _USUAL_PEAKS:
            mask[mask == shadow] = OPENCV_SHADOW
        mask = as_result(mask)
        peak = max(peak, int(mask.max()))
        if number in sequence.ground_truth_files:
            _add(accumulator, sequence, number, mask, subtractor)
        on_mask(number, mask)
    if peak not in _USUAL_PEAKS:
        raise InputError(f"its masks reach {peak}, but only 255, 1 or True is foreground")
    scores = _checked_scores(accumulator, sequence)
    scores["ms_per_frame"], scores["peak_memory_mb"] = meter.ms_per_frame, meter.peak_memory_mb
    return scores


def score_masks(files: Mapping[int, Path], sequence: Sequence, on_mask: OnMask) -> Scores:
    """Score the masks that another program wrote, given by frame number."""
    reader, accumulator, peak = MaskReader(files.values()), Accumulator(len(files)), 0
    for number, path in files.items():
        mask = reader.result(path)
        require_size(mask, path, sequence.shape, "its frame")
        _add(accumulator, sequence, number, mask)
        peak = max(peak, int(mask.max()))
        on_mask(number, mask)
    if peak not in _USUAL_PEAKS:
        folder = next(iter(files.values())).parent
        raise DatasetError(f"the masks in {folder} reach {peak}, but only 255 is foreground")
    return _checked_scores(accumulator, sequence)


def _add(
    accumulator: Accumulator, sequence: Sequence, number: int, mask: Mask, subtractor: Any = None
) -> None:
    if sequence.boxes:
        inside = mask if sequence.outside is None else mask * ~sequence.outside
        accumulator.add_boxes(number, inside, sequence.boxes_in(number))
    else:
        accumulator.add(number, mask, sequence.ground_truth(number), _probability(subtractor, mask))


def _checked_scores(accumulator: Accumulator, sequence: Sequence) -> Scores:
    scores = accumulator.scores()
    if not (sequence.boxes or any(scores["counts"])):
        folder = next(iter(sequence.ground_truth_files.values())).parent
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
