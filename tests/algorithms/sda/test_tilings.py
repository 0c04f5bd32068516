"""The strided grid against the paper's words: M tilings, taken one patch at a time."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import expit

from bgs_plugins.algorithms.sda.encoder import ARCHITECTURES, BATCH, Encoder
from bgs_plugins.algorithms.sda.tilings import Tilings
from bgs_plugins.kernels.scaling import shrink

each_count = pytest.mark.parametrize("count", [1, 4, 16, 64])


def random_layers(size):
    random = np.random.default_rng(0)
    return [
        (random.normal(0, 2 / math.sqrt(inputs), (inputs, outputs)), random.normal(0, 0.3, outputs))
        for inputs, outputs in pairwise(ARCHITECTURES[size].widths)
    ]


def encoder_of(size, layers):
    return Encoder.of_layers(size, [array for layer in layers for array in layer], np.ones(16))


def slow_code(patch, cell, layers):
    values = patch.reshape(16 // cell, cell, 16 // cell, cell, 3).mean(axis=(1, 3)).ravel() / 255
    for matrix, biases in layers[:-1]:
        values = np.maximum(values @ matrix + biases, 0)
    return expit(values @ layers[-1][0] + layers[-1][1])


def patches(tilings, count):
    """(number, top, left) of each patch of each tiling that holds a pixel of the frame."""
    stride = 16 // math.isqrt(count)
    for shifts in product(range(0, 16, stride), repeat=2):
        starts = [
            range(shift - 16 if shift else 0, side, 16)
            for shift, side in zip(shifts, tilings.shape, strict=True)
        ]
        for top, left in product(*starts):
            row, column = (top + 16) // stride - 1, (left + 16) // stride - 1
            yield row * tilings.pitch + column, top, left


@each_count
@pytest.mark.parametrize(
    ("size", "shape"), [("compact", (70, 84)), ("compact", (2, 2)), ("paper", (21, 19))]
)
def test_codes_are_those_of_each_mirror_padded_patch(count, size, shape):
    layers = random_layers(size)
    # Multiples of 16 have whole means, so rounding the cells to 8 bits changes nothing.
    image = np.random.default_rng(1).integers(0, 16, (*shape, 3), np.uint8) * np.uint8(16)
    tilings = Tilings(shape, count, encoder_of(size, layers))
    codes = tilings.new_codes()
    tilings.encode(shrink(image, 2), image, codes)

    padded = np.pad(image, ((16, 16), (16, 16), (0, 0)), mode="symmetric")
    for number, top, left in patches(tilings, count):
        patch = padded[top + 16 : top + 32, left + 16 : left + 32]
        expected = slow_code(patch, ARCHITECTURES[size].cell, layers)
        np.testing.assert_allclose(codes[number // BATCH, :, number % BATCH], expected, atol=2e-5)


def test_the_sigmoid_holds_far_into_its_tails():
    layers = [(0 * matrix, biases) for matrix, biases in random_layers("compact")]
    sums = np.array([-1e4, -40, -16, -9, -4, -1, -0.01, 0, 0.01, 0.5, 2, 6, 12, 16, 40, 1e4])
    layers[-1] = layers[-1][0], sums
    tilings = Tilings((2, 2), 1, encoder_of("compact", layers))
    codes = tilings.new_codes()
    tilings.encode(np.zeros((1, 1, 3), np.uint8), None, codes)
    np.testing.assert_allclose(codes[0, :, 0], expit(sums), atol=1e-6)


@each_count
def test_a_vote_is_the_share_of_a_pixels_patches(count):
    shape = 37, 50
    tilings = Tilings(shape, count, encoder_of("compact", random_layers("compact")))
    flags = np.random.default_rng(2).integers(0, 2, (tilings.batches, BATCH), np.uint8)
    voters, votes = np.zeros(shape), np.zeros(shape)
    for number, top, left in patches(tilings, count):
        area = np.s_[max(top, 0) : top + 16, max(left, 0) : left + 16]
        voters[area] += 1
        votes[area] += flags.flat[number]
    assert (voters == count).all()
    whole = tilings.vote(flags).repeat(2, axis=0).repeat(2, axis=1)[:37]
    np.testing.assert_array_equal(whole, votes / count)


@each_count
def test_touching_finds_the_patches_over_a_mask(count):
    tilings = Tilings((60, 74), count, encoder_of("compact", random_layers("compact")))
    half = np.zeros((30, 37), np.uint8)
    half[[0, 11, 14, 29], [0, 36, 15, 20]] = 255
    flags = tilings.touching(half)
    whole = half.repeat(2, axis=0).repeat(2, axis=1)
    for number, top, left in patches(tilings, count):
        assert flags.flat[number] == whole[max(top, 0) : top + 16, max(left, 0) : left + 16].any()
