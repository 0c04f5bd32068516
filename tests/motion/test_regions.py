import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from bgs_plugins import InputError
from bgs_plugins.motion.regions import listed, watched_area

SIZE = (80, 60)
CORNERS = [(16, 8), (47, 8), (47, 39), (16, 39)]
SQUARE = np.zeros((60, 80), np.uint8)
SQUARE[8:40, 16:48] = 255


def area(watch=None, ignore=None):
    return watched_area(listed(watch), listed(ignore), SIZE)


@pytest.mark.parametrize(
    "region",
    [
        CORNERS,
        [CORNERS],
        np.array(CORNERS),
        "16,8 47,8 47,39 16,39",
        "16 8 47 8 47 39 16 39",
        "16,8,47,8,47,39,16,39",
        "[(16, 8), (47, 8), (47, 39), (16, 39)]",
        "0.2,0.133 0.5875,0.133 0.5875,0.65 .2,.65",
        SQUARE > 0,
    ],
)
def test_a_polygon_is_the_same_however_it_is_given(region):
    assert np.array_equal(area(region), SQUARE)


def test_shares_may_reach_past_the_frame():
    assert np.array_equal(area("-0.1,0.5 1.1,0.5 1.1,1.1 -0.1,1.1"), area("0,30 79,30 79,59 0,59"))


def test_a_file_may_have_a_byte_order_mark_crlf_blank_lines_and_comments(tmp_path):
    text = (
        "\ufeff# entrée\r\n16,8 47,8 47,20 16,20\r\n\r\n  16,20\t47,20 47,39 16,39 # door\r\n\r\n"
    )
    (tmp_path / "zones à voir.txt").write_bytes(text.encode())
    assert np.array_equal(area(tmp_path / "zones à voir.txt"), SQUARE)


@pytest.mark.parametrize(
    ("rows", "options"),
    [(1, {}), (1, {"fmt": '"%d"', "delimiter": ","}), (4, {}), (4, {"delimiter": ","})],
)
def test_a_file_may_come_from_numpy_or_a_spreadsheet_with_a_corner_a_row(tmp_path, rows, options):
    np.savetxt(tmp_path / "zone.csv", np.reshape(CORNERS, (rows, -1)), **options)
    assert np.array_equal(area(tmp_path / "zone.csv"), SQUARE)


def test_two_lists_of_corners_are_not_joined_into_one_polygon(tmp_path):
    (tmp_path / "zones.txt").write_text("5,5\n20,5\n20,20\n\n50,5\n70,5\n70,20\n")
    with pytest.raises(InputError, match="write each polygon on one line"):
        area(tmp_path / "zones.txt")


def _palette():
    picture = Image.fromarray(SQUARE // 255).convert("P")
    picture.putpalette([0, 0, 0, 128, 0, 0])
    return picture


MASKS = {
    "grey.png": Image.fromarray(SQUARE),
    "zero-one.png": Image.fromarray(SQUARE // 255),
    "one-bit.bmp": Image.fromarray(SQUARE > 0),
    "deep.tif": Image.fromarray(SQUARE.astype(np.uint16) * 257),
    "palette.png": _palette(),
    "red.png": Image.fromarray(np.dstack([SQUARE, 0 * SQUARE, 0 * SQUARE])),
    "opaque.png": Image.fromarray(SQUARE).convert("RGBA"),
    "black-on-clear.png": Image.fromarray(np.dstack([~SQUARE] * 3 + [SQUARE])),
    "white-on-clear.png": Image.fromarray(np.dstack([SQUARE | 255] * 3 + [SQUARE])),
    "lossy.JPG": Image.fromarray(SQUARE),
    "double.png": Image.fromarray(cv2.resize(SQUARE, (160, 120), interpolation=0)),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_is_the_same_however_it_is_saved(tmp_path, name):
    MASKS[name].save(tmp_path / name)
    assert np.array_equal(area(str(tmp_path / name)), SQUARE)


def test_ignored_regions_are_cut_from_the_union_of_the_watched():
    left_edge = "0,0 3,0 3,59 0,59"
    expected = SQUARE.copy()
    expected[:, :4] = 255
    expected[:20] = 0
    assert np.array_equal(area([CORNERS, left_edge], "0,0 79,0 79,19 0,19"), expected)
    assert np.array_equal(area(ignore=CORNERS), ~SQUARE)
    assert area() is None


@pytest.mark.parametrize(
    ("watch", "ignore", "cause"),
    [
        ("10,10 50,50", None, "needs three or more corners"),
        ("1,2 3,4 5", None, "has 5 numbers"),
        ("0,1,0,1 0,9,0,1 0,5,0,9", None, "decimal commas"),
        ("100,100 200,100 200,200", None, "outside the 80x60 frame"),
        ("0,0 9,9 0,99999999999", None, "far outside"),
        ("absent.png", None, "neither a file nor corners"),
        ("words.txt", None, "line 2 of words.txt has 'ten'"),
        ("gap.csv", None, "line 3 of gap.csv has '#N/A' where a number belongs"),
        ("wide.txt", None, "not UTF-8"),
        ("blank.txt", None, "holds no polygon"),
        ("black.png", None, "is all black"),
        ("upright.png", None, "is 60x80, but the frames are 80x60"),
        (CORNERS, SQUARE, "cover all that is watched"),
    ],
)
def test_a_bad_region_is_named(tmp_path, monkeypatch, watch, ignore, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("\n1,1 ten,1 5,5")
    (tmp_path / "gap.csv").write_text("1,1\n9,1\n#N/A,#N/A\n9,9\n1,9\n")
    (tmp_path / "wide.txt").write_text("1,1 9,1 5,5", encoding="utf-16")
    (tmp_path / "blank.txt").write_text("\n# nothing\n")
    cv2.imwrite("black.png", 0 * SQUARE)
    cv2.imwrite("upright.png", SQUARE.T)
    with pytest.raises(InputError, match=cause):
        area(watch, ignore)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "RGB"), ("a.png", "RGBA"), ("a.webp", "RGBA")]
)
def test_a_mask_is_turned_as_a_viewer_shows_it(tmp_path, name, mode, orientation):
    stored = np.zeros((32, 48, len(mode)), np.uint8)
    stored[:16, :16] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / name, exif=exif, lossless=True)
    shown = ImageOps.exif_transpose(Image.open(tmp_path / name))
    area = watched_area([tmp_path / name], [], shown.size)
    assert np.array_equal(area > 0, np.asarray(shown)[..., 0] > 127)
