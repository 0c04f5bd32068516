"""Playing generated scenes to a method, and keeping what it got right in each frame."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from ...contract.masks import checked_mask
from ...media.frame import Frame
from ...media.images import EightBit
from ...media.reader import read
from ...motion.detection import Detector
from ...motion.events import EventFinder, EventRules, Omissions
from ...registry import is_installed
from ...spec import Spec, checked_specs
from ...synthetic.catalogue.hard import ABSORB_AFTER, HARD_SCENES
from ...synthetic.catalogue.scene import Backdrop, Scene
from ...synthetic.catalogue.street import STREET_SCENES
from ..scoring.metrics import Counts, count

_FOOTAGE_FRAMES = 100
_FPS = 25


def chosen_specs(
    texts: Iterable[str] | None, ours: Iterable[str] = ("robust", "sda", "stshbm")
) -> list[Spec]:
    """The methods that `texts` name, or else `ours` and those of OpenCV's that are installed."""
    return checked_specs(texts or filter(is_installed, [*ours, "mog2", "knn", "gsoc"]))


def read_backdrop(path: str | os.PathLike[str], seed: int = 1) -> Backdrop:
    """A photo, or the first 100 frames of a video or image folder, which must show no object."""
    frames = (frame.image for frame in islice(read(path), _FOOTAGE_FRAMES))
    return Backdrop.of(map(EightBit(), frames), seed)


@dataclass
class SceneResult:
    """One method's masks on one scene, as far as any measure needs them."""

    milestones: tuple[int, ...]
    counts: list[Counts] = field(default_factory=list)
    early_events: int = 0
    """The events that `bgs run` would report before the first milestone."""
    flagged_at_start: list[float] = field(default_factory=list)
    """From the first milestone on: the flagged fraction of the place that objects had then."""

    def after(self, delay: int, milestone: int = -1) -> list[Counts]:
        """The counts of each frame, from `delay` frames after a milestone to the end."""
        return self.counts[self.milestones[milestone] + delay :]

    def total(self, delay: int = 0, milestone: int = 0) -> Counts:
        """The sum of those counts."""
        return sum(self.after(delay, milestone), Counts())


def play(scene: Scene, subtractor: Any) -> SceneResult:
    """Give `subtractor` every frame of `scene`."""
    run, object_pixels = SceneResult(scene.milestones), None
    height, width = scene.backdrop.picture(0).shape[:2]
    detector = Detector(subtractor, (width, height), None, None)
    events = EventFinder(EventRules(), Omissions())
    ended = []
    for index, (image, labels) in enumerate(scene):
        if index < scene.milestones[0]:
            detection = detector.detect(Frame(index + 1, index / _FPS, 1 / _FPS, image))
            ended += events.add(detection)
            mask = detection.mask
        else:
            mask = checked_mask(subtractor.apply(image), image)
        run.counts.append(count(mask, labels))
        if index == scene.milestones[0] and labels.any():
            object_pixels = np.flatnonzero(labels)
        if object_pixels is not None:
            run.flagged_at_start.append(float(np.mean(mask.take(object_pixels) == 255)))
    run.early_events = sum(event.number > 0 for event in [*ended, *events.finish()])
    return run


class SceneRunner:
    """One method on one backdrop. Each scene is played on demand, to a fresh subtractor."""

    def __init__(self, create: Callable[[], Any], backdrop: Backdrop) -> None:
        self._create, self._backdrop = create, backdrop
        self._runs: dict[str, SceneResult] = {}

    def __getitem__(self, name: str) -> SceneResult:
        if name not in self._runs:
            subtractor = self._create()
            if name == "parked-car" and hasattr(subtractor, "setAbsorbAfter"):
                subtractor.setAbsorbAfter(ABSORB_AFTER)
            self._runs[name] = play((HARD_SCENES | STREET_SCENES)[name](self._backdrop), subtractor)
        return self._runs[name]
