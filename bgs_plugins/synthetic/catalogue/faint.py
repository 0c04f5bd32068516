"""Scenes whose objects are small, slow or still, and one that has only noise."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from .. import effects
from ..actors import Actor
from ..figures import Appearance, Figure, lump
from ..rendering import Layer
from . import cameras
from .scene import GROUND, HEIGHT, WARM_UP, WIDTH, Backdrop, Scene


def _lump(backdrop: Backdrop, height: int, length: int) -> Figure:
    return lump(backdrop.rng(10), (height, length), Appearance(colour=backdrop.cloth()))


def _creeping(backdrop: Backdrop) -> Scene:
    """Milestones: the animal, in view from the first frame, has moved by its own length."""
    length, speed, frames = 24, 0.1, 270
    path = [(0, 140, GROUND - 20), (frames, 140 + speed * frames, GROUND - 20)]
    layers: list[Layer] = [Actor(_lump(backdrop, 12, length), path), backdrop.noise()]
    return Scene(backdrop, frames, layers, (round(length / speed),))


def _tiny(backdrop: Backdrop) -> Scene:
    """At twice the usual size. Milestones: the animal sets out."""
    path = [(30, 200, 2 * GROUND - 40), (90, 320, 2 * GROUND - 60)]
    animal = Actor(_lump(backdrop, 5, 8), path)
    large = [cv2.resize(each, (2 * WIDTH, 2 * HEIGHT)) for each in backdrop.footage[:90]]
    footage = [np.asarray(each, np.uint8) for each in large]
    return Scene(replace(backdrop, footage=footage), 90, [animal, backdrop.noise()], (30,))


def _dropped_bag(backdrop: Backdrop) -> Scene:
    """Milestones: its owner has left the frame."""
    dropped, gone, frames = WARM_UP + 40, WARM_UP + 100, WARM_UP + 400
    owner = Actor(backdrop.person(), [(WARM_UP, -40, GROUND), (gone, 360, GROUND)])
    carried = [(WARM_UP, -30, GROUND - 22), (dropped - 3, 118, GROUND - 22)]
    bag = Actor(_lump(backdrop, 16, 20), [*carried, (dropped, 125, GROUND), (frames, 125, GROUND)])
    return Scene(backdrop, frames, [owner, bag, backdrop.noise()], (gone,))


def _night_road(backdrop: Backdrop, noise: float) -> Scene:
    """No object. Milestones: the end."""
    frames = 125
    layers = [effects.light(lambda _: 0.35), cameras.blotchy_noise(backdrop.seed, noise)]
    return Scene(backdrop, frames, layers, (frames,), camera=cameras.h264(crf=23, key_frames=250))


FAINT_SCENES: dict[str, Callable[[Backdrop], Scene]] = {
    "creeping-animal": _creeping,
    "tiny-animal": _tiny,
    "dropped-bag": _dropped_bag,
    "night-road": lambda backdrop: _night_road(backdrop, noise=7),
    "noisy-night-road": lambda backdrop: _night_road(backdrop, noise=20),
}
