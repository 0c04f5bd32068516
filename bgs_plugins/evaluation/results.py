"""A comparison's results: a cell for each job, and the flat record that stands for it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf
from typing import Any, TypeAlias

import numpy as np

from .datasets.sequence import Sequence
from .jobs.candidates import Identity
from .jobs.job import Finished
from .noise import Noise
from .scoring.metrics import MEASURES, Counts, threshold_counts

Record: TypeAlias = dict[str, Any]

_ALL_WRONG = Counts(fp=1, fn=1)
_NEED_FOREGROUND = ("recall", "fnr", "precision", "f_measure", "f_per_frame", "best_f")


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
        by_pixel |= dict.fromkeys(
            by_pixel if has_boxes else () if has_foreground else _NEED_FOREGROUND
        )
        return {
            "method": self.method,
            "category": self.sequence.category,
            "sequence": self.sequence.name,
            "noise": noise_value(self.noise),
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

    def label(self, method: str) -> str:
        """A method's name in tables. It says so if the method could not make both passes."""
        return f"{method} (one pass)" if method in self._in_one_pass else method

    @cached_property
    def _in_one_pass(self) -> set[str]:
        return {cell.method for cell in self.cells if self.setup.two_pass and cell.passes == 1}

    def _repr_html_(self) -> str:
        """How a notebook shows it: the ranking, and a frame of each sequence."""
        from .report.notebook import as_notebook_html

        return as_notebook_html(self)

    @cached_property
    def summary(self) -> list[Record]:
        """One record for each noise level and method, the best first, as in `summary.csv`."""
        from .scoring.summary import summarise

        return summarise(self.cells)


def noise_value(noise: Noise) -> float | str:
    """Gaussian noise as its sigma, and other kinds as text, so that no two levels are equal."""
    return noise.level if noise.kind == "gaussian" else str(noise)
