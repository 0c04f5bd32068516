"""Stopped objects, as the programs of OpenCV's users see them."""

import pickle

import cv2
import numpy as np
import pytest
from little_scene import backdrop, box, build, busy, each_of_ours, empty, share, truth, warmed

import bgs_plugins

main_methods = pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])


def stopped(index):
    return busy(12 * index)


def frames_in_mask(subtractor, rate=-1, limit=80):
    """For how many frames most of an object that has stopped is foreground."""
    shares = (share(subtractor.apply(stopped(i), learningRate=rate)[box(0)]) for i in range(limit))
    return next((index for index, found in enumerate(shares) if found < 0.5), limit)


@main_methods
@pytest.mark.parametrize("rate", [0.002, 0.005, 0.02])
def test_a_learning_rate_absorbs_in_the_time_of_mog2(method, rate):
    ours, theirs = (frames_in_mask(warmed(build(name)), rate) for name in (method, "cv2-mog2"))
    assert theirs / 1.5 <= ours <= theirs * 1.5


@main_methods
def test_a_shorter_history_absorbs_sooner(method):
    times = [frames_in_mask(warmed(build(method, history))) for history in (30, 45, 60, 500)]
    assert times[0] < times[1] < times[2] < times[3] == 80 and times[1] <= 30


@main_methods
def test_a_given_time_wins_even_if_it_is_the_default_and_after_loading(method, tmp_path):
    by_setter, unset = build(method, 30), build(method, 30)
    by_setter.setAbsorbAfter(3000)
    given = build(method, 30, absorbAfter=3000)
    for subtractor, stays in ((given, True), (by_setter, True), (unset, False)):
        assert subtractor.getAbsorbAfter() == 3000
        warmed(subtractor).save(tmp_path / "model")
        rebuilt = warmed(build(method, **subtractor.getParameters()))
        loaded, copied = bgs_plugins.load(tmp_path / "model"), pickle.dumps(subtractor)
        for each, rate in ((loaded, -1), (pickle.loads(copied), 0.01), (rebuilt, -1)):
            assert (frames_in_mask(each, rate, 20) == 20) == stays
    assert frames_in_mask(warmed(build(method, absorbAfter=10)), 0.0001) < 13


@main_methods
def test_a_slow_object_stays_whole_at_a_high_rate(method):
    subtractor = warmed(build(method))
    for index in range(100):
        move = np.float32([[1, 0, index / 10], [0, 1, 0]])
        cover = cv2.warpAffine(truth(0), move, backdrop().shape[1::-1])[..., None] / 255
        frame = np.uint8(empty(index) * (1 - cover) + cover * (20, 20, 90))
        assert share(subtractor.apply(frame, learningRate=0.005)[cover[..., 0] == 1]) > 0.9


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm", "cv2-mog2"])
def test_a_fast_and_a_slow_subtractor_find_what_was_left_and_not_what_moves(method):
    fast, slow = warmed(build(method)), warmed(build(method))
    for index in range(45):
        frame, left = stopped(index), 56 + 3 * (index % 10)
        frame[20:50, left : left + 10] = 250, 60, 20
        still = slow.apply(frame, learningRate=0.0002) & ~fast.apply(frame, learningRate=0.005)
        assert index > 12 or share(still[box(0)]) < 0.1
    assert share(still[box(0)]) > 0.9 and share(still[:, 54:]) < 0.05


@each_of_ours
def test_stationary_frames_count_the_foreground_that_stays(method):
    subtractor = build(method)
    assert subtractor.getStationaryFrames() is None
    assert not warmed(subtractor, frames=60).getStationaryFrames().any()
    for index in range(8):
        subtractor.apply(busy(index), learningRate=0)
        assert not subtractor.getStationaryFrames().any()
    for index in range(30):
        mask = subtractor.apply(stopped(index), learningRate=0)
    counts = subtractor.getStationaryFrames()
    assert (counts.shape, counts.dtype) == (mask.shape, np.int32)
    assert 25 <= np.median(counts[box(0)]) < 30 and not counts[mask == 0].any()


def test_two_passes_start_the_count_at_the_first_frame():
    subtractor = build("robust")
    subtractor.initialize([*map(stopped, range(15)), *map(empty, range(45))])
    assert share(subtractor.apply(stopped(0))[box(0)]) > 0.9
    assert subtractor.getStationaryFrames().max() <= 1
