"""The count of still frames, from exact masks."""

import copy

import cv2
import numpy as np
import pytest
from little_scene import backdrop

from bgs_plugins.core import stillness
from bgs_plugins.core.stillness import Stillness
from bgs_plugins.scene.view import View
from bgs_plugins.scene.warping import ModelWarp, translation

SIZE = 96, 128
PLAIN = np.full((30, 40, 3), (20, 20, 90), np.float32)
PASSER_BY = np.full((60, 20, 3), (230, 90, 10), np.float32)
PLACE = np.s_[42:68, 52:88]  # Inside `PLAIN` at column 50.


def scene(*sprites):
    """An image and its mask, with each (sprite, column) standing on row 70."""
    image, covered = backdrop(SIZE).astype(np.float32), np.zeros(SIZE, bool)
    for sprite, column in sprites:
        move = translation(column, 70 - len(sprite))[:2]
        cover = cv2.warpAffine(np.ones_like(sprite), move, SIZE[::-1])
        image = image * (1 - cover) + cv2.warpAffine(sprite, move, SIZE[::-1])
        covered |= cover[..., 0] > 0.5
    return image, 255 * np.uint8(covered)


def watch(scenes, absorption_time=np.inf, noise=2):
    """Yield the counts and the absorbed pixels of each frame, after a few empty ones."""
    rng, counter = np.random.default_rng(0), Stillness.start(backdrop(SIZE), 2)
    for index, (clean, mask) in enumerate([*[scene()] * 20, *scenes]):
        image = cv2.convertScaleAbs((clean + noise * rng.standard_normal(clean.shape)).clip(0))
        is_due = counter.advance(View(image), absorption_time)
        absorbed = counter.check(image, mask, absorption_time) if is_due else None
        if index >= 20:
            yield counter.counts().repeat(2, 0).repeat(2, 1) * (mask != 0), absorbed


def last_count(scenes, **options):
    return np.median([*watch(scenes, **options)][-1][0][PLACE])


def compressed(image, index):
    encoded = cv2.imencode(".jpg", np.uint8(image), [cv2.IMWRITE_JPEG_QUALITY, 30 + index % 7 * 9])
    return cv2.imdecode(encoded[1], cv2.IMREAD_COLOR)


def jittered(image, index):
    move = translation(*np.random.default_rng(index).normal(0, 0.3, 2))[:2]
    return cv2.warpAffine(image, move, SIZE[::-1], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize(
    ("change", "noise"),
    [
        (lambda image, index: image, 0),
        (lambda image, index: image, 20),
        (compressed, 2),
        (jittered, 2),
        (lambda image, index: image + index / 20, 2),
    ],
)
def test_a_stopped_object_counts_through_what_cameras_do(change, noise):
    image, mask = scene((PLAIN, 50))
    count = last_count([(change(image, index), mask) for index in range(300)], noise=noise)
    assert 280 <= count < 300


def test_passers_by_have_no_count_and_do_not_end_that_of_what_they_hide():
    columns = [*[-30] * 40, *range(-30, 130, 3)] * 3
    counts = [each for each, _ in watch(scene((PLAIN, 50), (PASSER_BY, x)) for x in columns)]
    assert np.median(counts[-1][PLACE]) > len(columns) - 10
    assert not any(each[12:36].any() for each in counts)


@pytest.mark.parametrize("place", [lambda i: i, lambda i: i / 20, lambda i: i // 10])
@pytest.mark.parametrize("start", [10, -30, 100], ids=["in view", "entering", "leaving"])
def test_a_plain_object_that_keeps_moving_is_never_absorbed(place, start):
    scenes = (scene((PLAIN, start + place(index))) for index in range(150))
    assert all(absorbed is None for _, absorbed in watch(scenes, 21))


def test_a_train_that_is_longer_than_the_view_is_never_absorbed():
    train = np.full((50, 900, 3), 40, np.float32)
    train[10:25, np.arange(900) % 40 < 20] = 220  # Windows, above and below which it is plain.
    scenes = (scene((train, -5 * index)) for index in range(150))
    assert all(absorbed is None for _, absorbed in watch(scenes, 10))


def test_a_small_blinking_light_does_not_keep_a_parked_car_from_counting():
    lit = PLAIN.copy()
    lit[12:18, 4:10] = 255
    assert last_count(scene(((PLAIN, lit)[index // 10 % 2], 50)) for index in range(100)) > 90


def test_the_count_ends_soon_after_the_object_sets_off():
    counts = [*watch(scene((PLAIN, 50 + max(index - 200, 0) / 2)) for index in range(225))]
    assert counts[200][0].max() > 190 and counts[-1][0].max() == 0


def test_the_counts_follow_the_models_warp_and_gain():
    (image, mask), counter = scene((PLAIN, 50)), Stillness.start(backdrop(SIZE), 2)
    moved, moved_mask = scene((PLAIN, 40))
    warp = ModelWarp(translation(10, 0), 0 * mask, moved, moved)
    views = [(View(np.uint8(image)), mask)] * 20
    views += [(View(np.uint8(moved / 2), gain=np.full(3, 0.5), warp=warp), moved_mask)]
    for view, foreground in views:
        counter.advance(view, 1)
        counter.check(view.image, foreground, np.inf)
    assert counter.counts()[22:33, 21:39].min() == 20


def slow_count(planes, state, elapsed, limits):
    """`_count`, with a mask for each blob."""
    (image, foreground, inside, labels), (frames, hidden, colours, before, _) = planes, state
    padded = np.pad(image.astype(int), ((1, 1), (1, 1), (0, 0)), "edge")
    contrast = abs(padded[1:-1, 2:] - padded[1:-1, :-2]) + abs(padded[2:, 1:-1] - padded[:-2, 1:-1])
    difference = image.astype(int) - colours
    differs = (abs(difference) > limits[0] + stillness._CONTRAST_SHARE * contrast).any(axis=2)
    now, before, counts = foreground > 0, before > 0, frames + elapsed
    is_still, is_leaving = np.zeros((2, *labels.shape), bool)
    for blob in (labels == label for label in range(1, labels.max() + 1)):
        area, changed = (blob & now).sum(), blob & differs
        outline = stillness._OUTLINE_SHARE * np.sqrt(area)
        is_still[blob] = (changed & now).sum() < stillness._AREA_SHARE * area and (
            changed & (now | before) & (inside == 0)
        ).sum() < outline
        is_leaving |= blob & (frames[changed & before & ~now].sum() > outline * counts)
    cost = np.where(is_still, -2, np.where(is_leaving, stillness._LEAVING_FACTOR, 1))
    hidden = np.maximum(hidden + cost * elapsed, 0)
    absorbed = is_still & (counts + 1 >= limits[1])
    is_kept = ~absorbed & (hidden <= stillness._MAX_HIDDEN) & (2 * hidden < counts)
    is_kept &= (labels > 0) | (frames > 0)
    drifts = is_still & (counts % stillness._DRIFT_FRAMES < elapsed)
    colours = colours + np.sign(difference) * drifts[..., None]
    return counts * is_kept, hidden * is_kept, colours, 255 * absorbed


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_agrees_with_a_slow_version(seed):
    rng, shape = np.random.default_rng(seed), (30, 41)
    labels = np.int32(np.indices(shape)[1] // 7)
    foreground, before = 255 * np.uint8(rng.random((2, *shape)) < 0.8) * (labels > 0)
    image = rng.integers(100, 110, (*shape, 3), np.uint8)
    colours = image + np.uint8(2 + 40 * (rng.random(shape) < labels**3 / 300))[..., None]
    frames = rng.integers(0, 300, shape, np.int32) * (rng.random(shape) < 0.8)
    hidden = np.uint8(rng.integers(0, 100, shape) * (frames > 0))
    planes = image, foreground, cv2.erode(foreground, None), labels
    state, absorbed = (frames, hidden, colours, before, 0 * before), 0 * before
    expected = slow_count(planes, copy.deepcopy(state), 1 + seed, (6.0, 250.0))
    stillness._count(planes, state, 1 + seed, (6.0, 250.0), np.zeros((6, 4)), absorbed)
    assert absorbed.any()
    for found, wanted in zip((*state[:3], absorbed), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
