"""From what a user names as input to the source that reads it."""

import math
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import numpy as np

from ..contract.errors import InputError
from ..kernels.arrays import Array
from ..passwords import hide_passwords
from .files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, in_natural_order
from .folders import footage_in, one_sequence, warn_left_out
from .live import LiveSource, LocalCamera
from .sequences import ImageSequence
from .source import Playlist, Source, Span
from .stacks import open_frames, open_stack

Input: TypeAlias = str | int | os.PathLike[str] | Array

_URL = re.compile(r"[a-zA-Z][\w+]+://")
_CAMERA = re.compile(r"(/dev/video)?\d{1,3}")


def read(
    inputs: Input | Sequence[Input],
    *,
    start: float = 0,
    end: float | None = None,
    fps: float | None = None,
    live: bool | None = None,
) -> Source:
    """Open videos, images, stacks or folders of them; or an array, a camera's index or a URL.

    `start` and `end` are in seconds. `fps` is the rate of images, arrays and raw streams. `live`
    says whether a URL is a stream or a file, if it does not show that itself. Of several files,
    an unreadable one is left out with a warning, and is listed in `failed`.

    >>> for frame in read("video.mp4"):
    ...     mask = subtractor.apply(frame.image)
    """
    span = Span(start, math.inf if end is None else end)
    if fps is not None and not 1e-6 <= fps <= 10_000:
        raise InputError(f"fps must be from 0.000001 to 10000, not {fps}")
    listed: Any = [inputs] if isinstance(inputs, str | int | os.PathLike) else inputs
    listed = list(listed) if isinstance(listed, Iterator) else listed
    if isinstance(listed, np.ndarray) or any(isinstance(item, np.ndarray) for item in listed):
        return open_frames(listed, span, fps)
    names = [str(item) if isinstance(item, int) else os.fspath(item) for item in listed]
    if not names or not all(names):
        raise InputError("name an input: a video, a folder of images, a camera's index or a URL")

    on_disk = {name for name in names if name.isdecimal() and Path(name).exists()}
    has_camera = any(_CAMERA.fullmatch(name) for name in set(names) - on_disk)
    if isinstance(listed[0], int) or has_camera or any(map(_URL.match, names)):
        if len(names) > 1:
            raise InputError("a camera or URL must be the only input")
        parts, failed = [_open_device(names[0], span, fps, live)], {}
    elif live:
        raise InputError("only a URL can be read as a live stream, not a file")
    else:
        opener = _FileOpener(names, span, fps)
        parts, failed = opener.parts, opener.failed
    if not parts:
        raise InputError(next(iter(failed.values()), f"{names[0]} holds no footage"))
    if fps is not None and all(part.has_own_times for part in parts):
        raise InputError(
            f"fps is for images and raw streams: {parts[0].names[0]} has its own times"
        )
    for message in failed.values():
        warnings.warn(f"{message}; it is left out", stacklevel=2)
    return Playlist(parts, span, failed) if parts[1:] or failed else parts[0]


class _FileOpener:
    """Collects a source for each video, stack and image sequence, and the files that fail."""

    def __init__(self, names: list[str], span: Span, fps: float | None) -> None:
        self.parts: list[Source] = []
        self.failed: dict[str, str] = {}
        self._span, self._fps = span, fps
        images: list[Path] = []
        for name in names:
            if (path := Path(name)).is_dir():
                self._open_folder(path)
            elif path.is_file():
                images += self._open_files([path])
            else:
                problem = "is not a file or folder" if path.exists() else "does not exist"
                raise InputError(f"{hide_passwords(name)} {problem}")
        if images:
            ordered = in_natural_order(images)  # A shell puts 10.png before 2.png.
            self.parts.append(ImageSequence(ordered, list(map(str, images)), span, fps))

    def _open_folder(self, root: Path) -> None:
        folders = footage_in(root)
        for folder, files in folders.items():
            images = self._open_files(files)
            if len(images) == 1 and (files[1:] or len(folders) > 1):
                warn_left_out(images, "as a single picture shows no motion")
            elif images:
                name = str(folder.parent if folder.name == "input" and folder != root else folder)
                with self._noting_failure(name):
                    sequence = one_sequence(folder, images)
                    self.parts.append(ImageSequence(sequence, [name], self._span, self._fps))

    def _open_files(self, paths: list[Path]) -> list[Path]:
        """Open the videos and stacks among `paths`, and return the single images."""
        images = []
        for path in paths:
            opener = open_stack if path.suffix.lower() in (*IMAGE_SUFFIXES, ".npy") else _open_video
            with self._noting_failure(str(path)):
                if part := opener(path, self._span, self._fps):
                    self.parts.append(part)
                else:
                    images.append(path)
        return images

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.failed[name] = str(error)
        except OSError as error:
            self.failed[name] = f"cannot read {name}: {error.strerror}"


def _open_video(location: Path | str, span: Span, fps: float | None) -> Source:
    from .ffmpeg.video_file import VideoFile

    return VideoFile(location, span, fps)


def _open_device(name: str, span: Span, fps: float | None, live: bool | None) -> Source:
    if not _URL.match(name):
        connect = partial(LocalCamera, int(name.removeprefix("/dev/video")))
        return LiveSource(connect(), connect, span)
    from .ffmpeg.decoding import Decoder

    decoder = Decoder(name)
    # Cameras give the names .mjpg and .mjpeg to their streams.
    suffix = PurePosixPath(name.partition("?")[0]).suffix.lower()
    is_a_file_name = name.startswith("http") and suffix in VIDEO_SUFFIXES and "mj" not in suffix
    if decoder.is_a_file(is_a_file_name) if live is None else not live:
        decoder.close()  # A file on a server waits for us, so none of its frames is dropped.
        return _open_video(name, span, fps)
    return LiveSource(decoder, partial(Decoder, name), span)
