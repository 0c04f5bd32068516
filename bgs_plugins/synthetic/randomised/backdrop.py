"""The still picture behind a random scene."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Image
from ..backdrops import collage, draw_lines
from ..textures import (
    Size,
    log_uniform,
    photo_crop,
    random_colour,
    smooth_field,
    to_image,
)


def random_backdrop(
    rng: Generator, size: Size, photos: Sequence[Image], is_plain: bool, is_cluttered: bool
) -> Image:
    """A collage, in part or in whole covered by clutter, a road, a floor, gravel or an arena."""
    backdrop = collage(rng, size, photos)
    if is_cluttered:
        backdrop = dead_leaves(rng, backdrop, photos)
    elif rng.random() < 0.4:  # Small detail, as in a distant view.
        large = collage(rng, (2 * size[0], 2 * size[1]), photos)
        backdrop = np.asarray(cv2.resize(large, size[::-1], interpolation=cv2.INTER_AREA))
    if is_plain or rng.random() < 0.08:
        colour = rng.uniform(*rng.choice([(25, 235), (100, 190)])) * (
            1 + rng.choice([0, 0.04, 0.2]) * rng.standard_normal(3)
        )
        grain = rng.choice([0, 0.02, 0.06, 0.01 if is_plain else 0.3]) * smooth_field(
            rng, size, log_uniform(rng, 1, 5)
        )
        trace = rng.choice([0, 0.05, 0.15])
        ground = (1 - trace) * colour * (1 + grain[..., None]) + trace * backdrop
        horizon = int(max(0, rng.uniform(-0.4, 0.5) - 0.4 * is_plain) * size[0])
        backdrop[horizon:] = to_image(ground)[horizon:]
        draw_lines(rng, backdrop)
    return backdrop


def dead_leaves(rng: Generator, backdrop: Image, photos: Sequence[Image]) -> Image:
    """`backdrop` under overlapping shapes of all sizes, like flowers, stones or machinery.

    Their outlines are as sharp as an object's, so outlines alone cannot tell it from a ghost.
    """
    size = (backdrop.shape[0], backdrop.shape[1])
    count, smallest = round(log_uniform(rng, 100, 3000)), log_uniform(rng, 1.5, 6)
    palette = np.array([random_colour(rng) for _ in range(rng.integers(2, 9))])
    colours = rng.choice(palette, count) * np.exp(rng.normal(0, 0.3, (count, 1)))
    radii = np.minimum(smallest / rng.uniform(0.002, 1, count) ** 0.5, 35)
    axes = 2 * radii[:, None] * rng.uniform(0.3, 1.3, (count, 2))
    centres, angles = rng.random((count, 2)) * size[::-1], rng.uniform(0, 180, count)
    covered, are_boxes = backdrop.copy(), rng.random() < 0.4
    angles = rng.normal(0, 10) + 90 * np.round(angles / 90) if are_boxes else angles
    boxes = zip(centres.tolist(), axes.tolist(), angles.tolist(), strict=True)
    for box, colour in zip(boxes, colours.tolist(), strict=True):
        if are_boxes:
            cv2.fillConvexPoly(covered, cv2.boxPoints(box).astype(np.int32), colour)
        else:
            cv2.ellipse(covered, box, colour, -1)
    detail = photo_crop(rng, photos, size).mean(axis=2, keepdims=True, dtype=np.float32) + 30
    shaded = to_image(covered * (detail / detail.mean()) ** rng.uniform(0.2, 1))
    return np.asarray(cv2.GaussianBlur(shaded, (3, 3), rng.uniform(0.4, 0.9)))
