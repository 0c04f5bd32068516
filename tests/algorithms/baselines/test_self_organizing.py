"""CL-VID, FSOM and SC-SOBS, against their equations written out pixel by pixel."""

import colorsys
import pickle

import numpy as np
import pytest
from scipy import ndimage

import bgs_plugins
from bgs_plugins.algorithms.baselines.self_organizing import clean_up

SHAPE = 14, 19
PIXELS = list(np.ndindex(SHAPE))
TRAINING = 8
each_method = pytest.mark.parametrize("method", ["cl_vid", "fsom", "sc_sobs"])


def video(count):
    """A noisy, flickering scene. After training, an object crosses it with a shadow below."""
    rng = np.random.default_rng(0)
    ground = ndimage.zoom(rng.integers(60, 220, (3, 4, 3)), (14 / 3, 19 / 4, 1), order=1)
    for index in range(count):
        frame = ground + rng.normal(0, 3, ground.shape) + 22 * (rng.random((*SHAPE, 1)) < 0.1)
        if index >= TRAINING:
            columns = slice(index // 2 % 12, index // 2 % 12 + 7)
            frame[1:8, columns] = 30, 10, 240
            frame[8:, columns] *= 0.75
        yield frame.clip(0, 255).astype(np.uint8)


def window(array, y, x, radius):
    return array[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]


def slow_clean_up(mask):
    majority = [window(mask, *at, 1).sum() >= 5 for at in np.ndindex(mask.shape)]
    labels, count = ndimage.label(np.reshape(majority, mask.shape), np.ones((3, 3)))
    for label in range(1, count + 1):
        padded, area = np.pad(labels == label, 1), 0
        for y, x in np.ndindex(mask.shape[0] + 1, mask.shape[1] + 1):
            four = padded[y : y + 2, x : x + 2]
            is_diagonal = four.sum() == 2 and four[0, 0] == four[1, 1]
            area += 3 / 4 if is_diagonal else [0, 1 / 4, 1 / 2, 7 / 8, 1][four.sum()]
        if area <= 10:
            labels[labels == label] = 0
    return labels > 0


def initialized(method, frames, **parameters):
    subtractor = bgs_plugins.create(method, trainingFrames=TRAINING, **parameters)
    subtractor.initialize(frames)
    return subtractor, subtractor._pipeline.model.state.network


def test_clean_up():
    mask = np.random.default_rng(0).random((30, 40)) < 0.42
    expected = slow_clean_up(mask)
    assert 0.05 < expected.mean() < ndimage.median_filter(mask, 3, mode="constant").mean()
    assert np.array_equal(clean_up(np.uint8(mask) * 255), 255 * expected)


@pytest.mark.parametrize("selective", [True, False])
def test_cl_vid(selective):
    frames = list(video(30))
    subtractor, network = initialized("cl_vid", frames, selective=selective)
    prototypes = network.colours.transpose(0, 3, 1, 2).astype(float) / 255
    start = prototypes - np.median(frames[:TRAINING], axis=0)[:, :, None] / 255
    assert start.std() == pytest.approx(0.001, rel=0.05)
    octagon = np.add.outer(abs(np.arange(-4, 5)), abs(np.arange(-4, 5))) <= 6
    for frame in frames:
        background = np.zeros(SHAPE, bool)
        for at in PIXELS:
            differences = frame[at] / 255 - prototypes[at]
            squares = (differences**2).sum(axis=1)
            background[at] = squares.min() < 0.01
            if background[at] or not selective:
                rates = np.where(np.arange(6) == squares.argmin(), 0.0501, 0.0001)
                prototypes[at] += rates[:, None] * differences
        mask = np.reshape([window(background, *at, 2).sum() < 13 for at in PIXELS], SHAPE)
        mask = ndimage.binary_dilation(mask, octagon)
        mask = slow_clean_up(ndimage.binary_erosion(mask, octagon, border_value=1))
        assert np.array_equal(subtractor.apply(frame), 255 * mask)
    assert 0.1 < mask.mean() < 0.9
    assert np.abs(network.colours.transpose(0, 3, 1, 2) / 255 - prototypes).max() < 1e-5


def test_fsom():
    frames = list(video(110))  # Past the hundred frames in which the map unfolds.
    subtractor, network = initialized("fsom", frames)
    means = np.mean(frames[:TRAINING], axis=0)[:, :, None].repeat(12, axis=2)
    variances = np.var(frames[:TRAINING], axis=0).mean(axis=2)[..., None].repeat(12, axis=2)
    variances = np.minimum(variances, 25)
    prior, variance, covariance = np.full(SHAPE, 0.1), np.zeros(SHAPE), np.zeros((8, *SHAPE))
    offsets = [(dy, dx) for dy in range(3) for dx in range(3) if (dy, dx) != (1, 1)]

    def neighbours(plane):
        return np.array([np.pad(plane, 1)[dy:, dx:][: SHAPE[0], : SHAPE[1]] for dy, dx in offsets])

    flagged = 0
    for t, frame in enumerate(frames, 1):
        # A near tie between two neurons may fall either way, so each step starts from the kernel's.
        neurons = network.neurons.transpose(0, 3, 1, 2).astype(float)
        assert (np.abs(neurons[..., :3] - means) < 0.01).mean() > (0.95 if t > 10 else 0.6), t
        assert (np.abs(neurons[..., 3] - variances) < 0.01).mean() > (0.95 if t > 10 else 0.6), t
        means, variances = neurons[..., :3], neurons[..., 3]
        d = ((frame[:, :, None] - means) ** 2).sum(axis=3)
        log_g = -1.5 * np.log(2 * np.pi * (variances + 9)) - d / (2 * (variances + 9))
        r = prior * 255.0**-3 / (prior * 255.0**-3 + (1 - prior) * np.exp(log_g).mean(axis=2))
        deviations = np.sqrt(variance * neighbours(variance))
        correlation = np.divide(covariance, deviations, np.ones((8, *SHAPE)), where=deviations > 0)
        q = np.maximum((r + (neighbours(r) * correlation).sum(axis=0)) / 9, 0)
        prior += 0.01 * (q - prior)
        variance += 0.01 * ((q - prior) ** 2 - variance)
        covariance += 0.01 * ((q - prior) * neighbours(q - prior) - covariance)
        a, rho = (0.4 * (1 - t / 110), 1.625 * (1 - (t - 1) / 110)) if t < 100 else (0.01, 0.1)
        apart = np.arange(12) - log_g.argmax(axis=2)[..., None]
        rates = a * np.exp(-((apart / rho) ** 2)) * ((1 - q) / (1 - prior))[..., None]
        means += rates[..., None] * (frame[:, :, None] - means)
        variances = np.minimum(variances + rates * (d / 3 - variances), 25)
        found = subtractor.apply(frame) != 0
        assert np.array_equal(found, clean_up(np.uint8(q >= 0.5)) != 0)
        flagged += np.count_nonzero(found)
    assert flagged > 1000
    assert np.allclose(network.prior, prior, rtol=0.001)


def slow_sobs_step(cells, frame, threshold, rate):
    """Learn, and return the raw mask and the shadows."""
    matches, shadows, found = np.zeros(SHAPE, bool), np.zeros(SHAPE, bool), {}
    for y, x in PIXELS:
        h, s, v = colorsys.rgb_to_hsv(*frame[y, x, ::-1] / 255)
        point = np.array([v * s * np.cos(2 * np.pi * h), v * s * np.sin(2 * np.pi * h), v])
        block = cells[3 * y : 3 * y + 3, 3 * x : 3 * x + 3]
        if np.isnan(block).any():
            block[:] = point
        squares = ((block - point) ** 2).sum(axis=2)
        dy, dx = divmod(squares.argmin(), 3)
        found[y, x], matches[y, x] = (point, 3 * y + dy, 3 * x + dx), squares.min() <= threshold
        a, b, lit = block[dy, dx]
        turn = abs((360 * h - np.degrees(np.arctan2(b, a)) + 180) % 360 - 180)
        is_darker = 0.7 <= v / lit <= 1 and s - np.hypot(a, b) / lit <= 0.1
        shadows[y, x] = not matches[y, x] and is_darker and turn <= 10
    coherent = np.reshape([window(matches, *at, 2).mean() > 0.5 for at in PIXELS], SHAPE)
    for at in PIXELS:
        point, row, column = found[at]
        for dy, dx in np.ndindex(3, 3) if coherent[at] and matches[at] else ():
            y, x = row + dy - 1, column + dx - 1
            if 0 <= y < cells.shape[0] and 0 <= x < cells.shape[1]:
                cells[y, x] += rate / 2 ** (abs(dy - 1) + abs(dx - 1)) * (point - cells[y, x])
    return ~(coherent | shadows), shadows & ~coherent


def test_sc_sobs():
    frames = list(video(16))
    subtractor, network = initialized("sc_sobs", frames)
    cells = np.full((3 * SHAPE[0], 3 * SHAPE[1], 3), np.nan)
    for index, frame in enumerate(frames[:TRAINING]):
        slow_sobs_step(cells, frame, 1, 1 - index * 0.95 / TRAINING)
    # Neurons that are equal but for rounding may win in either order, so most must agree.
    assert np.median(np.abs(network.weights[1:-1, 1:-1] - cells)) < 1e-5
    cells[:] = network.weights[1:-1, 1:-1]
    for frame in frames[TRAINING:]:
        raw, shadows = slow_sobs_step(cells, frame, 0.008, 0.05)
        expected = ndimage.median_filter(raw, 3, mode="nearest")
        assert np.array_equal(subtractor.apply(frame), 255 * expected)
    assert expected.sum() > 30 and shadows.sum() > 10
    assert np.quantile(np.abs(network.weights[1:-1, 1:-1] - cells), 0.99) < 1e-5


@each_method
def test_once_trained_one_pass_equals_initialize(method):
    frames = list(video(20))
    two_pass, network = initialized(method, frames)
    network.length = np.inf  # One pass cannot know it.
    one_pass = bgs_plugins.create(method, trainingFrames=TRAINING)
    for index, frame in enumerate(frames):
        one_pass = pickle.loads(pickle.dumps(one_pass))
        one_pass.apply(frame), two_pass.apply(frame)
        soft_masks = one_pass.getForegroundProbability(), two_pass.getForegroundProbability()
        assert np.array_equal(*soft_masks) == (index >= TRAINING)


@each_method
def test_training_leaves_known_foreground_out(method):
    subtractor, known = bgs_plugins.create(method, trainingFrames=TRAINING), np.zeros(SHAPE, bool)
    empty, *_, occupied = video(TRAINING + 1)
    known[1:, 4:11] = True
    subtractor.apply(empty)
    for _ in range(TRAINING):
        subtractor.apply(occupied, knownForegroundMask=known)
    assert subtractor.apply(occupied)[2:7, 5:10].all()
