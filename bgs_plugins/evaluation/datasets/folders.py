"""What a dataset's folders hold, and the frame number in each file's name."""

from collections import Counter
from pathlib import Path

from ...media.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, numberings, numbers_in
from .images import DatasetError


def entries(folder: Path) -> list[Path]:
    """What `folder` holds, in order, without what systems and archivers leave behind."""
    kept = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(kept, key=lambda path: path.name)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def holds_images(path: Path) -> bool:
    return path.is_dir() and any(is_image(p) and p.name[0] != "." for p in path.iterdir())


def numbered(images: list[Path], folder: Path) -> dict[int, Path]:
    """These images of `folder` by frame number, in order.

    Where a name leaves its number unclear, this is an error: a guess could pair the wrong files.
    """
    if not images:
        raise DatasetError(f"{folder} holds no images")
    fields = {path: numbers_in(path) for path in images}
    usual_count = Counter(map(len, fields.values())).most_common(1)[0][0]
    owners: dict[tuple[int, ...], Path] = {}
    for path, numbers in fields.items():
        if not numbers:
            raise DatasetError(f"{path} has no frame number in its name")
        if len(numbers) != usual_count:
            raise DatasetError(f"{path} is not named like the others, so its number is unclear")
        if (owner := owners.setdefault(numbers, path)) != path:
            raise DatasetError(f"{owner} and {path.name} are both frame {numbers[-1]}")
    in_order = sorted(images, key=fields.__getitem__)
    if len(found := numberings(in_order)) != 1:
        raise DatasetError(
            f"{images[-1]} has several numbers in its name that could be the frame's"
        )
    return dict(zip(found[0], in_order, strict=True))
