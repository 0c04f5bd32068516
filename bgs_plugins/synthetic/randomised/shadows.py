"""The shadows in a random scene."""

import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array
from ..actors import Shadow, rotation
from ..textures import log_uniform


def _shade(rng: Generator, darkest: float, lightest: float) -> tuple[float, float, float]:
    left = rng.uniform(darkest, lightest)
    blue = 1 + (1 - left) * rng.uniform(-0.15, 0.4)  # Shadows are lit by the sky.
    return left * blue, left, left / blue ** rng.uniform(0.3, 1.3)


def random_sun(rng: Generator) -> Shadow:
    """The shadow that every upright figure of a scene casts."""
    if rng.random() < 0.3:  # On a wall behind.
        offset = rng.uniform(-0.45, 0.45), rng.uniform(-0.05, 0.2)
        return Shadow(_shade(rng, 0.45, 0.92), (0, -1), offset, log_uniform(rng, 0.7, 8))
    tip = np.array([rng.uniform(-1.3, 1.3), rng.choice([-1, 1]) * rng.uniform(0.1, 0.8)])
    if rng.random() < 0.5:  # A low sun casts long, hard shadows.
        long = tip * rng.uniform(1, 2)
        return Shadow(_shade(rng, 0.2, 0.6), (long[0], long[1]), (0, -0.02), rng.uniform(0.5, 1.5))
    return Shadow(_shade(rng, 0.3, 0.88), (tip[0], tip[1]), (0, -0.02), log_uniform(rng, 0.6, 4))


def low_sun(rng: Generator) -> Shadow:
    """A hard shadow that reaches far to one side."""
    right, down = rng.choice([-1, 1], 2) * rng.uniform((0.9, 0.12), (2.4, 0.5))
    return Shadow(_shade(rng, 0.25, 0.7), (right, down), (0, -0.02), rng.uniform(0.5, 2))


def sun_on_road(rng: Generator) -> tuple[Array, Shadow]:
    """Where a vehicle's shadow falls, and how dark it is. The road under it gets little light."""
    reach, bearing = log_uniform(rng, 0.25, 1.8), rng.uniform(0, 2 * np.pi)
    light = _shade(rng, 0.03, rng.choice([0.2, 0.2, 0.5]) if reach < 1.2 else 0.5)
    return reach * rotation(bearing)[0], Shadow(light, (0, -1), softness=log_uniform(rng, 0.5, 2.2))


def contact_shadow(rng: Generator) -> Shadow:
    """The short shadow of something that lies on the ground, seen from above."""
    right, down = rng.normal(0, 0.12, 2)
    return Shadow(_shade(rng, 0.3, 0.85), (0, -1), (right, down), log_uniform(rng, 0.6, 3))
