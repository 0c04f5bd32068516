"""Reading the saved models and results folders of earlier releases as if they were today's."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..kernels.arrays import Array

Header = dict[str, Any]
ReadArray = Callable[[str, Array], Array]
"""Returns the stored array of a name, given an array of the shape and type that it must have."""

Source = str | Callable[[ReadArray, Array], Array] | None
"""Where an older format has an array: under another name, in what a function makes of the file's
arrays, or nowhere, so that it keeps its starting value. A name stands for all below it too."""

_COMMON: dict[str, Source] = {
    "log_odds": "evidence",
    "full_background.image": "plate",
    "full_background.objects": None,
    "all_black": "black",
}


def _scene_stage(old: str) -> dict[str, Source]:
    """The scene stage, which format 1 has under the name `old`."""
    return {
        "state.stage": None,
        "state.stage.usual_difference": f"{old}.usual_difference",
        "state.stage.last_thumbnail": f"{old}.camera.last_thumbnail",
    }


def _total_variance(read: ReadArray, like: Array) -> Array:
    return np.asarray(read("state.model.variance", np.stack([like, like])).sum(axis=0))


_ROBUST: dict[str, Source] = {
    "state.model.image": "state.model.picture",
    "state.model.unmasked_mean": "state.model.older",
    "state.model.unmasked_variance": _total_variance,
    "state.model.activity": lambda read, like: np.sqrt(_total_variance(read, like)),
    "state.model.frames_in_view": lambda read, like: np.full_like(
        like, read("state.model.frames", np.array(0))
    ),
    "state.occluded.image": "state.former.picture",
    "state.occluded.known": "state.former.known",
    "state.foreground": "state.covered",
    "state.flow": None,
}


def _update_policy(new: str, old: str) -> dict[str, Source]:
    """The update policy and the noise estimate, which format 1 has below the name `old`."""
    return {
        f"{new}.policy.frames_learnt": f"{old}.upkeep.learnt",
        f"{new}.policy.foreground_age": f"{old}.upkeep.covered",
        f"{new}.policy.ghost_age": f"{old}.upkeep.haunted",
        f"{new}.noise.last_gradients": f"{old}.noise.detail",
    }


_SDA: dict[str, Source] = {
    **_update_policy("state.pixels", "state.scene"),
    "state.pixels": "state.scene",
    "state.pixels.model": "state.scene.picture",
    "state.pixels.full_background": "state.scene.plate",
    "state.pixels.luma": None,
    "state.pixels.static": None,
    "state.pixels.local_gain": "state.scene.light",
    "state.pixels.encoded_brightness": "state.scene.brightness",
}


def _vote_sums(read: ReadArray, like: Array) -> Array:
    """Format 1 has each path's mean vote where the sum of its votes is now."""
    votes = read("state.tallies", like).copy()
    votes[:, 0] *= votes[:, 1]
    return votes


_STSHBM: dict[str, Source] = {
    **_update_policy("state", "state"),
    "state.background": "state.expected",
    "state.hierarchy.next_tile": "state.hierarchy.turn",
    "state.dynamics.texture_change": "state.habits.texture_change",
    "state.dynamics.motion_frequency": "state.habits.restlessness",
    "state.dynamics.static": None,
    "state.local_gain": "state.light",
    "state.confident": "state.sure",
    "state.votes": _vote_sums,
}

_BASELINES: dict[str, Source] = {
    "state.gaussians": "state.model",
    "state.samples": "state.values",
    "state.samples_due": "state.due",
    "state.foreground_age": "state.waiting",
    "state.mean": "state.picture",
}

_FORMAT_1 = {
    "robust": _scene_stage("state.watch") | _ROBUST,
    "sda": _scene_stage("state.scene.watch") | _SDA,
    **dict.fromkeys(("sbm", "stbm", "sshbm", "stshbm"), _scene_stage("state.watch") | _STSHBM),
    **dict.fromkeys(("wren", "gmm", "zivkovic", "kde"), _BASELINES),
}


_NEW_IN_CAMERA = "earlier", "travel", "review_frames", "failures", "fixed_frames_left"

_FORMAT_2: dict[str, dict[str, Source]] = {
    "": {
        "stillness": None,
        "state.stage.darkness": None,
        "state.stage.beams": None,
        "fine": None,
        "fine.frames": lambda read, like: np.zeros_like(like),
        **{f"state.stage.camera.{name}": None for name in _NEW_IN_CAMERA},
    },
    "subsense": {"state.is_grey": lambda read, like: np.zeros_like(like)},
}

# By format, and then by method: where that format has the arrays of the next one. What holds for
# all methods is under "".
_ARRAYS = {1: {"": _COMMON, **_FORMAT_1}, 2: _FORMAT_2}
# Likewise, the parameters that have a new name in the next format, or None if they are gone.
# A parameter that is new since then takes its default.
_PARAMETERS: dict[int, dict[str, dict[str, str | None]]] = {
    1: {"robust": {"judgeBlobs": None}},
    2: {},
}


def upgraded(header: Header, read: ReadArray, cls: Any) -> tuple[Header, ReadArray]:
    """The header and the arrays of a saved model of `cls`, as the current format has them."""
    # Another package's class has the state of the method that it extends, if it extends one.
    lineage = (vars(base).get("name") for base in cls.__mro__)
    method = next((name for name in lineage if name in _FORMAT_1 | _FORMAT_2), "")
    parameters = header["parameters"]
    for number in range(header["format"], max(_ARRAYS) + 1):
        new_names, sources = _PARAMETERS[number].get(method, {}), _ARRAYS[number]
        parameters = {
            new_name: value
            for name, value in parameters.items()
            if (new_name := new_names.get(name, name))
        }
        read = partial(_read_older, read, sources.get("", {}) | sources.get(method, {}))
    if method and (parameters.get("update") == "neighbour" or parameters.get("encoder") == "paper"):
        parameters = {"smallObjects": False} | parameters  # The papers have no fine stage.
    if method == "robust" and header["format"] < 3 and header["frames"]:
        shape = header["frames"]["shape"]
        factor = math.ceil(math.sqrt(shape[0] * shape[1] / cls.working_pixels))
        if not parameters.get("downscale") and 2 < factor != cls.automatic_reduction(shape):
            parameters = parameters | {"downscale": factor}  # The model's arrays have that size.
    return header | {"parameters": parameters}, read


def _read_older(read: ReadArray, sources: dict[str, Source], name: str, like: Array) -> Array:
    listed = [key for key in sources if f"{name}.".startswith(f"{key}.")]
    if not listed:
        return read(name, like)
    source = sources[key := max(listed, key=len)]
    if isinstance(source, str):
        return read(source + name.removeprefix(key), like)
    return like if source is None else source(read, like)


def earlier_mask_folders(video: Path) -> list[Path]:
    """Where a results folder of 0.1.0 has the masks of `video`, which it named after the file."""
    return [Path(video.parent.name, video.stem), Path(video.stem)]
