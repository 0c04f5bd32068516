"""A random scene of up to some hundreds of frames, with its ground truth and its background."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from ...kernels.arrays import Image
from ..rendering import Layer, SyntheticFrame, render
from ..textures import Size, log_uniform
from . import scenery
from .backdrop import random_backdrop
from .camera import overlay, random_optics, random_path, random_sensor, through_h264
from .lighting import global_lighting, local_lighting
from .objects import Crowd
from .props import near_scenery, paint_still_objects, sudden_patch

# What a scene is about, and in which share of the scenes.
_SUBJECTS = {
    Crowd.add_passers_by: 0.39,
    Crowd.add_followed_object: 0.13,
    Crowd.add_exchanged_objects: 0.15,
    Crowd.add_traffic: 0.11,
    Crowd.add_animals: 0.13,
    Crowd.add_close_object: 0.045,
    Crowd.add_lorries: 0.045,
}


@dataclass(frozen=True)
class RandomScene:
    """Iterate over it for its frames."""

    frames: int
    backdrop: Callable[[int], Image]
    layers: list[Layer]
    background_layers: list[Layer]  # Those of `layers` that are no object, shadow, wind or noise.
    codec: Callable[[Iterator[SyntheticFrame]], Iterator[SyntheticFrame]]
    stride: int  # Above 1 for a camera with a low frame rate.

    def __iter__(self) -> Iterator[SyntheticFrame]:
        return self.codec(render(map(self._empty, range(0, self.frames, self.stride)), self.layers))

    def background(self, index: int) -> Image:
        """What a perfect background model would hold at frame `index`."""
        return next(render([self._empty(index)], self.background_layers)).image

    def _empty(self, index: int) -> SyntheticFrame:
        picture = self.backdrop(index)
        return SyntheticFrame(index, picture, np.zeros(picture.shape[:2], np.uint8))


def random_scene(rng: Generator, size: Size, photos: Sequence[Image]) -> RandomScene:
    """A quarter of the scenes have a moving camera. Most are short, as those cost least."""
    add_objects = list(_SUBJECTS)[rng.choice(len(_SUBJECTS), p=list(_SUBJECTS.values()))]
    is_exchange = add_objects is Crowd.add_exchanged_objects
    is_arena = add_objects is Crowd.add_animals and rng.random() < 0.7
    is_moving = add_objects is Crowd.add_followed_object or (
        add_objects is Crowd.add_passers_by and rng.random() < 0.22
    )
    # Bare, well-lit ground is common in use, and random scenery would seldom leave it so.
    is_plain = is_arena or rng.random() < (0.65 if add_objects is Crowd.add_traffic else 0.17)
    longest = 90 if is_moving or is_exchange else rng.choice([120, 500, 500])
    frames = round(log_uniform(rng, 25, longest))
    camera = random_path(rng, size, frames) if is_moving else None
    is_cluttered = rng.random() < (0.6 if is_exchange else 0.17)
    world_size = (size[0] * 3 // 2, 2 * size[1]) if camera else size
    world = random_backdrop(rng, world_size, photos, is_plain, is_cluttered)
    if not is_plain and rng.random() < 0.4:
        paint_still_objects(rng, world, photos)

    def backdrop(index: int) -> Image:
        return camera.view(world, index) if camera else world

    behind, in_front, at_rest = (
        ([], [], [])
        if is_plain or is_exchange
        else _scenery(rng, world, size, frames, photos, is_moving)
    )
    crowd = Crowd(rng, backdrop(0), photos, frames, camera, has_foliage=bool(at_rest))
    add_objects(crowd)
    if not is_arena and rng.random() < 0.15:
        crowd.add_passers_by()
    objects = crowd.layers()
    if not camera and rng.random() < 0.04:
        objects.append(sudden_patch(rng, size, frames))

    if camera:
        lasting = [*near_scenery(rng, size, photos, frames, camera), camera.blur(rng.random())]
    else:
        lasting = local_lighting(rng, world, frames)
    is_grey, is_noisy = rng.random() < (0.6 if is_arena else 0.15), rng.random() < 0.13
    lasting += [*global_lighting(rng, frames, is_noisy), *random_optics(rng, frames, is_grey)]
    if camera and rng.random() < 0.45:
        lasting.append(overlay(rng, size))
    sensor = random_sensor(rng, frames, is_grey, is_noisy)
    layers = [*behind, *objects, *in_front, *lasting, *sensor]
    quality, key_interval = int(rng.integers(18, 35)), int(log_uniform(rng, 10, 250))
    codec = partial(through_h264, quality=quality, key_interval=key_interval)
    stride = int(rng.choice([1, 1, 2, 3, 5])) if frames > 100 else 1
    is_coded = rng.random() < 0.35
    return RandomScene(
        frames, backdrop, layers, at_rest + lasting, codec if is_coded else iter, stride
    )


def _scenery(
    rng: Generator, world: Image, size: Size, frames: int, photos: Sequence[Image], is_moving: bool
) -> tuple[list[Layer], list[Layer], list[Layer]]:
    """Layers behind the objects, in front of them, and of the branches at rest."""
    behind: list[Layer] = []
    in_front: list[Layer] = []
    at_rest: list[Layer] = []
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
    if rng.random() < 0.06:
        in_front.append(scenery.weather(rng, frames))
    return behind, in_front, at_rest
