"""`robust`'s U-Net in Keras. Every activation is bounded, so that 8 bits hold it as it is."""

from typing import Any

import keras

from ...algorithms.robust.features import FEATURES, LEVELS

_WIDTHS = (32, 32, 48, 64)  # Channels at 1/2, 1/4, 1/8 and 1/16 of the input's size.
_LAST_WIDTH = 16
_OUTPUTS = 2


def build_network() -> Any:
    """(N, H, W, features) bytes -> (N, H, W, 2) log-odds of foreground and of a stale background.

    Nothing is computed at the input's own size, where a layer would cost as much as all the rest.
    """
    layers = keras.layers

    def convolve(x: Any, channels: int, size: int = 3, stride: int = 1) -> Any:
        options = {"activation": "relu6", "kernel_initializer": "he_normal"}
        return layers.Conv2D(channels, size, stride, "same", **options)(x)

    features = keras.Input((None, None, len(FEATURES)), dtype="int8")
    x = ByteConvolution(_WIDTHS[0], 2, 2, activation="relu6")(features)
    skips = [convolve(x, _LAST_WIDTH, 1)]
    for channels in _WIDTHS[1:]:
        x = convolve(convolve(x, channels, stride=2), channels)
        skips.append(x)
    x = layers.Add()([convolve(convolve(x, _WIDTHS[-1]), _WIDTHS[-1]), skips.pop()])
    for skip in reversed(skips):
        channels = skip.shape[-1]
        x = convolve(layers.Add()([DepthToSpace()(convolve(x, 4 * channels, 1)), skip]), channels)
    return keras.Model(features, DepthToSpace()(layers.Conv2D(4 * _OUTPUTS, 1)(x)))


class ByteConvolution(keras.layers.Conv2D):  # type: ignore[misc]
    """A convolution of bytes / `LEVELS`. To divide the kernel costs far less than the input."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        return super().convolution_op(keras.ops.cast(inputs, kernel.dtype), kernel / LEVELS)


class DepthToSpace(keras.layers.Layer):  # type: ignore[misc]
    """(N, H, W, 4C) -> (N, 2H, 2W, C). After a convolution, this is learnt upsampling."""

    def call(self, x: Any) -> Any:
        _, height, width, channels = keras.ops.shape(x)
        rows = keras.ops.reshape(x, (-1, height, width, 2, channels // 2))
        rows = keras.ops.transpose(rows, (0, 1, 3, 2, 4))
        return keras.ops.reshape(rows, (-1, 2 * height, 2 * width, channels // 4))

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape[0], *(side and 2 * side for side in shape[1:3]), shape[-1] // 4
