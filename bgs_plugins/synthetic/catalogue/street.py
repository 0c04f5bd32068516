"""A busy street under six conditions, modelled on the SABS benchmark. None of it is SABS data."""

from collections.abc import Callable, Sequence

import numpy as np

from .. import effects
from ..actors import Actor, Shadow
from ..figures import Figure, person, vehicle
from ..rendering import Layer
from .scene import WIDTH, Backdrop, Scene, patch

_FRAMES = 300
_EMPTY = 100  # Frames before the traffic starts.


def traffic(backdrop: Backdrop, first: int, last: int) -> list[Layer]:
    """People and cars of any colour, with shadows, that set out from frame `first` to `last`."""
    rng = backdrop.rng(7)

    def crossing(figure: Figure, start: float, y: float, speed: float, shadow: Shadow) -> Actor:
        ends = [-figure.size[1], WIDTH + figure.size[1]][:: 1 if speed > 0 else -1]
        arrival = start + (ends[1] - ends[0]) / speed
        return Actor(figure, [(start, ends[0], y), (arrival, ends[1], y)], shadow)

    actors = []
    for number, start in enumerate(range(first, last, 45)):
        way = (-1) ** number
        walker = person(rng, int(rng.integers(52, 68)))
        pace = way * rng.uniform(1.6, 2.6)
        actors.append(crossing(walker, start, 148 + 5 * way, pace, Shadow(tip=(0.45, 0.12))))
        car = vehicle(rng, (int(rng.integers(36, 46)), int(rng.integers(84, 104))))
        under = Shadow(tip=(0.2, 0.14))
        actors.append(crossing(car, start + 10, 212 + 16 * way, way * rng.uniform(5, 7), under))
    actors.sort(key=lambda actor: actor.path[0][2])
    return [*(actor.cast_shadow for actor in actors), *(actor.appear for actor in actors)]


def wind(backdrop: Backdrop, reach: float) -> Layer:
    """Sways the upper left and right of the picture, where the drawn street has its trees."""
    trees = patch(0.02, 0.15, 0.33, 0.43) + patch(0.62, 0.15, 0.98, 0.43)
    return effects.sway(backdrop.rng(8), trees, reach)


def _street(
    backdrop: Backdrop, lighting: Sequence[Layer] = (), reach: float = 0.5, noise: float = 2
) -> Scene:
    """Milestones: the first frame that counts."""
    layers = [wind(backdrop, reach), *traffic(backdrop, _EMPTY, _FRAMES), *lighting]
    return Scene(backdrop, _FRAMES, [*layers, backdrop.noise(noise)], (_EMPTY,))


def _bootstrap(backdrop: Backdrop) -> Scene:
    layers = [wind(backdrop, 0.5), *traffic(backdrop, -90, _FRAMES), backdrop.noise()]
    return Scene(backdrop, _FRAMES - _EMPTY, layers, (0,))


def _darkening(backdrop: Backdrop) -> Scene:
    fading = effects.light(lambda index: float(np.interp(index, (_EMPTY, _FRAMES), (1, 0.35))))
    return _street(backdrop, [fading])


def _light_switch(backdrop: Backdrop) -> Scene:
    """At night, a shop's light goes off and later comes on again."""
    shop = effects.patchy_light(
        patch(0.3, 0.25, 0.75, 0.7), lambda index: 0 if 160 <= index < 240 else 1.2, (0.7, 1, 1.1)
    )
    return _street(backdrop, [effects.light(lambda _: 0.45), shop])


STREET_SCENES: dict[str, Callable[[Backdrop], Scene]] = {
    "basic": _street,
    "dynamic-background": lambda backdrop: _street(backdrop, reach=3),
    "bootstrap": _bootstrap,
    "darkening": _darkening,
    "light-switch": _light_switch,
    "noisy-night": lambda backdrop: _street(
        backdrop, [effects.light(lambda _: (0.34, 0.3, 0.3))], noise=10
    ),
}
