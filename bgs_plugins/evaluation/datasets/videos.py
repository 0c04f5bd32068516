"""Frames by number from a video file."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from ...kernels.arrays import Array
from ...media.ffmpeg.decoding import Decoder
from .images import DatasetError


def count_frames(path: Path) -> int:
    """Decode to count, since a header may be out by one, and so then would every pair be."""
    with closing(Decoder(path)) as decoder, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        try:
            return sum(1 for _ in decoder.frames())
        except UserWarning as damage:
            raise DatasetError(f"{damage}, so its frames cannot be paired with masks") from None


def video_frames(path: Path, first: int, numbers: Iterable[int]) -> Iterator[tuple[int, Array]]:
    """The frames with these rising `numbers`, where the video's first frame has number `first`."""
    with closing(Decoder(path)) as decoder:
        numbered = enumerate(decoder.frames(), first)
        for wanted in numbers:
            frame = next((frame for number, frame in numbered if number == wanted), None)
            if frame is None:
                raise DatasetError(f"{path} ends before frame {wanted}")
            yield wanted, frame.image
