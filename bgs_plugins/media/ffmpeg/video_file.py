"""A video file as a source."""

import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from ..frame import Frame
from ..source import Frames, Source, Span, evenly_spaced
from .continuity import EDGE_FRAMES, are_numbered_in_turn, date_in, dates_run_on, picture_runs_on
from .decoding import Decoder
from .packets import codec_signature

_SHORT_VIDEO = 3000  # Frames. Up to here, a sample is worth decoding them all.
_MAX_JOIN_GAP = 2.0  # Seconds that the timestamps may skip between two segments.


class VideoFile(Source):
    """One video, on disk or on a server."""

    def __init__(self, location: Path | str, span: Span, fps: float | None = None) -> None:
        self._location, self.span, self._given_fps = location, span, fps
        self.paths = [location] if isinstance(location, Path) else []
        with closing(self._open()) as decoder:
            self.names, self.fps, self.duration = [decoder.name], decoder.fps, decoder.duration
            self.length, self.has_own_times = decoder.frame_count, decoder.has_clock
            self.encoding = codec_signature(decoder.video), codec_signature(decoder.sound)
            tags = {key.lower(): value for key, value in decoder.container.metadata.items()}
            self._first_time = (decoder.origin or 0) * decoder.tick
            self._dates = date_in(Path(decoder.name).name), date_in(tags.get("creation_time", ""))
            if not decoder.has_rate:
                advice = f"so {self.fps:g} frames a second are assumed; give its rate with --fps"
                warnings.warn(f"{decoder.name} has no timing, {advice}", stacklevel=2)

    def continues(self, earlier: Source) -> bool:
        """Whether this is the next segment of the recording in `earlier`.

        A clock, a counter in the names or motion across the join must show it, and no clock or
        picture may contradict it. Two days' clips of one empty view have no such evidence.
        """
        if not isinstance(earlier, VideoFile) or self.encoding != earlier.encoding:
            return False
        previous, path = Path(earlier.names[0]), Path(self.names[0])
        if previous == path:  # A file that is named again plays in a loop.
            return True
        lengths = [earlier.duration, self.duration]
        pairs = zip(earlier._dates, self._dates, strict=True)
        evidence = [dates_run_on(first, second, lengths) for first, second in pairs]
        gap = self._first_time - earlier._first_time - earlier.duration
        if False in evidence or (earlier.duration and gap > _MAX_JOIN_GAP):
            return False
        has_no_gap = bool(earlier.duration) and abs(gap) < 1 / self.fps
        if has_no_gap and previous.parent == path.parent:  # Another folder may be another camera.
            return True
        with closing(earlier._open()) as first, closing(self._open()) as second:
            opening = islice(second.frames_without_warning(), EDGE_FRAMES)
            picture = picture_runs_on(first.last_frames(EDGE_FRAMES), opening)
        if picture is not None:
            return picture
        return has_no_gap or True in evidence or are_numbered_in_turn(previous, path)

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        with closing(self._open()) as decoder:
            yield from decoder.frames(start)

    def _sample(self, count: int, span: Span) -> Iterator[Frame]:
        with closing(self._open()) as decoder:
            duration = self.duration or sum(map(decoder.is_video, decoder.packets())) / self.fps
        end = min(span.end, duration)
        length = max(math.ceil((end - span.start) * self.fps), 0)
        with closing(self._open()) as decoder:
            keys = decoder.key_packets(np.linspace(span.start, end, count, endpoint=False))
            keys = [key for key in keys if decoder.seconds(key.pts) in span]
            if 2 * len(keys) >= count or (keys and length > _SHORT_VIDEO):
                for key in keys:
                    yield from decoder.decode_alone(key)
                return
        with closing(self._open()) as decoder:
            frames = span.limit(decoder.frames_without_warning(span.start))
            yield from evenly_spaced(frames, length, count)

    def _open(self) -> Decoder:
        place = self._location
        # FFmpeg would take the start of a relative name such as 12:00:00.mp4 for a protocol.
        address = str(place.absolute()) if isinstance(place, Path) else place
        return Decoder(address, str(place), self._given_fps)
