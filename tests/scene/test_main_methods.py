"""The contract of the three main methods when the camera moves, is covered, or changes mode."""

import copy
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from filmed import SIZE, elsewhere, noisy, view
from little_scene import distance, overlap, share

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.contract import model_file
from bgs_plugins.synthetic.catalogue.cameras import infrared
from bgs_plugins.synthetic.rendering import SyntheticFrame

pytestmark = pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])

SWITCHES = {"robust": "followCamera", "sda": "recover", "stshbm": "steady"}


def pose(index):
    """At rest for ten frames, and then a pan with a slow zoom."""
    steps = max(index - 10, 0)
    return 2.3 * steps, 0.4 * steps, 1.004**steps


def truth(index):
    mask = np.zeros(SIZE, np.uint8)
    if index >= 15:
        mask[50:100, 3 * index - 30 : 3 * index - 5] = 255
    return mask


def frame(index):
    image = view(*pose(index))
    image[truth(index) > 0] = 150, 20, 200
    return noisy(image, seed=index)


def panned(method, frames=30, **parameters):
    subtractor = bgs_plugins.create(method, **parameters)
    for index in range(frames):
        subtractor.apply(frame(index))
    return subtractor


def masks(subtractor, first=30, last=42):
    return np.stack([subtractor.apply(frame(index)) for index in range(first, last)])


def test_an_object_is_found_while_the_camera_moves(method):
    subtractor = panned(method, 10)
    assert subtractor.getSceneState() == "normal"
    found = masks(subtractor, 10, 42)
    assert subtractor.getSceneState() == "moving"
    assert overlap(found[10:], np.stack([truth(index) for index in range(20, 42)])) > 0.85


@pytest.mark.parametrize("downscale", [1, 2])
def test_the_background_image_is_sharp_and_lies_under_the_last_frame(method, downscale):
    background, expected = panned(method, downscale=downscale).getBackgroundImage(), view(*pose(29))
    assert distance(background, expected) < distance(
        view(pose(29)[0] + 0.5 * downscale, *pose(29)[1:]), expected
    )
    ours, sharp = (cv2.Laplacian(each, cv2.CV_32F).std() for each in (background, expected))
    assert ours > 0.8 * sharp


def test_the_background_image_shows_no_object_in_a_pan_or_after_it(method):
    subtractor, expected = panned(method, downscale=2), view(*pose(29))
    under = cv2.erode(truth(29), np.ones((5, 5))) > 0
    pictures = [subtractor.getBackgroundImage()]
    for _ in range(12):
        subtractor.apply(frame(29))
    assert subtractor.getSceneState() == "normal"
    for picture in (*pictures, subtractor.getBackgroundImage()):
        assert cv2.absdiff(picture, expected)[under].mean() < 15


def test_a_model_saved_in_a_pan_carries_on_exactly(method, tmp_path):
    subtractor = panned(method)
    subtractor.save(tmp_path / "model.npz")
    loaded = bgs_plugins.load(tmp_path / "model.npz")
    assert loaded.getSceneState() == "moving"
    np.testing.assert_array_equal(loaded.getBackgroundImage(), subtractor.getBackgroundImage())
    np.testing.assert_array_equal(masks(loaded), masks(subtractor))


@pytest.mark.parametrize(
    "changes",
    [
        {"state.stage.camera.pose": np.zeros((3, 3))},
        {"state.stage.camera.last_step": np.full(2, np.inf)},
        {"state.stage.state_index": np.array(7)},
    ],
)
def test_a_file_with_an_impossible_camera_is_refused(method, changes, tmp_path):
    header, arrays = panned(method, 2)._snapshot()
    model_file.write(tmp_path / "model.npz", header, arrays | changes)
    with pytest.raises(InputError, match=r"impossible|no scene state"):
        bgs_plugins.load(tmp_path / "model.npz")


def test_a_frozen_model_stays_as_it_is_and_still_follows_the_camera(method):
    subtractor = panned(method, 10)
    before = subtractor.getBackgroundImage()
    for index in range(10, 26):
        mask = subtractor.apply(frame(index), learningRate=0)
    assert overlap(mask, truth(25)) > 0.8
    np.testing.assert_array_equal(subtractor.getBackgroundImage(), before)


def test_threads_change_nothing(method):
    subtractor, threads = panned(method), cv2.getNumThreads()
    copies = [copy.deepcopy(subtractor) for _ in range(2)]
    try:
        cv2.setNumThreads(1)
        expected = masks(subtractor)
        cv2.setNumThreads(2)
        with ThreadPoolExecutor(2) as pool:
            for found in pool.map(masks, copies):
                np.testing.assert_array_equal(found, expected)
    finally:
        cv2.setNumThreads(threads)


def test_known_foreground_is_not_learnt_while_the_camera_moves(method):
    subtractor = panned(method, 15, absorbAfter=2)
    for index in range(15, 30):
        subtractor.apply(frame(index), knownForegroundMask=truth(index))
    hidden = truth(29) > 0
    assert distance(subtractor.getBackgroundImage()[hidden], view(*pose(29))[hidden]) < 10


def test_the_switch_turns_the_stage_off_at_any_time(method):
    subtractor = panned(method)
    setattr(subtractor, SWITCHES[method], False)
    masks(subtractor, 30, 32)
    assert subtractor.getSceneState() == "normal"


def test_a_covered_lens_is_all_foreground_and_leaves_no_trace(method):
    subtractor, cover = panned(method, 10), np.full((*SIZE, 3), 30, np.uint8)
    before = subtractor.getBackgroundImage()
    shares = [share(subtractor.apply(noisy(cover, seed=index))) for index in range(30)]
    assert shares == [0] * 9 + [1] * 21 and subtractor.getSceneState() == "blocked"
    np.testing.assert_array_equal(subtractor.getBackgroundImage(), before)
    assert share(subtractor.apply(frame(0))) == 0 and subtractor.getSceneState() == "normal"


def test_a_cut_gives_no_false_foreground_and_a_new_background(method):
    subtractor = panned(method, 10)
    assert max(share(subtractor.apply(noisy(elsewhere(), seed=n))) for n in range(6)) == 0
    assert distance(subtractor.getBackgroundImage(), elsewhere()) < 2.5


def test_a_frozen_model_finds_an_object_after_a_switch_to_infrared(method):
    subtractor = panned(method, 10)
    for index in range(10, 26):
        shot = SyntheticFrame(index, view(), truth(index))
        infrared(shot)
        shot.image[shot.ground_truth > 0] = 255
        mask = subtractor.apply(noisy(shot.image, seed=index), learningRate=0)
    assert overlap(mask, truth(25)) > 0.85
    assert subtractor.getSceneState() == "changed"
