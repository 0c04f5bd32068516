"""The output folder: finished jobs by key, saved masks, and files that are replaced whole."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from ...contract.atomic import write_whole
from ...contract.errors import InputError
from ..noise import Noise
from .candidates import digest, is_plugin
from .job import Finished, Job

_JOBS = "saved-jobs"
_OUTPUTS = ("results.csv", "summary.csv", "tables.md", "tables.tex", "report.html", "masks")
_KEY = ".job"  # Among saved masks: the key of the job that finished writing them.


class OutputFolder:
    """A comparison's folder. Any number of runs may use it, one after another."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{folder} is a file; the output needs a folder")
        taken = [name for name in _OUTPUTS if (self.folder / name).exists()]
        if taken and not (self.folder / _JOBS).is_dir():
            raise InputError(
                f"{folder} already holds {taken[0]}, which is not from a comparison; "
                "choose another folder"
            )

    def open(self) -> None:
        """Make the folder, so that one that cannot be written is known before the work starts."""
        (self.folder / _JOBS).mkdir(parents=True, exist_ok=True)

    def masks_folder(self, job: Job) -> Path:
        """Where a job's masks go. From the noise folder down, it is CDnet's results layout."""
        root = self.folder / "masks" / _file_name(job.candidate.name) / noise_folder(job.noise)
        return root / job.sequence.category / job.sequence.folder_name

    def resume(self, key: str, job: Job) -> Finished | None:
        """The saved result, if it and the job's masks are whole. Otherwise those masks go."""
        masks = job.masks_folder
        files = list(masks.glob("bin*.png")) if masks else []
        with suppress(FileNotFoundError, ValueError):
            if not masks or ((masks / _KEY).read_text() == key and len(files) == len(job.numbers)):
                saved = json.loads((self.folder / f"{_JOBS}/{key}.json").read_bytes())
                return Finished(scores=saved["scores"], machine=saved["machine"])
        if masks:
            masks.mkdir(parents=True, exist_ok=True)
            for stale in [masks / _KEY, *files]:
                stale.unlink(missing_ok=True)
        return None

    def save(self, key: str, job: Job, finished: Finished) -> None:
        """Keep a finished job, unless it is a plug-in's."""
        if is_plugin(job.candidate):
            return
        about = {"method": job.candidate.name, "sequence": job.sequence.name, "noise": job.noise}
        self.write(f"{_JOBS}/{key}.json", json.dumps(about | finished, default=str))
        if job.masks_folder:
            (job.masks_folder / _KEY).write_text(key)

    def write(self, name: str, text: str) -> None:
        """Write a text file into the folder, whole or not at all."""
        write_whole(self.folder / name, text.encode(errors="replace"))


def noise_folder(noise: Noise) -> str:
    """The folder for one noise level's masks: `noise-0`, `noise-0.1`, `noise-jpeg-20`."""
    return f"noise-{noise}".replace(":", "-")


def _file_name(method: str) -> str:
    """A name that every file system takes, and that no other method gets."""
    readable = method.replace(":", ",", 1)
    safe = re.sub(r"[^\w.,=+-]|^\.|\.$", "_", readable)[:80]
    return safe if safe == readable else f"{safe}-{digest(method)[:8]}"
