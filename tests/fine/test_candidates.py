from itertools import product

import cv2
import numpy as np
import pytest

from bgs_plugins.fine import candidates as rules
from bgs_plugins.fine.outliers import TAKEN, UNIT

SHAPE, LARGEST = (90, 130), 30


def scene(seed):
    """Spots of all sizes and colours on a smooth picture, with ghosts and a large object."""
    rng = np.random.default_rng(seed)
    background = cv2.resize(rng.uniform(90, 160, (20, 30, 3)), SHAPE[::-1])
    image = background + rng.normal(0, 1, background.shape)
    for y, x, tall, wide in rng.integers((0, 0, 1, 1), (*SHAPE, 7, 7), (70, 4)):
        spot = (image if rng.random() < 0.8 else background)[y : y + tall, x : x + wide]
        spot += rng.uniform(-110, 110, 3) * rng.uniform(0.2, 1, (*spot.shape[:2], 1))
    image = image.clip(0, 255).astype(np.uint8)
    planes = np.array([*background.transpose(2, 0, 1), rng.uniform(0.5, 4, SHAPE)]) * UNIT
    level = np.sqrt(((image - background) ** 2).mean(axis=2))
    held = np.zeros(SHAPE, np.uint8)
    held[30:50, 40:70] = 255
    contrast = np.where(level > 7, np.where(held, TAKEN, level), 0).astype(np.int8)
    return image, planes.astype(np.uint16, order="C"), held, contrast


def grown(seed, along, free, taken):
    """The cells that a peak takes, and whether it ended by itself."""
    cells = [seed]
    free.remove(seed)
    for y, x in cells:
        if len(cells) >= LARGEST:
            break
        around = list(product(range(y - 1, y + 2), range(x - 1, x + 2)))
        cells += [c for c in around if c in free and along[c] > rules._PEAK_SHARE * along[seed]]
        free.difference_update(cells)
        if taken.intersection(around):
            return cells, False
    return cells, len(cells) < LARGEST


def ring(cells, gap):
    (top, left), (bottom, right) = np.min(cells, axis=0) - gap, np.max(cells, axis=0) + gap
    steps = np.linspace(top, bottom, 5), np.linspace(left, right, 5)
    points = [(steps[0][i], steps[1][j]) for i, j in np.ndindex(5, 5) if {i, j} & {0, 4}]
    return tuple(np.clip(np.floor(np.array(points) + 0.5), 0, np.array(SHAPE) - 1).astype(int).T)


def obvious(image, planes, held, contrast, texture_weight, strictness):
    contrast = np.pad(contrast[1:-1, 1:-1], 1)
    background, deviation = planes[:3].transpose(1, 2, 0) / UNIT, planes[3] / UNIT
    seeds = sorted(map(tuple, np.argwhere(contrast > 0)), key=lambda cell: -contrast[cell])
    free, taken, found = set(seeds), set(map(tuple, np.argwhere(contrast == TAKEN))), []
    texture_weight += rules._TEXTURE_WEIGHT_PER_OUTLIER_SHARE * len(seeds) / contrast.size
    for seed in (each for each in seeds if each in free):
        change = image[seed] - background[seed]
        direction = change / np.linalg.norm(change) / np.sqrt(3)
        along, expected = (image - background) @ direction, background @ direction
        cells, is_whole = grown(seed, along, free, taken)
        taken.update(cells)
        peak, inner, outer = along[seed], ring(cells, 2), ring(cells, 6)
        along[held != 0] = 0
        gained = peak - abs(expected[seed] - (expected + along)[inner].mean())
        noise = rules._DEVIATION_WEIGHT * deviation[seed] + rules._FAINTEST / len(cells)
        noise += rules._WIDEST * len(cells) / LARGEST
        noise += (
            rules._UNREST_WEIGHT * np.minimum(abs(along[outer]), rules._UNREST_CAP * peak).mean()
        )
        if is_whole and gained > strictness * noise + texture_weight * expected[inner].std():
            places = [y * SHAPE[1] + x for y, x in cells]
            found += [-places[0], *places[1:]]
    return found


@pytest.mark.parametrize(("seed", "moves", "strictness"), [(0, False, 1.0), (1, True, 0.6)])
def test_the_kernel_finds_what_the_obvious_version_does(seed, moves, strictness, monkeypatch):
    monkeypatch.setattr(rules, "largest_object", lambda cells: LARGEST)
    image, planes, held, contrast = scene(seed)
    weight = rules._MOVING_TEXTURE_WEIGHT if moves else rules._TEXTURE_WEIGHT
    expected = obvious(image, planes, held, contrast, weight, strictness)
    background = planes, held, np.arange(SHAPE[0])
    found, _ = rules.find_objects(
        image, background, contrast.copy(), contrast, 0, moves, strictness
    )
    assert found.tolist() == expected
    assert 5 < (found < 0).sum() < 50
