"""Random fields, colours and surfaces that backdrops, figures and effects are made of."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ..kernels.arrays import Array, Floats, Image

Size = tuple[int, int]  # (height, width)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number from `low` to `high`, each octave as likely as any other."""
    return float(low * (high / low) ** rng.random())


def to_image(values: Array) -> Image:
    """Round and clip to 8 bits."""
    return np.asarray(cv2.add(values, np.zeros_like(values), dtype=cv2.CV_8U), np.uint8)


def smooth_field(rng: Generator, size: Size, grain: float, stretch: float = 1.0) -> Floats:
    """(H, W) noise of deviation near 1, in lumps `grain` tall and `stretch` times as wide."""
    knots = (int(size[0] / grain) + 2, int(size[1] / (grain * stretch)) + 2)
    coarse = rng.standard_normal(knots, np.float32)
    return np.asarray(cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def smooth_curve(rng: Generator, frames: int, period: float) -> Floats:
    """(frames,) noise of deviation near 1, which changes course about every `period` frames."""
    knots = rng.standard_normal((1, int(frames / period) + 3), np.float32)
    curve = cv2.resize(knots, None, fx=max(period, 1), fy=1, interpolation=cv2.INTER_CUBIC)
    return np.asarray(curve[0, int(period) :][:frames], np.float32)


def random_colour(rng: Generator) -> Floats:
    """A BGR colour. As in streets and clothes, most are dull and many are dark."""
    brightness = rng.choice([rng.uniform(8, 60), rng.uniform(40, 180), rng.uniform(120, 250)])
    return tinted(rng, brightness, rng.choice([0.03, 0.1, 0.25, 0.6]))


def tinted(rng: Generator, level: float, saturation: float) -> Floats:
    """A BGR colour whose channels differ from the grey `level` by about the share `saturation`."""
    return np.asarray((level * (1 + saturation * rng.standard_normal(3))).clip(0, 255), np.float32)


def photo_crop(rng: Generator, photos: Sequence[Image], size: Size) -> Image:
    """A random part of one of `photos` at a random scale, resized to `size`."""
    photo = photos[int(rng.integers(len(photos)))]
    largest = min(photo.shape[0] / size[0], photo.shape[1] / size[1])
    zoom = log_uniform(rng, min(0.8, largest), min(4.0, largest))
    height, width = (max(1, int(side * zoom)) for side in size)
    top, left = rng.integers(photo.shape[0] - height + 1), rng.integers(photo.shape[1] - width + 1)
    return np.asarray(cv2.resize(photo[top : top + height, left : left + width], size[::-1]))


def surface(
    rng: Generator, size: Size, colour: Floats | None = None, photos: Sequence[Image] = ()
) -> Floats:
    """(H, W, 3) material around one colour: plain, grainy, striped, checked or from a photo."""
    colour = random_colour(rng) if colour is None else colour
    shading = 1 + log_uniform(rng, 0.01, 0.15) * smooth_field(rng, size, max(size) / 3 + 1)
    kind = rng.random()
    if kind < 0.25 and photos:
        crop = photo_crop(rng, photos, size).astype(np.float32)
        detail = crop - np.array(cv2.mean(crop)[:3], np.float32)
        return np.asarray(colour + detail * np.float32(log_uniform(rng, 0.2, 1.2)), np.float32)
    if kind < 0.38:
        y, x = np.ogrid[: size[0], : size[1]]
        pace = log_uniform(rng, 0.15, 1.5)
        waves = [np.sin((y * pace).astype(np.float32)), np.sin((x * pace).astype(np.float32))]
        pattern = waves[rng.integers(2)] if rng.random() < 0.5 else waves[0] * waves[1]
        shading *= 1 + log_uniform(rng, 0.05, 0.6) * np.clip(3 * pattern, -1, 1)
    elif kind < 0.85:
        grain = smooth_field(rng, size, log_uniform(rng, 1.5, 8), log_uniform(rng, 0.5, 2))
        shading *= 1 + log_uniform(rng, 0.01, 0.25) * grain
    return np.asarray(cv2.merge([shading * level for level in colour]), np.float32)
