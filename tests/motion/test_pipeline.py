import csv
import gc
import json
import re
import threading
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import BOX, FirstFrameDifference, decoded, make_video, pictures

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.media.ffmpeg.pixels import DecodedPicture
from bgs_plugins.video import Frame, read, run

# Two visits a second apart, which merge; one frame of flicker; and a last visit.
VISITS = (30, 44), (55, 64), (100, 100), (140, 179)
REFERENCE_FRAMES = range(3)  # Later frames that a copy keeps because its last ones refer to them.
SPANS = [(2.0, 7.5, 21, 75), (13.0, 19.0, 131, 190)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("input") / "yard.mp4", pictures(220, *VISITS))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spans(summary):
    return [(e.start, e.end, e.start_frame, e.end_frame) for e in summary.events]


def shows_the_square(image):
    return bool(image.max() > 200)


def test_every_output_tells_the_same_story(video, tmp_path):
    outputs = {"masks": "masks", "overlay": "overlay.mp4", "background": "background.png"}
    outputs |= {"events": "a/b/events.json", "boxes": "boxes.csv"}
    summary = run(video, FirstFrameDifference(), clips="out", thumbnails="out", **outputs)
    assert spans(summary) == SPANS
    assert summary.frames == 220
    moving = [n + 1 for first, last in VISITS for n in range(first, last + 1)]

    report = json.loads((tmp_path / "a/b/events.json").read_text())
    assert report["version"] == 1
    assert [(e["start"], e["end"], e["start_frame"], e["end_frame"]) for e in report["events"]] == (
        SPANS
    )
    for event in report["events"]:
        assert event["peak_area"] == BOX * BOX
        assert event["box"][1:] == [40, BOX, BOX]
        clip = decoded(tmp_path / "out" / event["clip"])
        numbers = range(event["start_frame"], event["end_frame"] + 1)
        assert [shows_the_square(image) for _, image in clip] == [n in moving for n in numbers]
        assert [time for time, _ in clip] == pytest.approx(np.arange(len(numbers)) / 10)
        assert shows_the_square(cv2.imread(f"out/{event['thumbnail']}")[..., 0])
    assert len(list((tmp_path / "out").iterdir())) == 4

    masks = sorted((tmp_path / "masks").iterdir())
    assert [path.name for path in masks] == [f"bin{n:06}.png" for n in range(1, 221)]
    assert [n for n, path in enumerate(masks, 1) if cv2.imread(str(path)).any()] == moving
    with (tmp_path / "boxes.csv").open() as file:
        assert [int(row["frame"]) for row in csv.DictReader(file)] == moving
    overlay = decoded(tmp_path / "overlay.mp4")
    assert len(overlay) == 220
    assert overlay[30][1][55, 25] == pytest.approx((150, 140, 247), abs=10)
    assert not shows_the_square(cv2.imread("background.png"))


def test_the_default_method_finds_the_same_events_whatever_else_is_written(video):
    alone = run(video, events="events.json")
    assert np.array(spans(alone))[:, :2] == pytest.approx(np.array(SPANS)[:, :2], abs=0.21)
    assert run(video, boxes="boxes.csv").events == alone.events


@pytest.mark.parametrize("seed", range(2))
def test_events_begin_and_end_on_the_first_and_last_frame_of_each_visit(tmp_path, seed):
    edges = np.sort(np.random.default_rng(seed).choice(np.arange(30, 200, 2), 10, replace=False))
    visits = edges.reshape(-1, 2).tolist()
    path = make_video(tmp_path / "v.mp4", pictures(210, *visits))
    summary = run(path, FirstFrameDifference(), merge_gap=0, padding=0)
    assert [[e.start_frame - 1, e.end_frame - 1] for e in summary.events] == visits


@pytest.mark.parametrize(("dtype", "white"), [(bool, 1), (np.uint8, 1), (float, 1), (int, 255)])
def test_a_method_may_return_any_mask_that_a_comparison_takes(video, dtype, white):
    class Other(FirstFrameDifference):
        def apply(self, image):
            return (super().apply(image) // 255 * white).astype(dtype)

    assert spans(run(read(video, end=8), Other())) == SPANS[:1]


def test_a_soft_mask_is_refused(video):
    class Soft:
        def apply(self, image):
            return image[..., 0] / 255

    with pytest.raises(InputError, match="whole numbers"):
        run(video, Soft())


def test_clips_may_overlap_when_the_padding_is_longer_than_the_gap(video):
    summary = run(read(video, end=9), FirstFrameDifference(), clips="clips", merge_gap=0.5)
    assert spans(summary) == [(2.0, 5.5, 21, 55), (4.5, 7.5, 46, 75)]
    assert [len(decoded(event.clip)) for event in summary.events] == [35, 35]  # From key frames.


def test_regions_and_the_minimum_area_limit_the_events(video):
    right = "90,0 159,0 159,119 90,119"
    assert [e.motion_start for e in run(video, FirstFrameDifference(), watch=right).events] == [
        16.7
    ]
    assert not run(video, FirstFrameDifference(), ignore="0,30 159,30 159,80 0,80").events
    assert not run(video, FirstFrameDifference(), min_area=BOX * BOX + 100).events


def test_opencvs_first_frames_and_shadows_are_no_motion(tmp_path):
    images = list(pictures(40))
    for image in images[30:]:
        image[20:80, 20:80] = image[20:80, 20:80] * 0.7
    path = make_video(tmp_path / "shadow.mp4", images)
    seen = []
    assert not run(path, "mog2", min_length=0, on_frame=seen.append).events
    assert seen[0].mask.all()
    assert (seen[30].mask == 127).sum() > 3000


def test_masks_of_images_take_their_numbers_and_deep_images_get_a_visible_overlay(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, image in enumerate(pictures(4, (2, 3)), 8):
        cv2.imwrite(f"frames/t{number}.png", image[:-1, :-1, 0].astype(np.uint16) + 8000)
    run("frames", FirstFrameDifference(), masks="m", overlay="o.mp4", background="b.png")
    names = sorted(path.name for path in (tmp_path / "m").iterdir())
    assert names == [f"bin{number:06}.png" for number in range(8, 12)]
    assert np.ptp(decoded("o.mp4")[0][1]) > 30
    assert cv2.imread("b.png", cv2.IMREAD_UNCHANGED).min() >= 8060


def test_a_resumed_model_continues_with_the_same_masks(video):
    whole, resumed = [], []
    run(read(video, end=5), "wren", on_frame=whole.append)
    run(read(video, end=3.5), "wren", save_model="model.npz")
    run(read(video, start=3.5, end=5), bgs_plugins.load("model.npz"), on_frame=resumed.append)
    assert resumed[0].blobs
    assert np.array_equal([d.mask for d in resumed], [d.mask for d in whole[35:]])
    cv2.imwrite("small.png", np.zeros((8, 8, 3), np.uint8))
    with pytest.raises(InputError, match=r"the model is for frames of uint8 \(120, 160, 3\)"):
        run("small.png", bgs_plugins.load("model.npz"))


@pytest.mark.parametrize("abrupt", [False, True])
def test_an_interrupted_run_finishes_its_files(video, tmp_path, abrupt):
    stop = threading.Event()

    def interrupt(done, _):
        if done == 150:
            stop.set()
            if abrupt:
                raise KeyboardInterrupt

    outputs = {"events": "e.json", "clips": "clips", "overlay": "o.mp4"}
    try:
        run(video, FirstFrameDifference(), **outputs, on_progress=interrupt, stop=stop)
    except KeyboardInterrupt:
        assert abrupt
    first, last = json.loads((tmp_path / "e.json").read_text())["events"]
    assert first["end"] == 7.5
    assert 150 <= last["end_frame"] == len(decoded("o.mp4")) < 160
    assert len(decoded(f"clips/{last['clip']}")) - (last["end_frame"] - 130) in REFERENCE_FRAMES
    assert [t.name for t in threading.enumerate() if t.name.startswith("bgs-")] == []


def test_the_model_is_saved_though_the_last_event_cannot_be_printed(video):
    def closed_pipe(_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        run(read(video, end=4), "wren", save_model="model.npz", on_event=closed_pipe)
    assert not bgs_plugins.load("model.npz").empty()


def test_outputs_are_replaced_only_by_force_and_inputs_never(video, tmp_path):
    def short_run(**options):
        return run(read(video, end=0.3), FirstFrameDifference(), **options)

    run(read(video, end=1), FirstFrameDifference(), masks="masks")
    for name in ("e.csv", "masks/mine.png"):
        (tmp_path / name).write_text("earlier")
    for output in ({"events": "e.csv"}, {"masks": "masks"}):
        with pytest.raises(InputError, match="exists; overwrite it with --force"):
            short_run(**output)
    with pytest.raises(InputError, match="needs three or more corners"):
        short_run(events="e.csv", force=True, watch="1,1")
    assert (tmp_path / "e.csv").read_text() == "earlier"
    short_run(events="e.csv", masks="masks", force=True)
    names = sorted(path.name for path in (tmp_path / "masks").iterdir())
    assert names == ["bin000001.png", "bin000002.png", "bin000003.png", "mine.png"]

    (tmp_path / "link.mp4").symlink_to(video)
    cv2.imwrite("zone.png", np.full((120, 160), 255, np.uint8))
    for output in (
        {"overlay": video},
        {"masks": "link.mp4"},
        {"background": "zone.png", "watch": "zone.png"},
    ):
        with pytest.raises(InputError, match="is an input, and is never overwritten"):
            short_run(**output, force=True)
    with pytest.raises(InputError, match="holds the input's frames"):
        run("zone.png", FirstFrameDifference(), masks=tmp_path, force=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"events": "e.txt"}, r"must end in \.json, \.csv"),
        ({"events": "e.csv", "boxes": "./e.csv"}, "would both be written"),
        ({"clips": "clip.mp4"}, "clips are written to a folder"),
        ({"clips": "clips", "padding": 1e6, "max_length": 1e7}, "at most .* s of padding"),
        ({"max_length": 0.5}, "max length must be more than the padding"),
        ({"name": "../up"}, "must be letters"),
        ({"min_area": 0}, "min area must be from 1 to 19200"),
        ({"watch": "0,0 5,0 5,5 0,5"}, "only 36 pixels are watched"),
        ({"background": "b.pgm"}, "cannot hold the picture"),
        ({"save_model": "m.npz"}, "cannot save its model"),
        ({"two_pass": True}, "two passes need a method with initialize"),
        ({"report": "r.txt"}, r"must end in \.html"),
        ({"jobs": 0}, "jobs must be at least 1"),
        ({"method": "mog3"}, "did you mean"),
        ({"method": "gmg", "background": "b.png"}, "keeps no picture of the background"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(video, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        run(video, **{"method": "mog2", "masks": "masks", **options})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_memory_stays_flat(tmp_path, count):
    loop = [image[30:78, :64].copy() for image in pictures(100, (40, 50))]
    part = make_video(tmp_path / "part.mp4", loop * 10)
    held = []

    def measure(done, _):
        if done in (990, count - 10):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])

    outputs = {"overlay": "o.mp4", "boxes": "b.json", "events": "e.csv", "clips": "c"}
    tracemalloc.start()
    try:
        summary = run(
            [part] * (count // 1000), FirstFrameDifference(), **outputs, on_progress=measure
        )
    finally:
        tracemalloc.stop()
    assert len(summary.events) == count // 100
    assert held[1] - held[0] < 150_000 + 1500 * len(summary.events)


@pytest.mark.parametrize("suffix", [".npy", ".tif"])
def test_an_array_gives_a_stack_of_masks_and_centroids(suffix):
    frames = np.array(list(pictures(12, (4, 11))))[..., 0]
    run(frames, FirstFrameDifference(), masks=f"m{suffix}", boxes="b.json")
    masks = np.load("m.npy") if suffix == ".npy" else cv2.imreadmulti("m.tif", flags=0)[1]
    assert np.array_equal(masks, np.where(frames > 200, 255, 0))
    boxes = json.loads(Path("b.json").read_text())["boxes"]
    assert [box["centroid"] for box in boxes] == [[24.5 + 2 * step, 54.5] for step in range(8)]


def test_two_passes_find_what_is_in_view_from_the_first_frame():
    path, seen = make_video("v.mp4", pictures(55, (0, 54))), []
    run(path, two_pass=True, background="b.png", on_frame=seen.append)
    assert all(detection.blobs for detection in seen)
    assert seen[0].blobs[0].box == pytest.approx((10, 40, BOX, BOX), abs=3)
    assert not shows_the_square(cv2.imread("b.png"))


def test_two_passes_write_the_background_of_the_first_pass():
    frames = list(pictures(60, (0, 40)))
    for frame in frames[45:]:  # Too faint to be foreground, so the model learns it.
        frame[90:110, 20:60] += 6
    run(frames, two_pass=True, background="b.png")
    error = cv2.imread("b.png").astype(int) - next(pictures(1))
    assert np.abs(error).max() <= 2


def test_large_frames_give_the_same_events_with_and_without_full_size_outputs(monkeypatch):
    size = {"dsize": (1280, 720), "interpolation": cv2.INTER_NEAREST}
    images = (cv2.resize(image, **size) for image in pictures(24, (14, 19)))
    path, seen = make_video("hd.mp4", images, preset="ultrafast"), []
    options = {"method": "robust:downscale=8", "watch": "0,0 1,0 1,0.5 0,0.5"}
    (event,) = run(path, **options, on_frame=seen.append).events
    (blob,) = seen[event.peak_frame - 1].blobs
    assert event.box == pytest.approx(blob.box, abs=8)
    assert event.peak_area == pytest.approx(blob.area, rel=0.1)

    full, converted = DecodedPicture.full, []
    monkeypatch.setattr(DecodedPicture, "full", lambda self: converted.append(1) or full(self))
    assert run(path, **options, clips="clips").events == [
        replace(event, clip=Path("clips/event-0001.mp4"), clip_start=0)
    ]
    assert len(converted) == 2  # To start the model, and for the event's picture.


def test_the_last_line_names_the_limit_and_the_value_that_would_keep_the_motion(video):
    def last_line(**limits):
        return str(run(video, FirstFrameDifference(), **limits))

    assert last_line(min_length=0.1) == "3 events in 220 frames"
    assert last_line().endswith("; 1 short movement left out (--min-length 0.1 keeps the longest)")
    assert last_line(min_area=2 * BOX * BOX) == (
        "0 events in 220 frames; "
        f"small motion left out in 66 frames (--min-area {BOX * BOX} keeps the largest)"
    )


def test_a_small_object_that_flares_up_once_is_too_small_and_not_too_short():
    frames = list(pictures(40))
    for step, side in enumerate([4, 5, 6, 7, 12, 5]):
        frames[20 + step][50 : 50 + side, 20 * step : 20 * step + side] = 240
    source = read(frames, fps=10)
    summary = run(source, FirstFrameDifference())
    assert not summary.events
    assert "--min-area 49 " in str(summary) and "--min-length" not in str(summary)
    assert [len(run(source, FirstFrameDifference(), min_area=a).events) for a in (49, 50)] == [1, 0]


@pytest.mark.parametrize("method", ["robust", "sda", "stshbm:history=400"])
def test_the_last_line_says_how_to_stop_following_the_camera(method):
    belt = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 40, 3), np.uint8), (320, 160))
    frames = [belt[:, 2 * step : 2 * step + 200] for step in range(20)]
    share, fixed = re.search(
        r"camera in (\d+)% .* --method (\S+)\)", str(run(frames, method))
    ).groups()
    assert int(share) > 50 and fixed.startswith(method)
    assert "camera" not in str(run(frames, fixed))


def test_masks_that_never_reach_255_get_a_warning(video):
    class Faint(FirstFrameDifference):
        def apply(self, image):
            return super().apply(image) & 200

    with pytest.warns(UserWarning, match="never exceeded 200, and only 255 is foreground"):
        run(read(video, end=4), Faint())


def test_the_fields_of_version_1_keep_their_places(video):
    run(read(video, end=8), FirstFrameDifference(), events="e.csv", boxes="b.csv", clips="c")
    assert (
        Path("e.csv")
        .read_text()
        .startswith(
            "number,start,end,start_frame,end_frame,motion_start,motion_end,peak_time,peak_frame,"
            "peak_area,x,y,width,height,clip,"
        )
    )
    assert Path("b.csv").read_text().startswith("frame,time,x,y,width,height,area,")


def test_long_clips_are_split_and_lose_no_frame(video):
    summary = run(
        read(video, start=12), FirstFrameDifference(), clips="c", max_length=2, name="a 1"
    )
    assert spans(summary) == [(13, 15, 131, 150), (15, 17, 151, 170), (17, 19, 171, 190)]
    for event in summary.events:
        assert (event.name, event.clip) == ("a 1", Path(f"c/a 1-{event.number:04}.mp4"))
        assert len(decoded(event.clip)) - 20 in REFERENCE_FRAMES


@pytest.mark.parametrize("matrix", ["bt709", "bt470bg", "unknown"])
def test_an_encoded_clip_has_the_colours_of_its_source(matrix):
    images = [np.dstack([image[..., :2], 255 - image[..., 2]]) for image in pictures(50, (40, 44))]
    path = make_video("v.mp4", images, g="100", sc_threshold="0", colorspace=matrix)
    (event,) = run(path, FirstFrameDifference(), clips="c").events
    assert event.clip_start == event.start
    for (_, shown), (_, source) in zip(decoded(event.clip), decoded(path)[30:], strict=True):
        assert cv2.absdiff(shown, source).mean() < 2


def test_a_start_is_announced_while_the_object_is_in_view(video):
    heard, done = [], [0]
    run(
        read(video, end=12),
        FirstFrameDifference(),
        on_progress=lambda frames, _: done.append(frames),
        on_start=lambda event: heard.append((event.number, event.start, done[-1] < 45)),
        on_event=lambda event: heard.append((event.number, event.end, done[-1] < 45)),
    )
    assert heard == [(1, 2.0, True), (1, 7.5, False)]


@pytest.mark.filterwarnings("ignore:lost camera")
def test_a_live_source_names_its_clips_by_the_clock_and_restarts_without_force(monkeypatch):
    class Camera:
        def __init__(self, _):
            self.name, self.fps, self.has_clock = "camera", 10, True

        def frames(self, **_):
            for index, image in enumerate(pictures(12, (3, 8))):
                yield Frame(0, index / 10, 0.1, image)

        def close(self):
            pass

    monkeypatch.setattr("bgs_plugins.media.reader.LocalCamera", Camera)
    clips = []
    for force in (False, False, True):
        source = read(0, end=1)
        (event,) = run(source, FirstFrameDifference(), clips="c", name="door", force=force).events
        assert event.clip.name.startswith(f"door-{event.clock:%Y%m%d-%H%M%S}")
        clips.append(event.clip)
    assert sorted(Path("c").iterdir()) == sorted(clips)
