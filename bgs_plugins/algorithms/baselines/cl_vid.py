"""CL-VID (2018): competitive learning of a few colour prototypes for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...contract.model_file import stored
from ...kernels.arrays import Array, Floats, Image, Mask, mask_of
from ...kernels.jit import kernel
from ...kernels.threads import in_bands
from ...subtractor import Learning, Parameter, Subtractor
from .baseline import as_rows, split_row, squared_distance
from .self_organizing import SelfOrganizingSubtractor, clean_up, count_in_window, winning_colours

_PROTOTYPES = 6
_START_DEVIATION = 0.001 * 255  # Noise that sets the prototypes apart, so that they compete.
_COMMON_RATE = 0.002  # Of the winner's own rate: at this, every prototype follows the pixel.
_WINDOW, _MAJORITY = 5, 13
_OCTAGON = np.array(
    [[abs(dx) + abs(dy) <= 6 for dx in range(-4, 5)] for dy in range(-4, 5)], np.uint8
)


@dataclass
class Prototypes:
    """The colour prototypes of all pixels."""

    colours: Floats = stored("colours")  # (H, K, 3, W), from 0 to 255.
    winners: Array = stored("winners")  # (H, W): the last prototype that matched.

    @classmethod
    def around(cls, image: Array) -> Self:
        """Prototypes that differ only slightly from (H, W, 3) `image`."""
        height, width = image.shape[:2]
        rng = np.random.default_rng(0)
        colours = rng.standard_normal((height, _PROTOTYPES, 3, width), np.float32)
        colours *= _START_DEVIATION
        colours += image.transpose(0, 2, 1)[:, None]
        return cls(colours, np.zeros((height, width), np.uint8))

    def background(self) -> Image:
        return winning_colours(self.colours, self.winners)

    def rescale(self, gain: float, offset: float) -> None:
        self.colours *= gain
        self.colours += offset


class _CompetitionRules(NamedTuple):
    threshold: np.float32  # A squared distance, in grey levels.
    winner_rate: np.float32
    loser_rate: np.float32
    selective: bool


class CLVID(SelfOrganizingSubtractor[Prototypes]):
    """Competitive learning of six colour prototypes a pixel (CL-VID), as in its authors' code."""

    name = "cl_vid"
    history = Subtractor.history.with_default(20)
    threshold = Parameter(
        0.01, "The squared distance of foreground, with colours from 0 to 1", low=1e-6, high=3
    )
    selective = Parameter(True, "Learn only background pixels, as in the published comparison")

    def _untrained(self, image: Image) -> Prototypes:
        return Prototypes.around(image)

    def _trained(self, frames: Sequence[Image], length: float) -> Prototypes:
        rows = zip(*frames, strict=True)  # Row by row, the median needs no copy of all frames.
        return Prototypes.around(np.stack([np.median(row, axis=0) for row in rows]))

    def _detect(self, network: Prototypes, image: Image, learning: Learning) -> tuple[Mask, Floats]:
        rules = _CompetitionRules(
            threshold=np.float32(self.threshold * learning.sensitivity * 255**2),
            winner_rate=np.float32(min(learning.rate * (1 + _COMMON_RATE), 1)),
            loser_rate=np.float32(learning.rate * _COMMON_RATE),
            selective=self.selective and learning.automatic,  # A caller's rate reaches objects too.
        )
        distance = np.empty(image.shape[:2], np.float32)
        rows, model = as_rows(image), (network.colours, network.winners)
        in_bands(_compete, image.shape, *model, rows, learning.held, rules, distance)
        is_background = mask_of(distance < rules.threshold)
        # A frame that is too thin for a majority must not be all foreground.
        majority = min(_MAJORITY, is_background[:_WINDOW, :_WINDOW].size)
        mask = mask_of(count_in_window(is_background, _WINDOW) < majority)
        mask = clean_up(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _OCTAGON))
        return mask, distance / (distance + rules.threshold)


@kernel
def _compete(
    top: int,
    bottom: int,
    colours: Floats,
    winners: Array,
    rows: Array,
    held: Mask,
    rules: _CompetitionRules,
    distance: Floats,
) -> None:
    """Fill `distance` with the squared distance to the nearest prototype, and learn."""
    width = held.shape[1]
    pixel, winner = np.empty((3, width), np.float32), np.zeros(width, np.int32)
    learns = np.empty(width, np.float32)
    for y in range(top, bottom):
        prototypes, nearest = colours[y], distance[y]
        split_row(rows[y], pixel)
        for k in range(_PROTOTYPES):
            prototype = prototypes[k]
            for x in range(width):
                square, best, so_far = squared_distance(pixel, prototype, x), nearest[x], winner[x]
                wins = (k == 0) | (square < best)
                nearest[x], winner[x] = square if wins else best, np.int32(k) if wins else so_far
        for x in range(width):
            matches = nearest[x] < rules.threshold
            may_learn = (held[y, x] == 0) & (rules.winner_rate > 0)
            learns[x] = np.float32(may_learn & (matches | (not rules.selective)))
            winners[y, x] = winner[x] if may_learn & matches else winners[y, x]
        for k in range(_PROTOTYPES):
            for channel in range(3):
                for x in range(width):
                    rate = learns[x] * (rules.winner_rate if winner[x] == k else rules.loser_rate)
                    error = pixel[channel, x] - prototypes[k, channel, x]
                    prototypes[k, channel, x] += rate * error
