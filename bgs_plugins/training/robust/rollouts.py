"""Training examples for `robust`: its own features, as it runs on a random scene with a network.

The network's decisions shape the background model, so the examples hold the errors that it really
makes, and what they lead to. This is dataset aggregation (DAgger; Ross, Gordon and Bagnell, 2011).
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...algorithms.robust.features import FEATURES
from ...algorithms.robust.model import RobustModel
from ...algorithms.robust.subtractor import Robust
from ...algorithms.robust.summaries import differing
from ...contract.parameters import LoadedFile
from ...core.model import Model
from ...kernels.arrays import Array, Floats, Image
from ...kernels.scaling import shrink
from ...kernels.windows import Window
from ...scene.view import SURE, View
from ...synthetic.randomised.scene import RandomScene, random_scene
from ...synthetic.rendering import SyntheticFrame
from ...synthetic.textures import log_uniform, smooth_field

SIZE = (96, 128)  # As the network sees it. Scenes are filmed at twice this size.
FIRST_SEED = 1_000_000  # Lower seeds are left to tests.
_GUIDED_SHARE = 0.2  # Of scenes, so that objects which the network would lose are seen to stay.
_FAULT_SHARE = 0.5
_STALE_LEVELS = 4
_SHORTEST_HISTORY = 120  # A short history shows in a short scene what takes a long one to happen.
_EVIDENCE_WINDOW = 11  # Pixels. An object must be found this far around any sign of it.
_CLEAR_FLOW = 0.4  # Of that feature: 0.4 pixels a frame.


class Example(NamedTuple):
    """One frame. Its arrays are times 127."""

    features: NDArray[np.int8]  # (H, W, 23)
    labels: NDArray[np.int8]
    """(H, W, 3): a pixel's share of foreground, whether it is stale, and whether it counts."""
    windows: list[Window]  # On which the network ran.


def rollout(
    seed: int, number: int, photos: Sequence[Image], network: bytes, is_trained: bool
) -> list[Example]:
    """About ten examples from scene `number`, on which `robust` runs with the ONNX `network`."""
    rng = np.random.default_rng([FIRST_SEED + seed, number])
    scene = random_scene(rng, (2 * SIZE[0], 2 * SIZE[1]), photos)
    subtractor = _Observed(rng, scene, network, not is_trained or rng.random() < _GUIDED_SHARE)
    for subtractor.shot in scene:
        subtractor.apply(shrink(subtractor.shot.image, 2))
    return subtractor.examples


class _Observed(Robust):
    """`robust`, which keeps examples, and whose decisions are sometimes overruled.

    If it is guided, the ground truth decides what is learnt. A fault biases the log-odds for some
    frames, in a region or everywhere, as real video would in ways that no generator foresees.
    """

    shot: SyntheticFrame

    def __init__(self, rng: Generator, scene: RandomScene, network: bytes, guided: bool) -> None:
        super().__init__(downscale=1, weights=LoadedFile.of("training", network))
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

    def on_classified(self, model: Model, view: View) -> None:
        assert isinstance(model, RobustModel)
        log_odds, stale = model.log_odds, model.stale
        self._ground_truth = view.in_model(_halved(self.shot.ground_truth) / 255)
        errors = np.count_nonzero((log_odds > 0) != (self._ground_truth > 0.5))
        # Frames with errors, and the first ones, teach most. Long scenes must not crowd out others.
        chance = (0.05 + 0.11 * min(errors / 100, 1)) * np.interp(
            self.shot.index, (10, 150), (2, 0.5)
        )
        if self._rng.random() < chance:
            self.examples.append(self._example(model, view))
        if self.shot.index in self._fault_frames:
            log_odds += self._fault
            stale -= np.abs(self._fault)
        if self._guided:
            log_odds[:] = np.where(self._ground_truth > 0.5, SURE, -SURE)
            stale[self._ground_truth > 0] = -SURE

    def _example(self, state: RobustModel, view: View) -> Example:
        features, is_object = state.network.features, self._ground_truth > 0
        background = view.in_model(_halved(self._scene.background(self.shot.index)))
        stale = _is_stale(state.model.image, view.image, background, is_object)
        # Asking for an object where nothing shows it would teach guessing, so it does not count.
        evidence = cv2.medianBlur(differing(features, SIZE).astype(np.uint8), 3) != 0
        evidence |= features[FEATURES.index("residual flow")] > _CLEAR_FLOW
        unseen = is_object & ~_widened(evidence, _EVIDENCE_WINDOW)
        in_frame = view.in_model(np.ones(SIZE, np.float32)) > 0.9
        labels = np.dstack([self._ground_truth, stale, in_frame & ~unseen])
        return Example(
            _in_bytes(features.transpose(1, 2, 0)), _in_bytes(labels), state.windows(view)
        )


def _halved(picture: Array) -> Floats:
    small = cv2.resize(picture, SIZE[::-1], interpolation=cv2.INTER_AREA)
    return small.astype(np.float32)


def _is_stale(model: Image, frame: Image, background: Array, is_object: Array) -> Array:
    """(H, W): whether `frame` is clearly nearer the true `background` than `model` is.

    That must hold around the pixel too, or water would be stale wherever it passes its mean.
    """
    lead = (_error(model, background) - 2 * _error(frame, background)) * ~is_object
    return np.asarray((lead > _STALE_LEVELS) & (cv2.blur(lead, (5, 5)) > 0))


def _error(image: Image, background: Array) -> Array:
    return np.asarray(np.abs(cv2.blur(image - background, (2, 2))).mean(axis=2))


def _widened(chosen: Array, size: int) -> Array:
    return np.asarray(cv2.dilate(chosen.view(np.uint8), np.ones((size, size), np.uint8)) != 0)


def _in_bytes(values: Array) -> NDArray[np.int8]:
    return np.ascontiguousarray(np.rint(values * 127).astype(np.int8))
