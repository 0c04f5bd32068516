"""Finding the homography that takes the background to the frame.

The frame is compared with the background, not with the frame before, so the estimate does not
drift, and a passing object, which the background does not hold, cannot pull it along.

Both images are reduced to their edges, and compared at a few hundred landmarks. An exhaustive
search at a coarse scale finds the shift. Gauss-Newton steps with robust weights then fit all
eight parameters, from coarse to fine (inverse compositional alignment; Baker and Matthews, 2004).

A fixed camera is registered too, from time to time. So only the search is a kernel: the rest is
nearly as fast in NumPy, and the first run need not wait for it to compile.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Image, Mask
from ...kernels.jit import kernel
from ..warping import inverse, translation

_LANDMARKS = 500  # They average out heavy noise, and their costs add up within 16 bits.
_NO_EDGE = 128
_COARSEST_SIDE = 64  # Pixels. The images are halved until their shorter side is at most this.
_EVIDENCE_SIDE = 160  # The fit is judged at this size or less, so that its limits suit any frame.
FAR = 0.25
"""The longest reach, as a share of the shorter side. A larger jump is treated as a cut."""
# Along a road or a fence, many shifts fit alike. The furthest must fit better by this share, or
# by the smaller one for a camera that is known to move, and may change its speed at any time.
_DISTANCE_PENALTY, _MOVING_PENALTY = 0.35, 0.1
_MAX_ERROR = 24.0  # Grey levels. A larger difference is an object, and counts for no more.
_ERROR_SCALE = 8.0  # Grey levels. The difference at which a landmark's weight is halved.
_MAX_STEPS, _CONVERGED = 6, 0.03  # A step that moves the image by fewer pixels is the last.
# The squared gradient, for each landmark, that it takes to move a parameter from its starting
# value. It keeps a view with little texture from being stretched by chance.
_PRIORS = np.diag([0.3, 0.3, 0.1, 0.3, 0.3, 0.1, 0.3, 0.3])
_REGIONS = 5  # The frame is split into this many regions each way, which vote on the motion.
_BEST_REGIONS = 4  # More than one object of ordinary size covers.
_MIN_VOTE_SCORE = 2.5  # Standard errors by which a region must fit one homography better.
_SLACK = 0.2  # Grey levels for each landmark: about what rounding leaves.

_OUTSIDE = 1e6  # The edge value beyond the frame, which leaves a landmark no weight.
_CROSS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # A pixel and its neighbours: x, y.
_VALUE_AND_SLOPES = np.array([[2, 0, 0, 0, 0], [0, -1, 1, 0, 0], [0, 0, 0, -1, 1]], np.float32) / 2


class _Grid(NamedTuple):
    """Where the N landmarks of an image of one size can lie: on a line through each tile, across
    and down in turn. The rows of the other arrays are these M = N x side candidates."""

    lines: Array  # (N, side + 2): the flat indices of each line, and of the pixel beyond each end.
    firsts: Array  # (N,): each line's first candidate.
    crosses: Array  # (M, 5): the flat indices of `_CROSS`.
    points: Floats  # (M, 3): u, v and 1, which are from -1 to 1 along the longer side.
    unrelated: Array  # (M,): the flat index of a pixel far away.
    regions: Floats  # (N, _REGIONS**2): 1 for the region that holds the tile.
    to_pixels: Array  # (3, 3), from `points` to pixels.
    to_points: Array


class _Landmarks(NamedTuple):
    """The steepest candidate on each line of `grid`, in the background's edges."""

    grid: _Grid
    chosen: Array  # (N,)
    points: Floats  # (1, N, 2)
    values: Floats  # (N,)
    slopes: Floats  # (9, N): how each value changes with each entry of a homography of points.

    @classmethod
    def of(cls, edges: Mask) -> Self:
        grid = _grid(*edges.shape)
        lines = edges.take(grid.lines).astype(np.int16)
        chosen = grid.firsts + np.abs(lines[:, 2:] - lines[:, :-2]).argmax(axis=1)
        values, across, down = _VALUE_AND_SLOPES @ edges.take(grid.crosses.take(chosen, axis=0)).T
        points = grid.points.take(chosen, axis=0).T.copy()
        inwards = -(across * points[0] + down * points[1])
        slopes = np.array([across, down, inwards])[:, None] * points
        return cls(
            grid, chosen, cv2.merge([points[:1], points[1:2]]), values, slopes.reshape(9, -1)
        )

    def errors(self, seen: Floats, homography: Array) -> Floats:
        """(N,): each value less that of (H, W) `seen` where `homography` takes the point."""
        places = cv2.perspectiveTransform(self.points, homography)
        there = cv2.remap(seen, places, None, cv2.INTER_LINEAR, borderValue=(_OUTSIDE,))
        return np.asarray(self.values - there[0])


@dataclass(frozen=True)
class Registration:
    """The best homography, and the evidence for it from each region of the frame."""

    homography: Array
    """(3, 3), from the background's pixels to the frame's."""
    errors: Array
    """The summed differences of the landmarks."""
    chance_errors: Array
    """The same at unrelated positions."""
    gains: Array
    """By how much a camera at rest would have larger errors."""
    clear_gains: Array
    """The least gain, or loss, that is more than chance."""

    @cached_property
    def error(self) -> float:
        """The landmarks' difference, as a share of that at unrelated positions."""
        return float(self.errors.sum() / self.chance_errors.sum())

    @property
    def error_at_rest(self) -> float:
        """The same for a camera that has not moved."""
        return float((self.errors + self.gains).sum() / self.chance_errors.sum())

    @property
    def best_error(self) -> float:
        """The `error` of the regions that fit best. It is low if any of the scene is rigid."""
        return float(np.sort(self.errors / self.chance_errors)[_BEST_REGIONS - 1])

    @property
    def moved(self) -> float:
        """The share of the regions that fit `homography` clearly better than a camera at rest."""
        return int(np.count_nonzero(self.gains > self.clear_gains)) / _REGIONS**2

    @property
    def best_moved_error(self) -> float:
        """The same as `best_error`, among those regions."""
        ratios = np.where(self.gains > self.clear_gains, self.errors / self.chance_errors, 1)
        return float(np.sort(ratios)[_BEST_REGIONS - 1])

    @property
    def stayed(self) -> float:
        """The share of the regions that fit it clearly worse."""
        return int(np.count_nonzero(self.gains < -self.clear_gains)) / _REGIONS**2


def register(
    image: Image, background: Image, guess: Array, is_moving: bool = False, reach: float = FAR
) -> Registration:
    """Align two (H, W, 3) images, starting from the (3, 3) homography `guess`.

    For a `reach` short of `FAR`, the coarsest level is left out, which halves the time.
    """
    coarsest_side = _COARSEST_SIDE * (1 + (reach < FAR))
    levels = [[cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (image, background)]]
    while min(levels[-1][0].shape) > coarsest_side:
        levels.append([cv2.pyrDown(grey) for grey in levels[-1]])
    gain = (cv2.mean(levels[-1][1])[0] + 1) / (cv2.mean(levels[-1][0])[0] + 1)

    homography = guess
    for level, greys in reversed(list(enumerate(levels))):
        edges, landmarks = _edges(greys[0], gain), _Landmarks.of(_edges(greys[1], 1))
        scale = _scale(level)
        # The outermost pixels are smoothed with their own mirror image, and would bias the fit.
        seen = np.full(edges.shape, _OUTSIDE, np.float32)
        seen[1:-1, 1:-1] = edges[1:-1, 1:-1]
        fit = (homography * scale) @ landmarks.grid.to_pixels  # From the landmarks' points.
        if level == len(levels) - 1:
            penalty = _MOVING_PENALTY if is_moving else _DISTANCE_PENALTY
            fit = translation(*_search(edges, landmarks, fit, reach, penalty)) @ fit
        fit = _refined(seen, landmarks, fit)
        if min(seen.shape) <= _EVIDENCE_SIDE:
            judged = seen, landmarks, fit
        homography = fit @ landmarks.grid.to_points / scale
    return Registration(homography, *_evidence(*judged))


def evidence_grey(image: Image) -> tuple[Array, Array]:
    """(H, W, 3) `image` in grey at the size at which fits are judged, and its `_scale`."""
    grey, level = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0
    while min(grey.shape) > _EVIDENCE_SIDE:
        grey, level = cv2.pyrDown(grey), level + 1
    return grey, _scale(level)


@cache
def _scale(level: int) -> Array:
    """The factor on each entry of a homography, for images that were halved `level` times."""
    return np.array([[1, 1, 2.0**-level], [1, 1, 2.0**-level], [2**level, 2**level, 1]])


def graininess(image: Image) -> float:
    """The finest detail of `image` over its edges: about 0.5 if it is clean, and 2 for noise."""
    grey, _ = evidence_grey(image)
    grain = cv2.norm(grey, cv2.GaussianBlur(grey, (3, 3), 0), cv2.NORM_L1)
    return grain / (cv2.norm(_edges(grey, 1), np.full_like(grey, _NO_EDGE), cv2.NORM_L1) + 1)


def _edges(grey: Array, gain: float) -> Mask:
    """Brightness less its local mean: on a smooth slope, more light would look like a shift."""
    fine, coarse = cv2.GaussianBlur(grey, (3, 3), 0), cv2.blur(grey, (11, 11))
    return np.asarray(cv2.addWeighted(fine, gain, coarse, -gain, _NO_EDGE), np.uint8)


@lru_cache(maxsize=32)
def _grid(height: int, width: int) -> _Grid:
    side = max(2, round(math.sqrt(height * width / _LANDMARKS)))
    row, column = np.indices(((height - 2) // side, (width - 2) // side)).reshape(2, -1, 1)
    is_down, along, middle = (row + column) % 2, np.arange(side + 2), side // 2 + 1
    y = row * side + np.where(is_down, along, middle)
    x = column * side + np.where(is_down, middle, along)
    region = y[:, middle] * _REGIONS // height * _REGIONS + x[:, middle] * _REGIONS // width
    lines, y, x = y * width + x, y[:, 1:-1].ravel(), x[:, 1:-1].ravel()
    radius = max(height, width) / 2
    to_pixels = np.array([[radius, 0, width / 2], [0, radius, height / 2], [0, 0, 1]])
    to_points = inverse(to_pixels)
    return _Grid(
        lines=lines,
        firsts=np.arange(len(lines)) * side,
        crosses=(y * width + x)[:, None] + _CROSS @ (1, width),
        points=(np.column_stack([x, y, np.ones_like(x)]) @ to_points.T).astype(np.float32),
        unrelated=(1 + (y + height // 7) % (height - 2)) * width
        + 1
        + (x + width // 7) % (width - 2),
        regions=np.eye(_REGIONS**2, dtype=np.float32)[region],
        to_pixels=to_pixels,
        to_points=to_points,
    )


def _search(
    seen: Mask, landmarks: _Landmarks, fit: Array, reach: float, penalty: float
) -> tuple[int, int]:
    """The whole shift, x and y, that fits best after `fit`, within `reach` of the shorter side."""
    radius = max(round(reach * min(seen.shape)), 1)
    side = 2 * radius + 1
    # Rows are searched in whole vectors of 32 bytes. Outside the frame, there are no edges.
    costs = np.zeros((side, -(-side // 32) * 32), np.uint16)
    margins = radius, radius, radius, costs.shape[1]
    padded = cv2.copyMakeBorder(seen, *margins, cv2.BORDER_CONSTANT, value=(_NO_EDGE,))
    places = cv2.perspectiveTransform(landmarks.points, fit)[0]
    _add_costs(padded, seen.shape, places, landmarks.values, costs)
    penalised = (costs[:, :side] + 1) * _penalties(radius, penalty)
    down, across = divmod(int(penalised.argmin()), side)
    return across - radius, down - radius


@cache
def _penalties(radius: int, penalty: float) -> Array:
    distances = np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1])
    return np.asarray(1 + penalty * distances / radius)


@kernel
def _add_costs(
    padded: Array, shape: tuple[int, ...], places: Array, values: Floats, costs: Array
) -> None:
    for i in range(len(values)):
        x, y, value = places[i, 0], places[i, 1], np.uint8(values[i])
        if (x >= 0) & (y >= 0) & (x < shape[1] - 1) & (y < shape[0] - 1):
            top, left = np.intp(y + 0.5), np.intp(x + 0.5)
            for row in range(costs.shape[0]):
                for column in range(costs.shape[1]):
                    other = padded[np.uintp(top + row), np.uintp(left + column)]
                    error = np.uint8(np.maximum(other, value) - np.minimum(other, value))
                    costs[row, column] += np.minimum(error, np.uint8(_MAX_ERROR))


def _refined(seen: Floats, landmarks: _Landmarks, fit: Array) -> Array:
    """`fit` after Gauss-Newton steps with Cauchy weights. Steps are in pixels at the border."""
    # A homography's last entry is fixed. The errors take its row, so that one product gives both
    # sides of the normal equations. The weights and the priors are both over the squared scale.
    terms, radius = landmarks.slopes.copy(), max(seen.shape) / 2
    priors = _PRIORS * ((len(landmarks.values) + 1) / _ERROR_SCALE**2)
    total, step = np.zeros((8, 1)), np.zeros((9, 1))
    for _ in range(_MAX_STEPS):
        terms[8] = errors = landmarks.errors(seen, fit)
        sums = (terms[:8] / (errors * errors + _ERROR_SCALE**2)) @ terms.T
        cv2.solve(sums[:, :8] + priors, sums[:, 8:] - priors @ total, step[:8], cv2.DECOMP_CHOLESKY)
        total += step[:8]
        fit = fit + fit @ step.reshape(3, 3) / radius
        if cv2.norm(step, cv2.NORM_INF) < _CONVERGED:
            break
    return fit


def _evidence(seen: Floats, landmarks: _Landmarks, fit: Array) -> tuple[Array, ...]:
    """The fields of a `Registration` that follow the homography."""
    grid, chosen, errors = landmarks.grid, landmarks.chosen, landmarks.errors(seen, fit)
    others = landmarks.values - seen.take([grid.crosses[chosen, 0], grid.unrelated[chosen]])
    is_inside = errors > -256
    fitted, at_rest, unrelated = np.minimum(np.abs([errors, *others]), _MAX_ERROR) * is_inside
    gain = at_rest - fitted
    terms = np.array([is_inside, fitted, unrelated, gain, gain * gain])
    counts, fitted, unrelated, gains, squares = terms @ grid.regions
    # One grey level of variance for each landmark stands for rounding.
    deviations = np.sqrt(squares - gains * gains / np.maximum(counts, 1) + counts + 1)
    # A little is added to both sides of each ratio, so that no texture means no fit.
    slack = (_SLACK * len(errors) + 1) / _REGIONS**2
    return fitted + slack, unrelated + slack, gains, _MIN_VOTE_SCORE * deviations
