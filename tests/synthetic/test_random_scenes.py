"""Random scenes repeat, and their labels are ones that a network can learn."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bgs_plugins.synthetic.backdrops import street
from bgs_plugins.synthetic.randomised import lighting
from bgs_plugins.synthetic.randomised import scene as scenes
from bgs_plugins.synthetic.randomised.objects import Objects
from bgs_plugins.synthetic.randomised.paths import procession
from bgs_plugins.synthetic.randomised.subjects import screens, streams
from bgs_plugins.synthetic.rendering import render

SIZE = 192, 256
PHOTOS = [street(np.random.default_rng(seed), (200, 260)) for seed in range(2)]


def on_grey(subject, seed, frames=40):
    grey = np.full((*SIZE, 3), 120, np.uint8)
    subject(objects := Objects(np.random.default_rng(seed), grey, PHOTOS, frames))
    return objects


@pytest.mark.parametrize("name", scenes.SUBJECTS)
def test_each_subject_shows_objects_and_repeats_exactly(name, monkeypatch):
    monkeypatch.setattr(scenes, "SUBJECTS", {name: scenes.SUBJECTS[name]._replace(share=1)})

    def sampled(seed):
        scene = scenes.random_scene(np.random.default_rng(seed), SIZE, PHOTOS)
        assert scene.subject == name
        assert scene.background(scene.frames - 1).shape == (*SIZE, 3)
        frames = replace(scene, stride=scene.frames // 4)
        return np.array([np.dstack([frame.image, frame.ground_truth]) for frame in frames])

    first, second = sampled(0), sampled(1)
    assert np.array_equal(first, sampled(0))
    assert np.unique(np.vstack([first, second])[..., 3]).tolist() == [0, 255]


def test_the_first_stages_shares_add_up():
    assert sum(each.share * each.stages[0] for each in scenes.SUBJECTS.values()) == pytest.approx(1)


@pytest.mark.parametrize("stage, expected", [*enumerate(["close", "sun", "sky", "camouflage"])])
def test_a_subject_comes_only_from_its_stage_on(stage, expected, monkeypatch):
    shares = {"close": 1, "sun": 1e6, "sky": 1e12, "camouflage": 1e18}
    subjects = {name: scenes.SUBJECTS[name]._replace(share=shares[name]) for name in shares}
    monkeypatch.setattr(scenes, "SUBJECTS", subjects)
    assert scenes.random_scene(np.random.default_rng(0), SIZE, PHOTOS, stage).subject == expected


def test_a_procession_keeps_its_gaps_and_enters_from_outside():
    place, way, progress = np.array([50, 90]), np.array([1, 0]), 4.0 * np.arange(-5, 95)
    tracks = list(procession(SIZE, place, way, progress, 20, np.array([40])))
    assert np.diff([track.first for track in tracks]).tolist() == [10] * 9
    assert [track.points[0].tolist() for track in tracks] == [[-6, 90]] * 10


def test_a_belt_moves_and_is_background_whose_mean_is_the_backdrop():
    errors = []
    for seed in range(4):
        objects = on_grey(streams.belt, seed, 200)
        frames = list(render(objects.backdrop, objects.ground, range(0, 200, 5)))
        assert not any(frame.ground_truth.any() for frame in frames)
        change = np.array([frame.image for frame in frames], np.float32) - objects.backdrop
        errors.append((np.abs(change.mean(axis=0)).mean(), np.abs(change).mean()))
    of_the_mean, of_a_frame = np.mean(errors, axis=0)
    assert of_a_frame > max(1, 2 * of_the_mean)


@pytest.mark.parametrize("seed", range(3))
def test_the_first_slide_is_background_and_later_ones_are_foreground(seed):
    objects = on_grey(screens.screen, seed)
    frames = list(render(objects.backdrop, objects.layers(), 40))
    assert not frames[0].ground_truth.any()
    changed = [new for old, new in pairwise(frames) if (new.image != old.image).any()]
    assert changed
    for frame in changed:
        ink = np.abs(frame.image.astype(int) - objects.backdrop).max(axis=2) > 0
        assert ink.any()
        assert frame.ground_truth[ink].all()


def test_sharp_patches_of_light_fall_only_where_texture_tells_them_from_objects():
    def lit(backdrop):
        return sum(
            lighting._patches(np.random.default_rng(seed), backdrop, 0).mean() for seed in range(4)
        )

    assert lit(np.full_like(PHOTOS[0], 120)) == 0 < lit(PHOTOS[0])
