"""People, vehicles and things that each go their own way."""

import cv2
import numpy as np

from ...actors import Actor
from ...figures import lump
from ...textures import log_uniform, smooth_curve
from ..objects import Objects
from ..paths import Track, coming_or_going, random_track
from ..props import paint_still_objects, sudden_patch
from ..shadows import low_sun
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


def long_shadows(scene: Objects) -> None:
    """Objects under a low sun, often with reflections, and shadows cast from outside the view."""
    rng = scene.rng
    scene.sun = low_sun(rng)
    if rng.random() < 0.6:
        passers_by(scene)
        scene.outlines, scene.figures = scene.figures, []
    scene.reflection = rng.uniform(0.1, 0.4) * (rng.random() < 0.5)
    passers_by(scene)


def exchanged_objects(scene: Objects) -> None:
    """Still objects that come or go. Only their outlines tell the ghosts among them."""
    rng, scale = scene.rng, log_uniform(scene.rng, 20, 120)
    for _ in range(rng.integers(3, 6 + int(300 / scale))):
        place, moment = scene.place(), round(log_uniform(rng, 4, 0.6 * scene.frames))
        track = coming_or_going(rng, place, moment, scene.frames)
        scene.add(round(scale * log_uniform(rng, 0.6, 1.5)), track, place, 0)


def leaving_objects(scene: Objects) -> None:
    """Large objects that are in the first frame, often at its edge, and leave slowly.

    They long overlap their own ghosts. What they uncover may look more like an object than they do.
    """
    rng, time = scene.rng, np.arange(scene.frames)
    places = [scene.place(-0.03) for _ in range(rng.integers(2, 6))]
    if rng.random() < 0.6:
        paint_still_objects(rng, scene.backdrop, scene.photos, places)
    for place in places:
        heading, start = rng.uniform(0, 2 * np.pi), rng.choice([0, rng.uniform(0, 30)])
        velocity = log_uniform(rng, 0.4, 4) * np.array([np.cos(heading), np.sin(heading)])
        track = Track(0, place + np.outer((time - start).clip(0), velocity))
        scene.add(round(log_uniform(rng, 40, 130)), track, place, rng.uniform(0, 0.04))
    if rng.random() < 0.4:
        passers_by(scene)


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


def warm_objects(scene: Objects) -> None:
    """Patches that appear at once on dim ground, as a thermal camera shows them."""
    rng, ground = scene.rng, scene.backdrop
    if rng.random() < 0.7:
        ground[:] = cv2.cvtColor(ground, cv2.COLOR_BGR2GRAY)[..., None]
    ground[:] = max(rng.uniform(-0.04, 0.35), 0) * ground + max(rng.uniform(-30, 70), 0)
    scene.ground += [sudden_patch(rng, scene.size, scene.frames, True) for _ in range(3)]


def followed_object(scene: Objects) -> None:
    """Something that the camera keeps near the middle of the frame from the start."""
    assert scene.camera is not None
    rng, height = scene.rng, round(log_uniform(scene.rng, 40, 170))
    place = scene.place(0.35)
    drift = np.column_stack([smooth_curve(rng, scene.frames, 25) * s for s in (14, 5)])
    in_frame = np.column_stack([place + drift, np.ones(scene.frames)])
    points = np.einsum("nij,nj->ni", np.linalg.inv(scene.camera), in_frame)[:, :2]
    scene.add(height, Track(0, points), place, rng.uniform(0.02, 0.15))
