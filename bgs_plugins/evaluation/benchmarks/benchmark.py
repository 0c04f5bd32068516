"""A benchmark: methods x conditions, as records and as tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product

import cv2
import numpy as np

from ...contract.errors import InputError, unknown_name
from ...processes.pool import WorkerPool
from ...spec import Spec
from ..report.table import LOWER, Column, Table
from ..results import Record
from . import overheads
from .timing import OUTPUTS, Condition, TimedRun, time_in_turn
from .timing_footage import CAMERAS, LAYOUTS, Footage, Size

_COLUMNS = {
    "median_ms": Column("Median ms", ".2f", LOWER),
    "p99_ms": Column("99th ms", ".2f", LOWER),
    "times_mog2": Column("x MOG2", ".2f", LOWER),
    "peak_memory_mb": Column("Peak MB", ".0f", LOWER),
    "speed_up": Column("Speed-up", ".2f"),
    "same_masks": Column("Same masks"),
    "save_ms": Column("Save ms", ".0f", LOWER),
    "load_ms": Column("Load ms", ".0f", LOWER),
    "file_mb": Column("File MB", ".1f", LOWER),
    "start_s": Column("Start s", ".2f", LOWER),
    "first_start_s": Column("First start s", ".1f", LOWER),
}


def conditions(
    sizes: Sequence[Size],
    layouts: Sequence[str],
    outputs: Sequence[str],
    threads: Sequence[int],
    streams: Sequence[int],
    cameras: Sequence[str] = ("fixed",),
) -> list[Condition]:
    """Every combination, except that threads and streams each vary with the other at its least."""
    choices = (
        ("layout", layouts, LAYOUTS),
        ("output", outputs, OUTPUTS),
        ("camera", cameras, CAMERAS),
    )
    for kind, names, known in choices:
        if unknown := [name for name in names if name not in known]:
            raise unknown_name(kind, unknown[0], known)
    threads = [cv2.getNumThreads() if count < 0 else max(count, 1) for count in threads]
    parallelism = [(count, min(streams)) for count in sorted(threads)]
    parallelism += [(min(threads), count) for count in sorted(streams)]
    combinations = (
        Condition(size, layout, output, *parallel, camera)
        for camera, size, layout in product(cameras, sizes, layouts)
        for output, parallel in product(outputs, parallelism)
    )
    return list(dict.fromkeys(combinations))


@dataclass(frozen=True)
class Benchmark:
    """What to measure."""

    specs: Sequence[Spec]
    footage: Footage
    conditions: Sequence[Condition]
    cpu_time: bool = False
    """Count processor time, which other programs disturb less, in place of time passed."""
    memory: bool = True
    save_and_load: bool = False
    start_up: bool = False

    def __post_init__(self) -> None:
        if self.cpu_time and any(one.threads * one.streams > 1 for one in self.conditions):
            raise InputError("processor time cannot show a gain from threads or streams")

    def run(
        self, on_frames: Callable[[int], None] = lambda count: None
    ) -> Iterator[tuple[Table, list[Record]]]:
        """Yield each condition's table and records, for MOG2 and for each method."""
        serial: dict[Condition, list[TimedRun]] = {}
        with WorkerPool(overheads.__name__) as pool:
            for condition in self.conditions:
                images = self.footage.at(condition.size, condition.camera)
                runs = time_in_turn(self.specs, images, condition, self.cpu_time, on_frames)
                alone = serial.setdefault(replace(condition, threads=1, streams=1), runs)
                records = []
                for run, before in zip(runs, alone, strict=True):
                    record = _record(run, condition, runs[0], None if before is run else before)
                    records.append(record | self._overheads(run, condition, pool))
                    run.subtractors.clear()
                clock = "Processor time" if self.cpu_time else "Time"
                note = f"{clock} per frame, over {len(runs[0].ms)} frames after a warm-up."
                yield replace(Table.of(str(condition), records, _COLUMNS), note=note), records

    def _overheads(self, run: TimedRun, condition: Condition, pool: WorkerPool) -> Record:
        found: Record = {}
        if self.memory:
            images = self.footage.at(condition.size, condition.camera)
            found["peak_memory_mb"] = overheads.peak_memory_mb(run, condition, images, pool)
        if self.save_and_load:
            found |= overheads.save_and_load(run.subtractors[0], self.cpu_time)
        if self.start_up:
            found |= overheads.start_up(run.spec, condition, self.cpu_time)
        return found


def _record(run: TimedRun, condition: Condition, mog2: TimedRun, before: TimedRun | None) -> Record:
    """`before` is the same method on the fewest threads and streams, unless `run` is that."""
    (median, p99), settings = np.percentile(run.ms, (50, 99)).tolist(), asdict(condition)
    return {
        "method": run.spec.label if run.spec else "cv2 MOG2",
        **dict(zip(("width", "height"), settings.pop("size"), strict=True)),
        **settings,
        "frames": len(run.ms),
        "median_ms": median,
        "p99_ms": p99,
        # Some systems' processor clocks tick too slowly to see a small frame.
        "times_mog2": median / usual if (usual := float(np.median(mog2.ms))) else None,
        "peak_memory_mb": None,
        "speed_up": before and before.batch_ms / run.batch_ms,
        "same_masks": before and len({*before.checksums, *run.checksums}) == 1,
    }
