"""Tables on standard output."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import typer

if TYPE_CHECKING:
    from ..evaluation.report.table import Table


def print_rows(
    headings: Sequence[str],
    rows: Iterable[Sequence[Any]],
    kind: Literal["prose", "figures", "markdown"] = "prose",
) -> None:
    """No text is taken for markup. Only prose in a terminal wraps, so `grep` finds a whole row."""
    import rich.box
    import rich.console
    import rich.table

    table = rich.table.Table(*headings, box=rich.box.MARKDOWN)
    if kind != "markdown":
        table.box, table.show_edge, table.pad_edge = rich.box.SIMPLE_HEAD, False, False
    table.padding = (0, 0, 0, 1) if kind == "figures" else table.padding
    table.columns[0].no_wrap = True
    for column in table.columns[1:]:
        column.overflow, column.justify = "fold", "right" if kind == "figures" else "left"
    for row in rows:
        table.add_row(*row)
    width = None if kind == "prose" and sys.stdout.isatty() else 100_000
    rich.console.Console(width=width, highlight=False, markup=False, emoji=False).print(table)


def print_table(table: "Table") -> None:
    """Print a table of methods under its title, the best values in bold and failures in red."""
    from rich.text import Text

    from ..evaluation.report.formats import printable

    rows = []
    for method, entries in table.rows:
        values = (Text(e.text, "red" if e.has_failed else "bold" * e.is_best) for e in entries)
        rows.append([printable(method), *values])
    typer.secho(table.title, bold=True)
    print_rows(["Method", *(printable(one.heading) for one in table.columns)], rows, "figures")
