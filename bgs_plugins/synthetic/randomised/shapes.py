"""The figures that only random scenes have: animals, bicycles, goods and carriages."""

from functools import cache

import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Image
from ..figures import POSES, Appearance, Canvas, Figure, drawing_size, rigid
from ..textures import Size, log_uniform, random_colour


def quadruped(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """A four-legged animal from the side, whose legs swing from pose to pose."""
    canvas_size = drawing_size(size)
    coat, head = (appearance.paint(rng, canvas_size) for _ in range(2))
    back, girth, leg = rng.uniform(0.35, 0.5), rng.uniform(0.14, 0.26), rng.uniform(0.04, 0.11)
    muzzle, facing = rng.uniform(0.1, 0.7), rng.choice([1, -1])

    @cache
    def pose(number: int) -> Image:
        canvas = Canvas(size)
        for hip, phase in ((0.2, 0), (0.24, 0.5), (0.6, 0.25), (0.64, 0.75)):
            swing = 0.1 * np.sin(2 * np.pi * (number / POSES + phase))
            canvas.limb(coat, [(hip, back), (hip + swing / 3, 0.75), (hip + swing, 0.97)], leg)
        canvas.limb(coat, [(0.12, back - 0.1), (0.02, back + 0.2)], 0.04)
        canvas.limb(coat, [(0.66, back - 0.05), (0.84, muzzle)], 0.8 * girth)
        canvas.oval(coat, 0.42, back, 0.33, girth)
        canvas.oval(head, 0.88, muzzle, 0.11, 0.09)
        return np.ascontiguousarray(canvas.finished()[:, ::facing])

    return Figure(size, pose)


def small_animal(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """A fish, a mouse, a bird or an insect from above, heading right. Its tail or wings beat."""
    canvas_size = drawing_size(size)
    body = appearance.paint(rng, canvas_size)
    trunk, tail, beat = rng.uniform(0.15, 0.45), rng.uniform(0.06, 0.3), rng.uniform(0, 0.35)
    has_wings = size[0] > 0.6 * size[1]

    @cache
    def pose(number: int) -> Image:
        canvas, tip = Canvas(size), 0.5 + beat * np.sin(2 * np.pi * number / POSES)
        canvas.polygon(body, [(0, tip), (0.7, 0.5 - tail), (0.7, 0.5 + tail)])
        canvas.oval(body, 1 - trunk, 0.5, trunk, 0.15 if has_wings else 0.4)
        if has_wings:
            canvas.limb(body, [(tip, tip / 4), (0.65, 0.5), (tip, 1 - tip / 4)], tail)
        return canvas.finished()

    return Figure(size, pose)


def block(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """A rectangle of one material: a box, a door, or a coat close to the lens."""
    return rigid(appearance.paint(rng, size))


def bicycle(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """Two thin wheels, and the tubes between them."""
    canvas, thickness = Canvas(size), rng.uniform(0.03, 0.09)
    material = appearance.paint(rng, canvas.size)
    for x in (0.21, 0.79):
        canvas.limb(material, _ring(20) * (0.19, 0.32) + (x, 0.64), thickness)
    tubes = [(0.79, 0.64), (0.68, 0.03), (0.7, 0.2), (0.45, 0.66), (0.21, 0.64), (0.38, 0.2)]
    canvas.limb(material, [*tubes, (0.7, 0.2)], thickness)
    return rigid(canvas.finished())


def product(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """A box, a disc, a nut or a ring, which may have labels or a hole."""
    canvas, outline = Canvas(size), _ring(rng.choice([4, 4, 4, 3, 6, 20, 20])) / 2
    canvas.polygon(appearance.paint(rng, canvas.size), 0.5 + outline)
    for _ in range(rng.choice([0, 0, 1, 2])):
        corner = rng.uniform(0.15, 0.5, 2)
        label = Appearance(flat=appearance.flat).paint(rng, canvas.size)
        canvas.box(label, *corner, *corner + rng.uniform(0.03, 0.35, 2))
    if rng.random() < 0.3:
        canvas.polygon(np.zeros_like(canvas.picture), 0.5 + outline * rng.uniform(0.35, 0.8))
    return rigid(canvas.finished())


def carriage(rng: Generator, size: Size, appearance: Appearance) -> Figure:
    """The side of a train, a bus or a lorry: bands of paint, and a row of windows."""
    canvas = Canvas(size)
    for top in (0, *rng.uniform(0.3, 0.9, rng.integers(3))):
        canvas.box(appearance.paint(rng, canvas.size), 0, top, 1, 1)
    glass, top = appearance.paint(rng, canvas.size, random_colour(rng)), rng.uniform(0.1, 0.4)
    pitch, share, tall = log_uniform(rng, 0.08, 0.4), *rng.uniform((0.3, 0.1), (0.85, 0.4))
    for left in np.arange(0.04, 1 - pitch, pitch):
        canvas.box(glass, left, top, left + share * pitch, top + tall)
    return rigid(canvas.finished())


def _ring(corners: int) -> Array:
    """A closed, regular polygon whose points reach from -1 to 1."""
    turn = (np.arange(corners + 1) + 0.5) * 2 * np.pi / corners
    ring = np.column_stack([np.cos(turn), np.sin(turn)])
    return np.asarray(ring / np.abs(ring).max())
