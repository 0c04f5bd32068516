"""How `robust` classifies a frame, and what it then learns."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ...contract.model_file import stored
from ...core.model import Learning, SceneModel
from ...kernels.arrays import Floats, Image, Mask
from ...scene.view import SURE, View
from ...scene.warping import ModelWarp
from .background_model import BackgroundModel
from .decisions import is_static, protected, smoothed, without_specks
from .features import measure
from .network import Network
from .occluded_background import OccludedBackground
from .residual_flow import update_flow
from .weights import chosen_network

if TYPE_CHECKING:
    from .subtractor import Robust

_MEMORY = 0.2  # Of `history`: the time constant of the mean.
# Log-odds for each factor of e in `varThreshold`: the values of MOG2's tutorials cost little.
_THRESHOLD_SLOPE = 0.7
_THRESHOLD = -0.25  # At the default. On real video, the network doubts an object's rim too much.
_STATIC_PERIOD = 3  # With `skipCalm`, the network sees one in this many frames of a static scene.


@dataclass
class RobustModel(SceneModel):
    """Arrays are at the working size."""

    model: BackgroundModel = stored("model")
    occluded: OccludedBackground = stored("occluded")
    foreground: Mask = stored("foreground")  # The last frame's, with a margin.
    flow: Floats = stored("flow")  # (2, H, W)
    log_odds: Floats = stored("log_odds")  # The last frame's.
    stale: Floats = stored(None)  # The log-odds of a stale background, for `learn`.
    network: Network = stored(None)
    settings: "Robust" = stored(None)
    # High, as part of an object that is learnt is lost, and part of a ghost looks like an object.
    stale_threshold: ClassVar[float] = 5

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
        motion = measure(model, flow, self.network.features)
        # A learning rate of 0 stops the count of frames.
        may_skip = self.settings.skipCalm and learning.rate > 0 and learning.frames % _STATIC_PERIOD
        if may_skip and flow is None and is_static(motion, self.log_odds):
            self.stale.fill(-SURE)
        else:
            log_odds, self.stale = self.network.run()
            if view.learnable:
                log_odds = smoothed(log_odds, self.log_odds, motion, self.settings.persistence)
            self.log_odds = log_odds
        # The threshold stays out of the feedback, so that a poor one cannot corrupt the model.
        threshold = np.float32(_THRESHOLD + _THRESHOLD_SLOPE * math.log(learning.sensitivity))
        return view.in_frame(without_specks(self.log_odds, threshold, model.variance[0]))

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        if not view.learnable:
            return
        model = self.model
        self.foreground = self.protected_pixels()
        model.learn(view.image, self.foreground, self.stale - self.stale_threshold, learning)
        if learning.absorbed is not None:
            self.occluded.keep(model.image, learning.absorbed)
            model.replace(view.image, learning.absorbed)

    def protected_pixels(self) -> Mask:
        """The (H, W) pixels of the last frame that are kept out of the background."""
        return protected(self.log_odds, self.foreground)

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
