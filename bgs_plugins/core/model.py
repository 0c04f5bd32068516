"""What a method implements: a model that classifies a frame, and then learns from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from ..kernels.arrays import Floats, Image, Mask
from ..scene.view import View
from ..scene.warping import ModelWarp

# A static scene changes little in four frames, so costly checks of it can skip the other three.
_CHECK_INTERVAL = 4


@dataclass(frozen=True)
class Learning:
    """What a method may learn from one frame."""

    rate: float
    """The share of the model that this frame replaces. At 0 the model must not change at all."""
    automatic: bool
    """Whether `rate` follows from `history`; otherwise the caller chose it."""
    held: Mask
    """The no-update mask: (H, W), 255 at pixels that must not be learnt."""
    frames: int
    """How many frames the model has learnt from so far, at least 1."""
    sensitivity: float
    """The factor on the method's threshold of squared distance: 1 where `varThreshold` is 16."""
    absorbed: Mask | None = None
    """For `learn`: the stopped objects that become background now, at the size of `view.image`."""

    @property
    def is_check_due(self) -> bool:
        """Whether to run the checks that a static scene needs only every few frames."""
        return self.rate == 0 or self.frames % _CHECK_INTERVAL == 1


class Model(ABC):
    """A method's background model, as a dataclass of `stored` arrays, numbers and dataclasses.

    Their shapes and types depend only on the image size and on parameters that restart. A model
    sees contiguous 8-bit BGR images at the working size, and keeps no reference to one.
    """

    scene_factor = 1
    """By how much the working image is shrunk for the scene stage, and so for each `View`."""

    @abstractmethod
    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        """Return the (H, W) log-odds of (H, W, 3) `image`: above 0 is foreground."""

    @abstractmethod
    def learn(self, image: Image, view: View, learning: Learning) -> None:
        """Learn the image that was just classified, and leave its log-odds as they are.

        This may run on a second thread, while the mask is brought to full size.
        """

    @abstractmethod
    def automatic_rate(self, frames: int) -> float:
        """The learning rate after `frames` frames, unless the caller chooses one."""

    @abstractmethod
    def background(self) -> Image:
        """An (H, W, 3) picture of the background."""

    @abstractmethod
    def rescale(self, gain: float, offset: float) -> None:
        """Change as if every image so far had been `gain * image + offset`.

        This is called when the value range widens, so `gain` is from 0.001 to 1.
        """

    def check(self) -> None:  # noqa: B027
        """Raise `InputError` if a loaded model holds an index that kernels must not follow."""


class SceneModel(Model):
    """A model that the scene stage keeps in step with the camera and the illumination.

    It classifies `view.image`, returns log-odds that have passed through `view.in_frame`, and
    learns only if `view.learnable`. `learning.held` is in its own coordinates.
    """

    @property
    @abstractmethod
    def follows_camera(self) -> bool:
        """Whether the scene stage is turned on."""

    @abstractmethod
    def reference(self) -> tuple[Image, Mask]:
        """The (H, W, 3) background and the last (H, W) foreground, for the scene stage."""

    @abstractmethod
    def restart(self, background: Image, image: Image) -> None:
        """Start again from the scene stage's `background`. `image` is the working image."""

    @abstractmethod
    def relight(self, gain: Floats, seen: Image | None) -> None:
        """Multiply the colours by (3,) `gain`.

        `seen` is a frame in the new exposure, unless the model is about to be warped.
        """

    @abstractmethod
    def warp(self, warp: ModelWarp) -> None:
        """Move every plane, and start the uncovered pixels from `warp.image`."""

    def is_check_due(self, learning: Learning) -> bool:
        """Whether to check this frame for changes of the scene even if it looks as usual."""
        return learning.is_check_due
