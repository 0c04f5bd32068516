import random
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import index_of, make_video, numbered, pictures

from bgs_plugins import InputError
from bgs_plugins.video import read

UNEVEN = [round(index / 10 + 0.7 * (index // 9) + 0.03 * (index % 2), 3) for index in range(45)]


def contents(source):
    return [(frame.number, round(frame.time, 3), index_of(frame.image)) for frame in source]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_variable_rate_keeps_its_times_and_numbers_from_any_start(tmp_path, suffix):
    path = make_video(tmp_path / f"uneven{suffix}", numbered(45), UNEVEN)
    everything = [(index + 1, time, index) for index, time in enumerate(UNEVEN)]
    assert contents(read(path)) == everything
    for start in (0.05, 1.0, UNEVEN[20], 4.4, UNEVEN[-1]):
        wanted = [row for row in everything if start <= row[1] < start + 2]
        assert contents(read(path, start=start, end=start + 2)) == wanted


def test_numbers_stay_exact_when_groups_of_pictures_are_open(tmp_path):
    x264 = {"x264-params": "open-gop=1:b-adapt=0:bframes=3:scenecut=0"}
    path = make_video(tmp_path / "open.mkv", numbered(45), **x264)
    for index in range(1, 45, 2):
        first = next(iter(read(path, start=index / 10)))
        assert (first.number, index_of(first.image)) == (index + 1, index)


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = make_video(tmp_path / "titled.mp4", numbered(5))
    content = path.read_bytes()
    assert b"Lavf" in content
    path.write_bytes(content.replace(b"Lavf", b"caf\xe9"))
    assert [index_of(frame.image) for frame in read(path)] == list(range(5))


def test_a_stream_without_times_is_timed_by_its_rate(tmp_path):
    path = make_video(tmp_path / "bare.h264", numbered(20))
    assert contents(read(path, start=1.5)) == [(i + 1, i / 10, i) for i in range(15, 20)]


def test_times_continue_where_the_clock_of_a_file_is_reset(tmp_path):
    part = make_video(tmp_path / "part.ts", numbered(20)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part)
    assert contents(read(tmp_path / "joined.ts")) == [(i + 1, i / 10, i % 20) for i in range(40)]


def test_several_files_play_in_turn_as_does_their_folder(tmp_path):
    images = list(numbered(45))
    parts = [
        make_video(tmp_path / f"{n}.mp4", images[at : at + 15]) for n, at in ((9, 0), (10, 15))
    ]
    parts.append(make_video(tmp_path / "11.MKV", images[30:]))
    everything = [(index + 1, index / 10, index) for index in range(45)]
    assert contents(read(parts)) == contents(read(tmp_path)) == everything
    assert contents(read(parts, start=3.3)) == everything[33:]


def test_a_later_file_of_another_size_is_scaled(tmp_path):
    small = make_video(tmp_path / "small.mp4", numbered(2))
    large = make_video(tmp_path / "large.mp4", pictures(2))
    with pytest.warns(UserWarning, match="frame 3 is 160x120, and is scaled to 48x32"):
        assert {frame.image.shape for frame in read([small, large])} == {(32, 48, 3)}


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_rotation_is_honoured(tmp_path, turns):
    image = next(pictures(1, (0, 0)))
    path = make_video(tmp_path / "phone.mp4", [image], rotation=90 * turns, aspect=Fraction(2))
    (frame,) = read(path)
    upright = np.rot90(image, turns)
    assert frame.size == upright.shape[1::-1]
    assert cv2.absdiff(frame.image, upright.copy()).mean() < 3
    assert frame.pixel_aspect == (2 if turns == 2 else 0.5)


def test_deep_grey_video_keeps_its_bits(tmp_path):
    image = np.random.default_rng(0).integers(7970, 8030, (32, 48), np.uint16)
    with av.open(str(tmp_path / "thermal.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 10, width=48, height=32, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray16le")))
        container.mux(stream.encode())
    (frame,) = read(tmp_path / "thermal.mkv")
    assert np.array_equal(frame.image, image)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_truncated_file_gives_its_frames_and_a_warning(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (40, 32, 48, 3), np.uint8)
    muxer = {"movflags": "faststart"} if name == "cut.mp4" else {}
    path = make_video(tmp_path / name, noise, muxer=muxer, bf="0")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(UserWarning, match="is cut short"):
        assert 12 < len(list(read(path))) < 22


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    folder = tmp_path / "mes vidéos 1"
    folder.mkdir()
    names = [f"Été {index}{('.png', '.JPG', '.tif')[index % 3]}" for index in range(12)]
    for name, image in random.Random(0).sample(list(zip(names, numbered(12), strict=True)), 12):
        (folder / name).write_bytes(cv2.imencode(name[-4:], image[..., 0])[1])
    for litter in ("Thumbs.db", "._Été 3.png", ".DS_Store", "notes.txt"):
        (folder / litter).write_bytes(b"\0\5\26\7")
    everything = [(index, index / 5, index) for index in range(12)]
    assert contents(read(folder, fps=5)) == everything
    assert contents(read(sorted(folder / name for name in names), fps=5)) == everything
    assert contents(read(folder, fps=5, start=1, end=2)) == everything[5:10]

    cv2.imwrite(str(folder / "background.png"), next(numbered(1)))
    (folder / names[4]).write_bytes(b"")
    with pytest.warns(UserWarning, match="left out") as caught:
        assert contents(read(folder, fps=5)) == everything[:4] + everything[5:]
    assert len(caught) == 2


def test_images_whose_numbers_do_not_rise_are_counted_from_one(tmp_path):
    for name, image in zip(("day1_2359", "day2_0000"), numbered(2), strict=True):
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    assert contents(read(tmp_path, fps=1)) == [(1, 0, 0), (2, 1, 1)]


def test_a_frames_number_is_the_one_that_rises_as_in_a_dataset(tmp_path):
    for number, image in enumerate(numbered(3), 17):
        cv2.imwrite(str(tmp_path / f"cam2_{number:04}_v1.png"), image)
    assert [frame.number for frame in read(tmp_path)] == [17, 18, 19]


def test_16_bit_images_and_stacks_keep_their_bits(tmp_path):
    images = np.random.default_rng(0).integers(7970, 8030, (3, 8, 9), np.uint16)
    (tmp_path / "input").mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(tmp_path / f"input/in{index}.png"), image)
    cv2.imwritemulti(str(tmp_path / "stack.tif"), list(images))
    for path in (tmp_path / "input", tmp_path / "stack.tif"):
        assert np.array_equal([frame.image for frame in read(path)], images)


def test_a_name_with_a_colon_is_no_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "cam:12:00.mp4", numbered(2))
    assert len(list(read("cam:12:00.mp4"))) == 2


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        ("absent.mp4", {}, "absent.mp4 does not exist"),
        ("", {}, "name an input"),
        ("empty", {}, "holds no images and no videos"),
        ("two", {}, "more than one sequence, such as gt01.png and in01.png"),
        ("empty.mp4", {}, "it is not a video"),
        ("notes.txt", {}, "holds no video"),
        (["empty.mp4", "notes.txt"], {}, "cannot read empty.mp4"),
        (["good.mp4", "0"], {}, "must be the only input"),
        (["1.png", "2.png"], {}, "uint16 grey, but those before are uint8"),
        ("good.mp4", {"start": 9}, "the input ends at 0.3 s"),
        ("good.mp4", {"start": 2, "end": 1}, "must be after start"),
        ("good.mp4", {"fps": 5}, "for images and raw streams"),
        ("1.png", {"fps": 0}, "fps must be from"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, inputs, options, cause):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "good.mp4", numbered(3))
    (tmp_path / "empty").mkdir()
    (tmp_path / "two").mkdir()
    for name in ("empty.mp4", "two/in01.png", "two/gt01.png"):
        (tmp_path / name).touch()
    (tmp_path / "notes.txt").write_text("Not a video.\n" * 200)
    cv2.imwrite("1.png", np.zeros((4, 4), np.uint8))
    cv2.imwrite("2.png", np.zeros((4, 4), np.uint16))
    with pytest.raises(InputError, match=cause):
        list(read(inputs, **options))
