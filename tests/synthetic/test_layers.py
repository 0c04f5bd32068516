"""Actors and effects paint what they say, and label it."""

import numpy as np
import pytest

from bgs_plugins.synthetic.actors import Actor, Shadow, rotation
from bgs_plugins.synthetic.effects import h264, sway
from bgs_plugins.synthetic.figures import rigid
from bgs_plugins.synthetic.rendering import render

GREY = np.full((48, 64, 3), 100, np.uint8)
BAR = rigid(np.full((4, 10, 4), (200, 200, 200, 255), np.uint8))  # 4 tall and 10 wide.


def box(left, top, right, bottom):
    inside = np.zeros(GREY.shape[:2], bool)
    inside[top:bottom, left:right] = True
    return inside


def test_an_actor_is_painted_and_labelled_only_along_its_path():
    actor = Actor(BAR, [(1, 20, 30), (3, 26, 30), (4, 26, 30)])
    nowhere, stands = box(0, 0, 0, 0), box(21, 26, 31, 30)
    places = [nowhere, box(15, 26, 25, 30), box(18, 26, 28, 30), stands, stands, nowhere]
    for frame, place in zip(render(GREY, [actor], 6), places, strict=True):
        assert np.array_equal(frame.ground_truth, 255 * place)
        assert np.array_equal(frame.image[..., 1], np.where(place, 200, 100))


def test_a_translucent_actor_is_labelled_whole():
    (frame,) = render(GREY, [Actor(BAR, [(0, 20, 30)], opacity=0.4)], 1)
    assert np.array_equal(frame.ground_truth > 0, box(15, 26, 25, 30))
    assert frame.image[28, 20, 0] == pytest.approx(140, abs=1)


def test_a_shadow_darkens_the_ground_and_is_background():
    shadow = Shadow((0.5, 0.5, 0.5), tip=(0, -1), offset=(0, 3), softness=0.3)
    (frame,) = render(GREY, [Actor(BAR, [(0, 20, 30)], shadow)], 1)
    assert frame.image[40, 20, 0] == pytest.approx(50, abs=1)
    assert np.array_equal(frame.ground_truth > 0, box(15, 26, 25, 30))


def test_an_actor_turns_and_moves_with_the_camera():
    camera = np.array([np.eye(3), [[1, 0, 7], [0, 1, 0], [0, 0, 1]]])
    turns = rotation(np.array([0, np.pi / 2]))
    actor = Actor(BAR, [(0, 20, 20), (1, 20, 20)], pivot=0.5, transform=turns, camera=camera)
    before, after = (np.argwhere(frame.ground_truth) for frame in render(GREY, [actor], 2))
    assert np.ptp(before, axis=0).tolist() == np.ptp(after, axis=0).tolist()[::-1] == [3, 9]
    assert after.mean(axis=0) - before.mean(axis=0) == pytest.approx([0, 7], abs=1)


@pytest.mark.parametrize("options", [{"tune": "zerolatency"}, {"preset": "veryfast"}])
def test_compressed_frames_keep_their_ground_truth_however_the_encoder_delays(options):
    frames = list(h264(render(GREY, [Actor(BAR, [(0, 8, 30), (11, 52, 30)])], 12), 15, **options))
    assert [frame.index for frame in frames] == list(range(12))
    for frame in frames:
        assert np.array_equal(frame.image[..., 1] > 150, frame.ground_truth > 0)


def test_swaying_moves_only_its_region():
    rng = np.random.default_rng(0)
    picture, region = rng.integers(0, 256, (40, 60, 3), np.uint8), np.zeros((40, 60), np.float32)
    region[:, :30] = 1
    (frame,) = render(picture, [sway(rng, region, reach=2)], 1)
    assert np.array_equal(frame.image[:, 30:], picture[:, 30:])
    assert not np.array_equal(frame.image[:, :30], picture[:, :30])


def test_an_actor_may_reach_any_number_of_pixels_into_a_corner():
    places = [(x, y) for x in range(-12, 3) for y in range(-8, 6)]
    path = [(index, *place) for index, place in enumerate(places)]
    frames = render(GREY, [Actor(BAR, path, Shadow())], len(path))
    for frame, (x, y) in zip(frames, places, strict=True):
        inside = box(*np.clip([x - 5, y - 4, x + 5, y], 0, None))
        assert np.array_equal(frame.image[..., 1] == 200, inside)
