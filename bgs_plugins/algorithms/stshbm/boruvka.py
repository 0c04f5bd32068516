"""Borůvka's algorithm with edge contraction, one round at a time.

The spanning tree runs it with fixed costs; the hierarchy changes the costs between rounds. Its
loops choose by arithmetic, not by branching, because no branch here can be predicted.
"""

import numpy as np

from ...kernels.arrays import Array
from ...kernels.jit import inline, kernel

FIRST, SECOND, COST, EDGE_ID = range(4)
"""The columns of an edge list. An edge's ID is twice its first pixel, plus 1 if it leads down."""


class Forest:
    """A 4-connected grid of up to `pixels` pixels, on its way to becoming one tree."""

    def __init__(self, pixels: int) -> None:
        self._edges = np.empty((2 * pixels, 4), np.uint32)
        self._joins = np.empty((pixels, 2), np.uint32)
        self._cheapest = np.empty(pixels, np.uint64)
        self._links = np.empty((3, pixels), np.uint32)
        self.trees = self._pixels = self._edge_count = 0

    def reset(self, costs: Array, first_round: bool = False) -> None:
        """Make each pixel a tree. (2, H, W) `uint8` `costs` lead to the right, and down.

        With `first_round`, also `grow` once, which is much faster while the graph is a grid.
        """
        self.trees = self._pixels = costs[0].size
        if first_round and self.trees > 1:
            steps = np.array([-1, 1, -costs.shape[2], costs.shape[2]])
            self.trees = _grow_on_grid(costs, steps, self._links, self._joins)
        else:
            self._links[2, : self.trees] = np.arange(self.trees)
        self._edge_count = _list_edges(costs, self._links[2], self._edges)

    @property
    def edges(self) -> Array:
        """(E, 4) edges between different trees. The caller may change their costs."""
        return self._edges[: self._edge_count]

    @property
    def joins(self) -> Array:
        """(pixels - trees, 2) ID and cost of each edge taken so far, round after round."""
        return self._joins[: self._pixels - self.trees]

    def grow(self) -> Array:
        """Join each tree to its cheapest neighbour, in O(E). Return each old tree's new number.

        Of edges that cost the same, the first in the list wins.
        """
        before, taken = self.trees, self._joins[self._pixels - self.trees :]
        self.trees, self._edge_count = _grow(
            self.edges, self._cheapest[:before], self._links, taken
        )
        return self._links[2, :before]


@inline
def _add_edge(flat: Array, count: int, first: int, second: int, cost: int, edge_id: int) -> int:
    """Write an edge after the first `count`, and count it unless it lies within one tree."""
    flat[np.uintp(4 * count + FIRST)] = first
    flat[np.uintp(4 * count + SECOND)] = second
    flat[np.uintp(4 * count + COST)] = cost
    flat[np.uintp(4 * count + EDGE_ID)] = edge_id
    return count + (first != second)


@kernel
def _list_edges(costs: Array, tree_of: Array, edges: Array) -> int:
    _, height, width = costs.shape
    flat, count = edges.reshape(-1), 0
    for down in range(2):
        step, length = (width, width) if down else (1, width - 1)
        for y in range(height - down):
            row, here, there = costs[down, y], tree_of[y * width :], tree_of[y * width + step :]
            for x in range(length):
                edge_id = 2 * (y * width + x) + down
                count = _add_edge(flat, count, here[x], there[x], row[x], edge_id)
    return count


@kernel
def _relabel(links: Array, trees: int) -> None:
    """Follow each tree's link up to a root, and give the tree that root's number."""
    link, number, relabelled = links[0], links[1], links[2]
    moved = 1
    while moved:
        moved = 0
        for tree in range(trees):
            above = link[link[tree]]
            top = link[link[above]]
            link[tree] = top
            moved |= top ^ above
    for tree in range(trees):
        relabelled[tree] = number[link[tree]]


@kernel
def _grow_on_grid(costs: Array, steps: Array, links: Array, taken: Array) -> int:
    _, height, width = costs.shape
    # A pixel's choice is four times the cost, plus the direction: left, right, up or down.
    link, number, choice = links[0], links[1], links[2]
    for pixel in range(height * width):
        choice[pixel] = 1 << 10
    for direction in range(4):
        down = direction >> 1
        far_end = 0 if direction & 1 else width if down else 1
        for y in range(height - down):
            row, chosen = costs[down, y], choice[y * width + far_end :]
            for x in range(width - 1 + down):
                chosen[x] = min(chosen[x], np.uint32(4 * row[x] + direction))
    roots = 0
    for pixel in range(height * width):
        direction = choice[pixel] & 3
        other = pixel + steps[np.uintp(direction)]
        is_root = direction & ((choice[np.uintp(other)] & 3) == direction - 1)
        link[pixel] = other + is_root * (pixel - other)
        number[pixel] = roots
        taken[np.uintp(pixel - roots), 0] = 2 * min(pixel, other) + (direction >> 1)
        taken[np.uintp(pixel - roots), 1] = choice[pixel] >> 2
        roots += is_root
    _relabel(links, height * width)
    return roots


@kernel
def _grow(edges: Array, cheapest: Array, links: Array, taken: Array) -> tuple[int, int]:
    flat, link, number, relabelled = edges.reshape(-1), links[0], links[1], links[2]
    high, low = np.uint64(32), np.uint64(0xFFFFFFFF)
    for tree in range(len(cheapest)):
        cheapest[tree] = low << high
    for edge in range(len(edges)):
        first, second = flat[4 * edge + FIRST], flat[4 * edge + SECOND]
        key = np.uint64(flat[4 * edge + COST]) << high | np.uint64(edge)
        cheapest[first] = min(cheapest[first], key)
        cheapest[second] = min(cheapest[second], key)

    # Two trees that choose each other make the only cycles; the lower of them becomes a root.
    roots = 0
    for tree in range(len(cheapest)):
        key = cheapest[tree]
        chosen = key & low
        other = np.uint32(edges[chosen, FIRST] ^ edges[chosen, SECOND] ^ tree)
        is_root = int((cheapest[other] == key) & (tree < other))
        link[tree] = other + is_root * (tree - other)
        number[tree] = roots
        taken[np.uintp(tree - roots), 0] = edges[chosen, EDGE_ID]
        taken[np.uintp(tree - roots), 1] = key >> high
        roots += is_root
    _relabel(links, len(cheapest))

    kept = 0
    for edge in range(len(edges)):
        first, second = relabelled[flat[4 * edge + FIRST]], relabelled[flat[4 * edge + SECOND]]
        cost, edge_id = flat[4 * edge + COST], flat[4 * edge + EDGE_ID]
        kept = _add_edge(flat, kept, first, second, cost, edge_id)
    return roots, kept
