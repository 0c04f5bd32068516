import csv
import json
import threading
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import FirstFrameDifference, decoded, make_video, pictures
from PIL import ExifTags, Image

from bgs_plugins import InputError
from bgs_plugins.video import run

EXPECTED = [(1, "in/back/=a.mp4", 2.0), (2, "in/front/1.mp4", 1.0), (3, "in/front/2.mp4", 0.5)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Two cameras. One has an event up to its file's end, the other one recording in two files."""
    monkeypatch.chdir(tmp_path)
    for name in ("in/back", "in/front"):
        Path(name).mkdir(parents=True)
    make_video("in/back/=a.mp4", [image[::-1].copy() for image in pictures(40, (30, 39))])
    make_video("in/back/quiet.mp4", [image[:, ::-1].copy() for image in pictures(20)])
    front = list(pictures(90, (20, 24), (65, 69)))
    make_video("in/front/1.mp4", front[:50], tags={"creation_time": "2024-05-01T08:00:00Z"})
    make_video("in/front/2.mp4", front[50:], tags={"creation_time": "2024-05-01T08:00:05Z"})


def found(summary):
    return [(event.number, event.file, event.file_time) for event in summary.events]


def test_workers_and_this_process_write_the_same_files():
    Path("in/back/broken.mp4").write_bytes(b"no video")
    written = []
    for jobs in (1, 2):
        outputs = {"events": "e.json", "boxes": "b.csv", "clips": "c", "thumbnails": "c"}
        paths = {name: Path(str(jobs), path) for name, path in outputs.items()}
        with pytest.warns(UserWarning, match="cannot read in/back/broken.mp4"):
            summary = run("in", "mog2", jobs=jobs, masks=f"{jobs}/m.npy", **paths)
        assert found(summary) == EXPECTED
        assert list(summary.failed) == ["in/back/broken.mp4"]
        assert list(summary.recordings.values()) == [1, 0, 2]
        files = (path for path in Path(str(jobs)).rglob("*") if path.name != "c")
        written.append({path.name: path.read_bytes() for path in files})
    assert written[0] == written[1]
    assert len(written[0]) == 2 + 2 * 3 + 3
    assert np.load("2/m-front-1.npy").shape == (90, 120, 160)
    events = json.loads(written[0]["e.json"])["events"]
    assert [(e["number"], e["file"], e["file_time"]) for e in events] == EXPECTED
    assert [len(decoded(f"2/c/{event['clip']}")) >= 20 for event in events] == [True] * 3
    boxes = list(csv.DictReader(written[0]["b.csv"].decode().splitlines()))
    assert (boxes[-1]["file"], boxes[-1]["file_time"]) == ("in/front/2.mp4", "1.9")
    assert boxes[-1]["time"] == "6.9"


@pytest.mark.parametrize("create", [FirstFrameDifference, cv2.createBackgroundSubtractorMOG2])
def test_a_subtractor_object_starts_anew_in_each_recording(create):
    assert found(run("in", create())) == EXPECTED


def test_join_makes_one_recording_of_all_files():
    summary = run("in", FirstFrameDifference(), join=True, overlay="o.mp4")
    assert len(summary.recordings) == 1
    assert len(decoded("o.mp4")) == summary.frames == 150


def test_a_second_run_leaves_out_the_outputs_of_the_first():
    outputs = {"clips": "in/clips", "thumbnails": "in/clips", "masks": "in/masks"}
    run("in", FirstFrameDifference(), overlay="in/o.mp4", **outputs)
    assert Path("in/masks/front/1/bin000090.png").exists()
    with pytest.raises(InputError, match="--force"), pytest.warns(UserWarning):
        run("in", FirstFrameDifference(), overlay="in/o.mp4")
    with pytest.warns(UserWarning, match="as the output of an earlier run"):
        again = run("in", FirstFrameDifference(), overlay="in/o.mp4", force=True, **outputs)
    assert found(again) == EXPECTED


def test_a_mistake_replaces_no_earlier_output():
    Path("e.csv").write_text("earlier")
    with pytest.raises(InputError, match="needs three or more corners"):
        run("in", "mog2", events="e.csv", force=True, watch="1,1")
    assert Path("e.csv").read_text() == "earlier"


def test_a_plugin_that_crashes_on_one_recording_costs_only_that_one():
    Path("mine.py").write_text(
        "import os, cv2, bgs_plugins\n"
        "class Mine:\n"
        "    def __init__(self): self.inner = cv2.createBackgroundSubtractorMOG2()\n"
        "    def apply(self, image):\n"
        "        return self.inner.apply(image) if image.shape[0] > 50 else os._exit(3)\n"
        "bgs_plugins.register('crashing', Mine)\n"
    )
    make_video("in/back/tiny.mp4", [image[:32] for image in pictures(3)])
    with pytest.warns(UserWarning, match="in/back/tiny.mp4: exited with status 3"):
        summary = run("in", plugins=["mine.py"], jobs=2)
    assert found(summary) == EXPECTED
    assert list(summary.failed) == ["in/back/tiny.mp4"]


def test_stopping_the_workers_leaves_whole_files():
    stop = threading.Event()
    stop.set()
    summary = run("in", "mog2", jobs=2, events="e.json", clips="c", stop=stop)
    assert summary.frames < 150
    assert len(json.loads(Path("e.json").read_text())["events"]) == len(list(Path("c").iterdir()))


@pytest.mark.parametrize("jobs", [1, 2])
def test_starts_and_ends_have_the_numbers_of_the_whole_run(jobs, capsys):
    run("in", "mog2", jobs=jobs, events="-")
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    expected = [(moment, *event) for event in EXPECTED for moment in ("start", "end")]
    assert [(e["type"], e["number"], e["file"], e["file_time"]) for e in lines] == expected


def test_an_exception_keeps_the_later_recordings_that_had_finished():
    Path("slow.py").write_text(
        "import time, cv2, bgs_plugins\n"
        "class Slow:\n"
        "    def __init__(self): self.inner = cv2.createBackgroundSubtractorMOG2()\n"
        "    def apply(self, image):\n"
        "        time.sleep(0 if image.shape[0] > 50 else 0.5)\n"
        "        return self.inner.apply(image)\n"
        "bgs_plugins.register('slow', Slow)\n"
    )
    make_video("in/0.mp4", [image[:32] for image in pictures(300)])
    calls_after_the_others = []

    def interrupt(*_):
        # The last recording's second clip has appeared, so its result is about to arrive.
        calls_after_the_others.extend(Path("c").glob(".bgs-*/*/event-0002.mp4"))
        if len(calls_after_the_others) > 8:
            raise KeyboardInterrupt

    outputs = {"events": "e.json", "clips": "c", "report": "r.html"}
    with pytest.raises(KeyboardInterrupt):
        run("in", plugins=["slow.py"], jobs=2, on_progress=interrupt, **outputs)
    events = json.loads(Path("e.json").read_text())["events"]
    assert [(e["number"], e["file"], e["file_time"]) for e in events] == EXPECTED
    assert sorted(path.name for path in Path("c").iterdir()) == [e["clip"] for e in events]
    assert "not scanned: in/0.mp4" in Path("r.html").read_text()


def test_a_stopped_run_names_what_it_did_not_scan():
    stop = threading.Event()
    summary = run(
        "in", "mog2", jobs=1, stop=stop, on_progress=lambda done, _: done == 42 and stop.set()
    )
    assert found(summary) == EXPECTED[:1]
    assert list(summary.unscanned) == ["in/back/quiet.mp4", "in/front/1.mp4"]
    assert f"not scanned: what follows frame {summary.frames - 40} (in/back/quiet" in str(summary)
    assert not run("in", "mog2", jobs=1).unscanned


def test_a_cluster_finds_the_same_events():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(
        processes=False, protocol="tcp", host="127.0.0.1", **options
    ) as cluster:
        summary = run("in/back", "mog2", scheduler=cluster.scheduler_address, clips="c")
    assert found(summary) == EXPECTED[:1]
    assert summary.events[0].clip.exists()


def test_a_name_that_looks_like_a_formula_stays_text(monkeypatch):
    monkeypatch.chdir("in/back")
    run("=a.mp4", FirstFrameDifference(), events="e.csv")
    (event,) = csv.DictReader(Path("e.csv").read_text().splitlines())
    assert event["file"] == "./=a.mp4"


@pytest.mark.parametrize("place", [1, 4])
def test_a_visitor_is_found_among_day_and_infrared_photos(place):
    Path("card").mkdir()
    for index, image in enumerate(pictures(10, (place, place))):
        is_night = 3 <= index < 7
        cv2.imwrite(f"card/IMG_{index:04}.JPG", image[:, ::-1, 2] // 2 if is_night else image)
    (event,) = run("card", jobs=1).events
    assert (event.files, event.peak_frame) == ([f"card/IMG_{place:04}.JPG"], place)


@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize("place", [0, 6])
def test_the_one_photo_with_a_visitor_is_named(has_times, place):
    Path("card").mkdir()
    dates = [datetime(2024, 5, 1, 6) + timedelta(minutes=7 * index) for index in range(10)]
    # The camera's counter wraps round, so only the capture times give the order.
    names = [f"card/IMG_{(9995 * has_times + index) % 10_000:04}.JPG" for index in range(10)]
    for name, date, image in zip(names, dates, pictures(10, (place, place)), strict=True):
        exif = Image.Exif()
        if has_times:
            tags = exif.get_ifd(ExifTags.IFD.Exif)
            tags[ExifTags.Base.DateTimeOriginal] = f"{date:%Y:%m:%d %H:%M:%S}"
        Image.fromarray(image).save(name, exif=exif, quality=95)
    (event,) = run("card").events
    assert (event.file, event.files) == (names[place], [names[place]])
    if has_times:
        assert (event.clock, event.start) == (dates[place], 420 * place)
