"""What every command shows on standard error while it works: a bar, and one-line messages."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..passwords import hide_passwords

if TYPE_CHECKING:
    from rich.progress import Progress


def say(message: object) -> None:
    """Write `bgs: message` as one line, above the bar if there is one."""
    line = " ".join(part.strip() for part in str(message).strip().splitlines())
    sys.stderr.write(f"bgs: {hide_passwords(line)}\n")


class Bar:
    """A progress bar. Calling it with (done, total) sets it, so it can serve as a callback."""

    def __init__(self, display: "Progress | None" = None) -> None:
        self._display = display

    def __call__(self, done: float, total: float | None = None) -> None:
        if self._display:
            self._display.update(self._display.task_ids[0], completed=done, total=total)

    def advance(self, steps: float = 1) -> None:
        """Count `steps` more as done."""
        if self._display:
            self._display.advance(self._display.task_ids[0], steps)


@contextmanager
def progress(description: str, total: float | None = None, unit: str = "frames") -> Iterator[Bar]:
    """Show a bar while the block runs, if standard error is a terminal."""
    if not sys.stderr.isatty():  # Rich takes a tenth of a short run's start-up to import.
        yield Bar()
        return
    from rich import progress as parts
    from rich.console import Console

    display = parts.Progress(
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(),
        parts.MofNCompleteColumn(),
        parts.TextColumn(unit, markup=False),
        parts.TimeElapsedColumn(),
        parts.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),  # Piped results must stay on standard output.
    )
    display.add_task(description, total=total)
    with display:
        yield Bar(display)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say so, once, if the block has to compile a kernel that is not in Numba's cache."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: object) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("compiling for this processor; later runs start at once")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
