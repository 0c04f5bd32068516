"""Following the camera: where the frame lies relative to the model, and when to move the model.

Interpolating a model on every frame would blur it. So the model stays in the coordinates of a
keyframe, and each frame is resampled to fit it. While the camera moves, the model follows by
whole pixels, which is exact. It is interpolated only when zoom or rotation has added up to a few
pixels, and once more when the camera comes to rest.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Image, Mask
from ..warping import (
    IDENTITY,
    corner_shifts,
    coverage,
    inverse,
    is_identity,
    resampled,
    translation,
)
from .registration import FAR, Registration, graininess, register
from .stillness import MIN_STILL, is_rippling, still_fraction

# Evidence that a camera at rest has moved. In measured footage, water, trees and objects won at
# most a quarter of the regions, or left a large error; camera motion won more than a third.
_MIN_MOVED, _MIN_MAJORITY = 0.27, 4
_MAX_ERROR = 0.75
# Shares of the shorter side within which a steady and a jittering camera are first looked for.
_NEAR, _JITTER, _MAX_NEAR_ERROR = 0.035, 0.125, 0.6
# Flowing water can fill the view and win the vote. But it deforms, and its best regions keep an
# error of 0.25 to 0.4, where rigid scenes have 0.1 to 0.2. Noise raises both, with the graininess.
_MAX_RIGID_ERROR, _CLEAN_GRAININESS, _ERROR_PER_GRAININESS = 0.24, 0.62, 0.45
_LONG_REST_FRAMES = 100  # After these, half as much stillness proves a camera to be fixed.
# A moving camera's view is compared with that of a few frames before, at its start and then at
# intervals. After several more failures than passes, the motion is not the camera's, and is
# ignored for as long as a model takes to learn it.
_REVIEW_FRAMES, _REVIEW_INTERVAL, _MAX_FAILURES, _FIXED_FRAMES = 5, 60, 3, 100
# A camera that has lately moved needs only a fit that is better than chance.
_MAX_TRACKING_ERROR, _MIN_IMPROVEMENT = 0.85, 0.95
_MIN_SHIFT = 0.3  # Pixels. Resampling for less would blur more than it aligns.
_MAX_JITTER = 0.09  # Of the shorter side. A model that is further off is moved at once.
_MAX_DISTORTION = 0.025  # Of the shorter side: what zoom and rotation may add up to.
# A camera is moving, and not jittering, when most of its recent path led the same way.
_VELOCITY_RATE, _MIN_STRAIGHTNESS, _MOVING_FRAMES = 0.15, 0.6, 3
_MIN_TRAVEL = 0.025  # Of the shorter side. Until then, it is treated as jitter.
# Once moving, it may turn round or sway for this many frames before that counts as jitter.
_TURNING_FRAMES = 20
_REST_STEP, _REST_FRAMES = 0.15, 6  # Pixels a frame, and how many such frames in a row.


@dataclass
class CameraMotion:
    """The camera's position relative to the model, and its recent path."""

    pose: Array = stored("pose")  # (3, 3), from the model's pixels to the last frame's.
    learnt_pose: Array = stored("learnt_pose")  # The same for the last frame that was learnt.
    observed: Mask = stored("observed")  # (H, W): the model's pixels that have been in a frame.
    velocity: Array = stored("velocity")  # (4, 2): running mean of the corners' steps.
    last_step: Array = stored("last_step")  # (2,): their mean step to the last frame.
    earlier: Image = stored("earlier")  # (H, W, 3): the frame that the next review looks back to.
    travel: Array = stored("travel")  # (3, 3), from its pixels to the last frame's.
    review_frames: int = stored("review_frames", default=0)  # Since that frame.
    failures: int = stored("failures", default=0)
    fixed_frames_left: int = stored("fixed_frames_left", default=0)
    speed: float = stored("speed", default=0.0)  # Running mean of the lengths of those steps.
    straight_frames: int = stored("straight_frames", default=0)
    resting_frames: int = stored("resting_frames", default=_REST_FRAMES)
    moving_frames_left: int = stored("moving_frames_left", default=0)

    @classmethod
    def start(cls, shape: tuple[int, ...]) -> Self:
        """A camera at rest, for images of `shape`."""
        observed, earlier = np.full(shape[:2], 255, np.uint8), np.zeros(shape, np.uint8)
        velocity, step = np.zeros((4, 2)), np.zeros(2)
        return cls(np.eye(3), np.eye(3), observed, velocity, step, earlier, np.eye(3))

    @property
    def is_moving(self) -> bool:
        """Whether the camera pans, tilts, zooms or travels, as opposed to resting or jittering."""
        return self.moving_frames_left > 0

    @property
    def is_active(self) -> bool:
        """Whether the camera has lately moved at all, so that every frame must be registered."""
        return self.resting_frames < _REST_FRAMES or not is_identity(self.pose)

    def locate(self, image: Image, background: Image, is_near: bool = False) -> Array | None:
        """The pose of (H, W, 3) `image`, or `None` if a moving camera has lost track.

        A camera at rest that `is_near` its pose is first looked for there.
        Nothing changes until the pose is passed to `follow`.
        """
        if self.fixed_frames_left:
            return IDENTITY
        is_travelling = self.straight_frames > 0 or self.is_moving
        guess = translation(*self.last_step) @ self.pose if is_travelling else self.pose
        is_steady = self.is_moving and math.dist(self.last_step, self.velocity.sum(axis=0) / 4) < 1
        is_jittering = self.is_active and not is_travelling
        reach = _NEAR if is_near or is_steady else _JITTER if is_jittering else FAR
        found = register(image, background, guess, self.is_moving, reach)
        if reach < FAR and found.error > _MAX_NEAR_ERROR:  # It may have been knocked further.
            found = register(image, background, guess, self.is_moving)
        if not (_continues(found) if self.is_active else _begins(found, image)):
            return None if self.is_moving and found.error_at_rest > _MAX_ERROR else IDENTITY
        if np.abs(corner_shifts(found.homography, image.shape)).max() <= _MIN_SHIFT:
            return IDENTITY
        # Jitter is not tested on every frame, as a belt does not shake.
        may_be_belt = self.straight_frames or self.resting_frames or is_identity(self.pose)
        if may_be_belt and not self.is_moving:
            needed = MIN_STILL / (1 + (self.resting_frames >= _LONG_REST_FRAMES))
            if still_fraction(image, background, found.homography) > needed:
                return IDENTITY
        return found.homography

    def rest(self) -> None:
        """Count a frame in which the camera stayed where it was."""
        self.resting_frames = min(self.resting_frames + 1, _LONG_REST_FRAMES)
        self.fixed_frames_left = max(self.fixed_frames_left - 1, 0)
        self.review_frames = self.failures = 0

    def review(self, image: Image) -> bool:
        """After `follow`, whether the motion up to (H, W, 3) `image` may be the camera's own."""
        if self.review_frames == _REVIEW_FRAMES:
            views = image, self.earlier, self.travel
            has_failed = still_fraction(*views) > MIN_STILL or is_rippling(*views)
            self.failures = self.failures + 1 if has_failed else max(self.failures - 1, 0)
            self.review_frames = 0 if self.failures else -_REVIEW_INTERVAL
            self.fixed_frames_left = _FIXED_FRAMES if self.failures == _MAX_FAILURES else 0
        if self.review_frames == 0:
            self.earlier, self.travel = image.copy(), np.eye(3)
        self.review_frames += 1
        return not self.fixed_frames_left

    def follow(self, pose: Array | None, learning: bool) -> tuple[Array, Mask] | None:
        """Take `pose` for the camera's. Return how the model must move, and what that uncovers."""
        shape, was_moving = self.observed.shape, self.is_moving
        if pose is None:  # The camera has not stopped, but it cannot stay lost for ever.
            pose, self.moving_frames_left = self.pose, max(self.moving_frames_left - 1, 0)
        else:
            self._update_path(pose)
        offsets, side = corner_shifts(pose, shape), min(shape)
        self.add_travel(pose)
        self.pose = np.array(pose)
        if not learning:
            return None
        is_resting = self.resting_frames >= _REST_FRAMES
        if self.is_moving:
            whole = np.rint(offsets.sum(axis=0) / 4)
            is_shift = np.abs(offsets - whole).max() < max(_MAX_DISTORTION * side, 1)
            move = translation(*-whole) if is_shift else None
        elif was_moving or is_resting or np.abs(offsets).max() > _MAX_JITTER * side:
            move = None
        else:
            move = IDENTITY
        # Without a cheaper move, the model takes the frame's own coordinates.
        move, self.pose = (inverse(pose), np.eye(3)) if move is None else (move, pose @ move)
        self.learnt_pose = self.pose.copy()
        if is_identity(move) and self.observed.all():
            return None
        kept = resampled(self.observed, move, cv2.INTER_NEAREST, outside=0)
        self.observed = kept | coverage(self.pose, shape)
        return move, ~kept

    def add_travel(self, pose: Array) -> None:
        """Note the step to `pose` for the next review."""
        if self.review_frames > 0:
            self.travel = pose @ inverse(self.pose) @ self.travel

    def forget_path(self) -> None:
        """Be at rest before a new model. A review that is under way continues."""
        self.pose, self.learnt_pose, self.observed[:] = np.eye(3), np.eye(3), 255
        self.moving_frames_left, self.straight_frames, self.resting_frames = 0, 0, _REST_FRAMES
        self.speed, self.velocity[:], self.last_step[:] = 0.0, 0, 0

    def keep_moving(self) -> None:
        """Count the camera as moving, although its motion cannot be measured."""
        self.moving_frames_left, self.resting_frames = _TURNING_FRAMES, 0

    def _update_path(self, pose: Array) -> None:
        """Add the step to `pose`, and decide whether the camera is moving."""
        offsets = corner_shifts(pose, self.observed.shape)
        steps = offsets - corner_shifts(self.pose, self.observed.shape)
        has_travelled = np.abs(offsets).max() > _MIN_TRAVEL * min(self.observed.shape)
        step = _mean_length(steps)
        self.last_step = steps.sum(axis=0) / 4
        self.velocity += _VELOCITY_RATE * (steps - self.velocity)
        self.speed += _VELOCITY_RATE * (step - self.speed)
        is_straight = _mean_length(self.velocity) > _MIN_STRAIGHTNESS * self.speed
        has_stepped = step > _REST_STEP
        self.straight_frames = self.straight_frames + 1 if has_stepped and is_straight else 0
        self.resting_frames = 0 if has_stepped else self.resting_frames + 1
        if self.resting_frames >= _REST_FRAMES:
            self.moving_frames_left, self.speed, self.velocity[:] = 0, 0.0, 0
        elif self.straight_frames >= _MOVING_FRAMES and (has_travelled or self.is_moving):
            self.moving_frames_left = _TURNING_FRAMES
        else:
            self.moving_frames_left = max(self.moving_frames_left - 1, 0)


def _mean_length(vectors: Array) -> float:
    return sum(math.hypot(x, y) for x, y in vectors.tolist()) / len(vectors)


def _begins(found: Registration, image: Image) -> bool:
    """Whether `found` proves that a camera at rest has moved."""
    if found.moved < max(_MIN_MOVED, _MIN_MAJORITY * found.stayed) or found.error > _MAX_ERROR:
        return False
    noise = max(graininess(image) - _CLEAN_GRAININESS, 0)
    return found.best_moved_error < _MAX_RIGID_ERROR + _ERROR_PER_GRAININESS * noise


def _continues(found: Registration) -> bool:
    """Whether `found` is good enough for a camera that has lately moved."""
    limit = min(_MAX_TRACKING_ERROR, _MIN_IMPROVEMENT * found.error_at_rest)
    return found.error < limit and found.moved >= found.stayed
