"""Where a run may write: never over an input, and over an earlier output only by force."""

import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, filterfalse
from pathlib import Path
from typing import Any, Self

from ...contract.errors import InputError
from ...media.files import IMAGE_SUFFIXES, TIFF_SUFFIXES, WRITTEN_VIDEO_SUFFIXES
from ...media.source import Source
from ...media.tags import is_ours
from .records import PART

_RECORD_SUFFIXES = (".json", ".csv")
_MASK_FILE_SUFFIXES = (*WRITTEN_VIDEO_SUFFIXES, *TIFF_SUFFIXES, ".npy")
_SUFFIXES = {
    "overlay": WRITTEN_VIDEO_SUFFIXES,
    "background": IMAGE_SUFFIXES,
    "events": _RECORD_SUFFIXES,
    "boxes": _RECORD_SUFFIXES,
    "report": (".html", ".htm"),
}
# A path that ends in one of these was meant as a file, and is not made a folder.
_FILE_SUFFIXES = (
    *(*_MASK_FILE_SUFFIXES, *IMAGE_SUFFIXES, *_RECORD_SUFFIXES),
    *(".avi", ".webm", ".gif", ".npz"),
)
_FILES_IN_FOLDER = {
    "masks": r"bin\d{6,}\.png",
    "clips": r"NAME-\d{4,}(~\d+)?\.mp4",
    "thumbnails": r"NAME-\d{4,}(~\d+)?\.jpg",
}
_PER_RECORDING = ("masks", "overlay", "background", "model")


@dataclass(frozen=True)
class Destinations:
    """The path of each output that is wanted."""

    masks: Path | None = None
    overlay: Path | None = None
    background: Path | None = None
    events: Path | None = None
    boxes: Path | None = None
    clips: Path | None = None
    thumbnails: Path | None = None
    model: Path | None = None
    report: Path | None = None
    name: str | None = None
    """What the names of clips and thumbnails begin with, in place of `event`."""
    is_live: bool = False
    """Whether they end in the clock's time, so that an earlier run's are not in the way."""

    def __post_init__(self) -> None:
        if self.name is not None and not re.fullmatch(r"\w[\w .-]{0,99}", self.name):
            raise InputError(f"the name {self.name!r} must be letters, digits, spaces, _, - and .")

    def split(self, recordings: Sequence[Source]) -> tuple[Self, list[Self]]:
        """The outputs that separate recordings share, and those that each has under its name."""

        def own_path(name: str, path: Path, label: Path) -> Any:
            if self.is_folder(name):
                return path / label
            return path.with_stem("-".join((path.stem, *label.parts)))

        wanted = {name: path for name, path in self._wanted() if name in _PER_RECORDING}
        for name, path in wanted.items():
            self._check_kind(name, path)
        own = [
            type(self)(**{name: own_path(name, path, label) for name, path in wanted.items()})
            for label in (_labels(recordings) if recordings[1:] else [Path()])
        ]
        return replace(self, masks=None, overlay=None, background=None, model=None), own

    def staged(self, folder: Path) -> Self:
        """One recording's part of these shared outputs, in `folder`."""
        boxes = self.boxes and folder / f"boxes{self.boxes.suffix}{PART}"
        clips, thumbnails = self.clips and folder, self.thumbnails and folder
        return replace(self, events=None, boxes=boxes, clips=clips, thumbnails=thumbnails)

    def any_folder(self) -> Path | None:
        """A folder that an output is written to."""
        folders = (path if self.is_folder(name) else path.parent for name, path in self._wanted())
        return self.clips or next(folders, None)

    def check(
        self,
        frames: Sequence[Path],
        other_inputs: Sequence[Path],
        force: bool,
        parts: Sequence[Self] = (),
    ) -> None:
        """Raise an error unless these outputs, split into any `parts`, can be written."""
        frame_folders = {path.parent for path in frames if path.suffix.lower() in IMAGE_SUFFIXES}
        real_frame_folders = set(map(os.path.realpath, frame_folders))
        taken: dict[str, tuple[str, bool]] = {}
        for outputs in parts or [self]:
            for name, path in outputs._wanted():
                outputs._check_kind(name, path)
                place, is_folder = os.path.realpath(path), outputs.is_folder(name)
                if place in taken and not (is_folder and taken[place][1]):
                    raise InputError(
                        f"{taken[place][0]} and {name} would both be written to {path}"
                    )
                taken[place] = name, is_folder
                if name == "masks" and place in real_frame_folders:
                    raise InputError(f"{path} holds the input's frames; give the masks their own")
        if not (existing := [path for outputs in parts or [self] for path in outputs._existing()]):
            return
        protected = {_identity(path) for path in (*frames, *other_inputs)}
        for path in existing:
            if _identity(path) in protected:
                raise InputError(f"{path} is an input, and is never overwritten")
        # A name that we made up may be that of a user's file. A model has no tag.
        named = {path for _, path in self._wanted()} | {outputs.model for outputs in parts}
        if taken_by_user := next((p for p in existing if p not in named and not is_ours(p)), None):
            raise InputError(f"{taken_by_user} is in the way, and lacks our tag; move or delete it")
        if not force:
            raise InputError(f"{existing[0]} exists; overwrite it with --force (force=True)")

    def prepare(self) -> None:
        """Make the folders, and clear them of an earlier run's files, which would mislead."""
        for name, path in self._wanted():
            (path if self.is_folder(name) else path.parent).mkdir(parents=True, exist_ok=True)
        for path in list(self._existing()):
            if path != self.model:  # Replaced in one step, so that there always is one.
                path.unlink()

    def _wanted(self) -> Iterator[tuple[str, Path]]:
        return ((name, path) for name, path in vars(self).items() if isinstance(path, Path))

    def is_folder(self, name: str) -> bool:
        """Whether the output called `name` is a folder of files, and not a single file."""
        if name == "masks" and self.masks:
            return self.masks.suffix.lower() not in _MASK_FILE_SUFFIXES
        return name in _FILES_IN_FOLDER

    def _check_kind(self, name: str, path: Path) -> None:
        suffix = path.suffix.lower()
        if self.is_folder(name):
            if not path.is_dir() and (path.exists() or suffix in _FILE_SUFFIXES):
                kinds = "a folder, or an .mp4, .npy or .tif file" if name == "masks" else "a folder"
                raise InputError(f"{name} are written to {kinds}, which {path} is not")
        elif name in _SUFFIXES and suffix not in _SUFFIXES[name]:
            raise InputError(f"the {name} file {path} must end in {', '.join(_SUFFIXES[name])}")
        elif path.exists() and not path.is_file():
            raise InputError(f"the {name} file {path} exists, and is not an ordinary file")
        folder = path.absolute() if self.is_folder(name) else path.absolute().parent
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot write {path}: {nearest} is not a writable folder")

    def _existing(self) -> Iterator[Path]:
        for name, path in self._wanted():
            if not self.is_folder(name):
                yield from filter(Path.exists, [path])
            elif path.is_dir() and (name == "masks" or not self.is_live):
                pattern = _FILES_IN_FOLDER[name].replace("NAME", re.escape(self.name or "event"))
                alike = (file for file in path.iterdir() if re.fullmatch(pattern, file.name))
                # A clip or thumbnail takes another name if it must. A mask cannot.
                yield from alike if name == "masks" else filter(is_ours, alike)


def _labels(recordings: Sequence[Source]) -> list[Path]:
    """A distinct relative path for each recording: its first file or its folder, as `cam1/0800`."""
    places = [Path(os.path.abspath(recording.names[0])) for recording in recordings]  # noqa: PTH100
    common = os.path.commonpath([place.parent for place in places])
    labels, uses = [], Counter[str]()
    for place in places:
        label = (place if place.is_dir() else place.with_suffix("")).relative_to(common)
        uses[key := "-".join(label.parts).casefold()] += 1
        labels.append(label if uses[key] == 1 else label.with_name(f"{label.name}~{uses[key]}"))
    return labels


def unfinished(folder: Path, suffix: str) -> Path:
    """A unique path for a file whose event has not ended."""
    return folder / f"event-{uuid.uuid4().hex[:12]}.unfinished{suffix}"


def moved(file: Path, folder: Path, stem: str) -> Path:
    """Move `file` to `stem` in `folder`, or if that is taken to `stem~2`, `stem~3` and so on."""
    paths = (folder / f"{stem}{f'~{n}' * (n > 1)}{file.suffix}" for n in count(1))
    return Path(shutil.move(file, next(filterfalse(os.path.lexists, paths))))


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of a file: links, and other cases of its letters."""
    status = path.stat()
    return status.st_dev, status.st_ino
