"""`robust`'s U-Net in Keras, and its export to an ONNX graph that OpenCV 4 and 5 both read."""

import json
from typing import Any

import keras
import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ...algorithms.robust.features import FEATURES
from ...algorithms.robust.network import FEATURES_KEY, STRIDE

_WIDTHS = (32, 32, 48, 64)  # Channels at 1/2, 1/4, 1/8 and 1/16 of the input's size.
_LAST_WIDTH = 16
_OUTPUTS = 8


def build_network() -> Any:
    """(N, H, W, 23) features -> (N, H / 2, W / 2, 8) log-odds, as `Network` reads them.

    Nothing is computed at the input's own size, where a layer would cost as much as all the rest.
    """
    layers = keras.layers

    def convolve(x: Any, channels: int, size: int = 3, stride: int = 1, relu: bool = True) -> Any:
        activation, start = ("relu", "he_normal") if relu else (None, "glorot_normal")
        return layers.Conv2D(
            channels, size, stride, "same", activation=activation, kernel_initializer=start
        )(x)

    features = keras.Input((None, None, len(FEATURES)))
    x = convolve(features, _WIDTHS[0], 2, 2)
    skips = [convolve(x, _LAST_WIDTH, 1)]
    for channels in _WIDTHS[1:]:
        x = convolve(convolve(x, channels, stride=2), channels)
        skips.append(x)
    x = layers.Add()([convolve(convolve(x, _WIDTHS[-1]), _WIDTHS[-1], relu=False), skips.pop()])
    for skip in reversed(skips):
        channels = skip.shape[-1]
        coarse = layers.UpSampling2D()(convolve(x, channels, 1, relu=False))
        x = convolve(layers.Add()([coarse, skip]), channels)
    return keras.Model(features, convolve(x, _OUTPUTS, 1, relu=False))


def to_onnx(network: Any) -> bytes:
    """The network as a plain channels-first graph. OpenCV 4 cannot read Keras's own export."""
    constants = [numpy_helper.from_array(np.array([1, 1, 2, 2], np.float32), "twice")]
    names = {network.inputs[0].name: "features"}
    nodes = []
    for number, layer in enumerate(network.layers[1:]):
        inputs = [names[tensor.name] for tensor in keras.tree.flatten(layer.input)]
        name = names[layer.output.name] = f"layer{number}"
        if isinstance(layer, keras.layers.Add):
            nodes.append(helper.make_node("Add", inputs, [name]))
        elif isinstance(layer, keras.layers.UpSampling2D):
            modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            nodes.append(
                helper.make_node("Resize", [*inputs, "", "twice"], [name], mode="nearest", **modes)
            )
        else:
            weights, bias = (np.asarray(each) for each in layer.get_weights())
            constants.append(
                numpy_helper.from_array(weights.transpose(3, 2, 0, 1), f"{name}.weights")
            )
            constants.append(numpy_helper.from_array(bias, f"{name}.bias"))
            padding = layer.kernel_size[0] - layer.strides[0]  # Keras puts the odd pixel last.
            has_relu = layer.activation is keras.activations.relu
            nodes.append(
                helper.make_node(
                    "Conv",
                    [*inputs, f"{name}.weights", f"{name}.bias"],
                    [f"{name}.sum" if has_relu else name],
                    kernel_shape=layer.kernel_size,
                    strides=layer.strides,
                    pads=[padding // 2] * 2 + [padding - padding // 2] * 2,
                )
            )
            if has_relu:
                nodes.append(helper.make_node("Relu", [f"{name}.sum"], [name]))
    # OpenCV 4 needs some size declared; both versions then take any multiple of the stride.
    side = 2 * STRIDE
    graph = helper.make_graph(
        nodes,
        "robust",
        [
            helper.make_tensor_value_info(
                "features", TensorProto.FLOAT, [1, len(FEATURES), side, side]
            )
        ],
        [
            helper.make_tensor_value_info(
                name, TensorProto.FLOAT, [1, _OUTPUTS, side // 2, side // 2]
            )
        ],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {FEATURES_KEY: json.dumps(FEATURES)})
    return bytes(model.SerializeToString())
