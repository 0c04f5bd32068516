"""The benchmark's arithmetic is checked on a clock that the subtractors move themselves."""

import csv
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import bgs_plugins
from bgs_plugins import InputError, registry
from bgs_plugins.cli.main import app
from bgs_plugins.evaluation.benchmarks import benchmark, overheads, timing
from bgs_plugins.evaluation.benchmarks.timing import Condition
from bgs_plugins.evaluation.benchmarks.timing_footage import LAYOUTS, Footage, parse_size
from bgs_plugins.evaluation.scoring import cost
from bgs_plugins.spec import Spec

SIZE = (32, 24)


@pytest.fixture
def world(monkeypatch):
    """MOG2 takes 2 ms, and the method `fake` what it is told. Both note their calls."""
    world = SimpleNamespace(now=0.0, calls=[])

    class Fake:
        def __init__(self, ms=2, shared=False, in_child=None, show_threads=False):
            self.ms, self.shared, self.show_threads, self.frames = ms, shared, show_threads, 0
            if in_child:
                self.usage = SimpleNamespace(seconds=in_child / 1000, cpu_seconds=0, peak_bytes=0)

        def apply(self, frame):
            self.frames += 1
            world.calls.append((self.ms, frame.dtype.name))
            world.now += self.ms / 1000 / (cv2.getNumThreads() if self.shared else 1)
            world.now += (self.frames == 1) + 0.1 * (self.frames == 30)  # Compiling, and a stall.
            return np.full(frame.shape[:2], cv2.getNumThreads() * self.show_threads, np.uint8)

        def getBackgroundImage(self):
            world.now += 0.002

    monkeypatch.setattr(cost, "time", SimpleNamespace(perf_counter=lambda: world.now))
    monkeypatch.setattr(timing, "perf_counter", lambda: world.now)
    monkeypatch.setattr(cv2, "createBackgroundSubtractorMOG2", Fake)
    monkeypatch.setattr(registry, "_registered", {"fake": Fake})
    return world


def measure(parameters, *conditions, frames=40):
    plan = benchmark.Benchmark(
        [Spec("fake", parameters)], Footage(None, frames), conditions, memory=False
    )
    return [records for _, records in plan.run()]


def test_median_percentile_and_ratio_leave_out_the_warm_up(world):
    ((baseline, record),) = measure({"ms": 6}, Condition(SIZE))
    assert (baseline["method"], record["frames"]) == ("cv2 MOG2", 30)
    assert (record["median_ms"], record["times_mog2"]) == pytest.approx((6, 3))
    assert 50 < record["p99_ms"] <= 106


def test_methods_take_turns_and_only_the_baseline_keeps_eight_bits(world):
    measure({"ms": 6}, Condition(SIZE, "uint16"), frames=8)
    assert world.calls[:4] == [(2, "uint8"), (6, "uint16"), (6, "uint16"), (2, "uint8")]


def test_a_further_output_is_in_the_time(world):
    ((_, record),) = measure({"ms": 6}, Condition(SIZE, output="background"))
    assert record["median_ms"] == pytest.approx(8)


def test_passing_frames_to_another_process_is_not(world):
    ((_, record),) = measure({"ms": 6, "in_child": 5}, Condition(SIZE))
    assert record["median_ms"] == pytest.approx(5)


def test_threads_show_their_speed_up_and_whether_masks_changed(world):
    conditions = benchmark.conditions([SIZE], ["bgr"], ["mask"], [2, 1], [1, 3])
    assert [(one.threads, one.streams) for one in conditions] == [(1, 1), (2, 1), (1, 3)]
    one, two, streams = measure({"shared": True, "show_threads": True}, *conditions)
    assert one[1]["speed_up"] is None
    assert [record["speed_up"] for record in two] == pytest.approx([1, 2])
    assert [record["same_masks"] for record in two] == [True, False]
    assert streams[1]["same_masks"] is True
    assert cv2.getNumThreads() == 1


def test_minus_one_thread_stands_for_opencvs_default(monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 6)
    conditions = benchmark.conditions([SIZE], ["bgr"], ["mask"], [1, -1], [1])
    assert [one.threads for one in conditions] == [1, 6]


def test_a_moving_camera_is_followed_as_one():
    states = {}
    for camera in ("fixed", "moving"):
        subtractor, states[camera] = bgs_plugins.create("sda"), []
        for image in Footage(None, 30).at((320, 240), camera):
            subtractor.apply(image)
            states[camera].append(subtractor.getSceneState())
    assert set(states["fixed"]) == {"normal"} and set(states["moving"][15:]) == {"moving"}


def test_one_run_times_each_size_and_camera_under_the_methods_label():
    cameras = "--camera", "fixed", "--camera", "moving"
    shown = bench(
        "--method", "mine=mog2", "--size", "32x24", *cameras, "--frames", 8, "--no-memory"
    )
    assert "32x24, 1 thread" in shown and "32x24, moving camera, 1 thread" in shown
    assert shown.count("\nmine ") == 2


def test_every_layout_holds_the_same_picture():
    image = next(Footage(None, 8).at(SIZE))
    assert not LAYOUTS["strided"](image).flags.c_contiguous
    for name, layout in LAYOUTS.items():
        white = {"uint16": 65535, "float32": 1}.get(name, 255)
        colours = np.atleast_3d(layout(image))[..., :3]
        assert colours.shape[:2] == (24, 32)
        assert colours.mean() / white == pytest.approx(image.mean() / 255, rel=0.05)


def test_sizes():
    assert [parse_size(text) for text in ("640x480", "4K")] == [(640, 480), (3840, 2160)]
    for text in ("640", "0x5", "99999x99999"):
        with pytest.raises(InputError):
            parse_size(text)


def test_start_up_runs_the_method_in_a_fresh_python():
    assert overheads.start_up(Spec("knn"), Condition(SIZE), cpu_time=True)["start_s"] > 0
    with pytest.raises(InputError, match="unknown method 'absent'"):
        overheads.start_up(Spec("absent"), Condition(SIZE), cpu_time=False)


def bench(*arguments):
    return CliRunner().invoke(app, ["bench", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def folder(tmp_path):
    for number, image in enumerate(Footage(None, 9).at((640, 480))):
        cv2.imwrite(str(tmp_path / f"{number}.bmp"), image)
    return tmp_path


def test_the_command_measures_memory_and_saving_on_a_users_frames(folder):
    shown = bench(folder, "--method", "wren", "--save-load", "--out", folder / "bench.csv")
    assert "640x480, 1 thread" in shown and "x MOG2" in shown
    with (folder / "bench.csv").open() as file:
        baseline, wren = csv.DictReader(file)
    subtractor = bgs_plugins.create("wren")
    subtractor.apply(cv2.imread(str(folder / "0.bmp")))
    subtractor.save(folder / "wren.npz")
    model_mb = (folder / "wren.npz").stat().st_size / 1e6
    assert float(wren["file_mb"]) == pytest.approx(model_mb, rel=0.01)
    assert 0.8 * model_mb < float(wren["peak_memory_mb"]) < float(baseline["peak_memory_mb"])
    assert baseline["file_mb"] == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--layout", "gray"], "did you mean 'grey'"),
        (["--method", "wren:histroy=3"], "did you mean 'history'"),
        (["--cpu-time", "--threads", 2], "cannot show a gain"),
        (["--out", "figures.txt"], r"\.csv or \.md"),
        (["--out", "no/such/figures.csv"], "does not exist"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(bgs_plugins.InputError, match=message):
        bench("--method", "wren", *arguments)


def test_an_existing_file_is_replaced_only_by_force(tmp_path):
    (notes := tmp_path / "notes.md").write_text("mine")
    arguments = "--method", "mog2", "--frames", 8, "--no-memory", "--out", notes
    with pytest.raises(InputError, match="overwrite it with --force"):
        bench(*arguments)
    assert notes.read_text() == "mine"
    bench(*arguments, "--force")
    assert "x MOG2" in notes.read_text()


def test_too_short_a_video_is_refused(folder):
    with pytest.raises(InputError, match="at least 8 frames, and there are 1"):
        bench(folder / "0.bmp", "--method", "mog2")
