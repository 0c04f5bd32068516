"""Files that hold many pictures but are no video: .npy, TIFF stacks, animated PNG and WebP."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from struct import error as StructError

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.inputs import check_format
from ..kernels.arrays import Array
from .files import DEFAULT_FPS, TIFF_SUFFIXES
from .sequences import IndexedSource, PictureReader, check_stack
from .source import Source, Span

_PILLOW_ERRORS = OSError, EOFError, SyntaxError, ValueError


def open_stack(path: Path, span: Span, fps: float | None) -> Source | None:
    """The source for a file of several pictures, or `None` for a single image."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return NpyStack(path, span, fps)
    if suffix in TIFF_SUFFIXES and (length := _tiff_length(path)) > 1:
        return TiffStack(path, length, span, fps)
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
    """The pages of a TIFF file."""

    def __init__(self, path: Path, length: int, span: Span, fps: float | None) -> None:
        super().__init__([str(path)], length, span, fps)
        self.paths = [path]

    @contextmanager
    def _open(self) -> Iterator[PictureReader]:
        import tifffile

        def read(index: int) -> Array:
            try:
                page = file.pages[index].asarray()
            except (ValueError, IndexError, RuntimeError):
                raise InputError(f"page {index + 1} of {self.paths[0]} cannot be read") from None
            return page[..., 2::-1] if page.ndim == 3 else page

        with tifffile.TiffFile(self.paths[0]) as file:
            yield read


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


def _tiff_length(path: Path) -> int:
    """A second page of another size is a preview, and makes no stack."""
    import tifffile

    with suppress(ValueError, IndexError, StructError), tifffile.TiffFile(path) as file:
        first = file.pages.first
        check_format((first.imagelength, first.imagewidth), np.dtype(np.uint8))
        if len(file.pages) != 2 or file.pages[1].shape == first.shape:
            return len(file.pages)
    return 1  # Reading it as an image will say what is wrong.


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
