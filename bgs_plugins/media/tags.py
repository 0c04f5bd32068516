"""The tag in every picture, mask and video that `bgs run` writes.

It is the evidence that a file may be replaced, and that it is not footage. A name is none.
"""

import zlib
from contextlib import suppress
from pathlib import Path

TAG = "Written by bgs run"
_SEARCHED_BYTES = 4096  # At each end, which is where a video's comment and a TIFF's header lie.
_PNG_END = 12  # The bytes of the closing chunk.


def tagged(image_file: bytes) -> bytes:
    """An encoded image with the tag: in a PNG's comment, or else after the image's last byte."""
    if not image_file.startswith(b"\x89PNG"):
        return image_file + TAG.encode()
    chunk = b"tEXtComment\0" + TAG.encode()
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return image_file[:-_PNG_END] + framed + image_file[-_PNG_END:]


def is_ours(path: Path) -> bool:
    """Whether the file carries the tag. One that cannot be read does not."""
    with suppress(OSError), path.open("rb") as file:
        head = file.read(_SEARCHED_BYTES)
        file.seek(max(path.stat().st_size - _SEARCHED_BYTES, 0))
        return TAG.encode() in head + file.read()
    return False
