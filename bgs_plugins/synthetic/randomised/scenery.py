"""The dynamic background of a random scene: foliage, water and weather."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Floats, Image
from .. import effects
from ..rendering import Layer, SyntheticFrame, composite, during, shifted
from ..textures import (
    Size,
    log_uniform,
    photo_crop,
    random_colour,
    smooth_curve,
    smooth_field,
    surface,
    to_image,
)
from .camera import random_seed


def random_region(rng: Generator, size: Size, sharpness: float = 3) -> Floats:
    """(H, W) weights: 1 over about half the frame, with edges as steep as `sharpness`."""
    field = smooth_field(rng, size, size[0] * rng.uniform(0.3, 1), log_uniform(rng, 1, 4))
    return np.asarray(np.clip(sharpness * (field + rng.uniform(-0.6, 0.9)), 0, 1), np.float32)


def _gusts(rng: Generator, frames: int) -> Floats:
    """The wind's strength in each frame. In a third of the scenes it is steady from the start."""
    logarithm = max(rng.uniform(-1, 2), 0) * smooth_curve(rng, frames, rng.uniform(15, 70))
    return np.asarray(np.exp(logarithm - logarithm.max() / 3).clip(0, 3))


def swaying(rng: Generator, backdrop: Image, size: Size, frames: int) -> Layer:
    """Part of the view bends in the wind. May paint trunks, slim as people, on `backdrop`."""
    for _ in range(rng.choice([0, 2, 6])):
        top, left = rng.integers(backdrop.shape[:2]) - (20, 0)
        trunk = backdrop[max(top, 0) : top + rng.integers(40, 160), left:][:, : rng.integers(4, 20)]
        trunk[:] = to_image(surface(rng, trunk.shape[:2]))
    reach, period, grain = (log_uniform(rng, *span) for span in ((1.5, 8), (8, 70), (8, 70)))
    return effects.sway(rng, random_region(rng, size), reach, period, grain, _gusts(rng, frames))


def branches(
    rng: Generator, size: Size, frames: int, photos: Sequence[Image]
) -> tuple[Layer, Layer]:
    """Leafy branches that swing over whatever lies behind them, and the same at rest."""
    leaf = log_uniform(rng, 2, 10)
    clumps = smooth_field(rng, size, leaf * rng.uniform(3, 8)) * rng.uniform(0.3, 1.2)
    density = smooth_field(rng, size, leaf) + clumps + 4 * random_region(rng, size, 1.5)
    alpha = to_image(500 * (density - rng.uniform(3.5, 5.2)))
    for start in rng.permutation(np.argwhere(alpha[::8, ::8]))[: rng.integers(12)]:
        bends = rng.normal(0, 12, 2) + rng.normal(0, 6, (5, 2))
        twig = (8 * start[::-1] + np.cumsum(bends, axis=0)).astype(np.int32)
        cv2.polylines(alpha, [twig], False, (255,), int(rng.integers(1, 4)), cv2.LINE_AA)
    colour = random_colour(rng) if rng.random() < 0.4 else rng.uniform((10, 25, 20), (90, 140, 190))
    shading = np.exp(rng.uniform(0.1, 0.7) * smooth_field(rng, size, leaf))
    material = shading[..., None] * colour
    if rng.random() < 0.4:
        material = np.sqrt(shading)[..., None] * photo_crop(rng, photos, size) * rng.uniform(0.4, 1)
    leaves = to_image(material.clip(0, 255) * (alpha[..., None] / 255))
    at_rest = np.asarray(cv2.merge([*cv2.split(leaves), alpha]), np.uint8)
    reach, period, grain = (log_uniform(rng, *span) for span in ((2, 16), (8, 300), (25, 160)))
    everywhere, gusts = np.ones(size, np.float32), _gusts(rng, frames)
    wind = effects.sway(rng, everywhere, reach, period, grain, gusts)
    flutter = effects.sway(rng, everywhere, rng.uniform(0, 2), 6, 2 * leaf + 2, gusts)

    def cover(frame: SyntheticFrame, sprite: Image) -> None:
        frame.ground_truth[composite(sprite, frame.image) > 127] = 0

    def swinging(frame: SyntheticFrame) -> None:
        flutter(tree := SyntheticFrame(frame.index, at_rest, frame.ground_truth))
        wind(tree)
        cover(frame, tree.image)

    return swinging, lambda frame: cover(frame, at_rest)


def sky(rng: Generator, backdrop: Image) -> None:
    """Paint a bright sky over part of `backdrop`, against which branches have the most contrast."""
    weight = random_region(rng, (backdrop.shape[0], backdrop.shape[1]), 20)[..., None]
    colour = rng.uniform(190, 270) - rng.uniform(0, 60) * np.arange(3) / 2
    backdrop[:] = to_image(backdrop + weight * (colour - backdrop))


def drifting_clouds(rng: Generator, size: Size, frames: int) -> Layer:
    """Clouds or steam, which drift over a part of the view that may be painted as a blue sky."""
    region = random_region(rng, size, 20)
    grain, speed = log_uniform(rng, 8, 40), log_uniform(rng, 0.05, 1.5)
    strip = size[0], size[1] + int(speed * frames) + 1
    billows = smooth_field(rng, strip, grain, 2) + 0.35 * smooth_field(rng, strip, grain / 3)
    opacity = np.clip(rng.uniform(0.3, 1.2) * billows + 0.3, 0, 1) * rng.uniform(0.3, 1)
    white = np.full((*size, 3), rng.uniform(200, 255), np.uint8)
    blue = np.full_like(white, np.multiply((250, 200, 160), rng.uniform(0.75, 1)))
    clear = region * np.float32(rng.random() < 0.7)

    def paint(frame: SyntheticFrame) -> None:
        cover = region * opacity[:, int(speed * frame.index) :][:, : size[1]]
        behind = cv2.blendLinear(blue, frame.image, clear, 1 - clear)
        frame.image = np.asarray(cv2.blendLinear(white, behind, cover, 1 - cover))

    return paint


def water(rng: Generator, backdrop: Image, size: Size, frames: int) -> Layer:
    """Standing ripples, or travelling waves with glints. May paint the water on `backdrop`."""
    region = random_region(rng, size) if rng.random() < 0.6 else np.ones(size, np.float32)
    if rng.random() < 0.6 and backdrop.shape[:2] == size:
        colour = rng.uniform(50, 170) * (1 + rng.uniform(0, 0.2) * np.array([1, 0.3, -1]))
        backdrop[:] = to_image(backdrop + 0.9 * region[..., None] * (colour - backdrop))
    spans = ((6, 55), (3, 40), (1.3, 9), (0.6, 8))
    contrast, period, grain, stretch = (log_uniform(rng, *span) for span in spans)
    if rng.random() < 0.35:
        return effects.ripples(rng, region, contrast, period, grain, stretch)
    # Two trains of waves that cross never repeat their pattern.
    tiles = [smooth_field(rng, size, grain * scale, stretch) for scale in (1, rng.uniform(1, 2.5))]
    velocities = rng.normal(0, 2.5 * grain / period, (2, 2)) * (stretch, 1)
    slow = rng.uniform(0, 0.6) * contrast, log_uniform(rng, 40, 400)
    patches = effects.ripples(rng, region, *slow, 8 * grain)
    glints, amplitude = rng.choice([0, 0, 3, 8]), 0.7 * contrast * region
    swell = np.sqrt(_gusts(rng, frames))

    def paint(frame: SyntheticFrame) -> None:
        first, second = map(shifted, tiles, velocities * frame.index)
        height = (first + second) * swell[frame.index]
        height += int(glints) * np.maximum(height - 2, 0)
        cv2.add(frame.image, cv2.merge([height * amplitude] * 3), frame.image, dtype=cv2.CV_8U)
        patches(frame)

    return paint


def weather(rng: Generator, frames: int) -> Layer:
    """Rain or snow, from the start or from later on."""
    length, thickness = rng.uniform(6, 22), 1
    if rng.random() < 0.4:
        length, thickness = rng.uniform(1, 4), int(rng.integers(2, 4))
    drops, opacity = log_uniform(rng, 0.2, 3), rng.uniform(0.25, 0.9)
    falling = effects.rain(random_seed(rng), drops, length, thickness, opacity)
    return during(rng.choice([0, 0, int(rng.integers(frames))]), frames, falling)


def obstacle(rng: Generator, backdrop: Image) -> Layer:
    """A post or a desk that objects pass behind. May paint it on `backdrop`."""
    height, width = backdrop.shape[:2]
    left, top = rng.integers(width), rng.integers(height // 2, height)
    post = np.s_[:, left : left + rng.integers(3, 20)]
    window = post if rng.random() < 0.5 else np.s_[top : top + rng.integers(8, 60), : left + 30]
    if rng.random() < 0.7:
        backdrop[window] = to_image(surface(rng, backdrop[window].shape[:2]))

    def paint(frame: SyntheticFrame) -> None:
        frame.image[window], frame.ground_truth[window] = backdrop[window], 0

    return paint
