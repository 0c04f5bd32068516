"""Outputs with a picture for every frame. Each file is whole and valid after every picture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...kernels.arrays import Array, Mask
from ...media.files import TIFF_SUFFIXES, WRITTEN_VIDEO_SUFFIXES
from ...media.frame import Frame
from ...media.images import write_image
from ...media.source import Source
from ...media.tags import TAG

_NPY_HEADER_BYTES = 128  # NumPy pads a header to this, with room for the first axis to grow.


@contextmanager
def frame_writer(
    path: Path, source: Source, first: Frame, crf: int
) -> Iterator[Callable[[Frame, Array], object]]:
    """Write a video of quality `crf`, or masks as a TIFF stack, an array or a folder of PNGs."""
    if (suffix := path.suffix.lower()) in WRITTEN_VIDEO_SUFFIXES:
        from ...media.ffmpeg.writer import VideoWriter  # Only video should wait for FFmpeg to load.

        aspect, colour = first.pixel_aspect, first.colour
        with VideoWriter(path, source.fps, pixel_aspect=aspect, colour=colour, crf=crf) as video:
            video.container.metadata["comment"], origin = TAG, first.time
            if source.is_photos:  # The hours between them are left out.
                yield lambda _, image: video.write(image)
            else:
                yield lambda frame, image: video.write(image, frame.time - origin, frame.duration)
    elif suffix in TIFF_SUFFIXES:
        from tifffile import TiffWriter

        with TiffWriter(path) as stack:
            yield lambda _, mask: stack.write(
                mask, photometric="minisblack", compression="zlib", metadata=None, software=TAG
            )
    elif suffix == ".npy":
        with path.open("wb") as file:
            yield lambda _, mask: _append_to_array(file, mask)
    else:
        yield lambda frame, mask: write_image(path / f"bin{frame.number:06}.png", mask)


def _append_to_array(file: BinaryIO, mask: Mask) -> None:
    """Grow an (N, H, W) array in place. The tag follows its data, where NumPy does not look."""
    file.seek(max(file.tell(), _NPY_HEADER_BYTES))
    file.write(mask.tobytes() + TAG.encode())
    end = file.tell() - len(TAG)
    shape = (end - _NPY_HEADER_BYTES) // mask.size, *mask.shape
    file.seek(0)
    np.lib.format.write_array_header_1_0(
        file, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    file.seek(end)
