import csv
import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
from importlib.metadata import version

import cv2
import numpy as np
import pytest
from footage import BOX, decoded, make_video, pictures

from bgs_plugins.cli import main

BGS = [sys.executable, "-c", "from bgs_plugins.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_video(tmp_path / "yard.mp4", pictures(80, (40, 44)))


@pytest.fixture
def bgs(monkeypatch, capfd):
    def call(line):
        monkeypatch.setattr(sys, "argv", ["bgs", *line.split()])
        with pytest.raises(SystemExit) as ending:
            main.main()
        return ending.value.code, *capfd.readouterr()

    return call


def test_events_are_printed_and_written(bgs, tmp_path):
    code, out, err = bgs("run yard.mp4 --method mog2 --start 0:01 --padding 0.5s --events e.csv")
    assert (code, err) == (0, "bgs: 1 event in 70 frames\n")
    assert out == "event 1: 0:00:03.5 to 0:00:05.0, frames 36 to 50\n"
    (event,) = csv.DictReader((tmp_path / "e.csv").read_text().splitlines())
    assert (event["start"], event["end"]) == ("3.5", "5.0")


def test_a_dash_prints_a_json_line_at_each_start_and_end_and_nothing_else(bgs, tmp_path):
    code, out, _ = bgs("run yard.mp4 --method mog2 --events - --name yard --max-length 0:30")
    start, end = map(json.loads, out.splitlines())
    assert (code, start["type"], start["name"], start["start"]) == (0, "start", "yard", 3)
    assert (end["type"], end["number"], end["end"], "end" in start) == ("end", 1, 5.5, False)
    assert not (tmp_path / "-").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("runn", "Did you mean 'run'"),
        ("run", "Missing argument"),
        ("run yard.mp4 --event e.json", "--events"),
        ("run yard.mp4 --events", "requires an argument"),
        ("run yard.mp4 --start soon", "'soon' is not a time"),
        ("run yard.mp4 --min-area 1.5", "--min-area"),
        ("run yard.mp4 --method stshmb", "did you mean 'stshbm'"),
        ("run yard.mp4 --method wren:history=-1", "history must be"),
        ("run yard.mp4 --method mog2 --overlay yard.mp4 --force", "never overwritten"),
        ("run yard.mp4 --method mog2 --events yard.mp4/e.json", "not a writable folder"),
        ("run yard.mp4 --method mog2 --resume m.npz", "leave out --method"),
        ("run yard.mp4 --resume m.npz", "m.npz: No such file"),
        ("run yard.mp4 --resume yard.mp4", "yard.mp4"),
        ("run yard.mp4 --preview", "needs a display"),
        ("run absent.mp4", "absent.mp4 does not exist"),
        ("run admin:secret@camera/1", "bgs: camera does not exist"),
        ("run yard.mp4 --start rtsp://admin:secret@camera/1", "is not a time"),
    ],
)
def test_a_mistake_gets_one_line(bgs, monkeypatch, line, cause):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    if "--preview" in line and sys.platform != "linux":
        pytest.skip("other systems always have a display")
    code, out, err = bgs(line)
    assert code in (1, 2)
    assert out == ""
    assert err.startswith("bgs: ")
    assert err.count("\n") == 1
    assert cause in err
    assert "secret" not in err


@pytest.mark.parametrize("options", [f"--start {'9' * 308}", "--fps 1e-320", "--masks loop"])
def test_absurd_numbers_and_links_get_one_line(bgs, tmp_path, options):
    cv2.imwrite("1.png", next(pictures(1)))
    (tmp_path / "loop").symlink_to("loop")
    code, _, err = bgs(f"run 1.png --method mog2 --overlay o.mp4 {options}")
    assert (code, err.count("\n")) == (1, 1)


def test_a_warning_gets_one_line(bgs, tmp_path):
    for number, image in enumerate(pictures(3)):
        cv2.imwrite(f"{number}.png", image)
    (tmp_path / "1.png").write_bytes(b"")
    code, _, err = bgs("run 0.png 1.png 2.png --method mog2")
    assert code == 1
    assert err.splitlines()[:-1] == [
        "bgs: warning: 1.png is damaged, or is no image, and is left out"
    ]


def test_a_missing_system_library_gets_one_line(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    result = subprocess.run([*BGS, "demo"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "libGL.so.1" in result.stderr and "apt-get install libgl1" in result.stderr


@pytest.mark.parametrize("command", ["run", "bench"])
def test_a_huge_image_is_refused_from_its_header(tmp_path, command):
    (tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    environment = {k: v for k, v in os.environ.items() if k != "OPENCV_IO_MAX_IMAGE_PIXELS"}
    result = subprocess.run([*BGS, command, "huge.pgm"], capture_output=True, env=environment)
    assert b"huge.pgm is too large" in result.stderr


def test_the_version_is_the_packages(bgs):
    assert bgs("--version") == (0, f"bgs {version('bgs-plugins')}\n", "")


def test_help_loads_nothing_heavy():
    arguments = [BGS[0], "-X", "importtime", *BGS[1:], "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "cv2", "numba", "av", "rich"}


def test_the_wait_for_the_compiler_is_announced_once(capfd):
    import numba

    from bgs_plugins.cli.progress import announcing_compilation

    double = numba.njit(lambda value: 2 * value)
    for _ in range(2):
        with announcing_compilation():
            assert double(1) + double(0.5) == 3
    assert capfd.readouterr().err.count("compiling") == 1


def test_the_preview_shows_the_overlay_until_a_key_stops_it(bgs, monkeypatch):
    shown = []
    monkeypatch.setenv("DISPLAY", "unused")
    for name in ("namedWindow", "resizeWindow", "getWindowProperty"):
        monkeypatch.setattr(cv2, name, lambda *_: 1)
    monkeypatch.setattr(cv2, "imshow", lambda _, picture: shown.append(picture))
    monkeypatch.setattr(cv2, "waitKey", lambda _: ord("q") if len(shown) == 42 else -1)
    code, out, _ = bgs("run yard.mp4 --method mog2 --preview")
    assert (code, len(shown), out.count("event")) == (0, 42, 1)
    blue, _, red = shown[41][55, 25].astype(int)
    assert red - blue > 80


def test_ctrl_c_on_a_terminal_keeps_what_was_found(video, tmp_path):
    screen, terminal = pty.openpty()
    command = [*BGS, "run", *[video] * 100, "--method", "mog2", "--events", "e.json"]
    command += ["--overlay", "o.mp4", "--background", "b.png"]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        assert child.stdout.readline().startswith(b"event 1")
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130
    shown = os.read(screen, 1 << 20).decode(errors="replace")
    os.close(screen)
    assert "/8000" in shown
    assert "Traceback" not in shown
    assert json.loads((tmp_path / "e.json").read_text())["events"][0]["start"] == 3
    assert 55 < len(decoded("o.mp4")) < 8000
    assert cv2.imread("b.png").shape == (120, 160, 3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_comes_twice_still_ends_the_run_in_order(bgs, monkeypatch, tmp_path, number):
    def signal_twice(*_):
        signal.raise_signal(number)
        signal.raise_signal(number)

    monkeypatch.setattr("bgs_plugins.cli.progress.Bar.__call__", signal_twice)
    earlier = signal.signal(number, lambda *_: pytest.fail("the signal was not handled"))
    try:
        assert bgs("run yard.mp4 --method mog2 --background b.png")[0] == 128 + number
    finally:
        signal.signal(number, earlier)
    assert (tmp_path / "b.png").exists()


@pytest.mark.parametrize("outputs", ["--overlay o.mp4", "--boxes b.json"])
def test_a_full_disk_leaves_readable_files(video, tmp_path, outputs):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    limit = 20_000 if "overlay" in outputs else 2500
    command = [*BGS, "run", *[video.name] * 20, "--method", "mog2", "--events", "e.json"]
    result = subprocess.run(
        command + outputs.split(), preexec_fn=limit_file_size, capture_output=True, text=True
    )
    name = outputs.split()[1]
    assert (result.returncode, result.stderr) == (1, f"bgs: {name}: File too large\n")
    assert json.loads((tmp_path / "e.json").read_text())["events"]
    if name == "b.json":
        assert len(json.loads((tmp_path / name).read_text())["boxes"]) > 10
    else:
        assert len(decoded(name)) > 60


def test_a_folder_names_each_file_and_an_unreadable_one_sets_the_status(bgs, tmp_path):
    make_video("other.mp4", [255 - image for image in pictures(10)])
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    code, out, err = bgs("run . --method mog2 --jobs 1")
    assert code == 1
    assert out == "event 1: 0:00:03.0 to 0:00:05.5, frames 31 to 55, in yard.mp4 at 0:00:03.0\n"
    assert "warning: cannot read broken.mp4" in err
    assert err.endswith("1 of 2 recordings have activity; 1 file could not be read\n")


def test_a_plugin_is_the_default_method(bgs, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import bgs_plugins\n"
        "class Bright:\n"
        "    def apply(self, image): return image[..., 0] > 200\n"
        "bgs_plugins.register('bright', Bright)\n"
    )
    assert bgs("run yard.mp4 --plugin mine.py --masks m.npy")[0] == 0
    assert np.load("m.npy")[40].sum() == 255 * BOX * BOX


def test_a_pipe_that_lacks_a_character_does_not_end_the_run(bgs, monkeypatch):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert bgs("run yard.mp4 --method mog2 --clips é庭")[0] == 0
    assert b"\xe9\\u5ead/event-0001.mp4" in pipe.buffer.getvalue()


def test_windows_patterns_are_expanded_and_passwords_are_not(bgs, monkeypatch):
    given = []
    make_video("[1].mp4", pictures(1))
    monkeypatch.setattr(main, "_IS_WINDOWS", True)
    monkeypatch.setattr(main, "app", lambda arguments, **_: given.extend(arguments))
    address = "rtsp://admin:pa$$%%$HOME@camera/a?b*"
    bgs(f"run y*.mp4 [1]* {address}")
    assert given == ["run", "yard.mp4", "[1].mp4", address]
