"""Where to look for motion: polygons and mask images to watch or to ignore."""

import os
import re
from collections.abc import Sequence
from functools import reduce
from numbers import Real
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Array, Mask, mask_of
from ..media.files import IMAGE_SUFFIXES
from ..media.images import read_upright_with_alpha

Region: TypeAlias = str | os.PathLike[str] | Array | Sequence[Sequence[float]]
"""A polygon as text or as (x, y) corners, a file of polygons, or a mask as a file or an array."""
Regions: TypeAlias = Region | Sequence[Region] | None

_MAX_TEXT_BYTES = 1 << 20
_MAX_COORDINATE = 1e6
_ASPECT_TOLERANCE = 0.02  # A mask drawn on a scaled screenshot has rounded sides.
_MIN_PAINT_FRACTION = 0.25  # Of the brightest paint. JPEG leaves faint ripples around each edge.
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A spreadsheet's error, such as #N/A, #NV or #REF!, is a missing number and starts no comment.
_COMMENT = r"#(?!\w/\w\b|NV\b|[^\sa-z,;]+[!?])"
_SEPARATORS = r'[\s,;()\[\]"]+'


def listed(regions: Regions) -> list[Region]:
    """`regions` as a list, whether it is none, one or several."""
    match regions:
        case None:
            return []
        case [[Real(), *_], *_] | str() | os.PathLike() | np.ndarray():
            return [regions]  # type: ignore[list-item]
    return list(regions)  # type: ignore[arg-type]


def files_among(regions: list[Region]) -> list[Path]:
    """The files that `regions` are read from."""
    named = (region for region in regions if isinstance(region, str | os.PathLike))
    return list(map(Path, filter(os.path.isfile, named)))


def watched_area(watch: list[Region], ignore: list[Region], size: tuple[int, int]) -> Mask | None:
    """The (H, W) mask of what is watched and not ignored; `None` stands for the whole frame."""
    if not watch and not ignore:
        return None
    area = np.full(size[::-1], 0 if watch else 255, np.uint8)
    for region in watch:
        area |= _region_mask(region, size)
    for region in ignore:
        area &= ~_region_mask(region, size)
    if not area.any():
        raise InputError("the ignored regions cover all that is watched")
    return area


def _region_mask(region: Region, size: tuple[int, int]) -> Mask:
    if isinstance(region, str) and not re.sub(f"{_NUMBER}|{_SEPARATORS}", "", region):
        return _polygon(region, size, f"the region {region!r}")
    if isinstance(region, str | os.PathLike):
        path = Path(region)
        if not path.is_file():
            raise InputError(f'the region {path} is neither a file nor corners: "x,y x,y x,y"')
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return _painted(read_upright_with_alpha(path), size, f"the mask {path}")
        return _polygons_in(path, size)
    values = np.asarray(region)
    if values.shape[-1:] == (2,):
        return _filled(values.reshape(-1, 2).astype(float), size, "a region")
    if values.ndim not in (2, 3):
        raise InputError(f"a region must be (x, y) corners or a mask, not of shape {values.shape}")
    return _painted(values, size, "a region's mask")


def _polygons_in(path: Path, size: tuple[int, int]) -> Mask:
    if path.stat().st_size > _MAX_TEXT_BYTES:
        raise InputError(f"{path} is too large for a file of polygons; the limit is 1 MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the polygons as UTF-8") from None
    rows = {f"line {n} of {path}": re.split(_COMMENT, line)[0] for n, line in enumerate(lines, 1)}
    counts = np.trim_zeros([len(_words(text, name)) for name, text in rows.items()])
    rows = {name: text for name, text in rows.items() if _words(text, name)}
    if set(counts) - {0} == {2}:  # A corner on each line.
        if 0 in counts:
            raise InputError(f"{path} has a gap among its corners; write each polygon on one line")
        rows = {str(path): " ".join(rows.values())}
    if not rows:
        raise InputError(f"{path} holds no polygon")
    return reduce(np.bitwise_or, (_polygon(text, size, name) for name, text in rows.items()))


def _words(text: str, name: str) -> list[str]:
    words = [word for word in re.split(_SEPARATORS, text) if word]
    if strays := [word for word in words if not re.fullmatch(_NUMBER, word)]:
        raise InputError(f"{name} has {strays[0]!r} where a number belongs")
    return words


def _polygon(text: str, size: tuple[int, int], name: str) -> Mask:
    words = _words(text, name)
    if len(words) % 2:
        raise InputError(f"{name} has {len(words)} numbers, but each corner takes two")
    if re.search(r"\d,\d+,\d", text) and re.search(r"\d;? +\d|\d;\d", text):
        raise InputError(f"{name} seems to have decimal commas; write 0.5 for a half")
    return _filled(np.array(words, float).reshape(-1, 2), size, name)


def _filled(corners: Array, size: tuple[int, int], name: str) -> Mask:
    if len(corners) < 3:
        raise InputError(f'{name} needs three or more corners: "x,y x,y x,y"')
    if not (np.abs(corners) < _MAX_COORDINATE).all():
        raise InputError(f"{name} has a corner far outside the frame")
    if corners.max() < 2:  # Fractions of the frame, which may reach past its edge as pixels may.
        corners = corners * size
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [np.rint(corners).astype(np.int32)], 255)
    if not mask.any():
        raise InputError(f"{name} lies outside the {size[0]}x{size[1]} frame")
    return mask


def _painted(picture: Array, size: tuple[int, int], name: str) -> Mask:
    """What is not black, or in a drawing on a transparent layer, what is drawn."""
    height, width = picture.shape[:2]
    if abs(width * size[1] / (height * size[0]) - 1) > _ASPECT_TOLERANCE:
        raise InputError(f"{name} is {width}x{height}, but the frames are {size[0]}x{size[1]}")
    planes = np.atleast_3d(picture)
    paint = planes[..., :3].max(axis=2).astype(np.float32)
    if planes.shape[2] == 4 and not planes[..., 3].all():
        opacity = planes[..., 3].astype(np.float32)
        paint = paint * opacity if (paint * opacity).any() else opacity
    marked = mask_of(paint > _MIN_PAINT_FRACTION * paint.max())
    if not marked.any():
        raise InputError(f"{name} is all black; paint the region white")
    return np.asarray(cv2.resize(marked, size, interpolation=cv2.INTER_NEAREST_EXACT))
