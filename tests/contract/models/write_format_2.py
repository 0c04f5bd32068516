"""Writes `format-2.tar.xz`, as `write_format_1.py` does. Run it with version 0.2.0 installed."""

import json
import os
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx
from write_format_1 import MODELS, write_model, write_network

import bgs_plugins

ARCHIVE = Path(__file__).resolve().with_name("format-2.tar.xz")


def name_features(path):
    """The network reads only its input 3, which it now finds by name, in another order."""
    model = onnx.load(path)
    names = ["edge gain"] * 16
    names[3] = "brightness ratio"
    onnx.helper.set_model_props(model, {"bgs_plugins.features": json.dumps(names)})
    onnx.save(model, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tarfile.open(ARCHIVE, "w:xz") as archive:
        os.chdir(folder)
        write_network("darker.onnx")
        name_features("darker.onnx")
        for name in ("robust", "robust-network", "sda", "stshbm", "wren"):
            write_model(name, *MODELS[name])
        large = bgs_plugins.create("robust")
        large.apply(np.full((1200, 1600, 3), 90, np.uint8))
        large.save("large.npz")
        for path in sorted(Path().iterdir()):
            archive.add(path)
