"""OpenCV's subtractor contract, written once. A method adds its parameters and its model."""

import math
import os
import weakref
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar

import cv2
import numpy as np

from .contract import model_file
from .contract.accessors import MOG2_AND_KNN_SETTINGS
from .contract.base import SubtractorBase
from .contract.conversion import Converter, is_black, is_lit_scene, refined
from .contract.inputs import MAX_PIXELS, Call, check_format
from .contract.model_file import stored
from .contract.parameters import History, Interval, Parameter
from .core.absorption import ABSORB_AFTER, absorption_time
from .core.model import Learning, Model
from .core.pipeline import Input, Pipeline
from .core.two_pass.background_estimate import estimate_background, match_exposures, obvious_objects
from .core.two_pass.recording import Recording, opening_length, read_recording
from .fine.stage import cell_side
from .kernels.arrays import Array, Floats, Image, Indices, Mask, mask_of
from .kernels.scaling import shrink
from .scene.view import SceneState, View

__all__ = ["ABSORB_AFTER", "DOWNSCALE", "SMALL_OBJECTS", "Learning", "Parameter", "Subtractor"]

State = TypeVar("State")

DOWNSCALE = Parameter(
    0, "Work at 1/downscale of the frame's size; 0 chooses by size", low=0, high=64, restarts=True
)
"""The `downscale` of a method that works on large frames at a reduced size."""
SMALL_OBJECTS = Parameter(
    True, "Also find objects of a few pixels, at the frame's own size", restarts=True
)
"""The `smallObjects` of a method whose model is a `SceneModel`."""


class Subtractor(SubtractorBase, Generic[State]):
    """A background subtractor with the interface of `cv2.BackgroundSubtractorMOG2`.

    A method declares its `Parameter`s and implements `create_model`. One that classifies and learns
    in a single pass implements `_start`, `_step`, `_background` and `_rescale` instead.
    """

    knows_shadows: ClassVar[bool] = False
    """Whether the method ignores shadows itself, so that its confident foreground is no shadow."""
    sensitivity_exponent: ClassVar[float] = 1
    """The power of `varThreshold` / 16 that the method gets as `Learning.sensitivity`.

    Programs raise `varThreshold` to 50 or more to quieten MOG2. A method that is quiet already
    takes a small power, so that such a value does not cost it the objects.
    """
    working_pixels: ClassVar[int | None] = None
    """For a method that declares `downscale`: the largest image that it sees when that is 0."""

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

    _pipeline: Pipeline | None = None

    # What users call.

    def initialize(self, frames: Any) -> None:
        """Replace the model with one learnt from a whole recording, ready for its first frame.

        `frames` is an (N, H, W[, C]) array, a list or other iterable, or a source from
        `video.read`. Objects that are in view from the start are then found in the first mask.
        """
        with self._lock:
            opening = partial(self._opening_length, frames)
            recording = read_recording(frames, self.valueRange, self._shrink, opening)
            self._pipeline, self._converter = self._learn_recording(recording), recording.converter

    def apply_reduced(
        self, small: Image, cells: Image, image: Callable[[], Image], wants_full_size: bool
    ) -> tuple[Mask, Array, Mask | None]:
        """`apply` for an 8-bit BGR frame that a decoder has shrunk by `reduction`, and `cell_side`.

        Returns the foreground at the working size, the (n, 2) x and y of the first pixel of each
        cell of a small object, and the usual mask if `wants_full_size`. Otherwise `image` is
        called only to start a model.
        """
        with self._lock:
            pipeline, mask = self._pipeline, None
            if pipeline is None or pipeline.all_black:
                mask, pipeline = self.apply(image()), self._pipeline
                assert pipeline is not None
            else:
                frame = Input(small, image() if wants_full_size else None, cells=cells)
                pipeline.process(self, frame, -1)
                mask = self._marked(pipeline, frame).copy() if wants_full_size else None
            foreground = pipeline.log_odds > 0
            if self.detectShadows:
                foreground &= ~pipeline.shadows(small, self.shadowThreshold, self.knows_shadows)
            return mask_of(foreground), pipeline.spots.corners, mask if wants_full_size else None

    def reduction(self, shape: tuple[int, ...]) -> int:
        """By how much frames of `shape` (H, W, ...) are shrunk before the model sees them."""
        chosen = int(self._values["downscale"]) if self.working_pixels else 1
        return chosen or self.automatic_reduction(shape)

    @classmethod
    def automatic_reduction(cls, shape: tuple[int, ...]) -> int:
        """The same, where `downscale` is 0."""
        return math.ceil(math.sqrt(shape[0] * shape[1] / (cls.working_pixels or MAX_PIXELS)))

    def getForegroundProbability(self) -> Floats | None:
        """Return the last frame's (H, W) `float32` soft mask, or `None` before any frame.

        It is above 0.5 exactly where the method found foreground.
        """
        with self._lock:
            return self._pipeline.probability() if self._pipeline else None

    def getStationaryFrames(self) -> Indices | None:
        """Return for how many frames each foreground pixel has been still, as (H, W) `int32`.

        It is 0 on the background and on what moves, and `None` before any frame.
        """
        with self._lock:
            return self._pipeline.stationary_frames() if self._pipeline else None

    def getSceneState(self) -> SceneState:
        """Return what the last frame showed: "normal", "moving", "blocked" or "changed".

        A method that does not follow the camera always answers "normal".
        """
        with self._lock:
            return self._pipeline.scene_state if self._pipeline else "normal"

    def clear(self) -> None:
        """Forget the background. The parameters stay."""
        with self._lock:
            self._pipeline = None

    def empty(self) -> bool:
        """Whether no frame has been seen since the start or since `clear()`."""
        return self._pipeline is None

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write the parameters and the whole model, for `bgs_plugins.load`."""
        model_file.write(filename, *self._snapshot())

    # What a method implements.

    def create_model(self, image: Image) -> Model:
        """Return the model of the first (H, W, 3) image.

        A model that reads parameters holds a `weakref.proxy` of its subtractor, so that both are
        freed as soon as the subtractor is dropped.
        """
        return SinglePassModel(self._start(image), weakref.proxy(self))

    def on_classified(self, model: Model, view: View) -> None:
        """Called between a frame's `model.classify` and `model.learn`. Training looks in here."""

    @property
    def has_fine_stage(self) -> bool:
        """Whether the method declares `smallObjects`, and that is on."""
        return bool(self._values.get("smallObjects"))

    @property
    def sensitivity(self) -> float:
        """The factor on the method's threshold of squared distance: 1 at `varThreshold` 16."""
        return float((self.varThreshold / 16) ** self.sensitivity_exponent)

    def absorption_time(self, rate: float) -> float:
        """The frames after which a still object is in `Learning.absorbed`, at the caller's rate."""
        if self.parameters.get("absorbAfter") is not ABSORB_AFTER:
            return math.inf
        return absorption_time(self._values["absorbAfter"], self.history, rate)

    # A single-pass method. Its state is a dataclass like a `Model`'s, and may have a field named
    # `scratch`, which holds anything and is not saved.

    def _start(self, image: Image) -> State:
        """Return the state after the first (H, W, 3) image. Keep no reference to an image."""
        raise NotImplementedError

    def _step(self, state: State, image: Image, learning: Learning) -> Floats:
        """Classify `image` and learn from it. Return (H, W) log-odds: above 0 is foreground."""
        raise NotImplementedError

    def _background(self, state: State) -> Image:
        """Return an (H, W, 3) picture of the background."""
        raise NotImplementedError

    def _rescale(self, state: State, gain: float, offset: float) -> None:
        """Change the state as if every image so far had been `gain * image + offset`."""
        raise NotImplementedError

    def _check_state(self, state: State) -> None:
        """Raise `InputError` if a loaded state holds an index that kernels must not follow."""

    def _automatic_rate(self, frames: int) -> float:
        """The learning rate after `frames` frames: a plain mean, until `history` is reached."""
        return 1 / min(frames + 1, self.history)

    # A whole recording. A method whose authors train it in another way overrides these.

    def _opening_length(self, frames: Any, image: Image) -> int:
        """How many of the first `frames` to learn. `image` is one, at the working size."""
        return opening_length(frames, image)

    def _learn_recording(self, recording: Recording) -> Pipeline:
        early = recording.opening_samples
        estimate = estimate_background(early, recording.samples, recording.length)
        background = early[0] if estimate is None else estimate
        pipeline, expected = self._new_pipeline(background), self._shrink(background)
        if pipeline.fine is not None and estimate is not None:
            pipeline.fine.frames = len(early)  # The estimate is worth as many.
            for each in early:  # Only these are at full size, to teach it the noise.
                cells = shrink(each, cell_side(each.shape))
                pipeline.fine.find(cells, View(cells), pipeline.unseen, -1, math.inf, 1)
        if estimate is not None:  # In other light, objects would not stand out, and be learnt.
            match_exposures(recording.opening, expected)
        # Forwards and backwards, so that the model ends where the recording begins.
        for small in (*recording.opening, *reversed(recording.opening)):
            held = pipeline.unseen if estimate is None else obvious_objects(small, expected)
            pipeline.process(self, Input(small, held=held), -1)
        return pipeline

    # One frame.

    def _process(self, call: Call) -> Mask:
        if call.learning_rate == 1:
            self.clear()
        pipeline, known, learns = self._pipeline, call.known_foreground, call.learning_rate != 0
        if pipeline is None:
            self._converter = Converter(call.frame.shape, call.frame.dtype.name)
        elif pipeline.all_black and learns:
            self._converter.settled = False  # Black stays black in any range.
        image, missing, change = self._converter.convert(
            call.frame, self.valueRange, learns, may_narrow=not pipeline or pipeline.shows_scene
        )
        if pipeline is None:
            self._pipeline = self._new_pipeline(image, known, missing)
            return self._pipeline.mask

        if pipeline.all_black and learns and not is_black(image):
            pipeline.all_black = False
            if is_lit_scene(image):  # The camera has finished starting.
                self.clear()
                return self._process(call)
        if change and change[0] > 1:  # A model that learnt coarser levels would flag finer ones.
            finer = refined(pipeline.background(), image, *change)
            pipeline = self._pipeline = self._new_pipeline(finer)
        elif change:
            pipeline.rescale(*change)
        if missing is not None:
            cv2.copyTo(pipeline.background(), missing, image)
        frame = pipeline.input(image, known, missing)
        pipeline.process(self, frame, call.learning_rate)
        return self._marked(pipeline, frame)

    def _marked(self, pipeline: Pipeline, frame: Input) -> Mask:
        """The mask of `frame`, with its shadows if they are wanted."""
        if not self.detectShadows or frame.image is None:
            return pipeline.mask
        shadows = pipeline.shadows(frame.small, self.shadowThreshold, self.knows_shadows)
        mask = pipeline.with_shadows(shadows, self.shadowValue, frame.small, frame.image)
        return mask if frame.known is None else mask | frame.known

    def _shrink(self, image: Image) -> Image:
        return shrink(image, self.reduction(image.shape))

    def _new_pipeline(
        self, image: Image, known: Mask | None = None, missing: Mask | None = None
    ) -> Pipeline:
        return Pipeline.start(self, image, self.reduction(image.shape), known, missing)

    def _background_image(self) -> Image | None:
        return self._pipeline.background() if self._pipeline else None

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
            if self._pipeline is not None:
                header["frames"] = asdict(self._converter)
                arrays |= model_file.arrays_of(self._pipeline)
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
            self._pipeline = self._new_pipeline(np.zeros((*shape[:2], 3), np.uint8))
            model_file.fill(self._pipeline, read)
            self._pipeline.check()
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), *self._snapshot())


@dataclass
class SinglePassModel(Model):
    """The model of a method whose `_step` classifies and learns at once."""

    state: Any = stored("")
    method: Subtractor[Any] = stored(None)

    def classify(self, image: Image, view: View, learning: Learning) -> Floats:
        return self.method._step(self.state, image, learning)

    def learn(self, image: Image, view: View, learning: Learning) -> None:
        """`classify` has done it."""

    def automatic_rate(self, frames: int) -> float:
        return self.method._automatic_rate(frames)

    def background(self) -> Image:
        return self.method._background(self.state)

    def rescale(self, gain: float, offset: float) -> None:
        self.method._rescale(self.state, gain, offset)

    def check(self) -> None:
        self.method._check_state(self.state)


def _unpickle(cls: type[Subtractor[Any]], header: model_file.Header, arrays: Any) -> Any:
    return cls._restore(header, lambda name, _: arrays[name])
