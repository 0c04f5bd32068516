"""Draws the two pictures of docs/sda.md: `python docs/images/draw_sda.py tilings/results.csv`."""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import bgs_plugins
from bgs_plugins.synthetic.catalogue.scene import Backdrop, Scene
from bgs_plugins.synthetic.effects import sensor_noise

HERE = Path(__file__).parent
COUNTS = 1, 4, 16, 64
SETTINGS = {"defaults": "sda:M={}", "paper's equations": "sda:preset=paper,encoder=compact,M={}"}


def draw_stages():
    stage = Backdrop.drawn()
    subtractors = {
        "One tiling": bgs_plugins.create("sda", M=1, snap=False),
        "The vote of 4 tilings": bgs_plugins.create("sda", snap=False),
        "Snapped to outlines": bgs_plugins.create("sda"),
    }
    for frame, _ in Scene(stage, 100, [stage.walker(), sensor_noise(1, 0.2 * 255)]):
        masks = {title: subtractor.apply(frame) for title, subtractor in subtractors.items()}
    panels = {
        "Frame, with noise of 0.2": frame[..., ::-1],
        **masks,
        "Background": subtractors["Snapped to outlines"].getBackgroundImage()[..., ::-1],
    }
    figure, axes = plt.subplots(1, len(panels), figsize=(10, 2.3), layout="constrained")
    for panel, (title, picture) in zip(axes, panels.items(), strict=True):
        panel.imshow(picture[60:220, 80:240], cmap="gray")
        panel.set_title(title, size=10)
        panel.axis("off")
    figure.savefig(HERE / "sda-stages.png", dpi=90)


def draw_f_against_m(results):
    rows = list(csv.DictReader(Path(results).read_text(encoding="utf-8-sig").splitlines()))
    scores = {(r["method"], r["sequence"], float(r["noise"])): r["f_per_frame"] for r in rows}
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, noise in zip(axes, (0, 0.2), strict=True):
        for (setting, method), line in zip(SETTINGS.items(), ("-", "--"), strict=True):
            for sequence, style in (("canoe", "C0o"), ("pedestrians", "C1s")):
                values = np.array(
                    [scores[method.format(M), sequence, noise] for M in COUNTS], float
                )
                panel.plot(
                    list(map(str, COUNTS)), values, style + line, label=f"{sequence}, {setting}"
                )
        panel.set(title=f"Noise of {noise}" if noise else "No noise", xlabel="Tilings, M")
        panel.grid(alpha=0.3)
    axes[0].set_ylabel("F per frame")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(HERE / "sda-tilings.png", dpi=100)


if __name__ == "__main__":
    draw_stages()
    draw_f_against_m(sys.argv[1])
