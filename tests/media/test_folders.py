import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from footage import index_of, make_video, numbered, pictures
from PIL import Image

from bgs_plugins import InputError
from bgs_plugins.media import stacks
from bgs_plugins.media.files import in_natural_order
from bgs_plugins.video import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recordings(inputs):
    return [[Path(name).name for name in part.names] for part in read(inputs).recordings()]


@pytest.mark.parametrize(
    "names",
    [
        "t0.05 t0.25 t0.5 t1 t1.125 t10",
        "cam1.2 cam1.9 cam1.10 cam1.11",
        "2024.1.9 2024.1.15 2024.11.2",
        "Frame2 frame10",
    ],
)
def test_names_are_ordered_as_people_count(names):
    paths = [Path(f"{name}.png") for name in names.split()]
    assert in_natural_order(reversed(paths)) == paths
    for path, image in zip(paths, numbered(9), strict=False):
        cv2.imwrite(str(path), image)
    assert [index_of(frame.image) for frame in read(".")] == list(range(len(paths)))


def test_every_kind_of_footage_in_a_folder_and_below_is_read():
    images = list(numbered(4))
    Path("deep/er").mkdir(parents=True)
    Path("deep/er/back").symlink_to("..")
    for name in ("a.mp4", "b.asf", "deep/er/c.h264"):
        make_video(name, images)
    Path("deep/er/c.h264").rename("deep/er/c.264")
    for number in range(3):
        cv2.imwrite(f"snapshot{number}.png", images[number])
    for name in ("d.tif", "e.tif"):
        cv2.imwritemulti(name, images)
    np.save("deep/f.npy", images)
    first, *rest = map(Image.fromarray, images)
    for name in ("g.png", "h.webp", "i.gif"):
        first.save(f"deep/{name}", save_all=True, append_images=rest, duration=200, lossless=True)

    found = {part.names[0]: list(part) for part in read(".").recordings()}
    contents = {name: [index_of(f.image) for f in frames] for name, frames in found.items()}
    files = "a.mp4 b.asf d.tif e.tif deep/f.npy deep/g.png deep/h.webp deep/i.gif deep/er/c.264"
    assert contents == {".": [0, 1, 2], **{name: [0, 1, 2, 3] for name in files.split()}}
    for name in ("deep/g.png", "deep/h.webp", "deep/i.gif"):
        assert [frame.file_time for frame in found[name]] == pytest.approx([0, 0.2, 0.4, 0.6])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("other.xyz", "the type is unknown"),
        ("poster.jpg", "a single picture shows no motion"),
        ("broken.mp4", "it is not a video"),
        ("broken.npy", "holds no array of numbers"),
    ],
)
def test_what_is_left_out_is_named(name, reason):
    make_video("yard.mp4", numbered(3))
    Path(name).write_bytes(b"something else")
    with pytest.warns(UserWarning, match=f"{name}.*{reason}"):
        source = read(".")
    assert source.names == ["yard.mp4"]
    assert list(source.failed) == [name] * name.startswith("broken")


def test_segments_are_one_recording_and_other_files_are_not():
    walk = list(pictures(60, (5, 59)))
    for name, images in {
        "1.mp4": walk[:15],
        "2.mp4": walk[15:30],  # The square moves on across the join.
        "3.mp4": walk[50:],  # It is somewhere else.
        "4.mp4": [255 - image for image in walk],  # Another camera.
        "5.mp4": numbered(5),  # Another size.
    }.items():
        make_video(name, images)
    assert recordings(".") == [["1.mp4", "2.mp4"], ["3.mp4"], ["4.mp4"], ["5.mp4"]]


def test_a_fast_object_that_vanishes_at_a_join_separates_the_files():
    make_video("monday.mp4", list(pictures(50, (0, 49)))[::10])
    make_video("tuesday.mp4", pictures(5))
    assert recordings(".") == [["monday.mp4"], ["tuesday.mp4"]]


def test_a_gap_on_a_clock_separates_files_of_one_empty_view():
    names = ["cam_20240131_235958.mp4", "cam_20240201_000000.mp4", "cam_20240201_001000.mp4"]
    for name in names:
        make_video(name, pictures(20))
    assert recordings(names) == [names[:2], names[2:]]
    for name, first in (("a.mkv", 0), ("b.mkv", 2), ("c.mkv", 60)):
        make_video(name, pictures(20), [first + index / 10 for index in range(20)])
    assert recordings(["a.mkv", "b.mkv", "c.mkv"]) == [["a.mkv", "b.mkv"], ["c.mkv"]]


@pytest.mark.parametrize(
    ("first", "second", "are_joined"),
    [
        ("seg09", "seg10", True),
        ("2024-05-01_001", "2024-05-01_002", True),
        ("20240501_0759", "20240501_0800", True),
        ("loop", "loop", True),
        ("monday", "tuesday", False),
        ("seg1", "seg3", False),
        ("seg2", "seg1", False),
        ("front1", "back2", False),
        ("1/clip1", "2/clip2", False),
        ("2024-05-01", "2024-05-02", False),
        ("20240501_0800", "20240501_0900", False),
        ("20240502_080000_1", "20240501_080000_2", False),
    ],
)
def test_files_of_one_empty_view_are_joined_only_by_a_counter_or_clock(first, second, are_joined):
    names = [f"{first}.mp4", f"{second}.mp4"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        make_video(name, pictures(5))
    assert len(recordings(names)) == (1 if are_joined else 2)


def test_motion_across_a_join_shows_a_continuation_whatever_the_names():
    walk = list(pictures(30, (5, 29)))
    make_video("before.mp4", walk[:15])
    make_video("after.mp4", walk[15:])
    assert recordings(["before.mp4", "after.mp4"]) == [["before.mp4", "after.mp4"]]


def test_two_days_of_rippling_water_are_separate():
    ripples = np.random.default_rng(0).integers(0, 255, (20, 12, 16, 3), np.uint8)
    frames = [cv2.resize(ripple, (160, 120)) for ripple in ripples]
    make_video("monday.mp4", frames[:10])
    make_video("tuesday.mp4", frames[10:])
    assert recordings(".") == [["monday.mp4"], ["tuesday.mp4"]]


def test_another_camera_is_separate_although_its_timestamps_run_on():
    for name, first, images in (("a", 0, pictures(20)), ("b", 2, (~p for p in pictures(20)))):
        Path(name).mkdir()
        make_video(f"{name}/1.mkv", images, [first + index / 10 for index in range(20)])
    assert len(recordings(".")) == 2


def test_the_paths_of_a_glob_are_read():
    make_video("yard.mp4", numbered(3))
    assert len(list(read(Path().glob("*.mp4")))) == 3


@pytest.mark.parametrize("dtype", ["uint8", "<u2", ">u2", "float32"])
def test_arrays_lists_and_npy_files_give_their_frames(dtype):
    stack = np.random.default_rng(0).integers(0, 255, (5, 8, 9, 3)).astype(dtype)
    np.save("stack.npy", np.asfortranarray(stack))
    for given in (stack, list(stack), "stack.npy"):
        source = read(given, fps=2, start=1)
        assert np.array_equal([frame.image for frame in source], stack[2:])
        assert np.array_equal(list(source.sample(2)), stack[[2, 4]])
        assert all(frame.image.dtype.isnative for frame in source)


@pytest.mark.parametrize("shape", [(8, 9), (8, 9, 3), (0, 8, 9), (2, 3, 8, 9)])
def test_an_array_that_is_no_stack_of_frames_is_refused(shape):
    with pytest.raises(InputError, match=r"must have the shape \(N, H, W\)"):
        read(np.zeros(shape, np.uint8))


def test_a_tiff_stack_is_whole_where_opencv_cannot_open_its_path(monkeypatch):
    """As on Windows, for a name that is not ASCII."""
    stack = np.random.default_rng(0).integers(0, 60_000, (7, 8, 9), np.uint16)
    tifffile.imwrite("細胞.tif", stack)
    monkeypatch.setattr(cv2, "imcount", lambda *_: 0)
    monkeypatch.setattr(cv2, "imreadmulti", lambda *_, **__: (False, ()))
    monkeypatch.setattr(stacks, "_PIXELS_AT_ONCE", 3 * 8 * 9)
    assert np.array_equal([frame.image for frame in read("細胞.tif")], stack)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
def test_a_tiff_stack_too_large_for_opencv_is_read(monkeypatch, options):
    stack = np.random.default_rng(0).integers(0, 255, (7, 8, 9, 3), np.uint8)
    tifffile.imwrite("large.tif", stack, photometric="rgb", **options)
    monkeypatch.setattr(stacks, "_MAX_BUFFER", 0)
    assert np.array_equal([frame.image for frame in read("large.tif")], stack[..., ::-1])


def test_ffmpeg_is_loaded_only_for_video():
    for number, image in enumerate(pictures(3)):
        cv2.imwrite(f"{number}.png", image)
    script = """if True:
        import sys, bgs_plugins, bgs_plugins.cli.main
        bgs_plugins.compare, bgs_plugins.find_objects
        bgs_plugins.video.run(".", "mog2", masks="masks.npy", events="e.csv", report="r.html")
        assert "av" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
