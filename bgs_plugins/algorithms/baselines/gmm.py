"""Gaussian mixtures, with a fixed and with an adaptive number of Gaussians.

Stauffer and Grimson, "Adaptive background mixture models for real-time tracking", CVPR 1999.
Zivkovic and van der Heijden, Pattern Recognition Letters 27(7), 2006.
"""

from typing import ClassVar

import numpy as np

from ...kernels.arrays import Floats, Image
from ...subtractor import Learning, Parameter, Subtractor
from .gaussians import Gaussians, MixtureRules
from .wren import Wren


class GMM(Wren):
    """A mixture of Gaussians a pixel (Stauffer and Grimson), with BGSLibrary's defaults."""

    name = "gmm"
    aliases: ClassVar = {**Subtractor.aliases, "varThresholdGen": ("matchThreshold", 1)}
    history = Subtractor.history.with_default(100)
    threshold = Wren.threshold.with_default(18.0)
    nMixtures = Parameter(3, "The most Gaussians at a pixel", low=1, high=16, restarts=True)
    matchThreshold = Parameter(
        9.0, "Squared distance, in variances, within which a Gaussian learns", low=0.01, high=1e6
    )
    backgroundRatio = Parameter(
        0.75, "The fraction of the weight that is background", low=0.01, high=1
    )

    def _start(self, image: Image) -> Gaussians:
        return Gaussians.start(image, self.nMixtures)

    def _step(self, state: Gaussians, image: Image, learning: Learning) -> Floats:
        return state.step_mixture(image, learning.held, learning.rate, self._rules(learning))

    def _rules(self, learning: Learning) -> MixtureRules:
        return MixtureRules(
            threshold=np.float32(self.threshold * learning.sensitivity),
            match_threshold=np.float32(self.matchThreshold),
            background_ratio=np.float32(self.backgroundRatio),
            complexity_prior=np.float32(0),
            favour_narrow=True,
        )


class Zivkovic(GMM):
    """A mixture that drops its unused Gaussians (Zivkovic), with BGSLibrary's defaults."""

    name = "zivkovic"
    history = GMM.history.with_default(1000)
    threshold = GMM.threshold.with_default(50.0)
    matchThreshold = GMM.matchThreshold.with_default(25.0)
    complexityReductionThreshold = Parameter(
        0.05, "The fraction of frames that a Gaussian must match to be kept", low=0, high=0.5
    )

    def _rules(self, learning: Learning) -> MixtureRules:
        prior = np.float32(self.complexityReductionThreshold)
        return super()._rules(learning)._replace(complexity_prior=prior, favour_narrow=False)
