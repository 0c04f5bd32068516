"""What `cl_vid`, `fsom` and `sc_sobs` share: a few neurons a pixel, trained on the first frames.

Their authors read those frames before they give any mask. Here a model that starts from the first
frame answers meanwhile, and the trained one replaces it as soon as the frames are there.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar, cast

import cv2
import numpy as np

from ...contract.errors import InputError
from ...contract.model_file import stored
from ...core.pipeline import Pipeline
from ...core.two_pass.recording import Recording
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...subtractor import DOWNSCALE, Learning, Parameter, SinglePassModel
from .baseline import Baseline

_LOG_ODDS_RANGE = np.float32(4)  # The soft mask runs from 0.02 to 0.98.
_MARGIN = np.float32(0.01)  # It keeps log-odds on the mask's side of zero.
_MAX_SPECK_AREA = 10
# The authors' measure of area, for each 2x2 window's pixels as four bits in reading order.
_WINDOW_AREA = np.array([0, 2, 2, 4, 2, 4, 6, 7, 2, 6, 4, 7, 4, 7, 7, 8]) / 8


class Neurons(Protocol):
    """The neurons of all pixels, as a dataclass of stored arrays."""

    def background(self) -> Image:
        """The (H, W, 3) colours of the neurons that last won as background."""

    def rescale(self, gain: float, offset: float) -> None:
        """Change the neurons as if every image so far had been `gain * image + offset`."""


Network = TypeVar("Network", bound=Neurons)


@dataclass
class SelfOrganizingState(Generic[Network]):
    """The neurons, and the frames that are being collected to train them."""

    network: Network = stored("network")
    training_frames: Array = stored("training_frames")  # (K, H, W, 3)
    collected: int = stored("collected")  # It is K once training is over.

    def end_training(self) -> None:
        """Free the frames: the system gives no memory to zeros that are never written."""
        self.training_frames = np.zeros(self.training_frames.shape, np.uint8)
        self.collected = len(self.training_frames)


class SelfOrganizingSubtractor(Baseline[SelfOrganizingState[Network]]):
    """A method that its authors train on the first frames of a video."""

    working_pixels = 1920 * 1080  # The model takes about a gigabyte at this size.

    downscale = DOWNSCALE
    trainingFrames = Parameter(
        100, "The first frames, on which the model is trained", low=1, high=1000, restarts=True
    )

    @abstractmethod
    def _untrained(self, image: Image) -> Network:
        """Return the neurons that answer from the first (H, W, 3) image until training."""

    @abstractmethod
    def _trained(self, frames: Sequence[Image], length: float) -> Network:
        """Return the neurons that the authors make of the first `frames` of `length`."""

    @abstractmethod
    def _detect(self, network: Network, image: Image, learning: Learning) -> tuple[Mask, Floats]:
        """Classify and learn. Return the (H, W) mask, and each pixel's score from 0 to 1."""

    def _start(self, image: Image) -> SelfOrganizingState[Network]:
        frames = np.zeros((self.trainingFrames, *image.shape), np.uint8)
        frames[0] = image
        return SelfOrganizingState(self._untrained(image), frames, collected=1)

    def _step(
        self, state: SelfOrganizingState[Network], image: Image, learning: Learning
    ) -> Floats:
        mask, score = self._detect(state.network, image, learning)
        if learning.rate > 0 and state.collected < self.trainingFrames:
            self._collect(state, image, learning)
        shift = np.where(mask, _MARGIN, -_MARGIN - _LOG_ODDS_RANGE)
        return np.asarray(score * _LOG_ODDS_RANGE + shift)

    def _collect(
        self, state: SelfOrganizingState[Network], image: Image, learning: Learning
    ) -> None:
        if not learning.automatic:  # Training would undo what the caller's rate has taught.
            state.end_training()
            return
        frame = state.training_frames[state.collected]
        frame[:] = image
        if learning.held.any():
            cv2.copyTo(state.network.background(), learning.held, frame)
        state.collected += 1
        if state.collected == self.trainingFrames:
            state.network = self._trained(list(state.training_frames), math.inf)
            replay = replace(learning, held=np.zeros_like(learning.held))
            for frame in state.training_frames:
                self._detect(state.network, frame, replay)
            state.end_training()

    def _opening_length(self, frames: Any, image: Image) -> int:
        return self.trainingFrames

    def _learn_recording(self, recording: Recording) -> Pipeline:
        pipeline = self._new_pipeline(recording.opening_samples[0])
        state = cast(SinglePassModel, pipeline.model).state
        state.network = self._trained(recording.opening, recording.length)
        state.end_training()
        return pipeline

    def _background(self, state: SelfOrganizingState[Network]) -> Image:
        return state.network.background()

    def _rescale(self, state: SelfOrganizingState[Network], gain: float, offset: float) -> None:
        state.network.rescale(gain, offset)
        if state.collected < self.trainingFrames:
            for frame in state.training_frames[: state.collected]:
                cv2.addWeighted(frame, gain, frame, 0, offset, frame)

    def _check_state(self, state: SelfOrganizingState[Network]) -> None:
        if not 1 <= state.collected <= self.trainingFrames:
            raise InputError("its count of training frames is out of range")


def winning_colours(neurons: Floats, winners: Array) -> Image:
    """The image of (H, K, 3, W) `neurons`, the ones whose indices are (H, W) `winners`."""
    indices = (winners % neurons.shape[1])[:, None, None]
    chosen = np.take_along_axis(neurons, indices, axis=1)[:, 0]
    return to_image(np.ascontiguousarray(chosen.transpose(0, 2, 1)))


def to_image(colours: Floats) -> Image:
    """Round (H, W, 3) `colours` to 8 bits."""
    return np.asarray(np.rint(colours).clip(0, 255), np.uint8)


def count_in_window(mask: Array, side: int) -> Array:
    """How many pixels of each `side` x `side` window are non-zero. Those outside are not."""
    ones = cv2.threshold(mask, 0, 1, cv2.THRESH_BINARY)[1]
    return np.asarray(
        cv2.boxFilter(ones, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    )


def clean_up(mask: Array) -> Mask:
    """A 3x3 majority filter, and then removal of the 8-connected components of area 10 or less."""
    mask = mask_of(count_in_window(mask, 3) >= 5)
    count, labels = cv2.connectedComponents(padded := np.pad(mask, 1))
    windows = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]
    patterns = np.bitwise_or.reduce([padded[at] & (1 << bit) for bit, at in enumerate(windows)])
    occupied = patterns != 0
    owners = np.max([labels[at][occupied] for at in windows], axis=0)
    areas = np.bincount(owners, _WINDOW_AREA[patterns[occupied]], count)
    return mask_of(areas > _MAX_SPECK_AREA).take(np.asarray(labels[1:-1, 1:-1], np.int32))
