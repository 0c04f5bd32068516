"""A video file as a source."""

import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from ..frame import Frame
from ..source import Frames, Source, Span, even_indices
from .decoding import Decoder
from .packets import codec_signature

_SHORT_VIDEO = 3000  # Frames. Up to here, a sample is worth decoding them all.
_DATE = re.compile(r"(20\d\d)\D?(\d\d)\D?(\d\d)(?:\D{0,4}(\d\d)\D?(\d\d)(?:\D?(\d\d))?)?")
# Seconds by which a segment may miss the end of the one before. Dates are in whole seconds, and
# files end at key frames. A stated length is out by the few frames that are reordered.
_DATE_TOLERANCE, _TIMESTAMP_TOLERANCE = 2.0, 0.25


class VideoFile(Source):
    """One video, on disk or on a server."""

    def __init__(self, location: Path | str, span: Span, fps: float | None = None) -> None:
        self._open, self.span = partial(Decoder, location, fps), span
        self.paths = [location] if isinstance(location, Path) else []
        with closing(self._open()) as decoder:
            self.names, self.fps, self.duration = [decoder.name], decoder.fps, decoder.duration
            self.length = decoder.video.frames or round(self.duration * self.fps)
            self.has_own_times = decoder.has_clock
            self.encoding = codec_signature(decoder.video), codec_signature(decoder.sound)
            tags = {key.lower(): value for key, value in decoder.container.metadata.items()}
            self._first_time = (decoder.origin or 0) * decoder.tick
            path = Path(decoder.name)
            self._date = _date_in(path.name) or _date_in(tags.get("creation_time", ""))
            # Another folder, or another name before the date, may be another camera.
            name, *dated = _DATE.split(path.name)
            self._camera = _DATE.sub("", str(path.parent)), name if dated else None
            if not decoder.has_rate:
                advice = f"so {self.fps:g} frames a second are assumed; give its rate with --fps"
                warnings.warn(f"{decoder.name} has no timing, {advice}", stacklevel=2)

    def continues(self, earlier: Source) -> bool:
        """Whether this is the next segment of `earlier`, by its timestamps or its date."""
        if not isinstance(earlier, VideoFile):
            return False
        if self.names == earlier.names:  # A file that is named again plays in a loop.
            return True
        if (self.encoding, self._camera) != (earlier.encoding, earlier._camera):
            return False
        if self._date and earlier._date:
            step = (self._date - earlier._date).total_seconds()
            lengths = earlier.duration, self.duration  # A date marks a file's start or its end.
            if step > 0 and any(abs(step - length) <= _DATE_TOLERANCE for length in lengths):
                return True
        step = self._first_time - earlier._first_time
        return step > 0 and abs(step - earlier.duration) <= _TIMESTAMP_TOLERANCE

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        with closing(self._open()) as decoder:
            yield from decoder.frames(start)

    def _sample(self, count: int, span: Span) -> Iterator[Frame]:
        with closing(self._open()) as decoder:
            duration = self.duration or sum(map(decoder.is_video, decoder.packets())) / self.fps
        end = min(span.end, duration)
        length = max(math.ceil((end - span.start) * self.fps), 0)
        with closing(self._open()) as decoder:
            times = np.linspace(span.start, end, count, endpoint=False)
            keys = [key for key in decoder.key_packets(times) if decoder.seconds(key.pts) in span]
            are_enough = 2 * len(keys) >= count or length > _SHORT_VIDEO
            # The key frames of intra refresh are not whole pictures.
            if keys and are_enough and decoder.decode_alone(keys[-1]):
                for key in keys:
                    yield from decoder.decode_alone(key)
                return
        with closing(self._open()) as decoder:
            frames = decoder.frames(span.start, warns=False)
            within = (f for f in takewhile(lambda f: f.time < span.end, frames) if f.time in span)
            indices = set(even_indices(length, count))
            yield from (frame for index, frame in enumerate(within) if index in indices)


def _date_in(text: str) -> datetime | None:
    """The first date in `text`, if it has a time of day."""
    with suppress(ValueError):
        if (match := _DATE.search(text)) and match[4]:
            return datetime.strptime("".join(match.groups("00")), "%Y%m%d%H%M%S")
    return None
