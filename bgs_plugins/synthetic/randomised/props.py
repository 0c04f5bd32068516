"""Figures that belong to a random scene's background, and patches that look like light."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Image
from ..actors import Actor
from ..figures import Appearance, lump
from ..rendering import Layer, SyntheticFrame, render
from ..textures import Size, log_uniform
from .camera import CameraPath
from .objects import Objects
from .paths import Track
from .shapes import block


def paint_still_objects(
    rng: Generator, backdrop: Image, photos: Sequence[Image], near: Sequence[Array] = ()
) -> None:
    """Make figures part of `backdrop`, so that looking like an object does not make one.

    They stand `near` some (2,) points, or else anywhere.
    """
    objects = Objects(rng, backdrop, photos, 1)
    scale = log_uniform(rng, 15, 130)
    for number in range(rng.integers(2, 5 + int(300 / scale))):
        place = near[number % len(near)] + rng.normal(0, 15, 2) if near else objects.place()
        objects.add(round(scale * log_uniform(rng, 0.6, 1.5)), Track(0, place[None]), place, 0)
    backdrop[:] = next(render(backdrop, objects.layers(), 1)).image


def sudden_patch(rng: Generator, size: Size, frames: int, is_warm: bool = False) -> Layer:
    """A rectangle that appears at once, and through which some of the ground's texture shows.

    A warm object on a thermal image looks like this. No lamp or shadow would leave the texture so.
    """
    sides = np.array([log_uniform(rng, 0.08, 0.6) * side for side in size])
    corner, first = rng.random(2) * (size - sides), rng.uniform(1, 0.7 * frames)
    velocity = rng.normal(0, rng.choice([0, 0.3, 3]), 2)
    gain, offset = rng.choice([0.5, 1, 1]), rng.choice([-1, 1]) * rng.uniform(40, 200)
    if rng.random() < 0.4:
        gain, offset = rng.uniform(0, 0.15), rng.choice([rng.uniform(0, 30), rng.uniform(0, 255)])
    if is_warm:
        gain, offset = 1, log_uniform(rng, 30, 300)

    def paint(frame: SyntheticFrame) -> None:
        start = corner + velocity * (frame.index - first)
        (top, left), (bottom, right) = np.clip([start, start + sides], 0, size).astype(int)
        if frame.index >= first:
            window = np.s_[top:bottom, left:right]
            frame.image[window] = np.clip(gain * frame.image[window] + float(offset), 0, 255)
            frame.ground_truth[window] = 255

    return paint


def near_scenery(
    rng: Generator, size: Size, photos: Sequence[Image], frames: int, camera: CameraPath
) -> list[Layer]:
    """Posts and bushes that stand still, and that parallax moves faster than the backdrop."""
    layers: list[Layer] = []
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        post = size[0] + 60, round(log_uniform(rng, 3, 25))
        bush = round(rng.uniform(20, 70)), round(rng.uniform(40, 160))
        draw, shape = (block, post) if rng.random() < 0.6 else (lump, bush)
        x, y = rng.uniform(-0.5, 1.5) * size[1], size[0] + rng.uniform(0, 20)
        actor = Actor(draw(rng, shape, Appearance(photos)), [(0, x, y), (frames, x, y)])
        nearer = camera.at_disparity(rng.uniform(0.7, 2.5))
        layers.append(replace(actor, camera=nearer, labelled_from=frames))
    return layers
