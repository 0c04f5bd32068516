"""A random scene of up to some hundreds of frames, with its ground truth and its background."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from ...kernels.arrays import Image
from ..effects import h264
from ..rendering import Layer, SyntheticFrame, render
from ..textures import Size, log_uniform
from . import scenery
from .backdrop import random_backdrop
from .camera import overlay, random_optics, random_path, random_sensor
from .lighting import global_lighting, local_lighting
from .objects import Objects
from .props import near_scenery, paint_still_objects, sudden_patch
from .subjects import animals, individuals, screens, streams

# Without the last, x264 gives other pixels on another processor.
_LIVE_ENCODING = {"preset": "superfast", "tune": "zerolatency", "x264-params": "cpu-independent=1"}


class Subject(NamedTuple):
    """What a scene is about."""

    add: Callable[[Objects], None]
    share: float  # Of all scenes. The other shares are of this subject's scenes.
    frames: tuple[int, int] = (25, 500)
    plain: float = 0.17  # On bare ground, which random scenery would seldom leave.
    cluttered: float = 0.17
    scenery: float = 1.0  # With leaves, water or weather, unless the ground is bare.
    moving: float = 0.0  # With a moving camera.
    jitter: float = 0.14
    grey: float = 0.15


SUBJECTS = {
    "passers-by": Subject(individuals.passers_by, 0.25, plain=0.2, moving=0.33),
    "followed": Subject(individuals.followed_object, 0.12, moving=1),
    "ghosts": Subject(individuals.exchanged_objects, 0.135, (25, 90), cluttered=0.6, scenery=0),
    "close": Subject(individuals.close_object, 0.025),
    "animals": Subject(animals.arena, 0.065, plain=0.75, grey=0.45),
    "swarm": Subject(animals.swarm, 0.05, (25, 120), 0.35, 0.4, scenery=0.5, grey=0.3),
    "creeping": Subject(animals.creeping_or_tiny, 0.045, (90, 400), scenery=0.3, jitter=0.05),
    "traffic": Subject(streams.traffic, 0.11, (25, 300), plain=0.6, jitter=0.22),
    "stream": Subject(streams.stream, 0.045, (45, 400), plain=0.5, scenery=0.3, jitter=0.05),
    "belt": Subject(streams.belt, 0.05, (60, 400), plain=0.1, scenery=0, jitter=0.05),
    "crowd": Subject(streams.crowd, 0.025, (40, 200)),
    "large": Subject(streams.large_objects, 0.05, (40, 400)),
    "screen": Subject(screens.screen, 0.03, (25, 150), scenery=0, jitter=0.03),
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


def random_scene(rng: Generator, size: Size, photos: Sequence[Image]) -> RandomScene:
    """A fifth of the scenes have a moving camera. Most are short, as those cost least."""
    name = str(rng.choice(list(SUBJECTS), p=[subject.share for subject in SUBJECTS.values()]))
    subject = SUBJECTS[name]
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
        behind, in_front, at_rest = _scenery(rng, world, size, frames, photos, is_moving)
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
        lasting = local_lighting(rng, world, frames)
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


def _scenery(
    rng: Generator, world: Image, size: Size, frames: int, photos: Sequence[Image], is_moving: bool
) -> tuple[list[Layer], list[Layer], list[Layer]]:
    """Layers behind the objects, in front of them, and of the branches at rest."""
    behind, in_front, at_rest = list[Layer](), list[Layer](), list[Layer]()
    if rng.random() < 0.34:
        behind.append(scenery.swaying(rng, world, size, frames))
    if rng.random() < 0.17:
        behind.append(scenery.water(rng, world, size, frames))
    if not is_moving and rng.random() < 0.1:
        scenery.sky(rng, world)
    if not is_moving and rng.random() < 0.06:
        behind.append(scenery.drifting_clouds(rng, size, frames))
    if not is_moving and rng.random() < 0.33:
        if rng.random() < 0.7:
            scenery.sky(rng, world)
        swinging, still = scenery.branches(rng, size, frames, photos)
        (in_front if rng.random() < 0.25 else behind).append(swinging)
        at_rest.append(still)
    if not is_moving and rng.random() < 0.15:
        in_front.append(scenery.obstacle(rng, world))
    if rng.random() < 0.08:
        in_front.append(scenery.weather(rng, frames))
    return behind, in_front, at_rest
