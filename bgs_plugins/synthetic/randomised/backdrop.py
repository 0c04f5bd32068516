"""The still picture behind a random scene."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Image
from ..textures import (
    Size,
    log_uniform,
    photo_crop,
    random_colour,
    smooth_field,
    surface,
    tinted,
    to_image,
)


def random_backdrop(
    rng: Generator, size: Size, photos: Sequence[Image], is_plain: bool, is_cluttered: bool
) -> Image:
    """A collage, in part or in whole covered by clutter, a road, a floor, gravel or an arena."""
    backdrop = _collage(rng, size, photos)
    if is_cluttered:
        backdrop = dead_leaves(rng, backdrop, photos)
    elif rng.random() < 0.4:  # Small detail, as in a distant view.
        large = _collage(rng, (2 * size[0], 2 * size[1]), photos)
        backdrop = np.asarray(cv2.resize(large, size[::-1], interpolation=cv2.INTER_AREA))
    if is_plain or rng.random() < 0.08:
        level, tint = rng.uniform(*rng.choice([(25, 235), (100, 190)])), rng.choice([0, 0.04, 0.2])
        colour, grain = tinted(rng, level, tint), smooth_field(rng, size, log_uniform(rng, 1, 5))
        grain *= rng.choice([0, 0.02, 0.06, 0.01 if is_plain else 0.3])
        trace = rng.choice([0, 0.05, 0.15])
        ground = (1 - trace) * colour * (1 + grain[..., None]) + trace * backdrop
        horizon = int(max(0, rng.uniform(-0.4, 0.5) - 0.4 * is_plain) * size[0])
        backdrop[horizon:] = to_image(ground)[horizon:]
        _draw_lines(rng, backdrop)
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


def _collage(rng: Generator, size: Size, photos: Sequence[Image]) -> Image:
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
        # Most are asphalt, concrete or plaster.
        colour = tinted(rng, rng.uniform(70, 215), 0.06) if rng.random() < 0.6 else None
        cv2.copyTo(to_image(surface(rng, size, colour, photos)), plane, picture)
    _draw_lines(rng, picture)
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.8)))


def _draw_lines(rng: Generator, picture: Image) -> None:
    """Paint up to five straight lines, like kerbs and road markings."""
    for _ in range(rng.choice([0, 0, 2, 5])):
        start, end = (rng.uniform(-0.2, 1.2, (2, 2)) * picture.shape[1::-1]).astype(int).tolist()
        shade, thickness = (rng.uniform(0, 255),) * 3, int(log_uniform(rng, 1, 7))
        cv2.line(picture, start, end, shade, thickness, cv2.LINE_AA)


def _regraded(rng: Generator, picture: Image) -> Image:
    levels = (np.arange(256) / 255) ** log_uniform(rng, 0.45, 1.2)
    table = levels[:, None] * 255 * log_uniform(rng, 0.8, 1.5) * (1 + 0.06 * rng.standard_normal(3))
    graded = cv2.LUT(picture, table.clip(0, 255).astype(np.uint8)[None])
    if rng.random() < 0.3:
        graded = graded[..., rng.permutation(3)]
    return np.array(graded[:: rng.choice([1, -1]), :: rng.choice([1, -1])], order="C")
