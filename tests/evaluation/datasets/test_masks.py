import cv2
import numpy as np
import pytest
from PIL import Image
from toy_dataset import save, truth

from bgs_plugins import InputError
from bgs_plugins.evaluation.datasets.files import read_frame
from bgs_plugins.evaluation.datasets.masks import MaskReader
from bgs_plugins.evaluation.scoring.metrics import count

MASK = truth(3)
ONES = MASK // 255
NOTHING = np.zeros_like(MASK)
FIGURE = cv2.ellipse(np.zeros((120, 160), np.uint8), (80, 60), (14, 40), 20, 0, 360, 255, -1)
SOFT = cv2.GaussianBlur(FIGURE, (0, 0), 1.2)
LABELLED = np.maximum(FIGURE, cv2.dilate(FIGURE, np.ones((5, 5))) // 255 * 170)


def read_truth(path):
    return MaskReader([path]).ground_truth(path)


def read_result(path):
    return MaskReader([path]).result(path)


def jpeg(image, quality=60):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)


def painted(colour, coverage):
    return (coverage[..., None] / 255 * colour).round().astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("plain.png", MASK),
        ("ones.png", ONES),
        ("rgb é.BMP", np.dstack([MASK] * 3)),
        ("rgb ones.png", np.dstack([ONES] * 3)),
        ("red.png", np.dstack([NOTHING, NOTHING, ONES * 128])),
        ("opaque.png", np.dstack([MASK] * 3 + [~NOTHING])),
        ("white on clear.png", np.dstack([~NOTHING] * 3 + [MASK])),
        ("black on clear.png", np.dstack([NOTHING] * 3 + [MASK])),
        ("deep.png", ONES * np.uint16(65535)),
        ("deep ones.tif", ONES.astype(np.uint16)),
        ("float.tif", ONES.astype(np.float32)),
        ("lossy.JPG", MASK),
    ],
)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name, image):
    assert np.array_equal(read_truth(save(tmp_path / name, image)), MASK)


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 0, 0), (1, 1, 1)])
def test_a_palette_mask_reads_by_its_colours(tmp_path, colour):
    image = Image.fromarray(ONES)
    image.putpalette([0, 0, 0, *colour])
    image.save(tmp_path / "mask.png")
    assert np.array_equal(read_truth(tmp_path / "mask.png"), MASK)


def test_cdnets_labels_and_the_void_colour_are_kept_apart(tmp_path):
    labels = np.array([[0, 50, 85, 170, 255]], np.uint8)
    assert np.array_equal(read_truth(save(tmp_path / "a.png", np.dstack([labels] * 3))), labels)
    colours = np.array([[(0, 0, 0), (0, 128, 0), (192, 224, 224)]], np.uint8)
    assert read_truth(save(tmp_path / "b.png", colours)).tolist() == [[0, 255, 170]]


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("resized.png", cv2.resize(LABELLED, None, fx=1.5, fy=1.5), "no label"),
        ("compressed.jpg", LABELLED, "no label"),
        ("only grey.png", ONES * 128, "128 means unknown"),
        ("instances.png", ONES + truth(4) // 255, "no label"),
        ("viridis.png", cv2.applyColorMap(MASK, cv2.COLORMAP_VIRIDIS), "black background"),
        ("labels.jpg", ONES * 160, "saved as PNG"),
        ("ones.jpg", ONES, "save the mask as PNG"),
        ("fractions.tif", ONES * np.float32(0.7), "whole numbers"),
    ],
)
def test_an_ambiguous_mask_is_named_with_the_cause(tmp_path, name, image, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_truth(save(tmp_path / name, image))


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs"])
def test_a_file_that_is_no_image_is_named(tmp_path, content):
    (tmp_path / "in1.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"in1\.jpg is damaged"):
        read_frame(tmp_path / "in1.jpg")


def test_frames_become_bgr_and_keep_their_depth(tmp_path):
    frame = read_frame(save(tmp_path / "thermal.tif", ONES + np.uint16(8000)))
    assert np.array_equal(frame, np.dstack([ONES + np.uint16(8000)] * 3))


@pytest.mark.parametrize(
    "image",
    [
        SOFT,
        painted((0, 0, 255), SOFT),
        painted((0, 128, 0), SOFT),
        painted((200, 180, 230), SOFT),
        np.dstack([painted((0, 0, 0), SOFT), SOFT]),
        np.dstack([painted((255, 255, 255), SOFT), SOFT]),
        np.dstack([np.full((*SOFT.shape, 3), (0, 0, 255), np.uint8), SOFT // 2]),
    ],
    ids=["grey", "red", "dark green", "pale", "black layer", "white layer", "translucent layer"],
)
def test_a_soft_edge_is_cut_at_half_its_height(tmp_path, image):
    assert count(FIGURE, read_truth(save(tmp_path / "a.png", image))).f_measure > 0.995


def test_a_dim_object_beside_a_bright_one_is_not_taken_for_its_edge(tmp_path):
    image = np.maximum(painted((0, 0, 64), truth(0)), painted((0, 0, 255), truth(4)))
    assert np.array_equal(read_truth(save(tmp_path / "a.png", image)), truth(0) | truth(4))


@pytest.mark.parametrize(
    "image",
    [
        jpeg(FIGURE),
        jpeg(painted((0, 0, 255), FIGURE), 90),
        cv2.resize(cv2.resize(FIGURE, (320, 240)), (160, 120)),
        cv2.resize(cv2.resize(FIGURE, (80, 60), interpolation=cv2.INTER_AREA), (160, 120)),
        FIGURE & np.random.default_rng(0).integers(245, 256, FIGURE.shape, np.uint8),
        FIGURE // 255 * 250,
        FIGURE // 255 * 219 + 16,
        np.maximum(FIGURE, np.roll(FIGURE, 20, axis=1) // 255 * 127),
        np.maximum(FIGURE, np.roll(FIGURE, 20, axis=1) // 255 * 200),
    ],
    ids=["jpeg", "red jpeg", "up", "down", "245-255", "250", "16-235", "shadow", "bright shadow"],
)
def test_a_perfect_result_stays_perfect(tmp_path, image):
    assert count(read_result(save(tmp_path / "a.png", image)), FIGURE).f_measure > 0.985


@pytest.mark.parametrize(
    "image",
    [
        jpeg(np.maximum(FIGURE, np.roll(FIGURE, 20, axis=1) // 255 * 127)),
        cv2.GaussianBlur(FIGURE, (0, 0), 12),
    ],
    ids=["compressed shadow", "probability"],
)
def test_a_result_that_no_threshold_restores_is_refused(tmp_path, image):
    with pytest.raises(InputError, match=r"a\.png: .*threshold it"):
        read_result(save(tmp_path / "a.png", image))


@pytest.mark.parametrize(("other", "level"), [(jpeg(FIGURE), 0), (FIGURE, 255), (ONES, 255)])
def test_ones_are_foreground_unless_the_sequence_was_compressed(tmp_path, other, level):
    files = [save(tmp_path / "1.png", ONES), save(tmp_path / "2.png", other)]
    assert np.array_equal(MaskReader(files).result(files[0]), ONES * level)


def test_a_result_of_class_numbers_is_not_scored_as_empty(tmp_path):
    with pytest.raises(InputError, match="class numbers"):
        read_result(save(tmp_path / "a.png", ONES + truth(4) // 255))
