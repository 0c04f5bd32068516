"""How `robust` classifies a frame, and what it then learns."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ...contract.model_file import stored
from ...core.model import Learning, SceneModel
from ...kernels.arrays import Floats, Image, Mask, mask_of
from ...kernels.windows import Window, whole, windows_around
from ...scene.view import SURE, View
from ...scene.warping import ModelWarp
from .background_model import BackgroundModel
from .decisions import protected, stale_rates, without_specks
from .features import YOUNG_FRAMES, measure
from .network import Network
from .occluded_background import OccludedBackground
from .residual_flow import update_flow
from .summaries import differing, drifting, stillness
from .weights import chosen_network

if TYPE_CHECKING:
    from .subtractor import Robust

_SURELY_BACKGROUND = -2.0  # Log-odds below which the network need not look at a static pixel.
_CONTEXT = 4  # The fewest pixels that the network sees on each side of what it must classify.
_MEMORY = 0.2  # Of `history`: the time constant of the mean.
# Log-odds for each factor of e in `varThreshold`: the values of MOG2's tutorials cost little.
_THRESHOLD_SLOPE = 0.7


@dataclass
class RobustModel(SceneModel):
    """Arrays are at the working size."""

    model: BackgroundModel = stored("model")
    occluded: OccludedBackground = stored("occluded")
    log_odds: Floats = stored("log_odds")  # The last frame's.
    foreground: Mask = stored("foreground")  # The last frame's, with a margin.
    flow: Floats = stored("flow")  # (2, H, W)
    stale: Floats = stored(None)  # The last frame's log-odds of a stale background.
    network: Network = stored(None)
    settings: "Robust" = stored(None)

    @classmethod
    def start(cls, image: Image, settings: "Robust") -> Self:
        """The model of one (H, W, 3) image."""
        shape = image.shape[:2]
        return cls(
            model=BackgroundModel.start(image),
            occluded=OccludedBackground.start(image),
            log_odds=np.full(shape, -SURE, np.float32),
            foreground=np.zeros(shape, np.uint8),
            flow=np.zeros((2, *shape), np.float32),
            stale=np.full(shape, -SURE, np.float32),
            network=Network(chosen_network(settings.weights), shape),
            settings=settings,
        )

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        model = self.model
        if view.learnable and learning.rate > 0:
            uncovered = self.occluded.uncovered(view.image, model.image)
            if uncovered is not None:
                model.replace(self.occluded.image, uncovered & ~learning.held)

        model.load(view.image)
        flow = None
        if view.velocity is not None:
            flow = update_flow(self.flow, model.brightness, model.previous[0], view.velocity)
        measure(model, flow, self.network.features)
        log_odds, self.stale = self._run_network(view)
        if view.learnable:
            kept = self.settings.persistence * stillness(self.network.features, log_odds.shape)
            log_odds += kept * (self.log_odds - log_odds.clip(-SURE, SURE, out=log_odds))
        self.log_odds = log_odds
        # The threshold stays out of the feedback, so that a poor one cannot corrupt the model.
        threshold = np.float32(_THRESHOLD_SLOPE * math.log(learning.sensitivity))
        return view.in_frame(without_specks(log_odds - threshold))

    def _run_network(self, view: View) -> tuple[Floats, Floats]:
        """The (H, W) log-odds of foreground, and of a stale background."""
        log_odds, stale = np.full((2, *self.log_odds.shape), -SURE, np.float32)
        for window in self.windows(view):
            self.network.run(window, log_odds, stale)
        return log_odds, stale

    def windows(self, view: View) -> list[Window]:
        shape = self.log_odds.shape
        # A young model does not know its noise yet.
        if (
            view.moving
            or not self.settings.skipCalm
            or self.model.frames_in_view.max() < YOUNG_FRAMES
        ):
            return whole(shape)
        features = self.network.features
        changed = differing(features, shape) & ~drifting(features, shape)
        return windows_around(changed | (self.log_odds > _SURELY_BACKGROUND), _CONTEXT)

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        if not view.learnable:
            return
        model = self.model
        self.foreground = protected(self.log_odds, self.network.features)
        model.learn(view.image, self.foreground, stale_rates(self.stale), learning)
        oldest = (
            learning.absorption_time(self.settings.absorbAfter) if learning.rate > 0 else math.inf
        )
        if model.foreground_age.max() >= oldest:
            stopped = mask_of(model.foreground_age >= oldest) & ~learning.held
            self.occluded.keep(model.image, stopped)
            model.replace(view.image, stopped)

    def reference(self) -> tuple[Image, Mask]:
        return self.model.image, self.foreground

    def restart(self, background: Image, image: Image) -> None:
        self.model = BackgroundModel.start(background)
        self.occluded = OccludedBackground.start(image)
        self.log_odds.fill(-SURE)

    def relight(self, gain: Floats, seen: Image | None, offset: float = 0) -> None:
        self.model.relight(gain, offset)
        self.occluded.relight(gain, offset)

    def warp(self, warp: ModelWarp) -> None:
        self.model.warp(warp)
        if self.occluded.known.any():
            warp.picture(self.occluded.image)
            warp.planes(self.occluded.known)
        warp.planes(self.log_odds, -SURE)
        warp.planes(self.foreground)
        warp.planes(self.flow)

    def rescale(self, gain: float, offset: float) -> None:
        self.relight(np.full(3, gain, np.float32), None, offset)

    def background(self) -> Image:
        return self.model.image

    def automatic_rate(self, frames: int) -> float:
        return 1 / max(1, _MEMORY * self.settings.history)

    @property
    def follows_camera(self) -> bool:
        return self.settings.followCamera
