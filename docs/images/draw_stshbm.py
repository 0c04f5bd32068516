"""Draws stshbm-stages.png beside this file: `python docs/images/draw_stshbm.py`."""

from pathlib import Path

import cv2
import numpy as np

import bgs_plugins
from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.catalogue.scene import Backdrop, Scene, patch
from bgs_plugins.synthetic.catalogue.street import traffic
from bgs_plugins.synthetic.rendering import during


def grey(evidence):
    return cv2.cvtColor(np.uint8(127.5 * (evidence.clip(-1, 1) + 1)), cv2.COLOR_GRAY2BGR)


def titled(title, picture):
    framed = cv2.copyMakeBorder(picture, 26, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255,) * 3)
    return cv2.putText(framed, title, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 0, 1, cv2.LINE_AA)


stage = Backdrop.drawn()
breeze, gust = (effects.sway(stage.rng(), patch(0, 0.05, 1, 0.4), reach) for reach in (2, 2.5))
layers = [during(0, 124, breeze), during(125, 130, gust), *traffic(stage, 80, 130), stage.noise()]
plain, full = bgs_plugins.create("sbm"), bgs_plugins.create("stshbm")
for frame, _ in Scene(stage, 130, layers):
    plain.apply(frame)
    mask = full.apply(frame)

state = full._pipeline.model
regions, superpixels = state.hierarchy.regions[-1], full.getBackgroundImage()
superpixels[(regions != np.roll(regions, 1, 0)) | (regions != np.roll(regions, 1, 1))] = 0
panels = [
    titled("Frame, with a swaying background", frame),
    titled("Each pixel's own evidence", grey(state.scratch.pixel_evidence)),
    titled("Along the tree (sbm)", grey(plain._pipeline.model.scratch.evidence)),
    titled("The background's largest superpixels", superpixels),
    titled("With superpixels and flow (stshbm)", grey(state.scratch.evidence)),
    titled("Mask", cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR)),
]
sheet = np.vstack([np.hstack(panels[:3]), np.hstack(panels[3:])])
cv2.imwrite(
    str(Path(__file__).with_name("stshbm-stages.png")),
    sheet & 0xFC,
    [cv2.IMWRITE_PNG_COMPRESSION, 9],
)
