"""The scene stage: what has happened to a frame as a whole, and what the model must do about it."""

from dataclasses import dataclass, replace
from typing import Self, get_args

import cv2
import numpy as np

from ..contract.errors import InputError
from ..contract.model_file import stored
from ..kernels.arrays import Array, Floats, Image, Mask
from .beams import Beams
from .camera.keyframes import Keyframes
from .camera.motion import CameraMotion
from .camera.registration import register
from .camera.stillness import MIN_STILL, still_fraction
from .changes import Change, detect_change, is_hidden, mean_difference, recoloured, shows
from .darkness import Darkness
from .exposure import exposure_gain, median_level, relit, thumbnail, window_statistics
from .focus import refocused
from .view import SceneState, View
from .warping import IDENTITY, Aligned, ModelWarp, aligned, inverse, resampled

_STATES: tuple[SceneState, ...] = get_args(SceneState)

_MIN_THUMBNAIL_SIDE = 12  # Cells. A smaller image has too little texture to judge by.
_MAX_NOISE = 7.0  # Grey levels in a thumbnail. More change than this between frames is motion.

# A frame is checked when its mean difference from the background, outside the foreground, exceeds
# the usual one by this factor and these grey levels.
_DISTURBED_RATIO, _DISTURBED_LEVELS = 1.15, 0.2
_NEAR_RATIO = 2  # A camera that causes less than this many times as much has hardly moved.
_USUAL_RATE = 0.1
_REGISTER_FRAMES = 12  # Camera motion that is too slight to disturb is looked for this often.
_DISTURBED_SHARE = 0.2  # More foreground than this may itself be a change of illumination.
# A new view differs by at least these grey levels, and this many times more than usual.
_MIN_CUT_DIFFERENCE, _CUT_RATIO = 12, 1.5

# How many frames a change must last before it is believed. Until then, the masks are empty.
_CUT_FRAMES = 4  # New colours, or a new view whose frames agree with each other.
_CORRUPT_FRAMES = 10  # No picture, or frames that agree with nothing.
_MAX_IGNORED_FRAMES = 20  # Changes of different kinds in a row, none of which lasts.
# An object that grows to hide the view is no cut. It is foreground until it has been still for this
# many frames.
_OCCLUSION_FRAMES = 50
# Errors of registering a frame to the one before: with more than the first there is parallax, as
# from a dash camera, and with more than the second nothing relates them.
_MAX_RIGID_ERROR, _MAX_RELATED_ERROR = 0.35, 0.7
_LOCKED_SHARE = 0.75  # A moving camera with this much foreground has lost its background.
_MIN_LOST_CHANGE = 2  # Grey levels a frame, in the thumbnail, that show a lost camera to move on.
_MAX_STORED = 1e9  # No entry of a real homography or velocity comes near this.
_OBJECT_MARGIN = np.ones((5, 5), np.uint8)


@dataclass
class SceneStage:
    """What must be remembered to follow the camera, and to tell a passing fault from a change."""

    camera: CameraMotion = stored("camera")
    keyframes: Keyframes = stored("keyframes")
    darkness: Darkness = stored("darkness")
    beams: Beams = stored("beams")
    last_thumbnail: Image = stored("last_thumbnail")
    last_changed: Image = stored("last_changed")  # The last frame that did not match the model.
    noise: float = stored("noise", default=_MAX_NOISE)
    usual_difference: float = stored("usual_difference", default=0.0)
    unregistered_frames: int = stored("unregistered_frames", default=_REGISTER_FRAMES)
    change: int = stored("change", default=0)  # The last frame's `Change`.
    change_frames: int = stored("change_frames", default=0)  # For how long it has been the same.
    ignored_frames: int = stored("ignored_frames", default=0)  # In a row.
    is_occluded: bool = stored("is_occluded", default=False)
    state_index: int = stored("state_index", default=0)
    has_view_moved: bool = stored("has_view_moved", default=False)  # Since the frame before.

    @classmethod
    def start(cls, image: Image) -> Self:
        """The state after the first (H, W, 3) image."""
        camera, keyframes = CameraMotion.start(image.shape), Keyframes.start(image.shape)
        beams = Beams(np.zeros(image.shape[:2], np.uint8), *np.zeros((2, *image.shape), np.uint8))
        return cls(
            camera, keyframes, Darkness.start(image), beams, thumbnail(image), np.zeros_like(image)
        )

    @property
    def state(self) -> SceneState:
        """What the last frame showed."""
        return _STATES[self.state_index]

    def check(self) -> None:
        """Raise `InputError` unless a loaded state is a possible one."""
        camera = self.camera
        poses = np.array(
            [camera.pose, camera.learnt_pose, camera.travel, *self.keyframes.homographies]
        )
        largest = max(np.abs(each).max() for each in (poses, camera.velocity, camera.last_step))
        if not (largest < _MAX_STORED and np.abs(np.linalg.det(poses)).min() > _MAX_STORED**-2):
            raise InputError("the camera's position is impossible")
        if not 0 <= self.state_index < len(_STATES):
            raise InputError(f"there is no scene state {self.state_index}")

    def skip(self, image: Image) -> View:
        """Take (H, W, 3) `image` as it is, for a method whose scene stage is turned off."""
        self.camera.pose = self.camera.learnt_pose = IDENTITY.copy()
        self.state_index, self.has_view_moved = 0, False
        return View(image)

    def observe(
        self, image: Image, background: Image, foreground: Mask, learning: bool, due: bool
    ) -> View:
        """Compare (H, W, 3) `image` with `background`. `foreground` is the last (H, W) mask.

        A frame that looks as usual is checked only if that is `due`. Unless `learning`, the model
        must stay as it is, so every change is taken out of the image instead.
        """
        if min(self.last_thumbnail.shape[:2]) < _MIN_THUMBNAIL_SIDE:
            return self.skip(image)
        self.has_view_moved = False
        view = self._observe(image, background, foreground, learning, due)
        self.ignored_frames = self.ignored_frames + 1 if view.ignored else 0
        if self.ignored_frames >= _MAX_IGNORED_FRAMES:
            view = replace(view, state="blocked")
        self.state_index = _STATES.index(view.state)
        return view

    def _observe(
        self, image: Image, background: Image, foreground: Mask, learning: bool, due: bool
    ) -> View:
        # A camera that has lately moved is registered on every frame, any other only on suspicion.
        camera, darkness, is_active = self.camera, self.darkness, self.camera.is_active
        found = camera.locate(image, background) if is_active else IDENTITY
        pose = camera.pose if found is None else found
        registered, visible = aligned(image, pose)
        clear = ~foreground if visible is None else visible & ~foreground
        difference = mean_difference(registered, background, clear)
        disturbed = difference > _DISTURBED_RATIO * self.usual_difference + _DISTURBED_LEVELS
        share = cv2.countNonZero(foreground) / foreground.size
        disturbed |= share > _DISTURBED_SHARE
        gain, self.unregistered_frames = None, self.unregistered_frames + 1
        if due or disturbed or self.change or found is None:
            is_suspect = disturbed or self.change or self.unregistered_frames >= _REGISTER_FRAMES
            if is_suspect and not is_active:
                self.unregistered_frames, is_near = (
                    0,
                    difference < _NEAR_RATIO * self.usual_difference,
                )
                found = camera.locate(image, background, is_near and not self.change)
                if found is not None and found is not IDENTITY:
                    moved = aligned(image, found)
                    if self.is_occluded and not shows(moved[0], background):
                        found = IDENTITY  # The object resembles the background by chance.
                    else:
                        pose, (registered, visible) = found, moved
            may_be_blurred = disturbed and visible is None
            if may_be_blurred and (sharp := refocused(image, background, clear)) is not None:
                image = registered = sharp
                difference = mean_difference(sharp, background, clear)
            change, gain = self._compare(registered, background, foreground, visible)
            if learning and camera.is_moving and share > _LOCKED_SHARE:
                change = change or Change.VIEW
            if learning and (lit := darkness.restored(image)) is not None:
                return self._restart(image, lit)
            if change:
                return self._changed(change, image, background, foreground, pose, learning)
            self.change, self.change_frames = 0, 0
            if gain is not None:
                background = relit(background, gain)
                difference = mean_difference(registered, background, clear)
            elif learning:
                darkness.keep(background, disturbed)
        beams = None
        if learning:
            # A passing jump, such as a switched light, must not hide the next one.
            counted = min(difference, 2 * self.usual_difference + 1)
            self.usual_difference += _USUAL_RATE * (counted - self.usual_difference)
            if not camera.is_moving:
                beams = self.beams.advance(registered, background, clear, disturbed)
        if found is None and self.noise > _MIN_LOST_CHANGE:
            camera.keep_moving()
        state: SceneState = "blocked" if darkness.is_dark else "normal"
        view = View(image, state, gain=gain, disturbed=disturbed, lit=beams)
        if is_active or pose is not IDENTITY:
            view = self._follow(view, background, found, learning, (registered, visible))
        elif learning:
            camera.rest()
        if view.moving and learning and not camera.review(image):
            return self._restart(image, image)
        if gain is not None and not learning:
            return replace(view, image=relit(view.image, np.reciprocal(gain)), gain=None)
        return view

    def _compare(
        self, image: Image, background: Image, foreground: Mask, visible: Mask | None
    ) -> tuple[Change, Floats | None]:
        """How a registered `image` has changed as a whole, and the change of exposure."""
        seen, expected = thumbnail(image), thumbnail(background)
        statistics = window_statistics(seen, expected)
        covered = foreground if visible is None else foreground | ~visible
        gain = exposure_gain(seen, expected, statistics, covered)
        cells = np.ones(seen.shape[:2], np.bool)
        if visible is not None:
            cells = cv2.resize(visible, seen.shape[1::-1], interpolation=cv2.INTER_NEAREST) != 0
        # The median change of the cells gives the noise, whatever moves in half of them. It may
        # only double from one check to the next, or a cut would pass for noise.
        noise = min(
            median_level(cv2.absdiff(seen, self.last_thumbnail)), 2 * self.noise + 1, _MAX_NOISE
        )
        change = detect_change(seen, expected, statistics, gain, cells, noise)
        if change is Change.VIEW:  # Open water, too, is unlike its own mean.
            unusual = max(_MIN_CUT_DIFFERENCE, _CUT_RATIO * self.usual_difference)
            is_usual = mean_difference(image, background, visible) < unusual
            change = Change.NONE if is_usual or self.camera.fixed_frames_left else change
        if self.camera.is_moving or not is_hidden(statistics):
            self.is_occluded = False
        elif change is not Change.FEATURELESS and still_fraction(image, background) > MIN_STILL:
            # An object leaves part of the background as it was while it comes in. A cut does not.
            self.is_occluded, change = True, Change.NONE
        elif self.is_occluded:  # Whatever matches now does so by chance.
            change, gain = change or Change(self.change), None
        self.darkness.check(seen, background, statistics)
        if self.darkness.is_dark and not self.darkness.is_learnt:
            change = Change.FEATURELESS
        np.copyto(self.last_thumbnail, seen)
        if not change:
            self.noise = noise
        return change, gain

    def _follow(
        self,
        view: View,
        background: Image,
        pose: Array | None,
        learning: bool,
        registered: Aligned | None = None,
    ) -> View:
        """Move the camera to `pose`, and register the frame in `view` to the model.

        `registered` is that frame at `pose`, which serves if the model stays where it is.
        """
        self.has_view_moved = pose is None or pose.tolist() != self.camera.learnt_pose.tolist()
        has_rested = not self.camera.is_moving
        move = self.camera.follow(pose, learning)
        # Cubic interpolation keeps a quickly learning model sharp. Jitter gains nothing from it.
        if registered is None or move is not None or not has_rested:
            registered = aligned(view.image, self.camera.pose, cv2.INTER_CUBIC)
        image, visible = registered
        warp = None
        if move is not None:
            homography, uncovered = move
            self.keyframes.leave(background, homography, has_rested)
            background = resampled(background, homography)
            cv2.copyTo(image, uncovered, background)
            self.keyframes.fill(background, uncovered)
            warp = ModelWarp(homography, uncovered, background, image)
        if visible is not None:  # What lies outside the frame must not look like an object.
            cv2.copyTo(background, ~visible, image)
        return replace(
            view,
            image=image,
            state="moving" if self.camera.is_active else "normal",
            moving=self.camera.is_moving,
            velocity=self.camera.velocity.sum(axis=0) / 4 if self.camera.is_moving else None,
            pose=None if visible is None else self.camera.pose,
            warp=warp,
        )

    def _changed(
        self,
        change: Change,
        image: Image,
        background: Image,
        foreground: Mask,
        pose: Array,
        learning: bool,
    ) -> View:
        """The view of a frame that does not show the model's scene."""
        previous = self.last_changed
        self.change_frames = self.change_frames + 1 if change == self.change else 1
        # A crowd or a train is foreground for as long as it keeps moving.
        is_object = self.is_occluded and change is Change.VIEW
        if is_object and not shows(image, previous):
            self.change_frames = 1
        if not is_object or self.change_frames == 1:
            self.last_changed = image.copy()
        self.change = int(change)
        undecided = View(image, "changed", learnable=False, ignored=True)

        if change is Change.COLOURS:
            if self.change_frames < _CUT_FRAMES:
                return undecided
            return self._recolour(image, background, foreground, pose, learning)
        # A turn to the sky does not come here, as the model follows it and grows plain too.
        is_covered = change is Change.FEATURELESS and self.change_frames >= _CORRUPT_FRAMES
        # A moving camera has turned on under the cover, so its model is not worth waiting for.
        self.is_occluded |= is_covered and not self.camera.is_moving
        waiting = (
            replace(undecided, state="blocked") if is_covered or self.is_occluded else undecided
        )
        if learning and self.darkness.is_dark and self.change_frames >= _OCCLUSION_FRAMES:
            return replace(self._restart(image, previous), state="blocked")
        needed = _OCCLUSION_FRAMES if self.is_occluded else _CUT_FRAMES
        if change is Change.FEATURELESS or self.change_frames < needed:
            return waiting
        found = register(image, previous, IDENTITY)
        if found.error >= _MAX_RELATED_ERROR and self.change_frames < _CORRUPT_FRAMES:
            return waiting
        if not learning:
            return View(image, "changed", learnable=False, disturbed=True)

        # The frame before becomes the background. If no motion relates the two, this repeats on
        # every frame that still does not match, and the method sees short-term differences.
        self.camera.add_travel(pose)
        count, view = self.change_frames, self._restart(image, previous)
        if found.error >= _MAX_RELATED_ERROR:
            self.change, self.change_frames = int(change), count
        if found.error_at_rest > _MAX_RIGID_ERROR:
            self.camera.keep_moving()
        view = self._follow(view, previous, self.camera.locate(image, previous), learning)
        self.has_view_moved = True
        return replace(view, state="moving" if view.moving else "changed")

    def _restart(self, image: Image, background: Image) -> View:
        """Forget the camera's path and any change, and start the model again from `background`."""
        self.camera.forget_path()
        self.keyframes.ages.fill(-1)
        self.change, self.change_frames, self.is_occluded, self.has_view_moved = 0, 0, False, True
        return View(image, "changed", new_background=background, disturbed=True)

    def _recolour(
        self, image: Image, background: Image, foreground: Mask, pose: Array, learning: bool
    ) -> View:
        """The view of a frame that shows the model's scene in other colours."""
        objects = np.asarray(cv2.dilate(foreground, _OBJECT_MARGIN), np.uint8)
        registered, _ = aligned(image, pose)
        expected = recoloured(background, registered, objects)
        if not learning:
            # The method sees its own background, plus whatever the new colours do not explain.
            unexplained = cv2.subtract(registered, expected, dtype=cv2.CV_16S)
            restored = np.asarray(cv2.add(background, unexplained, dtype=cv2.CV_8U), np.uint8)
            moved = None if pose is IDENTITY else pose
            return View(restored, "changed", learnable=False, disturbed=True, pose=moved)
        # Whoever stood there a moment ago is still an object.
        fresh, to_frame = image.copy(), inverse(pose)
        cv2.copyTo(resampled(expected, to_frame), resampled(objects, to_frame), fresh)
        return self._restart(image, fresh)
