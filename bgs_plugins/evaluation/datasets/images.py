"""Reading a dataset's image files, with errors that name them."""

from pathlib import Path

import cv2

from ...contract.errors import InputError
from ...kernels.arrays import Array
from ...media.images import read_image


class DatasetError(InputError):
    """A fault in the data. It stops the comparison, and is not counted against a method."""


def read_frame(path: Path) -> Array:
    """An (H, W, 3) BGR frame, at the file's own depth."""
    return decode(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)


def decode(path: Path, flags: int) -> Array:
    """The image that `cv2.imread` gives with these flags."""
    try:
        return read_image(path, flags)
    except OSError as error:
        raise DatasetError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise DatasetError(str(error)) from None


def require_size(image: Array, path: Path, shape: tuple[int, ...], other: str) -> None:
    """Raise an error unless the `image` from `path` is as large as `other`, which has `shape`."""
    if image.shape[:2] != shape[:2]:
        raise DatasetError(
            f"{path} is {image.shape[1]}x{image.shape[0]}, but {other} is {shape[1]}x{shape[0]}"
        )
