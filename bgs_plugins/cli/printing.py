"""Results on standard output."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

    from ..evaluation.report.table import Table


def wide_console() -> "Console":
    """A console that never wraps a row or cuts a figure, and takes no text for markup."""
    from rich.console import Console

    return Console(width=100_000, highlight=False, markup=False, emoji=False)


def print_table(table: "Table") -> None:
    """Print a table of methods under its title."""
    from ..evaluation.report.formats import as_terminal

    console = wide_console()
    console.print(table.title, style="bold")
    console.print(as_terminal(table))
