"""Shifted tilings of a stacked denoising autoencoder (García-González et al.)."""

import weakref
from typing import ClassVar

from ...kernels.arrays import Image
from ...subtractor import ABSORB_AFTER, DOWNSCALE, SMALL_OBJECTS, Parameter, Subtractor
from .encoder import FEATURES
from .model import SDAModel
from .weights import EncoderChoice


class SDA(Subtractor[None]):
    """Overlapping patches vote, each by an autoencoder's code, which noise hardly changes."""

    name = "sda"
    sensitivity_exponent = 1 / 3
    working_pixels = 960 * 540  # Any fewer, and distant people at 1080p are lost.

    downscale = DOWNSCALE
    smallObjects = SMALL_OBJECTS
    M = Parameter(4, "The number of shifted tilings", choices=(1, 4, 16, 64), restarts=True)
    C = Parameter(
        4,
        "A foreground patch has more features than this far from their means",
        low=0,
        high=FEATURES - 1,
    )
    K = Parameter(
        2.0, "A feature is far from its mean beyond this many deviations", low=0, high=1000
    )
    tau = Parameter(
        0.5, "The share of its M patches that makes a pixel foreground", low=0.001, high=1
    )
    encoder = EncoderChoice("compact", "The trained network", restarts=True)
    startDeviation = Parameter(
        0.2, "Each deviation at the start, as a share of the training set's", low=0, high=10
    )
    leastDeviation = Parameter(
        0.08, "Added to each deviation, as a share of the training set's", low=0, high=10
    )
    medianFrames = Parameter(
        0,
        "Start from the median of this many frames; 0 starts with a running mean",
        low=0,
        high=31,
        restarts=True,
    )
    snap = Parameter(True, "Snap the vote to the outlines in the frame")
    recover = Parameter(True, "Follow the camera and illumination, and remove ghosts")
    absorbAfter = ABSORB_AFTER

    presets: ClassVar = {
        "paper": {
            "encoder": "paper",
            "history": 5000,
            "M": 16,
            "C": 5,
            "K": 1.0,
            "startDeviation": 1.0,
            "leastDeviation": 0.0,
            "medianFrames": 15,
            "snap": False,
            "recover": False,
            "absorbAfter": 2**31 - 1,
            "downscale": 1,
            "smallObjects": False,
        }
    }

    def create_model(self, image: Image) -> SDAModel:
        return SDAModel.start(image, weakref.proxy(self))
