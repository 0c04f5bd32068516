"""The background that an absorbed object hides."""

import numpy as np

import bgs_plugins
from bgs_plugins.algorithms.robust.occluded_background import OccludedBackground
from bgs_plugins.synthetic.backdrops import street

BACKGROUND = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)


def test_the_occluded_background_returns_when_the_object_goes():
    parked, place = BACKGROUND.copy(), np.zeros((40, 60), np.uint8)
    parked[10:30, 10:40], place[10:30, 10:40] = 255, 255
    occluded = OccludedBackground.start(BACKGROUND)
    occluded.keep(BACKGROUND, place)
    assert occluded.uncovered(parked, parked) is None
    assert occluded.uncovered(np.zeros_like(parked), parked) is None  # Someone passes in front.
    np.testing.assert_array_equal(occluded.uncovered(BACKGROUND, parked), place)
    assert not occluded.known.any()


def test_an_absorbed_object_leaves_no_ghost_after_the_exposure_has_changed():
    empty = street(np.random.default_rng(0), (240, 320))
    parked = empty.copy()
    parked[150:200, 100:200] = (30, 30, 160)
    subtractor = bgs_plugins.create("robust", absorbAfter=10)
    for frame, gain, frames in ((empty, 1, 20), (parked, 1, 25), (parked, 0.6, 10)):
        for _ in range(frames):
            mask = subtractor.apply((frame * gain).astype(np.uint8))
    assert not mask.any()
    assert not subtractor.apply((empty * 0.6).astype(np.uint8)).any()


def test_the_edge_of_a_leaving_object_does_not_return_with_the_background():
    empty, place = np.full((40, 60, 3), 60, np.uint8), np.zeros((40, 60), np.uint8)
    parked, leaving = empty.copy(), empty.copy()
    parked[10:30, 10:40], place[10:30, 10:40], leaving[10:30, 25:55] = 255, 255, 255
    leaving[10:30, 24] = 100
    occluded = OccludedBackground.start(empty)
    occluded.keep(empty, place)
    returned = occluded.uncovered(leaving, parked) != 0
    assert returned[10:30, 10:25].all()
    assert (occluded.image[returned] == 60).all()
