"""Running `robust`'s network with OpenCV."""

import json
import re

import cv2
import numpy as np

from ...kernels.arrays import Floats
from ...kernels.windows import Window, whole
from .features import FEATURES

STRIDE = 16
"""The network halves its input four times. On other sizes OpenCV 5 returns a smaller map."""
FEATURES_KEY = "bgs_plugins.features"
"""The ONNX metadata entry that lists a network's features, as JSON."""

_UNNAMED_FEATURES = FEATURES[:16]  # What a file without that entry takes.
_CELL_PIXELS = 4
_UNSURE = 1.5  # Log-odds of foreground above minus this may show an object.


class Network:
    """An ONNX network from features to log-odds, for images of one (H, W) `shape`.

    It works at half size throughout, and gives the four pixels of each cell as four channels: of
    foreground, and then of a stale background. A network may lack those last four.
    """

    def __init__(self, onnx: bytes, shape: tuple[int, ...]) -> None:
        self._net = cv2.dnn.readNetFromONNX(np.frombuffer(onnx, np.uint8))
        # OpenCV does not show metadata, whose value follows its key within three bytes.
        entry = re.search(re.escape(FEATURES_KEY).encode() + rb'.{2,3}(\[".*?"\])', onnx, re.DOTALL)
        names = json.loads(entry[1]) if entry else _UNNAMED_FEATURES
        self._taken = [FEATURES.index(name) for name in names]
        padded = [-(-side // STRIDE) * STRIDE for side in shape[:2]]
        self.features = np.zeros((len(FEATURES), *padded), np.float32)
        """The input, to be filled in place."""

    def run(self, window: Window, foreground: Floats, stale: Floats) -> None:
        """Fill `window`, which starts on even pixels, of the two (H, W) planes of log-odds."""
        rows, columns = map(_in_whole_strides, window, self.features.shape[1:])
        top, left = (window[0].start - rows.start) // 2, (window[1].start - columns.start) // 2
        self._net.setInput(self.features[self._taken, rows, columns][None])
        channels = self._net.forward()[0]
        if len(channels) == _CELL_PIXELS:  # Any lasting change that is no object is then stale.
            channels = np.concatenate([channels, -channels - _UNSURE])
        for index, channel in enumerate(channels):
            pixels = (foreground, stale)[index // 4][window][index // 2 % 2 :: 2, index % 2 :: 2]
            pixels[:] = channel[top : top + pixels.shape[0], left : left + pixels.shape[1]]


def _in_whole_strides(side: slice, limit: int) -> slice:
    """`side`, widened at both ends within 0 and `limit`."""
    lacking = (side.start - side.stop) % STRIDE
    length = side.stop - side.start + lacking
    start = min(max(side.start - lacking // 4 * 2, 0), limit - length)
    return slice(start, start + length)


def is_network(onnx: bytes) -> bool:
    """Whether `onnx` is a network that takes known features and answers in the right shape."""
    foreground, stale = np.full((2, STRIDE, STRIDE), np.nan, np.float32)
    try:
        Network(onnx, stale.shape).run(whole(stale.shape)[0], foreground, stale)
    except (ValueError, IndexError, cv2.error):
        return False
    return bool(np.isfinite(foreground).all())
