"""Layers for all that changes a picture without being an object: light, wind, water, the camera."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.random import Generator

from ..kernels.arrays import Array, Floats, mask_of
from .rendering import Layer, SyntheticFrame, remapped, warped
from .textures import Size, smooth_field


def tone_curve(curve: Callable[[int, Array], Array]) -> Layer:
    """Replace the (256, 1) grey levels by `curve(index, levels)`: one column, or one a channel."""

    def paint(frame: SyntheticFrame) -> None:
        table = curve(frame.index, np.arange(256.0)[:, None]) + 0.5
        cv2.LUT(frame.image, table.clip(0, 255).astype(np.uint8)[None], frame.image)

    return paint


def light(gain: Callable[[int], float | Sequence[float]]) -> Layer:
    """Multiply each frame by `gain(index)`: one number, or one for each of blue, green and red."""
    return tone_curve(lambda index, levels: levels * np.asarray(gain(index)))


def patchy_light(
    pattern: Floats, strength: Callable[[int], float], tint: Sequence[float] = (1, 1, 1)
) -> Layer:
    """Multiply each frame by 1 + `strength(index)` x (H, W) `pattern`: a lamp, or sun and cloud."""
    coloured = cv2.merge([pattern * share for share in tint])

    def paint(frame: SyntheticFrame) -> None:
        if amount := strength(frame.index):
            cv2.multiply(frame.image, coloured * amount + 1, frame.image, dtype=cv2.CV_8U)

    return paint


def clouds(rng: Generator, size: Size, depth: float, speed: float = 1.0) -> Layer:
    """Soft shadows that take away `depth` of the light and drift by `speed` pixels a frame."""
    field = smooth_field(rng, (size[0], 3 * size[1]), size[0] / 2, 1.5)
    sky = np.hstack([field, field[:, ::-1], field[:, : size[1]]])
    passed = cv2.merge([(255 * (1 - depth * np.clip(0.5 + sky, 0, 1))).astype(np.uint8)] * 3)

    def paint(frame: SyntheticFrame) -> None:
        left = int(frame.index * speed) % (6 * size[1])
        cv2.multiply(frame.image, passed[:, left : left + size[1]], frame.image, 1 / 255)

    return paint


def _wandering(rng: Generator, fields: Sequence[Array], period: float) -> Callable[[int], Array]:
    """Smooth mixes of three `fields` that swing in about `period` frames and never repeat."""
    paces = 2 * np.pi / period * np.array([1, 0.62, 1.47])
    phases = rng.uniform(0, 2 * np.pi, 3)

    def at(index: int) -> Array:
        first, second, third = 0.8 * np.sin(paces * index + phases)
        mixed = cv2.addWeighted(fields[0], first, fields[1], second, 0)
        return cv2.scaleAdd(fields[2], third, mixed)

    return at


def sway(
    rng: Generator,
    region: Floats,
    reach: float,
    period: float = 20,
    grain: float = 24,
    gusts: Floats | None = None,
) -> Layer:
    """Leaves in the wind: move the picture by about `reach` pixels where (H, W) `region` is 1.

    `gusts` gives a factor on that for each frame.
    """
    size = (region.shape[0], region.shape[1])
    fields = [
        cv2.merge([smooth_field(rng, size, grain) * region * (reach * share) for share in (1, 0.6)])
        for _ in range(3)
    ]
    movement = _wandering(rng, fields, period)
    at_rest = np.dstack(list(np.indices(size, np.float32)[::-1]))

    def paint(frame: SyntheticFrame) -> None:
        strength = 1.0 if gusts is None else float(gusts[frame.index])
        source = cv2.scaleAdd(movement(frame.index), strength, at_rest)
        frame.image = remapped(frame.image, source)

    return paint


def ripples(
    rng: Generator,
    region: Floats,
    contrast: float,
    period: float = 12,
    grain: float = 2.5,
    stretch: float = 4,
) -> Layer:
    """Water: crests and troughs of about `contrast` grey levels where (H, W) `region` is 1."""
    size = (region.shape[0], region.shape[1])
    fields = [smooth_field(rng, size, grain, stretch) * region for _ in range(3)]
    waves = _wandering(rng, fields, period)
    tint = contrast * (1 + 0.12 * rng.standard_normal(3))
    glitter = rng.uniform(-0.3, 0.3)  # Crests of real water are sharper than its troughs.

    def paint(frame: SyntheticFrame) -> None:
        height = waves(frame.index)
        height += glitter * height * height
        change = cv2.merge([height * float(level) for level in tint])
        cv2.add(frame.image, change, frame.image, dtype=cv2.CV_8U)

    return paint


def rain(
    seed: int, drops: float = 1.0, length: float = 12, thickness: int = 1, opacity: float = 0.5
) -> Layer:
    """Bright streaks, `drops` of them to 1,000 pixels. Short, thick ones are snow."""
    slant = np.array([np.random.default_rng(seed).uniform(-0.4, 0.4), 1])

    def paint(frame: SyntheticFrame) -> None:
        rng = np.random.default_rng([seed, frame.index])
        count = int(drops * frame.ground_truth.size / 1000) + 1
        starts = rng.random((count, 2)) * frame.ground_truth.shape[::-1]
        ends = starts + slant * length * rng.uniform(0.5, 1.5, (count, 1))
        streaks = list(np.stack([starts, ends], axis=1).astype(np.int32))
        wet = cv2.polylines(frame.image.copy(), streaks, False, (235, 235, 235), thickness)
        cv2.addWeighted(wet, opacity, frame.image, 1 - opacity, 0, frame.image)

    return paint


def jitter(seed: int, reach: float, roll: float = 0.0, blur: bool = False) -> Layer:
    """Move the camera by up to `reach` pixels and `roll` degrees, anew on each frame."""

    def paint(frame: SyntheticFrame) -> None:
        x, y, turn = np.random.default_rng([seed, frame.index]).uniform(-1, 1, 3)
        size = frame.ground_truth.shape[::-1]
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), roll * turn, 1)
        matrix[:, 2] += (reach * x, reach * y)
        frame.image = warped(frame.image, matrix)
        frame.ground_truth = mask_of(warped(frame.ground_truth, matrix) > 127)
        if blur:
            smear = [2 * int(abs(reach * share) / 2) + 1 for share in (x, y)]
            frame.image = np.asarray(cv2.blur(frame.image, smear))

    return paint


@cache
def _normal_samples() -> Floats:
    return np.random.default_rng(0).standard_normal(1 << 21, np.float32)


def sensor_noise(seed: int, sigma: float | Callable[[int], float], coloured: bool = True) -> Layer:
    """Gaussian noise of `sigma` grey levels, or of `sigma(index)`."""

    def paint(frame: SyntheticFrame) -> None:
        rng = np.random.default_rng([seed, frame.index])
        shape = frame.image.shape if coloured else frame.ground_truth.shape
        # A random stretch of a stock of samples costs a tenth of drawing new ones.
        stock, needed = _normal_samples(), int(np.prod(shape))
        if needed < len(stock) // 2:
            samples = stock[rng.integers(len(stock) - needed) :][:needed].reshape(shape)
        else:
            samples = rng.standard_normal(shape, np.float32)
        noise = samples if coloured else cv2.merge([samples] * 3)
        level = sigma(frame.index) if callable(sigma) else sigma
        cv2.addWeighted(frame.image.astype(np.float32), 1, noise, level, 0, frame.image, cv2.CV_8U)

    return paint


def jpeg(quality: int) -> Layer:
    """The loss of saving each frame as a JPEG file."""

    def paint(frame: SyntheticFrame) -> None:
        _, encoded = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, quality])
        frame.image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))

    return paint


def soft_focus(sigma: float) -> Layer:
    """A lens that blurs by `sigma` pixels."""

    def paint(frame: SyntheticFrame) -> None:
        cv2.GaussianBlur(frame.image, (0, 0), sigma, frame.image)

    return paint


def monochrome(frame: SyntheticFrame) -> None:
    """A layer that takes the colour away."""
    cv2.cvtColor(cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR, frame.image)


def h264(frames: Iterable[SyntheticFrame], crf: int, **options: str) -> Iterator[SyntheticFrame]:
    """`frames` after x264 at quality `crf`, with any other of the encoder's `options`."""
    encoder, decoder = av.CodecContext.create("h264", "w"), av.CodecContext.create("h264", "r")
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"crf": str(crf), **options}
    to_planes, to_pixels = VideoReformatter(), VideoReformatter()
    waiting: deque[SyntheticFrame] = deque()

    def packets() -> Iterator[Any]:
        for number, frame in enumerate(frames):
            if not encoder.is_open:
                encoder.height, encoder.width = frame.image.shape[:2]
            waiting.append(frame)
            raw = av.VideoFrame.from_numpy_buffer(frame.image, "bgr24")
            raw.pts = number
            yield from encoder.encode(to_planes.reformat(raw, format="yuv420p", threads=1))
        yield from (*encoder.encode(), None)

    for decoded in chain.from_iterable(map(decoder.decode, packets())):
        pixels = to_pixels.reformat(decoded, format="bgr24", threads=1).to_ndarray()
        waiting[0].image = np.asarray(pixels, np.uint8)
        yield waiting.popleft()
