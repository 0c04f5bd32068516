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
from .rollouts import Example, rollout

MIN_LABELS = 5
"""A sequence needs this many masks that show an object. One in this many is held back."""
_MAX_TAUGHT = 200  # Frames in all, evenly spread. More would fill the memory and add little.
# Each round runs the latest network on the sequences, and so meets the errors that tuning brings.
_RATES, _ROUND_STEPS = (0.001, 0.0004), 150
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
        from .batches import Batches
        from .export import load_weights, to_litert
        from .network import build_network
        from .optimiser import build_trainer

        load_weights(network := build_network(), shipped)
        trainer, rng = build_trainer(network, _RATES[0]), np.random.default_rng(seed)
    for number, trainer.optimizer.learning_rate in enumerate(_RATES):
        crops = [random_crop(rng, labelled[n]) for n in rng.integers(len(labelled), size=_CROPS)]
        steps = range(number * _ROUND_STEPS, (number + 1) * _ROUND_STEPS)
        trainer.fit(Batches(crops + generated.result(), seed, steps), shuffle=False, verbose=0)
        more, after = run(tuned := to_litert(network))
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
    if len(showing) < MIN_LABELS:
        raise InputError(
            f"tuning needs {MIN_LABELS} masks that show an object, and {sequence.name} has "
            f"{len(showing)}; about twenty work well"
        )
    held_back = set(showing[MIN_LABELS // 2 :: MIN_LABELS])
    return set(spread) - held_back, held_back


def _generated_examples(seed: int, network: bytes) -> list[Example]:
    """These keep what the user's frames may not show, such as ghosts, lamps and small objects."""
    photos = [street(np.random.default_rng([seed, number]), (384, 512)) for number in range(4)]
    return [each for n in range(_SCENES) for each in rollout(seed, n, photos, network, True)]
