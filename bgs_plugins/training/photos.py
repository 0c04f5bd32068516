"""Reading the folder of photos that a network trains on."""

import os
from pathlib import Path

import cv2
import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Image
from ..media.files import IMAGE_SUFFIXES
from ..media.images import read_image

_SMALLEST_SIDE = 32
# Training shrinks what it crops, so more detail than this would only fill the memory.
_LARGEST_SIDE = 768


def read_photos(folder: str | os.PathLike[str]) -> list[Image]:
    """Every photo in `folder` and below it, as (H, W, 3) BGR, in the order of their names.

    Hidden files and other kinds of file are passed over. Large photos are shrunk.
    """
    root = Path(folder)
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise InputError(f"{root} {problem}; give a folder of photos")
    paths = [path for path in sorted(root.rglob("*")) if _is_photo(path, root)]
    if not paths:
        raise InputError(f"{root} holds no photos ({', '.join(IMAGE_SUFFIXES)})")
    return [_read(path) for path in paths]


def _is_photo(path: Path, root: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
    return path.suffix.lower() in IMAGE_SUFFIXES and path.is_file() and not hidden


def _read(path: Path) -> Image:
    photo = read_image(path, cv2.IMREAD_COLOR)
    height, width = photo.shape[:2]
    if min(height, width) < _SMALLEST_SIDE:
        raise InputError(
            f"{path} is {width}x{height}; a photo needs {_SMALLEST_SIDE} pixels on each side"
        )
    if (scale := _LARGEST_SIDE / min(height, width)) < 1:
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(photo, np.uint8)
