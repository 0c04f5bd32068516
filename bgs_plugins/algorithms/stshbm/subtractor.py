"""A Gaussian mixture, smoothed along a spanning tree and the flow, over a superpixel hierarchy.

Chen, Wei, Yang, Li, Wang and Yang, "Spatiotemporal GMM for Background Subtraction with Superpixel
Hierarchy", TPAMI 2018. Equation numbers are the paper's; docs/stshbm.md lists what differs.
"""

import math
import weakref
from typing import ClassVar

from ...kernels.arrays import Image
from ...subtractor import ABSORB_AFTER, DOWNSCALE, SMALL_OBJECTS, Parameter, Subtractor
from .model import STSHBMModel

PAPER = {
    **dict.fromkeys(("steady", "denoise", "unevenLight", "texture", "cleanUp", "skipCalm"), False),
    "downscale": 1,
    "smallObjects": False,
    "binary": True,
    "update": "neighbour",
    "stepCost": 0,
    "flowStride": 4,
    "voteDecay": 1,
    "restartVotes": True,
    "scales": 6,  # The paper goes on to ten superpixels, which know nearly every colour.
    "tiles": 1,
    "blendBy": "colour",
    "smoothEveryScale": True,
    # The paper gives no values for these.
    "history": 10_000,
    "voteTolerance": 4,
}


class STSHBM(Subtractor[None]):
    """Mixture, spanning tree, optical flow and superpixel hierarchy (Chen et al., 2018)."""

    name = "stshbm"
    sensitivity_exponent = 1 / 3
    knows_shadows = True
    working_pixels = 320_000
    presets: ClassVar = {"paper": PAPER}

    downscale = DOWNSCALE
    smallObjects = SMALL_OBJECTS
    flow = Parameter(True, "Vote over time, along the optical flow", restarts=True)
    hierarchy = Parameter(True, "Use superpixels to recognise dynamic background", restarts=True)
    absorbAfter = ABSORB_AFTER
    update = Parameter(
        "guarded", "Which pixels are learnt", choices=("guarded", "agreed", "neighbour")
    )
    steady = Parameter(True, "Follow camera motion, exposure and changes of scene")
    denoise = Parameter(True, "Blur as much as the measured noise calls for")
    unevenLight = Parameter(True, "Follow illumination that changes over part of the frame")
    texture = Parameter(True, "Tell shadows from objects by the background's texture")
    cleanUp = Parameter(True, "Remove specks, close gaps and fill holes")
    skipCalm = Parameter(True, "Build the tree only around what may be foreground")
    binary = Parameter(False, "Make each stage decide yes or no, as the paper does")
    steepness = Parameter(1.0, "Slope of the per-pixel foreground score", low=0.1, high=2**31 - 1)
    sigma = Parameter(0.1, "The tree smoother's reach, as a share of white", low=1e-3, high=100)
    stepCost = Parameter(3.0, "Grey levels added to each edge of the tree", low=0, high=255)
    flowStride = Parameter(7, "The spacing of the flow's patches, which are 8 wide", low=1, high=7)
    voteDecay = Parameter(0.6, "The weight that a vote keeps for the next frame", low=0, high=1)
    voteTolerance = Parameter(
        20.0, "The change along the flow, in grey levels, that weakens a vote", low=0.1
    )
    restartVotes = Parameter(False, "Forget the votes of pixels that do not move")
    scales = Parameter(4, "The most scales of superpixels", low=1, high=32, restarts=True)
    tiles = Parameter(
        6,
        "Each frame rebuilds the superpixels of one of tiles x tiles parts",
        low=1,
        high=32,
        restarts=True,
    )
    blendBy = Parameter(
        "motion",
        "What weights the superpixels against the finer scale",
        choices=("motion", "colour"),
    )
    smoothEveryScale = Parameter(False, "Smooth at each scale, not only the last", restarts=True)

    def absorption_time(self, rate: float) -> float:
        return super().absorption_time(rate) if self.update == "guarded" else math.inf

    def create_model(self, image: Image) -> STSHBMModel:
        return STSHBMModel.start(image, weakref.proxy(self))


class SSHBM(STSHBM):
    """Mixture, spanning tree and superpixel hierarchy, without the flow (Chen et al., 2018)."""

    name = "sshbm"
    flow = STSHBM.flow.with_default(False)


class STBM(STSHBM):
    """Mixture, spanning tree and optical flow, without the hierarchy (Chen et al., 2018)."""

    name = "stbm"
    hierarchy = STSHBM.hierarchy.with_default(False)


class SBM(STBM):
    """A Gaussian mixture, smoothed along a spanning tree (Chen et al., 2018)."""

    name = "sbm"
    flow = STSHBM.flow.with_default(False)
