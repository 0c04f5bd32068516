"""Learning the background from a whole recording before the first `apply`."""

import copy
import tracemalloc

import cv2
import numpy as np
import pytest
from footage import make_video
from little_scene import (
    SIZE,
    backdrop,
    box,
    build,
    busy,
    distance,
    each_of_ours,
    empty,
    grey,
    masks,
    overlap,
    share,
    truth,
    warmed,
    whole_run,
)

from bgs_plugins import InputError, video
from bgs_plugins.core.two_pass.background_estimate import estimate_background, median

pytestmark = pytest.mark.filterwarnings("error")


def leaving(resting, length):
    """The object rests for the first `resting` frames, and is then gone."""
    return [busy(12 * index) if index < resting else empty(index) for index in range(length)]


def initialized(frames, method="plain"):
    subtractor = build(method)
    subtractor.initialize(frames)
    return subtractor


class Lazy:
    """A long recording that makes its frames on demand, and counts them."""

    def __init__(self, length, frame_at):
        self.length, self.frame_at, self.reads = length, frame_at, 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        if index >= self.length:
            raise IndexError
        self.reads += 1
        return self.frame_at(index)


@each_of_ours
def test_an_object_in_the_first_frame_is_found_there(method):
    frames = [busy(0), *map(empty, range(19))]
    subtractor = initialized(frames, method)
    assert distance(subtractor.getBackgroundImage(), backdrop()) < 4
    twin = copy.deepcopy(subtractor)
    mask = subtractor.apply(frames[0])
    assert overlap(mask, truth(0)) > 0.75
    assert np.array_equal(twin.apply(frames[0]), mask)


@pytest.mark.parametrize("method", ["robust", "gmm", "plain-halved"])
def test_an_object_that_rests_for_most_of_the_recording_is_found(method):
    frames = leaving(45, 60)
    subtractor = initialized(frames, method)
    assert distance(subtractor.getBackgroundImage()[box(0)], backdrop()[box(0)]) < 2
    assert overlap(subtractor.apply(frames[0]), truth(0)) > 0.8


@pytest.mark.parametrize(("clutter", "contrast"), [(0, 12), (90, 70)], ids=["faint", "clutter"])
def test_a_resting_object_with_a_weak_outline_is_removed(clutter, contrast):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, clutter + 1, (12, 16, 1), np.uint8).repeat(3, axis=2)
    ground = 100 + cv2.resize(cells, SIZE[::-1], interpolation=cv2.INTER_NEAREST)
    occupied = cv2.circle(ground.copy(), (40, 33), 19, [100 - contrast] * 3, -1)
    scenes = [occupied] * 30 + [ground] * 10
    frames = [np.uint8(scene + rng.normal(0.5, 1.5, scene.shape)) for scene in scenes]
    assert np.abs(estimate_background(frames[:15], frames, 9000) - ground.astype(int)).max() < 9


def test_an_object_that_arrives_and_stays_leaves_no_ghost():
    parked = busy(0)  # Without noise, it is stiller than the ground.
    subtractor = initialized([*map(empty, range(5)), *[parked] * 55])
    assert distance(subtractor.getBackgroundImage()[box(0)], backdrop()[box(0)]) < 2


def test_the_background_has_the_lighting_of_the_first_frame():
    def frame_at(index):
        frame = busy(index) if index < 60 else empty(index)
        frame[:, :48] = frame[:, :48] * np.clip(1.1 - index / 2000, 0.5, 1)  # Shade on one half.
        return (frame * (1 - index / 20_000)).astype(np.uint8)

    assert distance(initialized(Lazy(6000, frame_at)).getBackgroundImage(), backdrop()) < 2


def test_a_panning_camera_gives_no_estimate_and_a_later_view_is_left_out():
    noise = np.random.default_rng(0).integers(0, 256, (9, 40, 3), np.uint8)
    wall = cv2.resize(noise, (400, SIZE[0]))
    pan = [wall[:, left : left + SIZE[1]].copy() for left in range(0, 300, 20)]
    assert estimate_background(pan, pan, 15) is None
    assert np.array_equal(estimate_background(pan[:1] * 3, pan[:1] + pan[-1:] * 20, 999), pan[0])


def test_black_frames_at_the_start_are_left_out():
    frames = [empty(0) * np.uint8(0)] * 3 + leaving(15, 40)
    assert distance(initialized(frames).getBackgroundImage(), backdrop()) < 2


def reusing_one_buffer(frames):
    buffer = frames[0].copy()
    for frame in frames:
        buffer[:] = frame
        yield buffer


@pytest.mark.parametrize("container", [np.stack, tuple, iter, reusing_one_buffer])
def test_any_container_gives_the_same_model(container):
    frames = leaving(9, 20)
    assert np.array_equal(masks(initialized(container(frames))), masks(initialized(frames)))


def test_a_video_source(tmp_path):
    source = video.read(make_video(tmp_path / "video.mp4", leaving(170, 260)))
    assert overlap(initialized(source).apply(busy(0)), truth(0)) > 0.9


@pytest.mark.parametrize(
    "convert", [grey, lambda frame: frame / 255, lambda frame: 7850 + grey(frame).astype("u2")]
)
def test_other_layouts_and_types(convert):
    frames = [convert(frame) for frame in [empty(0), *leaving(12, 20)]]  # The range widens.
    subtractor, expected = initialized(np.stack(frames)), convert(backdrop())
    assert distance(subtractor.getBackgroundImage(), expected) < 0.04 * np.ptp(expected)
    assert share(subtractor.apply(frames[0])) < 0.01
    assert overlap(subtractor.apply(frames[1]), truth(0)) > 0.9


@pytest.mark.parametrize("count", [2, 3, 10])
@pytest.mark.parametrize("place", [0, 1])
def test_a_few_photos_of_which_one_has_an_object(count, place):
    photos = [busy(0) if index == place else empty(index) for index in range(count)]
    assert distance(initialized(photos).getBackgroundImage(), backdrop()) < 2


@each_of_ours
@pytest.mark.parametrize("size", [(1, 1), (2, 300)])
def test_one_frame_of_any_size(method, size):
    assert not initialized([empty(0, size)], method).apply(empty(0, size)).any()


def test_a_long_recording_is_sampled_and_not_read():
    frames = Lazy(10**6, lambda index: busy(0) if index < 500_000 else empty(index))
    assert overlap(initialized(frames).apply(busy(0)), truth(0)) > 0.9
    assert frames.reads < 200


def test_memory_does_not_grow_with_an_iterator():
    def peak(length):
        tracemalloc.start()
        initialized(frame.copy() for _ in range(length))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    frame = empty(0)
    short = peak(256)
    assert peak(4096) < 1.1 * short


def test_bad_input_names_its_cause_and_leaves_the_model():
    class Live(list):
        is_live = True

    subtractor = warmed(build("plain"), frames=8)
    for frames, cause in [
        ([], "no frames"),
        (None, "not NoneType"),
        ("video.mp4", r"video\.read\('video.mp4'\)"),
        (empty(0), "no stack of frames"),
        (grey(empty(0)), "no stack of frames"),
        ([empty(0), None], "frame is None"),
        ([empty(0), empty(1)[:40]], "one shape and type"),
        (Live([empty(0)]), "not a live camera"),
    ]:
        with pytest.raises(InputError, match=cause):
            subtractor.initialize(frames)
    assert np.array_equal(masks(subtractor), whole_run(build("plain")))


@pytest.mark.parametrize("count", [1, 2, 5, 8])
def test_median(count):
    images = np.random.default_rng(count).integers(0, 256, (count, 5, 7, 3), np.uint8)
    assert np.array_equal(median(list(images)), np.sort(images, axis=0)[count // 2])


@pytest.mark.parametrize("change", [20, 70], ids=["in the opening", "as it leaves"])
@pytest.mark.parametrize(("before", "after", "black"), [(1, 0.3, 0), (1, 0.15, 8), (0.4, 1.3, 0)])
def test_a_resting_object_is_found_although_the_light_changes(before, after, black, change):
    frames = [
        cv2.convertScaleAbs(frame, None, *((before, 0) if index < change else (after, black)))
        for index, frame in enumerate(leaving(70, 130))
    ]
    assert overlap(initialized(frames).apply(frames[0]), truth(0)) > 0.85
