"""Training examples for `robust`: its own features, as it runs on a random scene with a network.

The network's decisions shape the background model, so the examples hold the errors that it really
makes, and what they lead to. This is dataset aggregation (DAgger; Ross, Gordon and Bagnell, 2011).
"""

import weakref
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...algorithms.robust.decisions import dynamic_threshold, hysteresis, with_margin
from ...algorithms.robust.features import LEVELS
from ...algorithms.robust.model import RobustModel
from ...algorithms.robust.subtractor import Robust
from ...contract.parameters import LoadedFile
from ...core.model import Model
from ...kernels.arrays import Array, Floats, Image, Mask
from ...kernels.scaling import shrink
from ...scene.view import SURE, View
from ...synthetic.randomised.scene import RandomScene, random_scene
from ...synthetic.rendering import SyntheticFrame
from ...synthetic.textures import log_uniform, smooth_field

SIZE = (96, 128)  # As the network sees it. Scenes are rendered at twice this size.
FIRST_SEED = 1_000_000  # Lower seeds are left to tests and to validation.
STAGE_STARTS = 3000, 5000, 100_000  # The first scenes of the curriculum's later stages.
_GUIDED_SHARE = 0.2  # Of scenes, so that objects which the network would lose are seen to stay.
_FAULT_SHARE = 0.5
_STALE_LEVELS = 4
_SHORTEST_HISTORY = 120  # A short history shows in a short scene what takes a long one to happen.
_NEVER = 2**24  # Objects stay labelled when they stop, so they must not be absorbed.
_EVIDENCE_WINDOW = 11  # Pixels. An object must be found this far around any sign of it.
# Such a sign is a difference of this many deviations in brightness or in colour, or this much flow.
_BRIGHTNESS_DEVIATIONS, _COLOUR_DEVIATIONS, _CLEAR_FLOW = 2, 2.7, 0.4


class Example(NamedTuple):
    """One frame. Its arrays are times `LEVELS`."""

    features: NDArray[np.int8]  # (H, W, 24)
    labels: NDArray[np.int8]
    """(H, W, 3): a pixel's share of foreground, whether it is stale, and whether it counts."""


def rollout(
    seed: int, number: int, photos: Sequence[Image], network: bytes, is_trained: bool
) -> list[Example]:
    """About a dozen examples from scene `number`, on which `robust` runs with `network`."""
    rng = np.random.default_rng([FIRST_SEED + seed, number])
    scene = random_scene(rng, (2 * SIZE[0], 2 * SIZE[1]), photos, bisect(STAGE_STARTS, number))
    subtractor = _Observed(rng, scene, network, not is_trained or rng.random() < _GUIDED_SHARE)
    subtractor.model_class = _Lenient if number < STAGE_STARTS[-1] else RobustModel
    for subtractor.frame in scene:
        subtractor.apply(shrink(subtractor.frame.image, 2))
    return subtractor.examples


def validation_score(number: int, photos: Sequence[Image], network: bytes) -> float:
    """The F-measure of `robust` with `network` on scene `number`, which training never sees."""
    scene = random_scene(np.random.default_rng([0, number]), (2 * SIZE[0], 2 * SIZE[1]), photos)
    subtractor = Robust(smallObjects=False, weights=LoadedFile.of("training", network))
    hits = total = 0
    for frame in scene:
        mask = subtractor.apply(frame.image)
        hits += cv2.countNonZero(mask & frame.ground_truth)
        total += cv2.countNonZero(mask) + cv2.countNonZero(frame.ground_truth)
    return 2 * hits / total if total else 1


class _Lenient(RobustModel):
    """It keeps doubtful blobs out of the background, which gives more errors to learn from."""

    stale_threshold = 0

    def protected_pixels(self) -> Mask:
        strong = self.log_odds > dynamic_threshold(self.model.variance[0], 1, 6, tolerance=0)
        return with_margin(hysteresis(self.log_odds, np.float32(-1.5), strong))


class _Observed(Robust):
    """`robust`, which keeps examples, and whose decisions are sometimes overruled.

    If it is guided, the ground truth decides what is learnt. A fault biases the log-odds for some
    frames, in a region or everywhere, as real video would in ways that no generator foresees.
    """

    frame: SyntheticFrame
    model_class: type[RobustModel]

    def __init__(self, rng: Generator, scene: RandomScene, network: bytes, guided: bool) -> None:
        weights = LoadedFile.of("training", network)
        super().__init__(
            downscale=1, smallObjects=False, skipCalm=False, absorbAfter=_NEVER, weights=weights
        )
        if rng.random() < 0.5:
            self.setHistory(round(log_uniform(rng, _SHORTEST_HISTORY, self.history)))
        self.examples: list[Example] = []
        self._rng, self._scene, self._guided = rng, scene, guided
        begins = log_uniform(rng, 1, 0.7 * scene.frames)
        lasts = log_uniform(rng, 10, 400) * (rng.random() < _FAULT_SHARE)
        self._fault_frames = range(int(begins), int(begins + lasts))
        region = smooth_field(rng, SIZE, log_uniform(rng, 4, 40)) > rng.uniform(0, 1.3)
        self._fault = 3 * SURE * region if rng.random() < 0.45 else rng.uniform(2, 6)
        self._fault *= -1 if rng.random() < 0.12 else 1

    def create_model(self, image: Image) -> RobustModel:
        return self.model_class.start(image, weakref.proxy(self))

    def on_classified(self, model: Model, view: View) -> None:
        assert isinstance(model, RobustModel)
        index, cover = self.frame.index, view.in_model(_halved(self.frame.ground_truth) / 255)
        errors = np.count_nonzero((model.log_odds > 0) != (cover > 0.5))
        # Frames with errors, and the first ones, teach most. Long scenes must not crowd out others.
        chance = (0.075 + 0.16 * min(errors / 100, 1)) * np.interp(index, (10, 150), (1.7, 0.6))
        if self._rng.random() < chance:
            self.examples.append(self._example(model, view, cover))
        if self._guided:
            model.log_odds[:] = np.where(cover > 0.5, SURE, -SURE)
            model.stale[cover > 0] = -SURE
        if index in self._fault_frames:
            model.log_odds += 0 if self._guided else self._fault
            model.stale -= np.abs(self._fault)

    def _example(self, model: RobustModel, view: View, cover: Floats) -> Example:
        background = view.in_model(_halved(self._scene.background(self.frame.index)))
        stale = _is_stale(model.model.image, view.image, background, cover > 0)
        # Asking for an object where nothing shows it would teach guessing, so it does not count.
        unseen = (cover > 0) & ~_has_evidence(model, view)
        in_frame = view.in_model(np.ones(SIZE, np.float32)) > 0.9
        labels = np.rint(LEVELS * np.dstack([cover, stale, in_frame & ~unseen]))
        return Example(model.network.features.transpose(1, 2, 0).copy(), labels.astype(np.int8))


def _halved(picture: Array) -> Floats:
    small = cv2.resize(picture, SIZE[::-1], interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)


def _has_evidence(model: RobustModel, view: View) -> Array:
    """(H, W): whether anything nearby differs from the background by more than noise would."""
    seen, expected = model.model.scratch[:, :, 1:-1, 1:-1]
    (brightness, *colour), variance = seen - expected, model.model.variance
    by_brightness = cv2.blur(brightness / np.sqrt(variance[0] + 2), (3, 3))
    by_colour = cv2.blur(np.hypot(*colour) / np.sqrt(variance[1] + 1), (3, 3))
    differs = (np.abs(by_brightness) > _BRIGHTNESS_DEVIATIONS) | (by_colour > _COLOUR_DEVIATIONS)
    evidence = cv2.medianBlur(differs.view(np.uint8), 3)
    if view.moving:
        evidence |= np.hypot(*model.flow) > _CLEAR_FLOW
    return np.asarray(cv2.dilate(evidence, np.ones((_EVIDENCE_WINDOW,) * 2, np.uint8)) != 0)


def _is_stale(model: Image, frame: Image, background: Array, is_object: Array) -> Array:
    """(H, W): whether `frame` is clearly nearer the true `background` than `model` is.

    That must hold around the pixel too, or water would be stale wherever it passes its mean.
    """
    lead = (_error(model, background) - 2 * _error(frame, background)) * ~is_object
    return np.asarray((lead > _STALE_LEVELS) & (cv2.blur(lead, (5, 5)) > 0))


def _error(image: Image, background: Array) -> Array:
    return np.asarray(np.abs(cv2.blur(image - background, (2, 2))).mean(axis=2))
