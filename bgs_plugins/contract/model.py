"""What the base class keeps beside a method's own state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

import cv2
import numpy as np

from ..kernels.arrays import Array, Floats, Image, Mask, mask_of
from ..kernels.full_background import (
    learn_full_background,
    replace_full_background,
    sharpen_background,
)
from ..kernels.scaling import enlarge, restore_outlines, shrink, shrink_mask
from .model_file import stored

State = TypeVar("State")

# A static scene changes little in four frames, so costly checks of it can skip the other three.
_CHECK_INTERVAL = 4
_MAX_LOG_ODDS = np.float32(16)  # Beyond this, a 32-bit probability is 0 or 1.
_BLACK = 20  # The brightest level in the frames that a camera sends while it starts.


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
    deferred_updates: list[Callable[[], object]] = field(default_factory=list)
    """A step may leave work here that its log-odds do not depend on. It is done within the same
    `apply`, on a second thread if there is one, while the mask is brought to full size."""

    @property
    def is_check_due(self) -> bool:
        """Whether to run the checks that a static scene needs only every few frames."""
        return self.rate == 0 or self.frames % _CHECK_INTERVAL == 1


@dataclass
class FullBackground:
    """The fine detail of a background that is modelled at a reduced size.

    A moving camera's is its last frame. The objects are removed only when it is read, or when the
    camera stops, because the next frame usually replaces it first.
    """

    image: Image = stored("image")  # (H, W, 3)
    objects: Mask = stored("objects")  # At the working size: those that `image` still shows.
    factor: int = stored(None)

    def learn(self, frame: Image, foreground: Mask, frame_number: int) -> None:
        """Learn a fixed camera's `frame`, but not the blurred outline of a slow object."""
        learn_full_background(self.image, frame, foreground, frame_number, with_margin=True)

    def replace(self, frame: Image, log_odds: Floats, held: Mask) -> None:
        """Take a moving camera's `frame`. The other two are at the working size."""
        np.copyto(self.image, frame)
        self.objects = mask_of(log_odds > 0) | held

    def remove_objects(self, background: Callable[[], Image]) -> None:
        """Put the model's small `background` in the place of any objects."""
        if cv2.countNonZero(self.objects):
            self.image = self._without_objects(background())
            self.objects.fill(0)

    def picture(self, background: Image) -> Image:
        """The model's small `background` at full size."""
        full = self._without_objects(background) if cv2.countNonZero(self.objects) else self.image
        return sharpen_background(background, full, self.factor)

    def _without_objects(self, background: Image) -> Image:
        full = np.empty_like(self.image)
        objects = enlarge(self.objects, self.factor, full.shape)
        replace_full_background(full, self.image, objects, background, self.factor)
        return full


@dataclass
class Model(Generic[State]):
    """Everything learnt from one stream of frames."""

    state: State = stored("state")
    frames: int = stored("frames")
    log_odds: Floats = stored("log_odds")  # The last frame's, at the working size.
    mask: Mask = stored("mask")  # The last frame's, before shadows are marked.
    unseen: Mask = stored("unseen")  # At the working size: hidden in every frame so far.
    full_background: FullBackground | None = stored("full_background")  # If `factor` is above 1.
    all_black: bool = stored("all_black")  # Whether every frame so far was black.
    factor: int = stored(None)  # The frame's size over the working size.

    @classmethod
    def start(
        cls,
        start_state: Callable[[Image], State],
        image: Image,
        factor: int,
        known: Mask | None,
        missing: Mask | None,
    ) -> Self:
        """The model after one image, without its `known` foreground and `missing` pixels."""
        hidden = known if missing is None else missing if known is None else known | missing
        if hidden is not None:
            mean = np.rint(cv2.mean(image, ~hidden)[:3]).astype(np.uint8)
            image = np.where(hidden[..., None] != 0, mean, image)
        small = shrink(image, factor)
        nothing = np.zeros(small.shape[:2], np.uint8)
        model = cls(
            state=start_state(small),
            frames=1,
            log_odds=np.full(small.shape[:2], -_MAX_LOG_ODDS),
            mask=np.zeros(image.shape[:2], np.uint8) if known is None else known.copy(),
            unseen=nothing.copy(),
            full_background=FullBackground(image.copy(), nothing, factor) if factor > 1 else None,
            all_black=is_black(image),
            factor=factor,
        )
        model.unseen |= model.no_update_mask(known, missing)
        return model

    def no_update_mask(self, known: Mask | None, missing: Mask | None) -> Mask:
        """255 at the working pixels that touch known foreground, or that have no value at all."""
        held = (
            np.zeros(self.unseen.shape, np.uint8)
            if known is None
            else shrink_mask(known, self.factor)
        )
        return held if missing is None else held | ~shrink_mask(~missing, self.factor)

    def draw_mask(
        self, small: Image, image: Image, known: Mask | None, missing: Mask | None
    ) -> None:
        """Fill `mask` from the log-odds of `small`, the shrunk `image`."""
        restore_outlines(self.log_odds, small, image, self.factor, self.mask)
        if missing is not None:
            self.mask &= ~missing
        if known is not None:
            self.mask |= known

    def with_shadows(self, shadows: Array, value: int, small: Image, image: Image) -> Mask:
        """`mask`, with `value` where `shadows` is true at the working size."""
        if not shadows.any():
            return self.mask
        objects, both = (
            restore_outlines(np.where(shadows, side, self.log_odds), small, image, self.factor)
            for side in (-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        )
        both &= ~objects
        both &= np.uint8(value)
        objects &= self.mask
        objects |= both
        return objects

    def probability(self) -> Floats:
        """The log-odds as (H, W) probabilities, which are above 0.5 exactly within `mask`."""
        small = 1 / (1 + cv2.exp(-self.log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)))
        probability = enlarge(small, self.factor, self.mask.shape)
        background_side: Floats = np.minimum(probability, np.float32(0.5))
        just_over_half = np.nextafter(np.float32(0.5), np.float32(1))
        cv2.copyTo(np.maximum(probability, just_over_half), self.mask, background_side)
        return background_side


def is_black(image: Image) -> bool:
    """Whether nothing can be seen in `image`."""
    return bool(image.max() <= _BLACK)


def is_lit_scene(image: Image) -> bool:
    """Whether `image` is a picture in its own right, and no object on a black background."""
    brightness = image.max(axis=2)
    lit = brightness[brightness > _BLACK]
    return bool(2 * lit.size > brightness.size and lit.min() < lit.max())


def refined(coarse: Image, image: Image, gain: float, offset: float) -> Image:
    """`gain * coarse + offset`, with `image`'s finer levels where the two agree within rounding."""
    background = cv2.addWeighted(coarse, gain, coarse, 0, offset)
    agrees = cv2.absdiff(background, image).max(axis=2, keepdims=True) <= 2 * gain
    return np.where(agrees, image, background)
