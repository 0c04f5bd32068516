import copy
import pickle
import subprocess
import sys
from itertools import product

import cv2
import little_scene as little
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.algorithms.sda.encoder import Encoder
from bgs_plugins.algorithms.sda.subtractor import SDA
from bgs_plugins.algorithms.sda.weights import chosen_encoder, write_encoder
from bgs_plugins.synthetic.catalogue.scene import Backdrop


@pytest.fixture(scope="module")
def street():
    return Backdrop.drawn().picture(0)


def noisy(picture, sigma, seed):
    noise = np.empty(picture.shape, np.int16)
    cv2.setRNGSeed(seed + 1)
    cv2.randn(noise.reshape(len(noise), -1), 0, sigma)
    return cv2.add(picture, noise, dtype=cv2.CV_8U)


def with_figure(picture, centre=(150, 150), axes=(14, 40)):
    truth = cv2.ellipse(np.zeros(picture.shape[:2], np.uint8), centre, axes, 0, 0, 360, 255, -1)
    return cv2.copyTo(np.full_like(picture, (90, 30, 20)), truth, picture.copy()), truth


def after_warming(subtractor, picture, sigma=2, frames=30):
    for index in range(frames):
        subtractor.apply(noisy(picture, sigma, index))
    return subtractor


def slow_paper_masks(frames, encoder, alpha, C, K, tau):
    """Section 2 of the paper for M = 4, one patch at a time, starting from three frames."""

    def encode(patch):
        values, weights = patch.ravel() / 255, encoder.weights
        for width in encoder.architecture.widths[1:]:
            matrix, biases, weights = np.split(weights, np.cumsum([len(values) * width, width]))
            values = np.maximum(values, 0).astype(np.float32) @ matrix.reshape(-1, width) + biases
        return 1 / (1 + np.exp(-values))

    height, width = frames[0].shape[:2]
    padded = np.pad(frames, ((0, 0), (8, 16), (8, 16), (0, 0)), mode="symmetric")
    votes = np.zeros(padded.shape[:3])
    for top, left in product(range(0, height + 8, 8), range(0, width + 8, 8)):
        codes = [encode(frame[top : top + 16, left : left + 16]) for frame in padded]
        mean, variance = codes[0], encoder.variance
        for t, v in enumerate(codes[1:], 1):
            foreground = np.sum(np.abs(v - mean) > K * np.sqrt(variance)) > C
            votes[t, top : top + 16, left : left + 16] += foreground / 4
            if t < 3:
                mean = np.median(codes[: t + 1], axis=0)
            elif not foreground:
                variance = (1 - alpha) * variance + alpha * (v - mean) ** 2
                mean = (1 - alpha) * mean + alpha * v
    return 255 * (votes[:, 8 : 8 + height, 8 : 8 + width] >= tau)


def test_the_paper_preset_is_the_papers_algorithm():
    size = 39, 53
    frames = [(little.busy if t in (1, 7, 8, 9, 11) else little.empty)(t, size) for t in range(12)]
    subtractor = SDA(history=25, preset="paper", M=4, medianFrames=3)
    masks = np.stack([subtractor.apply(frame) for frame in frames])
    expected = slow_paper_masks(frames, chosen_encoder("paper"), alpha=0.2, C=5, K=1, tau=0.5)
    np.testing.assert_array_equal(masks, expected)
    assert 0.1 < little.share(masks[-1]) < 0.9


@pytest.mark.parametrize(("M", "sigma"), [(1, 2), (4, 2), (16, 2), (64, 2), (4, 51), (16, 51)])
def test_finds_a_figure_with_any_tilings_and_in_heavy_noise(street, M, sigma):
    frame, truth = with_figure(street)
    mask = after_warming(SDA(M=M), street, sigma).apply(noisy(frame, sigma, 99))
    assert little.overlap(mask, truth) > 0.9


def test_snapping_trims_the_blocky_vote(street):
    frame, truth = with_figure(street)
    blocky, snapped = (after_warming(SDA(snap=snap), street).apply(frame) for snap in (False, True))
    assert little.overlap(snapped, truth) > 0.95 > 0.85 > little.overlap(blocky, truth)


def test_the_background_is_sharp(street):
    background = after_warming(SDA(), street).getBackgroundImage()
    blurred = cv2.resize(cv2.resize(street, None, fx=0.5, fy=0.5), street.shape[1::-1])
    assert little.distance(background, street) < little.distance(blurred, street) / 2


@pytest.mark.parametrize(
    "gain", [0.5, np.linspace(0.5, 1.3, 320)[:, None], np.repeat([1, 0.55], 160)[:, None]]
)
def test_recovers_from_a_change_of_light_and_keeps_the_figure(street, gain):
    subtractor = after_warming(SDA(), street)
    frame, truth = with_figure(street, centre=(80, 150))
    after_warming(subtractor, frame, frames=5)
    relit = np.clip(frame * gain, 0, 255).astype(np.uint8)
    mask = after_warming(subtractor, relit, frames=25).apply(relit)
    assert little.share(mask & ~truth) < 0.02
    assert little.share(mask & truth) > 0.9 * little.share(truth)


def test_a_still_figure_stays_until_absorb_after_and_leaves_no_ghost(street):
    scene = np.ascontiguousarray(street[90:210, 80:240])
    frame, truth = with_figure(scene, centre=(80, 60))
    subtractor = after_warming(SDA(absorbAfter=1050), scene)
    overlaps = [little.overlap(subtractor.apply(noisy(frame, 2, t)), truth) for t in range(1070)]
    assert min(overlaps[:1040]) > 0.9
    assert overlaps[-1] == 0
    assert not after_warming(subtractor, scene, frames=24).apply(scene).any()


def test_nothing_is_learnt_while_something_blocks_the_view(street):
    subtractor = after_warming(SDA(), street)
    before = subtractor.getBackgroundImage()
    blocked = street.copy()
    blocked[:, :260] = 40, 160, 220
    faint = np.s_[170:190, 280:300]  # Too faint to be foreground, so it would be learnt.
    blocked[faint] += 5
    after_warming(subtractor, blocked, frames=60)
    assert subtractor.getBackgroundImage()[faint].mean() - before[faint].mean() < 0.5
    assert little.share(subtractor.apply(street)) < 0.01


def test_finds_a_person_40_pixels_tall_at_1080p(street):
    scene = cv2.resize(street, (1920, 1080))
    frame, truth = with_figure(scene, centre=(901, 851), axes=(7, 20))
    mask = after_warming(SDA(), scene, frames=4).apply(frame)
    assert little.overlap(mask, truth) > 0.8


@pytest.fixture
def own_weights(tmp_path):
    """The shipped encoder with its codes turned upside down: as good, but no other's means fit."""
    shipped = chosen_encoder("compact")
    weights = shipped.weights.copy()
    weights[-16 * (shipped.architecture.hidden[-1] + 1) :] *= -1
    write_encoder(tmp_path / "own.npz", Encoder("compact", weights, shipped.variance * 1e4))
    return tmp_path / "own.npz"


def test_own_weights_are_used_and_travel_with_the_model(own_weights, tmp_path):
    assert little.score(SDA(encoder=own_weights)) == 0  # Its variance is 10,000 times too large.
    subtractor = little.warmed(SDA(encoder=own_weights, startDeviation=0.002, leastDeviation=0.001))
    assert subtractor.getEncoder() == str(own_weights)
    subtractor.save(tmp_path / "model.npz")
    own_weights.unlink()
    copies = [copy.deepcopy(subtractor), pickle.loads(pickle.dumps(subtractor))]
    copies.append(bgs_plugins.load(tmp_path / "model.npz"))
    expected = little.masks(subtractor)
    assert little.overlap(expected[1], little.truth(1)) > 0.9
    for each in copies:
        np.testing.assert_array_equal(little.masks(each), expected)


def test_bad_weights_are_named_at_once(own_weights, tmp_path):
    with pytest.raises(InputError, match="encoder must be compact, paper or a file"):
        SDA(encoder="compat")
    bgs_plugins.create("wren").save(tmp_path / "wren.npz")
    with pytest.raises(InputError, match=r"wren\.npz: it holds no encoder"):
        SDA().setEncoder(tmp_path / "wren.npz")
    with pytest.raises(InputError, match=r"own\.npz: .*sda encoder"):
        bgs_plugins.load(own_weights)
    own_weights.write_bytes(own_weights.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"own\.npz: it is damaged"):
        SDA(encoder=own_weights)


def test_running_never_imports_tensorflow():
    script = """
import sys, numpy, bgs_plugins
for preset in ("default", "paper"):
    subtractor = bgs_plugins.createBackgroundSubtractorSDA(preset=preset)
    for level in (100, 110):
        subtractor.apply(numpy.full((32, 32, 3), level, numpy.uint8))
sys.exit(bool({"tensorflow", "keras"} & set(sys.modules)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
