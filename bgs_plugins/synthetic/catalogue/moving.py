"""Scenes in which the camera pans, zooms, is carried, or cuts to another view."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from ..rendering import Layer, SyntheticFrame, warped
from .scene import HEIGHT, WARM_UP, WIDTH, Backdrop, Scene

Pose = tuple[float, float, float, float]
"""Where the camera points: pixels to the right and down, zoom, and degrees of roll."""

_START, _STOP, _END = WARM_UP + 25, WARM_UP + 65, WARM_UP + 100


def camera_path(pose_at: Callable[[int], Pose]) -> Layer:
    """Show what lies under this layer from `pose_at(index)`. Beyond its edges, it is mirrored."""

    def paint(frame: SyntheticFrame) -> None:
        right, down, zoom, degrees = pose_at(frame.index)
        matrix = cv2.getRotationMatrix2D((WIDTH / 2 + right, HEIGHT / 2 + down), degrees, zoom)
        matrix[:, 2] -= np.array([right, down])
        frame.image = warped(frame.image, matrix)
        frame.ground_truth = warped(frame.ground_truth, matrix, cv2.INTER_NEAREST)

    return paint


def _seen_from(backdrop: Backdrop, pose_at: Callable[[int], Pose], *milestones: int) -> Scene:
    # The walker is painted afterwards, and so stays in view like someone whom the camera follows.
    layers: list[Layer] = [camera_path(pose_at), backdrop.walker(), backdrop.noise()]
    return Scene(backdrop, _END, layers, milestones)


def _move(backdrop: Backdrop, right: float = 0, zoom: float = 1) -> Scene:
    """Milestones: the camera starts; it stops."""

    def pose_at(index: int) -> Pose:
        done = float(np.interp(index, (_START, _STOP), (0, 1)))
        return right * done, 0, zoom**done, 0

    return _seen_from(backdrop, pose_at, _START, _STOP)


def _hand_held(backdrop: Backdrop) -> Scene:
    """Milestones: the walker is in view."""
    phases = backdrop.rng(9).uniform(0, math.tau, (4, 2))

    def pose_at(index: int) -> Pose:
        # A slow sway, and a tremor of a tenth its size.
        waves = np.sin(phases + index * math.tau / np.array([[70, 7], [53, 6], [90, 11], [61, 9]]))
        right, down, zoom, degrees = waves @ (1, 0.1) * (20, 10, 0.04, 2)
        return right, down, 1.1 + zoom, degrees

    return _seen_from(backdrop, pose_at, _START)


def _cut(backdrop: Backdrop) -> Scene:
    """Milestones: the first frame of the second view."""
    return _seen_from(
        backdrop, lambda index: (0, 0, 1, 0) if index < _START else (90, 30, 1.6, 0), _START
    )


MOVING_SCENES: dict[str, Callable[[Backdrop], Scene]] = {
    "pan": lambda backdrop: _move(backdrop, right=130),
    "zoom-in": lambda backdrop: _move(backdrop, zoom=1.5),
    "zoom-out": lambda backdrop: _move(backdrop, zoom=0.75),
    "hand-held": _hand_held,
    "cut": _cut,
}
