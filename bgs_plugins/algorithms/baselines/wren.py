"""Wren, Azarbayejani, Darrell and Pentland, "Pfinder", TPAMI 1997: the scene model."""

from ...kernels.arrays import Floats, Image
from ...subtractor import Learning, Parameter, Subtractor
from .baseline import Baseline
from .gaussians import Gaussians


class Wren(Baseline[Gaussians]):
    """One running Gaussian a pixel (Wren et al.), with BGSLibrary's defaults."""

    name = "wren"
    history = Subtractor.history.with_default(200)
    threshold = Parameter(
        24.5, "The squared distance, in variances, of a foreground pixel", low=0.01, high=1e6
    )

    def _start(self, image: Image) -> Gaussians:
        return Gaussians.start(image, count=1)

    def _step(self, state: Gaussians, image: Image, learning: Learning) -> Floats:
        threshold = self.threshold * learning.sensitivity
        return state.step_single(image, learning.held, learning.rate, threshold)

    def _background(self, state: Gaussians) -> Image:
        return state.background()

    def _rescale(self, state: Gaussians, gain: float, offset: float) -> None:
        state.rescale(gain, offset)
