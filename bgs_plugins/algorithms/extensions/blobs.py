"""Connected foreground regions: morphological clean-up, the ghost test, and blob validation."""

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Indices, Mask, mask_of
from ...kernels.jit import inline, kernel

# Edges of less contrast than this, in grey levels summed over the channels, count for little.
_FAINT_EDGE = np.float32(12)
# Two points on each side of an outline. The image's edge may be a pixel away from it.
_SAMPLE_OFFSETS = np.array([-3, -1, 2, 4])
# Blobs are validated up to this many pixels. A larger one may be an object and its ghost.
_SMALL_BLOB = 1600
# The outline score that a small blob needs on static background, and that a speck needs on dynamic
# background, where a branch against the sky has a real edge. Strong evidence makes up for some.
_MIN_STATIC_SCORE, _MIN_DYNAMIC_SCORE = 0.1, 0.8
_EVIDENCE_WEIGHT = 0.5
SETTLING_FRAMES = 75
"""Background dynamics take this many frames to learn."""
# Until then, this many blobs below this score are the sign of them.
_MANY_BLOBS, _UNCLEAR_SCORE = 3, 0.4
# A ghost is still: it differs from the frame before by less than this share of its difference from
# the background, on average over this window.
_STILL_SHARE, _STILL_WINDOW = 0.3, (5, 5)
# The still part of a blob is a ghost below this score, if its share of the blob's outline is this
# many times the root of its area. The plain inside of a moving object has less.
_MAX_PART_SCORE, _MIN_PART_OUTLINE = -0.1, 3


class LabelledBlobs:
    """The blobs of one frame's (H, W) mask, at 1 / `factor` of the working size.

    They are kept as their `pixels`' flat indices and `labels`, and an outline score for each label.
    """

    def __init__(self, shape: tuple[int, ...], factor: int = 1) -> None:
        self._plane, self._pixel_area = np.zeros(shape, np.int32), factor * factor
        self.accept(np.zeros(shape, np.uint8))

    def accept(self, mask: Mask) -> None:
        """Take all of `mask` for one certain object."""
        self.pixels = _flat_indices(mask)
        self.labels: Array = np.ones_like(self.pixels)
        self.scores: Floats = np.ones(2, np.float32)

    def score(self, mask: Mask, image: Array, background: Array, ghosts: Mask | None) -> None:
        """Label the blobs of `mask`, and give them their `outline_scores`.

        Known `ghosts` are taken out of `mask`, and get a label of their own.
        """
        self.pixels = _flat_indices(mask)
        if ghosts is not None:
            mask &= ~ghosts
        self.scores = outline_scores(mask, image, background, self._plane)
        self.scores[0] = -1  # Of `pixels`, only the ghosts have label 0.
        self.labels = self._plane.take(self.pixels).astype(np.intp)

    def paint(self, values: Array) -> Mask:
        """An (H, W) plane with each label's 8-bit value, and 0 outside the blobs."""
        plane = np.zeros(self._plane.shape, np.uint8)
        plane.ravel()[self.pixels] = values.take(self.labels)
        return plane

    def drop_unclear(self, mask: Mask, evidence: Floats, static: Mask, leaf_area: int) -> None:
        """Take out of `mask` the small blobs that are no clear objects: leaves, water, patches of
        light and ghosts. They keep their labels, so that they are learnt.

        A new model does not know yet what is `static`. If there are many unclear blobs, those of up
        to `leaf_area` pixels then need a clear outline whatever their `evidence`.
        """
        scores, count = self.scores, len(self.scores)
        if min(scores[1:].tolist(), default=1) >= _MIN_DYNAMIC_SCORE:
            return
        sizes = np.maximum(np.bincount(self.labels, minlength=count), 1)
        dynamic, strength = (
            np.bincount(self.labels, values, count) / sizes
            for values in (static.take(self.pixels) == 0, evidence.take(self.pixels))
        )
        smallness = 1 - sizes * (self._pixel_area / _SMALL_BLOB)
        needed = (_MIN_DYNAMIC_SCORE - _MIN_STATIC_SCORE) * dynamic * smallness
        needed += _MIN_STATIC_SCORE - _EVIDENCE_WEIGHT * strength
        is_dropped = (smallness >= 0) & (scores < needed)
        if leaf_area and np.count_nonzero(scores[1:] < _UNCLEAR_SCORE) >= _MANY_BLOBS:
            is_dropped |= (scores < 1) & (sizes * self._pixel_area <= leaf_area)
        mask.ravel()[self.pixels[is_dropped[self.labels]]] = 0
        np.minimum(scores, 0, out=scores, where=is_dropped)


def _flat_indices(mask: Mask) -> Array:
    return np.flatnonzero(mask != 0)  # Booleans are searched several times faster than bytes.


def attached_ghosts(
    mask: Mask, young: Mask, image: Array, background: Array, previous: Array
) -> Mask | None:
    """The ghosts in (H, W) `mask`, if any, even those that still touch the objects that left them.

    They are sought where the (C, H, W) `background` is `young`, and so may show an object. Of the
    parts of blobs that are still since the (H, W) `previous` brightness, they fail the ghost test.
    """
    if not cv2.countNonZero(still := mask & young):
        return None
    motion, difference = (
        cv2.blur(cv2.absdiff(image[0], each), _STILL_WINDOW) for each in (previous, background[0])
    )
    still &= mask_of(motion < cv2.convertScaleAbs(difference, alpha=_STILL_SHARE))
    parts = np.empty(mask.shape, np.int32)
    scores, lengths = _score_outlines(mask, still, image, background, parts)
    areas = np.bincount(parts[still != 0], minlength=len(scores))
    is_ghost = (scores < _MAX_PART_SCORE) & (lengths > _MIN_PART_OUTLINE * np.sqrt(areas))
    return mask_of(is_ghost[parts]) & still if is_ghost[1:].any() else None


def clean_up(mask: Mask, allowed: Mask, size: int) -> Mask:
    """Remove specks from (H, W) `mask`, close gaps of about `size` (odd) pixels, and fill holes.

    Pixels outside `allowed` are certain background, such as the gap between two people.
    """
    _, top, _, tall = cv2.boundingRect(mask)
    rows = slice(max(top - size, 0), top + tall + size)  # OpenCV is no faster on narrower images.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    closed: Array = cv2.morphologyEx(cv2.medianBlur(mask[rows], size), cv2.MORPH_CLOSE, disc)
    outside: Array = cv2.copyMakeBorder(closed, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    cv2.floodFill(outside, None, (0, 0), (255,))
    closed |= ~outside[1:-1, 1:-1]
    result = np.zeros_like(mask)
    result[rows] = cv2.medianBlur(closed & allowed[rows], 3)
    return result


def outline_scores(mask: Mask, image: Array, background: Array, labels: Indices) -> Floats:
    """The ghost test. Label the blobs of `mask` in (H, W) `labels`, and score each label.

    Along an object's outline, (C, H, W) `image` changes in colour or in roughness, and the score
    is up to 2. Along a ghost's, `background` does, and the score is down to -2. A patch of light
    or of swaying leaves scores about 0.
    """
    return _score_outlines(mask, mask, image, background, labels)[0]


def _score_outlines(
    mask: Mask, parts: Mask, image: Array, background: Array, labels: Indices
) -> tuple[Floats, Floats]:
    """Label `parts` in `labels`. Return each one's score, and its length of `mask`'s outline."""
    sums = np.zeros((cv2.connectedComponents(parts, labels)[0], 6), np.float32)
    flat = mask.ravel()
    for down, step in enumerate((1, mask.shape[1])):
        (crossings,) = (flat[step:] != flat[:-step]).nonzero()
        _sum_along_outline(crossings, down, labels, image, background, mask, sums)
    means = sums[:, 1:] / np.maximum(sums[:, :1], 1)
    inside, outside = means[:, 1:3], means[:, 3:5]
    new, old = (np.abs(inside - outside) / (inside + outside + _FAINT_EDGE)).T
    return means[:, 0] + new - old, sums[:, 0]


@kernel
def _sum_along_outline(
    crossings: Array,
    down: int,
    labels: Indices,
    image: Array,
    background: Array,
    mask: Mask,
    sums: Floats,
) -> None:
    """Add to each blob's row of `sums` its outline's length; the edge score; the roughness inside,
    of the image and of the background; and the same outside.

    `crossings` are the flat indices of the pixels that differ from the next one across or `down`.
    """
    (height, width), across = mask.shape, 1 - down
    for i in range(len(crossings)):
        y, x = divmod(np.uint32(crossings[i]), np.uint32(width))
        if x + across == width:  # The next pixel begins another row.
            continue
        blob = np.uintp(max(labels[y, x], labels[np.uintp(y + down), np.uintp(x + across)]))
        for pair in range(3):  # Before the outline, across it, and after it.
            y0, y1 = _sample(y, down, pair, height), _sample(y, down, pair + 1, height)
            x0, x1 = _sample(x, across, pair, width), _sample(x, across, pair + 1, width)
            new = old = np.intp(0)
            for c in range(len(image)):
                new += abs(np.intp(image[c, y0, x0]) - np.intp(image[c, y1, x1]))
                old += abs(np.intp(background[c, y0, x0]) - np.intp(background[c, y1, x1]))
            if pair == 1:
                sums[blob, 0] += 1
                sums[blob, 1] += np.float32(new - old) / (np.float32(new + old) + _FAINT_EDGE)
            else:
                column = np.uintp(2 if (pair == 0) == (mask[y, x] != 0) else 4)
                sums[blob, column] += new
                sums[blob, column + np.uintp(1)] += old


@inline
def _sample(start: np.uint32, step: int, point: int, length: int) -> np.uintp:
    return np.uintp(min(max(start + step * _SAMPLE_OFFSETS[point], 0), length - 1))
