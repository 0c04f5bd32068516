"""The pictures in a TIFF file, arranged by the axes that ImageJ, OME or tifffile recorded."""

import math
import warnings
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from struct import error as StructError
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..contract.errors import InputError
from ..contract.inputs import check_format
from ..kernels.arrays import Array

_MIN_IS_WHITE, _RGB, _PALETTE, _JPEG, _ALPHA = 0, 2, 3, 7, 2  # Values of TIFF's tags.
_DAMAGE = ValueError, IndexError, KeyError, RuntimeError, StructError
_SECONDS = {"µs": 1e-6, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600, "hr": 3600, "hour": 3600}
# The channel that becomes blue, green and red. Two are shown as magenta and green.
_BGR_CHANNELS: dict[int, int | list[int]] = {1: 0, 2: [0, 1, 0], 3: [2, 1, 0]}
# The axes to mirror for each orientation tag. From 5 on, they are swapped first.
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}


class TiffPictures(AbstractContextManager["TiffPictures"]):
    """An open file. Its `frames` are each a series, and the page in it of each channel."""

    def __init__(self, path: Path) -> None:
        from tifffile import TiffFile  # Only such files wait for it to load.

        self._path = path
        try:
            # Micro-Manager's own index spans all files and positions. Its OME header parts them.
            self._file = TiffFile(path, is_mmstack=False)
            self.frames = self._find_frames()
        except _DAMAGE as error:
            if hasattr(self, "_file"):
                self._file.close()
            raise InputError(f"cannot read {path}: {error}") from None

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __call__(self, index: int) -> Array:
        """The upright grey or BGR picture of a frame."""
        series, pages = self.frames[index]
        try:
            planes = np.concatenate([self._samples(series, page) for page in pages], axis=2)
        except _DAMAGE as error:
            raise InputError(f"cannot read picture {index + 1} of {self._path}: {error}") from None
        image = planes.take(_BGR_CHANNELS[planes.shape[2]], axis=2)
        turn = series.keyframe.tags.valueof("Orientation", 1)
        return np.flip(image.swapaxes(0, 1) if turn > 4 else image, _FLIPS.get(turn, ()))

    def rate(self) -> float | None:
        """The frames a second that the file states."""
        imagej = self._file.imagej_metadata or {}
        interval, unit = imagej.get("finterval", 0), imagej.get("tunit", "s")
        with suppress(ElementTree.ParseError, ValueError, IndexError):
            pixels = ElementTree.fromstring(self._file.ome_metadata or "").findall("*/{*}Pixels")[0]
            interval = float(pixels.get("TimeIncrement", 0))
            unit = pixels.get("TimeIncrementUnit", "s")
        return 1 / (interval * _SECONDS.get(unit, 1)) if interval > 0 else imagej.get("fps")

    def warn_if_cut_short(self) -> None:
        """Warn if the last page points to a further one, which is not there."""
        self._file.filehandle.seek(self._file.pages.next_page_offset or 0)
        if any(self._file.filehandle.read(self._file.tiff.offsetsize)):
            warnings.warn(f"{self._path} is cut short at frame {len(self.frames)}", stacklevel=2)

    def _find_frames(self) -> list[tuple[Any, list[int]]]:
        file = self._file
        if not file.pages.is_multipage:  # One plane of an OME set would open all the other files.
            file.is_ome = False
        found = [(series, self._pages_by_time(series)) for series in file.series]
        found = [(one, times) for one, times in found if times and not one.keyframe.is_reduced]
        if file.is_ome and sum(len(times) > 1 for _, times in found) > 1:
            raise ValueError("it holds several series; save each in a file of its own")
        frames: list[tuple[Any, list[int]]] = [(one, at) for one, times in found for at in times]
        if found[0][0].kind == "generic":  # tifffile has sorted the pages by their size.
            frames.sort(key=lambda frame: frame[0][frame[1][0]].index)
        is_preview = len(frames) == 2 and frames[0][0].shape != frames[1][0].shape
        return frames[:1] if is_preview else frames

    def _pages_by_time(self, series: Any) -> list[list[int]]:
        key = series.keyframe
        check_format((key.imagelength, key.imagewidth), np.dtype(np.uint8))
        axes, count = series.axes[: -key.ndim], series.size // key.size
        if math.prod(shape := series.shape[: len(axes)]) != count:
            axes, shape = "I", (count,)
        # Unless it is told the axes, tifffile calls the frames of an ImageJ stack channels.
        is_by_tifffile = (self._file.imagej_metadata or {}).get("ImageJ") == "1.11a"
        if is_by_tifffile and axes == "C" and count not in _BGR_CHANNELS:
            axes = "T"
        if len(axes.replace("C", "")) > 1:
            raise ValueError(f"its axes are {series.axes}; save one plane for each time")
        pages = np.arange(count).reshape(shape)
        pages = np.moveaxis(pages, axes.index("C"), -1) if "C" in axes else pages[..., None]
        if (channels := pages.shape[-1] * _colours(key)) not in _BGR_CHANNELS:
            raise ValueError(f"it has {channels} channels; save at most three of them")
        times: list[list[int]] = pages.reshape(-1, pages.shape[-1]).tolist()
        if series.kind == "ome":  # Its pages may be missing, or lie in the set's other files.
            here = {at for at, page in enumerate(series) if page and page.parent is self._file}
            times = [kept for time in times if (kept := [at for at in time if at in here])]
        return times

    def _samples(self, series: Any, page: int) -> Array:
        """A page as (H, W, samples), in grey or RGB and without alpha."""
        key = series.keyframe
        if series.is_truncated:  # Only the first page has a header, and the pixels follow in a row.
            self._file.filehandle.seek(series.dataoffset + page * key.nbytes)
            data = self._file.filehandle.read_array(self._file.byteorder + key.dtype.char, key.size)
        else:
            data = series[page].asarray(maxworkers=1)
        data = np.atleast_3d(data.reshape(key.shape))
        data = np.moveaxis(data, 0, 2) if key.axes == "SYX" else data
        if key.photometric == _PALETTE:
            return np.asarray(key.colormap.T[data[..., 0].astype(int)] >> 8, np.uint8)
        data = data[..., : _colours(key)]
        data = data * np.uint8(255) if data.dtype == bool else data
        return ~data if key.photometric == _MIN_IS_WHITE and data.dtype.kind == "u" else data


def _colours(page: Any) -> int:
    """How many of a pixel's samples are colours or channels, and not alpha."""
    if page.photometric == _RGB:
        return 3
    if page.photometric > _PALETTE and page.compression != _JPEG:
        raise ValueError("its colours are neither RGB nor grey")
    return int(page.samplesperpixel - (_ALPHA in page.extrasamples))
