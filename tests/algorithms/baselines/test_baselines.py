"""What sets the four reference methods apart, and their agreement with BGSLibrary."""

import cv2
import numpy as np
import pytest

import bgs_plugins


def flat(colour):
    return np.full((12, 16, 3), colour, np.uint8)


def flagged_fraction(subtractor, colour, **options):
    return (subtractor.apply(flat(colour), **options) == 255).mean()


def warmed(name, colours, **parameters):
    subtractor = bgs_plugins.create(name, **parameters)
    for colour in colours:
        subtractor.apply(flat(colour))
    return subtractor


@pytest.mark.parametrize(("name", "flagged"), [("wren", 1), ("gmm", 0), ("zivkovic", 0)])
def test_only_a_mixture_learns_two_backgrounds(name, flagged):
    subtractor = warmed(name, [40, 200] * 60, history=30)
    assert [flagged_fraction(subtractor, colour) for colour in (40, 200)] == [flagged] * 2
    assert flagged_fraction(subtractor, 120) == 1 - flagged


def test_zivkovic_drops_a_gaussian_that_gmm_keeps():
    def gaussians_in_use(name):
        subtractor = warmed(name, [40, 200, *[40] * 40], history=100)
        return np.count_nonzero(subtractor._pipeline.model.state.model[0, :, -1, 0])

    assert (gaussians_in_use("zivkovic"), gaussians_in_use("gmm")) == (1, 2)


def test_kde_ignores_a_shadow_in_colour_but_trusts_brightness_in_grey():
    lit, shaded = (90, 120, 160), (70, 94, 126)
    assert flagged_fraction(warmed("kde", [lit] * 10), shaded) == 0
    assert flagged_fraction(warmed("kde", [lit] * 10, brightnessTolerance=0), shaded) == 1
    assert flagged_fraction(warmed("kde", [120] * 10), 94) == 1


def test_kde_absorbs_what_stays_for_as_long_as_it_is_told():
    subtractor = warmed("kde", [40] * 20, history=20, nSamples=10, absorbAfter=40)
    flagged = [flagged_fraction(subtractor, 200) for _ in range(60)]
    assert 40 <= flagged.index(0) <= 44
    assert not any(flagged[44:])


@pytest.mark.parametrize(("component_threshold", "is_flagged"), [(1e-7, False), (1, True)])
def test_kde_suppresses_camera_jitter_of_one_pixel(component_threshold, is_flagged):
    picture = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    subtractor = bgs_plugins.create("kde", componentThreshold=component_threshold)
    for _ in range(10):
        subtractor.apply(picture)
    shaken = np.hstack([picture[:, :1], picture[:, :-1]])
    assert subtractor.apply(shaken).any() == is_flagged


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("wren", "DPWrenGA"), ("gmm", "DPGrimsonGMM"), ("zivkovic", "DPZivkovicAGMM")],
)
def test_masks_agree_with_bgslibrary_on_real_footage(ours, theirs, real_data):
    if f"bgslibrary.{theirs}" not in bgs_plugins.methods():
        pytest.skip("BGSLibrary is not installed, or not built on OpenCV 3")
    pair = bgs_plugins.create(ours), bgs_plugins.create(f"bgslibrary.{theirs}")
    files = sorted(real_data.glob("cdnet/*/highway/input/*"))[400:1000:4]
    frames = [cv2.imread(str(file), cv2.IMREAD_REDUCED_COLOR_4) for file in files]
    one, other = (np.array([each.apply(frame) for frame in frames])[1:] > 0 for each in pair)
    assert (one & other).sum() / (one | other).sum() > 0.98


@pytest.mark.parametrize(
    ("method", "expected"),
    [("cl_vid", 0.951), ("fsom", 0.941), ("sc_sobs", 0.963), ("subsense", 0.955)],
)
@pytest.mark.slow
def test_scores_agree_with_the_references_on_real_footage(method, expected, real_data):
    records = bgs_plugins.compare(next(real_data.glob("cdnet/*/pedestrians")), [method])
    assert records[0]["f_measure"] == pytest.approx(expected, abs=0.02)
