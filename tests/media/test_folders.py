import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from footage import index_of, make_video, numbered, pictures
from PIL import ExifTags, Image

from bgs_plugins import InputError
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
        ("cam_20240501_080000", "cam_20240501_080010", True),
        ("20240501/20240501_235950", "20240502/20240502_000000", True),
        ("loop", "loop", True),
        ("day1", "day2", False),
        ("seg09", "seg10", False),
        ("2024-05-01_001", "2024-05-01_002", False),
        ("20240501_0759", "20240501_0800", False),
        ("20240501_080010", "20240501_080000", False),
        ("front_20240501_080000", "back_20240501_080010", False),
        ("1/20240501_080000", "2/20240501_080010", False),
    ],
)
def test_files_are_joined_by_their_dates_and_not_by_counters_or_pictures(first, second, are_joined):
    names, walk = [f"{first}.mp4", f"{second}.mp4"], list(pictures(200, (70, 120)))
    for name, images in zip(names, (walk[:100], walk[100:]), strict=True):
        Path(name).parent.mkdir(exist_ok=True)
        make_video(name, images, preset="ultrafast")
    assert len(recordings(names)) == (1 if are_joined else 2)


def test_the_dates_in_headers_join_files_too():
    for name, second in (("a.mp4", 0), ("b.mp4", 4), ("c.mp4", 20)):
        make_video(name, numbered(40), tags={"creation_time": f"2024-05-01T08:00:{second:02}Z"})
    assert recordings(".") == [["a.mp4", "b.mp4"], ["c.mp4"]]


def test_the_segments_of_a_transport_stream_are_one_recording():
    for index in range(3):
        make_video(f"{index}.ts", pictures(20), [9 + 2 * index + at / 10 for at in range(20)])
    assert recordings(".") == [["0.ts", "1.ts", "2.ts"]]


@pytest.mark.parametrize(("second", "images"), [("b/1.mkv", pictures), ("a/2.mkv", numbered)])
def test_another_folder_or_size_is_separate_although_its_timestamps_continue(second, images):
    for name, first, frames in (("a/1.mkv", 0, pictures(20)), (second, 2, images(20))):
        Path(name).parent.mkdir(exist_ok=True)
        make_video(name, frames, [first + index / 10 for index in range(20)])
    assert len(recordings(".")) == 2


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize(
    ("name", "tag", "are_photos"),
    [
        ("frame{:04}.jpg", None, False),
        ("frame{:04}.png", "DateTime", False),
        ("frame{:04}.jpg", "DateTime", True),
        ("frame{:04}.png", "DateTimeOriginal", True),
        ("frame{:04}.webp", "DateTimeOriginal", True),
        ("IMG_{:04}.png", None, True),
        ("DSC{:05}.tif", None, True),
        ("P100{:04}.JPG", None, True),
    ],
)
def test_capture_times_or_camera_names_make_photos_at_any_count(name, tag, are_photos, count):
    for index, image in enumerate(numbered(count)):
        exif = Image.Exif()
        if tag:
            fields = exif.get_ifd(ExifTags.IFD.Exif) if tag == "DateTimeOriginal" else exif
            fields[ExifTags.Base[tag]] = f"2024:05:01 08:{index:02}:00"
        Image.fromarray(image).save(name.format(index), exif=exif.tobytes())
    second = list(read("."))[1]
    expected = ((60 if tag else 1), 1) if are_photos else (0.04, 0.04)
    assert (second.time, second.duration) == pytest.approx(expected)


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


def test_tiled_heic_photos_are_read_whole_and_upright_with_their_times():
    images = [cv2.resize(image, (640, 480)) for image in pictures(3, (1, 1))]
    for index, image in enumerate(images):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2024:05:01 08:0{index}:00"
        )
        photo = pillow_heif.from_bytes("BGR", (640, 480), image.tobytes())
        options = {"tile_size": 256, "enc_params": {"preset": "ultrafast"}}
        photo.save(f"IMG_000{index}.HEIC", exif=exif.tobytes(), **options)
    frames = list(read("."))
    assert [frame.time for frame in frames] == [0, 60, 120]
    for frame, image in zip(frames, images, strict=True):
        assert cv2.absdiff(frame.image, cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)).mean() < 3

    Path("IMG_0000.HEIC").rename("photo.unknown")
    with pytest.raises(InputError, match=r"photo\.unknown is a tiled photo"):
        read("photo.unknown")
    Path("IMG_0001.HEIC").write_bytes(Path("IMG_0001.HEIC").read_bytes()[:300])
    with pytest.raises(InputError, match=r"IMG_0001\.HEIC is damaged"):
        list(read("IMG_0001.HEIC"))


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
