"""The main methods, with their defaults, in the conditions of `camera_cases`."""

from functools import partial

import camera_cases as cases
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins.evaluation.benchmarks.hard_scenes import CHECKS
from bgs_plugins.evaluation.benchmarks.scene_runs import SceneRunner, read_backdrop
from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.catalogue import cameras
from bgs_plugins.synthetic.catalogue.scene import SIZE, Backdrop, Scene

papers_methods = pytest.mark.parametrize("method", ["sda", "stshbm"])
main_methods = pytest.mark.parametrize("method", ["robust", "sda", "stshbm"])


@pytest.fixture(scope="module", params=["drawn", "footage"])
def backdrop(request):
    if request.param == "drawn":
        return Backdrop.drawn()
    # The office is empty for its first 100 frames.
    return read_backdrop(request.getfixturevalue("real_data") / "cdnet/baseline/office")


@papers_methods
@pytest.mark.parametrize("challenge", cases.CHALLENGES)
def test_a_walker_is_found(method, backdrop, challenge):
    assert cases.f_measure(bgs_plugins.create(method), cases.walk(backdrop, challenge)) >= 0.7


@papers_methods
@pytest.mark.parametrize(
    ("challenge", "path"),
    [
        # Each has the backdrop on which it is hardest, or the drawn street.
        ("Pan and zoom", "photos/flowers-lossless.png"),
        ("Cut", None),
        ("Cut", "cdnet/baseline/office"),
        ("Rain, snow, leaves, water", "photos/flowers-lossless.png"),
    ],
)
def test_a_hard_scene_is_passed(method, challenge, path, request):
    scenery = (
        read_backdrop(request.getfixturevalue("real_data") / path) if path else Backdrop.drawn()
    )
    runner = SceneRunner(partial(bgs_plugins.create, method), scenery)
    assert [c.figure for c in CHECKS[challenge] if not c.passes(c.worst([runner]))] == []


@papers_methods
@pytest.mark.parametrize("scene", [cases.faint_animal, cases.creeping_animal])
def test_an_animal_is_found(method, scene):
    assert cases.f_measure(bgs_plugins.create(method), scene()) >= 0.7


@papers_methods
@pytest.mark.parametrize(("level", "noise"), [(110, 8), (30, 20)])
def test_an_empty_plain_noisy_view_in_h264_stays_empty(method, level, noise):
    plain = Backdrop([np.full((*SIZE, 3), level, np.uint8)])
    scene = Scene(
        plain, 60, [effects.sensor_noise(1, noise)], camera=cameras.h264(crf=30, key_frames=25)
    )
    subtractor = bgs_plugins.create(method)
    assert max(np.count_nonzero(subtractor.apply(frame)) for frame, _ in scene) < 60


@main_methods
def test_a_plain_object_that_stops_on_gravel_stays_until_it_is_absorbed(method):
    subtractor, scene = bgs_plugins.create(method, absorbAfter=220), cases.stop_on_gravel(300)
    found = [subtractor.apply(frame)[truth > 0] for frame, truth in scene][50:]
    recalls = [np.mean(pixels == 255) for pixels in found]
    assert min(recalls[:210]) > 0.7
    assert recalls[-1] < 0.05
