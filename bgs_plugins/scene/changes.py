"""The scene-change detector: whether a frame, as a whole, still shows the model's scene.

It compares thumbnails of the frame and the background, in windows of 3 x 3 cells.
"""

from enum import IntEnum

import cv2
import numpy as np

from ..kernels.arrays import Array, Floats, Image, Mask
from .exposure import WindowStatistics, relit, thumbnail, window_statistics

# A window is textured if its variance exceeds this, in squared grey levels, and the noise's.
_MIN_TEXTURE = 6
_MIN_TEXTURED_FRACTION = 0.05  # A plainer background cannot show that the view has changed.
_PICTURE_EXTENT = 0.75  # Texture over this much of the width and the height is more than an object.
_FLAT = 0.05  # The variance of one colour, as 32-bit floats compute it.
_ROUNDING = 2  # Squared grey levels of error that rounding and compression leave anyway.
_MIN_CORRELATION = 0.8  # Unrelated windows of nine cells reach this about one time in ten.
_MIN_CORNERNESS = 0.15  # The weaker direction's share of the stronger one's squared gradient.
# A window is similar, or identical, if its error is below this share of its variance.
_SIMILAR_ERROR, _IDENTICAL_ERROR = 0.3, 0.05
# The square of this filter's response is the variance that a window's slope explains.
_SLOPE = np.array([[-1, 0, 1]] * 3) / np.sqrt(54)
_EDGE_RESIDUAL = 0.25  # The share of an edge's variance that a slope does not explain.

# The fractions below are of the background's textured windows.
_MATCHED_FRACTION = 0.7  # With this many correlated or similar, the rest are objects.
_RELATED_FRACTION = 0.3  # Unrelated views have fewer correlated windows.
_RELATED_CORNER_FRACTION = 0.4  # Views that overlap a little have fewer correlated corners.
# With this many correlated and almost none similar, only the colours have changed.
_RECOLOURED_FRACTION, _MAX_SIMILAR_FRACTION = 0.6, 0.04
# Beside an object that fills the view, at least this much of the background is identical.
_MIN_IDENTICAL_FRACTION = 0.025
_HIDDEN_FRACTION = 0.5  # With fewer correlated, most of the background is hidden.
_MAX_PLAIN_TEXTURE = 0.35  # Of all windows: a torch, a window and a time stamp in a dark room.
_UNCHANGED_FRACTION = 0.7  # Of all windows. With this many as they were, no more need be tested.
_SAME_GROUND_FRACTION = 0.4  # Of all windows. A cover or a cut leaves fewer exactly as they were.
_LOST_FRACTION = 0.85  # A covered lens flattens all of the texture but a time stamp's.
_MAX_NEW_TEXTURE = 0.02  # Of all windows: the changing digits of a time stamp.
# Between colour and infrared, the mean saturation changes by this factor and these grey levels.
_SATURATION_RATIO, _SATURATION_LEVELS = 4, 5

_FIT_PIXELS = 2500  # Enough for the ten coefficients of a colour map.
_FIT_ROUNDS, _OUTLIER_MEDIANS = 3, 3  # Each round drops errors above this many times the median.


class Change(IntEnum):
    """How a frame differs from the background as a whole."""

    NONE = 0
    COLOURS = 1  # The same view in colours that no gain explains, such as infrared.
    VIEW = 2  # Nothing of the background: a cut, or a textured object over the lens.
    FEATURELESS = 3  # No picture: a corrupt frame, or a covered lens.


def detect_change(
    frame: Image,
    background: Image,
    statistics: WindowStatistics,
    gain: Floats | None,
    visible: Array,
    noise: float,
) -> Change:
    """Compare two (h, w, 3) thumbnails in their (h, w) `visible` cells.

    `gain` is the change of exposure, and `noise` the cells' noise in grey levels.
    """
    noise_variance = 2 * noise**2
    min_texture = _MIN_TEXTURE + noise_variance
    # On plain ground, an object that leaves takes all the texture with it.
    is_same = statistics.squared_error < min_texture
    same_fraction = np.count_nonzero(visible & is_same) / visible.size
    if same_fraction > _UNCHANGED_FRACTION:
        return Change.NONE
    is_same_ground = same_fraction > _SAME_GROUND_FRACTION
    if not is_same_ground and _is_featureless(frame, background, statistics, visible, min_texture):
        return Change.FEATURELESS  # Before relighting: a dark cover would pass for a low gain.
    if gain is not None:
        background = relit(background, gain)
        statistics = window_statistics(frame, background)
    texture, error = statistics.background_variance, statistics.squared_error
    textured = visible & (texture > min_texture)
    count = np.count_nonzero(textured)
    if count < _MIN_TEXTURED_FRACTION * textured.size:
        # A camera that is starting sends frames of one colour, and then the picture.
        has_texture = statistics.frame_variance > min_texture
        is_picture = min(has_texture.any(axis=axis).mean() for axis in (0, 1)) > _PICTURE_EXTENT
        return Change.VIEW if is_picture and texture.max() < _FLAT else Change.NONE

    def is_within(share: float) -> Array:
        return np.asarray(error < share * texture + (noise_variance + _ROUNDING))

    is_correlated = statistics.correlation > _MIN_CORRELATION
    correlated = _fraction(is_correlated, textured)
    similar = _fraction(is_within(_SIMILAR_ERROR), textured)
    if correlated > _RELATED_FRACTION:
        where = is_correlated & textured
        low, high = sorted(_saturation(each, where) for each in (frame, background))
        is_remapped = correlated > _RECOLOURED_FRACTION and similar < _MAX_SIMILAR_FRACTION
        if is_remapped or high > _SATURATION_RATIO * low + _SATURATION_LEVELS:
            return Change.COLOURS
    if is_same_ground or max(correlated, similar) > _MATCHED_FRACTION:
        return Change.NONE
    # Two views along one street share the horizon and the kerb, so only corners can tell.
    corners = textured & _is_corner(background)
    if np.count_nonzero(corners) < _MIN_TEXTURED_FRACTION * corners.size:
        corners = textured
    is_related = _fraction(is_correlated, corners) > _RELATED_CORNER_FRACTION
    is_partly_hidden = _fraction(is_within(_IDENTICAL_ERROR), corners) >= _MIN_IDENTICAL_FRACTION
    return Change.NONE if is_related or is_partly_hidden else Change.VIEW


def is_hidden(statistics: WindowStatistics) -> bool:
    """Whether the frame lacks most of the background's texture, in whatever light."""
    textured = statistics.background_variance > _MIN_TEXTURE
    return _fraction(statistics.correlation <= _MIN_CORRELATION, textured) > _HIDDEN_FRACTION


def is_plain(statistics: WindowStatistics) -> bool:
    """Whether most of the frame has no texture."""
    return bool((statistics.frame_variance > _MIN_TEXTURE).mean() < _MAX_PLAIN_TEXTURE)


def shows(image: Image, earlier: Image) -> bool:
    """Whether (H, W, 3) `image` has most of the texture of `earlier` in its place."""
    return not is_hidden(window_statistics(thumbnail(image), thumbnail(earlier)))


def _is_corner(image: Image) -> Array:
    """Whether each window varies in every direction, and not only across one edge."""
    values = cv2.cornerEigenValsAndVecs(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 3, 3)
    return np.asarray(values[..., 1] > _MIN_CORNERNESS * values[..., 0])


def _is_featureless(
    frame: Image,
    background: Image,
    statistics: WindowStatistics,
    visible: Array,
    min_texture: float,
) -> bool:
    """Whether the background's texture has gone from the frame, and no other has come."""
    seen, expected = statistics.frame_variance, statistics.background_variance
    is_correlated = statistics.correlation > _MIN_CORRELATION
    if _fraction(is_correlated, visible & (expected > min_texture)) > _RELATED_FRACTION:
        return False  # The scene is only dim or blurred.

    def is_lost(seen: Array, expected: Array) -> bool:
        has_texture, had_texture = seen > min_texture, visible & (expected > min_texture)
        return bool(
            had_texture.mean() >= _MIN_TEXTURED_FRACTION
            and _fraction(~has_texture, had_texture) >= _LOST_FRACTION
            and (has_texture & ~is_correlated).mean() < _MAX_NEW_TEXTURE
        )

    # Light shines unevenly through a hand or a cloth, so a cover may have smooth shading.
    return is_lost(seen, expected) or is_lost(_detail(frame, seen), _detail(background, expected))


def _detail(image: Image, variance: Array) -> Array:
    """Each window's `variance` if it holds an edge or noise, and 0 if it holds only a slope."""
    grey = image.mean(axis=2, dtype=np.float32)
    across, down = cv2.filter2D(grey, -1, _SLOPE), cv2.filter2D(grey, -1, _SLOPE.T)
    residual = (variance - across**2 - down**2)[1:-1, 1:-1]
    return np.asarray(np.minimum(variance, np.pad(residual, 1, "edge") / _EDGE_RESIDUAL))


def _fraction(chosen: Array, of: Array) -> float:
    return int(np.count_nonzero(chosen & of)) / (int(np.count_nonzero(of)) or 1)


def _saturation(image: Image, where: Array) -> float:
    blue, green, red = cv2.split(image)
    spread = cv2.add(cv2.absdiff(blue, green), cv2.absdiff(red, green))
    return cv2.mean(spread, where.view(np.uint8))[0]


def mean_difference(image: Image, background: Image, where: Mask | None) -> float:
    """In grey levels, between two (H, W, 3) images, over the (H, W) mask `where` or everywhere."""
    area = image.size // 3 if where is None else cv2.countNonZero(where)
    return cv2.norm(image, background, cv2.NORM_L1, where) / (3 * max(area, 1))


def recoloured(background: Image, image: Image, objects: Mask) -> Image:
    """(H, W, 3) `background` under the map of colours that best gives `image` outside `objects`.

    The map is quadratic, as a camera's night mode changes its tone curve too.
    """
    colours = background.reshape(-1, 3).T * np.float32(1 / 128) - np.float32(1)
    first, second = np.triu_indices(3)
    terms = np.vstack([np.ones_like(colours[0]), colours, colours[first] * colours[second]]).T
    sample = np.arange(0, len(terms), max(1, len(terms) // _FIT_PIXELS) | 1)
    inputs, outputs = terms[sample], image.reshape(-1, 3)[sample].astype(np.float32)
    chosen = objects.ravel()[sample] == 0
    chosen |= not chosen.any()
    for _ in range(_FIT_ROUNDS):
        mapping = np.linalg.lstsq(inputs[chosen], outputs[chosen], rcond=1e-3)[0]
        errors = np.abs(inputs @ mapping - outputs).sum(axis=1)
        chosen = errors <= _OUTLIER_MEDIANS * np.median(errors)
    mapped = (terms @ mapping).clip(0, 255).reshape(background.shape)
    return np.asarray(cv2.convertScaleAbs(mapped))
