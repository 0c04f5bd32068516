"""OpenCV's subtractor contract, written once. A method adds its parameters, state and step."""

import math
import os
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Self

import cv2
import numpy as np

from .contract import model_file
from .contract.conversion import Converter
from .contract.errors import InputError
from .contract.inputs import Call, check_format
from .contract.method import Method
from .contract.model import Learning, Model, State, is_black, is_lit_scene, refined
from .contract.parameters import Parameter
from .contract.two_pass.background_estimate import estimate_background, obvious_objects
from .contract.two_pass.recording import Recording, opening_length, read_recording
from .kernels.arrays import Array, Floats, Image, Mask, mask_of
from .kernels.scaling import shrink
from .kernels.threads import together
from .scene.shadows import confident_objects, find_shadows
from .scene.view import SceneState

__all__ = ["Learning", "Parameter", "ReducingSubtractor", "Subtractor"]

# For this many frames, pixels that were hidden from the first frame on restart the model when
# they come into view. Later, the method's own ghost removal costs less than a restart.
_REINITIALISATION_FRAMES = 100


class Subtractor(Method[State]):
    """A background subtractor with the interface of `cv2.BackgroundSubtractorMOG2`.

    A method declares its `Parameter`s and implements `_start`, `_step`, `_background` and
    `_rescale`, which see only contiguous 8-bit BGR images. Its state is a dataclass of arrays,
    numbers and further such dataclasses, whose shapes and types depend only on the image size
    and on parameters that restart. A field named `scratch` may hold anything, and is not saved.
    """

    _model: Model[State] | None = None

    # What users call.

    def initialize(self, frames: Any) -> None:
        """Replace the model with one learnt from a whole recording, ready for its first frame.

        `frames` is an (N, H, W[, C]) array, a list or other iterable, or a source from
        `video.read`. Objects that are in view from the start are then found in the first mask.
        """
        with self._lock:
            opening = partial(self._opening_length, frames)
            recording = read_recording(frames, self.valueRange, self._shrink, opening)
            self._model, self._converter = self._learn_recording(recording), recording.converter

    def getForegroundProbability(self) -> Floats | None:
        """Return the last frame's (H, W) `float32` soft mask, or `None` before any frame.

        It is above 0.5 exactly where the method found foreground.
        """
        with self._lock:
            return self._model.probability() if self._model else None

    def getSceneState(self) -> SceneState:
        """Return what the last frame showed: "normal", "moving", "blocked" or "changed".

        A method that does not follow the camera always answers "normal".
        """
        return "normal"

    def clear(self) -> None:
        """Forget the background. The parameters stay."""
        with self._lock:
            self._model = None

    def empty(self) -> bool:
        """Whether no frame has been seen since the start or since `clear()`."""
        return self._model is None

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the parameters and the whole model, for `bgs_plugins.load`."""
        model_file.write(filename, *self._snapshot())

    # A whole recording. A method whose authors train it in another way overrides these.

    def _opening_length(self, frames: Any, image: Image) -> int:
        """How many of the first `frames` to learn. `image` is one, at the working size."""
        return opening_length(frames, image)

    def _learn_recording(self, recording: Recording) -> Model[State]:
        early = recording.opening_samples
        estimate = estimate_background(early, recording.samples, recording.length)
        background = early[0] if estimate is None else estimate
        model, expected = self._new_model(background), self._shrink(background)
        # Forwards and backwards, so that the model ends where the recording begins.
        for small in (*recording.opening, *reversed(recording.opening)):
            held = model.unseen if estimate is None else obvious_objects(small, expected)
            self._advance(model, small, held, -1)
        return model

    # One frame.

    def _process(self, call: Call) -> Mask:
        if call.learning_rate == 1:
            self.clear()
        model, known, learns = self._model, call.known_foreground, call.learning_rate != 0
        if model is None:
            self._converter = Converter(call.frame.shape, call.frame.dtype.name)
        elif model.all_black and learns:
            self._converter.settled = False  # Black stays black in any range.
        image, missing, change = self._converter.convert(
            call.frame, self.valueRange, learns, may_narrow=self._shows_scene()
        )
        if model is None:
            self._model = self._new_model(image, known, missing)
            return self._model.mask

        if model.all_black and learns and not is_black(image):
            model.all_black = False
            if is_lit_scene(image):  # The camera has finished starting.
                self.clear()
                return self._process(call)
        if change:
            model = self._model = self._in_new_range(model, image, *change)
        if missing is not None:
            cv2.copyTo(self._full_background(model), missing, image)
        return self._full_mask(
            model, self._shrink(image), image, call.learning_rate, known, missing
        )

    def _apply_reduced(
        self, small: Image, image: Callable[[], Image], wants_full_size: bool
    ) -> tuple[Mask, Mask | None]:
        """`apply` for an 8-bit BGR frame that the caller has already shrunk by `_factor`.

        Returns the foreground at the working size, and the usual mask if `wants_full_size`.
        Otherwise `image` is called only to start a model, and the background's detail ages.
        """
        with self._lock:
            model, mask = self._model, None
            if model is None or model.all_black:
                mask, model = self.apply(image()), self._model
                assert model is not None
            elif wants_full_size:
                mask = self._full_mask(model, small, image(), -1, None, None).copy()
            else:
                self._advance(model, small, model.no_update_mask(None, None), -1)
            foreground = model.log_odds > 0
            if self.detectShadows:
                foreground &= ~self._shadows(model, small)
            return mask_of(foreground), mask if wants_full_size else None

    def _full_mask(
        self,
        model: Model[State],
        small: Image,
        image: Image,
        rate: float,
        known: Mask | None,
        missing: Mask | None,
    ) -> Mask:
        """Advance the model by `small`, the shrunk `image`, and return the mask at full size."""
        full, held = model.full_background if rate else None, model.no_update_mask(known, missing)

        def finish_mask() -> None:
            model.draw_mask(small, image, known, missing)
            if full is not None and self._has_view_moved(model.state):
                full.replace(image, model.log_odds, held)
            elif full is not None and self._shows_scene():
                full.learn(image, model.mask, model.frames)

        self._advance(model, small, held, rate, finish_mask)
        if full is not None and not self._has_view_moved(model.state):
            full.remove_objects(lambda: self._aligned_background(model.state))
        if not self.detectShadows:
            return model.mask
        mask = model.with_shadows(self._shadows(model, small), self.shadowValue, small, image)
        return mask if known is None else mask | known

    def _advance(
        self,
        model: Model[State],
        small: Image,
        held: Mask,
        rate: float,
        *alongside: Callable[[], None],
    ) -> None:
        """Run the method's step, and then its deferred updates with the tasks `alongside`.

        The first task runs on this thread, which holds the lock.
        """
        may_restart = rate != 0 and model.frames < _REINITIALISATION_FRAMES
        if (
            may_restart
            and cv2.countNonZero(model.unseen)
            and (revealed := model.unseen & ~held).any()
        ):
            seen = np.where(revealed[..., None] != 0, small, self._aligned_background(model.state))
            model.state = self._start(seen)
            model.unseen &= held
        learning = Learning(
            rate=self._automatic_rate(model.frames) if rate < 0 else rate,
            automatic=rate < 0,
            held=held,
            frames=model.frames,
            sensitivity=(self.varThreshold / 16) ** self.sensitivity_exponent,
        )
        model.log_odds = np.ascontiguousarray(self._step(model.state, small, learning), np.float32)
        tasks = *alongside, *learning.deferred_updates
        learning.deferred_updates.clear()  # They refer to `learning`, and would keep `self` alive.
        together(model.mask.shape, *tasks)
        model.frames += rate != 0

    def _shows_scene(self) -> bool:
        return self.getSceneState() in ("normal", "moving")

    def _shrink(self, image: Image) -> Image:
        return shrink(image, self._factor(image.shape))

    def _new_model(
        self, image: Image, known: Mask | None = None, missing: Mask | None = None
    ) -> Model[State]:
        return Model.start(self._start, image, self._factor(image.shape), known, missing)

    def _in_new_range(
        self, model: Model[State], image: Image, gain: float, offset: float
    ) -> Model[State]:
        if gain > 1:  # A model that learnt from coarser levels would flag the finer ones.
            return self._new_model(refined(self._full_background(model), image, gain, offset))
        self._rescale(model.state, gain, offset)
        if (full := model.full_background) is not None:
            cv2.addWeighted(full.image, gain, full.image, 0, offset, full.image)
        return model

    def _background_image(self) -> Image | None:
        return self._full_background(self._model) if self._model else None

    def _full_background(self, model: Model[State]) -> Image:
        small, full = self._aligned_background(model.state), model.full_background
        return small if full is None else full.picture(small)

    def _shadows(self, model: Model[State], small: Image) -> Array:
        background = self._aligned_background(model.state)
        shadows: Array = find_shadows(small, background, model.log_odds, self.shadowThreshold) != 0
        if self.knows_shadows:
            shadows &= ~confident_objects(model.log_odds, shadows)
        return shadows

    def _changed(self, parameter: Parameter[Any]) -> None:
        if parameter.restarts:
            self.clear()

    # Saving, pickling and copying.

    def _snapshot(self) -> tuple[model_file.Header, dict[str, Array]]:
        with self._lock:
            header = {"method": self.name, "parameters": self.getParameters(), "frames": None}
            header["ignored"] = dict(self._ignored_values)
            arrays: dict[str, Array] = {}
            for name, declared in self.parameters.items():
                entries, packed = declared.pack(self._values[name])
                header, arrays = header | entries, arrays | packed
            if self._model is not None:
                header["frames"] = asdict(self._converter)
                arrays |= model_file.arrays_of(self._model)
            return header, arrays

    @classmethod
    def _restore(cls, header: model_file.Header, read: model_file.ReadArray) -> Self:
        values = dict(header["parameters"])
        for name in values.keys() & cls.parameters.keys():
            values[name] = cls.parameters[name].unpack(values[name], header, read)
        self = cls(**values)
        self._ignored_values.update(header.get("ignored", {}))
        if frames := header["frames"]:
            shape = tuple(frames["shape"])
            check_format(shape, np.dtype(frames["dtype"]))
            Subtractor.valueRange.check((frames["low"], frames["high"]))
            # The mask is read first: a file must hold as many pixels as it makes us allocate for.
            read("mask", np.broadcast_to(np.uint8(0), shape[:2]))
            self._converter = Converter(**{**frames, "shape": shape})
            self._model = self._new_model(np.zeros((*shape[:2], 3), np.uint8))
            model_file.fill(self._model, read)
            if not 1 <= self._model.frames < 2**62:
                raise InputError(f"a model cannot have learnt from {self._model.frames} frames")
            self._check_state(self._model.state)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), *self._snapshot())


class ReducingSubtractor(Subtractor[State]):
    """A subtractor that works on large frames at a reduced size, and restores their outlines."""

    downscale = Parameter(
        0,
        "Work at 1/downscale of the frame's size; 0 chooses by size",
        low=0,
        high=64,
        restarts=True,
    )
    working_pixels: ClassVar[int] = 320_000
    """The largest image that the method sees when `downscale` is 0."""

    def _factor(self, shape: tuple[int, ...]) -> int:
        return self.downscale or math.ceil(math.sqrt(shape[0] * shape[1] / self.working_pixels))


def _unpickle(cls: type[Subtractor[Any]], header: model_file.Header, arrays: Any) -> Any:
    return cls._restore(header, lambda name, _: arrays[name])
