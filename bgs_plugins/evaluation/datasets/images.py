"""Reading a dataset's image files, with errors that name them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from ...contract.errors import InputError
from ...kernels.arrays import Array
from ...media.images import read_image


class DatasetError(InputError):
    """A fault in the data. It stops the comparison, and is not counted against a method."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn an error in the block into a fault in the data that names `path`."""
    try:
        yield
    except OSError as error:
        raise DatasetError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        is_named = isinstance(error, DatasetError) or str(path) in str(error)
        raise DatasetError(str(error) if is_named else f"{path}: {error}") from None


def read_frame(path: Path, shape: tuple[int, ...] | None = None) -> Array:
    """An (H, W, 3) BGR frame, at the file's own depth."""
    with naming(path):
        return of_size(read_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH), path, shape)


def of_size(image: Array, path: Path, shape: tuple[int, ...] | None) -> Array:
    """The `image` from `path`, which must have the frames' (H, W) `shape` if that is known."""
    if shape and image.shape[:2] != shape:
        size = f"{image.shape[1]}x{image.shape[0]}"
        raise DatasetError(f"{path} is {size}, but the first frame is {shape[1]}x{shape[0]}")
    return image
