"""What a run read and found, in numbers, in words and as a table for a notebook."""

import math
from dataclasses import dataclass, field
from operator import add, or_

from ...media.folders import abbreviated
from ..events import Event, Omissions
from .report import render

NOTEBOOK_EVENTS = 100
"""Events whose pictures are kept for a notebook. More would make memory grow with the run."""

_SUMS = "frames", "followed", "too_short", "too_small"
_MAXIMA, _BY_NAME = ("keeping_length", "keeping_area"), ("recordings", "failed", "unscanned")


@dataclass
class Summary(Omissions):
    """What a run read and found. `str()` gives the last line of `bgs run`."""

    events: list[Event] = field(default_factory=list)
    frames: int = 0
    dropped: int = 0
    """Late frames of a live source, which are not among `frames`."""
    recordings: dict[str, int] = field(default_factory=dict)
    """Each recording, named by its first file, with its number of events."""
    failed: dict[str, str] = field(default_factory=dict)
    """Each file that could not be read, with the message that says why."""
    unscanned: dict[str, str] = field(default_factory=dict)
    """Each recording that an interruption left unfinished, with words for the missing part."""
    followed: int = 0
    """Frames in which the method followed the camera."""
    fixed_method: str = ""
    """The method in use, with the parameter that keeps it from following the camera."""

    def __str__(self) -> str:
        found = f"{counted(len(self.events), 'event')} in {counted(self.frames, 'frame')}"
        if len(self.recordings) > 1:
            active = sum(map(bool, self.recordings.values()))
            found += f"; {active} of {len(self.recordings)} recordings have activity"
        short, small = counted(self.too_short, "short movement"), counted(self.too_small, "frame")
        length, area = math.floor(self.keeping_length * 1000) / 1000, self.keeping_area
        limit = f"--min-area {area}" if area else "--min-area 1 --min-length 0"
        followed = f"the camera in {max(self.followed / max(self.frames, 1), 0.01):.0%} of frames"
        advice = f" (if it is fixed, use --method {self.fixed_method})" * bool(self.fixed_method)
        notes = {
            f"not scanned: {abbreviated(list(self.unscanned.values()))}": self.unscanned,
            f"{short} left out (--min-length {length:g} keeps the longest)": self.too_short,
            f"small motion left out in {small} ({limit} keeps the largest)": self.too_small,
            f"followed {followed}{advice}": self.followed,
            f"{counted(self.dropped, 'late frame')} dropped": self.dropped,
            f"{counted(len(self.failed), 'file')} could not be read": self.failed,
        }
        return "; ".join([found, *(note for note, count in notes.items() if count)])

    def add_counts(self, part: "Summary") -> None:
        """Add all that another recording's summary holds but its events."""
        for names, combine in ((_SUMS, add), (_MAXIMA, max), (_BY_NAME, or_)):
            for name in names:
                setattr(self, name, combine(getattr(self, name), getattr(part, name)))

    def _repr_html_(self) -> str:
        return render("notebook.html", summary=self, events=self.events[:NOTEBOOK_EVENTS])


def counted(count: int, noun: str) -> str:
    """`1 event`, `2 events`."""
    return f"{count} {noun}{'s' * (count != 1)}"
