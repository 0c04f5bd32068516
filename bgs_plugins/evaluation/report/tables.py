"""The tables of a comparison."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean

from ..results import Cell, Comparison, Record, grouped, measured, ranks, standing, summarise
from .table import LOWER, Column, Entry, Table

_MAX_COLUMNS = 10  # With more sequences than this, a printed table has a column per category.

HEADLINES = {
    "f_measure": Column("F", note="F is from the counts summed over a sequence with foreground."),
    "object_recall": Column(
        "Object recall", note="A box is found by a blob of at most ten times its area."
    ),
    "false_blobs_per_frame": Column(
        "False blobs per frame",
        ".2f",
        LOWER,
        "A false blob has 4 pixels or more, and is on no box.",
    ),
    "empty_fpr": Column(
        "Empty FPR", ".5f", LOWER, "Empty FPR is the false positive rate where nothing ever moves."
    ),
}
"""The main measures of each kind of ground truth, by their column of `results.csv`."""
_RANK_SUM = Column("Rank sum", "g", LOWER, "The rank sum adds up the ranks by frame F.")
_DETAILS = {
    "interval": Column("95% interval", note="Mean F is the mean over sequences."),
    "f_measure": Column("CDnet F", note="CDnet F is the mean over categories."),
    "f_per_frame": Column("Frame F", note="Frame F is the mean over frames with foreground."),
    "rank_sum": _RANK_SUM,
    "best_f": Column("Best F", note="Best F is at each sequence's best threshold."),
    "ms_per_frame": Column("ms", ".2f", LOWER, "Time is that of apply, per frame, on one thread."),
    "peak_memory_mb": Column("MB", ".0f", LOWER),
}
_CDNET = {
    "recall": Column("Recall", ".4f"),
    "specificity": Column("Specificity", ".4f"),
    "fpr": Column("FPR", ".4f", LOWER, "Each is a mean within categories, and then over them."),
    "fnr": Column("FNR", ".4f", LOWER),
    "pwc": Column("PWC", ".3f", LOWER),
    "precision": Column("Precision", ".4f"),
    "f_measure": Column("F", ".4f"),
}


@dataclass
class Tables:
    """The tables of some of a comparison's cells. Each kind is empty if nothing measures it."""

    comparison: Comparison
    cells: list[Cell]

    def __post_init__(self) -> None:
        self.summary = summarise(self.cells)
        rows = grouped(self.summary, lambda row: row["method"])
        self.methods: list[str] = sorted(rows, key=lambda method: standing(rows[method]))
        """The best first."""
        self.labels = list(map(self.comparison.label, self.methods))
        self._scope = "two passes, " * self.comparison.setup.two_pass + self.cells[0].noise.label
        self._ranks = ranks(self.cells)

    def ranking(self) -> list[Table]:
        """The headline figures of one noise level."""
        table = Table.of(f"Ranking, {self._scope}", self._rows(), _DETAILS)
        means = [mean for key in HEADLINES for mean in self._mean(key)]
        # The interval belongs beside mean F, which comes first.
        interval = [column for column in table.columns if column.heading == "95% interval"]
        columns = means[:1] + interval + means[1:] + table.columns[len(interval) :]
        return [replace(table, note=" ".join(one.note for one in columns).strip(), columns=columns)]

    def cdnet(self) -> list[Table]:
        """CDnet's seven measures."""
        table = Table.of(f"CDnet measures, {self._scope}", self._rows(), _CDNET)
        return [table] if table.columns else []

    def by_sequence(self, for_print: bool = True) -> list[Table]:
        """Each headline measure on each sequence."""
        return [
            table
            for key, column in HEADLINES.items()
            for table in self._by_part(key, column, self._mean(key, "Mean"), for_print)
        ]

    def per_frame(self, for_print: bool = True) -> list[Table]:
        """Per-frame F with ranks, as García-González and others report it."""
        note = "Frames with foreground count, with unknown as background. Ranks are in brackets."
        column = Column("Per-frame F", note=note)
        return self._by_part("f_per_frame", column, [self._rank_sum()], for_print)

    def against_noise(self) -> list[Table]:
        """Each headline measure at every level side by side, if there are several levels."""
        tables = []
        for key, column in HEADLINES.items():
            columns = self._pivot(key, column, lambda cell: cell.noise.label.capitalize())
            if len(columns) > 1:
                columns += [self._rank_sum()] * (key == "f_measure")
                title = f"{self._mean(key)[0].heading} against noise"
                tables.append(Table(title, column.note, self.labels, columns))
        return tables

    def _rows(self) -> list[Record]:
        form = "{mean_f_low:.2f}-{mean_f_high:.2f}"
        spans = (None if row["mean_f_low"] is None else form.format(**row) for row in self.summary)
        rows = zip(self.summary, self.labels, spans, strict=True)
        return [row | {"method": name, "interval": span} for row, name, span in rows]

    def _by_part(
        self, key: str, column: Column, last: list[Column], for_print: bool
    ) -> list[Table]:
        part, columns = "sequence", self._pivot(key, column, lambda cell: cell.sequence.name)
        columns = [replace(one, sequence=one.heading) for one in columns]
        categories = self._pivot(key, column, lambda cell: cell.sequence.category)
        if for_print and len(columns) > _MAX_COLUMNS and len(categories) > 1:
            part, columns = "category", categories
        title = f"{column.heading} by {part}, {self._scope}"
        return [Table(title, column.note, self.labels, columns + last)] if columns else []

    def _mean(self, key: str, heading: str = "") -> list[Column]:
        heading = "Mean F" if key == "f_measure" else heading or HEADLINES[key].heading
        return self._pivot(key, HEADLINES[key], lambda cell: heading)

    def _rank_sum(self) -> Column:
        own = grouped(self.cells, lambda cell: cell.method)
        return _RANK_SUM.filled([_RANK_SUM.entry(self._ranked(own[one])) for one in self.methods])

    def _ranked(self, cells: list[Cell]) -> float:
        return sum(self._ranks.get(id(cell), 0) for cell in cells)

    def _pivot(self, key: str, column: Column, heading_of: Callable[[Cell], str]) -> list[Column]:
        """A column for each heading, with each method's mean of `key` over its cells there."""

        def entry(cells: list[Cell]) -> Entry:
            mean = column.entry(fmean(cell.record[key] for cell in cells))
            failed = sum(cell.finished is None for cell in cells)
            text = f"{mean.text} ({failed} failed)" if failed else mean.text
            rank = f" ({self._ranked(cells):g})" if key == "f_per_frame" else ""
            return Entry(text + rank, mean.value, failed > 0)

        columns = []
        for heading, cells in grouped(measured(self.cells, key), heading_of).items():
            own = grouped(cells, lambda cell: cell.method)
            entries = [entry(own[one]) for one in self.methods]
            columns.append(column.filled(entries, heading=heading))
        return columns


def levels(comparison: Comparison) -> list[Tables]:
    """The tables of each noise level, in the order asked for."""
    groups = grouped(comparison.cells, lambda cell: cell.noise)
    return [Tables(comparison, cells) for cells in groups.values()]


def printed_tables(comparison: Comparison, in_full: bool = True) -> Iterator[Table]:
    """The tables for a paper, or the fewer that suit a terminal."""
    for level in levels(comparison):
        yield from level.ranking()
        if len(level.cells) > len(level.methods):
            yield from level.by_sequence()
        if in_full:
            yield from level.cdnet() + level.per_frame()
    yield from Tables(comparison, comparison.cells).against_noise()
