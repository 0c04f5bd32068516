"""Writes `format-1.tar.xz`. Run it with version 0.1.0 installed, and `tests/` on the path.

Each NAME.model in the archive has a NAME.npz beside it, with the frames that test it and the
background that 0.1.0 showed. The header of the model has its parameters.
"""

import os
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from little_scene import empty
from onnx import TensorProto, helper, numpy_helper
from plain_method import Plain

import bgs_plugins

ARCHIVE = Path(__file__).resolve().with_name("format-1.tar.xz")
REDUCED = {"downscale": 2, "absorbAfter": 15, "history": 60, "varThreshold": 14}
MODELS = {  # Method, (H, W), whether the frames are thermal, parameters.
    **{name: (name, (48, 64), True, REDUCED) for name in ("robust", "sbm", "stbm", "sshbm")},
    "stshbm": ("stshbm", (48, 64), True, REDUCED | {"scales": 3, "sigma": 0.12}),
    "sda": ("sda", (96, 128), True, REDUCED | {"M": 4}),
    **{name: (name, (24, 32), True, {"history": 8}) for name in ("gmm", "zivkovic")},
    "wren": ("wren", (24, 32), True, {"history": 8, "detectShadows": True}),
    "kde": ("kde", (24, 32), True, {"history": 20, "nSamples": 12, "absorbAfter": 10}),
    "stshbm-paper": ("stshbm", (24, 32), False, {"preset": "paper"}),
    "robust-network": ("robust", (128, 160), False, {"weights": "darker.onnx", "absorbAfter": 15}),
    "sda-encoder": ("sda", (48, 64), False, {"encoder": "mirrored.npz", "medianFrames": 5}),
    "plain": ("plain", (48, 64), True, {"downscale": 2, "distance": 30}),
    "derived": ("derived", (24, 32), False, {"history": 8}),
}


class Derived(bgs_plugins.createBackgroundSubtractorWren):
    name = "derived"


def write_network(path):
    """A network for `robust` that finds only what is darker than the background."""
    weights = np.zeros((4, 16, 2, 2), np.float32)
    weights[:, 3] = -16 * np.eye(4).reshape(4, 2, 2)  # Input 3 is the brightness ratio.
    graph = helper.make_graph(
        [helper.make_node("Conv", ["cues", "w", "b"], ["y"], kernel_shape=[2, 2], strides=[2, 2])],
        "robust",
        [helper.make_tensor_value_info("cues", TensorProto.FLOAT, [1, 16, 32, 32])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 4, 16, 16])],
        [
            numpy_helper.from_array(weights, "w"),
            numpy_helper.from_array(np.full(4, -4, np.float32), "b"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    Path(path).write_bytes(model.SerializeToString())


def write_mirrored_encoder(path):
    """The shipped encoder with its 16 features in reverse order."""
    from bgs_plugins.methods.sda_weights import chosen_encoder, write_encoder  # As 0.1.0 has them.

    shipped = chosen_encoder("compact")
    weights = shipped.weights.copy()
    last_layer = weights[-33 * 16 :].reshape(33, 16)
    last_layer[:] = last_layer[:, ::-1]
    write_encoder(path, type(shipped)("compact", weights, shipped.variance[::-1].copy()))


def write_model(name, method, size, is_thermal, parameters):
    height, width = size
    rows = slice(height // 4, 3 * height // 4)
    parked, visitor = (
        (rows, slice(width * left // 16, width * (left + 5) // 16)) for left in (1, 9)
    )

    def frame(index, *objects):
        image = empty(index, size)
        for place in objects:
            image[place] = image[place] // 8 + np.array([0, 0, 70], np.uint8)
        return 8000 + 3 * image.astype(np.uint16) if is_thermal else image

    # Only these absorb the parked object within the frames that they see.
    cast = [parked] if "absorbAfter" in parameters or "history" in parameters else []
    subtractor = bgs_plugins.create(method, **parameters)
    for index in range(110):
        subtractor.apply(frame(index, *(cast if index >= 30 else [])))
    subtractor.save(f"{name}.model")
    truth = np.zeros(size, np.uint8)
    truth[visitor] = 255
    np.savez(
        f"{name}.npz",
        background=subtractor.getBackgroundImage(),
        unchanged=frame(110, *cast),
        visited=frame(111, *cast, visitor),
        vacated=frame(112),
        truth=truth,
    )


if __name__ == "__main__":
    bgs_plugins.register("plain", Plain)
    bgs_plugins.register("derived", Derived)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(ARCHIVE, "w:xz") as archive:
        os.chdir(folder)
        write_network("darker.onnx")
        write_mirrored_encoder("mirrored.npz")
        for name, recipe in MODELS.items():
            write_model(name, *recipe)
        for path in sorted(Path().iterdir()):
            archive.add(path)
