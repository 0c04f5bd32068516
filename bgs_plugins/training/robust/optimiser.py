"""The loss and the optimiser for `robust`'s network."""

from typing import Any

import keras
from keras import ops

from ...algorithms.robust.features import LEVELS

_MOMENTUM, _SQUARES_MOMENTUM = 0.95, 0.99
_WEIGHT_DECAY = 0.02
_ADAM_SHARE = 0.2  # Of the learning rate.
_DICE_WEIGHT, _STALE_WEIGHT = 0.3, 0.4
_ENOUGH_COVER = 0.6  # Of a pixel, to count as object in full. Thin tails and limbs cover no more.
_ROOT_OFFSET = 0.02
_DICE_SMOOTHING = 30  # Pixels, so that a speck in an empty frame costs less than a missed object.


def prepare_training(network: Any, rate: float) -> None:
    """Compile `network`, so that it can be fitted to `Batches`."""
    optimiser = ConvolutionalMuon(rate, global_clipnorm=2.0)
    optimiser.build(network.trainable_weights)
    network.compile(optimiser, loss)


def loss(labels: Any, log_odds: Any) -> Any:
    """Each example's cross-entropy, plus its Dice loss, in which a small object counts in full."""
    objects, stale, counts = ops.unstack(ops.cast(labels, "float32") / LEVELS, 3, axis=-1)
    (of_objects, of_stale), axes = ops.unstack(log_odds, 2, axis=-1), (1, 2)
    objects = ops.minimum(objects / _ENOUGH_COVER, 1)
    entropy = ops.binary_crossentropy(objects, of_objects, from_logits=True)
    entropy += _STALE_WEIGHT * ops.binary_crossentropy(stale, of_stale, from_logits=True)
    found = ops.sigmoid(of_objects)
    wrong = ops.sum(counts * (found * (1 - objects) + objects * (1 - found)), axes)
    dice = wrong / (ops.sum(counts * (found + objects), axes) + _DICE_SMOOTHING)
    # Without the root, the few scenes in which little can be seen would outweigh all the others.
    return ops.sqrt(ops.mean(counts * entropy, axes) + _DICE_WEIGHT * dice + _ROOT_OFFSET)


class ConvolutionalMuon(keras.optimizers.Optimizer):  # type: ignore[misc]
    """Muon (momentum, made orthogonal) for kernels, which Keras offers only for dense layers.

    Biases and the last layer follow Adam.
    """

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._momenta = [self.add_variable_from_reference(each, "momentum") for each in variables]
        self._squares = [self.add_variable_from_reference(each, "squares") for each in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        momentum, squares = self._momenta[index], self._squares[index]
        self.assign_add(momentum, (1 - _MOMENTUM) * (gradient - momentum))
        ahead = (1 - _MOMENTUM) * gradient + _MOMENTUM * momentum
        if len(variable.shape) == 4 and index < len(self._momenta) - 2:
            direction = _orthogonal(ahead) + _WEIGHT_DECAY * variable
        else:
            self.assign_add(squares, (1 - _SQUARES_MOMENTUM) * (gradient * gradient - squares))
            direction = _ADAM_SHARE * ahead / (ops.sqrt(squares) + 1e-8)
        self.assign_sub(variable, learning_rate * direction)


def _orthogonal(kernel: Any) -> Any:
    """`kernel` as a matrix with its singular values brought near 1, by Newton-Schulz steps."""
    matrix = ops.reshape(kernel, (-1, kernel.shape[-1]))
    matrix /= ops.sqrt(ops.sum(matrix * matrix)) + 1e-9
    # Each step multiplies by a polynomial of the Gram matrix, so only small squares are needed.
    is_wide = matrix.shape[0] < matrix.shape[1]
    gram = matrix @ ops.transpose(matrix) if is_wide else ops.transpose(matrix) @ matrix
    product = identity = ops.eye(gram.shape[0])
    for _ in range(5):
        step = 3.4445 * identity - 4.7750 * gram + 2.0315 * (gram @ gram)
        product, gram = product @ step, step @ gram @ step
    return ops.reshape(product @ matrix if is_wide else matrix @ product, kernel.shape)
