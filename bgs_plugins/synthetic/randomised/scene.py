"""A random scene of up to some hundreds of frames, with its ground truth and its background."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Image
from ..effects import h264, sensor_noise
from ..rendering import Layer, SyntheticFrame, render
from ..textures import Size, log_uniform, photo_crop
from . import scenery
from .backdrop import dead_leaves, random_backdrop
from .camera import overlay, random_optics, random_path, random_seed, random_sensor
from .lighting import global_lighting, local_lighting
from .objects import Objects
from .props import near_scenery, paint_still_objects, sudden_patch
from .subjects import animals, individuals, screens, streams

# Without the last, x264 gives other pixels on another processor.
_LIVE_ENCODING = {"preset": "superfast", "tune": "zerolatency", "x264-params": "cpu-independent=1"}


# A curriculum. Hard subjects join in its second stage. They make a network too ready to see an
# object, so the third adds what is most like one and is none. The fourth is for fine-tuning.
STAGES = 4
_HARD, _LATE, _FINE = (0, 1, 1, 0.6), (0, 0, 1, 1.3), (0, 0, 0, 1)


class Subject(NamedTuple):
    """What a scene is about."""

    add: Callable[[Objects], None]
    share: float  # A weight among the subjects. The other shares are of this subject's scenes.
    frames: tuple[int, int] = (25, 500)
    plain: float = 0.17  # On bare ground, which random scenery would seldom leave.
    cluttered: float = 0.17
    scenery: float = 1.0  # With leaves, water or weather, unless the ground is bare.
    moving: float = 0.0  # With a moving camera.
    jitter: float = 0.14
    grey: float = 0.15
    sun: float = 0.16  # With a sun that comes and goes.
    lamp: float = 0.22
    surfaces: float = 0.11  # With whole surfaces that change their brightness.
    clouds: float = 0.06  # Of those with scenery, as are the next.
    branches: float = 0.33
    wind: float = 0.34
    weather: float = 0.08
    clean: bool = False  # Every frame of a sharp photo, with nothing but what `add` adds.
    stages: tuple[float, ...] = (1,) * STAGES  # A factor on `share` in each.


_FAINT_BELT = partial(streams.belt, is_faint=True)
_ROUGH_BELT = partial(streams.belt, is_rough=True)
SUBJECTS = {
    "passers-by": Subject(individuals.passers_by, 0.25, plain=0.2, moving=0.33),
    "followed": Subject(individuals.followed_object, 0.12, moving=1, stages=(1, 1, 2, 1.5)),
    "ghosts": Subject(
        individuals.exchanged_objects,
        0.135,
        (25, 90),
        cluttered=0.6,
        scenery=0,
        stages=(1, 1, 1, 1.5),
    ),
    "close": Subject(individuals.close_object, 0.025, stages=(1, 1, 1, 4)),
    "animals": Subject(animals.arena, 0.065, plain=0.75, grey=0.45),
    "swarm": Subject(animals.swarm, 0.05, (25, 120), 0.35, 0.4, scenery=0.5, grey=0.3),
    "creeping": Subject(animals.creeping_or_tiny, 0.045, (90, 400), scenery=0.3, jitter=0.05),
    "traffic": Subject(streams.traffic, 0.11, (25, 300), plain=0.6, jitter=0.22),
    "stream": Subject(streams.stream, 0.045, (45, 400), plain=0.5, scenery=0.3, jitter=0.05),
    "belt": Subject(
        streams.belt, 0.05, (60, 400), plain=0.1, scenery=0, jitter=0.05, stages=(1, 1, 1, 2)
    ),
    "crowd": Subject(streams.crowd, 0.025, (40, 200)),
    "large": Subject(streams.large_objects, 0.05, (40, 400)),
    "screen": Subject(screens.screen, 0.03, (25, 150), scenery=0, jitter=0.03),
    "faint goods": Subject(_FAINT_BELT, 0.07, (60, 400), 0.1, scenery=0, grey=0, stages=_HARD),
    "sun": Subject(individuals.passers_by, 0.08, (60, 300), 0, 0.4, 0.3, sun=1, stages=_HARD),
    "lamp": Subject(individuals.passers_by, 0.05, (40, 200), 0, 0.4, 0.2, lamp=1, stages=_HARD),
    "leaving": Subject(
        individuals.leaving_objects, 0.14, (50, 160), 0.25, 0.3, 0, stages=(0, 1, 0.35, 1)
    ),
    "shadows": Subject(individuals.long_shadows, 0.18, (40, 200), 0, 0.3, 0.2, stages=_LATE),
    "sky": Subject(
        individuals.passers_by, 0.15, (60, 300), 0, sun=0.6, surfaces=0.6, clouds=1, stages=_LATE
    ),
    "trees": Subject(
        individuals.passers_by, 0.08, (100, 400), 0, surfaces=0.5, branches=1, stages=_LATE
    ),
    "camouflage": Subject(animals.camouflaged, 0.45, (150, 280), clean=True, stages=_FINE),
    "wind": Subject(individuals.passers_by, 0.3, (25, 120), 0, wind=1, weather=0.4, stages=_FINE),
    "rough belt": Subject(_ROUGH_BELT, 0.12, (60, 200), 0, scenery=0, stages=_FINE),
    "warm": Subject(individuals.warm_objects, 0.08, (25, 60), clean=True, stages=_FINE),
}


@dataclass(frozen=True)
class RandomScene:
    """Iterate over it for its frames."""

    subject: str  # A key of SUBJECTS.
    frames: int
    backdrop: Callable[[int], Image]
    layers: list[Layer]
    background_layers: list[Layer]  # Those of `layers` that are no object, shadow, wind or noise.
    stride: int  # Above 1 for a camera with a low frame rate.
    codec: tuple[int, int] | None  # H.264's CRF, and the frames from one key frame to the next.

    def __iter__(self) -> Iterator[SyntheticFrame]:
        indices = range(0, self.frames, self.stride)
        frames = render(map(self.backdrop, indices), self.layers, indices)
        if self.codec is None:
            return frames
        return h264(frames, self.codec[0], g=str(self.codec[1]), **_LIVE_ENCODING)

    def background(self, index: int) -> Image:
        """What a perfect background model would hold at frame `index`."""
        return next(render(self.backdrop(index), self.background_layers, [index])).image


def random_scene(
    rng: Generator, size: Size, photos: Sequence[Image], stage: int = STAGES - 1
) -> RandomScene:
    """About a fifth of the scenes have a moving camera. Most are short, as those cost least."""
    weights = np.array([each.share * each.stages[stage] for each in SUBJECTS.values()])
    name = str(rng.choice(list(SUBJECTS), p=weights / weights.sum()))
    subject = SUBJECTS[name]
    if subject.clean:
        return _clean_scene(rng, name, size, photos)
    shares = subject.moving, subject.plain, subject.cluttered, subject.scenery, subject.grey
    is_moving, is_plain, is_cluttered, has_scenery, is_grey = (rng.random(5) < shares).tolist()
    shortest, longest = subject.frames
    longest = 90 if is_moving else min(longest, rng.choice([120, longest, longest]))
    frames = round(log_uniform(rng, shortest, longest))
    camera = random_path(rng, size, frames) if is_moving else None
    world_size = (size[0] * 3 // 2, 2 * size[1]) if camera else size
    world = random_backdrop(rng, world_size, photos, is_plain, is_cluttered)
    if not is_plain and rng.random() < 0.4:
        paint_still_objects(rng, world, photos)

    def backdrop(index: int) -> Image:
        return camera.view(world, index) if camera else world

    behind, in_front, at_rest = list[Layer](), list[Layer](), list[Layer]()
    if has_scenery and not is_plain:
        behind, in_front, at_rest = _scenery(rng, subject, world, size, frames, photos, is_moving)
    maps = camera.maps if camera else None
    objects = Objects(rng, backdrop(0), photos, frames, maps, has_foliage=bool(at_rest))
    subject.add(objects)
    if rng.random() < 0.12:
        individuals.passers_by(objects)
    foreground = objects.layers()
    if not camera and rng.random() < 0.04:
        foreground.append(sudden_patch(rng, size, frames))

    if camera:
        lasting = [*near_scenery(rng, size, photos, frames, camera), camera.blur(rng.random())]
    else:
        lasting = local_lighting(rng, world, frames, subject.sun, subject.surfaces, subject.lamp)
    is_noisy = rng.random() < 0.13
    lasting += global_lighting(rng, frames, is_noisy)
    lasting += random_optics(rng, frames, is_grey, subject.jitter)
    if camera and rng.random() < 0.45:
        lasting.append(overlay(rng, size))
    sensor = random_sensor(rng, frames, is_grey, is_noisy)
    layers = [*behind, *foreground, *in_front, *lasting, *sensor]
    codec = int(rng.integers(18, 35)), int(log_uniform(rng, 10, 250))
    stride = int(rng.choice([1, 1, 2, 3, 5])) if frames > 100 else 1
    coded = codec if rng.random() < 0.35 else None
    return RandomScene(name, frames, backdrop, layers, at_rest + lasting, stride, coded)


def _clean_scene(rng: Generator, name: str, size: Size, photos: Sequence[Image]) -> RandomScene:
    world, frames = photo_crop(rng, photos, size), round(log_uniform(rng, *SUBJECTS[name].frames))
    if rng.random() < 0.5:
        large = dead_leaves(rng, np.asarray(cv2.resize(world, None, fx=2, fy=2)), photos)
        world = np.asarray(cv2.resize(large, size[::-1], interpolation=cv2.INTER_AREA))
    SUBJECTS[name].add(objects := Objects(rng, world, photos, frames))
    layers = [*objects.layers(), sensor_noise(random_seed(rng), rng.uniform(0.5, 4))]
    return RandomScene(name, frames, lambda _: world, layers, [], 1, None)


def _scenery(
    rng: Generator,
    subject: Subject,
    world: Image,
    size: Size,
    frames: int,
    photos: Sequence[Image],
    is_moving: bool,
) -> tuple[list[Layer], list[Layer], list[Layer]]:
    """Layers behind the objects, in front of them, and of the branches at rest."""
    behind, in_front, at_rest = list[Layer](), list[Layer](), list[Layer]()
    if rng.random() < subject.wind:
        behind.append(scenery.swaying(rng, world, size, frames))
    if rng.random() < 0.17:
        behind.append(scenery.water(rng, world, size, frames))
    if not is_moving and rng.random() < 0.1:
        scenery.sky(rng, world)
    if not is_moving and rng.random() < subject.clouds:
        behind.append(scenery.drifting_clouds(rng, size, frames))
    if not is_moving and rng.random() < subject.branches:
        if rng.random() < 0.7:
            scenery.sky(rng, world)
        swinging, still = scenery.branches(rng, size, frames, photos)
        (in_front if rng.random() < 0.25 else behind).append(swinging)
        at_rest.append(still)
    if not is_moving and rng.random() < 0.15:
        in_front.append(scenery.obstacle(rng, world))
    if rng.random() < subject.weather:
        in_front.append(scenery.weather(rng, frames))
    return behind, in_front, at_rest
