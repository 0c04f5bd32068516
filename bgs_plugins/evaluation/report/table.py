"""A table of methods, as the terminal, Markdown, LaTeX, notebooks and the report all show it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

LOWER = False
"""For a column's `higher_is_better`."""


@dataclass(frozen=True)
class Entry:
    """One value, as it is shown and as it is sorted."""

    text: str
    value: float | None = None
    has_failed: bool = False
    is_best: bool = False


@dataclass(frozen=True)
class Column:
    """How a measure is shown, and once it is filled, an entry for each method."""

    heading: str
    form: str = ".3f"
    higher_is_better: bool = True
    note: str = ""
    sequence: str | None = None
    """The name of the sequence that it is about, if any."""
    entries: Sequence[Entry] = ()

    def entry(self, value: float | str | None) -> Entry:
        """A number in this column's format. Text stays as it is."""
        if value is None or isinstance(value, str):
            return Entry(value or "-")
        return Entry(("no", "yes")[value] if type(value) is bool else f"{value:{self.form}}", value)

    def filled(self, entries: Sequence[Entry], **changes: Any) -> Self:
        """This column with `entries`, of which the best are marked unless all are equal."""
        values = {entry.value for entry in entries if entry.value is not None}
        if len(values) > 1:
            best = max(values) if self.higher_is_better else min(values)
            entries = [replace(one, is_best=one.value == best) for one in entries]
        return replace(self, entries=entries, **changes)


@dataclass(frozen=True)
class Table:
    """Methods down the side, in the order of `methods`."""

    title: str
    note: str
    methods: list[str]
    columns: list[Column]

    @classmethod
    def of(
        cls, title: str, records: Sequence[Mapping[str, Any]], columns: Mapping[str, Column]
    ) -> Self:
        """A row for each record, with those of `columns` for whose key any record has a value."""
        filled = [
            column.filled([column.entry(record.get(key)) for record in records])
            for key, column in columns.items()
            if any(record.get(key) is not None for record in records)
        ]
        note = " ".join(column.note for column in filled if column.note)
        return cls(title, note, [record["method"] for record in records], filled)

    @property
    def rows(self) -> Iterable[tuple[str, Sequence[Entry]]]:
        entries = zip(*(column.entries for column in self.columns), strict=True)
        return zip(self.methods, entries, strict=True)
