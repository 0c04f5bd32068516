"""Live sources: cameras and streams. They reconnect, and drop late frames."""

import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeAlias

import cv2

from ..contract.errors import InputError
from .frame import Frame
from .source import Frames, Source, Span

if TYPE_CHECKING:
    from .ffmpeg.decoding import Decoder

Connection: TypeAlias = "LocalCamera | Decoder"
"""An open camera or stream. Opening one raises `InputError` if it is not there."""

_MAX_WAIT = 0.5  # Seconds that a frame may wait for its turn, if newer ones are behind it.
_MAX_WAITING_PIXELS = 64_000_000  # A second of 1080p.
_MIN_STEP = 0.001  # Seconds. Frames that arrive together still get rising times.
_RETRY_AFTER = 1.0  # Seconds.
_USUAL_CAMERA_FPS = 30.0
_POLL = 0.1  # Seconds between checks for a stop.
_MAX_LEAD = 10.0  # Seconds. A frame further ahead of real time shows a reset camera clock.


class LocalCamera:
    """A camera on this computer, by OpenCV's index."""

    has_clock = False  # Its frames are timed as they arrive.

    def __init__(self, index: int) -> None:
        self.name = f"camera {index}"
        self._capture = cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise InputError(f"cannot open {self.name}: it is absent, in use, or not permitted")
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = stated if stated > 0 else _USUAL_CAMERA_FPS

    def frames(self, warns: bool) -> Iterator[Frame]:
        while (result := self._capture.read())[0]:
            yield Frame(0, 0, 1 / self.fps, result[1])

    def close(self) -> None:
        self._capture.release()


class LiveSource(Source):
    """Times count from the first frame and continue through an outage. Numbers skip drops."""

    is_live = True

    def __init__(self, first: Connection, reconnect: Callable[[], Connection], span: Span) -> None:
        self.names, self.fps, self.span = [first.name], first.fps, span
        self._unused, self._reconnect = [first], reconnect

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        receiver = _Receiver(self._connect)
        receiver.start()
        last_number = 0
        try:
            while not stop.is_set():
                if frame := receiver.take():
                    if not last_number:
                        self.began = datetime.now().astimezone() - timedelta(0, receiver.clock())
                    self.dropped += frame.number - last_number - 1
                    last_number = frame.number
                    yield frame
                elif receiver.clock() >= self.span.end:
                    break
                elif last_number and self.on_silence:
                    self.on_silence(receiver.time_in_recording())
        finally:
            receiver.done.set()
            receiver.join(1)  # On a silent connection it ends by itself, at the timeout.

    def _connect(self) -> Connection:
        return self._unused.pop() if self._unused else self._reconnect()


class _Receiver(threading.Thread):
    """Takes in every frame as it comes, so that none queue up in the network or the driver."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        super().__init__(name="bgs-receiver", daemon=True)
        self.done = threading.Event()
        self._connect = connect
        self._changed = threading.Condition()
        self._waiting: deque[tuple[float, Frame]] = deque()
        self._error: Exception | None = None
        self._began = time.monotonic()
        self._count, self._due, self._last_arrival = 0, 0.0, 0.0

    def clock(self) -> float:
        return time.monotonic() - self._began

    def time_in_recording(self) -> float:
        """The time that a frame arriving now would have."""
        return self._due + self.clock() - self._last_arrival

    def take(self) -> Frame | None:
        """The oldest frame that is not late, or `None` if there is none for a moment."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, _POLL):
                if self._error:
                    raise self._error
                return None
            while len(self._waiting) > 1 and self.clock() - self._waiting[0][0] > _MAX_WAIT:
                self._drop_oldest()
            return self._waiting.popleft()[1]

    def run(self) -> None:
        try:
            while not self.done.is_set():
                with suppress(InputError), closing(self._connect()) as connection:
                    self._receive(connection)
                self.done.wait(_RETRY_AFTER)
        except Exception as error:
            self._error = error

    def _drop_oldest(self) -> None:
        """Its packets go to the next frame, so that a copied clip still has every frame."""
        dropped = self._waiting.popleft()[1]
        self._waiting[0][1].packets[:0] = dropped.packets

    def _receive(self, connection: Connection) -> None:
        offset = None
        for frame in connection.frames(warns=False):  # A stream may begin and end anywhere.
            if self.done.is_set():
                return
            if not self._count:
                self._began = time.monotonic()
            now = self.clock() if self._count else 0.0
            arrival = max(now, self._due)
            has_jumped = offset is not None and frame.time + offset > arrival + _MAX_LEAD
            if offset is None or has_jumped or not connection.has_clock:
                offset = arrival - frame.time
            frame.delay(offset)
            frame.file, frame.file_time = connection.name, round(frame.time, 6)
            self._last_arrival = now
            self._due = frame.time + (frame.duration if connection.has_clock else _MIN_STEP)
            frame.number = self._count = self._count + 1
            width, height = frame.size
            with self._changed:
                self._waiting.append((now, frame))
                while (len(self._waiting) - 1) * width * height > _MAX_WAITING_PIXELS:
                    self._drop_oldest()
                self._changed.notify()
        if offset is not None and not self.done.is_set():
            lost = f"lost {connection.name} at {self._due:.1f} s"
            warnings.warn(f"{lost}; trying again every second", stacklevel=1)
