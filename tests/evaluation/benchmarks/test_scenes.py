"""The checks of the scenes can pass and fail, and both commands work."""

from functools import partial

import av
import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from bgs_plugins import InputError
from bgs_plugins.cli.main import app
from bgs_plugins.evaluation.benchmarks import demo, scene_tables
from bgs_plugins.evaluation.benchmarks.hard_scenes import CHECKS
from bgs_plugins.evaluation.benchmarks.scene_runs import SceneResult, SceneRunner, play
from bgs_plugins.evaluation.scoring.metrics import Counts
from bgs_plugins.synthetic.catalogue.hard import HARD_SCENES
from bgs_plugins.synthetic.catalogue.scene import SIZE, Backdrop
from bgs_plugins.synthetic.catalogue.street import STREET_SCENES

BACKDROP = Backdrop.drawn()


class Replay:
    """A subtractor that answers with masks that it was given."""

    def __init__(self, masks):
        self.masks = iter(masks)

    def apply(self, _):
        return next(self.masks)


def test_every_hard_scene_is_checked():
    checked = {scene for checks in CHECKS.values() for check in checks for scene in check.scenes}
    assert checked == set(HARD_SCENES) - {"steady"}


@pytest.mark.parametrize("name", ["ghost-of-car", "ghost-of-person", "parked-car"])
def test_a_place_is_uncovered_when_the_scene_says(name):
    scene = HARD_SCENES[name](BACKDROP)
    run = play(scene, Replay(truth for _, truth in scene))
    flagged = dict(enumerate(run.flagged_at_start, scene.milestones[0]))
    *_, leaving, gone = scene.milestones
    assert flagged[leaving] == 1 and flagged[gone] == 0 < flagged[gone - 4]


def test_a_lasting_blob_is_an_event_and_a_flash_is_not():
    nothing, blob = np.zeros(SIZE, np.uint8), np.zeros(SIZE, np.uint8)
    blob[:20, :20] = 255
    for length, events in [(1, 0), (10, 1)]:
        masks = [nothing] * 5 + [blob] * length + [nothing] * 200
        assert play(HARD_SCENES["rain"](BACKDROP), Replay(masks)).early_events == events


class Uniform(SceneRunner):
    """A runner in which every frame of every scene but the steady one has the same outcome."""

    def __init__(self, counts, flagged):
        self.counts, self.flagged = counts, flagged

    def __getitem__(self, name):
        scene = HARD_SCENES[name](BACKDROP)
        counts = Counts(tp=10, tn=90) if name == "steady" else self.counts
        flagged_at_start = [self.flagged] * (scene.frames - scene.milestones[0])
        return SceneResult(
            scene.milestones, [counts] * scene.frames, self.flagged, flagged_at_start
        )


def test_each_check_fails_a_method_that_flags_all_or_nothing_and_passes_another():
    runners = (
        Uniform(Counts(tp=10, fp=90), 1),
        Uniform(Counts(fn=10, tn=90), 0),
        Uniform(Counts(tp=10, tn=90), 0),
    )
    for checks in CHECKS.values():
        for check in checks:
            assert {check.passes(check.worst([runner])) for runner in runners} == {True, False}


def test_the_scenes_command_prints_both_tables(monkeypatch, tmp_path):
    monkeypatch.setattr(scene_tables, "CHECKS", {"Infrared": CHECKS["Infrared"]})
    monkeypatch.setattr(scene_tables, "STREET_SCENES", {"bootstrap": STREET_SCENES["bootstrap"]})
    cv2.imwrite(str(tmp_path / "wall.png"), BACKDROP.picture(0)[::2, ::2])
    run = partial(CliRunner().invoke, app, catch_exceptions=False)
    hard = run(["scenes", "--method", "wren", "--backdrop", str(tmp_path / "wall.png")]).stdout
    assert "% fail" in hard and "0 of 1" in hard
    street = run(["scenes", "--method", "wren", "--street"]).stdout
    assert 0.1 < float(street.strip().splitlines()[-1].split("|")[2]) < 0.9


def test_the_demo_scores_and_films_and_overwrites_nothing(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bgs-demo.mp4").write_text("mine")
    arguments = ["demo", "--method", "robust", "--method", "mog2", "--picture", "demo.png"]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    ours, theirs = (float(row.split()[1]) for row in printed.splitlines()[-2:])
    assert ours > max(0.8, theirs)
    ours, theirs = (float(row.split()[4]) for row in printed.splitlines()[-2:])
    assert ours > 0.8 > theirs  # While the camera moves.
    assert (tmp_path / "bgs-demo.mp4").read_text() == "mine"
    with av.open("bgs-demo-2.mp4") as video:
        assert sum(packet.size > 0 for packet in video.demux()) == demo.FRAMES
        stream = video.streams.video[0]
        assert cv2.imread("demo.png").shape == (stream.height, stream.width, 3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "exists"),
        ({"noise": 20}, "from 0 to 1"),
        ({"force": True, "methods": ["mog3"]}, "mog3"),
    ],
)
def test_the_demo_refuses_mistakes_before_it_writes(tmp_path, options, cause):
    (video := tmp_path / "demo.mp4").write_text("mine")
    with pytest.raises(InputError, match=cause):
        demo.run_demo(video, **options)
    assert video.read_text() == "mine"
