import av
import cv2
import numpy as np
import pytest
from footage import index_of, make_video, numbered, pictures

from bgs_plugins import InputError
from bgs_plugins.kernels.scaling import shrink
from bgs_plugins.media.ffmpeg.decoding import Decoder
from bgs_plugins.video import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

B_FRAMES = {"x264-params": "b-adapt=0:bframes=3:scenecut=0"}
NOISE = np.random.default_rng(0).integers(0, 255, (100, 32, 48, 3), np.uint8)


def contents(source):
    return [(frame.number, round(frame.time, 3), index_of(frame.image)) for frame in source]


def remuxed(source, target, change):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for index, packet in enumerate(p for p in old.demux(video=0) if p.size):
            change(index, packet)
            packet.stream = stream
            new.mux(packet)
    return target


@pytest.mark.parametrize("name", ["a.avi", "a.asf", "a.h264", "a.flv"])
@pytest.mark.parametrize("start", [0, 2.5])
def test_reordered_frames_have_their_right_times(tmp_path, name, start):
    path = make_video(tmp_path / name, numbered(60), **B_FRAMES)
    expected = [(index + 1, index / 10, index) for index in range(round(10 * start), 60)]
    assert contents(read(path, start=start)) == expected


def test_times_in_decoding_order_do_not_drift_in_any_container(tmp_path):
    def as_from_avi(index, packet):
        packet.pts = packet.dts = index * packet.duration

    source = make_video(tmp_path / "a.mp4", numbered(60), **B_FRAMES)
    frames = contents(read(remuxed(source, tmp_path / "b.mp4", as_from_avi)))
    assert frames[5:] == [(index + 1, index / 10, index) for index in range(5, 60)]


@pytest.mark.parametrize("start", [0, 1, 30, 62.5])
def test_a_gap_is_kept_wherever_reading_starts(tmp_path, start):
    times = [index / 10 + 60 * (index >= 20) for index in range(40)]
    path = make_video(tmp_path / "gap.ts", numbered(40), times, bf="0")
    expected = [(i + 1, round(time, 3), i) for i, time in enumerate(times) if time >= start]
    assert contents(read(path, start=start)) == expected


@pytest.mark.parametrize("flip", [0x01, 0x40])
def test_one_stray_timestamp_moves_nothing(tmp_path, flip):
    times = [200 + index / 10 for index in range(40)]
    path = make_video(tmp_path / "stray.ts", numbered(40), times, bf="0")
    data = bytearray(path.read_bytes())
    headers = [at for at in range(len(data)) if data[at : at + 4] == b"\0\0\1\xe0"]
    data[headers[15] + 10] ^= flip + 3  # The high bits of the timestamp.
    path.write_bytes(data)
    assert contents(read(path)) == [(index + 1, index / 10, index) for index in range(40)]


def test_skipping_agrees_with_reading_where_the_clock_is_reset(tmp_path):
    part = make_video(tmp_path / "part.ts", numbered(20)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 3)
    expected = [(index + 1, index / 10, index % 20) for index in range(55, 60)]
    assert contents(read(tmp_path / "joined.ts", start=5.5)) == expected


@pytest.mark.parametrize("first", [1, 600])
def test_a_segment_that_starts_late_is_whole(tmp_path, first):
    path = make_video(tmp_path / "late.mkv", numbered(30), [first + i / 10 for i in range(30)])
    assert contents(source := read(path)) == [(i + 1, i / 10, i) for i in range(30)]
    assert source.frame_count == 30


@pytest.mark.parametrize("sound", [None, "aac"])
@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4", "a.avi"])
def test_a_zeroed_middle_gives_a_warning_and_a_whole_file_none(tmp_path, name, sound):
    path = make_video(tmp_path / name, NOISE, sound=sound)
    assert len(list(read(path))) == 100
    data = bytearray(path.read_bytes())
    fifth = len(data) // 5
    data[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="is damaged|is cut short"):
        assert 35 < len(list(read(path))) < 85


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_the_frames_after_a_long_hole_keep_their_times(tmp_path, name):
    """Each frame is a key frame, so the decoder sees nothing wrong."""
    path = make_video(tmp_path / name, NOISE, g="1", sound="aac")
    data = path.read_bytes()
    with av.open(str(path)) as file:
        places = [packet.pos for packet in file.demux(video=0)]
    path.write_bytes(
        data[: places[20] - 1] + bytes(places[80] - places[20]) + data[places[80] - 1 :]
    )
    with pytest.warns(UserWarning, match="is damaged"):
        frames = list(read(path))
    assert frames[-1].time == pytest.approx(9.9)
    assert 30 <= len(frames) <= 40


@pytest.mark.parametrize("name", ["a.mpg", "a.ts", "a.mkv"])
def test_large_key_frames_and_pauses_are_no_damage(tmp_path, name):
    times = [index / 10 + 5 * (index // 30) * (name != "a.mpg") for index in range(100)]
    path = make_video(tmp_path / name, pictures(100, (20, 60)), times, sound="mp2", crf="1")
    assert len(list(read(path))) == 100


@pytest.mark.parametrize(("name", "sound"), [("a.ts", None), ("a.mkv", "aac")])
def test_a_truncated_file_without_a_length_for_its_video_gives_a_warning(tmp_path, name, sound):
    path = make_video(tmp_path / name, NOISE, sound=sound)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    with pytest.warns(UserWarning, match="is cut short"):
        list(read(path))


def test_a_raw_stream_takes_its_rate_from_the_caller(tmp_path):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in numbered(12)))
    with pytest.warns(UserWarning, match="has no timing, so 25 frames a second are assumed"):
        read(path)
    for raw in (path, make_video(tmp_path / "camera.h264", numbered(12))):
        assert contents(read(raw, fps=4, start=1)) == [(i + 1, i / 4, i) for i in range(4, 12)]


@pytest.mark.parametrize("turns", range(4))
def test_a_mirrored_picture_is_shown_as_a_player_shows_it(tmp_path, turns):
    image = next(pictures(1, (0, 0)))
    (frame,) = read(make_video(tmp_path / "selfie.mp4", [image], rotation=90 * turns, mirror=True))
    assert cv2.absdiff(frame.image, np.rot90(image, turns)[:, ::-1].copy()).mean() < 3


@pytest.mark.parametrize("factor", [2, 3, 6, 14])
@pytest.mark.parametrize("rotation", [0, 90])
def test_converting_straight_to_a_reduced_size_matches_shrinking(tmp_path, factor, rotation):
    (frame,) = read(make_video(tmp_path / "a.mp4", pictures(1, (0, 0)), rotation=rotation))
    small = frame.reduced(factor)
    assert (frame._image is None) == (factor % 2 == 0)
    difference = small.astype(int) - shrink(frame.image, factor)
    assert np.abs(difference).max() <= 3
    assert np.abs(difference.mean(axis=(0, 1))).max() < 0.5


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_a_sample_of_a_long_video_decodes_only_key_frames(tmp_path, monkeypatch, name):
    source = read(make_video(tmp_path / name, numbered(60), g="4"), start=1)
    monkeypatch.setattr(Decoder, "frames", None)
    indices = list(map(index_of, source.sample(5)))
    assert len(indices) >= 4
    assert indices == sorted(set(indices))
    assert 10 <= indices[0] <= 20 and indices[-1] >= 45


def test_a_sample_of_short_files_with_few_key_frames_is_even_and_silent(tmp_path):
    images = list(numbered(60))
    parts = [
        make_video(tmp_path / f"{at}.mp4", images[at : at + 30], g="99", **B_FRAMES)
        for at in (0, 30)
    ]
    indices = list(map(index_of, read(parts).sample(12)))
    assert (len(indices), indices[0], indices[-1]) == (12, 0, 59)
    assert np.diff(indices).max() <= 6


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_intra_refresh_loses_no_frames_at_a_late_start_or_in_a_sample(tmp_path, name):
    x264 = {"x264-params": "intra-refresh=1:bframes=0"}
    path = make_video(tmp_path / name, pictures(60, (5, 50)), **x264)
    whole = list(read(path))
    for index in range(18, 32):
        first = next(iter(read(path, start=index / 10)))
        assert first.number == index + 1
        assert np.array_equal(first.image, whole[index].image)
    assert len(list(read(path).sample(6))) == 6


@pytest.mark.parametrize("factor", [1, 2])
def test_a_colour_space_that_cannot_be_converted_names_the_file(tmp_path, factor):
    path = make_video(tmp_path / "odd.mp4", pictures(1), **{"x264-params": "colormatrix=YCgCo"})
    (frame,) = read(path)
    with pytest.raises(InputError, match=r"cannot convert the colour space of .*odd\.mp4"):
        frame.reduced(factor)
