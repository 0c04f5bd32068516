"""St-Charles, Bilodeau and Bergevin, "SuBSENSE" (2015), after its authors' code in BGSLibrary."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ....contract.model_file import stored
from ....kernels.arrays import Array, Floats, Image, Mask, mask_of
from ....subtractor import DOWNSCALE, Learning, Parameter, Subtractor
from ..baseline import Baseline
from .feedback import FrameFeedback, PixelFeedback, mean_rates, move_means
from .samples import BORDER, Observations, SampleSet, UpdateRules

_USUAL_PIXELS = 320 * 240  # The authors' constants are for this size, and some change with it.
_USUAL_HISTORY = 100  # At the shortest update period, 50 samples last for this many frames.
_RELATIVE_TOLERANCE = 0.333  # A neighbour is similar if it differs by this fraction or less.
_MAX_TINT = 4  # Decoding a grey video leaves its channels up to three levels apart.
_MIN_TOLERANCES, _MAX_TOLERANCE = np.ceil(_RELATIVE_TOLERANCE * np.arange(256) / 4), 85
# Tolerances adapt until the fraction of pixels with this many bits set is within these limits.
_COLOUR_BITS, _GREY_BITS, _MIN_TEXTURED, _MAX_TEXTURED = 4, 6, 0.1, 0.5
_RESET_FRACTION = 0.1  # Of the samples, after a change of the scene.
_COOLDOWN_PROBABILITY = 0.5  # For a while after that, foreground is stored too.
_SMALL_FRAME_PERIOD_BOUNDS = 4, 512
_MEDIAN_SIDE, _MAX_MEDIAN_SIDE = 9, 13
_LOG_ODDS_RANGE = 8  # The soft mask runs from 0.02 to 0.98.
_SQUARE_3, _SQUARE_7 = np.ones((3, 3), np.uint8), np.ones((7, 7), np.uint8)
_INSIDE = np.s_[BORDER:-BORDER, BORDER:-BORDER]


@dataclass
class SuBSENSEState:
    """Arrays cover the modelled area, except for `mean`."""

    samples: SampleSet = stored("samples")
    feedback: PixelFeedback = stored("feedback")
    scene: FrameFeedback = stored("scene")
    tolerances: Array = stored("tolerances")  # (256,)
    textured: float = stored("textured")  # The last frame's fraction of textured pixels.
    colours: Image = stored("colours")  # This and the next six are the last frame's.
    patterns: Array = stored("patterns")
    raw: Mask = stored("raw")
    flipped: Mask = stored("flipped")  # Where the raw label changed.
    final: Mask = stored("final")
    near_final: Mask = stored("near_final")
    blinks: Mask = stored("blinks")
    mean: Floats = stored("mean")  # (H, W, 3): the background image.
    is_grey: bool = stored("is_grey")  # Whether every frame so far was. Thresholds are then lower.

    def learn_pixels(
        self, image: Image, observed: Observations, raw: Mask, distance: Floats, learning: Learning
    ) -> None:
        """Update the means, then the samples, and then the thresholds and periods."""
        feedback, bounds = self.feedback, _period_bounds(image, self.scene)
        held = _with_border(learning.held)[_INSIDE].copy()
        change = observed.change_since(self.colours, self.patterns)
        feedback.observe(raw, distance, change, mean_rates(learning.frames + 1), ~held)

        speed = np.float32(learning.rate * _USUAL_HISTORY)
        is_background, period = (raw | held) == 0, np.ceil(feedback.period)
        is_wide = feedback.unstable | (_area(image) > 2)
        own = is_background * speed / period
        if not learning.automatic:  # As in OpenCV, a caller's rate reaches objects too.
            own = (held == 0) * np.float32(learning.rate * self.samples.colours.shape[2])
        elif self.scene.cooldown > 0:
            own[(raw & ~held) != 0] = _COOLDOWN_PROBABILITY
        neighbour = is_background * speed / np.where(is_wide, np.floor(period / 2) + 1, period)
        ghost = feedback.ghosts() * (speed / np.float32(bounds[0]))
        rules = UpdateRules(own, neighbour, is_wide, ghost, held)
        self.samples.update(observed, rules, seed=learning.frames)
        feedback.adjust(raw, self.final, self.blinks, held, bounds)

    def learn_frame(
        self, image: Image, observed: Observations, raw: Mask, final: Mask, learning: Learning
    ) -> None:
        """Remember this frame's masks, and adapt to its texture and to a change of the scene."""
        held, rates = _with_border(learning.held), mean_rates(learning.frames + 1)
        near_final = np.asarray(cv2.dilate(final, _SQUARE_7), np.uint8)
        rate = max(learning.rate, 1 / (learning.frames + 1) if learning.automatic else 0)
        free = ~(near_final | held)
        cv2.accumulateWeighted(image, self.mean, rate, free[_INSIDE] if _is_tiny(image) else free)

        flipped, near_final, held = raw ^ self.raw, near_final[_INSIDE].copy(), held[_INSIDE]
        self.blinks = (flipped | self.flipped) & ~(near_final | self.near_final)
        self.raw, self.flipped, self.near_final = raw, flipped, near_final
        self.colours, self.patterns = observed.colours, observed.patterns
        self.final = final[_INSIDE].copy()
        move_means(self.feedback.final_labels, self.final & 1, rates, ~held)

        textured = observed.textured_fraction(_GREY_BITS if self.is_grey else _COLOUR_BITS)
        if max(textured, self.textured) < _MIN_TEXTURED:
            self.tolerances -= self.tolerances > _MIN_TOLERANCES
        elif min(textured, self.textured) > _MAX_TEXTURED:
            self.tolerances += self.tolerances < _MAX_TOLERANCE
        self.textured = textured

        if _area(image) >= 1 and self.scene.needs_reset(image, rates, self.is_grey):
            self.samples.redraw(observed, self.final | held, _RESET_FRACTION, learning.frames)
            self.feedback.period[:] = 1


class SuBSENSE(Baseline[SuBSENSEState]):
    """Samples of colour and texture with feedback (St-Charles et al.), as in BGSLibrary."""

    name = "subsense"
    working_pixels = 1920 * 1080  # The model takes about a gigabyte at this size.

    history = Subtractor.history.with_default(_USUAL_HISTORY)
    downscale = DOWNSCALE
    nSamples = Parameter(50, "Samples at a pixel", low=2, high=255, restarts=True)

    def _start(self, image: Image) -> SuBSENSEState:
        is_grey = _is_grey(image)
        observed = Observations.of(_with_border(image), _first_tolerances(is_grey))
        shape, scene = observed.colours.shape[:2], FrameFeedback.start(image)
        return SuBSENSEState(
            samples=SampleSet.around(observed, self.nSamples),
            feedback=PixelFeedback.start(shape, _period_bounds(image, scene)[0]),
            scene=scene,
            tolerances=observed.tolerances,
            textured=0.0,
            colours=observed.colours,
            patterns=observed.patterns,
            raw=np.zeros(shape, np.uint8),
            flipped=np.zeros(shape, np.uint8),
            final=np.zeros(shape, np.uint8),
            near_final=np.zeros(shape, np.uint8),
            blinks=np.zeros(shape, np.uint8),
            mean=image.astype(np.float32),
            is_grey=is_grey,
        )

    def _step(self, state: SuBSENSEState, image: Image, learning: Learning) -> Floats:
        is_grey, tolerances = state.is_grey and _is_grey(image), state.tolerances
        if is_grey != state.is_grey:
            tolerances = _first_tolerances(is_grey)
        observed = Observations.of(_with_border(image), tolerances)
        limits = state.feedback.limits(math.sqrt(learning.sensitivity), is_grey)
        raw, distance = state.samples.match(observed, limits, is_grey)
        log_odds = _post_process(np.pad(raw, BORDER), _median_side(image))
        if learning.rate > 0:
            final, state.is_grey, state.tolerances = mask_of(log_odds > 0), is_grey, tolerances
            state.learn_pixels(image, observed, raw, distance, learning)
            state.learn_frame(image, observed, raw, final, learning)
        return log_odds[_INSIDE] if _is_tiny(image) else log_odds

    def _background(self, state: SuBSENSEState) -> Image:
        return np.asarray(cv2.convertScaleAbs(state.mean))

    def _rescale(self, state: SuBSENSEState, gain: float, offset: float) -> None:
        levels = np.rint(gain * np.arange(256) + offset).clip(0, 255).astype(np.uint8)
        for colours in (state.samples.colours, state.colours):
            for row in colours:
                row[:] = levels[row]
        for means in (state.mean, state.scene.means):
            np.clip(means * gain + offset, 0, 255, out=means)
        # Patterns cannot be rescaled, so they are taken from the new background.
        observed = Observations.of(_with_border(self._background(state)), state.tolerances)
        state.samples.patterns[:] = SampleSet.around(observed, self.nSamples).patterns
        state.patterns = observed.patterns


def _is_grey(image: Image) -> bool:
    blue, green, red = cv2.split(image)
    return all(cv2.norm(green, other, cv2.NORM_INF) <= _MAX_TINT for other in (blue, red))


def _first_tolerances(is_grey: bool) -> Array:
    return np.rint(_RELATIVE_TOLERANCE * np.arange(256) / (3 if is_grey else 1)).astype(np.uint8)


def _area(image: Image) -> float:
    return float(image.shape[0] * image.shape[1] / _USUAL_PIXELS)


def _is_tiny(image: Array) -> bool:
    return bool(min(image.shape[:2]) <= 2 * BORDER)


def _with_border(image: Array) -> Array:
    """`image` itself, unless it is so small that its own border would leave nothing to model."""
    margins = [(BORDER, BORDER), (BORDER, BORDER), (0, 0)][: image.ndim]
    return np.pad(image, margins, "edge") if _is_tiny(image) else image


def _period_bounds(image: Image, scene: FrameFeedback) -> tuple[int, int]:
    return _SMALL_FRAME_PERIOD_BOUNDS if _area(image) < 1 else scene.period_bounds


def _median_side(image: Image) -> int:
    if _area(image) < 1:
        return _MEDIAN_SIDE
    return min((_MEDIAN_SIDE + int(_area(image) + 0.5) - 1) | 1, _MAX_MEDIAN_SIDE)


def _post_process(raw: Mask, side: int) -> Floats:
    """Fill the holes of (H, W) `raw`. Return log-odds whose sign is that mask's median filter."""
    closed: Array = cv2.morphologyEx(raw, cv2.MORPH_CLOSE, _SQUARE_3)
    flooded = closed.copy()
    cv2.floodFill(flooded, None, (0, 0), 255)
    united = cv2.bitwise_or(raw | ~flooded, cv2.erode(closed, _SQUARE_7))
    level = cv2.blur(united, (side, side), borderType=cv2.BORDER_REPLICATE)
    return np.asarray((level - np.float32(127.5)) * np.float32(_LOG_ODDS_RANGE / 255))
