"""What a method costs apart from its time per frame: memory, saving and start-up."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from timeit import timeit
from typing import Any

import cv2
import numpy as np

from ... import registry
from ...contract.errors import InputError
from ...kernels.arrays import Image
from ...processes.isolation import step
from ...processes.pool import WorkerPool
from ...spec import Spec
from ...subtractor import Subtractor
from ..scoring.cost import clock
from .timing import OUTPUTS, Condition, TimedRun

_CORNER = np.s_[:64, :64]  # Enough of a frame to load the kernels, at no cost in memory.
_MEMORY_IMAGES, _MEMORY_FRAMES = 4, 12

# Several frames, because the first mask is empty and needs few of a method's kernels.
_FIRST_MASKS = """
import sys, cv2, numpy
cv2.setNumThreads(1)
if spec := sys.argv[3]:
    from bgs_plugins.spec import parse_spec
    subtractor = parse_spec(spec).create()
else:
    subtractor = cv2.createBackgroundSubtractorMOG2()
frame = numpy.full((int(sys.argv[2]), int(sys.argv[1]), 3), 100, numpy.uint8)
for left in range(0, 24, 8):
    frame[:16, left : left + 8] = 250
    subtractor.apply(frame)
"""
_HELP = "from bgs_plugins.cli.main import main; main()"


def peak_memory_mb(
    run: TimedRun, condition: Condition, images: Iterable[Image], pool: WorkerPool
) -> float | None:
    """How far one subtractor makes a fresh process grow, beyond its libraries and kernels."""
    with tempfile.TemporaryDirectory(prefix="bgs-") as folder:
        # Sent with the task, the images would raise the process's peak before it is measured.
        np.save(file := Path(folder, "images.npy"), list(islice(images, _MEMORY_IMAGES)))
        task = partial(_growth, run.spec, replace(condition, streams=1), file)
        return pool.require(task, f"measuring {run.spec}'s memory")


def _growth(spec: Spec | None, condition: Condition, file: Path) -> float | None:
    cv2.setNumThreads(condition.threads)
    images, small = np.load(file), TimedRun(spec, condition, cpu_time=True)
    frames = list(islice(cycle(map(small.frame_for, images)), _MEMORY_FRAMES))
    small.take([frame[_CORNER] for frame in frames])
    run = TimedRun(spec, condition, cpu_time=True)
    for frame in frames:
        run.meter.apply(run.subtractors[0], frame, OUTPUTS[condition.output])
        step()
    return run.meter.peak_memory_mb


def save_and_load(subtractor: Any, cpu_time: bool) -> dict[str, float | None]:
    """The times to save a model and to load it, and the file's size; None if it has no file."""
    if not isinstance(subtractor, Subtractor):
        return dict.fromkeys(("save_ms", "load_ms", "file_mb"))
    with tempfile.TemporaryDirectory(prefix="bgs-") as folder:
        file, now = Path(folder, "model.npz"), clock(cpu_time)
        return {
            "save_ms": 1000 * timeit(lambda: subtractor.save(file), timer=now, number=1),
            "load_ms": 1000 * timeit(lambda: registry.load(file), timer=now, number=1),
            "file_mb": file.stat().st_size / 1e6,
        }


def start_up(spec: Spec | None, condition: Condition, cpu_time: bool) -> dict[str, float | None]:
    """Seconds from starting Python to the third mask: with nothing compiled, and once it is."""
    arguments = _FIRST_MASKS, *map(str, condition.size), str(spec or "")
    with tempfile.TemporaryDirectory(prefix="bgs-") as folder:
        return {
            key: _python_seconds(arguments, cpu_time, NUMBA_CACHE_DIR=folder)
            for key in ("first_start_s", "start_s")
        }


def help_seconds(cpu_time: bool) -> float:
    """How long `bgs --help` takes."""
    return _python_seconds((_HELP, "--help"), cpu_time)


def _python_seconds(arguments: tuple[str, ...], cpu_time: bool, **environment: str) -> float:
    # The third and fourth of `os.times` are the children's processor time.
    now: Callable[[], float] = (lambda: sum(os.times()[2:4])) if cpu_time else clock(False)
    command, start = [sys.executable, "-P", "-c", *arguments], now()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"start-up cannot be timed in a fresh Python: {reason}")
    return now() - start
