"""The main methods keep their accuracy on real video. These tests need `BGS_DATA`."""

import cv2
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins import video

# A fixed camera, camera jitter and moving water. Each floor is at most 0.01 under the measured F.
FLOORS = {
    "pedestrians": {"robust": 0.942, "sda": 0.942, "stshbm": 0.942},
    "traffic": {"robust": 0.906, "sda": 0.875, "stshbm": 0.875},
    "canoe": {"robust": 0.864, "sda": 0.835, "stshbm": 0.854},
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
