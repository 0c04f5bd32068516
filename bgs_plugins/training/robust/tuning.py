"""Fine-tuning `robust`'s network on a few labelled frames of a user's own camera."""

import itertools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...algorithms.robust.weights import chosen_network
from ...contract.atomic import write_whole
from ...contract.errors import InputError
from ...evaluation.datasets import find_sequences
from ...evaluation.datasets.sequence import Sequence
from ...evaluation.scoring.metrics import MOVING
from ...synthetic.backdrops import street
from ..preparation import prepare
from .labelled import random_crop, run_on
from .rollouts import STAGE_STARTS, Example, rollout

MIN_LABELS = 5
"""A sequence needs this many masks. One in this many is held back."""
_MIN_SHOWING = 2  # Masks that show an object: one to train on, and one to hold back.
_MAX_TAUGHT = 200  # Frames in all, evenly spread. More would fill the memory and add little.
# Each round runs the latest network on the sequences, and so meets the errors that tuning brings.
_RATES, _ROUND_STEPS = (0.001, 0.0004), 150
_SHARE = 0.6  # With more, frames that show few objects cost the network its large ones.
_CROPS = 1000  # Of labelled frames in a round. Generated examples are about as many.
_SCENES = 50

PathLike = str | os.PathLike[str]


class Tuning(NamedTuple):
    """The result of `tune`: mean F-measures over the sequences, on the frames held back."""

    before: float
    after: float
    held_back: int
    """How many frames those are."""

    @property
    def has_helped(self) -> bool:
        """Whether the tuned network was written. Otherwise the file holds the shipped one."""
        return self.after > self.before


def tune(
    sequences: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    truth: PathLike | None = None,
    first_frame: int | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Tuning:
    """Fine-tune the shipped network on labelled `sequences`, and write it to `out` for `weights=`.

    They are found as `compare` finds them, and only a few of their frames need masks.
    """
    paths = [sequences] if isinstance(sequences, str | os.PathLike) else sequences
    found = [each for path in paths for each in find_sequences(path, truth, first_frame)]
    if not found:
        raise InputError("tuning needs at least one labelled sequence")
    prepare(Path(out), force)
    splits = [_split(each, max(_MAX_TAUGHT // len(found), MIN_LABELS)) for each in found]
    total = (len(_RATES) + 1) * sum(len(each.needed) for each in found)
    done, shipped = itertools.count(1), chosen_network("")

    def run(network: bytes) -> tuple[list[Example], float]:
        results = [
            run_on(each, network, *split, lambda: progress(next(done), total))
            for each, split in zip(found, splits, strict=True)
        ]
        examples = [example for some, _ in results for example in some]
        return examples, fmean(counts.f_measure for _, counts in results)

    with ThreadPoolExecutor(1) as pool:
        generated = pool.submit(_generated_examples, seed, shipped)
        labelled, before = run(shipped)
        if not labelled:
            raise InputError("no labelled frame could be compared with the background")
        from .fine_tuning import fine_tuned

    rng = np.random.default_rng(seed)

    def examples() -> list[Example]:
        chosen = rng.integers(len(labelled), size=_CROPS)
        return [random_crop(rng, labelled[number]) for number in chosen] + generated.result()

    for tuned in fine_tuned(shipped, seed, _ROUND_STEPS, _RATES, _SHARE, examples):
        more, after = run(tuned)
        labelled += more
    result = Tuning(before, after, sum(len(held_back) for _, held_back in splits))
    write_whole(Path(out), tuned if result.has_helped else shipped)
    return result


def _split(sequence: Sequence, most: int) -> tuple[set[int], set[int]]:
    """The frames to train on, and those to hold back."""
    if sequence.boxes:
        raise InputError(f"{sequence.name} is labelled with boxes, and tuning needs masks")
    numbers = list(sequence.ground_truth_files)
    spread = numbers[:: -(-len(numbers) // most)]
    showing = [number for number in spread if MOVING in sequence.ground_truth(number)]
    if len(spread) < MIN_LABELS or len(showing) < _MIN_SHOWING:
        raise InputError(
            f"tuning needs {MIN_LABELS} masks, of which {_MIN_SHOWING} show an object, and "
            f"{sequence.name} has {len(spread)} and {len(showing)}; about twenty work well"
        )
    # The first frame to be held back shows an object, and empty ones show what is falsely found.
    held_back = set([*showing, *sorted(set(spread) - set(showing))][1::MIN_LABELS])
    return set(spread) - held_back, held_back


def _generated_examples(seed: int, network: bytes) -> list[Example]:
    """These keep what the user's frames may not show, such as ghosts, lamps and small objects."""
    photos = [street(np.random.default_rng([seed, number]), (384, 512)) for number in range(4)]
    numbers = range(STAGE_STARTS[-1], STAGE_STARTS[-1] + _SCENES)
    return [each for n in numbers for each in rollout(seed, n, photos, network, True)]
