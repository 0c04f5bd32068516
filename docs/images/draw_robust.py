"""Draws the picture of docs/robust.md: `python docs/images/draw_robust.py`."""

from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt

import bgs_plugins
from bgs_plugins.algorithms.robust.features import FEATURES
from bgs_plugins.synthetic.actors import Shadow
from bgs_plugins.synthetic.catalogue.scene import Backdrop, Scene
from bgs_plugins.synthetic.effects import sensor_noise

backdrop, subtractor = Backdrop.drawn(), bgs_plugins.create("robust")
walker = replace(backdrop.walker(), shadow=Shadow())
for frame, _ in Scene(backdrop, 100, [walker, sensor_noise(1, 0.1 * 255)]):
    mask = subtractor.apply(frame)
features = subtractor._pipeline.model.network.features.repeat(2, axis=1).repeat(2, axis=2)
panels = {
    "Frame, with noise of 0.1": frame[..., ::-1],
    "Background": subtractor.getBackgroundImage()[..., ::-1],
    "Feature: brightness ratio": features[FEATURES.index("brightness ratio")],
    "Feature: edge correlation": features[FEATURES.index("edge correlation")],
    "Probability": subtractor.getForegroundProbability(),
    "Mask": mask,
}
figure, axes = plt.subplots(1, len(panels), figsize=(11, 2.1), layout="constrained")
for panel, (title, picture) in zip(axes, panels.items(), strict=True):
    panel.imshow(picture[70:230, 80:240], cmap="gray")
    panel.set_title(title, size=10)
    panel.axis("off")
figure.savefig(Path(__file__).with_name("robust-stages.png"), dpi=90)
