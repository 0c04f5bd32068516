"""The network as a LiteRT file of 8-bit integers, and back.

TensorFlow's converter takes seconds, needs examples to calibrate on, and fixes the input's size.
Training exports a network in every round, and its activations have known bounds.
"""

import json
from typing import Any

import keras
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from ...algorithms.robust.features import FEATURES, LEVELS
from ...algorithms.robust.network import STRIDE
from ...contract.errors import InputError
from ...kernels.arrays import Array
from .network import DepthToSpace

# The scale and the zero point of each kind of activation.
_RECTIFIED, _SUM, _LOG_ODDS = (6 / 255, -128), (12 / 255, -128), (0.1, 0)
_OPERATORS = {
    "TRANSPOSE": "TransposeOptions",
    "CONV_2D": "Conv2DOptions",
    "ADD": "AddOptions",
    "DEPTH_TO_SPACE": "DepthToSpaceOptions",
}
_RELU6, _NONE = schema.ActivationFunctionType.RELU6, schema.ActivationFunctionType.NONE

Shape = tuple[int, ...]


def to_litert(network: Any) -> bytes:
    """`network` with weights scaled by channel, for any input size that `STRIDE` divides.

    The file's input and output have their channels first, as the features are written in planes.
    """
    graph = _Graph()
    first = graph.tensor(json.dumps(FEATURES), (1, len(FEATURES), STRIDE, STRIDE), 1 / LEVELS, 0)
    tensors = {network.input.name: graph.transposed(first, (0, 2, 3, 1))}
    for layer in network.layers[1:]:
        inputs = [tensors[each.name] for each in keras.tree.flatten(layer.input)]
        # The interpreter works out heights and widths. Without the channels, it runs far slower.
        shape = 1, 1, 1, layer.output.shape[-1]
        if isinstance(layer, keras.layers.Conv2D):
            result = _convolution(graph, layer, inputs[0], shape)
        elif isinstance(layer, DepthToSpace):
            same = graph.range_of(inputs[0])
            result = graph.apply("DEPTH_TO_SPACE", inputs, shape, same, blockSize=2)
        else:
            result = graph.apply("ADD", inputs, shape, _SUM)
        tensors[layer.output.name] = result
    return graph.serialised(first, graph.transposed(result, (0, 3, 1, 2)))


def _convolution(graph: "_Graph", layer: Any, source: int, shape: Shape) -> int:
    kernel, bias = layer.get_weights()
    kernel = kernel.transpose(3, 0, 1, 2)
    scales = np.abs(kernel).max(axis=(1, 2, 3)).clip(min=1e-4) / 127
    bias_scales = scales * graph.range_of(source)[0]
    inputs = [
        source,
        graph.constant(np.rint(kernel / scales[:, None, None, None]).astype(np.int8), scales),
        graph.constant(np.rint(bias / bias_scales).astype(np.int32), bias_scales),
    ]
    output = _RECTIFIED if layer.activation is keras.activations.relu6 else _LOG_ODDS
    options = {
        "strideH": layer.strides[0],
        "strideW": layer.strides[1],
        "fusedActivationFunction": _RELU6 if output is _RECTIFIED else _NONE,
    }
    return graph.apply("CONV_2D", inputs, shape, output, **options)


def load_weights(network: Any, content: bytes) -> None:
    """Give `network` the weights of a file that `to_litert` wrote."""
    model = flatbuffer_utils.convert_bytearray_to_object(content)
    weights = []
    for tensor in model.subgraphs[0].tensors:
        if tensor.buffer and tensor.quantization:
            dtype = np.int8 if tensor.type == schema.TensorType.INT8 else np.int32
            levels = np.frombuffer(model.buffers[tensor.buffer].data, dtype).reshape(tensor.shape)
            weights.append(np.moveaxis(levels, 0, -1) * tensor.quantization.scale)
    if [each.shape for each in weights] != [tuple(each.shape) for each in network.weights]:
        raise InputError("the network has other layers than this version trains")
    network.set_weights(weights)


class _Graph:
    """A LiteRT graph under construction. Tensors are known by their indices."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._buffers = [schema.BufferT()]  # The format keeps the first one empty.

    def tensor(self, name: str, shape: Shape, scale: Any, zero: int) -> int:
        scales = np.atleast_1d(np.float32(scale))
        levels = schema.QuantizationParametersT(scale=scales, zeroPoint=[zero] * len(scales))
        self._tensors.append(schema.TensorT(shape, schema.TensorType.INT8, 0, name, levels))
        return len(self._tensors) - 1

    def constant(self, values: Array, scales: Array | None = None) -> int:
        index = self.tensor("", values.shape, 1 if scales is None else scales, 0)
        tensor = self._tensors[index]
        tensor.type = getattr(schema.TensorType, values.dtype.name.upper())
        tensor.buffer = len(self._buffers)
        tensor.quantization = None if scales is None else tensor.quantization
        self._buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def range_of(self, index: int) -> tuple[float, int]:
        levels = self._tensors[index].quantization
        return levels.scale[0], levels.zeroPoint[0]

    def transposed(self, index: int, order: Shape) -> int:
        shape = tuple(self._tensors[index].shape[axis] for axis in order)
        inputs = [index, self.constant(np.array(order, np.int32))]
        return self.apply("TRANSPOSE", inputs, shape, self.range_of(index))

    def apply(
        self, name: str, inputs: list[int], shape: Shape, levels: tuple[float, int], **options: int
    ) -> int:
        output = self.tensor("", shape, *levels)
        kind = getattr(schema.BuiltinOptions, _OPERATORS[name])
        settings = getattr(schema, f"{_OPERATORS[name]}T")(**options)
        number = list(_OPERATORS).index(name)
        self._operators.append(schema.OperatorT(number, inputs, [output], kind, settings))
        return output

    def serialised(self, first: int, last: int) -> bytes:
        numbers = [getattr(schema.BuiltinOperator, name) for name in _OPERATORS]
        codes = [schema.OperatorCodeT(number, builtinCode=number) for number in numbers]
        graph = schema.SubGraphT(self._tensors, [first], [last], self._operators)
        model = schema.ModelT(3, codes, [graph], "bgs-plugins robust", self._buffers)
        return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
