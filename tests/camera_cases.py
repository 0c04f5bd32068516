"""Generated scenes that real cameras meet, each scored by F from its first milestone on."""

import math

import cv2
import numpy as np

from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.catalogue.scene import SIZE, Backdrop, Scene
from bgs_plugins.synthetic.rendering import during

ONSET, FRAMES = 50, 120
ROWS, COLUMNS = np.indices(SIZE, np.float32)


def f_measure(subtractor, scene):
    results = [(subtractor.apply(frame), truth) for frame, truth in scene][scene.milestones[0] :]
    found, wanted = np.array(results).swapaxes(0, 1) == 255
    return 2 * (found & wanted).sum() / (found.sum() + wanted.sum())


def gain_jumps():
    gains = np.random.default_rng(0).uniform(0.8, 1.2, 2000)
    return [during(ONSET, math.inf, effects.light(lambda index: gains[index]))]


def lost_focus():
    return [during(ONSET + 10, ONSET + 29, effects.soft_focus(3))]


def headlights():
    def beam(shot):
        x = 8 * ((shot.index - ONSET) % 60) - 80
        spot = np.exp(-(((COLUMNS - x) / 60) ** 2) - ((ROWS - 160) / 50) ** 2)
        effects.patchy_light(spot, lambda _: 2, tint=(0.9, 1, 1))(shot)

    return [effects.light(lambda _: 0.35), during(ONSET, math.inf, beam)]


def lamp():
    field = cv2.resize(np.random.default_rng(3).random((5, 6), np.float32), SIZE[::-1])
    patches = np.float32(field > np.median(field))
    switched_on = during(ONSET, math.inf, effects.patchy_light(patches, lambda _: 1))
    return [effects.light(lambda _: 0.6), switched_on]


CHALLENGES = [gain_jumps, lost_focus, headlights, lamp]


def walk(backdrop, challenge):
    """Someone walks through one of `CHALLENGES`."""
    return Scene(backdrop, FRAMES, [backdrop.walker(25), *challenge(), backdrop.noise()], (ONSET,))


def arena(ground, level, axes, place, frames, first_scored):
    """A plain ellipse of grey `level`, whose column is `place(index)`, on (H, W) `ground`."""

    def animal(shot):
        centre = round(16 * place(shot.index)), 16 * SIZE[0] // 2
        cover = np.zeros(SIZE, np.uint8)
        cv2.ellipse(cover, centre, np.multiply(axes, 16), 0, 0, 360, 255, -1, cv2.LINE_AA, 4)
        grey = np.uint8(ground + (level - ground) * (cover / np.float32(255)) + 0.5)
        shot.image, shot.ground_truth = cv2.merge([grey] * 3), 255 * np.uint8(cover > 127)

    backdrop = Backdrop([np.zeros((*SIZE, 3), np.uint8)])
    return Scene(backdrop, frames, [animal, backdrop.noise()], (first_scored,))


def faint_animal():
    return arena(32.0, 20, (16, 8), lambda index: 3 * index - 100, 100, 40)


def creeping_animal(ground=150.0, level=60, length=24):
    """It is in view from the first frame, and is scored once it has moved by its own length."""
    axes, moved = (length // 2, length // 4), 10 * length
    return arena(ground, level, axes, lambda index: 100 + index / 10, moved + 60, moved)


def gravel(grain=1.0, contrast=25):
    stones = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(SIZE), (0, 0), grain)
    return (120 + contrast * stones / stones.std()).clip(0, 255).astype(np.float32)


def stop_on_gravel(frames=280, **ground):
    """An object of the gravel's mean grey comes in, and stands from frame 50 on."""
    return arena(gravel(**ground), 120, (30, 22), lambda i: min(8 * i - 240, 160), frames, 50)
