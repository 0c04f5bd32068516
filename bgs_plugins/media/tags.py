"""The tag in every picture, mask and video that `bgs run` writes.

It is the evidence that a file may be replaced, and that it is not footage. A name is none.
"""

import zlib
from contextlib import suppress
from pathlib import Path

from .files import WRITTEN_VIDEO_SUFFIXES

TAG = "Written by bgs run"
_SEARCHED_BYTES = 512  # At each end. A TIFF stack has the tag in its first page's header.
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
    with suppress(OSError):
        if (suffix := path.suffix.lower()) in WRITTEN_VIDEO_SUFFIXES:
            return _comment(path, "matroska" if suffix == ".mkv" else "mp4") == TAG
        with path.open("rb") as file:
            head = file.read(_SEARCHED_BYTES)
            file.seek(max(path.stat().st_size - _SEARCHED_BYTES, 0))
            return TAG.encode() in head + file.read()
    return False


def _comment(path: Path, layout: str) -> str | None:
    import av  # Only video should wait for FFmpeg to load.

    from .ffmpeg.demuxing import ANY_METADATA

    # The smallest probe reads the header and decodes next to nothing.
    address, options = str(path.absolute()), {"probesize": "32"}
    with (
        suppress(av.FFmpegError),
        av.open(address, "r", layout, options, **ANY_METADATA) as container,
    ):
        return str(container.metadata.get("comment") or container.metadata.get("COMMENT"))
    return None
