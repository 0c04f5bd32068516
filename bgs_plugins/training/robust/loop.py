"""Training `robust` in rounds, seeded and resumable.

Each round adds roll-outs of a recent network to a window of examples, and trains on that window.
"""

import gc
import hashlib
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from itertools import repeat
from pathlib import Path
from statistics import fmean
from typing import Any

import keras
import numpy as np
from loky import cpu_count

from ...contract import model_file
from ...contract.atomic import write_whole
from ...contract.errors import InputError
from ...kernels.arrays import Image
from .batches import Batches
from .export import to_litert
from .fine_tuning import fine_tuned
from .network import build_network
from .optimiser import prepare_training
from .rollouts import STAGE_STARTS, Example
from .workers import roll_out, start_workers, validate

_PEAK_RATE, _DECAY_SHARE = 0.004, 0.4  # The rate is constant, and then falls linearly.
# The result is the mean of this share of the rounds, at the end. Each round's network has errors of
# its own on real video, and their mean has few of them.
_AVERAGED_SHARE = 0.3
_ROUND_STEPS = 1000
_STEPS_A_SCENE = 8  # So each example is seen about fifteen times, half of them mirrored.
_KEPT_ROUNDS = 10  # Their examples fill 6 GB.
_ROUNDS_AHEAD = 2  # Roll-outs start this early, so that training need not wait for them.
# Fine-tuning follows, in rounds whose steps and scenes are in proportion to the main steps.
_FINE_RATES, _STEPS_A_FINE_STEP, _SCENES_A_FINE_STEP = (0.0008, 0.0002), 50, 0.9
_FINE_SHARE = 0.8
_VALIDATION_ROUNDS, _VALIDATION_SCENES = 20, 100  # How often to score the network, and on how many.


def train(
    photos: Sequence[Image],
    out: Path,
    steps: int,
    seed: int = 0,
    report: Callable[[int], object] = lambda _: None,
    report_score: Callable[[int, float], object] = lambda steps, score: None,
) -> None:
    """Write the network to `out`. `report` is told the steps done, and `report_score` now and then
    the mean F-measure on generated validation scenes too.

    Every fifth photo is left out, for tests. A checkpoint beside `out` lets the same call carry on
    after a stop, to the same weights.
    """
    keras.utils.set_random_seed(seed)
    photos = [photo for number, photo in enumerate(photos) if number % 5 != 4]
    network, averaged = build_network(), build_network()
    prepare_training(network, _PEAK_RATE)
    variables = [*network.weights, *averaged.weights, *network.optimizer.variables]
    checkpoint = out.with_name(out.name + ".checkpoint")
    digest = hashlib.sha256(b"".join(photo.tobytes() for photo in photos)).hexdigest()
    run = {"method": "robust training", "steps": steps, "seed": seed, "photos": digest}
    # By round, the network of its roll-outs. The examples follow from these, and are not saved.
    policies = dict.fromkeys(range(_ROUNDS_AHEAD + 1), to_litert(network))
    first = _resume(checkpoint, run, variables, policies) if checkpoint.exists() else 0

    rounds, scenes = math.ceil(steps / _ROUND_STEPS), -(-min(steps, _ROUND_STEPS) // _STEPS_A_SCENE)
    rollouts: dict[int, list[Future[list[Example]]]] = {}
    workers = start_workers(photos, min(scenes, max(1, cpu_count() - 2)))
    try:
        for now in range(first, rounds):
            for each in sorted(policies.keys() - rollouts.keys()):
                numbers = range(each * scenes, (each + 1) * scenes) if each < rounds else ()
                policy = policies[each], each > _ROUNDS_AHEAD
                rollouts[each] = [workers.submit(roll_out, seed, n, *policy) for n in numbers]
            ready = (future for each in rollouts if each <= now for future in rollouts[each])
            examples = [example for future in ready for example in future.result()]
            done = min((now + 1) * _ROUND_STEPS, steps)
            batches = Batches(examples, seed, range(now * _ROUND_STEPS, done))
            remaining = (rounds - now - 0.5) / rounds
            network.optimizer.learning_rate = _PEAK_RATE * min(1, remaining / _DECAY_SHARE)
            network.fit(batches, shuffle=False, verbose=0)
            gc.collect()  # Keras's reference cycles would keep gigabytes of old examples.
            _average(averaged, network, count=now + 1 - int(rounds * (1 - _AVERAGED_SHARE)))
            policies[now + _ROUNDS_AHEAD + 1] = to_litert(network)
            policies.pop(now + 1 - _KEPT_ROUNDS, None)
            rollouts.pop(now + 1 - _KEPT_ROUNDS, None)
            if done < steps:
                _save(checkpoint, {**run, "rounds": now + 1}, variables, policies)
            report(done)
            if done == steps or (now + 1) % _VALIDATION_ROUNDS == 0:
                result = to_litert(averaged)
                if done == steps:
                    rollouts.clear()  # Fine-tuning needs the memory.
                    examples.clear()
                    result = _finished(result, workers, seed, -(-steps // _STEPS_A_FINE_STEP))
                scores = workers.map(
                    validate, range(min(_VALIDATION_SCENES, scenes)), repeat(result)
                )
                report_score(done, fmean(scores))
    finally:
        workers.shutdown(cancel_futures=True)
    write_whole(out, result)
    checkpoint.unlink(missing_ok=True)


def _finished(network: bytes, workers: Executor, seed: int, steps: int) -> bytes:
    """`network`, fine-tuned on the errors that the mean of the rounds makes."""
    numbers = range(STAGE_STARTS[-1], STAGE_STARTS[-1] + math.ceil(steps * _SCENES_A_FINE_STEP))
    rollouts = workers.map(roll_out, repeat(seed), numbers, repeat(network), repeat(True))
    examples = [each for some in rollouts for each in some]
    *_, result = fine_tuned(network, seed, steps, _FINE_RATES, _FINE_SHARE, lambda: examples)
    return result


def _average(averaged: Any, network: Any, count: int) -> None:
    """Make `averaged` the mean of `count` networks, of which `network` is the last."""
    for mean, latest in zip(averaged.weights, network.weights, strict=True):
        mean.assign_add((latest - mean) / max(count, 1))


def _save(
    checkpoint: Path, header: model_file.Header, variables: list[Any], policies: dict[int, bytes]
) -> None:
    arrays = {str(number): np.asarray(each.numpy()) for number, each in enumerate(variables)}
    arrays |= {f"policy {each}": np.frombuffer(file, np.uint8) for each, file in policies.items()}
    model_file.write(checkpoint, {**header, "policies": list(policies)}, arrays)


def _resume(
    checkpoint: Path, run: model_file.Header, variables: list[Any], policies: dict[int, bytes]
) -> int:
    """Fill `variables` and `policies`, and return the number of finished rounds."""
    with model_file.reading(checkpoint) as (header, read):
        if "policies" not in header or any(header.get(key) != value for key, value in run.items()):
            raise InputError("it is from other photos, steps or seed; delete it to start anew")
        for number, variable in enumerate(variables):
            variable.assign(read(str(number), np.asarray(variable.numpy())))
        like = np.frombuffer(policies[0], np.uint8)
        policies.clear()
        policies |= {each: read(f"policy {each}", like).tobytes() for each in header["policies"]}
        return int(header["rounds"])
