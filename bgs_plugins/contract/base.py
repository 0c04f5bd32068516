"""The calls of `cv2.BackgroundSubtractor`, shared by our methods and the adapters."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol, overload, runtime_checkable

import cv2

from ..kernels.arrays import Array, Mask
from .conversion import Converter, to_bgr
from .inputs import Call, deliver, parse_apply
from .parameters import Configurable


@runtime_checkable
class BackgroundSubtractor(Protocol):
    """Annotate with this to accept both a `cv2.BackgroundSubtractor` and any of ours.

    Ours do not inherit from OpenCV's class, because freeing such an instance crashes Python.
    """

    def apply(self, image: Any, fgmask: Any = ..., learningRate: float = ...) -> Any:
        """Return the foreground mask of `image`, and learn from it."""

    def getBackgroundImage(self) -> Any:
        """Return a picture of the background."""


class SubtractorBase(Configurable, ABC):
    """Checks the arguments, takes the lock, and returns results in the form that was asked for."""

    name: ClassVar[str]
    """The registry name, by which a saved model finds its class."""

    _converter: Converter  # Valid unless `empty()`.
    _wants_umat = False

    @abstractmethod
    def _process(self, call: Call) -> Mask:
        """Return the (H, W) mask of one frame. Set `_converter` at the first frame."""

    @abstractmethod
    def _background_image(self) -> Array | None:
        """Return the 8-bit background of a model that is not empty, if it has one."""

    @abstractmethod
    def clear(self) -> None:
        """Forget the background. The parameters stay."""

    @abstractmethod
    def empty(self) -> bool:
        """Whether no frame has been seen since the start or since `clear()`."""

    @overload
    def apply(self, image: cv2.UMat, *arguments: Any, **named: Any) -> cv2.UMat: ...
    @overload
    def apply(self, image: Any, *arguments: Any, **named: Any) -> Mask: ...
    def apply(self, image: Any, *arguments: Any, **named: Any) -> Any:
        """Return the (H, W) `uint8` foreground mask of `image`, and learn from it.

        `apply(image[, fgmask[, learningRate]])`
        `apply(image, knownForegroundMask[, fgmask[, learningRate]])`

        `learningRate` is automatic if negative or `None`; 0 freezes the model and 1 restarts it.
        Pixels of `knownForegroundMask` are reported as 255 and never learnt.
        """
        call = parse_apply(image, *arguments, **named)
        with self._lock:
            if not self.empty() and self._converter.is_ended_by(call.frame):
                self.clear()
            self._wants_umat = isinstance(image, cv2.UMat)
            return deliver(self._process(call), call.fgmask, self._wants_umat)

    def getBackgroundImage(self, backgroundImage: Any = None) -> Any:
        """Return the background in the frames' shape and type, or `None` if there is none yet."""
        with self._lock:
            if self.empty() or (background := self._background_image()) is None:
                return None
            picture = self._converter.restore(to_bgr(background))
            return deliver(picture, backgroundImage, self._wants_umat)

    getBackgroundModel = getBackgroundImage  # BGSLibrary's name.

    def getDefaultName(self) -> str:
        """The method's registry name."""
        return self.name
