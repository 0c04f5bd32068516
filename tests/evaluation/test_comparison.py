"""Whole comparisons, each job in a real process."""

import random
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest
import toy_dataset as toy

import bgs_plugins
from bgs_plugins import InputError, compare, score
from bgs_plugins.evaluation.noise import Noise

MOVING = toy.LENGTH * toy.SIDE**2


def reused(comparison):
    return [cell.was_saved for cell in comparison.cells]


def test_records_match_a_plain_loop_and_saved_masks_score_the_same(dataset, plugin, tmp_path):
    out = tmp_path / "out"
    found = compare(dataset, "mog2:history=5", [0, 0.2], plugins=plugin, out=out, save_masks=True)
    table = pd.DataFrame(found).set_index(["method", "noise"])
    assert table.loc[("bright", 0), ["tp", "fp", "fn", "best_f"]].tolist() == [MOVING, 0, 0, 1]

    subtractor = cv2.createBackgroundSubtractorMOG2(history=5)
    frames = [Noise(0.2).apply(toy.frame(index), index + 1) for index in range(toy.LENGTH)]
    flagged = np.array([subtractor.apply(frame) == 255 for frame in frames])
    moving = np.array([toy.truth(index) == 255 for index in range(toy.LENGTH)])
    expected = [(flagged & moving).sum(), (flagged & ~moving).sum(), (~flagged & moving).sum()]
    assert table.loc[("mog2:history=5", 0.2), ["tp", "fp", "fn"]].tolist() == expected
    assert pd.read_csv(out / "results.csv").tp.tolist() == table.tp.tolist()

    masks = out / "masks/mog2,history=5"
    assert (masks / "noise-0.2/baseline/square/bin000012.png").is_file()
    scored = score(dataset, {"theirs": masks}, noise=[0, 0.2], jobs=1)
    columns = ["tp", "fp", "fn", "tn", "f_per_frame"]
    assert np.array_equal(pd.DataFrame(scored)[columns], table.loc["mog2:history=5", columns])


def test_boxes_masks_and_empty_sequences_each_enter_only_their_own_means(dataset, plugin, tmp_path):
    boxed = toy.write_sequence(dataset.parent / "boxed", "img1/{:06d}.png", None)
    (boxed / "gt").mkdir()
    # Frames 2 to 6: a hit and a miss, an ignored box, two frames without boxes, and a hit.
    rows = "2,1,3,9,8,8,1", "2,2,28,1,4,4,1", "3,1,5,9,8,8,0", "6,1,11,9,8,8,1"
    (boxed / "gt/gt.txt").write_text("\n".join(rows))
    empty = toy.write_sequence(dataset.parent / "empty", masks=None)
    toy.save(empty / "groundtruth/gt000005.png", np.zeros(toy.SHAPE, np.uint8))

    out, methods = tmp_path / "out", ["bright", "bright:fault=raise"]
    found = compare(dataset.parent, methods, plugins=plugin, out=out, save_masks=True)
    keys = "mean_f", "rank_sum", "object_recall", "false_blobs_per_frame", "empty_fpr"
    assert [[row[key] for key in keys] for row in found.summary] == [
        [1, 1, 2 / 3, 2 / 5, toy.SIDE**2 / np.prod(toy.SHAPE)],
        [0, 2, 0, np.inf, 1],
    ]
    table = pd.read_csv(out / "results.csv")[:3].set_index("sequence")
    assert table.f_measure.dropna().to_dict() == {"square": 1}
    assert table.false_blobs_per_frame.dropna().to_dict() == {"boxed": 0.4}
    tables = (out / "tables.md").read_text()
    assert all(f"## {name} by sequence" in tables for name in ("F", "Object recall", "Empty FPR"))
    assert score(boxed, out / "masks/bright")[0]["object_recall"] == 2 / 3


def test_a_failure_is_confined_to_its_cell_and_counts_as_the_worst(dataset, plugin, tmp_path):
    toy.write_sequence(dataset.parent / "short", length=2)  # It ends before each fault.
    sweep = "bright:fault=none,fault=crash,fault=raise,fault=shape,fault=at birth"
    found = compare(dataset.parent, sweep, plugins=plugin, out=tmp_path / "out", jobs=1)
    short, square = found[::2], found[1::2]
    assert [record["f_measure"] for record in short] == [1, 1, 1, 1, 0]
    assert [record["f_measure"] for record in square] == [1, 0, 0, 0, 0]
    causes = (
        "crashed: Killed",
        "KeyError: 'lost' (my method é.py, line",
        "returned shape",
        "crashed",
    )
    for record, cause in zip(square[1:], causes, strict=True):
        assert cause in record["error"]
    assert "last words" in found.cells[3].log
    assert [row["mean_f"] for row in found.summary] == [1, 0.5, 0.5, 0.5, 0]


def test_a_saved_job_is_reused_until_its_data_or_parameters_change(dataset, tmp_path):
    other = toy.write_sequence(dataset.parent / "zigzag")
    options = {"out": tmp_path / "out", "jobs": 1}
    assert reused(compare(dataset.parent, "mog2", **options)) == [False] * 2

    moved = shutil.copytree(dataset.parent, tmp_path / "moved")
    toy.save(moved / other.name / "groundtruth/gt000005.png", toy.truth(0))
    again = compare(moved, ["mog2:history=500,history=9"], **options)
    assert reused(again) == [True, False, False, False]


def test_a_plugin_runs_again_after_a_finished_run(dataset, plugin, tmp_path, monkeypatch):
    plugin.write_text(toy.PLUGIN.replace("> self.level", "> int(os.environ['LEVEL'])"))
    for level, hits, was_saved in (("100", MOVING, False), ("220", 0, True)):
        monkeypatch.setenv("LEVEL", level)
        found = compare(dataset, "mog2", plugins=plugin, out=tmp_path / "out", jobs=1)
        assert (reused(found), found[1]["tp"]) == ([was_saved, False], hits)


MEDIAN = """
import bgs_plugins, numpy

class Median:
    background = None

    def initialize(self, frames):
        self.background = numpy.median(frames, axis=0)

    def apply(self, frame):
        if self.background is None:
            self.background = frame.astype(float)
        return abs(frame - self.background).max(axis=2) > 50

bgs_plugins.register("median", Median)
"""


def test_two_passes_find_what_is_in_view_from_the_start_and_other_methods_are_marked(
    dataset, plugin, tmp_path
):
    plugin.write_text(MEDIAN)
    options = {"plugins": plugin, "out": tmp_path / "out", "jobs": 1}
    before = compare(dataset, "mog2", **options)
    with pytest.warns(UserWarning, match="run in one pass: mog2$"):
        found = compare(dataset, "mog2", two_pass=True, **options)
    assert before[1]["f_measure"] < 0.7
    assert (found[0], found[1]["f_measure"], found[1]["passes"]) == (before[0], 1, 2)
    tables = (tmp_path / "out/tables.md").read_text()
    assert "Ranking, two passes" in tables and "| mog2 (one pass) |" in tables
    assert "| median |" in tables


def install_with_uv(project, site):
    if not (uv := shutil.which("uv")):
        pytest.skip("uv is not installed")
    subprocess.run(
        [uv, "pip", "install", "--python", sys.executable, "--target", site, project], check=True
    )


def install_by_hand(project, site):
    """What an installer leaves, without the download of a build backend."""
    (info := site / "rival-2.5.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: rival\nVersion: 2.5\n")
    (info / "entry_points.txt").write_text("[bgs_plugins.methods]\nrival = rival:Bright\n")
    shutil.copy(project / "rival.py", site)


@pytest.mark.parametrize(
    "install", [install_by_hand, pytest.param(install_with_uv, marks=pytest.mark.slow)]
)
def test_a_method_from_another_package_joins(dataset, tmp_path, monkeypatch, install):
    (project := tmp_path / "rival").mkdir()
    (project / "rival.py").write_text(toy.PLUGIN.rpartition("bgs_plugins.register")[0])
    (project / "pyproject.toml").write_text(
        '[project]\nname = "rival"\nversion = "2.5"\n'
        '[project.entry-points."bgs_plugins.methods"]\nrival = "rival:Bright"\n'
    )
    install(project, site := tmp_path / "site-packages")
    monkeypatch.syspath_prepend(site)
    found = compare(dataset, "rival:level=100,level=220", jobs=1)
    assert [record["tp"] for record in found] == [MOVING, 0]
    assert found.cells[0].identity.versions["rival"] == "2.5"
    assert found.cells[0].identity.parameters == {"level": 100, "fault": None, "at": 3}


def test_a_method_registered_at_run_time_reaches_the_workers(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("bgs_plugins.registry._registered", {})

    def threshold_at(level):
        class Threshold:
            def apply(self, frame):
                return frame[..., 0] > level

        return Threshold

    for name, level in (("first", 100), ("second", 220)):
        bgs_plugins.register(name, threshold_at(level))
    assert [record["tp"] for record in compare(dataset, ["first", "second"], jobs=1)] == [MOVING, 0]


def test_a_fault_in_the_data_stops_the_run_and_is_no_methods_failure(dataset):
    (dataset / "input/in000009.png").write_bytes(random.Random(0).randbytes(99))
    with pytest.raises(InputError, match=r"in000009\.png is damaged"):
        compare(dataset, "mog2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"save_masks": True}, "add --out"),
        ({"timeout": 0}, "more than 0"),
        ({"methods": ()}, "nothing to compare"),
        ({"results": "nowhere"}, "not a folder of masks"),
        ({"noise": np.linspace(0, 1, 30_000)}, "120,000 jobs; the limit"),
    ],
)
def test_a_mistake_is_refused_before_any_work(dataset, options, message):
    with pytest.raises(InputError, match=message):
        compare(dataset, **options)


def test_files_that_are_not_ours_are_not_overwritten(dataset, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds results\.csv"):
        compare(dataset, "mog2", out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"
