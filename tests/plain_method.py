"""The smallest method that meets the contract, for testing the base class on its own."""

from dataclasses import dataclass

import cv2
import numpy as np

from bgs_plugins.subtractor import DOWNSCALE, Parameter, Subtractor


@dataclass
class Mean:
    colour: np.ndarray


class Plain(Subtractor[Mean]):
    """A running mean, and a threshold on the distance from it."""

    name = "plain"
    working_pixels = 320_000
    downscale = DOWNSCALE
    distance = Parameter(25.0, "The colour distance of foreground", low=1, high=255)

    def _start(self, image):
        return Mean(image.astype(np.float32))

    def _step(self, state, image, learning):
        square = ((image - state.colour) ** 2).sum(axis=2)
        evidence = square / np.float32(self.distance**2 * learning.sensitivity) - 1
        learnt = (learning.held == 0) & ((evidence <= 0) | (not learning.automatic))
        cv2.accumulateWeighted(image, state.colour, learning.rate, learnt.view(np.uint8))
        return 4 * evidence

    def _background(self, state):
        return np.rint(state.colour.clip(0, 255)).astype(np.uint8)

    def _rescale(self, state, gain, offset):
        state.colour *= gain
        state.colour += offset
