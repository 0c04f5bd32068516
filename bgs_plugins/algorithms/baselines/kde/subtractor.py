"""Elgammal, Harwood and Davis, "Non-parametric model for background subtraction", ECCV 2000."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ....contract.errors import InputError
from ....contract.model_file import stored
from ....kernels.arrays import Array, Floats, Image, Mask
from ....kernels.threads import in_bands
from ....subtractor import Learning, Parameter, Subtractor
from ..baseline import Baseline
from . import density, samples

_FIRST_BANDWIDTH = 3 / samples.BANDWIDTH_UNIT  # Typical camera noise, until it is estimated.
_MIN_SAMPLES = 6  # Five differences give a median that survives two outliers.
_MAX_AGE = 65_000  # Ages are counted in 16 bits.


@dataclass
class KDEState:
    """Each pixel's recent samples, in a ring buffer, and the bandwidths of their kernels."""

    values: Array = stored("samples")  # (tiles, N, 3, TILE)
    bandwidths: Array = stored("bandwidths")  # (tiles, 3, TILE)
    count: int = stored("count")  # It is below N while the ring fills.
    newest: int = stored("newest")
    due: float = stored("samples_due")  # The fraction of a sample left over from earlier frames.
    next_tile: int = stored("next_tile")  # The next whose bandwidths are estimated.
    foreground_age: Array = stored("foreground_age")  # (H, W), in frames.
    mean: Floats = stored("mean")  # (H, W, 3): the running mean of the samples' colours.


class KDE(Baseline[KDEState]):
    """Kernel density over recent samples (Elgammal et al.), with BGSLibrary's defaults."""

    name = "kde"
    history = Subtractor.history.with_default(100)
    nSamples = Parameter(50, "Samples at a pixel", low=2, high=255, restarts=True)
    threshold = Parameter(1e-7, "The density below which a pixel is foreground", low=1e-15, high=1)
    brightnessTolerance = Parameter(
        0.3, "The fraction by which brightness alone may change, in colour frames", low=0, high=1
    )
    componentThreshold = Parameter(
        1e-7,
        "How well displaced background must explain a blob to clear it; 1 never does",
        low=1e-20,
        high=1,
    )
    absorbAfter = Parameter(
        500,
        "Frames after which an object that has stopped becomes background",
        low=0,
        high=_MAX_AGE,
    )

    def _start(self, image: Image) -> KDEState:
        features, _ = samples.to_features(image)
        return KDEState(
            values=features[:, None].repeat(self.nSamples, axis=1),
            bandwidths=np.full(features.shape, _FIRST_BANDWIDTH, np.uint8),
            count=1,
            newest=0,
            due=0.0,
            next_tile=0,
            foreground_age=np.zeros(image.shape[:2], np.uint16),
            mean=image.astype(np.float32),
        )

    def _step(self, state: KDEState, image: Image, learning: Learning) -> Floats:
        features, has_colour = samples.to_features(image)
        tolerance = self.brightnessTolerance * math.sqrt(learning.sensitivity) if has_colour else 0
        estimator = density.DensityEstimator(
            state.values,
            state.bandwidths,
            state.count,
            state.newest,
            threshold=np.float32(self.threshold),
            widening=np.float32(learning.sensitivity),
            tolerance=np.float32(tolerance),
        )
        log_odds, detected = density.detect(estimator, features, image.shape)
        if self.componentThreshold < 1:
            density.suppress(estimator, features, self.componentThreshold, log_odds, detected)
        if learning.rate > 0:
            self._learn(state, image, features, detected, learning)
            self._estimate_some_bandwidths(state)
        return log_odds

    def _learn(
        self, state: KDEState, image: Image, features: Array, detected: Mask, learning: Learning
    ) -> None:
        """Replace the oldest samples, as many as the rate asks for, where there is background."""
        wanted = samples.tiled(image.shape, np.uint8)
        learnt = samples.untiled(wanted, image.shape)
        speedup = learning.rate * self.history  # This is 1 unless the caller chose the rate.
        absorption_time = round(min(self.absorbAfter / speedup, _MAX_AGE))
        masks = detected, learning.held, learnt
        in_bands(samples.select_updates, image.shape, *masks, state.foreground_age, absorption_time)
        whole, state.due = divmod(state.due + learning.rate * self.nSamples, 1)
        new = max(int(whole), int(state.count < self.nSamples))
        if new == 0:
            return
        values, where = state.values.reshape(len(wanted), self.nSamples, -1), np.tile(wanted, 3)
        for _ in range(new):
            state.newest = (state.newest + 1) % self.nSamples
            cv2.copyTo(features.reshape(where.shape), where, values[:, state.newest])
        state.count = min(state.count + new, self.nSamples)
        cv2.accumulateWeighted(image, state.mean, min(2 * new / (state.count + new), 1), learnt)

    def _estimate_some_bandwidths(self, state: KDEState) -> None:
        """Take the tiles in turn, so that every frame costs the same."""
        if state.count < min(_MIN_SAMPLES, self.nSamples):
            return
        tiles = len(state.values)
        fraction = 1 if state.count <= _MIN_SAMPLES else 1 / state.count
        batch = slice(state.next_tile, min(state.next_tile + math.ceil(tiles * fraction), tiles))
        samples.estimate_bandwidths(state.values[batch], state.count, state.bandwidths[batch])
        state.next_tile = batch.stop % tiles

    def _background(self, state: KDEState) -> Image:
        return np.asarray(cv2.convertScaleAbs(state.mean))

    def _rescale(self, state: KDEState, gain: float, offset: float) -> None:
        samples.rescale(state.values, gain, offset)
        np.clip(state.mean * gain + offset, 0, 255, out=state.mean)
        brightness = state.bandwidths[:, 0]
        brightness[:] = np.rint(brightness * float(gain)).clip(samples.MIN_BANDWIDTH[0], 255)

    def _check_state(self, state: KDEState) -> None:
        in_ring = 0 <= state.newest < state.count <= self.nSamples
        if not (in_ring and 0 <= state.next_tile < len(state.values) and 0 <= state.due < 1):
            raise InputError("its place in the ring of samples is out of range")
