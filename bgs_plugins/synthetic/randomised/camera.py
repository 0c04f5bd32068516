"""The camera of a random scene: how it moves, and what its lens, sensor and codec do."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Floats, Image
from .. import effects
from ..rendering import Layer, SyntheticFrame, remapped
from ..textures import Size, log_uniform, smooth_curve, smooth_field


@dataclass(frozen=True)
class CameraPath:
    """Where a moving camera points in each frame."""

    maps: Array  # (frames, 3, 3): from the scene's coordinates to the frame's.
    travel: Array  # (frames, 2): how much further than that something at disparity 1 has moved.
    disparity: Floats  # (H, W), of the backdrop.
    distortion: float  # The lens's, at the frame's left and right edges.

    def at_disparity(self, disparity: float) -> Array:
        """The maps for something that is nearer than the backdrop."""
        maps = self.maps.copy()
        maps[:, :2, 2] += disparity * self.travel
        return maps

    @cached_property
    def _undistorted(self) -> Floats:
        centre = np.array(self.disparity.shape, np.float32)[:, None, None] / 2
        offsets = np.indices(self.disparity.shape, np.float32) - centre
        squares = np.square(offsets / centre[1]).sum(axis=0)
        return np.asarray(centre + offsets * (1 + self.distortion * squares))

    def view(self, world: Image, index: int) -> Image:
        """What the camera sees of (H', W', 3) `world`, which is mirrored beyond its edges."""
        rows, columns = self._undistorted
        x, y = self.travel[index].astype(np.float32)
        points = cv2.merge([columns - x * self.disparity, rows - y * self.disparity])
        return remapped(world, cv2.transform(points, np.linalg.inv(self.maps[index])[:2]))

    def blur(self, exposure: float) -> Layer:
        """Motion blur over `exposure`, a share of the time between frames."""
        centre = (*np.divide(self.disparity.shape[::-1], 2), 1)
        steps = np.diff(np.linalg.inv(self.maps) @ centre, axis=0, prepend=np.nan)[:, :2]
        lengths = 2 * (np.abs(np.nan_to_num(steps)) * exposure / 2).astype(int) + 1

        def paint(frame: SyntheticFrame) -> None:
            cv2.blur(frame.image, lengths[frame.index].tolist(), frame.image)

        return paint


def random_path(rng: Generator, size: Size, frames: int) -> CameraPath:
    """A pan, tilt and zoom with rests, or a hand-held camera that may also travel sideways."""
    hand_held = rng.random() < 0.6
    active = np.ones(frames)
    if not hand_held or rng.random() < 0.15:
        active = np.clip(3 * smooth_curve(rng, frames, rng.uniform(12, 40)) + 0.5, 0, 1)

    def integrated(speed: float, tremor: float) -> Array:
        rate = speed * (rng.normal() + 0.5 * smooth_curve(rng, frames, rng.uniform(10, 40)))
        jitter = tremor * hand_held * smooth_curve(rng, frames, rng.uniform(2, 8))
        return np.asarray(np.cumsum(rate * active) + jitter - jitter[0])

    only_zooms = not hand_held and rng.random() < 0.35
    speed, tremor = log_uniform(rng, 0.3, 7) * (not only_zooms), log_uniform(rng, 0.2, 3)
    pan = np.column_stack([integrated(speed, tremor), integrated(speed / 4, tremor)])
    zoom_speed = 0.012 if only_zooms else rng.choice([0, 0.003, 0.015])
    zoom = np.exp(0.6 * np.tanh(integrated(zoom_speed, 0.002)))
    roll = integrated(0.03 * hand_held, 0.3)
    maps = np.tile(np.eye(3), (frames, 1, 1))
    for index in range(frames):
        centre = np.divide(size[::-1], 2) + pan[index]
        maps[index, :2] = cv2.getRotationMatrix2D(centre.tolist(), roll[index], zoom[index])
        maps[index, :2, 2] -= pan[index]
    parallax = log_uniform(rng, 0.05, 0.7) * (hand_held and rng.random() < 0.65)
    ground = np.linspace(-rng.uniform(0.2, 1.5), 1, size[0], dtype=np.float32).clip(0)[:, None]
    disparity = ground + rng.uniform(0, 0.1) * smooth_field(rng, size, size[0] / 2, 2)
    return CameraPath(maps, -parallax * pan, disparity, rng.normal(0, 0.03))


def random_optics(rng: Generator, frames: int, is_grey: bool, jitter_share: float) -> list[Layer]:
    """Camera jitter, focus and colour: the part of a camera that a background model can learn."""
    layers = []
    if rng.random() < jitter_share:
        reach, roll = log_uniform(rng, 0.5, 12), rng.uniform(0, 0.8)
        layers.append(effects.jitter(random_seed(rng), reach, roll, blur=rng.random() < 0.5))
    if rng.random() < 0.5:
        layers.append(effects.soft_focus(log_uniform(rng, 0.5, 1.6)))
    if rng.random() < 0.04:  # Autofocus hunts.
        blur = 0.1 + (log_uniform(rng, 1, 3) * smooth_curve(rng, frames, 15)).clip(0)
        layers.append(lambda frame: effects.soft_focus(float(blur[frame.index]))(frame))
    return [*layers, effects.monochrome] if is_grey else layers


def overlay(rng: Generator, size: Size) -> Layer:
    """Black borders and a caption, which stay in place in the frame as a followed object does."""
    cover = np.full(size, 255, np.uint8)
    top, bottom, left, right = rng.choice([0, 0, 0, 1, 1, 2, 3, 6], 4).tolist()
    cover[top : size[0] - bottom, left : size[1] - right] = 0
    picture = np.zeros((*size, 3), np.uint8)
    if rng.random() < 0.35:
        text = "".join(rng.choice(list("0123456789:- CAM"), rng.integers(4, 20)))
        place = int(rng.integers(size[1] // 2)), int(rng.choice([16, size[0] - 6]))
        for canvas in (cover, picture):
            cv2.putText(canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))

    def paint(frame: SyntheticFrame) -> None:
        cv2.copyTo(picture, cover, frame.image)
        frame.ground_truth &= ~cover

    return paint


def random_sensor(rng: Generator, frames: int, is_grey: bool, is_heavy: bool) -> list[Layer]:
    """Noise, which may rise as it does at dusk, and sometimes JPEG loss."""
    sigma = rng.uniform(10, 60) if is_heavy else log_uniform(rng, 0.4, 7) * (rng.random() < 0.93)
    coloured = not is_grey and rng.random() < (0.8 if is_heavy else 0.4)
    last = log_uniform(rng, 5, 30) if rng.random() < 0.1 else sigma
    sigmas = np.interp(np.arange(frames), np.sort(rng.uniform(0, frames, 2)), (sigma, last))
    noise = [effects.sensor_noise(random_seed(rng), sigmas.item, coloured)]
    if rng.random() > 0.3:
        return noise
    loss = effects.jpeg(int(rng.integers(35, 95)))
    return [loss, *noise] if is_heavy else [*noise, loss]


def random_seed(rng: Generator) -> int:
    """For layers that seed a generator for each frame."""
    return int(rng.integers(1 << 31))
