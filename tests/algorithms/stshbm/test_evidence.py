import cv2
import numpy as np

from bgs_plugins.algorithms.extensions.illumination import texture_change
from bgs_plugins.algorithms.stshbm import evidence

SHAPE = 96, 160


def textured(seed):
    return cv2.blur(np.random.default_rng(seed).integers(40, 220, SHAPE, np.uint8), (2, 2))


def test_evidence_is_zero_at_the_threshold_and_capped():
    found = np.empty(5, np.float32)
    evidence.from_distance(np.float32([0, 4, 16, 64, np.inf]), 16.0, found)
    np.testing.assert_allclose(found, [-1, -0.5, 0, 1, 2], atol=1e-5)


def test_texture_tells_a_shadow_from_an_object_as_dark():
    flagged = []
    for luma in (textured(0), textured(1)):
        work, change = np.empty((2, *SHAPE), np.float32)
        texture_change(np.uint8(luma * 0.6), textured(0), 0.0, work, change)
        zeros, found = np.zeros_like(work), np.full_like(work, 2)
        evidence.weigh_texture(zeros, 14.0, change, zeros, np.full(SHAPE, 255, np.uint8), found)
        flagged.append((found > 0).mean())
    assert flagged[0] < 0.01 and flagged[1] > 0.99
