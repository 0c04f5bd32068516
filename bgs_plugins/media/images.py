"""Single images: reading and writing a file, its capture time, and conversion for display."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np

from ..contract.atomic import write_whole
from ..contract.conversion import Converter
from ..contract.errors import InputError
from ..contract.inputs import MAX_PIXELS
from ..kernels.arrays import Array
from .files import JPEG_SUFFIXES
from .tags import tagged


class EightBit:
    """Converts the images of one recording to 8-bit BGR, with a steady range for deeper ones."""

    _converter: Converter | None = None

    def __call__(self, image: Array) -> Array:
        self._converter = self._converter or Converter(image.shape, image.dtype.name)
        return self._converter.convert(image, None, may_widen=True)[0]


def capture_time(path: Path) -> datetime | None:
    """When a photo was taken, by the camera's clock, if its EXIF data says."""
    from PIL import ExifTags, Image
    from pillow_heif import register_heif_opener

    register_heif_opener()
    tags = ExifTags.Base
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as photo:
        exif = {**photo.getexif(), **photo.getexif().get_ifd(ExifTags.IFD.Exif)}
        # Some cameras write only DateTime. Outside JPEG, it is when an editor saved the file.
        fallback = exif.get(tags.DateTime) if path.suffix.lower() in JPEG_SUFFIXES else None
        written = str(exif.get(tags.DateTimeOriginal) or fallback)
        digits = str(exif.get(tags.SubsecTimeOriginal, "")).strip("\0 ")
        fraction = timedelta(seconds=float(f"0.{digits}") if digits.isdecimal() else 0)
        return datetime.strptime(written[:19], "%Y:%m:%d %H:%M:%S") + fraction
    return None


def read_image(path: Path, flags: int = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) -> Array:
    """Decode a file, by default upright and at its own depth."""
    data = path.read_bytes()
    if data[4:8] == b"ftyp":  # A HEIF file, which phones also leave under the name .jpg.
        from pillow_heif import open_heif

        with suppress(ValueError, EOFError, SyntaxError, RuntimeError):
            pixels = np.asarray(open_heif(data, bgr_mode=True))
            data = cv2.imencode(".bmp", pixels)[1].tobytes()  # So that `flags` apply to it too.
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise InputError(f"{path} is too large; the limit is {MAX_PIXELS:,} pixels") from None
        image = None
    if image is None:
        raise InputError(f"{path} is damaged, or is no image")
    return image


def read_upright_with_alpha(path: Path) -> Array:
    """Decode a file with its transparency, for which OpenCV ignores the EXIF rotation."""
    from PIL import Image, ImageOps

    if read_image(path, cv2.IMREAD_UNCHANGED).shape[2:] != (4,):
        return read_image(path)
    with Image.open(path) as file:
        upright = np.asarray(ImageOps.exif_transpose(file).convert("RGBA"))
    return cv2.cvtColor(upright, cv2.COLOR_RGBA2BGRA)


def encoded_for(path: Path, image: Array) -> bytes:
    """The bytes of `image` in the format of the suffix, with our tag."""
    with suppress(cv2.error):  # OpenCV 4.10 raises this where later versions return False.
        is_encoded, data = cv2.imencode(path.suffix, image)
        if is_encoded:
            return tagged(data.tobytes())
    raise InputError(f"{path}: this format cannot hold the picture; use .png or .tif")


def write_image(path: Path, image: Array) -> None:
    """Write in the format of the suffix. The file appears whole or not at all."""
    write_whole(path, encoded_for(path, image))
