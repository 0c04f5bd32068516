"""Means over sequences and categories, their intervals, and ranks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from statistics import fmean
from typing import TypeVar

import numpy as np

from ...kernels.arrays import Array
from ..results import Cell, Record
from .metrics import MEASURES

Key = TypeVar("Key", bound=Hashable)

_RESAMPLES = 2000
# What orders the methods, with the sign that puts the best first. A later one breaks ties.
_ORDER = {
    "mean_f": -1,
    "object_recall": -1,
    "false_blobs_per_frame": 1,
    "empty_fpr": 1,
    "failed": 1,
}


def grouped(cells: Iterable[Cell], key: Callable[[Cell], Key]) -> dict[Key, list[Cell]]:
    """The cells that share each value of `key`, in the order of their first appearance."""
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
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
    return [sum(sign * (row[name] or 0) for row in rows) for name, sign in _ORDER.items()]


def measured(cells: Iterable[Cell], name: str) -> list[Cell]:
    """The cells whose ground truth defines this measure."""
    return [cell for cell in cells if cell.record[name] is not None]


def ranks(cells: list[Cell]) -> dict[int, float]:
    """By `id` of each cell, its rank in per-frame F among the methods. Ties share the mean rank."""
    found: dict[int, float] = {}
    ranked = measured(cells, "f_per_frame")
    for competitors in grouped(ranked, lambda cell: (cell.noise, cell.sequence.name)).values():
        scores = np.array(
            [cell.record["f_per_frame"] if cell.finished else -1 for cell in competitors]
        )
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
    low, high = _interval(with_f) if with_f else (None, None)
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
    if len(cells) > 1:
        return _bootstrap(
            np.array([cell.record["f_measure"] for cell in cells]), np.ones(len(cells))
        )
    segments = cells[0].finished["scores"]["segments"] if cells[0].finished else []
    if len(segments) < 2:
        return None, None
    tp, fp, fn, _ = np.array([segment["counts"] for segment in segments], float).T
    return _bootstrap(2 * tp, 2 * tp + fp + fn)


def _bootstrap(parts: Array, wholes: Array) -> tuple[float, float]:
    """The percentile interval of sum(parts) / sum(wholes).

    `scipy.stats` has this and the ranks, but takes a second to import in every comparison.
    """
    drawn = np.random.default_rng(0).integers(len(parts), size=(_RESAMPLES, len(parts)))
    ratios = parts[drawn].sum(axis=1) / np.maximum(wholes[drawn].sum(axis=1), 1)
    low, high = np.percentile(ratios, (2.5, 97.5))
    return float(low), float(high)
