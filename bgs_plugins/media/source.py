"""What every source of frames has in common, and several of them played in turn."""

import math
import threading
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Array
from .frame import Frame

Frames: TypeAlias = Generator[Frame, None, None]


@dataclass(frozen=True)
class Span:
    """The seconds of a recording to read: from `start` up to, but without, `end`."""

    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise InputError(f"start must be 0 seconds or more, not {self.start}")
        if not self.end > self.start:
            raise InputError(f"end ({self.end:g} s) must be after start ({self.start:g} s)")

    def __contains__(self, time: float) -> bool:
        return self.start <= round(time, 6) < self.end


class Source(ABC):
    """Frames to iterate over. Each iteration opens the input anew, and closes it."""

    names: list[str]
    """The inputs, without passwords."""
    span: Span
    fps: float
    """The usual frame rate. Each frame has its own time."""
    paths: Sequence[Path] = ()
    """Every file that is read."""
    length = 0
    """About how many frames there are outside the span too; 0 if that is not known."""
    duration = 0.0
    """About how many seconds those frames last."""
    has_own_times = True
    """Whether the frames are timed by the input, so that a given `fps` means nothing."""
    is_photos = False
    """Whether the pictures were taken one by one, and not as the frames of a video."""
    is_new_view = False
    """Whether its first photo has none to compare with: it is alone, or the camera was moved."""
    encoding: object = None
    """Equal for videos whose packets can follow one another in one track."""
    has_one_encoding = True
    """Whether that holds for all of its files, so that a clip can be copied across them."""
    is_live = False
    began: datetime | None = None
    """When a live source's first frame arrived, or when the first photo was taken."""
    dropped = 0
    """Frames of a live source that were skipped because they had waited too long."""
    failed: Mapping[str, str] = {}
    """The files that could not be read, each with the message that says why."""
    on_silence: Callable[[float], object] | None = None
    """Called with the present time in the recording while a live source waits for a frame."""

    @property
    def frame_count(self) -> int | None:
        """About how many frames there are in the span, if that is known."""
        if not self.length:
            return None
        rate = self.length / self.duration if self.duration else self.fps
        first, last = (min(self.length, time * rate) for time in (self.span.start, self.span.end))
        return math.ceil(round(last, 3)) - math.ceil(round(first, 3))

    def __iter__(self) -> Frames:
        return self.frames(threading.Event())

    def frames(self, stop: threading.Event) -> Frames:
        """Yield the frames of the span, all of the first one's size, until `stop` is set."""
        size = last_size = None
        reached = 0.0
        lead_in = []  # Packets are read ahead, so these may be of frames within the span.
        with closing(self._all_frames(self.span.start, stop)) as frames:
            for frame in frames:
                frame.time = round(frame.time, 6)
                reached = frame.time + frame.duration
                if frame.time >= self.span.end or stop.is_set():
                    break
                if frame.time < self.span.start:
                    lead_in += frame.packets
                    continue
                frame.packets, lead_in = lead_in + frame.packets, []
                if frame.size != (size := size or frame.size):
                    if frame.size != last_size:
                        sizes = "{}x{}, and is scaled to {}x{}".format(*frame.size, *size)
                        warnings.warn(f"frame {frame.number} is {sizes}", stacklevel=2)
                    last_size, frame.scaled_to = frame.size, size
                yield frame
        if size is None and not stop.is_set():
            if 0 < reached <= self.span.end:
                raise InputError(f"start is {self.span.start:g} s; the input ends at {reached:g} s")
            raise InputError(f"{self.names[0]} has no readable frame in the time asked for")

    def sample(self, count: int) -> Iterator[Array]:
        """Yield the images of up to `count` frames, spread evenly over the span and in order.

        Of a long video, only that many key frames are decoded.
        """
        size = None
        for frame in islice(self._sample(count, self.span), count):
            if frame.size != (size := size or frame.size):
                frame.scaled_to = size
            yield frame.image

    def recordings(self) -> list["Source"]:
        """The separate recordings that make up this source."""
        return [self]

    def continues(self, earlier: "Source") -> bool:
        """Whether this source continues where `earlier` ends."""
        return False

    @abstractmethod
    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        """Yield frames with rising numbers and times, from `start` seconds or before."""

    def _sample(self, count: int, span: Span) -> Iterator[Frame]:
        """Yield the frames for `sample`."""
        raise InputError(f"{self.names[0]} is live, so its frames cannot be read in advance")


class Playlist(Source):
    """Sources one after another. Frame numbers and times continue from each to the next."""

    def __init__(self, parts: Sequence[Source], span: Span, failed: Mapping[str, str]) -> None:
        self._parts, self.span, self.failed = parts, span, failed
        self.names = [name for part in parts for name in part.names]
        self.paths = [path for part in parts for path in part.paths]
        self.fps = parts[0].fps
        self.has_one_encoding = all(part.encoding == parts[0].encoding for part in parts)
        self.length = sum(part.length for part in parts)
        self.duration = sum(part.duration for part in parts)

    def recordings(self) -> list[Source]:
        """Split the parts wherever one does not continue the one before."""
        groups = [[self._parts[0]]]
        for earlier, part in pairwise(self._parts):
            if not part.continues(earlier):
                groups.append([])
            groups[-1].append(part)
        found: list[Source] = []
        for group in groups:
            found += [Playlist(group, self.span, {})] if group[1:] else group[0].recordings()
        return found

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        number, due = 0, 0.0
        for part in self._parts:
            frames_before, time_before = number, due
            with closing(part._all_frames(max(start - time_before, 0), stop)) as frames:
                for frame in frames:
                    frame.number = max(frame.number + frames_before, number + bool(number))
                    frame.delay(time_before)
                    number, due = frame.number, frame.time + frame.duration
                    yield frame
            self.failed = {**self.failed, **part.failed}

    def _sample(self, count: int, span: Span) -> Iterator[Frame]:
        if all(part.duration for part in self._parts):
            starts = [0.0, *accumulate(part.duration for part in self._parts)]
            times = np.linspace(span.start, min(span.end, starts[-1]), count, endpoint=False)
            indices = np.searchsorted(starts[1:-1], times, side="right")
        else:  # Raw streams state no length, so each is sampled whole.
            starts, span = [0.0] * len(self._parts), Span()
            indices = np.arange(count) * len(self._parts) // count
        for index, share in Counter(indices.tolist()).items():
            within = Span(max(span.start - starts[index], 0), span.end - starts[index])
            yield from self._parts[index]._sample(share, within)


def even_indices(length: int, count: int) -> list[int]:
    """Up to `count` indices from 0 to `length` - 1, evenly spread."""
    return list(map(round, np.linspace(0, length - 1, min(count, length))))
