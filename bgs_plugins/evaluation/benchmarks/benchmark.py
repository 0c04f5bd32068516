"""A benchmark: methods x conditions, as records and as tables."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np

from ... import registry
from ...contract.errors import InputError, unknown_name
from ...processes.isolation import Failure
from ...processes.pool import WorkerPool
from ...spec import Spec
from ..report.tables import Column, Entry, Table
from ..results import Record
from . import overheads
from .timing import OUTPUTS, Condition, TimedRun, time_in_turn
from .timing_footage import LAYOUTS, Footage, Size

_SUBSENSE = "bgslibrary.SuBSENSE"
_MAX_PIXELS_FOR_SUBSENSE = 640 * 480  # Beyond this it takes minutes, so it has to be asked for.
_MEMORY_IMAGES, _MEMORY_FRAMES = 4, 12
_TIMEOUT = 600

# Record key, heading and format.
_COLUMNS = (
    ("median_ms", "Median ms", ".2f"),
    ("p99_ms", "99th ms", ".2f"),
    ("times_mog2", "x MOG2", ".2f"),
    ("peak_memory_mb", "Peak MB", ".0f"),
    ("speed_up", "Speed-up", ".2f"),
    ("same_masks", "Same masks", ""),
    ("save_ms", "Save ms", ".0f"),
    ("load_ms", "Load ms", ".0f"),
    ("file_mb", "File MB", ".1f"),
    ("start_s", "Start s", ".2f"),
    ("first_start_s", "First start s", ".1f"),
)


def conditions(
    sizes: Sequence[Size],
    layouts: Sequence[str],
    outputs: Sequence[str],
    threads: Sequence[int],
    streams: Sequence[int],
) -> list[Condition]:
    """Every combination, except that threads and streams each vary with the other at its least."""
    for kind, names, known in (("layout", layouts, LAYOUTS), ("output", outputs, OUTPUTS)):
        if unknown := [name for name in names if name not in known]:
            raise unknown_name(kind, unknown[0], known)
    parallelism = [(count, min(streams)) for count in sorted(threads)]
    parallelism += [(min(threads), count) for count in sorted(streams)]
    combinations = (
        Condition(size, layout, output, *parallel)
        for size, layout, output, parallel in product(sizes, layouts, outputs, parallelism)
    )
    return list(dict.fromkeys(combinations))


def default_methods(sizes: Sequence[Size]) -> list[Spec]:
    """All of ours, and BGSLibrary's SuBSENSE where it is installed and the frames are small."""
    is_small = all(width * height <= _MAX_PIXELS_FOR_SUBSENSE for width, height in sizes)
    with_subsense = is_small and _SUBSENSE in registry.methods()
    return [Spec(name) for name in (*registry.OWN_METHODS, *[_SUBSENSE] * with_subsense)]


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
        self, on_frame: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[Condition, list[Record]]]:
        """Yield each condition with a record for the baseline and one for each method."""
        serial: dict[Condition, list[TimedRun]] = {}
        with WorkerPool(overheads.__name__, timeout=_TIMEOUT) as pool:
            for condition in self.conditions:
                images = self.footage.at(condition.size)
                runs = time_in_turn(self.specs, images, condition, self.cpu_time, on_frame)
                alone = serial.setdefault(replace(condition, threads=1, streams=1), runs)
                records = [
                    _record(run, condition, runs[0], None if alone is runs else before)
                    for run, before in zip(runs, alone, strict=True)
                ]
                for run, record in zip(runs, records, strict=True):
                    if self.save_and_load:
                        record |= overheads.save_and_load(run.subtractors[0], self.cpu_time)
                    run.subtractors.clear()
                    if self.start_up:
                        record |= overheads.start_up(run.spec, condition, self.cpu_time)
                if self.memory:
                    peaks = self._peaks(pool, runs, condition)
                    for record, peak in zip(records, peaks, strict=True):
                        record["peak_memory_mb"] = peak
                yield condition, records

    def table(self, condition: Condition, records: Sequence[Record]) -> Table:
        """The figures of one condition, without the columns that have none."""
        columns = [
            Column(heading, [_entry(record.get(key), form) for record in records])
            for key, heading, form in _COLUMNS
            if any(record.get(key) is not None for record in records)
        ]
        clock = "Processor time" if self.cpu_time else "Time"
        note = f"{clock} per frame, over {records[0]['frames']} frames after a warm-up."
        return Table(str(condition), note, [record["method"] for record in records], columns)

    def _peaks(
        self, pool: WorkerPool, runs: Sequence[TimedRun], condition: Condition
    ) -> Iterator[float | None]:
        with tempfile.TemporaryDirectory(prefix="bgs-") as folder:
            file = Path(folder, "images.npy")
            np.save(file, list(islice(self.footage.at(condition.size), _MEMORY_IMAGES)))
            for run in runs:
                arguments = run.spec, condition, file, _MEMORY_FRAMES
                try:
                    yield pool.call(partial(overheads.peak_memory_mb, *arguments))
                except Failure as failure:
                    reason = failure.args[0]
                    raise InputError(f"measuring the memory of {run.name}: {reason}") from None


def _record(
    run: TimedRun, condition: Condition, baseline: TimedRun, before: TimedRun | None
) -> Record:
    """`before` is the same method on the fewest threads and streams, unless `run` is that."""
    return {
        "method": run.name,
        "width": condition.size[0],
        "height": condition.size[1],
        "layout": condition.layout,
        "output": condition.output,
        "threads": condition.threads,
        "streams": condition.streams,
        "frames": len(run.timed),
        "median_ms": run.ms(50),
        "p99_ms": run.ms(99),
        # Some systems' processor clocks tick too slowly to see a small frame.
        "times_mog2": run.ms(50) / baseline.ms(50) if baseline.ms(50) else None,
        "peak_memory_mb": None,
        "speed_up": before and before.batch_seconds / run.batch_seconds,
        "same_masks": before and before.checksum == run.checksum >= 0,
    }


def _entry(value: float | bool | None, form: str) -> Entry:
    if isinstance(value, bool):
        return Entry("yes" if value else "no")
    return Entry("-" if value is None else format(value, form))
