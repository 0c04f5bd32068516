import shutil
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import decoded, index_of, loud_seconds, make_video, numbered, pictures

from bgs_plugins.media.ffmpeg.clips import ClipBuffer
from bgs_plugins.video import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLOSED = "b-adapt=0:bframes=3:scenecut=0"
OPEN, REFRESH = f"{CLOSED}:open-gop=1", "intra-refresh=1:bframes=0:scenecut=0"
VISIT = list(pictures(60, (25, 39)))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cut(source, start, end, name="clip.mp4"):
    """A clip that is opened half a second after its start."""
    buffer, clip = ClipBuffer(source, 0.5), None
    for frame in source:
        buffer.add(frame)
        if frame.time >= start + 0.45:
            clip = clip or buffer.open_clip(Path(name), start)
            clip.add(frame, end)
    assert clip.close()
    return clip


def stored(path):
    """The index of every frame in a file, whether or not a player would show it."""
    with av.open(str(path), options={"ignore_editlist": "1"}) as file:
        indices = [index_of(frame.to_ndarray(format="bgr24")) for frame in file.decode(video=0)]
        assert len(indices) == file.streams.video[0].frames
    return indices


def with_changed_sound(sound, change, name="changed.nut"):
    """`VISIT`, in which `change(index, packet)` returns each packet of sound, or `None`."""
    source = make_video("source.nut", VISIT, sound=sound)
    with av.open(source) as old, av.open(name, "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        count = 0
        for packet in (packet for packet in old.demux() if packet.size):
            stream = streams[packet.stream_index]
            if stream.type == "audio":
                packet = change(count := count + 1, packet)
            if packet is not None:
                packet.stream = stream
                new.mux(packet)
    return name


def stepping_back(milliseconds):
    def change(index, packet):
        packet.pts = packet.dts = packet.pts - round(milliseconds / 1000 / packet.time_base) * (
            index > 12
        )
        return packet

    return change


def garbled(index, packet):
    if not 30 < index < 50:
        return packet
    noise = av.Packet(np.random.default_rng(index).bytes(packet.size))
    noise.pts, noise.dts, noise.time_base = packet.pts, packet.dts, packet.time_base
    return noise


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
@pytest.mark.parametrize(
    ("x264", "read_from", "start", "first"),
    [
        (CLOSED, 0, 2.5, 20),
        (CLOSED, 0, 3.0, 30),
        (CLOSED, 2.0, 2.5, 20),
        (CLOSED, 2.1, 2.5, 25),  # The key frame is before the part that was asked for.
        (f"{CLOSED}:keyint=999", 0, 1.9, 0),
        (f"{CLOSED}:keyint=999", 0, 2.5, 25),
        (OPEN, 0, 1.5, 0),
        (OPEN, 0, 3.5, 35),
        (REFRESH, 0, 1.5, 0),
        (REFRESH, 0, 3.5, 35),
        (REFRESH, 3.1, 3.1, 31),
    ],
)
def test_a_clip_holds_only_what_it_shows(suffix, x264, read_from, start, first):
    path = make_video(f"a{suffix}", numbered(60), **{"x264-params": x264})
    clip = cut(read(path, start=read_from), start, 4.7)
    shown = [(round(clip.start + time, 3), index_of(image)) for time, image in decoded(clip.path)]
    assert shown[: 47 - first] == [(index / 10, index) for index in range(first, 47)]
    assert shown[-1][1] < 50
    assert stored(clip.path) == [index for _, index in shown]


def test_a_copy_without_further_idr_frames_plays_if_it_is_never_closed():
    source = read(make_video("a.mp4", VISIT, **{"x264-params": REFRESH}))
    buffer, clip = ClipBuffer(source, 0), None
    for frame in source:
        buffer.add(frame)
        clip = clip or buffer.open_clip(Path("clip.mp4"), 0)
        clip.add(frame, 9)
    assert len(decoded(shutil.copy(clip.path, "killed.mp4"))) >= 40
    assert clip.close()


def test_vp9_is_copied_from_its_key_frame():
    clip = cut(read(make_video("a.webm", numbered(60), codec="libvpx-vp9")), 2.5, 4)
    assert stored(clip.path) == list(range(20, 40))


@pytest.mark.parametrize("step", [5, 32, 60])
@pytest.mark.parametrize("sound", ["pcm_mulaw", "pcm_alaw", "aac"])
def test_sound_that_steps_back_keeps_the_picture_and_the_sound(sound, step):
    clip = cut(read(with_changed_sound(sound, stepping_back(step))), 0, 5)
    assert len(decoded(clip.path)) >= 50
    assert loud_seconds(clip.path) == pytest.approx((2.5, 4), abs=0.2)


def test_a_cameras_sound_that_steps_back_keeps_the_picture(real_data):
    source = read(real_data / "awkward" / "g711-step-back.mkv")
    assert len(decoded(cut(source, 0, 9).path)) == len(list(source))


@pytest.mark.parametrize("sound", ["aac", "libopus", "pcm_f32le"])
def test_garbled_sound_keeps_the_picture(sound):
    assert len(decoded(cut(read(with_changed_sound(sound, garbled)), 0, 9).path)) == 60


def test_sound_that_ends_in_samples_that_are_no_numbers_keeps_the_picture():
    def change(index, packet):
        packet.update(b"\xff" * packet.size if index == 55 else bytes(packet))
        return packet if index <= 55 else None

    assert len(decoded(cut(read(with_changed_sound("pcm_f32le", change)), 0, 9).path)) == 60


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_an_hdr_clip_keeps_its_levels_and_its_tags(transfer):
    tags = {"color_trc": transfer, "color_primaries": "bt2020", "colorspace": "bt2020nc"}
    source = read(make_video("hdr.mkv", VISIT[:10], codec="ffv1", **tags))
    (original, *_), (copy, *_) = source, read(cut(source, 0, 1).path)
    assert copy.colour == original.colour != (1, 1)
    assert cv2.absdiff(copy.image, original.image).mean() < 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_plays_every_frame_of_each_kind_of_clip_and_seeks_in_it():
    playwright = pytest.importorskip("playwright.sync_api")
    sources = {
        "closed": make_video("a.mp4", VISIT, sound="aac", **{"x264-params": CLOSED}),
        "open": make_video("b.mp4", VISIT, **{"x264-params": OPEN}),
        "refresh": make_video("c.ts", VISIT, **{"x264-params": REFRESH}),
        "stepping": with_changed_sound("pcm_mulaw", stepping_back(32), "d.nut"),
        "garbled": with_changed_sound("aac", garbled, "e.nut"),
        "silent": with_changed_sound("aac", lambda at, one: one if at > 90 else None, "f.nut"),
    }
    clips = [
        cut(read(path), start, 4.5, f"{name}-{start}.mp4").path
        for name, path in sources.items()
        for start in (1.5, 3.5)
    ]
    Path("page.html").write_text("<body>")
    # A video that waits before it plays is suspended, and then counts its first frames twice.
    script = """clips => Promise.all(clips.map(async src => {
        const video = Object.assign(document.createElement("video"), {src, muted: true});
        document.body.append(video);
        const play = () => new Promise(done => {
            video.onended = video.onerror = done;
            video.play().catch(done);
        });
        await play();
        const frames = video.getVideoPlaybackQuality().totalVideoFrames;
        video.currentTime = video.duration - 0.3;
        await play();
        return [src, video.error?.message ?? frames];
    }))"""
    with playwright.sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto(Path("page.html").absolute().as_uri())
        played = dict(page.evaluate(script, list(map(str, clips))))
        browser.close()
    assert played == {str(clip): len(decoded(clip)) for clip in clips}
