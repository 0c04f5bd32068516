"""A vehicle seen from above, as by a traffic camera, with the shadow that its shape casts."""

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array, Image
from ..actors import rotation
from ..figures import Appearance, Canvas, Figure, rigid
from ..textures import log_uniform, random_colour

# Corners 0-3 of a box are its floor and 4-7 its lid. Each face runs anticlockwise from outside.
_FACES = ((0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7), (4, 5, 6, 7))


def vehicle_from_above(
    rng: Generator, length: float, appearance: Appearance, yaw: float, rise: float, sun: Array
) -> tuple[Figure, Figure]:
    """A car, van or lorry about `length` pixels long, and its shadow's outline, equal in size.

    It heads `yaw` radians from the right, and is seen from `rise` radians above the road. A point
    at height 1 casts its shadow (2,) `sun` away.
    """
    half_width, floor = rng.uniform(0.17, 0.23), rng.uniform(0.045, 0.08)
    waist = floor + rng.uniform(0.12, 0.2)
    roof = waist + rng.uniform(0.1, 0.22)
    rear, front = rng.choice([-0.49, -0.49, -0.32, -0.05]), rng.uniform(0.18, 0.4)
    body = _box((-0.5, 0.5), half_width, (floor, waist), (0.02, 0.03), 0.01)
    slopes = (rng.uniform(0.02, 0.1), rng.uniform(0.05, 0.16))
    cabin = _box((rear, front), half_width - 0.01, (waist, roof), slopes, 0.035)

    camera = np.column_stack([rotation(yaw) * [[1], [-np.sin(rise)]], (0, -np.cos(rise))])
    camera = rotation(rng.normal(0, 0.05)) @ camera * length
    corners = np.vstack([body, cabin])
    fallen = np.column_stack([corners[:, :2] + corners[:, 2:] * sun, np.zeros(len(corners))])
    ground = np.vstack([fallen, body * (1, 1, 0)])
    extent = np.vstack([corners, ground]) @ camera.T
    origin, span = extent.min(axis=0) - 2, np.ptp(extent, axis=0) + 4
    size = (round(span[1]), round(span[0]))

    def projected(points: Array) -> Array:
        return np.asarray((points @ camera.T - origin) / span)

    def hull(*points: Array) -> Array:
        return cv2.convexHull(projected(np.vstack(points)).astype(np.float32))[:, 0]

    canvas, shade = Canvas(size), Canvas(size)
    look = Appearance(appearance.photos, flat=appearance.flat)

    def material(colour: Array) -> Image:
        return look.paint(rng, canvas.size, colour.astype(np.float32))

    colour = random_colour(rng) if appearance.colour is None else appearance.colour
    tyre = material(np.full(3, rng.uniform(8, 40)))
    glass = material(np.array([1.1, 1, 0.9]) * log_uniform(rng, 12, 130))
    trim = (glass, tyre, material(random_colour(rng)))
    ring = np.array([(np.cos(t), 0, np.sin(t) + 1) for t in np.linspace(0, 2 * np.pi, 12)]) * 0.075

    def draw_wheels(side: float) -> None:
        for axle in (-0.3, 0.3):
            outer = ring + np.array([axle, side * half_width, 0])
            canvas.polygon(tyre, hull(outer, outer - (0, 0.05 * side, 0)))

    near_side = np.sign(camera[1, 1]) or 1.0
    draw_wheels(-near_side)
    for box in (body, cabin):
        for face in _FACES:
            quad = projected(box[list(face)])
            if cv2.contourArea(quad.astype(np.float32), oriented=True) >= 0:
                continue  # It faces away.
            is_lid = face == _FACES[-1]  # Which mirrors the sky.
            gain, sheen = rng.uniform((0.9, 0), (1.3, 30)) if is_lid else (rng.uniform(0.5, 1), 0)
            canvas.polygon(material(colour * gain + sheen), quad)
            if box is cabin and not is_lid and rng.random() < 0.9:
                canvas.polygon(glass, _part_of(quad, (0.07, 0.93), (0.12, 0.88)))
            for _ in range(rng.integers(3)):  # Lamps, grilles, glints and racks.
                across, up = rng.uniform(0, 0.7, 2)
                patch = (across, across + rng.uniform(0.05, 0.3)), (up, up + rng.uniform(0.05, 0.3))
                canvas.polygon(trim[rng.integers(3)], _part_of(quad, *patch))
    draw_wheels(near_side)
    # Less of the sky reaches the lower parts, which fade into the shadow.
    sky = np.linspace(rng.uniform(1, 4), rng.uniform(0, 0.6), canvas.size[0]).clip(max=1)
    canvas.picture[..., :3] = canvas.picture[..., :3] * sky[:, None, None]
    # The road under the body gets even less light than the rest of the shadow.
    shade.polygon((tyre * min(rng.uniform(0.7, 1.15), 1)).astype(np.uint8), hull(ground))
    shade.polygon(tyre, hull(body * (1, 1, 0)))
    return _rounded(canvas), _rounded(shade)


def _box(
    ends: tuple[float, float],
    half_width: float,
    levels: tuple[float, float],
    end_slopes: tuple[float, float],
    side_slope: float,
) -> Array:
    """(8, 3) corners of a box whose lid is smaller than its floor."""
    (rear, front), sides = ends, np.array([-1, -1, 1, 1])
    along = np.array([rear, front, front, rear])
    inset = np.array([end_slopes[0], -end_slopes[1]])[[0, 1, 1, 0]]
    floor = along, sides * half_width, [levels[0]] * 4
    lid = along + inset, sides * (half_width - side_slope), [levels[1]] * 4
    return np.vstack([np.column_stack(floor), np.column_stack(lid)])


def _part_of(quad: Array, across: tuple[float, float], up: tuple[float, float]) -> Array:
    shares = [(across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1])]
    weights = [((1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v) for u, v in shares]
    return np.asarray(np.array(weights) @ quad)


def _rounded(canvas: Canvas) -> Figure:
    """The finished canvas with its sharp corners taken off."""
    drawn, side = np.sign(canvas.picture[..., 3]) * 255, max(canvas.size) // 12 | 1
    canvas.picture[cv2.blur(drawn, (side, side), borderType=cv2.BORDER_CONSTANT) < 120] = 0
    return rigid(canvas.finished())
