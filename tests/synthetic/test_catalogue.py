"""The named scenes are what they claim to be."""

from itertools import islice

import cv2
import numpy as np
import pytest

from bgs_plugins.synthetic.catalogue.hard import HARD_SCENES
from bgs_plugins.synthetic.catalogue.scene import SIZE, Backdrop

BACKDROP = Backdrop.drawn()


def take(name, index):
    return next(islice(HARD_SCENES[name](BACKDROP), index, None))


@pytest.mark.parametrize("name", ["rain", "leaves", "jitter-3", "thermal-grainy"])
def test_a_scene_repeats_exactly(name):
    assert np.array_equal(take(name, 5)[0], take(name, 5)[0])


def test_footage_runs_to_and_fro():
    backdrop = Backdrop.of(np.full((9, 9, 3), level, np.uint8) for level in range(3))
    assert [backdrop.picture(index)[0, 0, 0] for index in range(7)] == [0, 1, 2, 1, 0, 1, 2]


def test_the_coat_covers_85_percent_and_then_nothing():
    scene = HARD_SCENES["close-plain-coat"](BACKDROP)
    covered, leaving, gone = scene.milestones
    shares = [truth.mean() / 255 for _, truth in scene]
    assert shares[covered : leaving + 1] == pytest.approx([0.85] * 31)
    assert max(shares[gone:]) == 0 < shares[gone - 1]


def test_the_lamp_doubles_the_light_over_about_half_of_the_view():
    ratio = take("lamp", 75)[0].mean(axis=2) / take("lamp", 40)[0].mean(axis=2)
    assert 0.4 < (np.abs(ratio - 2) < 0.2).mean() < 0.6
    assert 0.4 < (np.abs(ratio - 1) < 0.2).mean() < 0.6


@pytest.mark.parametrize(
    ("name", "frame", "size", "length"),
    [("tiny-animal", 50, (480, 640), 8), ("creeping-animal", 0, SIZE, 24)],
)
def test_an_animal_has_the_stated_size(name, frame, size, length):
    image, truth = take(name, frame)
    assert image.shape[:2] == truth.shape == size
    assert 0.7 * length <= cv2.boundingRect(truth)[2] <= length


def test_the_thermal_picture_has_the_stated_values():
    frame, truth = take("thermal-warm", 60)
    far_from_walker = cv2.dilate(truth, np.ones((5, 5))) == 0
    assert frame.dtype == np.uint16
    assert np.abs(frame[far_from_walker] - 8000.0).max() <= 30
    assert np.median(frame[truth > 0]) == pytest.approx(8200, abs=30)


def test_the_h264_picture_jumps_at_key_frames():
    frames = np.array([frame for frame, _ in HARD_SCENES["h264"](BACKDROP)], np.int16)
    jumps = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
    assert sorted(np.argsort(jumps)[-4:] + 1) == [25, 50, 75, 100]
