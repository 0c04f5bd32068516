"""Masks in one .npy or TIFF file, which is whole and valid after every mask."""

from pathlib import Path

import numpy as np

from ...kernels.arrays import Mask
from ...media.tags import TAG


class NpyMasks:
    """An (N, H, W) `uint8` array. The tag follows its data, where NumPy does not look."""

    def __init__(self, path: Path) -> None:
        self._file, self._count = path.open("wb"), 0

    def write(self, mask: Mask) -> None:
        """Append a mask. NumPy pads the header so that the first axis can grow in place."""
        if not self._count:
            self._write_header(mask)
        self._file.write(mask.tobytes() + TAG.encode())
        end = self._file.tell() - len(TAG)
        self._count += 1
        self._write_header(mask)
        self._file.seek(end)

    def close(self) -> None:
        self._file.close()

    def _write_header(self, mask: Mask) -> None:
        header = {"descr": "|u1", "fortran_order": False, "shape": (self._count, *mask.shape)}
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header)


class TiffMasks:
    """A page for each mask, compressed without loss."""

    def __init__(self, path: Path) -> None:
        import tifffile

        self._file = tifffile.TiffWriter(path)

    def write(self, mask: Mask) -> None:
        """Append a mask."""
        self._file.write(
            mask, photometric="minisblack", compression="zlib", metadata=None, software=TAG
        )

    def close(self) -> None:
        self._file.close()
