"""The main methods keep their accuracy on real video. These tests need `BGS_DATA`."""

from itertools import pairwise

import cv2
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins import video

# A fixed camera, camera jitter and moving water. Each floor is about 0.01 under the measured F, or
# for `robust` 0.02, by which networks from different training runs differ.
FLOORS = {
    "pedestrians": {"robust": 0.942, "sda": 0.942, "stshbm": 0.942},
    "traffic": {"robust": 0.891, "sda": 0.875, "stshbm": 0.875},
    "canoe": {"robust": 0.846, "sda": 0.835, "stshbm": 0.854},
}


@pytest.mark.parametrize("sequence", FLOORS)
def test_f_measure_stays_above_its_floor(real_data, sequence):
    [folder], floors = real_data.glob(f"cdnet/*/{sequence}"), FLOORS[sequence]
    summary = bgs_plugins.compare(folder, list(floors)).summary
    scores = {row["method"]: row["mean_f"] for row in summary}
    assert all(scores[method] >= floor for method, floor in floors.items()), scores


def coarse_masks(path):
    """`robust`'s masks as (frames, 10, 10) shares of foreground."""
    subtractor = bgs_plugins.create("robust")
    masks = (subtractor.apply(frame.image) / np.float32(255) for frame in video.read(path))
    return np.array([cv2.resize(mask, (10, 10), interpolation=cv2.INTER_AREA) for mask in masks])


def test_a_floodlight_is_learnt_and_the_deer_are_found_before_and_after(real_data):
    """The lamp comes on at frame 128. A deer's shadow nears the lower left after frame 400."""
    masks = coarse_masks(real_data / "clips/deer-floodlight.mp4")
    assert not masks[178:400, 6:, :4].any()
    assert not masks[820:].any()  # The deer have gone.
    assert masks[90, 3, 3] > 0.1
    assert masks[495, 5, 6] > 0.5


def test_the_man_at_the_hallways_edge_leaves_no_ghost(real_data):
    """He stands there in the first frame, and has gone by frame 50."""
    masks = coarse_masks(real_data / "clips/hallway.mpg")
    assert masks[40, 6, 9] > 0.3
    assert not masks[75:380, 4:, 9].any()


def test_everything_on_belts_and_in_crowds_is_found(real_data):
    records = bgs_plugins.compare(real_data / "busy", ["robust"], first_frame=1)
    recalls = {row["sequence"]: row["recall"] for row in records}
    assert len(recalls) == 6 and min(recalls.values()) >= 0.9, recalls


def test_each_new_slide_is_flagged_and_gone_before_the_next(real_data):
    frames = [frame.image for frame in video.read(real_data / "clips/slides.mkv")]
    subtractor = bgs_plugins.create("robust", history=45)
    shares = np.array([(subtractor.apply(frame) == 255).mean() for frame in frames])
    differences = [cv2.absdiff(*pair).mean() for pair in pairwise(frames)]
    changes = np.flatnonzero(np.array(differences) > 1) + 1
    assert len(changes) >= 7
    for slide in np.split(shares, changes)[1:]:
        assert slide.max() > 0.03 and slide[-1] == 0
