"""People, vehicles and things that each go their own way."""

import numpy as np

from ...actors import Actor
from ...figures import lump
from ...textures import log_uniform, smooth_curve
from ..objects import Objects
from ..paths import Track, coming_or_going, random_track
from ..shapes import block


def passers_by(scene: Objects) -> None:
    """A few objects that pass, stop, leave, creep or appear."""
    rng = scene.rng
    scale = log_uniform(rng, 12, 140) if rng.random() < 0.6 else log_uniform(rng, 60, 200)
    count = rng.choice([1, 1, 2, 2, 3]) + (scale < 50) * rng.integers(6) + scene.frames // 120
    for _ in range(count):
        height, place = max(7, round(scale * log_uniform(rng, 0.6, 1.5))), scene.place()
        # Something small that stays amid swaying leaves is nearly always one of them.
        may_stop = not scene.has_foliage or height > 70
        track = random_track(rng, place, height, scene.size, scene.frames, may_stop)
        bends = rng.random() < 0.35 and track.labelled_from == track.first > 0
        scene.add(height, track, place, bends * log_uniform(rng, 0.005, 0.06))


def exchanged_objects(scene: Objects) -> None:
    """Still objects that come or go. Only their outlines tell the ghosts among them."""
    rng, scale = scene.rng, log_uniform(scene.rng, 20, 120)
    for _ in range(rng.integers(3, 6 + int(300 / scale))):
        place, moment = scene.place(), round(log_uniform(rng, 4, 0.6 * scene.frames))
        track = coming_or_going(rng, place, moment, scene.frames)
        scene.add(round(scale * log_uniform(rng, 0.6, 1.5)), track, place, 0)


def close_object(scene: Objects) -> None:
    """Something that comes to cover much of the view."""
    rng, (height, width) = scene.rng, scene.size
    size = round(height * rng.uniform(0.7, 1.4)), round(width * rng.uniform(0.4, 1.2))
    figure = (block if rng.random() < 0.6 else lump)(rng, size, scene.appearance(scene.place()))
    enters, takes = rng.uniform(2, scene.frames / 2), rng.uniform(4, 25)
    times = np.cumsum([enters, takes, log_uniform(rng, 10, scene.frames), takes])
    inside = rng.uniform(0.2, 0.6) * size[1]
    x = np.array([-size[1] / 2 - 1, inside, inside + rng.normal(0, 5), -size[1] / 2 - 1])
    x = x if rng.random() < 0.5 else width - x
    y = height + rng.uniform(0, 30) + rng.normal(0, 3, 4)
    scene.figures.append(Actor(figure, np.column_stack([times, x, y])))


def followed_object(scene: Objects) -> None:
    """Something that the camera keeps near the middle of the frame from the start."""
    assert scene.camera is not None
    rng, height = scene.rng, round(log_uniform(scene.rng, 40, 170))
    place = scene.place(0.35)
    drift = np.column_stack([smooth_curve(rng, scene.frames, 25) * s for s in (14, 5)])
    in_frame = np.column_stack([place + drift, np.ones(scene.frames)])
    points = np.einsum("nij,nj->ni", np.linalg.inv(scene.camera), in_frame)[:, :2]
    scene.add(height, Track(0, points), place, rng.uniform(0.02, 0.15))
