"""A dataset's files: listing, numbering and reading them, with errors that name them."""

import warnings
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from ...contract.errors import InputError
from ...kernels.arrays import Array
from ...media.files import IMAGE_SUFFIXES, JPEG_SUFFIXES, VIDEO_SUFFIXES, numberings, numbers_in
from ...media.frame import Frame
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


def entries(folder: Path) -> list[Path]:
    """What `folder` holds, in order, without what systems and archivers leave behind."""
    kept = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(kept, key=lambda path: path.name)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in JPEG_SUFFIXES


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


def count_frames(path: Path) -> int:
    """Decode to count, since a header may be out by one, and so then would every pair be."""
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            return sum(1 for _ in _decoded(path))
    except UserWarning as damage:
        raise DatasetError(f"{damage}, so its frames cannot be paired with masks") from None


def video_frames(path: Path, first: int, numbers: Iterable[int]) -> Iterator[tuple[int, Array]]:
    """The frames with these rising `numbers`, where the video's first frame has number `first`."""
    with closing(_decoded(path)) as frames:
        for wanted in numbers:
            if not (frame := next((f for f in frames if f.number - 1 == wanted - first), None)):
                raise DatasetError(f"{path} ends before frame {wanted}")
            yield wanted, frame.image


def _decoded(path: Path) -> Generator[Frame, None, None]:
    from ...media.ffmpeg.decoding import Decoder  # Only video should wait for FFmpeg to load.

    with closing(Decoder(path)) as decoder:
        yield from decoder.frames()
