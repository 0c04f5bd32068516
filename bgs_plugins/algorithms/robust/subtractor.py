"""This project's own method: a small network compares each frame with a running background.

The network decides what is foreground, and where the background is stale. The model learns all but
the foreground, and learns quickly where it is stale.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Floats, Image, Mask, mask_of
from ...kernels.windows import Window, whole, windows_around
from ...scene.stage import SceneStage
from ...scene.subtractor import SceneSubtractor, StagedState
from ...scene.update_policy import absorption_time
from ...scene.view import SURE, View
from ...scene.warping import ModelWarp
from ...subtractor import Learning, Parameter
from .background_model import BackgroundModel
from .decisions import protected, stale_rates, without_specks
from .features import YOUNG_FRAMES, measure
from .network import Network
from .occluded_background import OccludedBackground
from .residual_flow import update_flow
from .summaries import differing, drifting, stillness
from .weights import WeightsFile, chosen_network

_SURELY_BACKGROUND = -2.0  # Log-odds below which the network need not look at a static pixel.
_CONTEXT = 4  # The fewest pixels that the network sees on each side of what it must classify.
_MEMORY = 0.2  # Of `history`: the time constant of the mean.
_SMALLEST_HALVED = 160 * 120
# Log-odds for each factor of e in `varThreshold`: the values of MOG2's tutorials cost little.
_THRESHOLD_SLOPE = 0.7


@dataclass
class RobustState(StagedState):
    """Arrays are at the working size."""

    model: BackgroundModel = stored("model")
    occluded: OccludedBackground = stored("occluded")
    log_odds: Floats = stored("log_odds")  # The last frame's.
    foreground: Mask = stored("foreground")  # The last frame's, with a margin.
    flow: Floats = stored("flow")  # (2, H, W)
    scratch: Network = stored(None)


class Robust(SceneSubtractor[RobustState]):
    """The default method: accurate on clean and noisy video, from fixed and moving cameras.

    The network was trained on generated scenes only. It ignores shadows, ghosts, leaves, water and
    changes of illumination, and has the model learn those that last.
    """

    name = "robust"
    working_pixels = 320 * 240
    knows_shadows = True
    scene_switch = "followCamera"

    absorbAfter = Parameter(
        3000, "Frames after which an object that has stopped becomes background", low=1, high=2**24
    )
    persistence = Parameter(
        0.45, "The last frame's share in the log-odds of a pixel that is still", low=0, high=0.9
    )
    skipCalm = Parameter(True, "Run the network only around what differs from the background")
    followCamera = Parameter(True, "Follow the camera's motion and exposure, and notice a new view")
    weights = WeightsFile("", "The network; empty for the shipped one", restarts=True)

    def _start(self, image: Image) -> RobustState:
        shape = image.shape[:2]
        return RobustState(
            stage=SceneStage.start(image),
            model=BackgroundModel.start(image),
            occluded=OccludedBackground.start(image),
            log_odds=np.full(shape, -SURE, np.float32),
            foreground=np.zeros(shape, np.uint8),
            flow=np.zeros((2, *shape), np.float32),
            scratch=Network(chosen_network(self.weights), shape),
        )

    def _segment(self, state: RobustState, image: Image, view: View, learning: Learning) -> Floats:
        model = state.model
        if view.learnable and learning.rate > 0:
            uncovered = state.occluded.uncovered(view.image, model.image)
            if uncovered is not None:
                model.replace(state.occluded.image, uncovered & ~learning.held)

        model.load(view.image)
        flow = None
        if view.moving:
            velocity = state.stage.camera.velocity.mean(axis=0)
            flow = update_flow(state.flow, model.brightness, model.previous[0], velocity)
        measure(model, flow, state.scratch.features)
        log_odds, stale = self._classify(state, view)
        if view.learnable:
            kept = self.persistence * stillness(state.scratch.features, log_odds.shape)
            log_odds += kept * (state.log_odds - log_odds.clip(-SURE, SURE, out=log_odds))
            learning.deferred_updates.append(partial(self._learn, state, view, stale, learning))
        state.log_odds = log_odds
        # The threshold stays out of the feedback, so that a poor one cannot corrupt the model.
        threshold = np.float32(_THRESHOLD_SLOPE * math.log(learning.sensitivity))
        return view.in_frame(without_specks(log_odds - threshold))

    def _classify(self, state: RobustState, view: View) -> tuple[Floats, Floats]:
        """The (H, W) log-odds of foreground, and of a stale background."""
        log_odds, stale = np.full((2, *state.log_odds.shape), -SURE, np.float32)
        for window in self._windows(state, view):
            state.scratch.run(window, log_odds, stale)
        return log_odds, stale

    def _windows(self, state: RobustState, view: View) -> list[Window]:
        shape = state.log_odds.shape
        # A young model does not know its noise yet.
        if view.moving or not self.skipCalm or state.model.frames_in_view.max() < YOUNG_FRAMES:
            return whole(shape)
        features = state.scratch.features
        changed = differing(features, shape) & ~drifting(features, shape)
        return windows_around(changed | (state.log_odds > _SURELY_BACKGROUND), _CONTEXT)

    def _learn(self, state: RobustState, view: View, stale: Floats, learning: Learning) -> None:
        model = state.model
        state.foreground = protected(state.log_odds, state.scratch.features)
        model.learn(view.image, state.foreground, stale_rates(stale), learning)
        oldest = absorption_time(self.absorbAfter, learning) if learning.rate > 0 else math.inf
        if model.foreground_age.max() >= oldest:
            stopped = mask_of(model.foreground_age >= oldest) & ~learning.held
            state.occluded.keep(model.image, stopped)
            model.replace(view.image, stopped)

    def _reference(self, state: RobustState) -> tuple[Image, Mask]:
        return state.model.image, state.foreground

    def _restart(self, state: RobustState, background: Image, image: Image) -> None:
        state.model = BackgroundModel.start(background)
        state.occluded = OccludedBackground.start(image)
        state.log_odds.fill(-SURE)

    def _relight(
        self, state: RobustState, gain: Floats, seen: Image | None, offset: float = 0
    ) -> None:
        state.model.relight(gain, offset)
        state.occluded.relight(gain, offset)

    def _warp(self, state: RobustState, warp: ModelWarp) -> None:
        state.model.warp(warp)
        if state.occluded.known.any():
            warp.picture(state.occluded.image)
            warp.planes(state.occluded.known)
        warp.planes(state.log_odds, -SURE)
        warp.planes(state.foreground)
        warp.planes(state.flow)

    def _rescale(self, state: RobustState, gain: float, offset: float) -> None:
        self._relight(state, np.full(3, gain, np.float32), None, offset)

    def _background(self, state: RobustState) -> Image:
        return state.model.image

    def _automatic_rate(self, frames: int) -> float:
        return 1 / max(1, _MEMORY * self.history)

    def _factor(self, shape: tuple[int, ...]) -> int:
        halved = not self.downscale and shape[0] * shape[1] > _SMALLEST_HALVED
        return max(super()._factor(shape), 2 if halved else 1)
