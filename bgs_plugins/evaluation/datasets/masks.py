"""Reading mask files however they were saved: grey, in colour, on a transparent layer, or lossy."""

from collections.abc import Collection
from functools import cached_property, reduce
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.masks import as_8_bit
from ...kernels.arrays import Array, Mask, mask_of
from ...media.images import read_image
from ..scoring.metrics import LABELS, UNKNOWN
from .files import is_jpeg, naming, of_size
from .levels import DARK, OPENCV_SHADOW, UNCERTAIN, as_labels, as_result, covered

_GREY_LABELS = (*LABELS, OPENCV_SHADOW, UNCERTAIN)
_MAX_TINT = 8  # Decoding a grey video leaves its channels a few levels apart.
_VOID_COLOUR = (192, 224, 224)  # Marks unknown pixels in the palette of PASCAL VOC and DAVIS.
_DAVIS_PALETTE = b"PLTE" + bytes((0, 0, 0, 128, 0, 0, 0, 128, 0))  # How it starts, in a PNG file.
_FILES_TO_INSPECT = 8  # With foreground in them. Compression shows in almost every such file.


class MaskReader:
    """Reads the masks of one sequence, which are `files`. They must have the frames' `shape`."""

    def __init__(self, files: Collection[Path], shape: tuple[int, ...] | None = None) -> None:
        self._files, self._shape = files, shape

    def result(self, path: Path) -> Mask:
        """A method's (H, W) mask, in which only 255 is foreground."""
        with naming(path):
            return as_result(self._levels(path))

    def ground_truth(self, path: Path) -> Mask:
        """(H, W) CDnet labels."""
        with naming(path):
            mask = self._levels(path)
            if mask.max() == UNCERTAIN and not self._has_foreground:
                raise InputError("grey 128 means unknown, and no mask has foreground; use 255")
            return as_labels(mask)

    def _levels(self, path: Path) -> Mask:
        image = _flattened(of_size(_pixels(path), path, self._shape))
        # Without any bright pixel, it is either a 0/1 mask or the noise of an empty one.
        if 0 < image.max() < DARK:
            if self._is_lossy:
                return np.zeros(image.shape[:2], np.uint8)
            if is_jpeg(path):
                raise InputError("JPEG loses such faint levels; save the mask as PNG")
        mask = _grey(image)
        if (mask == UNCERTAIN).any() and _DAVIS_PALETTE in path.read_bytes():
            mask[mask == UNCERTAIN] = 255  # In this palette, grey is the seventh object.
        return mask

    @cached_property
    def _has_foreground(self) -> bool:
        return any(self._levels(path).max() > UNCERTAIN for path in self._files)

    @cached_property
    def _is_lossy(self) -> bool:
        """Whether the files that have foreground also have noise in their black."""
        images = (_flattened(_pixels(path)) for path in self._files)
        bright = islice((image for image in images if image.max() >= DARK), _FILES_TO_INSPECT)
        return any(((image > 0) & (image < DARK)).any() for image in bright)


def read_region(path: Path) -> Array:
    """(H, W) Booleans that are true where a region-of-interest image is not black."""
    with naming(path):
        image = _pixels(path)
        if _is_transparent(image):
            painted, is_light = covered(image[..., 3]), _brightest(image) >= DARK
            if (painted & is_light).any() and (painted & ~is_light).any():
                raise InputError("it has black, light and transparent parts; use only two")
            # The transparent part is the opposite of the paint.
            inside: Array = painted if (painted & is_light).any() else ~painted
        else:
            # A photo, such as CDnet's ROI.jpg, is refused for its many grey levels.
            grey = _brightest(image) if is_jpeg(path) else _grey(_flattened(image))
            inside = as_result(grey) >= DARK
        if not inside.any():
            raise InputError("it is all black, which leaves no pixel to score")
        return inside


def _pixels(path: Path) -> Mask:
    """(H, W), (H, W, 3) or (H, W, 4), in 8 bits."""
    image = as_8_bit(read_image(path, cv2.IMREAD_UNCHANGED))
    return image[..., [0, 0, 0, 1]] if image.shape[2:] == (2,) else image


def _is_transparent(image: Mask) -> bool:
    return image.shape[2:] == (4,) and not image[..., 3].all()


def _flattened(image: Mask) -> Mask:
    """Without an alpha channel, and with one channel if it is grey."""
    if _is_transparent(image):
        painted = covered(np.ascontiguousarray(image[..., 3]))
        paint = _flattened(image[..., :3] * painted[..., None])
        is_labelled = paint.ndim == 3 or np.isin(paint, _GREY_LABELS).all()
        return paint if is_labelled and paint.max() >= DARK else mask_of(painted)
    if image.ndim == 2:
        return image
    blue, green, red, *_ = cv2.split(image)
    is_grey = np.array_equal(blue, green) and np.array_equal(green, red)
    return np.asarray(blue, np.uint8) if is_grey else image[..., :3]


def _brightest(image: Mask) -> Mask:
    return np.asarray(reduce(cv2.max, cv2.split(image)[:3]), np.uint8)


def _grey(image: Mask) -> Mask:
    """(H, W) levels, in which colours and the 1 of a 0/1 mask have become 255."""
    if image.ndim == 2:
        return image * np.uint8(255) if image.max() == 1 else image
    value = _brightest(image)
    if value.max() < DARK:  # Objects' numbers, written into a colour channel.
        return mask_of(value > 0)
    is_coloured = value - reduce(cv2.min, cv2.split(image)) > _MAX_TINT
    if not (is_coloured & (value >= DARK)).any():
        return value
    if value.min() >= DARK:
        raise InputError("a colour mask needs a black background, and this one has no black")
    mask = mask_of(covered(value) & (value >= DARK))
    is_label = ~is_coloured & np.isin(value, _GREY_LABELS)
    mask[is_label] = value[is_label]
    mask[cv2.inRange(image, np.array(_VOID_COLOUR), np.array(_VOID_COLOUR)) != 0] = UNKNOWN
    return mask
