"""Sources whose frames can be read in any order: image files, photos and arrays."""

import re
import threading
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Self, TypeAlias

import cv2
import numpy as np

from ..contract.conversion import to_bgr
from ..contract.errors import InputError
from ..contract.inputs import check_format
from ..kernels.arrays import Array
from .files import DEFAULT_FPS, TIFF_SUFFIXES, numberings
from .frame import Frame
from .images import capture_time, read_image
from .source import Frames, Source, Span, even_indices
from .tiff import TiffPictures
from .views import MINIATURE_SIZE, camera_moves, miniature

# A photo counts as this long, so that motion in a single one is an event.
_PHOTO_SECONDS = 1.0
# IMG_0001, DSC00001, _MG_0001 or P1000001 by the DCF standard, and a phone's IMG_20240501_080000.
_CAMERA_NAME = re.compile(r"[A-Z_]{3}[A-Z_\d]\d{4}|P\d{7}")
# An infrared photo is grey to within JPEG's rounding, except for a coloured logo or caption.
_MAX_GREY_SATURATION, _MIN_GREY_FRACTION = 3, 0.9

PictureReader: TypeAlias = Callable[[int], Array]
"""Gives the picture at an index. Raises `InputError` or `OSError` if it cannot be read."""
Opener: TypeAlias = Callable[..., AbstractContextManager[PictureReader]]


class IndexedSource(Source):
    """Pictures that are read by their index. `opener(*paths)` opens them for one pass."""

    has_own_times = False

    def __init__(
        self, opener: Opener, paths: list[Path], length: int, span: Span, fps: float | None
    ) -> None:
        self._opener, self.paths, self.names = opener, paths, [str(paths[0]) if paths else "array"]
        self.length, self.span, self.fps = length, span, fps or DEFAULT_FPS
        self.duration = length / self.fps
        self._numbers: Sequence[int] = range(1, length + 1)
        self.times: Array = np.arange(length) / self.fps

    def _origin(self, index: int) -> tuple[str | None, float]:
        """The picture's file, and its time in that file."""
        return self.names[0] if self.paths else None, round(float(self.times[index]), 6)

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        first_kind = None
        with self._opener(*self.paths) as read:
            for index in range(max(bisect_right(self.times, start) - 1, 0), self.length):
                try:
                    image = read(index)
                except (InputError, OSError) as error:
                    if self.length == 1:
                        raise
                    self.failed = {**self.failed, str(self._origin(index)[0]): str(error)}
                    warnings.warn(f"{error}, and is left out", stacklevel=2)
                    continue
                frame = self._frame(index, image)
                kind = f"{image.dtype.name}{' grey' * (frame.image.ndim == 2)}"
                if kind != (first_kind := first_kind or kind):
                    name = f"frame {frame.number} of {self.names[0]}"
                    raise InputError(f"{name} is {kind}, but those before are {first_kind}")
                yield frame

    def _sample(self, count: int, span: Span) -> Iterator[Frame]:
        first, end = (bisect_left(self.times, time) for time in (span.start, span.end))
        with self._opener(*self.paths) as read:
            for offset in even_indices(end - first, count):
                with suppress(InputError, OSError):
                    yield self._frame(first + offset, read(first + offset))

    def _frame(self, index: int, image: Array) -> Frame:
        check_format(image.shape, image.dtype)
        image = np.ascontiguousarray(image, image.dtype.newbyteorder("="))  # As OpenCV assumes.
        image = to_bgr(image) if image.dtype == np.uint8 else image
        time, *later = self.times[index : index + 2].tolist()
        duration = later[0] - time if later else 1 / self.fps
        duration = min(duration, _PHOTO_SECONDS) if self.is_photos else duration
        file, file_time = self._origin(index)
        return Frame(self._numbers[index], time, duration, image, file=file, file_time=file_time)


class ImageSequence(IndexedSource):
    """Image files: the frames of a video, or photos in the order in which they were taken."""

    def __init__(self, paths: list[Path], names: list[str], span: Span, fps: float | None) -> None:
        dates = [] if fps else _capture_times(paths)
        has_camera_names = any(_CAMERA_NAME.match(path.stem) for path in paths)
        self.is_photos = not fps and (bool(dates) or has_camera_names)
        fps = 1 / _PHOTO_SECONDS if self.is_photos else fps
        super().__init__(_open_images, paths, len(paths), span, fps)
        if len(set(dates)) > 1:  # A clock that stands still orders nothing.
            order = sorted(range(len(paths)), key=dates.__getitem__)
            self.paths, dates = [paths[index] for index in order], sorted(dates)
            self.began, self.times = dates[0], _seconds_from_first(dates)
            self.duration = self.times[-1] + _PHOTO_SECONDS
        self.names, self._numbers = names, next(iter(numberings(self.paths)), self._numbers)

    def recordings(self) -> list[Source]:
        """Photos in colour, in infrared and from each place of the camera share no background."""
        if not self.is_photos:
            return [self]
        with ThreadPoolExecutor(max(cv2.getNumThreads(), 1)) as pool:
            is_grey, miniatures = map(np.array, zip(*pool.map(_glance, self.paths), strict=True))
        views: list[Source] = []
        for group in filter(len, (np.flatnonzero(~is_grey), np.flatnonzero(is_grey))):
            for index, indices in enumerate(np.split(group, camera_moves(miniatures[group]))):
                views.append(self._subset(indices))
                views[-1].is_new_view = index > 0 or len(group) == 1
        return views if views[1:] or self.length == 1 else [self]

    def _subset(self, indices: Array) -> Self:
        part = copy(self)
        part.paths = [self.paths[index] for index in indices]
        part._numbers = [self._numbers[index] for index in indices]
        part.names, part.length = [str(part.paths[0])], len(indices)
        part.times = self.times[indices]
        return part

    def _origin(self, index: int) -> tuple[str | None, float]:
        return str(self.paths[index]), 0.0


@contextmanager
def _open_images(*paths: Path) -> Iterator[PictureReader]:
    def read(index: int) -> Array:
        if (path := paths[index]).suffix.lower() not in TIFF_SUFFIXES:
            return read_image(path)
        with TiffPictures(path) as read_page:
            return read_page(0)

    yield read


def _glance(path: Path) -> tuple[bool, Array]:
    """Whether a photo is grey, and its miniature."""
    with suppress(InputError, OSError):  # The scan names a damaged photo.
        image = read_image(path, cv2.IMREAD_REDUCED_COLOR_8)
        is_grey = np.mean(np.ptp(image, axis=2) <= _MAX_GREY_SATURATION) > _MIN_GREY_FRACTION
        is_coarse = image.shape[1] < MINIATURE_SIZE[0]
        return bool(is_grey), miniature(read_image(path, cv2.IMREAD_COLOR) if is_coarse else image)
    return False, np.zeros(MINIATURE_SIZE[::-1], np.int8)


def _capture_times(paths: list[Path]) -> list[datetime]:
    """When each photo was taken, or nothing unless most of them say.

    A photo without a time, such as a damaged one, gets that of the one before it.
    """
    if not any(map(capture_time, paths[:3])):  # Long sequences of frames need not all be opened.
        return []
    dates = [capture_time(path) for path in paths]
    known = [date for date in dates if date]
    if 2 * len(known) <= len(dates):
        return []
    latest = known[0]
    return [latest := date or latest for date in dates]


def _seconds_from_first(dates: list[datetime]) -> Array:
    """Rising times. A burst whose photos share one time is spread up to the next, or over 1 s."""
    bursts = [((date - dates[0]).total_seconds(), len(list(same))) for date, same in groupby(dates)]
    ends = [start for start, _ in bursts[1:]] + [np.inf]
    spread = (
        np.linspace(start, min(start + 1, end), size, endpoint=False)
        for (start, size), end in zip(bursts, ends, strict=True)
    )
    return np.concatenate(list(spread))
