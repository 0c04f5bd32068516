"""Running `robust`'s network: in 8-bit integers on LiteRT, or an ONNX file on OpenCV."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats
from ...kernels.windows import Window, whole
from ...scene.view import SURE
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


class Runner(NamedTuple):
    """A network file, ready to run."""

    features: list[str]
    run: Callable[[Array], Array]
    """From the (1, N, H, W) bytes of those features to (2, H, W) log-odds."""
    takes_windows: bool
    """Whether it was trained on windows, as all networks of 0.2.0 and before were."""


class Network:
    """The network in a file's `content`, for images of one (H, W) `shape`."""

    def __init__(self, content: bytes, shape: tuple[int, ...]) -> None:
        self._shape, padded = shape, [-(-side // STRIDE) * STRIDE for side in shape]
        names, self._run, self.takes_windows = (_litert if content[4:8] == b"TFL3" else _onnx)(
            content
        )
        taken = [FEATURES.index(name) for name in names]
        self._taken = slice(None) if tuple(names) == FEATURES else taken
        self.features = np.zeros((len(FEATURES), *padded), np.int8)
        """The input, to be filled in place."""

    def run(self, windows: list[Window] | None = None) -> Floats:
        """The (2, H, W) log-odds of foreground, and of a stale background.

        Outside any given `windows`, which start on even pixels, both are surely not.
        """
        log_odds = np.full((2, *self._shape), -SURE, np.float32)
        for window in whole(self._shape) if windows is None else windows:
            rows, columns = map(_in_whole_strides, window, self.features.shape[1:])
            outputs = self._run(
                np.ascontiguousarray(self.features[self._taken, rows, columns])[None]
            )
            top, left = window[0].start - rows.start, window[1].start - columns.start
            part = log_odds[:, window[0], window[1]]
            part[:] = outputs[:, top : top + part.shape[1], left : left + part.shape[2]]
        return log_odds


def _in_whole_strides(side: slice, limit: int) -> slice:
    """`side`, widened at both ends within 0 and `limit`."""
    lacking = (side.start - side.stop) % STRIDE
    length = side.stop - side.start + lacking
    start = min(max(side.start - lacking // 4 * 2, 0), limit - length)
    return slice(start, start + length)


def is_network(content: bytes) -> bool:
    """Whether `content` is a network that takes known features and answers in the right shape."""
    from google.protobuf.message import DecodeError

    try:
        log_odds = Network(content, (STRIDE, STRIDE)).run()
    except (ValueError, TypeError, LookupError, RuntimeError, DecodeError, cv2.error):
        return False
    return bool(np.isfinite(log_odds).all())


def _litert(content: bytes) -> Runner:
    """The input's name lists the features, as JSON."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content, num_threads=1)
    [source], [result] = interpreter.get_input_details(), interpreter.get_output_details()
    scale, shape = np.float32(result["quantization"][0]), None
    with _quietly():
        interpreter.allocate_tensors()

    def run(features: Array) -> Array:
        nonlocal shape
        if features.shape != shape:
            interpreter.resize_tensor_input(source["index"], features.shape)
            interpreter.allocate_tensors()
            shape = features.shape
        interpreter.set_tensor(source["index"], features)
        interpreter.invoke()
        return np.asarray(interpreter.get_tensor(result["index"])[0] * scale)

    return Runner(json.loads(source["name"]), run, result["name"] == "windows")


@contextmanager
def _quietly() -> Iterator[None]:
    """A process's first interpreter writes a line to standard error, which no setting prevents."""
    with ExitStack() as stack:
        if _FIRST_USE.acquire(blocking=False) and sys.__stderr__:
            stack.callback(os.close, kept := os.dup(2))
            stack.callback(os.dup2, kept, 2)
            os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield


def _onnx(content: bytes) -> Runner:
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

    return Runner(named[0] if named else list(_UNNAMED_FEATURES), run, takes_windows=True)


def _fields(message: bytes, number: int | None = None) -> list[bytes]:
    """The fields of a protobuf `message`, or those of one `number`. OpenCV shows no metadata."""
    from google.protobuf import empty_pb2, unknown_fields

    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in fields if number in (None, field.field_number)]
