"""The base class of the methods that follow the camera: it runs the scene stage once a frame."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import cv2
import numpy as np

from ..contract.model_file import stored
from ..kernels.arrays import Floats, Image, Mask, mask_of
from ..kernels.scaling import shrink
from ..subtractor import Learning, ReducingSubtractor
from .stage import SceneStage
from .view import SURE, SceneState, View
from .warping import ModelWarp, enlarged, inverse, is_identity, resampled

# Parallax and changing reflections outdate the model of a moving camera within about ten frames.
_MOVING_RATE = 0.1
_HALF_WHITE = 127  # Turns a resampled mask back into a binary one.


@dataclass
class StagedState:
    """The part of a method's state that belongs to the scene stage."""

    stage: SceneStage = stored("stage")


State = TypeVar("State", bound=StagedState)


class SceneSubtractor(ReducingSubtractor[State]):
    """A subtractor whose model is kept in step with the camera and the illumination.

    A method implements `_segment` in place of `_step`, and the hooks by which the scene stage
    reads and changes its model. Its state extends `StagedState`.
    """

    scene_switch: ClassVar[str]
    """The name of the parameter that turns the scene stage on."""
    scene_factor: ClassVar[int] = 1
    """By how much the working image is shrunk for the scene stage, and so for each `View`."""

    @abstractmethod
    def _reference(self, state: State) -> tuple[Image, Mask]:
        """Return the model's (H, W, 3) background and its last (H, W) foreground mask."""

    @abstractmethod
    def _restart(self, state: State, background: Image, image: Image) -> None:
        """Start the model again from `background`. `image` is the current working image."""

    @abstractmethod
    def _relight(self, state: State, gain: Floats, seen: Image | None) -> None:
        """Multiply the model's colours by (3,) `gain`.

        `seen` is a frame in the new exposure, unless the model is about to be warped.
        """

    @abstractmethod
    def _warp(self, state: State, warp: ModelWarp) -> None:
        """Move every plane of the model, and start the uncovered pixels from `warp.image`."""

    @abstractmethod
    def _segment(self, state: State, image: Image, view: View, learning: Learning) -> Floats:
        """Classify `view.image`, and learn it if `view.learnable`. `image` is the working image.

        `learning.held` is in the model's coordinates, and covers what lies outside the frame.
        Return log-odds at the working size, which have passed through `view.in_frame`.
        """

    def _is_check_due(self, state: State, learning: Learning) -> bool:
        """Whether to check this frame for changes of the scene even if it looks as usual."""
        return learning.is_check_due

    def getSceneState(self) -> SceneState:
        """Return what the last frame showed: "normal", "moving", "blocked" or "changed"."""
        with self._lock:
            return "normal" if self._model is None else self._model.state.stage.state

    def _step(self, state: State, image: Image, learning: Learning) -> Floats:
        stage, small = state.stage, shrink(image, self.scene_factor)
        if getattr(self, self.scene_switch):
            due = self._is_check_due(state, learning)
            view = stage.observe(small, *self._reference(state), learning.rate > 0, due)
        else:
            view = stage.skip(small)
        if view.ignored:
            return np.full(image.shape[:2], SURE if view.state == "blocked" else -SURE, np.float32)
        if view.new_background is not None:
            self._restart(state, view.new_background, image)
            state.stage = stage
        if view.gain is not None:
            self._relight(state, view.gain, view.image if view.warp is None else None)
        if view.warp is not None:
            self._warp(state, view.warp)
        if view.is_warped:  # What lies outside the frame is not learnt either.
            held = view.in_model(learning.held, self.scene_factor, outside=255)
            learning = replace(learning, held=mask_of(held > _HALF_WHITE))
        if view.moving and learning.automatic:
            learning = replace(learning, rate=max(learning.rate, _MOVING_RATE))
        return self._segment(state, image, view, learning)

    def _aligned_background(self, state: State) -> Image:
        background, pose = self._background(state), state.stage.camera.learnt_pose
        if is_identity(pose):
            return background
        to_model = enlarged(inverse(pose), self.scene_factor)
        return resampled(background, to_model, cv2.INTER_CUBIC)

    def _has_view_moved(self, state: State) -> bool:
        return state.stage.has_view_moved

    def _check_state(self, state: State) -> None:
        state.stage.check()
