"""The paper's two rules for which pixels are learnt. The default is `extensions.update_policy`."""

import numpy as np

from ...kernels.arrays import Array, Mask


def agreed(raw: Mask, final: Mask) -> Array:
    """Section 2.2.1: the pixels that both the mixture and the smoother take for background."""
    return np.asarray((raw | final) == 0)


def from_neighbours(image: Array, final: Mask, frame_number: int) -> tuple[Array, Array]:
    """Algorithm 1, lines 21 to 25: a foreground pixel learns the colour of a random neighbour, one
    of eight, if that is background. Return the (3, H, W) colours, and the pixels that learn."""
    rows, columns = np.nonzero(final)
    steps = np.delete(np.indices((3, 3)).reshape(2, 9) - 1, 4, axis=1)
    down, across = steps[:, np.random.default_rng(frame_number).integers(8, size=len(rows))]
    y, x = (rows + down).clip(0, len(final) - 1), (columns + across).clip(0, final.shape[1] - 1)
    colours, chosen = image.copy(), np.asarray(final == 0)
    colours[:, rows, columns], chosen[rows, columns] = image[:, y, x], chosen[y, x]
    return colours, chosen
