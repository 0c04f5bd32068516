"""Running `robust`'s network: in 8-bit integers on LiteRT, or an ONNX file on OpenCV."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from .features import FEATURES, LEVELS

STRIDE = 16
"""The network halves its input four times, so that is padded to a multiple of this."""
FEATURES_KEY = b"bgs_plugins.features"
"""The ONNX metadata entry that lists a network's features, as JSON."""

_UNNAMED_FEATURES = FEATURES[:16]  # What an ONNX file without that entry takes.
_METADATA_FIELD = 14  # Of ONNX's `ModelProto`.
_CELL_PIXELS = 4
_UNSURE = 1.5  # Log-odds of foreground above minus this may show an object.
_FIRST_USE = threading.Lock()  # Taken once, and never released.

# A network's features, and a function from their (1, N, H, W) bytes to (2, H, W) log-odds.
_Runner = tuple[list[str], Callable[[Array], Array]]


class Network:
    """The network in a file's `content`, for images of one (H, W) `shape`."""

    def __init__(self, content: bytes, shape: tuple[int, ...]) -> None:
        self._shape, padded = shape, [-(-side // STRIDE) * STRIDE for side in shape]
        names, self._run = _litert(content, padded) if content[4:8] == b"TFL3" else _onnx(content)
        taken = [FEATURES.index(name) for name in names]
        self._taken = slice(None) if tuple(names) == FEATURES else taken
        self.features = np.zeros((len(FEATURES), *padded), np.int8)
        """The input, to be filled in place."""

    def run(self) -> Floats:
        """The (2, H, W) log-odds of foreground, and of a stale background."""
        log_odds = self._run(self.features[None, self._taken])
        return np.ascontiguousarray(log_odds[:, : self._shape[0], : self._shape[1]], np.float32)


def is_network(content: bytes) -> bool:
    """Whether `content` is a network that takes known features and answers in the right shape."""
    from google.protobuf.message import DecodeError

    try:
        log_odds = Network(content, (STRIDE, STRIDE)).run()
    except (ValueError, TypeError, LookupError, RuntimeError, DecodeError, cv2.error):
        return False
    return bool(np.isfinite(log_odds).all())


def _litert(content: bytes, size: list[int]) -> _Runner:
    """The input's name lists the features, as JSON."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content, num_threads=1)
    [source], [result] = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(source["index"], [*source["shape"][:2], *size])
    with _quietly():
        interpreter.allocate_tensors()

    def run(features: Array) -> Array:
        interpreter.set_tensor(source["index"], features)
        interpreter.invoke()
        log_odds = interpreter.get_tensor(result["index"])[0].astype(np.float32)
        return np.asarray(np.multiply(log_odds, result["quantization"][0], out=log_odds))

    return json.loads(source["name"]), run


@contextmanager
def _quietly() -> Iterator[None]:
    """A process's first interpreter writes a line to standard error, which no setting prevents."""
    with ExitStack() as stack:
        if _FIRST_USE.acquire(blocking=False) and sys.__stderr__:
            stack.callback(os.close, kept := os.dup(2))
            stack.callback(os.dup2, kept, 2)
            os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield


def _onnx(content: bytes) -> _Runner:
    """Its output has a cell's four pixels as channels: of foreground, and perhaps of staleness."""
    net = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
    entries = (_fields(entry) for entry in _fields(content, _METADATA_FIELD))
    named = [json.loads(entry[1]) for entry in entries if entry[0] == FEATURES_KEY]

    def run(features: Array) -> Array:
        net.setInput(features * np.float32(1 / LEVELS))
        cells = net.forward()[0]
        if len(cells) == _CELL_PIXELS:  # Any lasting change that is no object is then stale.
            cells = np.concatenate([cells, -cells - _UNSURE])
        pixels = cells.reshape(2, 2, 2, *cells.shape[1:]).transpose(0, 3, 1, 4, 2)
        return np.asarray(pixels.reshape(2, *features.shape[2:]))

    return named[0] if named else list(_UNNAMED_FEATURES), run


def _fields(message: bytes, number: int | None = None) -> list[bytes]:
    """The fields of a protobuf `message`, or those of one `number`. OpenCV shows no metadata."""
    from google.protobuf import empty_pb2, unknown_fields

    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if number in (None, field.field_number)]
