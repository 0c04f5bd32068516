"""What a run read and found, in numbers, in words and as a table for a notebook."""

from dataclasses import dataclass, field

from ..events import Event
from .report import render

NOTEBOOK_EVENTS = 100
"""Events whose pictures are kept for a notebook. More would make memory grow with the run."""


@dataclass
class Summary:
    """What a run read and found. `str()` gives the last line of `bgs run`."""

    events: list[Event] = field(default_factory=list)
    frames: int = 0
    dropped: int = 0
    """Late frames of a live source, which are not among `frames`."""
    recordings: dict[str, int] = field(default_factory=dict)
    """Each recording, named by its first file, with its number of events."""
    failed: dict[str, str] = field(default_factory=dict)
    """Each file that could not be read, with the message that says why."""
    too_short: int = 0
    """Stretches of motion that were shorter than `min_length`."""
    too_small: int = 0
    """Frames outside the events whose foreground was all smaller than `min_area`."""

    def __str__(self) -> str:
        found = f"{counted(len(self.events), 'event')} in {counted(self.frames, 'frame')}"
        if len(self.recordings) > 1:
            active = sum(map(bool, self.recordings.values()))
            found += f"; {active} of {len(self.recordings)} recordings have activity"
        short, small = counted(self.too_short, "movement"), counted(self.too_small, "frame")
        notes = {
            f"{short} shorter than --min-length left out": self.too_short,
            f"motion smaller than --min-area left out in {small}": self.too_small,
            f"{counted(self.dropped, 'late frame')} dropped": self.dropped,
            f"{counted(len(self.failed), 'file')} could not be read": len(self.failed),
        }
        return "; ".join([found, *(note for note, count in notes.items() if count)])

    def _repr_html_(self) -> str:
        return render("notebook.html", summary=self, events=self.events[:NOTEBOOK_EVENTS])


def counted(count: int, noun: str) -> str:
    """`1 event`, `2 events`."""
    return f"{count} {noun}{'s' * (count != 1)}"
