"""Many pictures in one place that are no video: arrays, TIFF stacks, animated PNG and WebP."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import cv2
import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Array
from .files import DEFAULT_FPS, TIFF_SUFFIXES
from .sequences import IndexedSource, PictureReader
from .source import Source, Span
from .tiff import TiffPictures

_PILLOW_ERRORS = OSError, EOFError, SyntaxError, ValueError


def open_frames(frames: Sequence[Array] | Array, span: Span, fps: float | None) -> Source:
    """The source for an (N, H, W) or (N, H, W, 3) array in memory, or a list of images."""
    if isinstance(frames, np.ndarray):
        _check_shape(frames.shape, "the array")
    reader = nullcontext(lambda index: np.array(frames[index]))
    return IndexedSource(lambda: reader, [], len(frames), span, fps)


def open_stack(path: Path, span: Span, fps: float | None) -> Source | None:
    """The source for a file of several pictures, or `None` for a single image."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        _check_shape(shape := _mapped(path).shape, str(path))
        return IndexedSource(_open_array, [path], shape[0], span, fps)
    if suffix in TIFF_SUFFIXES:
        with TiffPictures(path) as file:
            file.warn_if_cut_short()
            if (length := len(file.frames)) > 1:
                return IndexedSource(TiffPictures, [path], length, span, fps or file.rate())
    if suffix in (".png", ".webp") and (length := len(durations := _frame_durations(path))) > 1:
        rate = fps or length / sum(durations)
        animation = IndexedSource(_open_animation, [path], length, span, rate)
        animation.times = animation.times if fps else np.cumsum([0, *durations[:-1]])
        return animation
    return None


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    """Raise an error unless `shape` is that of several frames, and not of one colour image."""
    if len(shape) not in (3, 4) or not shape[0] or shape[2] <= 4 or shape[3:] > (4,):
        raise InputError(f"{name} must have the shape (N, H, W) or (N, H, W, 3), not {shape}")


def _mapped(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError):
        raise InputError(f"{path} is damaged, or holds no array of numbers") from None


@contextmanager
def _open_array(path: Path) -> Iterator[PictureReader]:
    """The file is mapped anew for each frame, so that the frames already read leave memory."""
    yield lambda index: np.array(_mapped(path)[index])


@contextmanager
def _open_animation(path: Path) -> Iterator[PictureReader]:
    from PIL import Image

    def read(index: int) -> Array:
        try:
            file.seek(index + file.info.get("default_image", False))
            return cv2.cvtColor(np.asarray(file.convert("RGB")), cv2.COLOR_RGB2BGR)
        except _PILLOW_ERRORS:
            raise InputError(f"frame {index + 1} of {path} is damaged") from None

    with Image.open(path) as file:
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
