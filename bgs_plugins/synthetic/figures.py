"""Drawing the things that move: people, vehicles and shapeless objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ..kernels.arrays import Array, Floats, Image
from .textures import Size, log_uniform, photo_crop, random_colour, surface, to_image

_Points = Sequence[Sequence[float] | Array] | Array
POSES = 8  # In one stride.
_SMALLEST_DRAWING = 64  # Smaller figures are drawn this large and shrunk, for soft outlines.


@dataclass(frozen=True)
class Figure:
    """Something to put in a scene. It stands on the middle of its picture's lower edge."""

    size: Size
    pose: Callable[[int], Image]
    """Pose number -> (H, W, 4) BGRA, with the colours already multiplied by alpha."""


def rigid(picture: Image) -> Figure:
    """The figure whose every pose is the (H, W, 4) `picture`."""
    return Figure((picture.shape[0], picture.shape[1]), lambda _: picture)


@dataclass(frozen=True)
class Appearance:
    """What figures are made of. With `colour`, most parts are near it, as in camouflage."""

    photos: Sequence[Image] = ()
    colour: Floats | None = None
    plain: bool = False  # Whether every part is `colour` itself, with almost no texture.
    flat: bool = False  # Whether each part has one even colour, as under diffuse light.
    picture: Image | None = None  # If given, every part is cut from it.
    trousers: Floats | None = None  # Their colour, for a person.

    def paint(self, rng: Generator, size: Size, colour: Floats | None = None) -> Image:
        """(H, W, 4) opaque material for one part."""
        if self.picture is not None:
            material = photo_crop(rng, [self.picture], size)
        elif self.plain and self.colour is not None:
            even = np.full((*size, 3), self.colour)
            mixed = even if self.flat else 0.85 * even + 0.15 * surface(rng, size, self.colour)
            material = to_image(mixed)
        else:
            if colour is None and self.colour is not None and rng.random() < 0.75:
                change = np.exp(0.25 * rng.standard_normal() + 0.06 * rng.standard_normal(3))
                colour = (self.colour * change).astype(np.float32)
            if self.flat:
                even = rng.uniform(0, 255, 3) if colour is None else colour.clip(0, 255)
                return np.full((*size, 4), (*even, 255), np.uint8)
            material = to_image(surface(rng, size, colour, self.photos))
        return np.asarray(cv2.cvtColor(material, cv2.COLOR_BGR2BGRA))


_ANYTHING = Appearance()


class Canvas:
    """An image with coordinates from 0 to 1, on which parts are cut from materials."""

    def __init__(self, size: Size) -> None:
        self._figure_size, self.size = size, drawing_size(size)
        self.picture = np.zeros((*self.size, 4), np.uint8)

    def _points(self, points: _Points) -> Array:
        return np.asarray(np.rint(np.asarray(points) * np.subtract(self.size[::-1], 1)), np.int32)

    def polygon(self, material: Image, points: _Points) -> None:
        cut = np.zeros(self.size, np.uint8)
        cv2.copyTo(material, cv2.fillPoly(cut, [self._points(points)], (255,)), self.picture)

    def limb(self, material: Image, points: _Points, thickness: float) -> None:
        cut = np.zeros(self.size, np.uint8)
        width = max(1, round(thickness * len(cut)))
        cv2.polylines(cut, [self._points(points)], False, (255,), width)
        cv2.copyTo(material, cut, self.picture)

    def oval(self, material: Image, x: float, y: float, wide: float, tall: float) -> None:
        turn = np.linspace(0, 2 * np.pi, 20)
        self.polygon(material, np.column_stack([x + wide * np.cos(turn), y + tall * np.sin(turn)]))

    def box(self, material: Image, left: float, top: float, right: float, bottom: float) -> None:
        self.polygon(material, [(left, top), (right, top), (right, bottom), (left, bottom)])

    def finished(self) -> Image:
        size = self._figure_size[::-1]
        return np.asarray(cv2.resize(self.picture, size, interpolation=cv2.INTER_AREA))


def drawing_size(size: Size) -> Size:
    """The size of the canvas on which to draw a figure of `size`."""
    zoom = -(-_SMALLEST_DRAWING // max(size))
    return size[0] * zoom, size[1] * zoom


def person(rng: Generator, height: int, appearance: Appearance = _ANYTHING) -> Figure:
    """A person `height` pixels tall, whose arms and legs swing from pose to pose."""
    size = (height, max(2, round(0.6 * height)))
    canvas_size = drawing_size(size)
    tone = np.array([0.62, 0.74, 1], np.float32) * np.float32(rng.uniform(70, 230))
    skin = appearance.paint(rng, canvas_size, tone)
    hair = appearance.paint(rng, canvas_size, tone * np.float32(rng.uniform(0.1, 0.5)))
    shirt, trousers, bag = (appearance.paint(rng, canvas_size) for _ in range(3))
    if appearance.trousers is not None:
        trousers = appearance.paint(rng, canvas_size, appearance.trousers)
    forearms, shins = (skin if rng.random() < 0.3 else cloth for cloth in (shirt, trousers))
    build, stride, lean = rng.uniform(0.1, 0.2), rng.uniform(0.1, 0.3), rng.uniform(-0.07, 0.07)
    hem, bag_side = rng.uniform(0.5, 0.62), rng.choice([0, 0, -1, 1])
    raised = rng.uniform(0.05, 0.4) if rng.random() < 0.2 else 0.0

    @cache
    def pose(number: int) -> Image:
        canvas, neck = Canvas(size), 0.5 + lean
        for side in (-1, 1):
            swing = side * stride * np.sin(2 * np.pi * number / POSES)
            hip, shoulder = 0.5 + side * build * 0.45, neck + side * build
            knee = (hip + 0.6 * swing + 0.02, 0.75)
            canvas.limb(shins, [knee, (hip + swing, 0.97)], 0.06)
            canvas.limb(hair, [(hip + swing, 0.985), (hip + swing + 0.06, 0.985)], 0.03)
            canvas.limb(trousers, [(hip, 0.52), knee], 0.05 + 0.25 * build)
            elbow = (shoulder + side * 0.04 - 0.4 * swing, 0.36)
            hand = (shoulder + side * 0.05 - 0.7 * swing, 0.5)
            canvas.limb(forearms, [elbow, (0.93, raised) if raised and side > 0 else hand], 0.042)
            canvas.limb(shirt, [(shoulder, 0.21), elbow], 0.055)
        waist = 0.95 * build
        torso = [(neck - build, 0.18), (neck, 0.145), (neck + build, 0.18)]
        canvas.polygon(shirt, [*torso, (0.5 + waist, hem), (0.5 - waist, hem)])
        if bag_side:
            canvas.oval(bag, 0.5 + bag_side * (build + 0.04), hem - 0.2, 0.11, 0.11)
        canvas.oval(hair, neck + 0.3 * lean, 0.065, 0.092, 0.065)
        canvas.oval(skin, neck + 0.02, 0.1, 0.072, 0.06)
        return canvas.finished()

    return Figure(size, pose)


def vehicle(rng: Generator, size: Size, appearance: Appearance = _ANYTHING) -> Figure:
    """A car or van that fills `size`: a smooth body, windows, lamps and wheels."""
    canvas = Canvas(size)
    colour = random_colour(rng) if appearance.colour is None else appearance.colour
    body, roof, glass, tyre, lamp = (
        Appearance().paint(rng, canvas.size, np.asarray(shade, np.float32))
        for shade in (
            colour * rng.uniform(0.7, 1.1),
            colour * rng.uniform(0.9, 1.5),
            np.array([1.1, 1, 0.9]) * log_uniform(rng, 12, 130),
            np.full(3, rng.uniform(8, 35)),
            random_colour(rng),
        )
    )
    belt, sill = rng.uniform(0.3, 0.55), rng.uniform(0.8, 0.92)
    back, front = rng.uniform(0.03, 0.28), rng.uniform(0.65, 0.92)
    wheel = min(0.13, 0.2 * size[0] / size[1])
    lid = [(back + 0.05, 0.03), (0.5, 0), (front - 0.08, 0.03)]
    cabin = [(back - 0.03, belt), *lid, (front + 0.06, belt)]
    canvas.polygon(roof, [*cabin, (0.97, belt + 0.12), (0.03, belt + 0.12)])
    lower = [(0.03, belt + 0.1), (0.97, belt + 0.1), (1, sill - 0.12), (0.97, sill), (0.03, sill)]
    canvas.polygon(body, [*lower, (0, sill - 0.15)])
    top = rng.uniform(0.08, 0.6 * belt)
    window = [(back + 0.03, belt), (back + 0.08, top), (front - 0.1, top), (front, belt)]
    canvas.polygon(glass, window)
    if size[1] > 1.5 * size[0]:  # From the side.
        canvas.limb(roof, [((back + front) / 2, top), ((back + front) / 2, belt)], 0.04)
    else:
        canvas.box(glass, 0.3, sill - 0.18, 0.7, sill - 0.06)
    for x in (0.2, 0.8):
        canvas.oval(tyre, x, (sill + 0.9) / 2 - 0.03, wheel, 1.03 - (sill + 0.9) / 2)
        canvas.oval(lamp, 0.5 + (x - 0.5) * 1.35, belt + 0.2, 0.06, 0.045)
    for _ in range(rng.integers(4)):  # Trim, and glints of the sky.
        x, y = rng.uniform(0.25, 0.6), rng.uniform(belt, sill - 0.1)
        trim = (lamp, glass, roof)[rng.integers(3)]
        canvas.limb(trim, [(x, y), (x + rng.uniform(0, 0.3), y)], 0.02)
    return rigid(canvas.finished())


def lump(rng: Generator, size: Size, appearance: Appearance = _ANYTHING) -> Figure:
    """An object of no particular kind that about fills `size`: a bag, a boat, an animal."""
    canvas = Canvas(size)
    wiry = rng.random() < 0.2  # Like a bicycle.
    for part in range(rng.integers(1, 5)):
        material = appearance.paint(rng, canvas.size)
        radius = rng.uniform(0.12, 0.35, 2) if part else np.array([0.5, rng.uniform(0.3, 0.5)])
        centre = rng.uniform(radius, 1 - radius) if part else 1 - radius
        corners = rng.choice([4, 5, 7, 20])
        turn = (np.arange(corners) + rng.choice([0.5, rng.random()])) * 2 * np.pi / corners
        ring = np.column_stack([np.cos(turn), np.sin(turn)])
        ring *= rng.uniform(1 - 1.2 / corners, 1, (corners, 1)) / np.abs(ring).max()
        outline = centre + radius * ring
        if wiry and part < 2:
            canvas.limb(material, [*outline, outline[0]], rng.uniform(0.04, 0.12))
        else:
            canvas.polygon(material, outline)
        if rng.random() < 0.25:
            canvas.limb(material, [centre, rng.uniform(0.05, 0.95, 2)], rng.uniform(0.02, 0.1))
    return rigid(canvas.finished())
