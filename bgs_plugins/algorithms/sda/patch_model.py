"""A Gaussian for each feature of each patch: equations 6 to 8 of the shifted-tilings paper.

Codes, means and variances are (batches, FEATURES, BATCH), and flags are (batches, BATCH).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Floats, Mask
from ...kernels.jit import kernel
from .encoder import BATCH, FEATURES


@dataclass
class PatchModel:
    """The paper's mu and sigma squared."""

    mean: Floats = stored("mean")
    variance: Floats = stored("variance")

    @classmethod
    def start(cls, codes: Floats, variance: Floats) -> Self:
        """Begin at `codes`, with the same (FEATURES,) `variance` for every patch."""
        return cls(codes.copy(), np.broadcast_to(variance[:, None], codes.shape).copy())

    def classify(self, codes: Floats, floor: Floats, K: float, C: int) -> Mask:
        """Flag with 1 each patch with more than `C` features over `K` deviations from their means
        (equation 8). The (FEATURES,) `floor` is added to the variances."""
        is_far = np.square(codes - self.mean) > np.float32(K * K) * (self.variance + floor[:, None])
        return np.asarray(is_far.view(np.uint8).sum(axis=1, dtype=np.uint8) > C).view(np.uint8)

    def learn(self, codes: Floats, no_update: Mask, rate: float) -> None:
        """Equations 6 and 7, with step `rate`, for the patches that are 0 in `no_update`."""
        _learn(codes, self.mean, self.variance, no_update, np.float32(rate))

    def take_median(self, first: Floats, codes: Floats, no_update: Mask) -> None:
        """Put `codes` last among the `first` frames' codes, and make their median the mean."""
        first[-1] = np.where(no_update[:, None], self.mean, codes)
        np.median(first, axis=0, out=self.mean)

    def adopt(self, codes: Floats, chosen: Mask) -> None:
        """Make `codes` the means of the patches that are flagged in `chosen`."""
        np.copyto(self.mean, codes, where=chosen[:, None] != 0)


@kernel
def _learn(codes: Floats, mean: Floats, variance: Floats, skip: Mask, rate: np.float32) -> None:
    steps = np.empty(BATCH, np.float32)
    for batch in range(len(codes)):
        for p in range(BATCH):
            steps[p] = np.float32(0) if skip[batch, p] else rate
        for j in range(FEATURES):
            v, mu, var = codes[batch, j], mean[batch, j], variance[batch, j]
            for p in range(BATCH):
                error = v[p] - mu[p]
                mu[p] += steps[p] * error
                # The tiny term keeps a still patch's variance from slow, denormal numbers.
                var[p] += steps[p] * (error * error + np.float32(1e-20) - var[p])
