"""A running mean of cells of 2 x 2 pixels, and the spots that stand out from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.model_file import stored
from ..kernels.arrays import Array, Floats, Image, Mask
from ..kernels.threads import in_bands
from ..scene.view import View
from ..scene.warping import corner_shifts, coverage, enlarged, inverse, is_identity, resampled
from .candidates import are_objects, find_candidates
from .outliers import find_outliers

CELL = 2
"""A cell's side in pixels. An object of 3 x 3 fills one wherever it lies, and noise is halved."""
_RATE, _MOVING_RATE, _OBJECT_RATE = 0.025, 0.1, 0.004
_START_DEVIATION, _UNCOVERED_DEVIATION = 2, 5  # Grey levels.
_PROTECTED_FRAMES = 3  # An object's place is learnt slowly for this long, which bridges a miss.
# An object has fewer cells than this, or than this share of the frame. Methods find larger ones.
_MIN_LARGEST, _LARGEST_SHARE = 40, 1 / 2000
_MAX_DRIFT = 0.05  # Of the height. The planes are interpolated only once the camera is further off.
_MIN_STRICTNESS = 0.5  # Any lower, and most cells would be outliers.
_PIXEL_SHARE = 0.5  # A pixel of an object has this share of its cell's mean difference.
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])


class Spots(NamedTuple):
    """The cells of the small objects in one frame."""

    corners: Array = np.empty((0, 2), np.intp)
    """(n, 2): the x and y of each one's first pixel."""
    background: Floats = np.empty((0, 3), np.float32)
    """(n, 3): the colour that it hides."""
    is_peak: Array = np.empty(0, np.bool)
    """(n,): whether it is an object's clearest cell, which is drawn whole."""

    def draw(self, image: Image, mask: Mask) -> None:
        """Mark in (H, W) `mask` those of their pixels that show the object in (H, W, 3) `image`."""
        if not len(self.corners):
            return
        x, y = np.minimum(self.corners[:, None] + _CORNERS, np.array(image.shape[1::-1]) - 1).T
        difference = np.abs(image[y, x] - self.background).sum(axis=2)
        shown = difference >= _PIXEL_SHARE / len(_CORNERS) * difference.sum(axis=0)
        shown |= self.is_peak
        mask[y[shown], x[shown]] = 255


@dataclass
class FineStage:
    """Its (h, w) planes of cells lie as the frame did when they were last moved."""

    planes: Floats = stored("planes")  # (4, h, w): mean blue, green, red and contrast.
    protection: Array = stored("protection")  # Frames for which a cell still counts as an object.
    contrast: Array = stored("contrast")  # Above 0 at the outliers of the last frame learnt.
    to_model: Array = stored("to_model")  # (3, 3), to the model, in the scene stage's pixels.
    frames: int = stored("frames")  # Learnt so far. With 0, the next frame is the background.
    factor: int = stored(None)  # The frame's size over the working size.
    scene_factor: int = stored(None)  # The working size over the scene stage's.

    @classmethod
    def start(cls, cells: Image, factor: int, scene_factor: int) -> Self:
        """The stage after one (h, w, 3) image of cells."""
        protection, contrast = np.zeros((2, *cells.shape[:2]), np.uint8)
        planes = np.stack([*cv2.split(cells), protection + _START_DEVIATION], dtype=np.float32)
        return cls(planes, protection, contrast, np.eye(3), 1, factor, scene_factor)

    def follow(self, view: View) -> None:
        """Keep in step with what the scene stage has done to the model."""
        if view.new_background is not None:
            self.frames = 0
        if view.gain is not None:
            self.planes[:3] *= view.gain[:, None, None]
        if view.warp is not None:
            self.to_model = inverse(view.warp.homography) @ self.to_model

    def find(
        self, cells: Image, view: View, held: Mask, rate: float, fading: float, sensitivity: float
    ) -> Spots:
        """Find the small objects in (h, w, 3) `cells`, and learn at `rate`; below 0 is automatic.

        `held`, at the working size, is not learnt. A stopped object fades within `fading` frames.
        """
        if not self.frames:
            if rate != 0:
                vars(self).update(vars(self.start(cells, self.factor, self.scene_factor)))
                self.to_model = np.eye(3) if view.pose is None else inverse(view.pose)
            return Spots()
        (height, width), held = self.contrast.shape, np.asarray(cv2.dilate(held, None))  # type: ignore[call-overload]
        if (pose := self._pose(cells, view, rate != 0)) is not None:
            cells = resampled(cells, pose)
            held = resampled(held, enlarged(pose, CELL / self.factor), cv2.INTER_NEAREST, 255)
        wide = math.ceil(held.shape[1] * self.factor / CELL), len(held)
        held = np.asarray(cv2.resize(held, wide, interpolation=cv2.INTER_NEAREST), np.uint8)
        background = self.planes, held, np.arange(0, CELL * height, CELL) // self.factor

        largest = max(_MIN_LARGEST, int(_LARGEST_SHARE * height * width))
        strictness = max(math.sqrt(sensitivity), _MIN_STRICTNESS)
        settings = np.array([*self._rates(view, rate, fading), strictness], np.float32)
        contrast, rows = np.empty_like(self.contrast), cells.reshape(height, -1)
        arguments = rows, *background, self.protection, settings, contrast
        in_bands(find_outliers, cells.shape, math.isqrt(largest) + 1, *arguments)
        found = find_candidates(cells, *background, contrast, largest)
        last = self.contrast
        if rate != 0:
            self.contrast, self.frames = contrast, self.frames + 1
        if found is None:
            return Spots()
        kept = are_objects(found, last, view.state == "moving", strictness)
        if not kept.any():
            return Spots()
        chosen = found.cells[kept.repeat(found.sizes)]
        (y, x), is_peak = np.divmod(chosen, width), chosen == found.first.repeat(kept * found.sizes)
        if rate != 0:  # With a margin, which a slow object is about to enter.
            near_y, near_x = y + np.arange(-1, 2)[:, None, None], x + np.arange(-1, 2)[:, None]
            self.protection.put(near_y * width + near_x, _PROTECTED_FRAMES, "clip")
        corners = np.stack([x, y], axis=1)
        if pose is not None:
            corners = cv2.perspectiveTransform(corners[None].astype(float), pose)[0]
            corners = corners.clip(0, (width - 1, height - 1))
        return Spots(np.rint(CELL * corners).astype(np.intp), self.planes[:3, y, x].T, is_peak)

    def learn_samples(self, samples: Iterable[Image]) -> None:
        """Learn the noise and the motion of the background from some images of cells."""
        for cells in samples:
            held = np.zeros([-(-CELL * side // self.factor) for side in cells.shape[:2]], np.uint8)
            self.find(cells, View(cells), held, -1, math.inf, 1)

    def _rates(self, view: View, rate: float, fading: float) -> tuple[float, float]:
        """The learning rates of the background, and of the places of objects."""
        if rate == 0:
            return 0, 0
        of_objects = min(max(1 / fading, _OBJECT_RATE if rate < 0 else 0), 1)
        if rate < 0:
            rate = max(_MOVING_RATE if view.moving else _RATE, of_objects)
        return max(rate, 1 / (self.frames + 1)), of_objects

    def _pose(self, cells: Image, view: View, may_move: bool) -> Array | None:
        """(3, 3), from the planes to `cells`, unless they lie alike or the planes can be moved."""
        pose = self.to_model if view.pose is None else view.pose @ self.to_model
        if is_identity(pose):
            return None
        pose = enlarged(pose, self.factor * self.scene_factor / CELL)
        is_near = np.abs(corner_shifts(pose, cells.shape)).max() < _MAX_DRIFT * len(cells)
        if not may_move or (is_near and view.state == "moving"):
            return pose
        move = inverse(pose)
        uncovered = np.flatnonzero(coverage(move, cells.shape) == 0)
        fills = *cells.reshape(-1, 3)[uncovered].T, _UNCOVERED_DEVIATION
        for plane, fill in zip(self.planes, fills, strict=True):
            plane[:] = resampled(plane, move)
            plane.put(uncovered, fill)
        self.protection = resampled(self.protection, move, cv2.INTER_NEAREST, 0)
        self.to_model = np.eye(3) if view.pose is None else inverse(view.pose)
        return None

    def rescale(self, gain: float, offset: float) -> None:
        """Change as if every image so far had been `gain * image + offset`."""
        self.planes *= gain
        self.planes[:3] += offset

    def check(self) -> None:
        """Raise `InputError` unless what was loaded from a file is possible."""
        if not (0 <= self.frames < 2**62 and 1e-9 < abs(np.linalg.det(self.to_model)) < 1e9):
            raise InputError("the fine stage's frame count or position is impossible")
