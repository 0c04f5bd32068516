"""Still pictures for scenes to play against."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from ..kernels.arrays import Floats, Image
from .textures import Size, log_uniform, photo_crop, smooth_field, surface, to_image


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
    for house, (left, right) in enumerate(
        pairwise([0, *np.arange(1, 6) / 6 + rng.uniform(-0.03, 0.03, 5), 1])
    ):
        top = rng.uniform(0.04, 0.2)
        box(left, top, right, 0.5, walls[house % len(walls)])
        box(left, top, right, top + 0.02, (58, 60, 72))
        for y in np.arange(top + 0.05, 0.42, 0.09):
            for x in np.arange(left + 0.02, right - 0.035, 0.048):
                box(x - 0.003, y - 0.005, x + 0.027, y + 0.06, (205, 210, 212))
                box(
                    x,
                    y,
                    x + 0.024,
                    y + 0.055,
                    np.multiply((104, 84, 66), rng.uniform(0.6, 1.3)).tolist(),
                )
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
    wear = 0.03 * smooth_field(rng, size, 1.5 * unit + 1) + 0.03 * smooth_field(
        rng, size, height / 6 + 1
    )
    return to_image(cv2.GaussianBlur(picture * (1 + wear[..., None]), (0, 0), 0.6))


def collage(rng: Generator, size: Size, photos: Sequence[Image]) -> Image:
    """A backdrop for training: part of a photo, regraded, with floors, walls and lines over it.

    Photos alone seldom hold the plain surfaces and straight edges that fixed cameras look at.
    """
    picture = _regraded(rng, photo_crop(rng, photos, size))
    reach = max(size)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        plane = np.zeros(size, np.uint8)
        centre = (rng.uniform(0, size[1]), rng.uniform(0.2, 1.2) * size[0])
        sides = (rng.uniform(0.3, 2.5) * reach, rng.uniform(0.2, 1.2) * reach)
        angle = rng.choice([0, 90, rng.uniform(0, 180)])
        cv2.fillConvexPoly(plane, cv2.boxPoints((centre, sides, angle)).astype(np.int32), (255,))
        colour: Floats | None = None
        if rng.random() < 0.6:  # Asphalt, concrete or plaster.
            colour = (rng.uniform(70, 215) * (1 + 0.06 * rng.standard_normal(3))).astype(np.float32)
        cv2.copyTo(to_image(surface(rng, size, colour, photos)), plane, picture)
    draw_lines(rng, picture)
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.8)))


def draw_lines(rng: Generator, picture: Image) -> None:
    """Paint up to five straight lines, like kerbs and road markings."""
    for _ in range(rng.choice([0, 0, 2, 5])):
        start, end = (rng.uniform(-0.2, 1.2, 2) * picture.shape[1::-1] for _ in range(2))
        shade = (rng.uniform(0, 255),) * 3
        thickness = int(log_uniform(rng, 1, 7))
        cv2.line(
            picture,
            start.astype(int).tolist(),
            end.astype(int).tolist(),
            shade,
            thickness,
            cv2.LINE_AA,
        )


def _regraded(rng: Generator, picture: Image) -> Image:
    levels = (np.arange(256) / 255) ** log_uniform(rng, 0.45, 1.2)
    table = levels[:, None] * 255 * log_uniform(rng, 0.8, 1.5) * (1 + 0.06 * rng.standard_normal(3))
    graded = cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[None])
    if rng.random() < 0.3:
        graded = graded[..., rng.permutation(3)]
    return np.array(graded[:: rng.choice([1, -1]), :: rng.choice([1, -1])], order="C")
