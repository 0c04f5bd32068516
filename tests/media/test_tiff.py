import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from bgs_plugins import InputError
from bgs_plugins.video import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RGB = np.random.default_rng(0).integers(0, 60_000, (7, 8, 9, 3), np.uint16)
PLANES, GREY, BGR = RGB.transpose(0, 3, 1, 2), RGB[..., 0], RGB[..., ::-1]
BYTES = (RGB >> 8).astype(np.uint8)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def images(source):
    return [frame.image for frame in read(source)]


def axes(text, **more):
    return {"metadata": {"axes": text, **more}}


@pytest.mark.parametrize(
    ("stack", "options", "expected"),
    [
        (GREY, {}, GREY),
        (GREY, {"compression": "lzw", "metadata": None}, GREY),
        (GREY, {"truncate": True}, GREY),
        (GREY, {"truncate": True, "imagej": True, "byteorder": ">"}, GREY),
        (GREY, {"imagej": True}, GREY),
        (GREY, {"imagej": True, **axes("ZYX")}, GREY),
        (GREY, {"ome": True, "bigtiff": True, **axes("TYX")}, GREY),
        (GREY, {"photometric": "miniswhite"}, ~GREY),
        (GREY.astype(np.float32), {"compression": "zlib", "predictor": True}, GREY),
        (RGB, {"photometric": "rgb"}, BGR),
        (BYTES, {"imagej": True, "truncate": True}, BYTES[..., ::-1]),
        (PLANES, {"photometric": "rgb", "planarconfig": "separate"}, BGR),
        (PLANES, {"imagej": True, **axes("TCYX")}, BGR),
        (PLANES, {"imagej": True, "truncate": True, **axes("TCYX")}, BGR),
        (PLANES[:, :2], {"imagej": True, **axes("TCYX")}, RGB[..., [0, 1, 0]]),
        (PLANES.swapaxes(0, 1), {"ome": True, "photometric": "minisblack", **axes("CTYX")}, BGR),
    ],
)
def test_a_stack_gives_one_frame_for_each_time(stack, options, expected):
    tifffile.imwrite("細胞.tif", stack, **options)
    assert np.array_equal(images("細胞.tif"), expected)
    assert np.array_equal(list(read("細胞.tif").sample(2)), expected[[0, 6]])


@pytest.mark.parametrize(
    "options",
    [{"photometric": "rgb", "planarconfig": "separate"}, {"imagej": True, **axes("CYX")}],
)
def test_a_file_for_each_time_keeps_its_channels(options):
    for index, planes in enumerate(PLANES):
        tifffile.imwrite(f"t{index}.tif", planes, **options)
    assert np.array_equal(images("."), BGR)


@pytest.mark.parametrize("chunk", [1, 2])
def test_a_stack_that_was_appended_to_is_whole(chunk):
    for at in range(0, 7, chunk):
        tifffile.imwrite("a.tif", GREY[at : at + chunk].squeeze(), append=True)
    assert np.array_equal(images("a.tif"), GREY)


def test_each_file_of_an_ome_set_gives_only_its_own_frames():
    header = tifffile.OmeXml()
    header.addimage(GREY.dtype, (6, 8, 9), (6, 1, 1, 8, 9, 1), axes="TYX")
    parts = "".join(
        f'<TiffData FirstT="{at}" PlaneCount="3">'
        f'<UUID FileName="{at}.ome.tif">{at}</UUID></TiffData>'
        for at in (0, 3)
    )
    for at in (0, 3):
        xml = re.sub('UUID="[^"]*"', f'UUID="{at}"', header.tostring())
        options = {"description": re.sub("<TiffData.*?/>", parts, xml), "metadata": None}
        tifffile.imwrite(f"{at}.ome.tif", GREY[at : at + 3], photometric="minisblack", **options)
    assert np.array_equal(images("."), GREY[:6])


@pytest.mark.parametrize(
    ("kind", "stated", "seconds"),
    [
        ("imagej", {}, 0.04),
        ("imagej", {"finterval": 30, "fps": 7}, 30),
        ("imagej", {"finterval": 2, "tunit": "min"}, 120),
        ("imagej", {"fps": 5}, 0.2),
        ("ome", {"TimeIncrement": 1.5}, 1.5),
        ("ome", {"TimeIncrement": 250, "TimeIncrementUnit": "ms"}, 0.25),
    ],
)
def test_the_stated_interval_times_the_frames_unless_a_rate_is_given(kind, stated, seconds):
    tifffile.imwrite("a.tif", GREY, **{kind: True}, **axes("TYX", **stated))
    assert [frame.time for frame in read("a.tif")] == pytest.approx(np.arange(7) * seconds)
    assert list(read("a.tif", fps=2))[1].time == 0.5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_a_picture_looks_as_it_does_in_a_viewer(mode, orientation):
    picture = Image.fromarray(BYTES[0]).convert(mode)
    picture.save("a.tif", tiffinfo={274: orientation})
    picture.getexif()[274] = orientation
    shown = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    assert np.array_equal(images("a.tif"), [shown[..., ::-1]])


def test_a_preview_is_no_frame_and_other_sizes_keep_their_place():
    cv2.imwritemulti("preview.tif", [GREY[0], GREY[0, :4, :4]])
    assert np.array_equal(images("preview.tif"), GREY[:1])
    cv2.imwritemulti("sizes.tif", [GREY[0], GREY[1, :6, :7], GREY[2]])
    with pytest.warns(UserWarning, match="frame 2 is 7x6"):
        assert np.array_equal(images("sizes.tif")[::2], GREY[:3:2])


@pytest.mark.parametrize(
    ("stack", "options", "cause"),
    [
        (PLANES, {"imagej": True, **axes("TZYX")}, "axes are TZYX"),
        (PLANES.swapaxes(0, 1), {"imagej": True, **axes("TCYX")}, "7 channels"),
        (
            GREY,
            {"description": "ImageJ=1.54f\nimages=7\nchannels=7\n", "metadata": None},
            "7 channels",
        ),
        (BYTES[..., [0, 1, 2, 0]], {"photometric": "separated"}, "neither RGB nor grey"),
    ],
)
def test_a_file_that_is_no_video_names_the_cause(stack, options, cause):
    tifffile.imwrite("a.tif", stack, **options)
    with pytest.raises(InputError, match=f"a.tif.*{cause}"):
        images("a.tif")


def test_several_positions_in_one_file_are_not_played_in_turn():
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for _ in range(2):
            file.write(GREY, **axes("TYX"))
    with pytest.raises(InputError, match="several series"):
        read("a.tif")


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"truncate": True}, {"compression": "zlib", "metadata": None}]
)
def test_a_stack_that_was_cut_short_gives_its_first_frames_and_a_warning(options):
    stack = np.tile(GREY, (1, 8, 8))
    tifffile.imwrite("a.tif", stack, **options)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[: Path("a.tif").stat().st_size // 2])
    with pytest.warns(UserWarning, match=r"a\.tif"):
        found = images("a.tif")
    assert np.array_equal(found, stack[: 1 if "imagej" in options else 3])
