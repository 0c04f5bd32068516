"""The objects of a random scene: what they are, and where they go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Image
from ..actors import Actor, Shadow
from ..figures import Appearance, Figure, block, lump, person, quadruped, small_animal, vehicle
from ..rendering import Layer
from ..textures import Size, log_uniform, photo_crop, random_colour, smooth_curve
from .backdrop import dead_leaves
from .camera import CameraPath
from .paths import Track, coming_or_going, random_track, wandering
from .shadows import random_sun, sun_on_road
from .vehicles import vehicle_from_above

Group = list[tuple[Figure, float, float]]  # Figures that move together, each with its (x, y).


@dataclass
class Crowd:
    """Collects the objects of one scene."""

    rng: Generator
    backdrop: Image  # As the first frame shows it.
    photos: Sequence[Image]
    frames: int
    camera: CameraPath | None = None
    has_foliage: bool = False

    def __post_init__(self) -> None:
        self.size: Size = self.backdrop.shape[0], self.backdrop.shape[1]
        self.sun = random_sun(self.rng) if self.rng.random() < 0.7 else None
        self.reflection = self.rng.uniform(0.08, 0.4) * (self.rng.random() < 0.2)
        self.figures: list[Actor] = []
        self.outlines: list[Actor] = []  # Of vehicles' shadows.

    def layers(self) -> list[Layer]:
        """With every shadow under every figure."""
        camera = self.camera
        figures = [replace(actor, camera=camera) for actor in self.figures]
        casting = figures + [replace(actor, camera=camera) for actor in self.outlines]
        return [*(actor.cast_shadow for actor in casting), *(actor.appear for actor in figures)]

    def place(self) -> Array:
        return np.asarray(self.rng.uniform(0.05, 0.95, 2) * self.size[::-1])

    @cached_property
    def detailed(self) -> Appearance:
        """As full of detail as a backdrop, so that detail is no sign of one."""
        picture = photo_crop(self.rng, self.photos, self.size)
        if self.rng.random() < 0.6:
            picture = dead_leaves(self.rng, picture, self.photos)
        return Appearance(picture=picture)

    def appearance(self, place: Array) -> Appearance:
        """Over a third are camouflaged: as the background, or as a shadow on it would be."""
        rng, (x, y) = self.rng, place.astype(int)
        if (kind := rng.random()) > 0.85:
            return self.detailed
        if kind > 0.665:  # Dark, dull trousers look like a shadow.
            dull = rng.uniform(12, 75) * (1 + rng.uniform(0, 0.2) * np.array([1, 0, -1]))
            return Appearance(self.photos, trousers=dull.astype(np.float32))
        if kind > 0.48:
            return Appearance(self.photos)
        if kind > 0.38:
            return Appearance(colour=random_colour(rng), plain=True)
        behind = cv2.mean(self.backdrop[max(0, y - 12) : y + 12, max(0, x - 12) : x + 12])[:3]
        shade = rng.choice([rng.uniform(0.85, 1.5), rng.uniform(0.1, 0.8)])
        return Appearance(self.photos, np.multiply(behind, shade, dtype=np.float32), kind < 0.08)

    def add(self, height: int, track: Track, place: Array, bending: float) -> None:
        """One object or group, `height` pixels tall, whose middle follows `track`. It stretches
        and leans by about the share `bending`."""
        rng, appearance = self.rng, self.appearance(place)
        if rng.random() < 0.18:
            view = rng.uniform(0, 2 * np.pi), rng.uniform(0.12, 0.8)
            return self.add_vehicle(1.3 * height, track, appearance, view, sun_on_road(rng))
        exposure = rng.choice([0, 0.3, 0.6, 1])
        aside = rng.normal(0, 0.7) * height
        growth = rng.normal(0, 0.2) / self.size[0]  # What comes down the frame comes nearer.
        scales = np.exp(np.clip(growth * (track.points[:, 1] - place[1]), -0.5, 0.5))
        for figure, right, down in _random_group(rng, height, appearance):
            path = track.waypoints(right, down + height / 2)
            actor = Actor(figure, path, self.sun, rng.normal(0, 0.07), exposure)
            bends = [smooth_curve(rng, len(scales), rng.uniform(5, 25)) for _ in range(4)]
            shapes = np.eye(2)[..., None] + bending * np.reshape(bends, (2, 2, -1))
            actor = replace(actor, transform=_transform(track, scales * shapes))
            self.figures.append(replace(actor, labelled_from=track.labelled_from))
            if self.reflection:  # In a floor or water below, or in a window behind.
                on_floor = replace(actor, transform=lambda _: np.diag([1.0, -1.0]))
                in_glass = replace(actor, path=track.waypoints(right + aside, down + height / 3))
                mirrored = on_floor if abs(aside) < height / 2 else in_glass
                self.figures.insert(0, replace(mirrored, shadow=None, opacity=self.reflection))
        return None

    def add_vehicle(
        self,
        length: float,
        track: Track,
        appearance: Appearance,
        view: tuple[float, float],
        sun: tuple[Array, Shadow],
    ) -> None:
        figure, outline = vehicle_from_above(self.rng, length, appearance, *view, sun[0])
        actor = Actor(figure, track.waypoints(0, figure.size[0] / 2), exposure=self.rng.random())
        self.figures.append(replace(actor, labelled_from=track.labelled_from))
        self.outlines.append(replace(actor, figure=outline, shadow=sun[1]))

    def add_passers_by(self) -> None:
        rng = self.rng
        scale = log_uniform(rng, 12, 140) if rng.random() < 0.6 else log_uniform(rng, 60, 200)
        count = rng.choice([1, 1, 2, 2, 3]) + (scale < 50) * rng.integers(6) + self.frames // 120
        for _ in range(count):
            height, place = max(7, round(scale * log_uniform(rng, 0.6, 1.5))), self.place()
            # Something small that stays amid swaying leaves is nearly always one of them.
            may_stop = not self.has_foliage or height > 70
            track = random_track(rng, place, height, self.size, self.frames, may_stop)
            bends = rng.random() < 0.35 and track.labelled_from == track.first > 0
            self.add(height, track, place, bends * log_uniform(rng, 0.005, 0.06))

    def add_traffic(self) -> None:
        """A busy lane, whose pixels change as often as those of foliage do."""
        rng, place = self.rng, self.place()
        length, sun = log_uniform(rng, rng.choice([12, 50]), 260), sun_on_road(rng)
        yaw, rise = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.8)
        way = np.array([np.cos(yaw), -np.sin(yaw) * np.sin(rise)])
        way, speed = way / np.hypot(*way), log_uniform(rng, 0.8, 3 + length / 8)
        half = (self.size[1] + length) / speed
        gap = max(length / speed * rng.uniform(1.3, 5), (self.frames + half) / 14)
        for passing in np.arange(rng.uniform(-0.5, 0.7) * half, self.frames + half / 2, gap):
            time = np.arange(max(0, int(passing - half)), min(self.frames, int(passing + half)))
            if len(time):
                lane = place + rng.normal(0, length / 5, 2)
                track = Track(int(time[0]), lane + np.outer(time - passing, way * speed))
                size = length * rng.uniform(0.8, 1.3)
                self.add_vehicle(size, track, self.appearance(place), (yaw, rise), sun)

    def add_animals(self) -> None:
        """Fish, mice or insects from above, all of one kind."""
        rng, length = self.rng, round(log_uniform(self.rng, 7, 60))
        size = max(3, round(length * log_uniform(rng, 0.15, 0.6))), length
        ground = np.array(cv2.mean(self.backdrop)[:3], np.float32)
        colour = ground * (
            rng.uniform(0.05, 0.65)
            if ground.mean() > rng.uniform(20, 150)
            else rng.uniform(1.25, 3)
        )
        figure = small_animal(rng, size, Appearance(self.photos, colour, rng.random() < 0.7))
        opacity = min(rng.uniform(0.75, 1.3), 1)
        for _ in range(rng.integers(1, 3 + 300 // length)):
            track, heading = wandering(rng, self.size, length, self.frames)
            cos, sin = np.cos(heading), np.sin(heading)
            turning = _transform(track, np.array([[cos, -sin], [sin, cos]]))
            actor = Actor(figure, track.waypoints(), opacity=opacity, pivot=0.5, transform=turning)
            self.figures.append(replace(actor, labelled_from=track.labelled_from))

    def add_exchanged_objects(self) -> None:
        """Still objects that come or go. Only their outlines tell the ghosts among them."""
        rng, scale = self.rng, log_uniform(self.rng, 20, 120)
        for _ in range(rng.integers(3, 6 + int(300 / scale))):
            place, moment = self.place(), round(log_uniform(rng, 4, 0.6 * self.frames))
            track = coming_or_going(rng, place, moment, self.frames)
            self.add(round(scale * log_uniform(rng, 0.6, 1.5)), track, place, 0)

    def add_close_object(self) -> None:
        """Something that comes to cover much of the view."""
        rng, place = self.rng, self.place()
        size = (
            round(self.size[0] * rng.uniform(0.7, 1.4)),
            round(self.size[1] * rng.uniform(0.4, 1)),
        )
        figure = (block if rng.random() < 0.6 else lump)(rng, size, self.appearance(place))
        enters, takes = rng.uniform(2, self.frames / 2), rng.uniform(4, 25)
        times = np.cumsum([enters, takes, log_uniform(rng, 10, self.frames), takes])
        inside = rng.uniform(0.2, 0.6) * size[1]
        x = np.array([-size[1] / 2 - 1, inside, inside + rng.normal(0, 5), -size[1] / 2 - 1])
        x = x if rng.random() < 0.5 else self.size[1] - x
        y = self.size[0] + rng.uniform(0, 30) + rng.normal(0, 3, 4)
        self.figures.append(Actor(figure, list(zip(times, x, y, strict=True))))

    def add_lorries(self) -> None:
        """Large, detailed objects that cross the view quickly."""
        rng, (height, width) = self.rng, self.size
        for _ in range(1 + min(self.frames // 60, 3)):
            size = round(height * rng.uniform(0.3, 1)), round(width * log_uniform(rng, 0.4, 2))
            figure = (block if rng.random() < 0.3 else lump)(rng, size, self.detailed)
            enters, y = rng.uniform(2, 0.8 * self.frames), height * rng.uniform(0.7, 1.2)
            ends = rng.permutation([-size[1] / 2 - 1, width + size[1] / 2 + 1])
            leaves = enters + (width + size[1]) / log_uniform(rng, 3, 25)
            path = [(enters, ends[0], y), (leaves, ends[1], y + rng.normal(0, 20))]
            self.figures.append(Actor(figure, path, self.sun, exposure=rng.random()))

    def add_followed_object(self) -> None:
        """Something that the camera keeps near the middle of the frame from the start."""
        assert self.camera
        rng, height = self.rng, round(log_uniform(self.rng, 40, 170))
        place = rng.uniform(0.35, 0.65, 2) * self.size[::-1]
        drift = np.column_stack([smooth_curve(rng, self.frames, 25) * s for s in (14, 5)])
        in_frame = np.column_stack([place + drift, np.ones(self.frames)])
        points = np.einsum("nij,nj->ni", np.linalg.inv(self.camera.maps), in_frame)[:, :2]
        self.add(height, Track(0, points), place, rng.uniform(0.02, 0.15))


def _transform(track: Track, matrices: Array) -> Callable[[int], Array]:
    return lambda index: matrices[..., index - track.first]


def _random_group(rng: Generator, height: int, appearance: Appearance) -> Group:
    def someone(scale: float) -> Figure:
        return person(rng, max(8, round(height * scale)), appearance)

    def sized(tall: float, wide: float) -> Size:
        return max(4, round(height * tall)), max(4, round(height * wide))

    kind = rng.random()
    if kind < 0.47:
        return [(someone(1.3), 0, 0)]
    if kind < 0.55:  # Side by side, with gaps that are background.
        places = np.cumsum(rng.uniform(0.15, 0.5, rng.integers(2, 4))) - 0.5
        return [(someone(1), height * place, rng.normal(0, height / 15)) for place in places]
    if kind < 0.66:  # Riders or a load, on a boat or a cart.
        wide = rng.uniform(0.8, 4)
        loads = (
            someone(rng.uniform(0.4, 0.9))
            if rng.random() < 0.6
            else lump(rng, sized(*rng.uniform(0.2, 0.6, 2)), appearance)
            for _ in range(rng.integers(1, 5))
        )
        riders = [(load, height * wide * rng.uniform(-0.4, 0.4), -height * 0.22) for load in loads]
        hull = lump(rng, sized(rng.uniform(0.2, 0.4), wide), appearance)
        return [*riders, (hull, 0, -height * 0.15)]
    if kind < 0.7:
        return [(vehicle(rng, sized(0.65, log_uniform(rng, 0.65, 1.7)), appearance), 0, 0)]
    if kind < 0.77:
        return [(quadruped(rng, sized(0.9, rng.uniform(1, 1.6)), appearance), 0, 0)]
    draw = block if kind < 0.85 else lump
    return [(draw(rng, sized(0.8, log_uniform(rng, 0.4, 2)), appearance), 0, 0)]
