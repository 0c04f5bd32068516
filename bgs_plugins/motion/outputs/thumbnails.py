"""A picture of each event's peak, with its box."""

from pathlib import Path

import cv2
import numpy as np

from ...kernels.arrays import Image
from ...media.frame import Frame
from ...media.images import encoded_for, write_image
from ..events import Event
from .destinations import unfinished
from .overlay import Painter, draw_box

_FILE_SIDE = 640
_EMBEDDED_SIDE = 320  # About 15 kB, so that a report of a thousand events still opens at once.


class Thumbnails:
    """Gives each event a small picture, and a file if those are wanted."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._peaks: dict[float, Frame] = {}

    def add(self, frame: Frame, events: list[Event]) -> None:
        """Take the next frame, and the events that are open after it."""
        if events and events[-1].peak_frame == frame.number:
            self._peaks[events[-1].motion_start] = frame

    def finish(self, event: Event) -> None:
        """Make an event's pictures."""
        frame = self._peaks.pop(event.motion_start, None)
        if frame is None or not event.number:
            return
        event.picture = encoded_for(Path("a.jpg"), _drawn(frame, event, _EMBEDDED_SIDE))
        if self._folder:
            path = unfinished(self._folder, ".jpg")
            write_image(path, _drawn(frame, event, _FILE_SIDE))
            event.thumbnail = path


def _drawn(frame: Frame, event: Event, longest_side: int) -> Image:
    width, height = float(frame.size[0] * frame.pixel_aspect), frame.size[1]
    scale = min(longest_side / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture: Image = np.asarray(
        cv2.resize(Painter().plain(frame.image), size, interpolation=cv2.INTER_AREA)
    )
    box = np.multiply(event.box, np.tile(np.divide(size, frame.size), 2))
    draw_box(picture, box.round().astype(int).tolist())
    return picture
