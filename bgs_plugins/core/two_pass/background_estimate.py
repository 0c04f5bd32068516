"""The background of a recording's first frame, from samples of the whole recording.

The estimate is a median over the samples in which each neighbourhood moves least, as in LaBGen
(Laugraud, Piérard and Van Droogenbroeck). Where the estimate still holds a resting object, or
shows a later state of the scene, a comparison of outlines corrects it.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from ...kernels.arrays import Array, Floats, Image, Mask, mask_of

_THUMBNAIL, _PATCHES = (64, 48), (16, 12)  # Small enough to average noise and ripples away.
_MAX_GAIN = 10  # Beyond this change of exposure, a sample is mostly noise or clipped.
_MAX_LINEAR_LOG_GAIN = 0.3  # A larger one also shows the camera's black level and tone curve.
_CLIPPED, _QUANTILES = 248, np.linspace(0.01, 0.99, 12)
# Squared gradients of a thumbnail: plain walls stay below the first, heavy noise below the second.
_MIN_TEXTURE, _MIN_CHANGE = 20, 50
_SAME_CORRELATION, _CHANGED_CORRELATION = 0.9, 0.5  # Unrelated patches seldom reach the first.
# A pan changes over half of the patches. So may a crowd, but it leaves some exactly as they were.
_MAX_CHANGED_FRACTION, _MIN_SAME_FRACTION = 0.45, 0.15

_MOTION_SIDE = 320  # Motion is measured with the longer side reduced to this.
_MOTION_WINDOW = 1 / 16  # Of the longer side: wide enough to reach an object's moving edges.
_STILL_FRACTION = 1 / 5  # The median is over this many of the samples.
# Light drifts, so each doubling of the time beyond this counts as one grey level more of motion.
_DRIFT_FRAMES = 150

_CANDIDATES = 6  # A resting object is removed if it is away for most of a sixth of the recording.
# Compression, noise and ripples stay below so many grey levels, plus so many median differences.
_MIN_DIFFERENCE, _NOISE_FACTOR = 6, 4
_NO_UPDATE_FACTOR = 2  # Lower, since to learn an object does more harm than to skip a ripple.
_MAX_MOVING_FRACTION = 0.15  # Passers-by may disturb this much of the uncovered ground.
_WEAK_EDGE = 10  # Grey levels. Edges below this are largely noise, and their votes count little.
_MIN_MEAN_VOTE = 0.05  # A person's outline gets this even in front of clutter.
_MIN_LIGHTING_CORRELATION = 0.6  # Of gradients: light keeps their directions, and objects do not.
_SQUARE_3, _SQUARE_5 = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)


def estimate_background(
    opening: Sequence[Image], whole: Sequence[Image], length: int
) -> Image | None:
    """The (H, W, 3) background of `opening[0]`, or `None` if the camera moves from the start.

    `opening` and `whole` are samples, in order, of the first frames and of all `length`. To save
    memory, their exposure is changed in place.
    """
    near, far = match_exposures(opening, opening[0]), match_exposures(whole, opening[0])
    # After jitter or a passing crowd the view comes back, which it does not in a pan.
    if len(near) < len(opening) and not _comes_back(near) and not _comes_back(far):
        return None
    early, spread = list(near.values()), list(far.values())
    times = np.array(list(far)) * length / max(len(whole), 1)
    later = map(np.add, _motion(spread), np.log2(1 + times / _DRIFT_FRAMES, dtype=np.float32))
    background = _stillest_median([*early, *spread], np.stack([*_motion(early), *later]))
    group = max(len(spread) // _CANDIDATES, 1)
    for start in range(len(spread) % group, len(spread), group):
        _remove_resting_objects(background, spread[start : start + group])
    # What arrived later, and any later lighting, gives way to the first frame.
    labels, is_object, is_lighting = _differing_regions(background, opening[0])
    _copy_regions(opening[0], background, labels, is_object | is_lighting)
    return background


def obvious_objects(image: Image, background: Image) -> Mask:
    """(H, W): where `image` differs from `background` in more than specks and thin lines."""
    differs = _stands_out(_difference(image, background), _NO_UPDATE_FACTOR)
    objects = cv2.morphologyEx(differs, cv2.MORPH_OPEN, _SQUARE_5)
    return np.asarray(cv2.dilate(objects, _SQUARE_5))


def median(images: Sequence[Image]) -> Image:
    """Each value's median over `images`; of an even number, the upper one."""
    # Bubbling the smallest values out, an image at a time, is much faster than `np.median`.
    rest = list(images)
    for _ in range(len(images) // 2 + 1):
        smallest = rest.pop()
        for index, image in enumerate(rest):
            smallest, rest[index] = np.minimum(smallest, image), np.maximum(smallest, image)
    return smallest


def _thumbnail(image: Image) -> Floats:
    return np.asarray(cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32)


def match_exposures(samples: Sequence[Image], first: Image) -> dict[int, Image]:
    """By index, the samples that show the view of `first`, brought to its exposure in place."""
    kept: dict[int, Array] = {}
    target = _thumbnail(first)
    for index, sample in enumerate(samples):
        thumbnail = _thumbnail(sample)
        gain = np.median((target + 1) / (thumbnail + 1), axis=(0, 1))
        is_well_exposed = gain.min() > 1 / _MAX_GAIN and gain.max() < _MAX_GAIN
        if is_well_exposed and _is_same_view(target, thumbnail * gain):
            is_slight = np.abs(np.log(gain)).max() < _MAX_LINEAR_LOG_GAIN
            kept[index] = (
                cv2.transform(sample, np.diag(gain), sample)
                if is_slight
                else _match_tones(sample, first, _tone_curves(thumbnail, target, gain))
            )
    return kept


def _match_tones(sample: Image, first: Image, curves: Array) -> Array:
    """Apply `curves` in place. A clipped value is only a lower limit, and `first` may show more."""
    clipped = mask_of(sample > _CLIPPED)
    fits = (
        _difference(cv2.max(cv2.LUT(sample, curves, sample), first & clipped), first) < _WEAK_EDGE
    )
    return cv2.copyTo(first, clipped & mask_of(fits)[..., None], sample)


def _tone_curves(thumbnail: Floats, target: Floats, gain: Array) -> Array:
    """(256, 1, 3): the table that matches the histograms of the cells that `gain` suits."""
    errors = np.abs(thumbnail * gain - target).max(axis=2) / (target.max(axis=2) + _WEAK_EDGE)
    is_ground = errors <= _NOISE_FACTOR * np.median(errors)
    old, new = (np.quantile(each[is_ground], _QUANTILES, axis=0) for each in (thumbnail, target))
    old[old > _CLIPPED] = 256  # White then maps to the darkest ground that was clipped.
    levels = np.arange(256)
    beyond = (levels[:, None] - levels[:, None].clip(old[0], old[-1])) * gain
    within = np.column_stack([np.interp(levels, old[:, c], new[:, c]) for c in range(3)])
    return np.asarray(np.rint(within + beyond).clip(0, 255).astype(np.uint8)[:, None])


def _comes_back(kept: dict[int, Image]) -> bool:
    return max(kept, default=-1) >= len(kept)


def _is_same_view(one: Floats, other: Floats) -> bool:
    """Whether enough patches of two thumbnails have the same gradients."""

    def energy(vectors: Array) -> Array:
        squares = np.square(vectors).sum(axis=2)
        return np.asarray(cv2.resize(squares, _PATCHES, interpolation=cv2.INTER_AREA))

    a, b = _gradients(one), _gradients(other)
    difference, total = energy(a - b), energy(a) + energy(b)
    correlation = 1 - difference / np.maximum(total, 1)
    same = (correlation > _SAME_CORRELATION) & (total > _MIN_TEXTURE)
    changed = (correlation < _CHANGED_CORRELATION) & (difference > _MIN_CHANGE)
    return bool(changed.mean() < _MAX_CHANGED_FRACTION or same.mean() > _MIN_SAME_FRACTION)


def _gradients(image: Array) -> Array:
    """(H, W, 2): the gradient of the brightness, in grey levels a pixel."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.asarray(
        cv2.merge([cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)])
    )


def _difference(one: Array, other: Array) -> Array:
    """(H, W): the largest difference over the channels."""
    blue, green, red = cv2.split(cv2.absdiff(one, other))
    return np.asarray(cv2.max(cv2.max(blue, green), red))


def _motion(samples: Sequence[Image]) -> list[Array]:
    """For each sample, a small map of how much it differs from the samples on either side."""
    if not samples:
        return []
    height, width = samples[0].shape[:2]
    scale = min(_MOTION_SIDE / max(height, width), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    window = int(max(size) * _MOTION_WINDOW) | 1
    small = [cv2.resize(sample, size, interpolation=cv2.INTER_AREA) for sample in samples]
    steps = [
        cv2.boxFilter(_difference(*pair), cv2.CV_32F, (window, window)) for pair in pairwise(small)
    ] or [np.full(size[::-1], 255, np.float32)]
    return [np.maximum(*pair) for pair in pairwise([steps[0], *steps, steps[-1]])][: len(samples)]


def _stillest_median(samples: Sequence[Image], motion: Array) -> Image:
    """Each pixel's median over the samples with the least (N, h, w) `motion` there."""
    count = min(max(int(len(samples) * _STILL_FRACTION) | 1, 3), len(samples))
    size = samples[0].shape[1::-1]
    stillest = []
    for indices in np.argsort(motion, axis=0, kind="stable")[:count].astype(np.uint8):
        chosen = cv2.resize(indices, size, interpolation=cv2.INTER_NEAREST)
        stillest.append(np.empty_like(samples[0]))
        for index in np.unique(indices):
            cv2.copyTo(samples[index], mask_of(chosen == index), stillest[-1])
    return median(stillest)


def _stands_out(difference: Array, factor: int = _NOISE_FACTOR) -> Mask:
    """Where (H, W) `difference` is clearly larger than at a typical pixel."""
    typical = np.median(difference[::4, ::4])
    return mask_of(difference > _MIN_DIFFERENCE + factor * typical)


def _differing_regions(background: Image, other: Image) -> tuple[Array, Array, Array]:
    """Label the regions in which two images differ, from 1. Return the (H, W) labels, and for each
    region whether it is an object in `background`, and whether only its lighting differs.

    Stillness cannot tell an object at rest from the ground, but only the object has an outline.
    """
    images = background, other
    difference = _difference(*(cv2.blur(image, (3, 3)) for image in images))
    count, components = cv2.connectedComponents(_closed(_stands_out(difference)))
    labels = np.asarray(components, np.int32)
    inside = labels != 0

    def total(values: Array | None) -> Array:
        return np.bincount(labels[inside], values, count)

    a, b = (_gradients(image)[inside] for image in images)
    products = [(u * v).sum(axis=1) for u, v in ((a, a), (b, b), (a, b))]
    is_lighting = np.ones(count, np.bool)
    # The outline alone may agree, where clipped ground has been filled in around an object.
    for part in (1, cv2.erode(mask_of(inside), _SQUARE_5)[inside] != 0):
        aa, bb, ab = (total(each * part) for each in products)
        is_lighting &= ab >= _MIN_LIGHTING_CORRELATION * np.sqrt(aa * bb)
    is_lighting[0] = False
    # The outline lies at half the region's contrast, and not at the faint edge of its shadow.
    contrast = total(difference[inside]) / np.maximum(total(None), 1)
    core = _closed(mask_of(inside & (2 * difference.astype(np.uint16) > contrast[labels])))
    on_outline = cv2.morphologyEx(core, cv2.MORPH_GRADIENT, _SQUARE_3)[inside] != 0
    edges, other_edges = (_edges(image)[inside].astype(np.float32) for image in images)
    # Each pixel's vote is bounded, so that a strong edge of the scene cannot outvote the rest.
    votes = (edges - other_edges) / (edges + other_edges + _WEAK_EDGE)
    is_sharper = total(on_outline * (votes - _MIN_MEAN_VOTE)) > 0
    return labels, is_sharper & ~is_lighting, is_lighting


def _remove_resting_objects(background: Image, samples: Sequence[Image]) -> None:
    """Where `background` has an object and `samples` agree on something else, copy that in."""
    candidate = median(samples)
    labels, is_object, _ = _differing_regions(background, candidate)
    # Only a region in which the samples mostly agree can be the ground, and not another object.
    moving = _stands_out(median([_difference(sample, candidate) for sample in samples])) != 0
    areas = np.bincount(labels.ravel())
    is_static = np.bincount(labels[moving], minlength=len(areas)) < _MAX_MOVING_FRACTION * areas
    _copy_regions(candidate, background, labels, is_object & is_static)


def _closed(mask: Mask) -> Mask:
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SQUARE_5))


def _edges(image: Image) -> Array:
    return _difference(cv2.dilate(image, _SQUARE_3), cv2.erode(image, _SQUARE_3))


def _copy_regions(source: Image, target: Image, labels: Array, is_chosen: Array) -> None:
    cv2.copyTo(source, cv2.dilate(mask_of(is_chosen[labels]), _SQUARE_5), target)
