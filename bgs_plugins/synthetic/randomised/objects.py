"""The objects of a random scene: what they are, and what they look like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Image
from ..actors import Actor, Shadow
from ..figures import Appearance, Figure, lump, person, vehicle
from ..rendering import Layer
from ..textures import Size, log_uniform, photo_crop, random_colour, smooth_curve
from .backdrop import dead_leaves
from .paths import Track
from .shadows import random_sun, sun_on_road
from .shapes import bicycle, block, product, quadruped
from .vehicles import vehicle_from_above

Group = list[tuple[Figure, float, float]]  # Figures that move together, each with its (x, y).
View = tuple[float, float]  # Yaw and rise, in radians.
Sun = tuple[Array, Shadow]


@dataclass
class Objects:
    """Collects the objects of one scene."""

    rng: Generator
    backdrop: Image  # As the first frame shows it.
    photos: Sequence[Image]
    frames: int
    camera: Array | None = None  # As an `Actor` takes it.
    has_foliage: bool = False

    def __post_init__(self) -> None:
        self.size: Size = self.backdrop.shape[0], self.backdrop.shape[1]
        self.sun = random_sun(self.rng) if self.rng.random() < 0.7 else None
        self.reflection = self.rng.uniform(0.08, 0.4) * (self.rng.random() < 0.2)
        self.ground: list[Layer] = []  # What is painted before the figures and shadows.
        self.figures: list[Actor] = []
        self.outlines: list[Actor] = []  # These only cast shadows.

    def layers(self) -> list[Layer]:
        """With every shadow under every figure."""
        figures = [replace(actor, camera=self.camera) for actor in self.figures]
        casting = figures + [replace(actor, camera=self.camera) for actor in self.outlines]
        shadows = [actor.cast_shadow for actor in casting if actor.shadow]
        return [*self.ground, *shadows, *(actor.appear for actor in figures)]

    def place(self, margin: float = 0.05) -> Array:
        """A random (2,) point, at least the share `margin` of the view from its edges."""
        return np.asarray(self.rng.uniform(margin, 1 - margin, 2) * self.size[::-1])

    @cached_property
    def detailed(self) -> Appearance:
        """As full of detail as a backdrop, so that detail is no sign of one."""
        picture = photo_crop(self.rng, self.photos, self.size)
        if self.rng.random() < 0.6:
            picture = dead_leaves(self.rng, picture, self.photos)
        return Appearance(picture=picture)

    def behind(self, place: Array) -> Array:
        """The backdrop's colour around (2,) `place`."""
        x, y = place.clip(0, self.size[::-1]).astype(int)
        around = self.backdrop[max(0, y - 12) : y + 12, max(0, x - 12) : x + 12]
        return np.array(cv2.mean(around)[:3])

    def contrasting(self, place: Array, least: float) -> Array:
        """A colour at least `least` grey levels from the backdrop's, in brightness or in hue."""
        rng, behind = self.rng, self.behind(place)
        sign = np.sign(rng.uniform(70, 185) - behind.mean())  # Mostly where there is room.
        change = sign + rng.choice([0, 0, 0.1, 0.3, 0.5, 2]) * rng.standard_normal(3)
        # Hue counts for less, as sensors and codecs keep less of it.
        visibility = max(abs(change @ (0.11, 0.59, 0.3)), np.ptp(change) / 3)
        change *= log_uniform(rng, least, 220) / visibility
        return np.asarray((behind + change).clip(0, 255), np.float32)

    def tinted(self, place: Array) -> Array:
        """A colour near the backdrop's, as that of cardboard is near sand's."""
        change = self.rng.standard_normal(3)
        change *= self.rng.uniform(40, 110) / np.linalg.norm(change)
        return np.asarray((self.behind(place) + change).clip(0, 255), np.float32)

    def appearance(self, place: Array) -> Appearance:
        """A third are camouflaged: as the background, or as a shadow on it would be."""
        rng, kind = self.rng, self.rng.random()
        dull = np.float32(rng.uniform(10, 75) * (1 + rng.uniform(0, 0.2) * np.array([1, 0, -1])))
        if kind > 0.87:
            return self.detailed
        if kind > 0.73:  # Dark, dull trousers look like a shadow.
            return Appearance(self.photos, trousers=np.asarray(dull), flat=rng.random() < 0.2)
        if kind > 0.66:  # So does a dark suit or coat.
            return Appearance(colour=np.asarray(dull), flat=rng.random() < 0.6)
        if kind > 0.5:
            return Appearance(self.photos, flat=rng.random() < 0.2)
        if kind > 0.44:
            return Appearance(colour=random_colour(rng), plain=True)
        if kind > 0.33:  # Evenly lit and without texture, it looks like a lamp's light.
            colour = self.contrasting(place, 12)
            return Appearance(colour=colour, plain=rng.random() < 0.6, flat=True)
        shade = rng.choice([rng.uniform(0.85, 1.5), rng.uniform(0.1, 0.8)])
        return Appearance(self.photos, (self.behind(place) * shade).astype(np.float32), kind < 0.07)

    def follow(self, figure: Figure, track: Track, **options: Any) -> Actor:
        """Add `figure`, whose middle follows `track`. The `options` are an `Actor`'s."""
        actor = Actor(figure, track.waypoints(), pivot=0.5, labelled_from=track.labelled_from)
        self.figures.append(replace(actor, **options))
        return self.figures[-1]

    def add(self, height: int, track: Track, place: Array, bending: float) -> None:
        """One object or group, `height` pixels tall, whose middle follows `track`. It stretches
        and leans by about the share `bending`."""
        rng, growth = self.rng, self.rng.normal(0, 0.2) / self.size[0]
        if rng.random() < 0.18:
            view = rng.uniform(0, 2 * np.pi), rng.uniform(0.12, 0.8)
            return self.add_vehicle(1.3 * height, track, place, view, sun_on_road(rng), growth)
        appearance, exposure = self.appearance(place), rng.choice([0, 0.3, 0.6, 1])
        aside, scales = rng.normal(0, 0.7) * height, _perspective(track, place, growth)
        for figure, right, down in _random_group(rng, height, appearance):
            path = track.waypoints(right, down + height / 2)
            actor = Actor(figure, path, self.sun, rng.normal(0, 0.07), exposure)
            bends = [smooth_curve(rng, len(scales), rng.uniform(5, 25)) for _ in range(4)]
            shapes = np.eye(2)[..., None] + bending * np.reshape(bends, (2, 2, -1))
            actor = replace(actor, transform=scales @ shapes.transpose(2, 0, 1))
            self.figures.append(replace(actor, labelled_from=track.labelled_from))
            if self.reflection:  # In a floor or water below, or in a window behind.
                on_floor = replace(actor, transform=np.diag([1.0, -1.0]))
                in_glass = replace(actor, path=track.waypoints(right + aside, down + height / 3))
                mirrored = on_floor if abs(aside) < height / 2 else in_glass
                faint = replace(mirrored, shadow=None, opacity=self.reflection)
                self.figures.insert(0, replace(faint, labelled_from=np.inf))
        return None

    def add_vehicle(
        self, length: float, track: Track, place: Array, view: View, sun: Sun, growth: float
    ) -> None:
        """A vehicle from above, with the shadow that its shape casts."""
        look, scales = self.appearance(place), _perspective(track, place, growth)
        figure, outline = vehicle_from_above(self.rng, length, look, *view, sun[0])
        actor = self.follow(figure, track, exposure=self.rng.random(), transform=scales)
        self.outlines.append(replace(actor, figure=outline, shadow=sun[1]))


def _perspective(track: Track, place: Array, growth: float) -> Array:
    """(frames, 2, 2) scales: what comes down the frame comes nearer, by `growth` a pixel."""
    scales = np.exp(np.clip(growth * (track.points[:, 1] - place[1]), -0.8, 0.4))
    return np.asarray(scales[:, None, None] * np.eye(2))


def _random_group(rng: Generator, height: int, appearance: Appearance) -> Group:
    def someone(scale: float) -> Figure:
        return person(rng, max(8, round(height * scale)), appearance)

    def sized(tall: float, wide: float) -> Size:
        return max(3, round(height * tall)), max(3, round(height * wide))

    kind = rng.random()
    if kind < 0.41:
        return [(someone(1.3), 0, 0)]
    if kind < 0.45:
        return [(bicycle(rng, sized(0.6, 1), appearance), 0, 0), (someone(0.95), 0, -height / 8)]
    if kind < 0.48:  # With a stick, a pole or a plank.
        size = sized(*rng.permutation([rng.uniform(0.5, 1.4), rng.uniform(0.02, 0.06)]))
        pole = block(rng, size, appearance), height / 4, (size[0] - height) / 2
        return [(someone(1.1), 0, 0), pole]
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
    draw = product if kind < 0.87 else lump
    return [(draw(rng, sized(0.8, log_uniform(rng, 0.4, 2)), appearance), 0, 0)]
