"""Small things that wander, swarm or creep."""

import cv2
import numpy as np

from ...actors import rotation
from ...figures import Appearance, lump
from ...textures import log_uniform, to_image
from ..objects import Objects
from ..paths import Track, wandering
from ..shapes import product, small_animal


def arena(scene: Objects) -> None:
    """Fish, mice or insects from above, all of one kind."""
    rng, length = scene.rng, round(log_uniform(scene.rng, 7, 60))
    size = max(3, round(length * log_uniform(rng, 0.15, 0.6))), length
    look = Appearance(scene.photos, scene.contrasting(scene.place(), 35), rng.random() < 0.7)
    figure, opacity = small_animal(rng, size, look), min(rng.uniform(0.7, 1.3), 1)
    for _ in range(rng.integers(1, 3 + 200 // length)):
        speed, eagerness = log_uniform(rng, 0.06, 1 + length / 4), rng.uniform(0, 1.5)
        track, heading = wandering(rng, scene.size, length, scene.frames, speed, eagerness)
        scene.follow(figure, track, opacity=opacity, transform=rotation(heading))


def swarm(scene: Objects) -> None:
    """Tens of small, fast things, blurred or translucent: bats, birds, insects, fish or balls."""
    rng, length = scene.rng, round(log_uniform(scene.rng, 6, 22))
    draw = small_animal if rng.random() < 0.75 else product
    size = max(4, round(length * rng.uniform(0.35, 1.1))), length
    looks = [Appearance(colour=scene.contrasting(scene.place(), 35), plain=True) for _ in range(3)]
    figures = [draw(rng, size, look) for look in looks[: rng.choice([1, 1, 3])]]
    pace, exposure = log_uniform(rng, 0.7, 1.5 * length), rng.choice([0, rng.random()])
    for number in range(round(log_uniform(rng, 4, 45))):
        speed = pace * rng.uniform(0.5, 1.5)
        track, heading = wandering(rng, scene.size, length, scene.frames, speed, rng.uniform(1, 6))
        smear = 1 + exposure * speed / length  # Motion blur draws it out, and thins it.
        shape = rotation(heading) * (smear, 1) * rng.uniform(0.7, 1.3)
        opacity = min(rng.uniform(0.6, 1.4) / smear**0.5, 1)
        scene.follow(figures[number % len(figures)], track, opacity=opacity, transform=shape)


def creeping_or_tiny(scene: Objects) -> None:
    """Animals that take hundreds of frames to move by their length, or that are a few pixels."""
    rng = scene.rng
    for _ in range(rng.integers(3, 9)):
        is_tiny, place = rng.random() < 0.45, scene.place()
        length = log_uniform(rng, 4, 11) if is_tiny else log_uniform(rng, 10, 50)
        speed = log_uniform(rng, 0.15, 2.5) if is_tiny else log_uniform(rng, 0.03, 0.3)
        size = max(3, round(length * rng.uniform(0.35, 0.9))), round(length)
        look = Appearance(scene.photos, scene.contrasting(place, 30), rng.random() < 0.3)
        first = int(rng.integers(scene.frames // 2)) * (rng.random() < (0.7 if is_tiny else 0.15))
        way = rotation(rng.uniform(0, 2 * np.pi))[0]
        points = place + np.outer(np.arange(scene.frames - first), speed * way)
        scene.follow(lump(rng, size, look), Track(first, points))


def camouflaged(scene: Objects) -> None:
    """Animals that creep from the first frame on, about as bright as the detail behind them."""
    rng = scene.rng
    # The backdrop gets vivid colours, amid which a dull animal differs in hue alone.
    luma = scene.backdrop.mean(axis=2, keepdims=True)
    hues = (scene.backdrop - luma)[..., rng.permutation(3)]
    scene.backdrop[:] = to_image(luma + hues * min(rng.uniform(8, 45) / (hues.std() + 1), 4))
    detail = cv2.blur(np.abs(cv2.Laplacian(scene.backdrop, cv2.CV_32F)).mean(axis=2), (15, 15))
    for _ in range(rng.integers(8, 20)):
        place = max(
            (scene.place() for _ in range(4)), key=lambda at: detail[int(at[1]), int(at[0])]
        )
        length = log_uniform(rng, 16, 36)
        size = round(length * rng.uniform(0.3, 0.7)), round(length)
        grey = scene.behind(place).mean() + rng.normal(0, 18) + rng.normal(0, 6, 3)
        colour = grey.astype(np.float32).clip(0, 255) if rng.random() < 0.6 else scene.tinted(place)
        heading = rng.choice([0, np.pi]) + rng.normal(0, 0.5)
        way = log_uniform(rng, 0.05, 0.2) * rotation(heading)[0]
        points = place + np.outer(np.arange(scene.frames), way)
        scene.follow(lump(rng, size, Appearance(colour=colour)), Track(0, points))
