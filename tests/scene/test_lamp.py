"""A lamp that lights much of the view clears from the masks of the papers' methods too."""

import pytest

import bgs_plugins
from bgs_plugins.evaluation.benchmarks.hard_scenes import CHECKS
from bgs_plugins.evaluation.benchmarks.scene_runs import SceneRunner
from bgs_plugins.synthetic.catalogue.scene import Backdrop


@pytest.mark.parametrize("method", ["sda", "stshbm"])
def test_a_lamp_over_much_of_the_view_is_learnt(method):
    [check] = CHECKS["Lamp"]
    runner = SceneRunner(lambda: bgs_plugins.create(method), Backdrop.drawn(1))
    assert check.measure(runner, "lamp") >= check.limit
