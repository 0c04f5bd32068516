"""Figures on the move, with their shadows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ..kernels.arrays import Array, Image
from .figures import POSES, Figure
from .rendering import SyntheticFrame, composite

Window = tuple[slice, slice]
_Sprites = Callable[[SyntheticFrame], tuple[Window, Image] | None]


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
    path: Sequence[tuple[float, float, float]] | Array  # Waypoints: (frame, x, y) of the pivot.
    shadow: Shadow | None = None
    tilt: float = 0.0  # Radians.
    exposure: float = 0.0  # The share of a frame's movement that shows as blur.
    opacity: float = 1.0
    pivot: float = 1.0  # The point of the figure that follows the path: 0 is its top, 1 its foot.
    transform: Array | None = None
    """A (2, 2) rotation and scale of the figure about its pivot, or one for each of its frames."""
    camera: Array | None = None
    """(frames, 3, 3) affine maps from the path's coordinates to the frame's."""
    labelled_from: float = 0
    """Before this frame the figure is labelled as background, as a car that has never moved is."""

    def __call__(self, frame: SyntheticFrame) -> None:
        self.cast_shadow(frame)
        self.appear(frame)

    def cast_shadow(self, frame: SyntheticFrame) -> None:
        """Paint the shadow alone, which in a crowd must lie under every figure."""
        if self.shadow and (placed := self._shadows(frame)):
            under = frame.image[placed[0]]
            cv2.multiply(under, placed[1], under, 1 / 255)

    def appear(self, frame: SyntheticFrame) -> None:
        """Paint the figure alone, and mark it in the ground truth."""
        if placed := self._figures(frame):
            window, sprite = placed
            covered = composite(sprite, frame.image[window]) > int(127 * self.opacity)
            frame.ground_truth[window][covered] = 255 * (frame.index >= self.labelled_from)

    @cached_property
    def _figures(self) -> _Sprites:
        """The figure's BGRA picture in each frame."""

        def draw(pose: Image, matrix: Array, size: list[int], blur: list[int]) -> Array:
            sprite = cv2.warpAffine(pose, matrix, size)
            sprite = cv2.blur(sprite, blur) if max(blur) > 1 else sprite
            return cv2.convertScaleAbs(sprite, alpha=self.opacity) if self.opacity < 1 else sprite

        return self._sprites(np.eye(2), np.zeros(2), 2, self.exposure, draw)

    @cached_property
    def _shadows(self) -> _Sprites:
        """The light that the shadow leaves in each frame, of 255."""
        shadow = self.shadow
        assert shadow

        def draw(pose: Image, matrix: Array, size: list[int], _: list[int]) -> Array:
            outline = cv2.warpAffine(cv2.extractChannel(pose, 3), matrix, size)
            cover = cv2.GaussianBlur(outline, (0, 0), shadow.softness)
            lost = [cv2.convertScaleAbs(cover, alpha=1 - left) for left in shadow.light]
            return cv2.bitwise_not(cv2.merge(lost))

        ground = np.array([[1, -shadow.tip[0]], [0, -shadow.tip[1]]])
        return self._sprites(ground, np.array(shadow.offset), int(3 * shadow.softness) + 2, 0, draw)

    def _sprites(
        self,
        projection: Array,
        offset: Array,
        margin: int,
        exposure: float,
        draw: Callable[..., Array],
    ) -> _Sprites:
        """Frame -> the window that the projected figure touches, and what `draw` makes for it.

        The geometry is worked out for all frames at once, as it would cost more than the drawing.
        """
        (height, width), (times, x, y) = self.figure.size, np.array(self.path, float).T
        first, last = int(np.ceil(times[0])), int(np.floor(times[-1]))
        indices = np.arange(first - 1, last + 1)  # The frame before the first gives its blur.
        points = np.column_stack([np.interp(indices, times, x), np.interp(indices, times, y)])
        # A stride is about as long as a person is tall.
        poses = (points[1:].sum(axis=1) / height * POSES).astype(int) % POSES
        linear = np.tile(rotation(self.tilt) @ projection, (len(poses), 1, 1))
        if self.transform is not None:
            linear = linear @ self.transform
        if self.camera is not None:
            maps = self.camera.take(indices, axis=0, mode="clip")
            points = np.einsum("nij,nj->ni", maps[:, :2, :2], points) + maps[:, :2, 2]
            linear = maps[1:, :2, :2] @ linear
        blurs = 2 * (np.abs(np.diff(points, axis=0)) * exposure / 2).astype(int) + 1
        origins = points[1:] + offset * height - linear @ (width / 2, self.pivot * height)
        corners = linear @ ((0, width, 0, width), (0, 0, height, height)) + origins[..., None]
        margins = margin - 1 + blurs.max(axis=1, keepdims=True)
        boxes = np.hstack([(corners.min(axis=2) - margins).clip(0), corners.max(axis=2) + margins])
        boxes = boxes.astype(int)
        matrices = np.dstack([linear, origins - boxes[:, :2]]).reshape(-1, 6)
        plans = list(zip(boxes.tolist(), poses, matrices.tolist(), blurs.tolist(), strict=True))

        @lru_cache(maxsize=1)  # A figure that stands still is drawn once.
        def drawn(pose: int, wide: int, tall: int, across: int, down: int, *matrix: float) -> Array:
            affine = np.array(matrix).reshape(2, 3)
            return draw(self.figure.pose(pose), affine, [wide, tall], [across, down])

        def place(frame: SyntheticFrame) -> tuple[Window, Image] | None:
            if not first <= frame.index <= last:
                return None
            (left, top, right, bottom), pose, matrix, blur = plans[frame.index - first]
            right, bottom = min(right, frame.image.shape[1]), min(bottom, len(frame.image))
            if right <= left or bottom <= top:
                return None
            sprite = drawn(pose, right - left, bottom - top, *blur, *matrix)
            return (slice(top, bottom), slice(left, right)), sprite

        return place


def rotation(angle: float | Array) -> Array:
    """The (..., 2, 2) rotations by `angle` radians, from the x axis towards the y axis."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*np.shape(angle), 2, 2)
