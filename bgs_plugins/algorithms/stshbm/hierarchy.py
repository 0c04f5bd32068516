"""A frame's superpixel hierarchy, kept up to date one tile at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image
from .boruvka import Forest
from .mixture import BACKGROUND_WEIGHT, FIELDS, MODES, WEIGHT
from .superpixels import REGION_MODES, cut, join_order

_FINEST = 16  # Pixels to a region, on average, at the first scale. Each further scale doubles it.
_FEWEST_REGIONS = 10  # The paper stops halving their number here.
_COLOUR_SIGMA = 10  # Of equation 22, in CIELAB units.


@dataclass
class Hierarchy:
    """Each pixel's region at each scale, and each region's mixture. Until its tile is first
    built, a pixel is in a region that has no modes."""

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
