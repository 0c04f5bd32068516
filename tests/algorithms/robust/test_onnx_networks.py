"""The ONNX networks that earlier releases trained."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from bgs_plugins.algorithms.robust.features import FEATURES, LEVELS
from bgs_plugins.algorithms.robust.network import Network, is_network


def echo(gains, names=None):
    """A network whose outputs are its first input times each of `gains`."""
    inputs, outputs = len(names or range(16)), 4 * len(gains)
    weights = np.zeros((outputs, inputs, 2, 2), np.float32)
    weights[:, 0] = np.concatenate([gain * np.eye(4) for gain in gains]).reshape(-1, 2, 2)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"], kernel_shape=[2, 2], strides=[2, 2])],
        "robust",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, inputs, 32, 32])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, outputs, 16, 16])],
        [numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    if names:
        helper.set_model_props(model, {"author": "[]", "bgs_plugins.features": json.dumps(names)})
    return model.SerializeToString()


@pytest.mark.parametrize("names", [None, ["edge gain", "brightness"], list(FEATURES[::-1])])
def test_each_output_lies_at_its_pixel_and_features_are_found_by_name(names):
    network = Network(echo([1, -2], names), (37, 70))
    network.features[:] = np.random.default_rng(0).integers(-127, 128, network.features.shape)
    first = network.features[FEATURES.index(names[0]) if names else 0, :37, :70] / LEVELS
    np.testing.assert_allclose(network.run(), [first, -2 * first], atol=1e-5)


def test_a_network_of_unknown_features_is_refused():
    assert is_network(echo([1, 1], ["brightness"]))
    assert not is_network(echo([1, 1], ["depth"]))


def test_without_a_stale_output_only_what_is_no_object_may_be_stale():
    network = Network(echo([8]), (16, 16))
    network.features[0] = np.linspace(-127, 127, 16)
    found, stale = network.run()
    assert stale[found > -1].max() < 0 < 3 <= stale[found <= -6].min()
