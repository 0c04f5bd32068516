import json
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import FirstFrameDifference, decoded, loud_seconds, make_video, pictures

from bgs_plugins.video import read, run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

VISIT = list(pictures(80, (35, 49)))  # The clip is of frames 25 to 59, or from 20 if copied.
B_FRAMES = {"x264-params": "b-adapt=0:bframes=3:scenecut=0"}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clip_of(source, first=25):
    (event,) = run(source, FirstFrameDifference(), clips="clips").events
    assert event.clip_start == first / 10
    return event.clip


def check_shows_the_visit(clip, first=25):
    """Every frame is there at its time. A copy may end with frames that those refer to."""
    frames = decoded(clip)
    count = 60 - first
    assert count <= len(frames) <= count + 2
    assert [time for time, _ in frames[:count]] == pytest.approx(np.arange(count) / 10, abs=0.002)
    for (_, image), expected in zip(frames, VISIT[first:60], strict=False):
        assert cv2.absdiff(image, expected).mean() < 4
        assert (image.max() > 200) == (expected.max() > 200)
    return [image for _, image in frames[:count]]


@pytest.mark.parametrize(
    ("name", "sound", "options"),
    [
        ("a.mp4", "aac", B_FRAMES),
        ("a.mkv", "libopus", B_FRAMES),
        ("a.ts", "aac", B_FRAMES),
        ("a.mov", "pcm_alaw", {"bf": "0"}),
        ("a.avi", "pcm_s16le", {"bf": "0"}),
        ("a.h264", None, {"bf": "0"}),
    ],
)
def test_a_clip_is_a_copy_with_its_sound(name, sound, options):
    clip = clip_of(make_video(name, VISIT, sound=sound, **options), first=20)
    assert np.array_equal(check_shows_the_visit(clip, 20), [f.image for f in read(name)][20:60])
    if sound:
        assert loud_seconds(clip) == pytest.approx((1.5, 3), abs=0.15)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.avi", B_FRAMES), ("a.mkv", {"codec": "mpeg4"})],
)
def test_a_clip_is_encoded_where_a_copy_would_not_play(name, options):
    clip = clip_of(make_video(name, VISIT, sound="pcm_s16le", **options))
    assert len(check_shows_the_visit(clip)) == len(decoded(clip))
    with av.open(str(clip)) as file:
        assert [stream.codec_context.name for stream in file.streams] == ["h264", "aac"]
    assert loud_seconds(clip) == pytest.approx((1, 2.5), abs=0.25)


def test_a_clip_is_encoded_when_the_last_key_frame_is_long_past():
    clip = clip_of(make_video("a.mp4", VISIT, g="999", **B_FRAMES))
    check_shows_the_visit(clip)
    with av.open(str(clip)) as file:
        assert file.streams.video[0].frames == 35


def test_a_clip_continues_across_the_segments_of_a_recording():
    parts = [make_video(f"{at}.mp4", VISIT[at : at + 40], sound="aac") for at in (0, 40)]
    (event,) = run(parts, FirstFrameDifference(), clips="clips", join=True).events
    assert (event.file, event.file_time, event.files) == ("0.mp4", 2.5, parts)
    check_shows_the_visit(event.clip, first=20)
    assert loud_seconds(event.clip) == pytest.approx((1.5, 3), abs=0.15)


def test_a_clip_at_a_late_start_begins_there():
    check_shows_the_visit(clip_of(read(make_video("a.mp4", VISIT), start=2.8), 28), first=28)


def test_a_copy_keeps_its_rotation():
    clip = clip_of(make_video("phone.mp4", VISIT, rotation=90, mirror=True), first=20)
    assert np.array_equal(next(iter(read(clip))).image, list(read("phone.mp4"))[20].image)


def test_an_event_names_no_clip_that_could_not_be_finished():
    resource = pytest.importorskip("resource")
    path, limits = make_video("a.mp4", VISIT, crf="1"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (clip_of(path, 20).stat().st_size // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            run(path, FirstFrameDifference(), clips="full", events="e.json")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [event["clip"] for event in json.loads(Path("e.json").read_text())["events"]] == [None]
