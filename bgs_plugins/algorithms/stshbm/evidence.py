"""Evidence: a per-pixel score that is above 0 for foreground, and not below -1."""

import numpy as np

from ...kernels.arrays import Floats, Mask
from ...kernels.jit import inline, kernel

_ZERO, _ONE = np.array([0, 1], np.float32)
_MAX_EVIDENCE = np.float32(2)  # Above 1, so that a very distant colour outweighs the superpixels.
_MAX_SHADOW_EVIDENCE = np.float32(0.2)  # For a pixel that is only darker than its background.
_TEXTURE_WEIGHT = np.float32(1.5)  # Enough for intact texture to outweigh a shadow's evidence.
_DYNAMIC_WEIGHT = np.float32(0.15)  # Leaves and water change their texture by themselves.
# The log-odds of evidence 1, and of a pixel that the clean-up overruled.
_LOG_ODDS, _MIN_LOG_ODDS = np.array([6, 0.1], np.float32)


@inline
def _evidence(distance: float, threshold: float) -> np.float32:
    evidence: np.float32 = min(np.sqrt(distance / np.float32(threshold)) - _ONE, _MAX_EVIDENCE)
    return evidence


@kernel
def from_distance(distance: Floats, threshold: float, evidence: Floats) -> None:
    """Fill flat `evidence` from squared distances: it is 0 at `threshold`."""
    for i in range(len(evidence)):
        evidence[i] = _evidence(distance[i], threshold)


@kernel
def weigh_texture(
    shaded_distance: Floats,
    threshold: float,
    change: Floats,
    usual: Floats,
    static: Mask,
    evidence: Floats,
) -> None:
    """Cap the `evidence` that a shadow would explain, and let the texture's `change` decide.

    A change counts by how much more it is than `usual`, and fully only on `static` background.
    """
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            in_shade = max(_evidence(shaded_distance[y, x], threshold), _MAX_SHADOW_EVIDENCE)
            weight = _ONE if static[y, x] else _DYNAMIC_WEIGHT
            unusual = max(change[y, x] * weight - max(usual[y, x], _ZERO), _ZERO)
            texture = _TEXTURE_WEIGHT * (unusual + min(change[y, x], _ZERO))
            evidence[y, x] = min(evidence[y, x], in_shade) + texture


def steepen(evidence: Floats, steepness: float) -> None:
    """Multiply `evidence`, and clip it to 1 either way."""
    evidence *= np.float32(steepness)
    evidence.clip(-1, 1, out=evidence)


@kernel
def log_odds(evidence: Floats, mask: Mask, result: Floats) -> None:
    """Fill (H, W) `result` from `evidence`, so that it is above 0 exactly on `mask`."""
    for y in range(evidence.shape[0]):
        for x in range(evidence.shape[1]):
            odds = _LOG_ODDS * evidence[y, x]
            result[y, x] = max(odds, _MIN_LOG_ODDS) if mask[y, x] else min(odds, -_MIN_LOG_ODDS)
