"""An image's minimum spanning tree, and weighted means along it (Chen et al., equations 3-11)."""

from functools import lru_cache

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Image
from ...kernels.jit import kernel
from ...kernels.windows import Window, whole, windows_around
from .boruvka import Forest

# While leaves are peeled, one integer a pixel sums its edges: far ends, costs and their number.
_END_SHIFT, _COST_SHIFT, _DEGREE_BITS = 16, 3, 7
_MIN_WEIGHT = 1e-6  # Smaller weights would lead to denormal numbers, which are slow.
# Where the mean evidence of 5 x 5 pixels is below this, they are background on any tree.
_MIN_CANDIDATE_EVIDENCE = -0.1
_CONTEXT = 8  # Pixels that a tree spans on every side of what it must decide.


class TreeSmoother:
    """The paper's M-smoother, for images of one (H, W) `shape`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._tree = SpanningTree(shape[0] * shape[1])
        self._guide = np.zeros((3, *shape), np.uint8)
        self._unsmoothed = np.zeros(shape, np.float32)
        self._spanned: Window | None = None

    def set_guide(self, image: Image) -> None:
        """From now on, trees span the colours of (H, W, 3) `image`."""
        cv2.split(image, list(self._guide))
        self._spanned = None

    def smooth(self, evidence: Floats, sigma: float, step_cost: float, in_windows: bool) -> None:
        """Smooth (H, W) `evidence` in place, as `SpanningTree.smooth` does.

        With `in_windows`, each group of candidates has its own tree, and the rest is blurred.
        """
        unsmoothed, windows = self._unsmoothed, whole(evidence.shape)
        np.copyto(unsmoothed, evidence)
        if in_windows:
            cv2.blur(unsmoothed, (5, 5), evidence)
            windows = windows_around(evidence > _MIN_CANDIDATE_EVIDENCE, _CONTEXT)
        for window in windows:
            if window != self._spanned:
                self._tree.build(self._guide[:, *window])
                self._spanned = window
            evidence[window] = self._tree.smooth(unsmoothed[window], sigma, step_cost)


class SpanningTree:
    """A tree over an image of up to `pixels` pixels, as an ordered parent array.

    `order` lists the pixels with each one before its parent, and the root last. `parent` and
    `cost` go with the places in `order`. Building and smoothing take O(pixels).
    """

    def __init__(self, pixels: int) -> None:
        self.order = np.zeros(pixels + 1, np.uint32)  # With a spare place for the kernel.
        self.parent = np.zeros(pixels, np.uint32)
        self.cost = np.zeros(pixels, np.uint8)
        self._forest = Forest(pixels)
        self._edge_sums = np.empty(pixels, np.int64)
        self._totals = np.empty(2 * pixels, np.float32)

    def build(self, guide: Array) -> None:
        """Span (3, H, W) `uint8` `guide`. An edge costs the largest difference of a channel."""
        _, height, width = guide.shape
        flat, sums = guide.reshape(3, -1), self._edge_sums[: height * width]
        costs = [cv2.absdiff(flat, np.roll(flat, -step, axis=1)).max(axis=0) for step in (1, width)]
        self._forest.reset(np.reshape(costs, (2, height, width)), first_round=True)
        while self._forest.trees > 1:
            self._forest.grow()
        _peel_leaves(self._forest.joins, width, sums, self.order, self.parent, self.cost)

    def smooth(self, values: Floats, sigma: float, step_cost: float) -> Floats:
        """For each of (H, W) `values`, the mean of all, weighted by exp(-distance / sigma).

        The distance sums cost + `step_cost` over the edges of the path, in grey levels.
        """
        flat, table = values.flatten(), _edge_weights(sigma, step_cost)
        _aggregate(self.order, self.parent, self.cost, table, self._totals, flat)
        return flat.reshape(values.shape)


@lru_cache
def _edge_weights(sigma: float, step_cost: float) -> Floats:
    weights = np.exp(-(np.arange(256) + step_cost) / sigma)
    return np.where(weights > _MIN_WEIGHT, weights, 0).astype(np.float32)


@kernel
def _peel_leaves(
    joins: Array, width: int, sums: Array, order: Array, parent: Array, cost: Array
) -> None:
    for pixel in range(len(sums)):
        sums[pixel] = 0
    for join in range(len(joins)):
        edge_id = np.int64(joins[join, 0])
        first = edge_id >> 1
        second = first + 1 + (edge_id & 1) * (width - 1)
        edge = np.int64(joins[join, 1]) << _COST_SHIFT | 1
        sums[np.uintp(first)] += second << _END_SHIFT | edge
        sums[np.uintp(second)] += first << _END_SHIFT | edge
    queued = 0
    for pixel in range(len(sums)):
        order[np.uintp(queued)] = pixel
        queued += sums[pixel] & _DEGREE_BITS == 1
    # A leaf's sum is its one edge, so no lists of neighbours are needed.
    for place in range(len(joins)):
        leaf = order[place]
        above = np.uintp(sums[leaf] >> _END_SHIFT)
        edge = sums[leaf] & (1 << _END_SHIFT) - 1
        parent[place], cost[place] = above, edge >> _COST_SHIFT
        rest = sums[above] - (np.int64(leaf) << _END_SHIFT | edge)
        sums[above] = rest
        order[np.uintp(queued)] = above
        queued += rest & _DEGREE_BITS == 1


@kernel
def _aggregate(
    order: Array, parent: Array, cost: Array, table: Floats, totals: Floats, values: Floats
) -> None:
    # Each pixel has two totals side by side: of weighted values, and of weights.
    for pixel in range(len(values)):
        totals[2 * pixel], totals[2 * pixel + 1] = values[pixel], 1
    edges, one = len(values) - 1, np.uintp(1)
    for place in range(edges):  # Leaves to root: equation 11.
        child, above, weight = order[place] << one, parent[place] << one, table[cost[place]]
        value, mass = totals[child], totals[child + one]
        totals[above] += weight * value
        totals[above + one] += weight * mass
    for back in range(edges):  # Root to leaves: equation 10.
        at = np.uintp(edges - 1 - back)
        child, above, weight = order[at] << one, parent[at] << one, table[cost[at]]
        own, value, mass = np.float32(1) - weight * weight, totals[above], totals[above + one]
        totals[child] = weight * value + own * totals[child]
        totals[child + one] = weight * mass + own * totals[child + one]
    for pixel in range(len(values)):
        values[pixel] = totals[2 * pixel] / totals[2 * pixel + 1]
