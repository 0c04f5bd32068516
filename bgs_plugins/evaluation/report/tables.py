"""What a comparison's tables hold. The terminal, Markdown, LaTeX and the report all show these."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from ..results import Cell, Comparison, Record, noise_value
from ..scoring.summary import grouped, measured, ranks, standing

_MAX_COLUMNS = 10  # With more sequences than this, a printed table has a column per category.


class Measure(NamedTuple):
    """A column of `summary.csv`, as tables show it."""

    heading: str
    form: str = ".3f"
    lower_is_better: bool = False
    note: str = ""


MEASURES = {
    "mean_f": Measure("Mean F", note="Mean F is the mean over sequences with foreground."),
    "f_measure": Measure("CDnet F", note="CDnet F is the mean over categories."),
    "f_per_frame": Measure("Frame F", note="Frame F is the mean over frames with foreground."),
    "rank_sum": Measure("Rank sum", "g", True, "The rank sum adds up the ranks by frame F."),
    "best_f": Measure("Best F", note="Best F is at each sequence's best threshold."),
    "object_recall": Measure(
        "Object recall", note="A box is found by a blob of at most ten times its area."
    ),
    "false_blobs_per_frame": Measure(
        "False blobs per frame", ".2f", True, "A false blob has 4 pixels or more, and is on no box."
    ),
    "empty_fpr": Measure(
        "Empty FPR",
        ".5f",
        True,
        "Empty FPR is the false positive rate of sequences without foreground.",
    ),
    "ms_per_frame": Measure("ms", ".2f", True, "Time is that of apply, per frame, on one thread."),
    "peak_memory_mb": Measure("MB", ".0f", True),
}
_CDNET = {
    "recall": Measure("Recall", ".4f"),
    "specificity": Measure("Specificity", ".4f"),
    "fpr": Measure("FPR", ".4f", True),
    "fnr": Measure("FNR", ".4f", True),
    "pwc": Measure("PWC", ".3f", True),
    "precision": Measure("Precision", ".4f"),
    "f_measure": Measure("F", ".4f"),
}
# The measures that count failures in their text, and the column of `results.csv` behind each.
_HEADLINES = {"mean_f": "f_measure"} | {
    name: name for name in ("object_recall", "false_blobs_per_frame", "empty_fpr")
}


@dataclass
class Entry:
    """One value, as it is shown and as it is sorted."""

    text: str
    value: float | None = None
    is_best: bool = False
    has_failed: bool = False


@dataclass
class Column:
    """A heading, and an entry for each method."""

    heading: str
    entries: list[Entry]
    lower_is_better: bool = False
    is_score: bool = False
    """Whether its values are scores from 0 to 1."""
    sequence: str | None = None
    """The name of the sequence that it is about, if any."""

    def __post_init__(self) -> None:
        values = [entry.value for entry in self.entries if entry.value is not None]
        if len(set(values)) > 1:
            best = min(values) if self.lower_is_better else max(values)
            for entry in self.entries:
                entry.is_best = entry.value == best


@dataclass
class Table:
    """Methods down the side, in the order of `methods`."""

    title: str
    note: str
    methods: list[str]
    columns: list[Column] = field(default_factory=list)

    @property
    def rows(self) -> list[tuple[str, list[Entry]]]:
        return [
            (method, [column.entries[row] for column in self.columns])
            for row, method in enumerate(self.methods)
        ]


class NoiseLevel:
    """The tables of one noise level, with the best method first."""

    def __init__(self, comparison: Comparison, cells: list[Cell]) -> None:
        noise = cells[0].noise
        self.label = f"noise {noise}" if noise.level else "no noise"
        self.summary = [row for row in comparison.summary if row["noise"] == noise_value(noise)]
        self.methods = [row["method"] for row in self.summary]
        self._labels = [comparison.label(method) for method in self.methods]
        self._title = f"two passes, {self.label}" if comparison.setup.two_pass else self.label
        self.cells = cells

    def ranking(self) -> Table:
        """The headline figures."""
        shown = {key: one for key, one in MEASURES.items() if _has(self.summary, key)}
        columns = [self.column(key, measure) for key, measure in shown.items()]
        if _has(self.summary, "mean_f_low"):
            form = "{mean_f_low:.2f}-{mean_f_high:.2f}"
            texts = (
                form.format(**row) if _has([row], "mean_f_low") else "-" for row in self.summary
            )
            columns.insert(1, Column("95% interval", list(map(Entry, texts))))
        note = " ".join(measure.note for measure in shown.values()).strip()
        return Table(f"Ranking, {self._title}", note, self._labels, columns)

    def by_sequence(self, for_print: bool = True) -> list[Table]:
        """A table for each of F, object recall, false blobs and empty FPR that was measured."""
        tables = []
        for key, source in _HEADLINES.items():
            if _has(self.summary, key):
                measure = MEASURES[key]
                part, columns = self._parts(source, measure, for_print)
                title = f"{measure.heading.removeprefix('Mean ')} by {part}, {self._title}"
                mean = self.column(
                    key, measure._replace(heading="Mean F" if key == "mean_f" else "Mean")
                )
                tables.append(Table(title, measure.note, self._labels, [*columns, mean]))
        return tables

    def per_frame(self, for_print: bool = True) -> list[Table]:
        """Per-frame F with ranks, as García-González and others report it, if it was measured."""
        if not _has(self.summary, "f_per_frame"):
            return []
        part, columns = self._parts("f_per_frame", Measure(""), for_print, ranks(self.cells))
        columns.append(self.column("rank_sum", MEASURES["rank_sum"]))
        note = (
            "The mean F of the frames that hold foreground, with unknown pixels taken as "
            "background. Ranks are in brackets."
        )
        return [Table(f"Per-frame F by {part}, {self._title}", note, self._labels, columns)]

    def cdnet(self) -> list[Table]:
        """CDnet's seven measures, if any sequence has masks."""
        if not _has(self.summary, "fpr"):
            return []
        columns = [self.column(key, measure) for key, measure in _CDNET.items()]
        note = "Each is averaged over a category's sequences, then over the categories."
        return [Table(f"CDnet measures, {self._title}", note, self._labels, columns)]

    def column(self, key: str, measure: Measure, methods: list[str] | None = None) -> Column:
        """One column of the summary, for these methods or in this level's order."""
        rows = {row["method"]: row for row in self.summary}
        is_headline = key in _HEADLINES
        entries = [
            entry(rows[name][key], measure.form, rows[name]["failed"] * is_headline)
            for name in methods or rows
        ]
        is_score = is_headline and not measure.lower_is_better
        return Column(measure.heading, entries, measure.lower_is_better, is_score)

    def _parts(
        self, key: str, measure: Measure, for_print: bool, rank_of: dict[int, float] | None = None
    ) -> tuple[str, list[Column]]:
        parts = grouped(measured(self.cells, key), lambda cell: cell.sequence.name)
        categories = grouped(measured(self.cells, key), lambda cell: cell.sequence.category)
        is_crowded = for_print and len(parts) > _MAX_COLUMNS and len(categories) > 1
        columns, is_error = [], measure.lower_is_better
        for heading, cells in (categories if is_crowded else parts).items():
            own = grouped(cells, lambda cell: cell.method)
            entries = []
            for group in (own[method] for method in self.methods):
                failed = sum(cell.finished is None for cell in group)
                one = entry(fmean(cell.record[key] for cell in group), measure.form, failed)
                one.text = "failed" if failed == len(group) else one.text
                one.text += f" ({sum(rank_of[id(cell)] for cell in group):g})" if rank_of else ""
                entries.append(one)
            sequence = None if is_crowded else heading
            columns.append(Column(heading, entries, is_error, not is_error, sequence))
        return "category" if is_crowded else "sequence", columns


def entry(value: float | None, form: str, failed: int = 0) -> Entry:
    """A value in this format, with the number of failed jobs behind it."""
    text = "-" if value is None else format(value, form)
    return Entry(f"{text} ({failed} failed)" if failed else text, value, has_failed=failed > 0)


def levels(comparison: Comparison) -> list[NoiseLevel]:
    """One for each noise level, in the order asked for."""
    groups = grouped(comparison.cells, lambda cell: cell.noise)
    return [NoiseLevel(comparison, cells) for cells in groups.values()]


def best_first(comparison: Comparison) -> list[str]:
    """The methods, in their order over all noise levels."""
    rows = comparison.summary
    methods = dict.fromkeys(row["method"] for row in rows)
    return sorted(methods, key=lambda name: standing([r for r in rows if r["method"] == name]))


def against_noise(comparison: Comparison, all_levels: list[NoiseLevel]) -> list[Table]:
    """Each headline measure at every level side by side, if there are several levels."""
    methods, tables = best_first(comparison), []
    for key in _HEADLINES:
        if len(all_levels) > 1 and _has(comparison.summary, key):
            measure, labels = MEASURES[key], list(map(comparison.label, methods))
            table = Table(f"{measure.heading} against noise", measure.note, labels)
            for level in all_levels:
                heading = level.label.capitalize()
                table.columns.append(level.column(key, measure._replace(heading=heading), methods))
            if key == "mean_f":
                rows = comparison.summary
                sums = [sum(r["rank_sum"] for r in rows if r["method"] == name) for name in methods]
                table.columns.append(Column("Rank sum", [entry(s, "g") for s in sums], True))
                table.note = "The rank sum is by per-frame F, over every sequence and level."
            tables.append(table)
    return tables


def printed_tables(comparison: Comparison, in_full: bool = True) -> Iterable[Table]:
    """The tables for a paper, or the fewer that suit a terminal."""
    all_levels = levels(comparison)
    has_many = len({cell.sequence.name for cell in comparison.cells}) > 1
    for level in all_levels:
        yield level.ranking()
        if has_many:
            yield from level.by_sequence()
        if in_full:
            yield from level.cdnet() + level.per_frame()
    yield from against_noise(comparison, all_levels)


def _has(rows: list[Record], key: str) -> bool:
    return any(row[key] is not None for row in rows)
