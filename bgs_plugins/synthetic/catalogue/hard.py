"""The challenges of real cameras, each as a short scene that can play on any backdrop."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import effects
from ..actors import Actor
from ..figures import Appearance, Figure, rigid, vehicle
from ..rendering import Layer, SyntheticFrame, during
from ..textures import smooth_field, to_image
from . import cameras
from .faint import FAINT_SCENES
from .moving import MOVING_SCENES, camera_path
from .scene import DARK_CLOTHS, GROUND, HEIGHT, SIZE, WARM_UP, WIDTH, Backdrop, Scene, patch

ABSORB_AFTER = 100
"""The frames after which the car of `parked-car` is meant to become background."""

_IN_VIEW = WARM_UP + 25  # By now the walker is well inside the frame.
_WALK = 150  # The length of the scenes that are compared with the steady one.


def _walk(
    backdrop: Backdrop, *challenges: Layer, frames: int = _WALK, onset: int = WARM_UP
) -> Scene:
    """Milestones: the frame from which the challenge counts."""
    return Scene(backdrop, frames, [backdrop.walker(), *challenges, backdrop.noise()], (onset,))


def _switch(backdrop: Backdrop, change: Layer, watched: int) -> Scene:
    sudden = during(_IN_VIEW, math.inf, change)
    return _walk(backdrop, sudden, frames=_IN_VIEW + watched, onset=_IN_VIEW)


def _light_switch(backdrop: Backdrop, gain: float) -> Scene:
    if gain > 1:  # Pale clothes and a pale wall would both become the same white.
        backdrop = replace(backdrop, cloths=DARK_CLOTHS)
    return _switch(backdrop, effects.light(lambda _: gain), watched=25)


def _hunting(backdrop: Backdrop) -> Scene:
    hunt = effects.light(lambda index: 1 + 0.25 * math.sin((index - WARM_UP) * math.tau / 24))
    return _walk(backdrop, during(WARM_UP, math.inf, hunt))


def _clouds(backdrop: Backdrop) -> Scene:
    # The sky is clear while the background is learnt; then a cloud's shadow drifts across.
    edge = np.arange(WIDTH, dtype=np.float32) + 30 * smooth_field(backdrop.rng(2), SIZE, 80)

    def shadow(index: int) -> Layer:
        centre = 4.5 * (index - WARM_UP) - 180
        cover = np.clip((110 - np.abs(edge - centre)) / 50, 0, 1)
        return effects.patchy_light(cover, lambda _: -0.4, tint=(0.9, 1, 1.05))

    return _walk(backdrop, during(WARM_UP, math.inf, lambda frame: shadow(frame.index)(frame)))


def _close_up(backdrop: Backdrop, folds: float) -> Scene:
    """Milestones: 85% is covered; it starts to leave; it has gone."""
    size = (HEIGHT + 40, WIDTH + 40)
    rng = backdrop.rng(3)
    shading = 1 + folds * smooth_field(rng, size, 60, 0.4) + folds / 3 * smooth_field(rng, size, 4)
    coat = rigid(to_image(np.dstack([shading[..., None] * backdrop.cloth(), np.full(size, 255)])))
    outside, inside, low = -size[1] / 2 - 1, 0.85 * WIDTH - size[1] / 2, HEIGHT + 20
    covered, leaving, gone = WARM_UP + 8, WARM_UP + 38, WARM_UP + 46
    fidget = [(covered + 10 * turn, inside, low + 6 * (-1) ** turn) for turn in range(4)]
    visitor = Actor(coat, [(WARM_UP, outside, low), *fidget, (gone, outside, low)])
    return Scene(backdrop, gone + 15, [visitor, backdrop.noise()], (covered, leaving, gone))


def _car(backdrop: Backdrop) -> Figure:
    return vehicle(backdrop.rng(4), (48, 110), Appearance(colour=backdrop.cloth()))


def _departure(backdrop: Backdrop, figure: Callable[[Backdrop], Figure]) -> Scene:
    """Milestones: the last frame in which the object stands; its place is wholly uncovered."""
    leaving, speed = 30, 6
    path = [(0, 130, GROUND), (leaving, 130, GROUND), (leaving + 50, 130 + 50 * speed, GROUND)]
    actor = Actor(figure(backdrop), path)
    clear = leaving + math.ceil(actor.figure.size[1] / speed)
    return Scene(backdrop, clear + 40, [actor, backdrop.noise()], (leaving, clear))


def _standing(backdrop: Backdrop) -> Scene:
    """Milestones: the person stops."""
    stop = WARM_UP + 30
    path = [(WARM_UP, -30, GROUND), (stop, 120, GROUND), (stop + 1000, 120, GROUND)]
    return Scene(backdrop, stop + 1001, [Actor(backdrop.person(), path), backdrop.noise()], (stop,))


def _parking(backdrop: Backdrop) -> Scene:
    """Milestones: the car stops; the last frame in which it stands; its place is uncovered."""
    stop = WARM_UP + 25
    leaving = stop + ABSORB_AFTER * 8 // 5
    path = [(WARM_UP, -60, GROUND), (stop, 140, GROUND), (leaving, 140, GROUND)]
    car = Actor(_car(backdrop), [*path, (leaving + 30, 380, GROUND)])
    clear = leaving + 14
    return Scene(backdrop, clear + 40, [car, backdrop.noise()], (stop, leaving, clear))


def _knock(backdrop: Backdrop) -> Scene:
    # The camera is zoomed in a little, so that the view has no mirrored edge.
    knock = camera_path(lambda index: (-11, 13, 1.25, 0) if index < _IN_VIEW else (16, 8, 1.25, 4))
    return _walk(backdrop, knock, frames=_IN_VIEW + 75, onset=_IN_VIEW)


def _lamp(backdrop: Backdrop) -> Scene:
    lit = (smooth_field(backdrop.rng(11), SIZE, 50) > 0).astype(np.float32)
    lamp = effects.patchy_light(lit, lambda _: 1)
    dim = effects.light(lambda _: 0.5)  # So that twice the light does not clip.
    return _walk(backdrop, dim, during(_IN_VIEW, math.inf, lamp), onset=_IN_VIEW)


def _covered_lens(backdrop: Backdrop) -> Scene:
    """Milestones: the lens has been covered for ten frames; the last such frame; the next."""
    last = WARM_UP + 299

    def cover(frame: SyntheticFrame) -> None:
        frame.image[:], frame.ground_truth[:] = (40, 45, 60), 255

    layers = [during(WARM_UP, last, cover), backdrop.noise()]
    return Scene(backdrop, last + 15, layers, (WARM_UP + 10, last, last + 1))


def _corrupt_frames(backdrop: Backdrop) -> Scene:
    """Milestones: the first good frame after a grey, a smeared, a black and a stuck one."""
    grey, smear, black, stuck = (_IN_VIEW + 12 * number for number in range(4))
    moving_again = stuck + 40
    layers: list[Layer] = [
        backdrop.walker(),
        backdrop.noise(),
        during(grey, grey, cameras.blank(128)),
        during(smear, smear, cameras.smeared),
        during(black, black, cameras.blank(0)),
    ]
    milestones = (grey + 1, smear + 1, black + 1, moving_again)

    def clock(index: int) -> int:
        return stuck if stuck <= index < moving_again else index

    return Scene(backdrop, moving_again + 1, layers, milestones, clock)


def _dusk(backdrop: Backdrop) -> Scene:
    def ramp(day: float, night: float) -> Callable[[int], float]:
        return lambda index: float(np.interp(index, (WARM_UP, _WALK - 15), (day, night)))

    falling = [effects.light(ramp(1, 0.4)), backdrop.noise(ramp(2, 15))]
    return Scene(backdrop, _WALK, [backdrop.walker(), *falling], (WARM_UP,))


def _dynamic_background(backdrop: Backdrop, behind: list[Layer], in_front: list[Layer]) -> Scene:
    """Milestones: the walker sets out, after three seconds with no object."""
    start = 75
    layers: list[Layer] = [*behind, backdrop.walker(start), *in_front, backdrop.noise()]
    return Scene(backdrop, start + 50, layers, (start,))


def _weather(backdrop: Backdrop, **kind: Any) -> Scene:
    return _dynamic_background(backdrop, [], [effects.rain(backdrop.seed, **kind)])


def _leaves(backdrop: Backdrop) -> Scene:
    wind = effects.sway(backdrop.rng(5), patch(0, 0.1, 0.55, 0.7), reach=2)
    return _dynamic_background(backdrop, [wind], [])


def _water(backdrop: Backdrop) -> Scene:
    waves = effects.ripples(backdrop.rng(6), patch(0, 0.6, 1, 1), contrast=12)
    return _dynamic_background(backdrop, [waves], [])


def _thermal(backdrop: Backdrop, warmth: float, relief: float) -> Scene:
    # The sensor draws the walker from the ground truth, so it must leave no trace in the picture.
    walker = backdrop.walker(30)

    def heat(frame: SyntheticFrame) -> None:
        empty = frame.image.copy()
        walker(frame)
        frame.image = empty

    camera = cameras.thermal(backdrop.seed, warmth, relief, noise=30 - relief)
    return Scene(backdrop, 70, [heat], (30,), camera=camera)


HARD_SCENES: dict[str, Callable[[Backdrop], Scene]] = {
    "steady": _walk,
    "light-halved": partial(_light_switch, gain=0.5),
    "light-doubled": partial(_light_switch, gain=2),
    "infrared": partial(_switch, change=cameras.infrared, watched=35),
    "exposure-hunting": _hunting,
    "clouds": _clouds,
    "close-plain-coat": partial(_close_up, folds=0.04),
    "close-creased-coat": partial(_close_up, folds=0.2),
    "ghost-of-car": partial(_departure, figure=_car),
    "ghost-of-person": partial(_departure, figure=Backdrop.person),
    "standing-person": _standing,
    "parked-car": _parking,
    "jitter-1": lambda backdrop: _walk(backdrop, effects.jitter(backdrop.seed, 1)),
    "jitter-3": lambda backdrop: _walk(backdrop, effects.jitter(backdrop.seed, 3)),
    "knock": _knock,
    "lamp": _lamp,
    "covered-lens": _covered_lens,
    "corrupt-frames": _corrupt_frames,
    "dusk": _dusk,
    "rain": partial(_weather, drops=1.5, length=14),
    "snow": partial(_weather, drops=1, length=3, thickness=2, opacity=0.8),
    "leaves": _leaves,
    "water": _water,
    "thermal-warm": partial(_thermal, warmth=200, relief=24),
    "thermal-cold": partial(_thermal, warmth=-200, relief=24),
    "thermal-grainy": partial(_thermal, warmth=-200, relief=0),
    "h264": lambda backdrop: Scene(
        backdrop, 110, [backdrop.noise()], (110,), camera=cameras.h264(30, 25)
    ),
    **MOVING_SCENES,
    **FAINT_SCENES,
}
