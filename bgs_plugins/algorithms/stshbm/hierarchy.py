"""Nested superpixels over Gaussian mixtures, each with a merged mixture (Chen et al., section 3).

Here a list of mixtures is an (N, FIELDS, K) array, in which unused modes have weight 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image
from ...kernels.jit import inline, kernel
from .boruvka import COST, FIRST, SECOND, Forest
from .mixture import BACKGROUND_WEIGHT, CHROMA_VARIANCE, FIELDS, LUMA, LUMA_VARIANCE, MODES, WEIGHT

REGION_MODES = 8
"""The most modes in a superpixel's mixture."""

_ZERO, _ONE, _HALF = np.array([0, 1, 0.5], np.float32)
_VARIANCE_FLOOR = np.float32(4)  # Keeps the divergence of two noiseless pixels finite.
_MOMENTS = 7  # Of a region: its mass, and the sums of each channel and of its square.
_SAME_MODE = np.float32(2)  # The squared distance within which two modes become one.
_COST_STEPS = np.float32(1024)  # Edge costs are whole numbers: this many to a nat.
_FINEST = 16  # Pixels to a region, on average, at the first scale. Each further scale doubles it.
_FEWEST_REGIONS = 10  # The paper stops halving their number here.
_COLOUR_SIGMA = 10  # Of equation 22, in CIELAB units.


@dataclass
class Hierarchy:
    """Each pixel's region at each scale, and each region's mixture, rebuilt one tile at a time.
    Until its tile is first built, a pixel is in a region that has no modes."""

    regions: Array = stored("regions")  # (scales, H, W), indices into `mixtures`
    mixtures: Floats = stored("mixtures")  # (R, FIELDS, REGION_MODES)
    next_tile: int = stored("next_tile")
    scratch: Forest = stored("scratch")

    @classmethod
    def empty(cls, shape: tuple[int, ...], scales: int, tiles: int) -> "Hierarchy":
        """For (H, W) images cut into `tiles` x `tiles`, with up to `scales` scales."""
        pixels = -(-shape[0] // tiles) * -(-shape[1] // tiles)
        possible = (shape[0] * shape[1] // (_FINEST * _FEWEST_REGIONS)).bit_length()
        scales = max(1, min(scales, possible))
        room = tiles * tiles * sum(_counts(pixels, scales))
        mixtures = np.zeros((room + 1, FIELDS, REGION_MODES), np.float32)
        return cls(np.full((scales, *shape), room, np.uint32), mixtures, 0, Forest(pixels))

    def rebuild_next_tile(self, modes: Floats, tiles: int) -> None:
        """Build one tile's regions anew from the background modes of the pixels' mixtures."""
        tile = self.next_tile % tiles**2
        self.next_tile = tile + 1
        rows, columns = (
            slice(side * place // tiles, side * (place + 1) // tiles)
            for side, place in zip(self.regions.shape[1:], divmod(tile, tiles), strict=True)
        )
        shape = rows.stop - rows.start, columns.stop - columns.start
        if 0 in shape:
            return
        fields = modes[:, rows, :, columns].swapaxes(1, 2).copy().reshape(FIELDS, MODES, -1)
        fields[WEIGHT] *= fields[WEIGHT] >= BACKGROUND_WEIGHT
        by_pixel = np.asarray(cv2.transpose(fields.reshape(FIELDS * MODES, -1)), np.float32)
        mixtures = by_pixel.reshape(-1, FIELDS, MODES)
        counts = _counts(len(mixtures), len(self.regions))
        joins = join_order(self.scratch, mixtures, shape, counts[-1])
        first = tile * ((len(self.mixtures) - 1) // tiles**2)
        for scale, (labels, merged) in enumerate(cut(joins, mixtures, shape, counts)):
            self.regions[scale, rows, columns] = labels + first
            self.mixtures[first : first + len(merged)] = merged
            first += len(merged)

    def betas(self, background: Image) -> Iterator[tuple[Array, Floats]]:
        """Equation 22 for each scale in turn: the flat indices of the pixels at which the finer
        scale's weight is below 1, and that weight.

        The colours are the superpixels' means over (H, W, 3) `background`, in CIELAB.
        """
        lab = cv2.cvtColor(background * np.float32(1 / 255), cv2.COLOR_BGR2Lab)
        # Each pixel is a region of the finest scale. The regions are nested, so each scale's means
        # follow from the finer one's.
        colours = lab.reshape(-1, 3).T
        areas: Array = np.ones(lab.size // 3)
        finer: Array = np.arange(len(areas))
        for regions in self.regions:
            coarser, parents = regions.ravel().astype(np.intp), np.zeros(len(areas), np.intp)
            parents[finer] = coarser
            sums = np.array([np.bincount(parents, channel * areas) for channel in colours])
            areas = np.bincount(parents, areas)
            means = sums / areas.clip(1)
            squares = np.square(means[:, parents] - colours).sum(axis=0)
            beta = np.exp(squares * (-0.5 / _COLOUR_SIGMA**2)).astype(np.float32).take(finer)
            pixels = np.flatnonzero(beta < 1)
            yield pixels, beta[pixels]
            colours, finer = means, coarser


def _counts(pixels: int, scales: int) -> list[int]:
    return [max(1, pixels // (_FINEST << scale)) for scale in range(scales)]


def join_order(forest: Forest, mixtures: Floats, shape: tuple[int, int], regions: int) -> Array:
    """The IDs of the edges that join a grid of `mixtures` into at most `regions`, in order.

    Each of Borůvka's rounds sets new edge costs, by the symmetric Kullback-Leibler divergence
    between the Gaussians that have the two regions' moments. Within a round, cheap edges lead.
    """
    forest.reset(np.zeros((2, *shape), np.uint8))
    moments = np.zeros((len(mixtures), _MOMENTS), np.float32)
    _add_moments(mixtures, moments)
    rounds = [np.empty(0, np.uint32)]
    while forest.trees > regions:
        _set_edge_costs(forest.edges, moments)
        done = len(forest.joins)
        parents, parts = forest.grow(), moments
        moments = np.zeros((forest.trees, _MOMENTS), np.float32)
        _pool_moments(parts, parents, moments)
        edge_ids, costs = forest.joins[done:].T
        # Sorting costs and places as one number is stable, and several times faster than `argsort`.
        keys = np.sort(costs.astype(np.int64) << 32 | np.arange(len(costs)))
        rounds.append(edge_ids.take(keys & 0xFFFFFFFF))
    return np.concatenate(rounds)


def cut(
    joins: Array, mixtures: Floats, shape: tuple[int, int], counts: list[int]
) -> Iterator[tuple[Array, Floats]]:
    """For each of the falling `counts`, every pixel's region and the regions' mixtures."""
    pixels = len(mixtures)
    labels = np.arange(pixels, dtype=np.uint32)
    for count in counts:
        parents = np.arange(len(mixtures), dtype=np.uint32)
        _apply_joins(joins[pixels - len(mixtures) : pixels - count], shape[1], labels, parents)
        labels = parents.take(labels)
        merged = np.zeros((count, FIELDS, REGION_MODES), np.float32)
        _merge_mixtures(mixtures, parents, merged)
        mixtures = merged
        yield labels.reshape(shape), mixtures


@kernel
def _add_moments(mixtures: Floats, moments: Floats) -> None:
    for i in range(len(mixtures)):
        for k in range(mixtures.shape[2]):
            weight = mixtures[i, WEIGHT, k]
            moments[i, 0] += weight
            for channel in range(3):
                mean = mixtures[i, LUMA + channel, k]
                spread = (
                    _HALF * mixtures[i, CHROMA_VARIANCE, k]
                    if channel
                    else mixtures[i, LUMA_VARIANCE, k]
                )
                moments[i, 1 + channel] += weight * mean
                moments[i, 4 + channel] += weight * (mean * mean + spread)


@kernel
def _pool_moments(moments: Floats, parents: Array, pooled: Floats) -> None:
    for i in range(len(parents)):
        for j in range(_MOMENTS):
            pooled[parents[i], j] += moments[i, j]


@inline
def _gaussian(moments: Floats, region: int, channel: int) -> tuple[float, float]:
    share = _ONE / max(moments[region, 0], np.float32(1e-6))
    mean = moments[region, 1 + channel] * share
    return mean, max(moments[region, 4 + channel] * share - mean * mean, _ZERO) + _VARIANCE_FLOOR


@kernel
def _set_edge_costs(edges: Array, moments: Floats) -> None:
    for edge in range(len(edges)):
        divergence = _ZERO
        for channel in range(3):
            mean, variance = _gaussian(moments, edges[edge, FIRST], channel)
            other_mean, other_variance = _gaussian(moments, edges[edge, SECOND], channel)
            apart = np.square(mean - other_mean) * (variance + other_variance)
            apart += np.square(variance - other_variance)
            divergence += apart / (variance * other_variance)
        edges[edge, COST] = min(_HALF * divergence * _COST_STEPS, np.float32(2**30))


@kernel
def _apply_joins(joins: Array, width: int, labels: Array, link: Array) -> None:
    """Replace each region's own number in `link` by its label once `joins` have merged some."""
    for join in range(len(joins)):
        edge_id = joins[join]
        first, second = labels[edge_id >> 1], labels[(edge_id >> 1) + (width if edge_id & 1 else 1)]
        while link[first] != first:
            link[first] = link[link[first]]
            first = link[first]
        while link[second] != second:
            link[second] = link[link[second]]
            second = link[second]
        link[max(first, second)] = min(first, second)
    count = 0
    for region in range(len(link)):  # Links lead to lower regions, which have their labels already.
        is_root = link[region] == region
        link[region] = count if is_root else link[link[region]]
        count += is_root


@kernel
def _merge_mixtures(parts: Floats, parents: Array, merged: Floats) -> None:
    """Pool each mode with its parent's nearest, or add it if none is near and there is room."""
    for i in range(len(parts)):
        to = parents[i]
        for k in range(parts.shape[2]):
            weight = parts[i, WEIGHT, k]
            if weight == 0:
                continue
            slot, nearest = 0, np.float32(np.inf)
            for j in range(REGION_MODES):
                if merged[to, WEIGHT, j] == 0:
                    slot = j if nearest > _SAME_MODE else slot
                    break
                luma = parts[i, LUMA, k] - merged[to, LUMA, j]
                red = parts[i, LUMA + 1, k] - merged[to, LUMA + 1, j]
                blue = parts[i, LUMA + 2, k] - merged[to, LUMA + 2, j]
                luma_spread = parts[i, LUMA_VARIANCE, k] + merged[to, LUMA_VARIANCE, j]
                chroma_spread = parts[i, CHROMA_VARIANCE, k] + merged[to, CHROMA_VARIANCE, j]
                apart = luma * luma / (luma_spread + _VARIANCE_FLOOR)
                apart += (red * red + blue * blue) / (chroma_spread + _VARIANCE_FLOOR)
                slot, nearest = j if apart < nearest else slot, min(apart, nearest)
            merged[to, WEIGHT, slot] += weight
            share = weight / merged[to, WEIGHT, slot]
            for field in (LUMA_VARIANCE, CHROMA_VARIANCE):
                merged[to, field, slot] += share * (parts[i, field, k] - merged[to, field, slot])
            for channel in range(3):
                shift = parts[i, LUMA + channel, k] - merged[to, LUMA + channel, slot]
                merged[to, LUMA + channel, slot] += share * shift
                field = CHROMA_VARIANCE if channel else LUMA_VARIANCE
                merged[to, field, slot] += share * (_ONE - share) * shift * shift
