"""SuBSENSE against its equations, pixel by pixel, and its random steps against their odds."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import bgs_plugins
from bgs_plugins.algorithms.baselines.subsense import samples
from bgs_plugins.algorithms.baselines.subsense.feedback import FrameFeedback, mean_rates

SHAPE = 14, 20
INSIDE = np.s_[2:-2, 2:-2]


def video(count):
    """A textured scene with a flickering corner, which a hollow object crosses."""
    rng = np.random.default_rng(0)
    ground = rng.integers(70, 130, (*SHAPE, 3))
    for index in range(count):
        frame = ground + rng.normal(0, 3, ground.shape)
        frame[8:, 13:] += rng.normal(0, 40, (6, 7, 1))
        if 8 <= index < 16:
            frame[3:11, 3:11] = 250, 20, 20
            frame[6:8, 6:8] = ground[6:8, 6:8]
        yield frame.clip(0, 255).astype(np.uint8)


def patterns(frame, at, centre, tolerances):
    around = np.array([frame[at[0] + dy, at[1] + dx] for dy, dx in samples.OFFSETS], int)
    return 2 ** np.arange(16) @ (abs(around - centre) > tolerances[centre])


def hamming(one, other):
    return np.array([int(bits).bit_count() for bits in one ^ other])


def slow_classify(pixel, frame, at, colours, stored_patterns, tolerances):
    """Return the raw label and the distance."""
    colour_limit = 3 * math.floor(30 * pixel.R - 6 * (1 - pixel.U))
    pattern_limit = 3 * (2 ** round(pixel.R) + 3 + 3 * pixel.U)
    own, matches = patterns(frame, at, frame[at], tolerances), []
    for colour, pattern in zip(colours, stored_patterns, strict=True):
        crossed = patterns(frame, at, colour, tolerances)
        h = (hamming(own, pattern) + hamming(crossed, pattern)) // 2
        e = np.minimum(255, abs(frame[at].astype(int) - colour) + 15 * (h // 2))
        if e.max() <= colour_limit // 2 and e.sum() <= colour_limit and h.sum() <= pattern_limit:
            matches.append((e.sum(), h.sum()))
            if len(matches) == 2:
                break
    e, h = np.min(matches or [(765, 48)], axis=0)
    return len(matches) < 2, min(1, (e / 765 + h / 48) / 2 + (2 - len(matches)) / 2)


def slow_classify_grey(pixel, frame, at, colours, stored_patterns, tolerances):
    """The same by the authors' steps for one channel."""
    colour_limit = math.floor(30 * pixel.R - 6 * (1 - pixel.U)) // 2
    own, matches = patterns(frame, at, frame[at], tolerances), []
    for colour, pattern in zip(colours, stored_patterns, strict=True):
        crossed = patterns(frame, at, colour, tolerances)
        h = (hamming(own, pattern) + hamming(crossed, pattern))[0] // 2
        e = min(255, abs(int(frame[at][0]) - int(colour[0])) + 15 * (h // 4))
        if e <= colour_limit and h <= 2 ** round(pixel.R) + 3 + 3 * pixel.U:
            matches.append((e, h))
    e, h = np.min(matches[:2] or [(255, 16)], axis=0)
    return len(matches) < 2, min(1, (e / 255 + h / 16) / 2 + max(2 - len(matches), 0) / 2)


def slow_feedback(pixel, raw, distance, was_final, blinks, rates):
    pixel.U = int(pixel.R > 3 or (pixel.raw - pixel.final > 0.1).any())
    pixel.D += rates * (distance - pixel.D)
    pixel.raw += rates * (raw - pixel.raw)
    low, high = pixel.D.min(), max(pixel.D.max(), 1e-30)
    rises = was_final or (raw and low < 0.1)
    pixel.T = np.clip(pixel.T + (0.5 / pixel.v if rises else -0.25 * pixel.v) / high, 4, 512)
    fall = 0.025 if was_final else 0.05 if pixel.U else 0.1
    pixel.v = pixel.v + 1 if blinks and high > 0.1 else max(pixel.v - fall, 0.1)
    rises = (1 + 2 * low) ** 2 > pixel.R
    pixel.R = pixel.R + 0.01 * (pixel.v - 0.1) if rises else max(pixel.R - 0.01 / pixel.v, 1)


def slow_post_process(raw):
    square = np.ones((3, 3))
    closed = ndimage.binary_erosion(ndimage.binary_dilation(raw, square), square, border_value=1)
    labels, _ = ndimage.label(~closed)
    holes = ~closed & (labels != labels[0, 0])
    core = ndimage.binary_erosion(closed, square, iterations=3, border_value=1)
    return ndimage.median_filter(raw | holes | core, 9, mode="nearest")


@pytest.mark.parametrize("is_grey", [False, True])
def test_every_step_but_the_random_ones(is_grey):
    first, *rest = (frame[..., [0, 0, 0]] if is_grey else frame for frame in video(22))
    classify = slow_classify_grey if is_grey else slow_classify
    subtractor = bgs_plugins.create("subsense", nSamples=5)
    subtractor.apply(first)
    state = subtractor._pipeline.model.state
    subtractor._pipeline.frames = 199  # Early means are fractions such as 1 / 10, on a threshold.
    assert mean_rates(40) == pytest.approx([1 / 40, 1 / 25])
    pixels = {
        (y + 2, x + 2): SimpleNamespace(
            R=1, v=10, T=4, U=0, D=np.zeros(2), raw=np.zeros(2), final=np.zeros(2), J=0
        )
        for y, x in np.ndindex(state.raw.shape)
    }
    tolerances, textured, flagged = np.rint(0.333 * np.arange(256) / (3 if is_grey else 1)), 0, 0
    last = {at: (first[at], patterns(first, at, first[at], tolerances)) for at in pixels}
    old_raw = old_flips = final = blinks = np.zeros(SHAPE, bool)
    for t, frame in enumerate(rest, 200):
        rates, raw, bits = 1 / np.minimum(t, [100, 25]), np.zeros(SHAPE, bool), []
        for at, pixel in pixels.items():
            place = at[0] - 2, at[1] - 2
            stored = state.samples.colours[place], state.samples.patterns[place]
            raw[at], distance = classify(pixel, frame, at, *stored, tolerances)
            slow_feedback(pixel, raw[at], distance, final[at], blinks[at], rates)
            own = patterns(frame, at, frame[at], tolerances)
            change = abs(frame[at].astype(int) - last[at][0]).sum() / 765
            pixel.J += rates[1] * ((change + hamming(own, last[at][1]).sum() / 48) / 2 - pixel.J)
            last[at] = frame[at], own
            bits.append(hamming(own, 0).sum())
        old_final, final = final, slow_post_process(raw)
        near = ndimage.binary_dilation(final | old_final, np.ones((7, 7)))
        blinks, old_flips, old_raw = ((raw ^ old_raw) | old_flips) & ~near, raw ^ old_raw, raw
        for at, pixel in pixels.items():
            pixel.final += rates * (final[at] - pixel.final)
        was_textured, textured = textured, np.mean(np.array(bits) >= (3 * 2 if is_grey else 4))
        if min(textured, was_textured) > 0.5:
            tolerances += tolerances < 85

        assert np.array_equal(subtractor.apply(frame), 255 * final)
        assert np.array_equal(state.raw, 255 * raw[INSIDE])
        assert np.array_equal(state.tolerances, tolerances)
        feedback, flagged = state.feedback, flagged + final.sum()
        for name, plane in zip(
            "RvTUJ",
            (feedback.factor, feedback.step, feedback.period, feedback.unstable, feedback.change),
            strict=True,
        ):
            expected = [getattr(pixel, name) for pixel in pixels.values()]
            assert np.allclose(plane.ravel(), expected, rtol=1e-3), name
    assert flagged > 100 and tolerances[0] > 0
    assert is_grey or feedback.step.max() > 10  # In grey, the flickering corner is foreground.


def test_tolerances_fall_to_a_quarter_in_a_plain_scene():
    subtractor = bgs_plugins.create("subsense")
    tolerances = []
    for _ in range(70):
        subtractor.apply(np.full((8, 8, 3), (90, 100, 110), np.uint8))
        tolerances.append(subtractor._pipeline.model.state.tolerances.copy())
    assert np.abs(tolerances[-1] - tolerances[0] / 4).max() <= 1


@pytest.mark.parametrize(
    ("tints", "is_found"),
    [([None], True), ([0], True), ([3], True), ([30], False), ([0, 8], False)],
    ids=["grey", "three equal channels", "decoded grey", "colour", "grey and then colour"],
)
def test_a_patch_20_levels_brighter_is_found_while_the_footage_is_grey(tints, is_found):
    def frame(tint, patch=0):
        grey = np.full((40, 40), 100, np.uint8)
        grey[10:30, 10:30] += patch
        return grey if tint is None else np.dstack([grey, grey, grey + tint])

    subtractor = bgs_plugins.create("subsense")
    for tint in tints * 5:
        subtractor.apply(frame(tint))
    mask = subtractor.apply(frame(tints[0], 20))
    assert mask[13:27, 13:27].mean() == 255 * is_found and not mask[:6].any()


def coordinates(side=64):
    """The observations of an image whose colours are (row, column, 255) of the modelled area."""
    y, x = np.indices((side + 4, side + 4)) - 2
    image = np.dstack([y, x, np.full_like(y, 255)]).astype(np.uint8)
    return samples.Observations.of(image, np.zeros(256, np.uint8))


def origins(stored, margin):
    """(N, 2): from which offset each stored sample away from the edges came."""
    offsets = (
        stored.colours[..., :2].astype(int) - np.indices((64, 64)).transpose(1, 2, 0)[:, :, None]
    )
    inside = np.s_[margin:-margin, margin:-margin]
    return offsets[inside][stored.colours[inside][..., 2] == 255]


def test_first_samples_come_from_a_gaussian_window():
    offsets = origins(samples.SampleSet.around(coordinates(), 50), 3)
    weights = np.exp(-(np.arange(-3, 4) ** 2) / 8)
    found = np.histogram2d(*offsets.T, np.arange(-3.5, 4))[0] / len(offsets)
    assert np.abs(found - np.outer(weights, weights) / weights.sum() ** 2).max() < 0.002


@pytest.mark.parametrize(
    ("own", "neighbour", "is_wide", "ghost", "expected"),
    [
        (0.25, 0, False, 1, (0.25, 0, 0)),
        (3.5, 0, False, 0, (3.5, 0, 0)),
        (0, 0.5, False, 0, (0, 0.5, 0)),
        (0, 0.6, True, 0, (0, 0.2, 0.4)),
        (0, 0.2, False, 0.5, (0, 0.6, 0)),
    ],
)
def test_stores_have_their_probabilities(own, neighbour, is_wide, ghost, expected):
    stored = samples.SampleSet(*(np.zeros((64, 64, 50, 3), dtype) for dtype in ("u1", "u2")))
    planes = [np.full((64, 64), value, np.float32) for value in (own, neighbour, ghost)]
    wide, held = np.full((64, 64), is_wide), np.zeros((64, 64), np.uint8)
    stored.update(coordinates(), samples.UpdateRules(*planes[:2], wide, planes[2], held), seed=3)
    reach = np.abs(origins(stored, 2)).max(axis=1)
    assert np.bincount(reach, minlength=3) / 60**2 == pytest.approx(expected, abs=0.03)
    assert (stored.colours[..., 2] == 255).any(axis=(0, 1)).all()  # Any sample may be replaced.


def test_a_change_of_the_scene_resets_once_in_each_cooldown_while_armed():
    dark, lit = np.full((16, 16, 3), 40, np.uint8), np.full((16, 16, 3), 100, np.uint8)

    def resets(quiet_frames, then):
        scene = FrameFeedback.start(dark)
        for _ in range(quiet_frames):
            assert not scene.needs_reset(dark, mean_rates(100))
        assert scene.period_bounds == (2, 256)
        return [index for index in range(45) if scene.needs_reset(then, mean_rates(100))], scene

    gap = 60 * (0.99 ** np.arange(1, 46) - 0.96 ** np.arange(1, 46))
    fired, scene = resets(10, lit)
    assert fired == [np.argmax(gap >= 15), np.argmax(gap >= 15) + 25]
    assert scene.period_bounds == (1, 1)
    assert resets(1002, lit)[0] == []
    assert resets(1002, 2 * lit)[0] != []


def test_a_full_size_view_recovers_from_a_switched_light():
    noise = np.random.default_rng(0).integers(20, 80, (240, 320, 3), np.uint8)
    subtractor = bgs_plugins.create("subsense", nSamples=10)
    for _ in range(26):
        subtractor.apply(noise)
    flagged = [subtractor.apply(noise + 150).mean() / 255 for _ in range(45)]
    assert flagged[0] > 0.9 and flagged[-1] < 0.05
