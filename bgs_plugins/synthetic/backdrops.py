"""A drawn picture for scenes to play against."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from ..kernels.arrays import Image
from .textures import Size, smooth_field, to_image


def street(rng: Generator, size: Size) -> Image:
    """A drawn street, which needs no photo: houses, trees, a pavement and, below 0.68, a road."""
    height, width = size
    unit = height / 240
    picture = np.empty((height, width, 3), np.float32)

    def box(left: float, top: float, right: float, bottom: float, colour: Sequence[float]) -> None:
        picture[
            int(top * height) : int(bottom * height), int(left * width) : int(right * width)
        ] = colour

    box(0, 0, 1, 0.5, (226, 200, 168))
    walls = [(88, 104, 160), (150, 178, 196), (140, 140, 132), (104, 140, 176), (172, 164, 150)]
    party_walls = np.arange(1, 6) / 6 + rng.uniform(-0.03, 0.03, 5)
    for house, (left, right) in enumerate(pairwise([0, *party_walls, 1])):
        top = rng.uniform(0.04, 0.2)
        box(left, top, right, 0.5, walls[house % len(walls)])
        box(left, top, right, top + 0.02, (58, 60, 72))
        for y in np.arange(top + 0.05, 0.42, 0.09):
            for x in np.arange(left + 0.02, right - 0.035, 0.048):
                box(x - 0.003, y - 0.005, x + 0.027, y + 0.06, (205, 210, 212))
                glass = np.multiply((104, 84, 66), rng.uniform(0.6, 1.3))
                box(x, y, x + 0.024, y + 0.055, glass.tolist())
    box(0, 0.5, 1, 0.68, (150, 158, 164))
    for x in np.arange(0, 1, 0.07):
        box(x, 0.5, x + 0.004, 0.68, (122, 130, 136))
    box(0, 0.665, 1, 0.68, (190, 194, 196))
    box(0, 0.68, 1, 1, (104, 100, 98))
    for x in np.arange(0.03, 1, 0.17):
        box(x, 0.84, x + 0.09, 0.855, (214, 218, 218))
    leaves = smooth_field(rng, size, 2.5 * unit + 1)
    for x in (rng.uniform(0.1, 0.25), rng.uniform(0.7, 0.9)):
        box(x - 0.007, 0.36, x + 0.007, 0.54, (44, 62, 84))
        rows, columns = np.ogrid[:height, :width]
        crown = np.hypot(rows - 0.29 * height, columns - x * width) < unit * (28 + 3 * leaves)
        picture[crown] = (1 + 0.28 * leaves[crown, None]) * (58, 116, 72)
    wear = 0.03 * smooth_field(rng, size, 1.5 * unit + 1)
    wear += 0.03 * smooth_field(rng, size, height / 6 + 1)
    return to_image(cv2.GaussianBlur(picture * (1 + wear[..., None]), (0, 0), 0.6))
