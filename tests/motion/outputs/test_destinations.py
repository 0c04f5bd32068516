from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import FirstFrameDifference, make_video, pictures
from PIL import Image

from bgs_plugins import InputError
from bgs_plugins.media.images import write_image
from bgs_plugins.media.tags import is_ours
from bgs_plugins.video import read, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    make_video("in/yard.mp4", pictures(30, (10, 14)))


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_force_replaces_our_files_and_keeps_the_users_own_whatever_their_names():
    own = ["event-0001.jpg", "event-0001.mp4", "event-20240501.mp4"]
    Path("out").mkdir()
    cv2.imwrite(f"out/{own[0]}", next(pictures(1)))
    for name in own[1:]:
        make_video(f"out/{name}", pictures(2))
    before = [Path("out", name).read_bytes() for name in own]
    for force in (False, True):
        run("in", FirstFrameDifference(), clips="out", thumbnails="out", force=force)
        assert names_in("out") == sorted([*own, "event-0001~2.jpg", "event-0001~2.mp4"])
    run(read("in", end=0.5), FirstFrameDifference(), clips="out", thumbnails="out", force=True)
    assert [Path("out", name).read_bytes() for name in names_in("out")] == before


@pytest.mark.parametrize(
    ("output", "own"),
    [({"masks": "."}, "yard/bin000002.png"), ({"overlay": "o.mp4"}, "o-yard.mp4")],
)
def test_a_users_file_with_a_name_that_we_need_stops_the_run(output, own):
    make_video("in/other.mp4", [255 - image for image in pictures(3)])
    Path("yard").mkdir()
    Path(own).write_text("mine")
    with pytest.raises(InputError, match=f"{own} is in the way"):
        run("in", FirstFrameDifference(), force=True, **output)
    assert Path(own).read_text() == "mine"


@pytest.mark.parametrize("masks", ["m", "m.npy", "m.tif", "m.mkv", "m.mov"])
def test_a_second_run_takes_no_output_of_the_first_for_footage(masks):
    outputs = {"masks": masks, "background": "b1.jpg", "clips": "", "thumbnails": ""}
    outputs = {name: f"in/{path}" for name, path in outputs.items()}
    first = run("in", FirstFrameDifference(), **outputs)
    with pytest.warns(UserWarning, match="as the output of an earlier run"):
        assert run("in", FirstFrameDifference(), force=True, **outputs) == first


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_long_video_and_a_clip_with_sound_carry_the_tag(suffix):
    frames = (image[30:78, :64].copy() for image in pictures(1500, (5, 1490)))
    path = make_video("long.mp4", frames, sound="aac", preset="ultrafast")
    summary = run(path, FirstFrameDifference(), overlay=f"o{suffix}", clips="c", merge_gap=9)
    assert is_ours(Path(f"o{suffix}")) and is_ours(summary.events[0].clip)
    assert not is_ours(Path(path))


def test_a_recording_that_is_named_like_a_clip_is_footage_and_so_is_a_folder_of_clips():
    make_video("in/event-20240501.mp4", [image[::-1].copy() for image in pictures(20, (5, 9))])
    assert len(run("in", FirstFrameDifference(), clips="clips").events) == 2
    assert len(read("clips").paths) == 2


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp", ".pgm", ".jp2"])
def test_a_tagged_picture_has_the_same_pixels(suffix):
    image = next(pictures(1))[..., 0] if suffix == ".pgm" else next(pictures(1))
    write_image(ours := Path(f"ours{suffix}"), image)
    cv2.imwrite(str(plain := Path(f"plain{suffix}")), image)
    assert (is_ours(ours), is_ours(plain)) == (True, False)
    for decode in (cv2.imread, Image.open):
        assert np.array_equal(decode(str(ours)), decode(str(plain)))
