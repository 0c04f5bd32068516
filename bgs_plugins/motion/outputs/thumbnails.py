"""Pictures of each event, with a box around what moved."""

from math import prod
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...kernels.arrays import Array, Image
from ...media.frame import Frame
from ...media.images import EightBit, encoded_for, write_image
from ..events import Event
from ..objects import Blob, box_around
from .destinations import unfinished
from .overlay import draw_box

_FILE_SIDE = 640
_EMBEDDED_SIDE = 320  # About 15 kB, so that a report of a thousand events still opens at once.
_MAX_PICTURES, _SHORTEST_PART = 4, 6.0  # And the seconds of an event that each stands for.


class _Moment(NamedTuple):
    area: int
    frame: Frame
    blobs: list[Blob]


class Thumbnails:
    """Gives each event a small picture of each part's peak, and a file of the highest peak."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._moments: dict[int, list[_Moment]] = {}  # By the event's `id`.

    def add(self, frame: Frame, moved: list[tuple[Event, list[Blob]]]) -> None:
        """Take the next frame, and the events in which it has motion."""
        for event, blobs in moved:
            moments, part = self._moments.setdefault(id(event), []), _SHORTEST_PART
            moments.append(_Moment(sum(b.area for b in blobs), frame, blobs))
            while frame.time - event.motion_start >= _MAX_PICTURES * part:
                part *= 2
            rising = sorted(moments, key=lambda m: (m.area, -m.frame.time))
            peaks = {(m.frame.time - event.motion_start) // part: m for m in rising}
            moments[:] = map(peaks.__getitem__, sorted(peaks))

    def finish(self, event: Event) -> None:
        """Make an event's pictures."""
        if not (moments := self._moments.pop(id(event), [])) or not event.number:
            return
        for moment in moments:
            jpeg = encoded_for(Path("a.jpg"), _drawn(moment, _EMBEDDED_SIDE))
            event.pictures.append((moment.frame.time, moment.area / prod(moment.frame.size), jpeg))
        if self._folder:
            path = unfinished(self._folder, ".jpg")
            write_image(path, _drawn(max(moments, key=itemgetter(0)), _FILE_SIDE))
            event.thumbnail = path


def _drawn(moment: _Moment, longest_side: int) -> Image:
    frame = moment.frame
    width, height = float(frame.size[0] * frame.pixel_aspect), frame.size[1]
    scale = min(longest_side / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture: Array = cv2.resize(EightBit()(frame.image), size, interpolation=cv2.INTER_AREA)
    if moment.blobs:
        box = np.multiply(box_around(moment.blobs), np.tile(np.divide(size, frame.size), 2))
        draw_box(picture, box.round().astype(int).tolist())
    return picture
