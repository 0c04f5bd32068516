"""What the four methods of Chen et al. do beyond the contract that all methods share."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from little_scene import backdrop, box, busy, empty, masks, overlap, share, truth, warmed

import bgs_plugins
from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.actors import Actor
from bgs_plugins.synthetic.catalogue.scene import SIZE, Backdrop, Scene, patch
from bgs_plugins.synthetic.rendering import during

VARIANTS = ["sbm", "stbm", "sshbm", "stshbm"]


def f_measure(subtractor, scene, first):
    results = [(subtractor.apply(frame), true) for frame, true in scene][first:]
    found, true = np.array(results).swapaxes(0, 1) > 0
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def test_someone_who_stands_for_1000_frames_stays_foreground():
    subtractor, frames = warmed(bgs_plugins.create("stshbm")), [busy(12 * i) for i in range(20)]
    assert min(overlap(subtractor.apply(frame), truth(0)) for frame in frames * 50) > 0.9


def test_a_stopped_object_is_absorbed_on_time_and_leaves_no_ghost():
    subtractor = warmed(bgs_plugins.create("stshbm", absorbAfter=30))
    flagged = [share(subtractor.apply(busy(12 * index))[box(0)]) for index in range(40)]
    assert min(flagged[:30]) > 0.9 and max(flagged[32:]) == 0
    assert not warmed(subtractor, frames=10).apply(empty(50)).any()


@pytest.mark.parametrize("change", [-0.6, 0.7])
def test_the_mask_recovers_within_30_frames_of_sudden_uneven_light(change):
    stage = Backdrop.drawn()
    light = effects.patchy_light(patch(0, 0, 0.6, 1), lambda _: change)
    scene = Scene(stage, 70, [stage.walker(5), during(25, math.inf, light), stage.noise()])
    assert f_measure(bgs_plugins.create("stshbm"), scene, 55) > 0.85
    assert f_measure(bgs_plugins.create("sbm", preset="paper"), scene, 55) < 0.3


def test_the_hierarchy_halves_the_false_foreground_of_a_rising_wind():
    stage = Backdrop.drawn()
    breeze, wind = (effects.sway(stage.rng(), patch(0, 0, 1, 0.45), reach) for reach in (2, 3))
    scene = Scene(stage, 140, [during(0, 119, breeze), during(120, 140, wind), stage.noise()])
    plain, with_regions = bgs_plugins.create("sbm"), bgs_plugins.create("sshbm")
    flagged = [(share(plain.apply(each)), share(with_regions.apply(each))) for each, _ in scene]
    without, with_it = np.mean(flagged[120:], axis=0)
    assert with_it < without / 2


@pytest.mark.parametrize(("name", "flagged"), [("sbm", True), ("stbm", False)])
def test_the_vote_outweighs_one_frame_of_false_colour(name, flagged):
    frame = empty(50)
    frame[box(0)] = frame[box(0)] + np.array([0, -20, 40])  # Of the same brightness.
    assert warmed(bgs_plugins.create(name)).apply(frame).any() == flagged


@pytest.mark.parametrize("name", VARIANTS)
def test_the_paper_preset_finds_objects_and_survives_a_copy(name):
    subtractor = warmed(bgs_plugins.create(name, preset="paper"))
    twin, found = pickle.loads(pickle.dumps(subtractor)), masks(subtractor)
    assert overlap(found[0], truth(0)) > 0.9
    assert np.array_equal(masks(twin), found)


@pytest.mark.parametrize(("update", "ghost_lasts"), [("agreed", True), ("neighbour", False)])
def test_the_neighbour_rule_erodes_a_ghost_and_neither_rule_learns_an_object(update, ghost_lasts):
    stopped, departed = (bgs_plugins.create("sbm", preset="paper", update=update) for _ in range(2))
    warmed(stopped), departed.apply(busy(0))
    for index in range(60):
        stopped.apply(busy(12 * index), learningRate=0.2)
        ghost = departed.apply(empty(index), learningRate=0.2)
    assert np.abs(stopped.getBackgroundImage().astype(int) - backdrop()).max() < 30
    assert (share(ghost[box(0)]) > 0.9) == ghost_lasts


def test_a_model_that_0_1_saved_with_the_papers_preset_loads_and_finds_objects():
    loaded = bgs_plugins.load(Path(__file__).with_name("paper-preset-0.1.npz"))
    assert (loaded.getSteepness(), loaded.getVoteTolerance()) == (1e9, 1e9)
    assert not loaded.apply(empty(50, (16, 24))).any()
    assert overlap(loaded.apply(busy(0, (16, 24))), truth(0, (16, 24))) > 0.9


def test_a_person_40_pixels_tall_is_found_at_1080p():
    stage, subtractor = Backdrop.drawn(), bgs_plugins.create("stshbm")
    scene = Scene(
        stage, 16, [Actor(stage.person(40), [(3, 100, 200), (16, 126, 200)]), stage.noise()]
    )
    frame = np.tile(stage.picture(0), (5, 6, 1))[:1080]
    corner, overlaps = np.s_[: SIZE[0], : SIZE[1]], []
    for frame[corner], true in scene:
        mask = subtractor.apply(frame)[corner]
        overlaps += [overlap(mask, true)] if true.any() else []
    assert np.median(overlaps) > 0.5


def test_a_model_whose_superpixel_does_not_exist_is_refused(tmp_path):
    subtractor = warmed(bgs_plugins.create("sshbm"), frames=2)
    hierarchy = subtractor._pipeline.model.hierarchy
    hierarchy.regions[0, 0, 0] = len(hierarchy.mixtures)
    subtractor.save(tmp_path / "model.npz")
    with pytest.raises(bgs_plugins.InputError, match="superpixel"):
        bgs_plugins.load(tmp_path / "model.npz")
