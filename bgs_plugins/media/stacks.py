"""Files that hold many pictures but are no video: .npy, TIFF stacks, animated PNG and WebP."""

import math
import threading
from contextlib import suppress
from pathlib import Path
from struct import error as StructError

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.inputs import check_format
from ..kernels.arrays import Array
from .files import DEFAULT_FPS, TIFF_SUFFIXES
from .frame import Frame
from .sequences import IndexedSource, check_stack, in_native_order
from .source import Frames, Source, Span

_MAX_BUFFER = 2**31 - 1  # Bytes that OpenCV can decode from memory.
_PIXELS_AT_ONCE = 16_000_000  # OpenCV walks from the first page for each call, so calls are few.


def open_stack(path: Path, span: Span, fps: float | None) -> Source | None:
    """The source for a file of several pictures, or `None` for a single image."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return NpyStack(path, span, fps)
    if suffix in TIFF_SUFFIXES and (shape := _tiff_shape(path))[0] > 1:
        return TiffStack(path, shape, span, fps)
    if suffix in (".png", ".webp") and (length := _animation_length(path)) > 1:
        return Animation(path, length, span, fps)
    return None


class NpyStack(IndexedSource):
    """An array in a .npy file, which is mapped and never loaded whole."""

    def __init__(self, path: Path, span: Span, fps: float | None) -> None:
        self.paths = [path]
        check_stack(shape := self._mapped().shape, str(path))
        super().__init__([str(path)], shape[0], span, fps)

    def _read(self, index: int) -> Array:
        return in_native_order(self._mapped()[index])

    def _mapped(self) -> Array:
        """Mapped anew for each frame, so that the frames already read leave memory."""
        try:
            return np.lib.format.open_memmap(self.paths[0], "r")
        except (ValueError, EOFError):
            raise InputError(f"{self.paths[0]} is damaged, or holds no array of numbers") from None


class TiffStack(IndexedSource):
    """The pages of a TIFF file."""

    def __init__(self, path: Path, shape: tuple[int, ...], span: Span, fps: float | None) -> None:
        super().__init__([str(path)], shape[0], span, fps)
        check_format(shape[1:], np.dtype(np.uint8))
        self.paths, self._batch = [path], max(_PIXELS_AT_ONCE // math.prod(shape[1:]), 1)
        self._pages: dict[int, Array] = {}

    def _read(self, index: int) -> Array:
        if index not in self._pages:
            indices = range(index, min(index + self._batch, self.length))
            self._pages = dict(zip(indices, self._decoded(indices), strict=False))
        if index not in self._pages:
            raise InputError(f"page {index + 1} of {self.paths[0]} cannot be read")
        return self._pages.pop(index)

    def _decoded(self, indices: range) -> list[Array]:
        path = self.paths[0]
        if path.stat().st_size <= _MAX_BUFFER:
            # From memory, because OpenCV on Windows cannot open a path that is not ASCII.
            data, flags = np.memmap(path, mode="r"), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
            return list(cv2.imdecodemulti(data, flags, None, (indices.start, indices.stop))[1])
        import tifffile

        try:  # Mapping also finds the pages of a large ImageJ stack, which lists only its first.
            stack = tifffile.memmap(path, mode="r")
            is_colour = stack.shape[-1] <= 4
            pages = stack.reshape(-1, *stack.shape[-2 - is_colour :])[indices.start : indices.stop]
        except ValueError:
            pages = [tifffile.imread(path, key=index) for index in indices]  # type: ignore[assignment]
        return [in_native_order(page[..., 2::-1] if page.ndim == 3 else page) for page in pages]


class Animation(Source):
    """An animated PNG or WebP file, with its own durations unless `fps` is given."""

    has_own_times = False

    def __init__(self, path: Path, length: int, span: Span, fps: float | None) -> None:
        self.paths, self.names, self.length, self.span = [path], [str(path)], length, span
        self._given_fps = fps
        self.fps = 1 / next(self._all_frames(0, threading.Event())).duration
        self.duration = length / self.fps

    def _all_frames(self, start: float, stop: threading.Event) -> Frames:
        from PIL import Image

        time, name = 0.0, self.names[0]
        with Image.open(self.paths[0]) as file:
            check_format(file.size, np.dtype(np.uint8))
            first = int(file.info.get("default_image", False))  # A poster, which is not played.
            for index in range(first, self.length):
                try:
                    file.seek(index)
                    image = cv2.cvtColor(np.asarray(file.convert("RGB")), cv2.COLOR_RGB2BGR)
                except (OSError, EOFError, SyntaxError, ValueError):
                    raise InputError(f"{name} is damaged at frame {index + 1}") from None
                stated = file.info.get("duration", 0) / 1000 or 1 / DEFAULT_FPS
                duration = 1 / self._given_fps if self._given_fps else stated
                number = index + 1 - first
                yield Frame(number, time, duration, image, file=name, file_time=round(time, 6))
                time += duration


def _tiff_shape(path: Path) -> tuple[int, ...]:
    """(pages, height, width). A second page of another size is a preview, and makes no stack."""
    import tifffile

    with suppress(ValueError, IndexError, StructError), tifffile.TiffFile(path) as file:
        first = file.pages.first
        count = max(len(file.pages), (file.imagej_metadata or {}).get("images", 0))
        if len(file.pages) != 2 or file.pages[1].shape == first.shape:
            return count, first.imagelength, first.imagewidth
    return (1,)  # Reading it as an image will say what is wrong.


def _animation_length(path: Path) -> int:
    from PIL import Image

    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as file:
        return int(getattr(file, "n_frames", 1))
    return 1
