"""How the objects of a random scene move."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Array
from ..textures import Size, log_uniform, smooth_curve

_VISIBLE_MOVEMENT = 2  # Pixels. Until it has moved this far, nothing tells an object from scenery.


class Track(NamedTuple):
    """An object's position in each frame from `first` on."""

    first: int
    points: Array  # (frames, 2), as x and y.

    def waypoints(self, right: float = 0, down: float = 0) -> Array:
        """As an `Actor` takes them, moved by so many pixels."""
        frames = self.first + np.arange(len(self.points))
        return np.column_stack([frames, self.points + np.array([right, down])])

    @property
    def labelled_from(self) -> float:
        """The first frame in which the object has arrived or moved."""
        moved = np.abs(self.points - self.points[0]).max(axis=1) > _VISIBLE_MOVEMENT
        return self.first or (float(moved.argmax()) if moved.any() else np.inf)


def random_track(
    rng: Generator, place: Array, height: float, size: Size, frames: int, may_stop: bool
) -> Track:
    """A track through (2,) `place`: passing, stopping, leaving, creeping or appearing at once."""
    heading = rng.uniform(0, 2 * np.pi)
    speed = log_uniform(rng, 0.35, 3 + height / 10)
    velocity = speed * np.array([np.cos(heading), 0.6 * np.sin(heading)])
    time, kind = np.arange(frames, dtype=float), rng.random() * (1 if may_stop else 0.33)
    arrival, stay = log_uniform(rng, 6, 0.7 * frames), log_uniform(rng, 8, 5 * frames)
    first = 0
    if kind < 0.33:  # Passes through.
        progress = time - rng.uniform(0, frames)
    elif kind < 0.64:  # Arrives, stands, and may leave.
        progress = np.minimum(time - arrival, 0) + np.maximum(time - arrival - stay, 0)
    elif kind < 0.83:  # Stands from the first frame, and then leaves.
        progress = np.maximum(time - arrival * rng.uniform(0.3, 1.2), 0)
    elif kind < 0.91:  # Creeps from the first frame.
        progress = time * log_uniform(rng, 0.05, 0.5) / speed
    else:  # Is put down, or comes out of a door.
        first = int(arrival)
        progress = (time - first) * rng.choice([0, 1])
    points = place + progress[:, None] * velocity
    if not first and 0.12 < kind < 0.64 and (abs(points[0] - place) < size[::-1]).all():
        # What would be in view from the start hurries in from outside, or appears.
        first = int(rng.uniform(1, arrival))
        if rng.random() < 0.7:
            hurry = np.clip((first + 12 - time) / 12, 0, 1) ** 2
            points -= hurry[:, None] * velocity / speed * size[1] * 0.8
    if rng.random() < 0.5 and kind < 0.64:  # Sways or fidgets.
        sway = log_uniform(rng, 0.003, 0.06) * height
        points += sway * np.column_stack([smooth_curve(rng, frames, 12) for _ in "xy"])
    last = frames if rng.random() < 0.9 else int(rng.uniform(first + 1, frames))
    return Track(first, points[first:last])


def coming_or_going(rng: Generator, place: Array, moment: int, frames: int) -> Track:
    """A track that rests at (2,) `place` until `moment`, or from then on."""
    velocity = rng.normal(0, (6, 2)) * (rng.random() < 0.75)  # Or else it vanishes, or appears.
    time, travel = np.arange(frames) - moment, 25 if velocity.any() else 0
    if rng.random() < 0.6:
        return Track(0, place + np.outer(time[: moment + travel].clip(0), velocity))
    first = max(moment - travel, 1)
    return Track(first, place + np.outer(time[first:].clip(max=0), velocity))


def wandering(
    rng: Generator, size: Size, length: float, frames: int, speed: float, eagerness: float
) -> tuple[Track, Array]:
    """An animal's track and its heading in each frame. It pauses unless `eagerness` is over 2."""
    heading = rng.uniform(0, 7) + 1.5 * smooth_curve(rng, frames, rng.uniform(8, 40))
    pace = (smooth_curve(rng, frames, rng.uniform(6, 50)) + eagerness).clip(0) / max(eagerness, 1)
    steps = np.column_stack([np.cos(heading), np.sin(heading)]) * pace[:, None] * speed
    heading = heading[0] + np.cumsum(np.diff(heading, prepend=heading[0]) * (pace > 0))
    points = rng.random(2) * size[::-1] + np.cumsum(steps, axis=0)
    return Track(0, (points + length) % (np.array(size[::-1]) + 2 * length) - length), heading


def procession(
    size: Size, place: Array, way: Array, progress: Array, length: float, gaps: Array
) -> Iterator[Track]:
    """The tracks of objects that follow each other through (2,) `place`, in the direction `way`.

    The first is `progress[index]` pixels past the point where its `length` begins to show. The
    others follow at the distances `gaps`, which repeat.
    """
    corners = (np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * size[::-1] - place) @ way
    entry, leaving = corners.min() - length / 2, corners.max() + length / 2
    along, distances = entry + progress, cycle(gaps)
    while along[-1] > entry:
        if len(seen := np.flatnonzero((along > entry) & (along < leaving))):
            yield Track(int(seen[0]), place + np.outer(along[seen], way))
        along = along - next(distances)
