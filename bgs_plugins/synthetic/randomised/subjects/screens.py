"""Slides, signs and displays, whose content changes at once."""

from itertools import pairwise
from string import ascii_letters, digits

import cv2
import numpy as np

from ....kernels.arrays import Array, Image
from ...figures import Appearance, rigid
from ...textures import Size, log_uniform, random_colour
from ..objects import Objects
from ..paths import Track

_CHARACTERS = list(ascii_letters + digits + " " * 12)


def screen(scene: Objects) -> None:
    """A page over part or all of the view. New content is foreground, and old content a ghost."""
    rng, frames = scene.rng, scene.frames
    tall, wide = (rng.uniform(0.35, 1.7, 2).clip(max=1) * scene.size).astype(int).tolist()
    top, left = rng.integers(np.subtract(scene.size, (tall, wide)) + 1)
    page = rng.uniform(225, 255) * np.ones(3) if rng.random() < 0.5 else random_colour(rng)
    scene.backdrop[top : top + tall, left : left + wide] = page
    middle = np.array([left + wide / 2, top + tall / 2])
    ink, pitch = scene.contrasting(middle, 90), log_uniform(rng, 10, 40)
    changes = np.cumsum(rng.uniform(0.6, 1.4, 12) * rng.uniform(frames / 8, frames / 2)).astype(int)
    for first, end in pairwise([0, *changes[changes < frames], frames]):
        slide = rigid(_slide(scene, (tall, wide), page, ink, pitch))
        scene.follow(slide, Track(int(first), np.tile(middle, (end - first, 1))))


def _slide(scene: Objects, size: Size, page: Array, ink: Array, pitch: float) -> Image:
    """(H, W, 4): lines of text, and pictures or bars, on a page that is otherwise transparent."""
    rng, text, weight = scene.rng, np.zeros(size, np.uint8), 1 + int(pitch) % 2
    for y in np.arange(1.2 * pitch, size[0] * rng.uniform(0.4, 1.2), pitch):
        line = "".join(rng.choice(_CHARACTERS, int(rng.uniform(1, 3) * size[1] / pitch)))
        cv2.putText(text, line, (8, int(y)), cv2.FONT_HERSHEY_SIMPLEX, pitch / 42, (255,), weight)
    # Strokes are thinner than the network's pixels, so a rim of the page belongs to the text.
    alpha = (cv2.dilate(text, np.ones((3, 3), np.uint8)) > 80)[..., None]
    slide = np.dstack([page + (ink - page) * (text[..., None] / 255), np.full(size, 255)]) * alpha
    for _ in range(rng.choice([0, 0, 0, 1, 2, 4])):
        top, left = (rng.uniform(-0.2, 0.8, 2).clip(0) * size).astype(int)
        part = slide[top:, left:][: rng.integers(6, 2 * size[0]), : rng.integers(6, size[1])]
        look = scene.detailed if rng.random() < 0.4 else Appearance(flat=True)
        part[:] = look.paint(rng, part.shape[:2])
    return np.asarray(slide, np.uint8)
