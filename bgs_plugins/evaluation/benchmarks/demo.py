"""The demo: several methods on one generated scene, scored and shown side by side."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count as count_from
from pathlib import Path

import cv2
import numpy as np

from ...contract.conversion import to_bgr
from ...contract.errors import InputError
from ...contract.masks import checked_mask
from ...kernels.arrays import Array, Image
from ...media.ffmpeg.writer import VideoWriter
from ...media.files import IMAGE_SUFFIXES, WRITTEN_VIDEO_SUFFIXES
from ...media.images import write_image
from ...motion.outputs.destinations import Destinations
from ...processes.pool import Progress
from ...synthetic import effects
from ...synthetic.actors import Actor
from ...synthetic.catalogue.moving import Pose, camera_path
from ...synthetic.catalogue.scene import WARM_UP, Backdrop, Scene
from ...synthetic.catalogue.street import traffic, wind
from ...synthetic.figures import Appearance, lump
from ..report.table import LOWER, Column, Table
from ..scoring.cost import CostMeter
from ..scoring.metrics import Counts, count
from .scene_runs import chosen_specs

FRAMES = 270
_CAMERA_STARTS = 200  # From this frame on, the camera zooms in and pans.
_PICTURE_FRAME = 150  # The one that is saved as a still.
_MAX_METHODS = 24
_COLUMNS = {
    "f": Column("F"),
    "precision": Column("Precision"),
    "recall": Column("Recall"),
    "moving_f": Column("F, moving camera"),
    "ms": Column("ms", ".2f", LOWER),
}


def unused_name() -> Path:
    """`bgs-demo.mp4`, or else `bgs-demo-2.mp4` and so on."""
    names = (Path(f"bgs-demo-{n}.mp4" if n > 1 else "bgs-demo.mp4") for n in count_from(1))
    return next(path for path in names if not path.exists())


def run_demo(
    video: Path,
    picture: Path | None = None,
    methods: Sequence[str] = (),
    noise: float = 0.03,
    force: bool = False,
    progress: Progress = lambda done, total: None,
) -> Table:
    """Write the side-by-side `video`, and one frame of it as `picture`. Return the scores."""
    if not 0 <= noise <= 1:
        raise InputError(f"noise must be from 0 to 1, as a fraction of 255 levels, not {noise:g}")
    for path, suffixes in ((video, WRITTEN_VIDEO_SUFFIXES), (picture, IMAGE_SUFFIXES)):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {', '.join(suffixes)}")
    destinations = Destinations(overlay=video, background=picture)
    destinations.check([], [], force)
    # The demo is most users' first run, and each further method of ours compiles for seconds.
    if len(specs := chosen_specs(methods, ours=["robust"])) > _MAX_METHODS:
        raise InputError(f"the demo shows at most {_MAX_METHODS} methods, not {len(specs)}")
    runs = {spec.label: (spec.create(), CostMeter(cpu_time=False)) for spec in specs}
    fixed, moving = defaultdict[str, Counts](Counts), defaultdict[str, Counts](Counts)
    destinations.prepare()

    with VideoWriter(video, crf=26) as writer:
        for index, (image, labels) in enumerate(_scene(noise)):
            tiles, totals = [], fixed if index < _CAMERA_STARTS else moving
            for name, (subtractor, meter) in runs.items():
                mask, score = checked_mask(meter.apply(subtractor, image), image), ""
                if index >= WARM_UP:
                    totals[name] += count(mask, labels)
                    score = f"   F {totals[name].f_measure:.2f}"
                tiles.append(_captioned(mask, name + score))
            title = "input" if index < _CAMERA_STARTS else "input: the camera moves"
            sheet = _in_two_rows(
                _captioned(image, title), _captioned(labels, "ground truth"), tiles
            )
            writer.write(sheet)
            if picture and index == _PICTURE_FRAME:
                write_image(picture, sheet)
            progress(index + 1, FRAMES)
    records = [
        {"method": name, "f": own.f_measure, "precision": own.precision, "recall": own.recall}
        | {"moving_f": moving[name].f_measure, "ms": runs[name][1].ms_per_frame}
        for name, own in fixed.items()
    ]
    return Table.of(f"A generated street, 320x240, with noise of {noise:g}", records, _COLUMNS)


def _scene(noise: float) -> Scene:
    """A street with wind in its trees, traffic with shadows, a bird, and a sky that clouds over."""
    backdrop = Backdrop.drawn(seed=3)
    overcast = effects.light(lambda index: float(np.interp(index, (110, 170), (1, 0.9))))
    grain = effects.sensor_noise(backdrop.seed, 255 * noise)

    def pose_at(index: int) -> Pose:
        done = max(index - _CAMERA_STARTS, 0) / (FRAMES - _CAMERA_STARTS)
        return 40 * done**2, 30 * done, 1 + 0.5 * done, 0

    dark = Appearance(colour=np.full(3, 50, np.float32), plain=True)
    bird = Actor(lump(backdrop.rng(8), (4, 6), dark), [(WARM_UP, -6, 18), (FRAMES, 380, 6)])
    street = [wind(backdrop, 1.5), *traffic(backdrop, WARM_UP - 12, FRAMES), overcast]
    return Scene(backdrop, FRAMES, [bird, *street, camera_path(pose_at), grain])


def _captioned(picture: Array, text: str) -> Image:
    colour = (48, 48, 48)
    tile = cv2.copyMakeBorder(to_bgr(picture), 24, 2, 1, 1, cv2.BORDER_CONSTANT, value=colour)
    cv2.putText(tile, text, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return np.asarray(tile)


def _in_two_rows(upper: Image, lower: Image, tiles: list[Image]) -> Image:
    """`upper` above `lower`, and to their right the first and the second half of `tiles`."""
    half = -(-len(tiles) // 2)
    filler = [np.zeros_like(upper)] * (len(tiles) % 2)
    return np.vstack(
        [np.hstack([upper, *tiles[:half]]), np.hstack([lower, *tiles[half:], *filler])]
    )
