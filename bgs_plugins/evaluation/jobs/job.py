"""A job, which is one candidate on one sequence at one noise level, and the key to its result."""

import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import cv2

from ...contract.errors import InputError
from ...kernels.arrays import Mask, mask_of
from ...plugins import PortableMethod
from ...processes.isolation import step
from ...processes.pool import usable_cores
from ..datasets.files import naming
from ..datasets.sequence import Sequence
from ..noise import Noise
from ..scoring.accumulator import Scores
from .candidates import Identity, SavedMasks, build, digest, file_digest, harness_identity
from .playback import score_masks, score_method


class Finished(TypedDict):
    """What is saved of a job."""

    scores: Scores
    machine: str


@dataclass(frozen=True)
class Job:
    """All that a worker needs. Calling it does the work, and needs a fresh process."""

    candidate: PortableMethod | SavedMasks
    sequence: Sequence
    noise: Noise
    identity: Identity
    two_pass: bool = False
    """Whether the method is initialized from the whole sequence first."""
    result_files: dict[int, Path] | None = None
    """The masks of a `SavedMasks` candidate."""
    masks_folder: Path | None = None
    """Where to write every frame's mask."""

    @property
    def numbers(self) -> list[int]:
        """The frames that it goes through."""
        if self.result_files:
            return list(self.result_files)
        return list(self.sequence.frame_files) if self.masks_folder else self.sequence.needed

    def key(self, inputs: str) -> str:
        """A digest of all that can change the scores, given `inputs_digest` of the sequence."""
        if isinstance(self.candidate, SavedMasks):
            return digest(self.identity.code, inputs, _contents(self.result_files or {}))
        method = self.candidate.spec.name, self.identity.parameters, self.two_pass
        return digest(self.identity.code, inputs, method, str(self.noise), self.noise.seed)

    def __call__(self) -> Finished:
        cv2.setNumThreads(1)  # Jobs are the unit of parallel work, and times stay comparable.
        if isinstance(self.candidate, SavedMasks):
            self._check(harness_identity())
            scores = score_masks(self.result_files or {}, self.sequence, self._on_mask)
        else:
            create = partial(self._create, self.candidate)
            scores = score_method(
                create, self.sequence, self.numbers, self.noise, self._on_mask, self.two_pass
            )
        return Finished(scores=scores, machine=describe_machine())

    def _create(self, method: PortableMethod) -> Any:
        subtractor, identity = build(method)
        self._check(identity)
        return subtractor

    def _check(self, identity: Identity) -> None:
        if identity.code != self.identity.code:
            raise InputError(
                "its code, weights or libraries here differ from those at the start of the run"
            )

    def _on_mask(self, number: int, mask: Mask) -> None:
        step()
        if self.masks_folder:
            _, encoded = cv2.imencode(".png", mask_of(mask == 255))
            (self.masks_folder / f"bin{number:06d}.png").write_bytes(encoded.data)


def inputs_digest(sequence: Sequence) -> str:
    """A digest of every file that a sequence's scores depend on."""
    region = sequence.region_file and file_digest(sequence.region_file)
    return digest(_contents(sequence.frame_files), _contents(sequence.ground_truth_files), region)


def check_sequences(sequences: list[Sequence], noises: list[Noise]) -> None:
    """Read one pair of each, so that what would fail every job is reported before any runs."""
    for sequence in sequences:
        sequence.check()
        number, frame = next(sequence.frames(sequence.frame_files))
        with naming(sequence.frame_files[number]):
            for noise in noises:
                noise.apply(frame[:8, :8].copy(), number)
        step()


def describe_machine() -> str:
    """The processor, system and Python of this process."""
    table = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", table.read_text()) if table.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{processor}, {usable_cores()} cores, {system}"


def _contents(files: Mapping[int, Path]) -> tuple[list[int], list[str]]:
    """The frame numbers, and a digest of each file. A video is read only once."""
    return list(files), list(map(file_digest, dict.fromkeys(files.values())))
