"""`robust`'s U-Net in Keras. Every activation is bounded, so that 8 bits hold it as it is."""

from typing import Any

import keras

from ...algorithms.robust.features import FEATURES, LEVELS

BOUND = 6
"""No activation is further from 0 than this."""
_WIDTHS = (32, 32, 48, 64)  # Channels at 1/2, 1/4, 1/8 and 1/16 of the input's size.
_LAST_WIDTH = 16
_OUTPUTS = 2


def build_network() -> Any:
    """(N, features, H, W) bytes -> (N, 2, H, W) log-odds of foreground and of a stale background.

    Nothing is computed at the input's own size, where a layer would cost as much as all the rest.
    """
    layers = keras.layers

    def convolve(x: Any, channels: int, size: int = 3, stride: int = 1, kind: Any = "relu6") -> Any:
        start = "he_normal" if kind == "relu6" else "glorot_normal"
        return layers.Conv2D(
            channels, size, stride, "same", activation=kind, kernel_initializer=start
        )(x)

    features = keras.Input((len(FEATURES), None, None), dtype="int8")
    x = layers.Rescaling(1 / LEVELS)(layers.Permute((2, 3, 1))(features))
    x = convolve(x, _WIDTHS[0], 2, 2)
    skips = [convolve(x, _LAST_WIDTH, 1)]
    for channels in _WIDTHS[1:]:
        x = convolve(convolve(x, channels, stride=2), channels)
        skips.append(x)
    x = BoundedSum()([convolve(convolve(x, _WIDTHS[-1]), _WIDTHS[-1], kind=_bounded), skips.pop()])
    for skip in reversed(skips):
        channels = skip.shape[-1]
        coarse = DepthToSpace()(convolve(x, 4 * channels, 1, kind=_bounded))
        x = convolve(BoundedSum()([coarse, skip]), channels)
    log_odds = DepthToSpace()(convolve(x, 4 * _OUTPUTS, 1, kind=None))
    return keras.Model(features, layers.Permute((3, 1, 2))(log_odds))


def _bounded(x: Any) -> Any:
    return keras.ops.clip(x, -BOUND, BOUND)


class BoundedSum(keras.layers.Layer):  # type: ignore[misc]
    """The sum of two maps, clipped."""

    def call(self, pair: list[Any]) -> Any:
        return _bounded(pair[0] + pair[1])


class DepthToSpace(keras.layers.Layer):  # type: ignore[misc]
    """(N, H, W, 4C) -> (N, 2H, 2W, C). After a convolution, this is learnt upsampling."""

    def call(self, x: Any) -> Any:
        _, height, width, channels = keras.ops.shape(x)
        rows = keras.ops.reshape(x, (-1, height, width, 2, channels // 2))
        rows = keras.ops.transpose(rows, (0, 1, 3, 2, 4))
        return keras.ops.reshape(rows, (-1, 2 * height, 2 * width, channels // 4))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], *(side and 2 * side for side in shape[1:3]), shape[-1] // 4
