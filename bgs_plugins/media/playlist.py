"""Several files or image sequences, played in turn or split into their recordings."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import accumulate, pairwise

import numpy as np

from .frame import Frame
from .source import Frames, Source, Span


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
