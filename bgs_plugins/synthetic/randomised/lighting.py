"""The changes of illumination in a random scene: sun and cloud, lamps, headlights and exposure."""

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Floats, Image
from .. import effects
from ..rendering import Layer, SyntheticFrame, shifted
from ..textures import Size, log_uniform, smooth_curve, smooth_field
from .scenery import random_region

_LEAST_TEXTURE = 1.0  # Grey levels. Less is lost in a good camera's noise.


def local_lighting(
    rng: Generator, backdrop: Image, frames: int, sun: float, surfaces: float, lamp: float
) -> list[Layer]:
    """Light that changes over part of a fixed camera's view, given each kind's probability."""
    size = (backdrop.shape[0], backdrop.shape[1])
    layers = []
    if rng.random() < sun:
        layers.append(_sun(rng, backdrop, frames))
    if rng.random() < surfaces:
        layers.append(_surfaces(rng, backdrop, frames))
    if rng.random() < 0.06:
        layers.append(_creeping_shade(rng, backdrop))
    if rng.random() < lamp:
        layers += _lamp(rng, backdrop, frames)
    if rng.random() < 0.07:
        layers.append(effects.clouds(rng, size, rng.uniform(0.15, 0.55), log_uniform(rng, 0.5, 8)))
    if rng.random() < 0.04:
        layers += [effects.light(lambda _: 0.45), _headlights(rng, size, frames)]
    return layers


def global_lighting(rng: Generator, frames: int, is_noisy: bool) -> list[Layer]:
    """Exposure, white balance and contrast that step, drift, hunt or flicker."""
    layers = []
    if rng.random() < 0.28:
        gain = np.exp(rng.choice([0.08, 0.4]) * rng.normal() + 0.03 * rng.standard_normal(3))
        course = _switching(rng, frames, log_uniform(rng, 1, 40))
        if rng.random() < 0.3:
            course = 0.5 * smooth_curve(rng, frames, log_uniform(rng, 1, 15))
        layers.append(effects.light(lambda index: (gain ** course[index]).tolist()))
    if rng.random() < 0.07:
        gamma = np.exp(rng.normal(0, 0.3) * _switching(rng, frames, log_uniform(rng, 1, 40)))
        layers.append(effects.tone_curve(lambda index, grey: 255 * (grey / 255) ** gamma[index]))
    # Night, haze or a thermal camera. With heavy noise as well, there is little left to learn from.
    if rng.random() < (0.06 if is_noisy else 0.14):
        contrast = log_uniform(rng, 0.2, 0.7)
        black = rng.choice([0, rng.uniform(0, 1 - contrast)])
        layers.append(effects.tone_curve(lambda _, grey: 255 * black + contrast * grey))
    return layers


def _light(pattern: Floats, strength: Array, warmth: float) -> Layer:
    """Light on (H, W) `pattern`, with a `strength` for each frame."""
    return effects.patchy_light(pattern, strength.item, (1 - warmth, 1, 1 + warmth))


def _switching(rng: Generator, frames: int, ramp: float) -> Array:
    """(frames,) from 0 to 1: on, or on and off again, over `ramp` frames each time."""
    on = rng.uniform(3, 0.6 * frames)
    off = on + ramp + rng.uniform(10, frames)
    return np.interp(np.arange(frames), (on, on + ramp, off, off + ramp), (0, 1, 1, 0))


def _sun(rng: Generator, backdrop: Image, frames: int) -> Layer:
    """The sun comes and goes, so that what it reaches changes and what lies in shade does not."""
    size = (backdrop.shape[0], backdrop.shape[1])
    pattern = random_region(rng, size, log_uniform(rng, 0.5, 4))
    if rng.random() < 0.6:
        luma = cv2.blur(backdrop[..., 1], (3, 3)).astype(np.float32)
        bright = np.clip((luma - luma.mean()) / rng.uniform(20, 90) + 0.5, 0, 1)
        pattern = bright * (0.5 + pattern / 2)
    if rng.random() < 0.5:
        pattern = pattern * (1 - _patches(rng, backdrop, rng.uniform(0.3, 1.5)))
    course = _switching(rng, frames, log_uniform(rng, 3, 50))
    course = course if rng.random() < 0.5 else 1 - course
    return _light(pattern, rng.uniform(-0.65, 0.9) * course, rng.uniform(-0.05, 0.25))


def _surfaces(rng: Generator, backdrop: Image, frames: int) -> Layer:
    """Whole surfaces change their brightness, as the sky, a window or a screen does.

    The change ends at edges that the background has too. It may be the rest that changes.
    """
    luma = cv2.medianBlur(cv2.cvtColor(backdrop, cv2.COLOR_BGR2GRAY), int(rng.choice([3, 5, 9])))
    _, bright = cv2.threshold(luma, 0, 1, cv2.THRESH_OTSU)
    if rng.random() < 0.4:
        bright = (luma >= luma.max() - rng.uniform(25, 60)).astype(np.uint8)
    pattern = cv2.blur(bright.astype(np.float32), (2, 2))
    pattern = np.asarray(pattern if rng.random() < 0.5 else 1 - pattern, np.float32)
    course = _switching(rng, frames, log_uniform(rng, 2, 80))
    return _light(pattern, rng.uniform(-0.6, 0.6) * course, rng.normal(0, 0.12))


def _creeping_shade(rng: Generator, backdrop: Image) -> Layer:
    """The shadows of buildings and trees, which creep as the sun moves."""
    pattern, depth = _patches(rng, backdrop, rng.uniform(0, 1)), rng.uniform(0.2, 0.65)
    velocity = rng.normal(0, log_uniform(rng, 0.02, 0.2), 2)

    def paint(frame: SyntheticFrame) -> None:
        moved = shifted(pattern, velocity * frame.index)
        effects.patchy_light(moved, lambda _: -depth, (0.9, 1, 1.05))(frame)

    return paint


def _patches(rng: Generator, backdrop: Image, threshold: float) -> Floats:
    """(H, W) weights: ragged or straight-sided patches with sharp edges.

    Each holds some of the backdrop's texture. Without that, it could as well be a flat object.
    """
    size = (backdrop.shape[0], backdrop.shape[1])
    if rng.random() < 0.5:
        field = smooth_field(rng, size, log_uniform(rng, 7, 90), log_uniform(rng, 0.7, 4))
        ragged = field + rng.uniform(0, 0.3) * smooth_field(rng, size, 4) > threshold
        patches = ragged.astype(np.float32)
    else:
        patches = np.zeros(size, np.float32)
        for _ in range(rng.integers(2, 7)):
            centre, sides = rng.random(2) * size[::-1], rng.uniform(0.2, 0.85, 2) ** 2 * size[::-1]
            angle = rng.choice([0, rng.uniform(0, 180)])
            corners = cv2.boxPoints((centre.tolist(), sides.tolist(), angle))
            cv2.fillConvexPoly(patches, corners.astype(np.int32), (1,))
    texture = cv2.absdiff(cv2.blur(backdrop, (2, 2)), cv2.blur(backdrop, (8, 8)))[..., 1]
    pieces = np.asarray(cv2.connectedComponents(patches.astype(np.uint8))[1], np.int32)
    patches *= (np.bincount(pieces.ravel(), texture.ravel() - _LEAST_TEXTURE) > 0)[pieces]
    return np.asarray(cv2.GaussianBlur(patches, (0, 0), log_uniform(rng, 0.4, 3)), np.float32)


def _lamp(rng: Generator, backdrop: Image, frames: int) -> list[Layer]:
    """A lamp or a floodlight is switched, and lights sharp-edged patches or a pool."""
    size = (backdrop.shape[0], backdrop.shape[1])
    pattern = _patches(rng, backdrop, rng.uniform(-0.5, 1.5))
    if rng.random() < 0.3:  # Through leaves or railings.
        pattern = np.abs(pattern - _patches(rng, backdrop, rng.uniform(0.5, 1.8)))
    if rng.random() < 0.6:
        pattern = pattern * (rng.uniform(0, 0.6) + random_region(rng, size, 0.6))
    if rng.random() < 0.15:
        pattern = random_region(rng, size, log_uniform(rng, 0.5, 5))
    strength, warmth = log_uniform(rng, 0.5, 6), rng.uniform(-0.15, 0.35)
    course = _switching(rng, frames, rng.choice([0.01, 0.01, 3, 8]))
    course = course if rng.random() < 0.7 else 1 - course
    ambient = min(1, rng.uniform(0.9, 2) / (1 + strength))
    return [effects.light(lambda _: ambient), _light(pattern, strength * course, warmth)]


def _headlights(rng: Generator, size: Size, frames: int) -> Layer:
    """A soft pool of light that sweeps over the scene."""
    rows, columns = (np.linspace(-1, 1, side, dtype=np.float32) for side in size)
    x, y = (smooth_curve(rng, frames, rng.uniform(15, 50)) * reach for reach in (1.3, 0.5))
    width, strength = rng.uniform(0.2, 0.6), rng.uniform(0.6, 2.5)

    def paint(frame: SyntheticFrame) -> None:
        across = np.exp(-(((columns - x[frame.index]) / (1.5 * width)) ** 4))
        down = np.exp(-(((rows - y[frame.index]) / width) ** 2))
        effects.patchy_light(np.outer(down, across), lambda _: strength)(frame)

    return paint
