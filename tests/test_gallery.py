"""The gallery's examples run, and give the results that their footage was made to have."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import bgs_plugins

GALLERY = runpy.run_path(str(Path(__file__).parent.parent / "docs/gallery/draw.py"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    GALLERY["write_footage"](folder := tmp_path_factory.mktemp("gallery"))

    def run_example(name):
        if "from trackers" in GALLERY["examples"]()[name]:
            pytest.importorskip("trackers")
        return GALLERY["run"](name, folder)

    return run_example


def test_every_example_is_tested():
    tested = {name.split("_")[1] for name in globals() if name.startswith("test_")}
    assert set(GALLERY["examples"]()) == tested - {"every"}


def test_swap_leaves_the_three_objects_and_no_specks(run):
    mog2, robust = map(bgs_plugins.find_objects, run("swap")["masks"])
    assert len(robust) == 3 and len(mog2) > 50


def test_count_finds_each_car_once(run):
    line = run("count")["line"]
    assert (line.in_count, line.out_count) == (3, 2)


def test_arena_has_the_animal_in_every_frame(run):
    track = np.array(run("arena")["track"])
    assert len(track) == 166
    assert np.abs(track[:50, 1:] - (245, 120)).max() < 2  # Where it rests.


def test_ball_is_found_in_each_frame_of_its_flight(run):
    x = np.array(run("ball")["path"])[:, 0]
    assert x == pytest.approx(200 + 50 * np.arange(30), abs=3)


def test_conveyor_counts_each_box_once(run):
    assert run("conveyor")["count"] == 6


def test_tune_removes_the_reflection_in_frames_that_it_never_saw(run):
    pytest.importorskip("tensorflow")
    result = run("tune")
    scores = {row["method"]: row["mean_f"] for row in result["comparison"].summary}
    assert result["result"].has_helped
    assert scores["tuned"] > max(scores["robust"] + 0.05, 0.9)


def test_bag_is_boxed_and_the_passer_by_is_not(run):
    (bag,) = run("bag")["left"]
    assert bag.box == pytest.approx((149, 184, 22, 16), abs=3)


def test_events_name_the_recordings_with_a_visitor(run):
    events = run("events")["summary"].events
    assert [Path(event.file).parts[-2:] for event in events] == [
        ("door", "monday.mp4"),
        ("yard", "monday.mp4"),
    ]
    # They come into view at 2.3 s and 3.3 s, and an event has a second of padding.
    assert [event.file_time for event in events] == pytest.approx([1.3, 2.3], abs=0.3)


def test_detector_finds_the_visitor_in_a_tenth_of_the_pixels(run):
    result = run("detector")
    assert result["people"] > 30 and result["searched"] < 0.1 * result["total"]


def test_handheld_marks_only_the_walker(run):
    result = run("handheld")
    (walker,) = bgs_plugins.find_objects(result["masks"][1], min_area=20)
    assert walker.height == pytest.approx(1.35 * 80, abs=6)
    assert result["states"]["moving"] > 90


def test_notebook_ranks_robust_first(run):
    assert [row["method"] for row in run("notebook")["comparison"].summary] == ["robust", "mog2"]
