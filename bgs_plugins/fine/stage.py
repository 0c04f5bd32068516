"""A running mean of cells of a few pixels, and the spots that stand out from it."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.model_file import stored
from ..kernels.arrays import Array, Image, Mask
from ..kernels.threads import in_bands
from ..scene.view import View
from ..scene.warping import corner_shifts, coverage, enlarged, inverse, is_identity, resampled
from .candidates import find_objects, largest_object
from .outliers import UNIT, find_outliers

# The automatic learning rates. 16-bit planes would stall far below the last, which is for objects.
_RATE, _MOVING_RATE, _SLOW_RATE = 0.025, 0.1, 0.004
_START_DEVIATION, _UNCOVERED_DEVIATION = 2, 5  # Grey levels.
_PROTECTED_FRAMES = 3  # An object's place is learnt slowly for this long, which bridges a miss.
_MAX_DRIFT = 0.05  # Of the height. The planes are interpolated only once the camera is further off.
_MAX_RELIGHTING = 0.25  # Beyond this change of exposure, clipping would leave spots on edges.
_MIN_STRICTNESS = 0.5  # Any lower, and most cells would be outliers.
_PIXEL_SHARE = 0.4  # A pixel of an object has this share of the largest difference in its cell.
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def cell_side(shape: tuple[int, ...]) -> int:
    """In pixels, for frames of `shape`: 2 up to 1440p, which any 3 x 3 spot fills, and 4 at 4K."""
    return 2 * max(1, round(math.sqrt(shape[0] * shape[1] / (1920 * 1080))))


class Spots(NamedTuple):
    """The n cells of the small objects in one frame."""

    corners: Array = np.empty((0, 2), np.intp)  # The x and y of each one's first pixel.
    background: Array = np.empty((0, 3))  # The colour that it hides.
    is_peak: Array = np.empty(0, np.bool)  # Whether it is the clearest cell of its object.

    def draw(self, image: Image, mask: Mask) -> None:
        """Mark in (H, W) `mask` those of their pixels that show the object in (H, W, 3) `image`."""
        if len(self.corners):
            down, across = np.divmod(np.arange((side := cell_side(mask.shape)) ** 2)[:, None], side)
            y = np.minimum(self.corners[:, 1] + down, len(mask) - 1)
            x = np.minimum(self.corners[:, 0] + across, mask.shape[1] - 1)
            difference = np.abs(image[y, x] - self.background).sum(axis=2)
            ranked = np.sort(difference, axis=0)
            # An object keeps four pixels, so that a filter against specks lets it through.
            clearest = ranked[-1, self.is_peak][self.is_peak.cumsum() - 1]
            shown = difference >= _PIXEL_SHARE * np.maximum(ranked[-1], clearest / 2)
            shown |= self.is_peak & (difference >= ranked[-4])
            mask[y[shown], x[shown]] = 255


@dataclass
class FineStage:
    """Its (h, w) planes of cells lie as the frame did when they were last moved."""

    planes: Array = stored("planes")  # (4, h, w) in `UNIT`s: mean blue, green, red and contrast.
    protection: Array = stored("protection")  # Frames for which a cell still counts as an object.
    contrast: Array = stored("contrast")  # Not 0 at the outliers of the last frame learnt.
    to_model: Array = stored("to_model")  # (3, 3), to the model, in the scene stage's pixels.
    frames: int = stored("frames")  # Learnt so far. With 0, the next frame is the background.
    clutter: float = stored("clutter")  # The peak of recent artefacts, in grey levels.
    sides: tuple[int, int, int] = stored(None)  # In pixels: a cell, a working and a scene pixel.

    @classmethod
    def start(cls, cells: Image, sides: tuple[int, int, int]) -> Self:
        """The stage after one (h, w, 3) image of cells."""
        protection, contrast = (np.zeros(cells.shape[:2], kind) for kind in (np.uint8, np.int8))
        planes = np.stack([*cv2.split(cells), protection + _START_DEVIATION], dtype=np.uint16)
        return cls(UNIT * planes, protection, contrast, np.eye(3), 1, 0.0, sides)

    def follow(self, view: View) -> None:
        """Keep in step with what the scene stage has done to the model."""
        change = 0 if view.gain is None else np.abs(view.gain - 1).max()
        if view.new_background is not None or change > _MAX_RELIGHTING:
            self.frames = 0
        elif view.gain is not None:
            self.rescale((*view.gain.tolist(), 1), 0)
        if view.warp is not None:
            self.to_model = inverse(view.warp.homography) @ self.to_model

    def absorb(self, cells: Image, view: View, absorbed: Mask) -> None:
        """Take `cells` for the background in and around what the model has `absorbed`."""
        scale, shape = self.sides[0] / self.sides[2], self.contrast.shape
        to_scene = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
        absorbed = np.asarray(cv2.dilate(absorbed, _NEIGHBOURS, iterations=3), np.uint8)
        where = resampled(absorbed, self.to_model @ to_scene, shape=shape) != 0
        if (pose := self._pose(cells, view, may_move=False)) is not None:
            cells = resampled(cells, pose)
        self.planes[:3, where] = UNIT * cells[where].T.astype(np.uint16)

    def find(
        self, cells: Image, view: View, held: Mask, rate: float, fading: float, sensitivity: float
    ) -> Spots:
        """Find the small objects in (h, w, 3) `cells`, and learn at `rate`; below 0 is automatic.

        `held`, at the working size, is not learnt. A stopped object fades within `fading` frames.
        """
        if not self.frames:
            if rate != 0:
                vars(self).update(vars(self.start(cells, self.sides)))
                self.to_model = np.eye(3) if view.pose is None else inverse(view.pose)
            return Spots()
        (height, width), (side, factor, _) = self.contrast.shape, self.sides
        large = cv2.morphologyEx(held, cv2.MORPH_OPEN, _NEIGHBOURS)
        marks: Array = cv2.bitwise_or(large, np.bitwise_and(cv2.dilate(held, _NEIGHBOURS), 1))
        if (pose := self._pose(cells, view, rate != 0)) is not None:
            cells = resampled(cells, pose)
            marks = resampled(marks, enlarged(pose, side / factor), cv2.INTER_NEAREST, 255)
        wide = math.ceil(marks.shape[1] * factor / side), len(marks)
        marks = cv2.resize(marks, wide, interpolation=cv2.INTER_NEAREST)
        background = self.planes, marks, np.arange(0, side * height, side) // factor

        strictness = max(math.sqrt(sensitivity), _MIN_STRICTNESS)
        settings = np.array([*self._rates(view, rate, fading), strictness], np.float32)
        contrast, widest = np.empty_like(self.contrast), math.isqrt(largest_object(height * width))
        arguments = cells.reshape(height, -1), *background, self.protection, settings, contrast
        in_bands(find_outliers, cells.shape, 3 * widest // 5 + 1, *arguments)
        earlier, moves = (self.contrast, self.clutter), view.state == "moving"
        found, clutter = find_objects(cells, background, contrast, *earlier, moves, strictness)
        if rate != 0:
            self.contrast, self.clutter, self.frames = contrast, clutter, self.frames + 1
        if not len(found):
            return Spots()
        y, x = np.divmod(places := np.abs(found), width)
        if rate != 0:  # With a margin, which a slow object is about to enter.
            margin = [down + across for down in (-width, 0, width) for across in (-1, 0, 1)]
            self.protection.put(places[:, None] + margin, _PROTECTED_FRAMES)
        corners = np.array([x, y], float).T
        if pose is not None:
            corners = cv2.perspectiveTransform(corners[None], pose)[0]
            corners = corners.clip(0, (width - 1, height - 1))
        return Spots((side * corners + 0.5).astype(int), self.planes[:3, y, x].T / UNIT, found < 0)

    def _rates(self, view: View, rate: float, fading: float) -> tuple[float, float]:
        """The learning rates of the background, and of the places of objects."""
        if rate == 0:
            return 0, 0
        of_objects = min(max(1 / fading, _SLOW_RATE), 1)
        rate = rate if rate > 0 else _MOVING_RATE if view.moving else _RATE
        return max(rate, _SLOW_RATE, 1 / (self.frames + 1)), of_objects

    def _pose(self, cells: Image, view: View, may_move: bool) -> Array | None:
        """(3, 3), from the planes to `cells`, unless they lie alike or the planes can be moved."""
        pose = self.to_model if view.pose is None else view.pose @ self.to_model
        if is_identity(pose):
            return None
        pose = enlarged(pose, self.sides[2] / self.sides[0])
        is_near = np.abs(corner_shifts(pose, cells.shape)).max() < _MAX_DRIFT * len(cells)
        if not may_move or (is_near and view.state == "moving"):
            return pose
        move = inverse(pose)
        uncovered = np.flatnonzero(coverage(move, cells.shape) == 0)
        fills = *cells.reshape(-1, 3)[uncovered].T.astype(int), _UNCOVERED_DEVIATION
        for plane, fill in zip(self.planes, fills, strict=True):
            plane[:] = resampled(plane, move)
            plane.put(uncovered, UNIT * fill)
        self.protection = resampled(self.protection, move, cv2.INTER_NEAREST, 0)
        self.to_model = np.eye(3) if view.pose is None else inverse(view.pose)
        return None

    def rescale(self, gains: tuple[float, ...], offset: float) -> None:
        """Multiply the four planes by `gains`, and add `offset` grey levels to the colours."""
        for plane, gain, added in zip(self.planes, gains, (offset,) * 3 + (0,), strict=True):
            cv2.addWeighted(plane, gain, plane, 0, UNIT * added, plane)

    def check(self) -> None:
        """Raise `InputError` unless what was loaded from a file is possible."""
        if not (0 <= self.frames < 2**62 and 1e-9 < abs(np.linalg.det(self.to_model)) < 1e9):
            raise InputError("the fine stage's frame count or position is impossible")
