"""Files that hold many pictures but are no video: .npy, TIFF stacks, animated PNG and WebP."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import cv2
import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Array
from .files import DEFAULT_FPS, TIFF_SUFFIXES
from .images import open_tiff
from .sequences import IndexedSource, PictureReader, check_stack
from .source import Source, Span

_PILLOW_ERRORS = OSError, EOFError, SyntaxError, ValueError


def open_stack(path: Path, span: Span, fps: float | None) -> Source | None:
    """The source for a file of several pictures, or `None` for a single image."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return NpyStack(path, span, fps)
    if suffix in TIFF_SUFFIXES:
        with open_tiff(path) as file:
            length = len(file.frames)
            if file.is_cut_short():
                warnings.warn(f"{path} is cut short: it ends at frame {length}", stacklevel=2)
            return TiffStack(path, length, span, fps or file.rate()) if length > 1 else None
    if suffix in (".png", ".webp") and len(durations := _frame_durations(path)) > 1:
        return Animation(path, durations, span, fps)
    return None


class NpyStack(IndexedSource):
    """An array in a .npy file, which is mapped and never loaded whole."""

    def __init__(self, path: Path, span: Span, fps: float | None) -> None:
        self.paths = [path]
        check_stack(shape := self._mapped().shape, str(path))
        super().__init__([str(path)], shape[0], span, fps)

    def _open(self) -> AbstractContextManager[PictureReader]:
        return nullcontext(lambda index: np.array(self._mapped()[index]))

    def _mapped(self) -> Array:
        """Mapped anew for each frame, so that the frames already read leave memory."""
        try:
            return np.lib.format.open_memmap(self.paths[0], "r")
        except (ValueError, EOFError):
            raise InputError(f"{self.paths[0]} is damaged, or holds no array of numbers") from None


class TiffStack(IndexedSource):
    """The frames of a TIFF file."""

    def __init__(self, path: Path, length: int, span: Span, fps: float | None) -> None:
        super().__init__([str(path)], length, span, fps)
        self.paths = [path]

    @contextmanager
    def _open(self) -> Iterator[PictureReader]:
        with open_tiff(self.paths[0]) as file:
            yield file.read


class Animation(IndexedSource):
    """An animated PNG or WebP file, with its own durations unless `fps` is given."""

    def __init__(self, path: Path, durations: list[float], span: Span, fps: float | None) -> None:
        super().__init__([str(path)], len(durations), span, fps or len(durations) / sum(durations))
        self.paths = [path]
        if not fps:
            self._times = np.cumsum([0, *durations[:-1]])

    @contextmanager
    def _open(self) -> Iterator[PictureReader]:
        from PIL import Image

        def read(index: int) -> Array:
            try:
                file.seek(index + file.info.get("default_image", False))
                return cv2.cvtColor(np.asarray(file.convert("RGB")), cv2.COLOR_RGB2BGR)
            except _PILLOW_ERRORS:
                raise InputError(f"frame {index + 1} of {self.paths[0]} is damaged") from None

        with Image.open(self.paths[0]) as file:
            yield read


def _frame_durations(path: Path) -> list[float]:
    """Seconds for each frame of an animation. Its poster, `default_image`, is not played."""
    from PIL import Image

    durations: list[float] = []
    with suppress(*_PILLOW_ERRORS, Image.DecompressionBombError), Image.open(path) as file:
        if (length := getattr(file, "n_frames", 1)) > 1:
            for index in range(file.info.get("default_image", False), length):
                durations.append(1 / DEFAULT_FPS)  # A damaged frame is named when it is read.
                file.seek(index)
                file.load()  # WebP states a duration only then.
                durations[-1] = file.info.get("duration", 0) / 1000 or durations[-1]
    return durations
