"""A frame's whole way from the working image to the mask. Start reading at `Pipeline.process`."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import cv2
import numpy as np

from ..contract.conversion import is_black
from ..contract.errors import InputError
from ..contract.model_file import stored
from ..fine.stage import FineStage, Spots, cell_side
from ..kernels.arrays import Array, Floats, Image, Indices, Mask, mask_of
from ..kernels.scaling import enlarge, restore_outlines, shrink, shrink_mask
from ..kernels.threads import together
from ..scene.stage import SceneStage
from ..scene.view import SURE, SceneState, View
from ..scene.warping import enlarged, inverse, is_identity, resampled
from .full_background import FullBackground
from .model import Learning, Model, SceneModel
from .shadows import confident_objects, find_shadows
from .stillness import Stillness

_MAX_LOG_ODDS = np.float32(16)  # Beyond this, a 32-bit probability is 0 or 1.
# For this many frames, pixels that were hidden from the first frame on restart the model when
# they come into view. Later, the method's own ghost removal costs less than a restart.
_REINITIALISATION_FRAMES = 100
# Parallax and changing reflections outdate the model of a moving camera within about ten frames.
_MOVING_RATE = 0.1
# A camera that wakes shows little at first. Early on, such a gain starts the model again.
_FADE_IN_FRAMES, _FADE_IN = 10, 1.7
_HALF_WHITE = 127  # Turns a resampled mask back into a binary one.


class Method(Protocol):
    """What a pipeline asks of the subtractor that holds it."""

    @property
    def sensitivity(self) -> float: ...
    def absorption_time(self, rate: float) -> float: ...
    @property
    def has_fine_stage(self) -> bool: ...
    def create_model(self, image: Image) -> Model: ...
    def on_classified(self, model: Model, view: View) -> None: ...


class Input(NamedTuple):
    """One frame, in 8-bit BGR."""

    small: Image
    """At the working size."""
    image: Image | None = None
    """At full size. Without it no full-size mask is drawn, and the background's detail ages."""
    known: Mask | None = None
    """At full size: foreground that the caller knows of."""
    missing: Mask | None = None
    """At full size: pixels that have no value."""
    held: Mask | None = None
    """At the working size: a no-update mask, in place of the one that follows from those two."""
    cells: Image | None = None
    """Shrunk by `cell_side`, for the fine stage. Without it, no small objects are found."""


@dataclass
class Pipeline:
    """The stages that one stream of frames passes through, with all that they have learnt."""

    model: Model = stored("state")
    stage: SceneStage | None = stored("state.stage")  # For a `SceneModel`.
    stillness: Stillness = stored("stillness")
    fine: FineStage | None = stored("fine")
    frames: int = stored("frames")
    log_odds: Floats = stored("log_odds")  # The last frame's, at the working size.
    mask: Mask = stored("mask")  # The last frame's, before shadows are marked.
    unseen: Mask = stored("unseen")  # At the working size: hidden in every frame so far.
    full_background: FullBackground | None = stored("full_background")  # If `factor` is above 1.
    all_black: bool = stored("all_black")  # Whether every frame so far was black.
    factor: int = stored(None)  # The frame's size over the working size.
    spots: Spots = stored(None, default=Spots())  # What the fine stage found in the last frame.

    @classmethod
    def start(
        cls, method: Method, image: Image, factor: int, known: Mask | None, missing: Mask | None
    ) -> Self:
        """The pipeline after one image, without its `known` foreground and `missing` pixels."""
        hidden = known if missing is None else missing if known is None else known | missing
        if hidden is not None:
            mean = np.rint(cv2.mean(image, ~hidden)[:3]).astype(np.uint8)
            image = np.where(hidden[..., None] != 0, mean, image)
        small = shrink(image, factor)
        nothing = np.zeros(small.shape[:2], np.uint8)
        pipeline = cls(
            *_start_parts(method, small, factor),
            fine=None,
            frames=1,
            log_odds=np.full(small.shape[:2], -_MAX_LOG_ODDS),
            mask=np.zeros(image.shape[:2], np.uint8) if known is None else known.copy(),
            unseen=nothing.copy(),
            full_background=FullBackground(image.copy(), nothing, factor) if factor > 1 else None,
            all_black=is_black(image),
            factor=factor,
        )
        if method.has_fine_stage:
            sides = cell_side(image.shape), factor, factor * pipeline.model.scene_factor
            pipeline.fine = FineStage.start(shrink(image, sides[0]), sides)
        pipeline.unseen |= pipeline._no_update_mask(known, missing)
        return pipeline

    def process(self, method: Method, frame: Input, rate: float) -> None:
        """Classify `frame` into `log_odds` and `mask`, and learn it at `rate`, or else by `history`
        if that is negative."""
        held = (
            self._no_update_mask(frame.known, frame.missing) if frame.held is None else frame.held
        )
        if rate != 0:
            self._reveal(method, frame.small, held)
        model, small = self.model, frame.small
        own_rate = model.automatic_rate(self.frames) if rate < 0 else rate
        learning = Learning(own_rate, rate < 0, held, self.frames, method.sensitivity)
        view, learning = self._follow_scene(small, learning)
        self.spots = Spots()
        if view.ignored:
            self.log_odds = np.full(held.shape, SURE if view.state == "blocked" else -SURE, "f")
            self._draw_mask(frame, held, rate)
        else:
            self.log_odds = np.ascontiguousarray(model.classify(small, view, learning), np.float32)
            method.on_classified(model, view)
            if frame.held is None:  # The first of two passes takes no time in the recording.
                learning = self._count_stillness(method, view, learning, rate)
            self._find_spots(method, frame, view, held, learning.absorbed, rate)
            together(
                self.mask.shape,
                lambda: self._draw_mask(frame, held, rate),
                lambda: model.learn(small, view, learning),
            )
        if rate != 0:
            self.frames += 1
            if frame.image is not None and self.full_background and not self._has_view_moved:
                self.full_background.remove_objects(self.aligned_background)

    def input(self, image: Image, known: Mask | None, missing: Mask | None) -> Input:
        """(H, W, 3) `image` at each size that `process` needs."""
        if self.fine is None:
            return Input(shrink(image, self.factor), image, known, missing)
        side = cell_side(image.shape)
        cells, (factor, rest) = shrink(image, side), divmod(self.factor, side)
        small = shrink(image, self.factor) if rest else shrink(cells, factor)
        return Input(small, image, known, missing, cells=cells)

    # The steps of `process`.

    def _no_update_mask(self, known: Mask | None, missing: Mask | None) -> Mask:
        """255 at the working pixels that touch known foreground, or that have no value at all."""
        held = (
            np.zeros(self.unseen.shape, np.uint8)
            if known is None
            else shrink_mask(known, self.factor)
        )
        return held if missing is None else held | ~shrink_mask(~missing, self.factor)

    def _reveal(self, method: Method, small: Image, held: Mask) -> None:
        """Restart the model with the pixels that `small` is the first frame to show, if any."""
        may_restart = self.frames < _REINITIALISATION_FRAMES and cv2.countNonZero(self.unseen)
        if may_restart and (revealed := self.unseen & ~held).any():
            seen = np.where(revealed[..., None] != 0, small, self.aligned_background())
            self.model, self.stage, self.stillness = _start_parts(method, seen, self.factor)
            self.unseen &= held

    def _follow_scene(self, image: Image, learning: Learning) -> tuple[View, Learning]:
        """Run the scene stage on the working `image`, and bring the model into step with it."""
        model, stage = self.model, self.stage
        if stage is None or not isinstance(model, SceneModel):
            return View(image), learning
        small = shrink(image, model.scene_factor)
        if not model.follows_camera:
            return stage.skip(small), learning
        is_due = model.is_check_due(learning)
        view = stage.observe(small, *model.reference(), learning.rate > 0, is_due)
        if view.ignored:
            return view, learning
        if self.frames < _FADE_IN_FRAMES and view.gain is not None and view.gain.max() > _FADE_IN:
            view = replace(view, gain=None, new_background=view.image)
        if view.new_background is not None:
            model.restart(view.new_background, image)
        if view.gain is not None:
            model.relight(view.gain, view.image if view.warp is None else None)
        if view.warp is not None:
            model.warp(view.warp)
        if view.is_warped:  # What lies outside the frame is not learnt either.
            held = view.in_model(learning.held, model.scene_factor, outside=255)
            learning = replace(learning, held=mask_of(held > _HALF_WHITE))
        if view.moving and learning.automatic:
            learning = replace(learning, rate=max(learning.rate, _MOVING_RATE))
        return view, learning

    def _count_stillness(
        self, method: Method, view: View, learning: Learning, rate: float
    ) -> Learning:
        """Count how long the foreground has been still, and say which of it to absorb."""
        frames = method.absorption_time(rate) if rate != 0 and view.learnable else math.inf
        factor, absorbed = self.model.scene_factor, view.lit
        if self.stillness.advance(view, frames):
            foreground = view.in_model(shrink_mask(mask_of(self.log_odds > 0), factor))
            if (stopped := self.stillness.check(view.image, foreground, frames)) is not None:
                absorbed = stopped if absorbed is None else stopped | absorbed
        if absorbed is None:
            return learning
        return replace(learning, absorbed=absorbed & ~shrink_mask(learning.held, factor))

    def _find_spots(
        self,
        method: Method,
        frame: Input,
        view: View,
        held: Mask,
        absorbed: Mask | None,
        rate: float,
    ) -> None:
        """Run the fine stage, which looks for what the model is too coarse to see."""
        if self.fine is None:
            return
        self.fine.follow(view)
        if frame.cells is not None and view.learnable:
            held = held | mask_of(self.log_odds > 0)
            fading = method.absorption_time(rate) if rate != 0 else math.inf
            self.spots = self.fine.find(frame.cells, view, held, rate, fading, method.sensitivity)
            if absorbed is not None:
                self.fine.absorb(frame.cells, view, absorbed)

    def _draw_mask(self, frame: Input, held: Mask, rate: float) -> None:
        """Fill `mask` from the log-odds, and learn the background's detail outside it."""
        if frame.image is None:
            return
        restore_outlines(self.log_odds, frame.small, frame.image, self.factor, self.mask)
        self.spots.draw(frame.image, self.mask)
        if frame.missing is not None:
            self.mask &= ~frame.missing
        if frame.known is not None:
            self.mask |= frame.known
        if self.full_background is None or rate == 0:
            return
        if self._has_view_moved:
            self.full_background.replace(frame.image, self.log_odds, held)
        elif self.shows_scene:
            self.full_background.learn(frame.image, self.mask, self.frames)

    # What is read from it.

    @property
    def scene_state(self) -> SceneState:
        """What the last frame showed."""
        return self.stage.state if self.stage else "normal"

    @property
    def shows_scene(self) -> bool:
        """Whether the last frame showed the scene that the model knows."""
        return self.scene_state in ("normal", "moving")

    @property
    def _has_view_moved(self) -> bool:
        return self.stage is not None and self.stage.has_view_moved

    def aligned_background(self) -> Image:
        """The background at the working size, as it lies in the last frame that was learnt."""
        model, background = self.model, self.model.background()
        if self.stage is None or is_identity(pose := self.stage.camera.learnt_pose):
            return background
        assert isinstance(model, SceneModel)
        return resampled(background, enlarged(inverse(pose), model.scene_factor), cv2.INTER_CUBIC)

    def background(self) -> Image:
        """That background at full size."""
        small = self.aligned_background()
        return small if self.full_background is None else self.full_background.picture(small)

    def shadows(self, small: Image, darkest: float, spare_objects: bool) -> Array:
        """Whether each pixel of the last frame, `small` at the working size, is in shadow."""
        found: Array = find_shadows(small, self.aligned_background(), self.log_odds, darkest) != 0
        if spare_objects:
            found &= ~confident_objects(self.log_odds, found)
        return found

    def with_shadows(self, shadows: Array, value: int, small: Image, image: Image) -> Mask:
        """`mask`, with `value` where `shadows` is true at the working size."""
        if not shadows.any():
            return self.mask
        objects, both = (
            restore_outlines(np.where(shadows, side, self.log_odds), small, image, self.factor)
            for side in (-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        )
        self.spots.draw(image, objects)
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

    def stationary_frames(self) -> Indices:
        """(H, W): for how many frames each pixel of `mask` has been still."""
        counts, factor = self.stillness.counts(), self.stillness.factor
        if self.stage is not None and not is_identity(pose := self.stage.camera.pose):
            counts = resampled(counts, enlarged(inverse(pose), 1 / factor), cv2.INTER_NEAREST, 0)
        factor *= self.factor * self.model.scene_factor
        full = counts.repeat(factor, 1).repeat(factor, 0)[: len(self.mask), : self.mask.shape[1]]
        return np.asarray(cv2.copyTo(full, self.mask), np.int32)

    # What is done to it between frames.

    def rescale(self, gain: float, offset: float) -> None:
        """Change all as if every image so far had been `gain * image + offset`."""
        self.model.rescale(gain, offset)
        if self.fine is not None:
            self.fine.rescale((gain,) * 4, offset)
        if (full := self.full_background) is not None:
            cv2.addWeighted(full.image, gain, full.image, 0, offset, full.image)

    def check(self) -> None:
        """Raise `InputError` unless what was loaded from a file is possible."""
        if not 1 <= self.frames < 2**62:
            raise InputError(f"a model cannot have learnt from {self.frames} frames")
        for part in (self.stage, self.fine, self.model):
            if part is not None:
                part.check()


def _start_parts(
    method: Method, image: Image, factor: int
) -> tuple[Model, SceneStage | None, Stillness]:
    model = method.create_model(image)
    small = shrink(image, model.scene_factor)
    stage = SceneStage.start(small) if isinstance(model, SceneModel) else None
    # At full size, compression and jitter would pass for motion.
    return model, stage, Stillness.start(small, 2 if factor * model.scene_factor == 1 else 1)
