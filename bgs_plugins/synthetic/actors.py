"""Figures on the move, with their shadows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..kernels.arrays import Array, Image
from .figures import POSES, Figure
from .rendering import SyntheticFrame

Waypoint = tuple[float, float, float]  # (frame, x, y) of the point that a figure stands on


@dataclass(frozen=True)
class Shadow:
    """A figure's outline laid on the ground. Lengths are in heights of the figure."""

    light: tuple[float, float, float] = (0.66, 0.62, 0.6)  # What is left of blue, green and red.
    tip: tuple[float, float] = (0.6, 0.15)  # Where the figure's top falls, from its foot.
    offset: tuple[float, float] = (0.0, 0.0)  # Where its foot falls.
    softness: float = 1.0  # Pixels.


@dataclass(frozen=True)
class Actor:
    """A layer that moves `figure` through `path`. It is in the scene only between the first and
    the last waypoint, and stands still between two that are at one place."""

    figure: Figure
    path: Sequence[Waypoint]
    shadow: Shadow | None = None
    tilt: float = 0.0  # Radians.
    exposure: float = 0.0  # The share of a frame's movement that shows as blur.
    opacity: float = 1.0  # Below a half, as for a reflection, the figure is not labelled.
    pivot: float = 1.0  # The point of the figure that follows the path: 0 is its top, 1 its foot.
    transform: Callable[[int], Array] | None = None
    """Frame number -> a (2, 2) rotation and scale of the figure about its pivot."""
    camera: Callable[[int], Array] | None = None
    """Frame number -> the (3, 3) affine map from the path's coordinates to the frame's."""
    labelled_from: float = 0
    """Before this frame the figure is labelled as background, as a car that has never moved is."""

    def __call__(self, frame: SyntheticFrame) -> None:
        self.cast_shadow(frame)
        self.appear(frame)

    def cast_shadow(self, frame: SyntheticFrame) -> None:
        """Paint the shadow alone, which in a crowd must lie under every figure."""
        if self.shadow is None or not self._is_present(frame.index):
            return
        shadow, height = self.shadow, self.figure.size[0]
        ground = np.array([[1, -shadow.tip[0]], [0, -shadow.tip[1]]])
        offset = np.multiply(shadow.offset, height)
        if placed := self._place(frame, ground, offset, margin=int(3 * shadow.softness) + 2):
            window, sprite = placed
            cover = cv2.GaussianBlur(sprite[..., 3], (0, 0), shadow.softness)
            lost = cv2.merge([cv2.convertScaleAbs(cover, alpha=1 - left) for left in shadow.light])
            frame.image[window] = cv2.multiply(
                frame.image[window], cv2.bitwise_not(lost), scale=1 / 255
            )

    def appear(self, frame: SyntheticFrame) -> None:
        """Paint the figure alone, and mark it in the ground truth."""
        if not self._is_present(frame.index):
            return
        step = np.abs(self._in_frame(frame.index) - self._in_frame(frame.index - 1))
        blur = 2 * (step * self.exposure / 2).astype(int) + 1
        if placed := self._place(frame, np.eye(2), np.zeros(2), margin=int(blur.max()) + 1):
            window, sprite = placed
            sprite = np.asarray(cv2.blur(sprite, blur.tolist()))
            if self.opacity < 1:
                sprite = np.asarray(cv2.convertScaleAbs(sprite, alpha=self.opacity))
            alpha = cv2.extractChannel(sprite, 3)
            behind = cv2.multiply(
                frame.image[window], cv2.merge([cv2.bitwise_not(alpha)] * 3), scale=1 / 255
            )
            frame.image[window] = cv2.add(behind, cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR))
            frame.ground_truth[window][alpha > 127] = (
                255 if frame.index >= self.labelled_from else 0
            )

    def _is_present(self, index: int) -> bool:
        return self.path[0][0] <= index <= self.path[-1][0]

    @cached_property
    def _waypoints(self) -> Array:
        return np.array(self.path, float).T.copy()

    def _position(self, index: int) -> Array:
        frames, x, y = self._waypoints
        return np.array([np.interp(index, frames, x), np.interp(index, frames, y)])

    def _in_frame(self, index: int) -> Array:
        position = self._position(index)
        return self.camera(max(index, 0))[:2] @ (*position, 1) if self.camera else position

    def _place(
        self, frame: SyntheticFrame, projection: Array, offset: Array, margin: int
    ) -> tuple[tuple[slice, slice], Image] | None:
        """The window of the frame that the projected figure touches, and its picture there."""
        height, width = self.figure.size
        position = self._position(frame.index)
        cos, sin = np.cos(self.tilt), np.sin(self.tilt)
        linear = np.array([[cos, -sin], [sin, cos]]) @ projection
        if self.transform:
            linear = linear @ self.transform(frame.index)
        if self.camera:
            linear = self.camera(frame.index)[:2, :2] @ linear
        origin = self._in_frame(frame.index) + offset - linear @ (width / 2, self.pivot * height)
        corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ linear.T + origin
        left, top = np.maximum(corners.min(axis=0) - margin, 0).astype(int)
        right, bottom = np.minimum(
            corners.max(axis=0) + margin, frame.ground_truth.shape[::-1]
        ).astype(int)
        if right <= left or bottom <= top:
            return None
        # A stride is about as long as a person is tall.
        pose = self.figure.pose(int(position.sum() / height * POSES) % POSES)
        matrix = np.column_stack([linear, origin - (left, top)])
        sprite = cv2.warpAffine(pose, matrix, (right - left, bottom - top))
        return (slice(top, bottom), slice(left, right)), np.asarray(sprite)
