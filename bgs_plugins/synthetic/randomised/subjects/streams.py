"""Objects that follow each other along a path, so that its pixels seldom show the background."""

import cv2
import numpy as np

from ....kernels.arrays import Array
from ...actors import rotation
from ...figures import Appearance, lump, person
from ...rendering import SyntheticFrame
from ...textures import (
    log_uniform,
    photo_crop,
    random_colour,
    smooth_curve,
    smooth_field,
    surface,
    to_image,
)
from ..objects import Objects
from ..paths import Track, procession
from ..shadows import contact_shadow, sun_on_road
from ..shapes import block, carriage, product


def traffic(scene: Objects) -> None:
    """Busy lanes in the sun, whose pixels change as often as those of foliage do."""
    rng, place, sun = scene.rng, scene.place(0.2), sun_on_road(scene.rng)
    length = log_uniform(rng, rng.choice([14, 50]), 220)
    yaw, rise = view = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 1)
    way, across = (rotation(yaw) * [[1], [-np.sin(rise)]]).T
    shown, growth = np.hypot(*way), rng.uniform(0, 1.2) / scene.size[0]
    progress = np.arange(scene.frames) * log_uniform(rng, 0.8, 3 + length / 7)
    lanes = rng.choice([1, 1, 2])
    gap = max(length * shown * rng.uniform(1.2, 4), lanes * (progress[-1] + 300) / 18)
    for lane in range(lanes):
        middle, gaps = place + 0.7 * lane * length * across, gap * rng.uniform(1, 1.6, 9)
        moved = progress + rng.uniform(-0.3 * progress[-1], 300)
        for first, points in procession(scene.size, middle, way / shown, moved, 2 * length, gaps):
            track = Track(first, points + rng.normal(0, length / 12, 2))
            scene.add_vehicle(length * rng.uniform(0.8, 1.3), track, place, view, sun, growth)


def stream(scene: Objects) -> None:
    """Alike goods, parts or people in file, on ground that does not move."""
    _goods(scene, scene.place(0.2), _angle(scene), _progress(scene), scene.rng.uniform(0, 150), 35)


def belt(scene: Objects, is_faint: bool = False, is_rough: bool = False) -> None:
    """A conveyor. It is dynamic background, whose mean is painted on the backdrop."""
    rng, size, angle, progress = scene.rng, scene.size, _angle(scene), _progress(scene)
    width, span = round(size[0] * rng.uniform(0.25, 0.85)), int(rng.integers(200, 700))
    colour = (0.7 * random_colour(rng) + 20).astype(np.float32)
    if (kind := rng.random()) < 0.6:  # Sand, gravel or wear.
        crop = photo_crop(rng, scene.photos, (width, span)).astype(np.float32)
        grains = (log_uniform(rng, 1, 3), 1), (log_uniform(rng, 2, 12), log_uniform(rng, 0.5, 6))
        sand = np.dstack([smooth_field(rng, (width, span), *grain) for grain in grains])
        detail = crop - cv2.blur(crop, [round(log_uniform(rng, 6, 60))] * 2)
        detail += sand @ rng.uniform(0, 20, (2, 1))
        material = colour + detail * (rng.uniform(6, 40) / (detail.std() + 1))
    else:  # Rubber, slats or mesh.
        material = colour + (surface(rng, (width, span), colour) - colour) * (kind < 0.85)
    if is_rough:  # Rubble or waste, and over most of the view.
        width = round(size[0] * rng.uniform(0.5, 0.85))
        material = photo_crop(rng, scene.photos, (width, span))
    strip, place = to_image(material), scene.place(0.4)
    turn = rotation(angle)

    def laid(picture: Array, travel: float) -> Array:
        matrix = np.column_stack([turn, place + turn @ (travel, -width / 2)])
        return cv2.warpAffine(picture, matrix, size[::-1])

    reach = sum(size)
    loop = np.tile(strip, (1, 2 * reach // span + 2, 1))
    area = laid(np.full(loop.shape[:2], 255, np.uint8), -reach) // 255
    mean = to_image(strip.mean(axis=1, keepdims=True))
    cv2.copyTo(laid(mean.repeat(2 * reach, axis=1), -reach), area, scene.backdrop)

    def paint(frame: SyntheticFrame) -> None:
        cv2.copyTo(laid(loop, progress[frame.index] % span - span - reach), area, frame.image)

    scene.ground.append(paint)
    contrast = 40 + 2 * float((strip - mean.astype(float)).std())
    _goods(scene, place, angle, progress, width, None if is_faint else contrast)


def _angle(scene: Objects) -> float:
    return float(scene.rng.integers(4) * np.pi / 2 + scene.rng.choice([0, 0, scene.rng.normal()]))


def _progress(scene: Objects) -> Array:
    """(frames,) pixels travelled, steadily or with stops."""
    rng = scene.rng
    pace = np.clip(3 * smooth_curve(rng, scene.frames, 20) + rng.choice([1.5, 99, 99, 99]), 0, 1)
    return np.asarray(np.cumsum(pace) * log_uniform(rng, 0.7, 10))


def _goods(
    scene: Objects, place: Array, angle: float, progress: Array, width: float, least: float | None
) -> None:
    """Up to three kinds of object, on a path `width` pixels wide.

    They differ from it by at `least` these grey levels, or with `None` by a tint.
    """
    rng, length = scene.rng, round(log_uniform(scene.rng, 9, 70))
    size = max(4, round(length * rng.choice([1, rng.uniform(0.4, 1.3)]))), length
    are_people, figures = rng.random() < 0.12, []
    for _ in range(rng.choice([1, 1, 2, 3])):
        colour = scene.tinted(place) if least is None else scene.contrasting(place, least)
        look = Appearance(scene.photos, colour, rng.random() < 0.6, rng.random() < 0.65)
        draw = product if rng.random() < 0.8 else lump
        figures.append(person(rng, 2 * length, look) if are_people else draw(rng, size, look))
    room = max(width - size[0], 0) * rng.choice([0, 0.3, 1])
    gap = max(length * log_uniform(rng, 1.1, 5) / (1 + room / length / 2), 14, progress[-1] / 80)
    gaps, turn = gap * rng.uniform(1, rng.choice([1, 1.5, 3]), 20), rotation(angle)
    moved = progress + rng.choice([400, -rng.uniform(0.03, 0.5) * progress[-1]])
    spin, exposure = rng.choice([0, 0.1, 3]) * (not are_people), rng.choice([0, 0.5])
    shadow = contact_shadow(rng) if rng.random() < 0.35 else None
    for first, points in procession(scene.size, place, turn[:, 0], moved, 2 * length, gaps):
        track = Track(first, points + turn[:, 1] * room * rng.uniform(-0.5, 0.5))
        tilt = angle * (not are_people) + spin * rng.normal()
        figure = figures[rng.integers(len(figures))]
        scene.follow(figure, track, tilt=tilt, exposure=exposure, shadow=shadow)


def crowd(scene: Objects) -> None:
    """Rows of people who come to fill the view, and keep walking."""
    rng, height = scene.rng, round(log_uniform(scene.rng, 50, 150))
    looks = [scene.appearance(scene.place()) for _ in range(8)]
    looks = [Appearance(flat=True)] * 8 if rng.random() < 0.3 else looks
    figures = [person(rng, round(height * rng.uniform(0.85, 1.15)), look) for look in looks]
    pace, both_ways = log_uniform(rng, 1.5, 7), rng.random() < 0.5
    sign, gap = rng.choice([-1, 1]), max(height * rng.uniform(0.12, 0.45), 20)
    delay = rng.uniform(2, scene.frames / 3) if rng.random() < 0.8 else -200
    for y in np.arange(rng.uniform(0, 0.3) * scene.size[0], scene.size[0], 0.45 * height):
        way = np.array([rng.choice([-1, 1]) if both_ways else sign, 0])
        progress = (np.arange(scene.frames) - delay) * pace * rng.uniform(0.7, 1.3)
        gaps = gap * rng.uniform(1, 2, 9)
        for first, points in procession(scene.size, np.array([0, y]), way, progress, height, gaps):
            track = Track(first, points + rng.normal(0, height / 12, 2))
            scene.follow(figures[rng.integers(len(figures))], track)


def large_objects(scene: Objects) -> None:
    """Lorries, ships or a long train, slow or fast, which may fill the view."""
    rng, (height, width), is_train = scene.rng, scene.size, scene.rng.random() < 0.5
    place, exposure = np.array([width / 2, height * rng.uniform(0.4, 0.7)]), rng.random()
    tall = rng.uniform(0.5, 1.4) if is_train else rng.uniform(0.3, 1)
    size = round(height * tall), round(width * log_uniform(rng, 0.4, 1.6))
    looks = [scene.detailed if rng.random() < 0.4 else scene.appearance(place) for _ in "ab"]
    draw = carriage if is_train else (carriage, block, lump, lump)[rng.integers(4)]
    figures = [draw(rng, size, look) for look in looks[: rng.integers(1, 3)]]
    slowest = (1 + is_train) * 130 / scene.frames  # At which it gets well into the view.
    speed = log_uniform(rng, slowest, rng.choice([2 * slowest, 25]))
    progress = (np.arange(scene.frames) - rng.uniform(2, 0.3 * scene.frames)) * speed
    gaps = size[1] + (rng.uniform(-5, 12, 1) if is_train else rng.uniform(100, 600, 3))
    way = rotation(rng.choice([0, np.pi]) + rng.choice([0, rng.normal(0, 0.1)]))[0]
    for track in procession(scene.size, place, way, progress, size[1] + 20, gaps):
        scene.follow(figures[rng.integers(len(figures))], track, exposure=exposure)
