"""The region of interest and the scored period, as people save them."""

import cv2
import numpy as np
import pytest
import toy_dataset as toy
from toy_dataset import SHAPE, save

from bgs_plugins import InputError
from bgs_plugins.evaluation.datasets import find_sequences

REGION = np.full(SHAPE, 255, np.uint8)
REGION[:, :4] = 0
BLACK, WHITE = np.zeros_like(REGION), np.full_like(REGION, 255)
PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 200, (3, 4, 3), np.uint8), SHAPE[::-1])


def first_labels(dataset):
    return find_sequences(dataset)[0].ground_truth(1)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        *((name, REGION) for name in ("ROI.bmp", "ROI.tif", "roi.PNG", "ROI.png.png", "ROI.jpg")),
        ("input/ROI.png", REGION),
        ("groundtruth/ROI.png", REGION),
        ("ROI (1).png", REGION // 255),
        ("ROI.png", REGION // 255 * 100),
        ("ROI.png", cv2.GaussianBlur(REGION, (0, 0), 1)),
        ("ROI.png", np.dstack([BLACK, REGION, BLACK])),
        ("ROI.png", np.dstack([BLACK] * 3 + [~REGION])),
        ("ROI.png", np.dstack([BLACK] * 3 + [cv2.blur(~REGION, (3, 3))])),
        ("ROI.png", np.dstack([WHITE] * 3 + [REGION])),
    ],
)
def test_black_is_not_scored_however_it_was_saved(dataset, name, image):
    save(dataset / name, image)
    assert np.array_equal(first_labels(dataset), np.where(REGION, toy.truth(0), 85))


def test_cdnets_illustration_is_no_region(dataset):
    save(dataset / "ROI.jpg", PHOTO & REGION[..., None])
    assert np.array_equal(first_labels(dataset), toy.truth(0))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"ROI.bmp": BLACK}, r"ROI\.bmp: it is all black"),
        ({"ROI.png": np.dstack([REGION] * 3 + [~toy.truth(5)])}, "black, light and transparent"),
        ({"ROI.bmp": REGION, "ROI.png": ~REGION}, "different regions"),
        (
            {"ROI.bmp": np.hstack([REGION, REGION])},
            r"ROI\.bmp is 64x24, but the first frame is 32x24",
        ),
    ],
)
def test_an_unusable_region_is_named(dataset, files, cause):
    for name, image in files.items():
        save(dataset / name, image)
    with pytest.raises(InputError, match=cause):
        first_labels(dataset)


def test_a_region_that_cannot_be_read_is_named(dataset):
    (dataset / "ROI.xcf").write_bytes(b"gimp")
    with pytest.warns(UserWarning, match=r"ignored .*ROI\.xcf"):
        find_sequences(dataset)


def test_a_region_that_excludes_nothing_may_have_any_size(dataset):
    save(dataset / "ROI.bmp", WHITE[1:])
    assert np.array_equal(first_labels(dataset), toy.truth(0))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("temporalROI.txt", b"3 9\r\n"),
        ("temporalROI.txt", b"\xef\xbb\xbf3 9"),
        ("temporalROI.txt.txt", b"\n\n3\t9\n\n"),
        ("groundtruth/temporalROI", b"3\r\n9"),
        ("Temporal_ROI (1).csv", b"003, 009"),
    ],
)
def test_the_period_includes_both_ends_however_it_was_saved(dataset, name, text):
    (dataset / name).write_bytes(text)
    assert list(find_sequences(dataset)[0].ground_truth_files) == [3, 4, 5, 6, 7, 8, 9]


def test_two_periods_must_agree(dataset):
    (dataset / "temporalROI.txt.txt").write_text("3 9")
    (dataset / "temporalROI (1).txt").write_text("4 9")
    with pytest.raises(InputError, match="different periods"):
        find_sequences(dataset)
