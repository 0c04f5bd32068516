"""The default method on every hard scene: drawn, on a photo, and over real footage."""

from functools import partial

import pytest

import bgs_plugins
from bgs_plugins.evaluation.benchmarks.hard_scenes import CHECKS
from bgs_plugins.evaluation.benchmarks.scene_runs import SceneRunner, read_backdrop
from bgs_plugins.synthetic.catalogue.scene import Backdrop

# Training leaves this photo out, and the office is empty for its first 100 frames.
BACKDROPS = {
    "drawn": None,
    "photo": "photos/flowers-lossless.png",
    "footage": "cdnet/baseline/office",
}


@pytest.fixture(scope="module", params=BACKDROPS)
def runner(request):
    path = BACKDROPS[request.param]
    backdrop = (
        read_backdrop(request.getfixturevalue("real_data") / path) if path else Backdrop.drawn()
    )
    return SceneRunner(partial(bgs_plugins.create, "robust"), backdrop)


@pytest.mark.parametrize("challenge", CHECKS)
def test_robust_passes(runner, challenge):
    failures = [
        f"{scene}: {check.figure} is {value:{check.style}}, and must be {check.rule}"
        for check in CHECKS[challenge]
        for scene in check.scenes
        if not check.passes(value := check.measure(runner, scene))
    ]
    assert not failures, "; ".join(failures)
