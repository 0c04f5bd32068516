"""What every method declares and implements. `Subtractor` builds the user's calls on it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Generic

from ..kernels.arrays import Floats, Image
from .accessors import MOG2_AND_KNN_SETTINGS
from .base import SubtractorBase
from .model import Learning, State
from .parameters import History, Interval, Parameter


class Method(SubtractorBase, Generic[State]):
    """The parameters that all methods share, and the hooks that a method implements."""

    knows_shadows: ClassVar[bool] = False
    """Whether the method ignores shadows itself, so that its confident foreground is no shadow."""
    sensitivity_exponent: ClassVar[float] = 1
    """The power of `varThreshold` / 16 that the method gets as `Learning.sensitivity`.

    Programs raise `varThreshold` to 50 or more to quieten MOG2. A method that is quiet already
    takes a small power, so that such a value does not cost it the objects.
    """

    history = History(
        500, "Frames that the background remembers; 0 is the default", low=0, high=2**31 - 1
    )
    varThreshold = Parameter(16.0, "Sensitivity: higher flags less", low=0.01, high=1e6)
    detectShadows = Parameter(False, "Mark shadows with shadowValue")
    shadowValue = Parameter(127, "The value of shadows in the mask", low=0, high=255)
    shadowThreshold = Parameter(
        0.5, "The darkest shadow, as a share of the background's brightness", low=0, high=1
    )
    valueRange = Interval(
        None, "Black and white in frames that are not 8-bit; None finds them", restarts=True
    )
    positional = ("history", "varThreshold", "detectShadows")
    # KNN's default of 400 stands for the default here.
    aliases: ClassVar[Mapping[str, tuple[str, float]]] = {"dist2Threshold": ("varThreshold", 25)}
    ignored = MOG2_AND_KNN_SETTINGS

    @abstractmethod
    def _start(self, image: Image) -> State:
        """Return the state after the first (H, W, 3) image. Keep no reference to an image."""

    @abstractmethod
    def _step(self, state: State, image: Image, learning: Learning) -> Floats:
        """Classify `image` and learn from it. Return (H, W) log-odds: above 0 is foreground."""

    @abstractmethod
    def _background(self, state: State) -> Image:
        """Return an (H, W, 3) picture of the background."""

    @abstractmethod
    def _rescale(self, state: State, gain: float, offset: float) -> None:
        """Change the model as if every image so far had been `gain * image + offset`.

        This is called when the range widens, so `gain` is from 0.001 to 1.
        """

    def _check_state(self, state: State) -> None:
        """Raise `InputError` if a loaded state holds an index that kernels must not follow."""

    def _automatic_rate(self, frames: int) -> float:
        """The learning rate after `frames` frames: a plain mean, until `history` is reached."""
        return 1 / min(frames + 1, self.history)

    def _aligned_background(self, state: State) -> Image:
        """The background as it lies in the last frame that was learnt, if the camera can move."""
        return self._background(state)

    def _has_view_moved(self, state: State) -> bool:
        """Whether the last frame showed another part of the scene than the frame before."""
        return False

    def _factor(self, shape: tuple[int, ...]) -> int:
        """By how much frames of this shape are shrunk before the method sees them."""
        return 1
