"""A comparison's results: a cell and a record for each job, with means, intervals and ranks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf
from statistics import fmean
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .datasets.sequence import Sequence
from .jobs.candidates import Identity
from .jobs.job import Finished
from .noise import Noise
from .scoring.accumulator import Segment
from .scoring.metrics import MEASURES, Counts, threshold_counts

Record: TypeAlias = dict[str, Any]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_ALL_WRONG = Counts(fp=1, fn=1)
_NEED_FOREGROUND = ("recall", "fnr", "precision", "f_measure", "f_per_frame", "best_f")
_RESAMPLES = 2000


@dataclass(frozen=True)
class Cell:
    """One method on one sequence at one noise level. It has finished, or else has an `error`."""

    method: str
    identity: Identity
    sequence: Sequence
    noise: Noise
    finished: Finished | None
    error: str = ""
    log: str = ""
    """The end of what a failed job printed."""
    was_saved: bool = False
    """Whether an earlier run did the work."""
    passes: int | None = 1
    """2 if the method was initialized from the whole sequence. None for saved masks."""

    @property
    def segments(self) -> list[Segment]:
        return self.finished["scores"]["segments"] if self.finished else []

    @cached_property
    def curve(self) -> list[Counts]:
        """The counts at each of 256 thresholds, if the method gives a probability."""
        histogram = self.finished and self.finished["scores"]["histogram"]
        return threshold_counts(np.array(histogram)) if histogram else []

    @cached_property
    def record(self) -> Record:
        """A row of `results.csv`, with None for each measure that the ground truth leaves open.

        A failure has the worst scores, because a blank would raise a mean.
        """
        scores = self.finished["scores"] if self.finished else None
        counts = Counts(*scores["counts"]) if scores else _ALL_WRONG
        has_foreground = counts.tp + counts.fn > 0 if scores else self.sequence.has_foreground
        frames, has_boxes = len(self.sequence.ground_truth_files), bool(self.sequence.boxes)
        by_pixel: Record = {
            **(asdict(counts) if scores else dict.fromkeys(asdict(counts))),
            **{name: getattr(counts, name) for name in MEASURES},
            "f_per_frame": scores["f_per_frame"] if scores else 0.0,
            "best_f": max((c.f_measure for c in self.curve), default=None if scores else 0.0),
        }
        if has_boxes or not has_foreground:
            by_pixel |= dict.fromkeys(by_pixel if has_boxes else _NEED_FOREGROUND)
        return {
            "method": self.method,
            "category": self.sequence.category,
            "sequence": self.sequence.name,
            "noise": self.noise.level if self.noise.kind == "gaussian" else str(self.noise),
            "frames": frames,
            **by_pixel,
            "ms_per_frame": scores and scores["ms_per_frame"],
            "peak_memory_mb": scores and scores["peak_memory_mb"],
            "error": self.error or None,
            "passes": self.passes,
            "object_recall": counts.recall if has_boxes and has_foreground else None,
            "false_blobs_per_frame": (counts.fp / frames if scores else inf) if has_boxes else None,
            "empty_fpr": None if has_foreground else by_pixel["fpr"],
        }


@dataclass(frozen=True)
class Setup:
    """How a comparison was made, for its report."""

    dataset: str = ""
    command: str = ""
    """The command line that repeats it."""
    two_pass: bool = False
    with_frames: bool = True
    """Whether the report may show the footage."""


class Comparison(list[Record]):
    """A list with one record for each method, noise level and sequence, as in `results.csv`."""

    def __init__(self, cells: Iterable[Cell], setup: Setup | None = None) -> None:
        self.cells, self.setup = list(cells), setup or Setup()
        super().__init__(dict(cell.record) for cell in self.cells)
        self.summary = summarise(self.cells)
        """One record for each noise level and method, the best first, as in `summary.csv`."""

    def label(self, method: str) -> str:
        """A method's name in tables. It says so if the method could not make both passes."""
        is_short = (cell.method == method and cell.passes == 1 for cell in self.cells)
        return f"{method} (one pass)" if self.setup.two_pass and any(is_short) else method


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items that share each value of `key`, in the order of their first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def summarise(cells: list[Cell]) -> list[Record]:
    """One record for each noise level and method. Within a level the best is first."""
    rank_of = ranks(cells)
    records = []
    for level in grouped(cells, lambda cell: cell.noise).values():
        rows = [_summary(own, rank_of) for own in grouped(level, lambda c: c.method).values()]
        records += sorted(rows, key=lambda row: standing([row]))
    return records


def standing(rows: list[Record]) -> list[float]:
    """A key that sorts methods from best to worst, given the summary rows of one."""
    gains = [-sum(row[name] or 0 for row in rows) for name in ("mean_f", "object_recall")]
    errors = "false_blobs_per_frame", "empty_fpr", "failed"
    return gains + [sum(row[name] or 0 for row in rows) for name in errors]


def measured(cells: Iterable[Cell], name: str) -> list[Cell]:
    """The cells whose ground truth defines this measure."""
    return [cell for cell in cells if cell.record[name] is not None]


def ranks(cells: list[Cell]) -> dict[int, float]:
    """By `id` of each cell, its rank in per-frame F among the methods. Ties share the mean rank."""
    found: dict[int, float] = {}
    ranked = measured(cells, "f_per_frame")
    for competitors in grouped(ranked, lambda cell: (cell.noise, cell.sequence.name)).values():
        scores = np.array([c.record["f_per_frame"] if c.finished else -1 for c in competitors])
        for cell, own in zip(competitors, scores, strict=True):
            found[id(cell)] = float(np.sum(scores > own) + (np.sum(scores == own) + 1) / 2)
    return found


def _summary(cells: list[Cell], rank_of: dict[int, float]) -> Record:
    def mean(name: str, by_category: bool = False) -> float | None:
        own = measured(cells, name)
        # CDnet averages within each category first, so that each category weighs the same.
        sizes = Counter(cell.sequence.category for cell in own)
        weights = [1 / sizes[cell.sequence.category] for cell in own] if by_category else None
        return fmean([cell.record[name] for cell in own], weights) if own else None

    def cost(name: str, combine: Callable[[list[float]], float]) -> float | None:
        values = [cell.record[name] for cell in cells]
        return None if None in values else combine(values)

    with_f = measured(cells, "f_measure")
    low, high = _interval(with_f)
    has_curves = any(c.curve for c in with_f) and measured(with_f, "best_f") == with_f
    return {
        "method": cells[0].method,
        "noise": cells[0].record["noise"],
        "mean_f": mean("f_measure"),
        "mean_f_low": low,
        "mean_f_high": high,
        **{name: mean(name, by_category=True) for name in MEASURES},
        "f_per_frame": mean("f_per_frame"),
        "rank_sum": sum(rank_of[id(cell)] for cell in with_f) or None,
        "best_f": mean("best_f") if has_curves else None,
        "ms_per_frame": cost("ms_per_frame", fmean),
        "peak_memory_mb": cost("peak_memory_mb", max),
        "failed": sum(cell.finished is None for cell in cells),
        "passes": cells[0].passes,
        **{name: mean(name) for name in ("object_recall", "false_blobs_per_frame", "empty_fpr")},
    }


def _interval(cells: list[Cell]) -> tuple[float, float] | tuple[None, None]:
    """The 95% bootstrap interval of mean F: over sequences, or over the segments of a lone one.

    Segments stand in for frames, because neighbouring frames are far from independent.
    """
    if len(cells) == 1:
        tp, fp, fn, _ = np.reshape([one["counts"] for one in cells[0].segments], (-1, 4)).T
        parts, wholes = 2 * tp, 2 * tp + fp + fn
    else:
        parts, wholes = np.array([cell.record["f_measure"] for cell in cells]), np.ones(len(cells))
    if len(parts) < 2:
        return None, None
    # `scipy.stats` has this and the ranks, but takes a second to import in every comparison.
    drawn = np.random.default_rng(0).integers(len(parts), size=(_RESAMPLES, len(parts)))
    ratios = parts[drawn].sum(axis=1) / np.maximum(wholes[drawn].sum(axis=1), 1)
    low, high = np.percentile(ratios, (2.5, 97.5))
    return float(low), float(high)
