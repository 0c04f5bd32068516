"""Sequences that are labelled with MOTChallenge's boxes."""

import numpy as np
import pytest
import toy_dataset as toy

from bgs_plugins import InputError
from bgs_plugins.evaluation.datasets import find_sequences

CLEAN = "3,1,5,9,8,8,1,1,1\n3,2,-1,1,4,2,0,7,1\n5,1,9,9,8,8,1,1,1\n"
BOXES = {3: [[4, 8, 12, 16, 1], [-2, 0, 2, 2, 0]], 4: [], 5: [[8, 8, 16, 16, 1]]}


def write(folder, text=CLEAN, frames="img1/{:06d}.png", first=1):
    toy.write_sequence(folder, frames, None, first)
    (folder / "gt").mkdir(parents=True)
    (folder / "gt/gt.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def boxes(*arguments, **options):
    (sequence,) = find_sequences(*arguments, **options)
    return {number: sequence.boxes_in(number).tolist() for number in sequence.ground_truth_files}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", ",,\r\n,,,\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(";8;", ";8,2;"),
        '5.0,1,9.3,8.6,7.9,8.1\n"3","car",5e0,9,8,8,-1,-1,-1,-1\n3,2,-1,1,4,2,0.0',
    ],
)
def test_boxes_are_read_however_they_were_saved(tmp_path, text):
    assert boxes(write(tmp_path, text)) == BOXES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no boxes"),
        ("frame,id,x1,y1,x2,y2\n" + CLEAN, "line 1: .* no header"),
        (CLEAN + "6,1,9,9,8", "line 4"),
        (CLEAN + "6,1,,9,8,8,1,1,1", "line 4"),
        (CLEAN + "6,1,nan,9,8,8", "line 4"),
        (CLEAN + "6.5,1,9,9,8,8", "line 4"),
        ("3;1;1.006;9;8,5;8", "thousands separators"),
        ("1,1,0.5,0.5,0.2,0.3", "in pixels"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN + "0,1,9,9,8,8", "no frame 0 .* --first-frame"),
        (CLEAN + "13,1,9,9,8,8", "no frame 13 .* of img1 are numbered from 1 to 12"),
    ],
)
def test_a_file_that_cannot_be_scored_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        find_sequences(write(tmp_path, text))


def test_a_dataset_is_found_from_any_of_its_levels(tmp_path):
    for name in ("MOT17-02", "MOT17-04"):
        folder = write(tmp_path / "MOT17/train" / name)
    found = find_sequences(tmp_path)
    assert [(one.category, one.name) for one in found] == [("train", "MOT17-02"), ("train", name)]
    assert find_sequences(folder) == find_sequences(folder / "img1") == found[1:]
    assert boxes(folder, truth=folder / "gt") == BOXES
    assert boxes(folder / "img1", truth=(folder / "gt/gt.txt").rename(tmp_path / "a.csv")) == BOXES
    with pytest.warns(UserWarning, match="left out .*MOT17-04"):
        find_sequences(tmp_path)


def test_frames_count_from_one_beside_images_that_are_named_from_zero(tmp_path):
    write(tmp_path, frames="img1/frame_{:06d}.PNG", first=0)
    assert boxes(tmp_path) == {number - 1: own for number, own in BOXES.items()}
    assert boxes(tmp_path, first_frame=0) == BOXES


def test_masks_come_before_boxes_unless_the_boxes_are_named(tmp_path):
    toy.write_sequence(write(tmp_path), None, "groundtruth/{}.png")
    assert find_sequences(tmp_path)[0].boxes is None
    assert boxes(tmp_path / "img1", truth=tmp_path / "gt/gt.txt") == BOXES


def test_masks_that_a_program_wrote_beside_the_boxes_are_no_ground_truth(tmp_path):
    toy.write_sequence(write(tmp_path), None, "masks/{}.png")
    assert boxes(tmp_path) == BOXES


def test_boxes_that_were_drawn_on_larger_frames_are_refused(tmp_path):
    (sequence,) = find_sequences(write(tmp_path / "a", CLEAN * 9 + "6,1,40,9,8,8"))
    sequence.check()
    (sequence,) = find_sequences(write(tmp_path / "b", CLEAN + "6,1,40,9,8,8"))
    with pytest.raises(InputError, match=r"gt\.txt is for frames larger than 32x24"):
        sequence.check()


def test_the_region_and_the_period_limit_boxes_too(tmp_path):
    (write(tmp_path) / "temporalROI.txt").write_text("1 4")
    toy.save(tmp_path / "ROI.png", np.tile(np.uint8(np.arange(32) >= 12), (24, 1)))
    assert boxes(tmp_path) == {3: [[4, 8, 12, 16, 0], [-2, 0, 2, 2, 0]], 4: []}
