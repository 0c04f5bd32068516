"""What cameras do to a scene: night mode, corrupt frames, thermal sensors, compression."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from .. import effects
from ..rendering import Layer, SyntheticFrame
from .scene import HEIGHT, Camera, LabelledFrame, labelled


def infrared(frame: SyntheticFrame) -> None:
    """A layer for night mode: grey, with reds and greens bright and blues dark, and flatter."""
    grey = cv2.transform(frame.image, np.array([[-0.25, 0.55, 0.7]]))
    curve = 30 + 190 * (np.arange(256) / 255) ** 0.6
    cv2.cvtColor(cv2.LUT(grey, curve.astype(np.uint8)), cv2.COLOR_GRAY2BGR, frame.image)


def blank(level: int) -> Layer:
    """A frame of one grey level, as decoders give when they have lost their reference."""
    return lambda frame: frame.image.fill(level)


def smeared(frame: SyntheticFrame) -> None:
    """A layer for a frame that was cut short: its last good row is repeated to the bottom."""
    frame.image[HEIGHT // 3 :] = frame.image[HEIGHT // 3]


def thermal(seed: int, warmth: float, relief: float, noise: float) -> Camera:
    """A 16-bit sensor. The backdrop lies within `relief` of 8000, noise adds up to `noise` either
    way, and objects are `warmth` above that."""

    def camera(frames: Iterable[SyntheticFrame]) -> Iterator[LabelledFrame]:
        rng = np.random.default_rng(seed)
        for frame in frames:
            backdrop = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY).astype(np.float32) / 127.5 - 1
            heat = cv2.GaussianBlur(frame.ground_truth.astype(np.float32) / 255, (3, 3), 0.5)
            grain = 2 * rng.random(frame.ground_truth.shape, np.float32) - 1
            counts = 8000 + relief * backdrop + warmth * heat + noise * grain
            yield np.rint(counts).astype(np.uint16), frame.ground_truth

    return camera


def blotchy_noise(seed: int, sigma: float) -> Layer:
    """Noise of `sigma` in each plane of YUV 4:2:0, whose colour planes have half the size."""

    def paint(frame: SyntheticFrame) -> None:
        planes = cv2.cvtColor(frame.image, cv2.COLOR_BGR2YUV_I420)
        grain = np.random.default_rng([seed, frame.index]).standard_normal(planes.shape, np.float32)
        noisy = cv2.add(planes, sigma * grain, dtype=cv2.CV_8U)
        frame.image = np.asarray(cv2.cvtColor(noisy, cv2.COLOR_YUV2BGR_I420))

    return paint


def h264(crf: int, key_frames: int) -> Camera:
    """A camera that compresses with x264, with a key frame every `key_frames` frames."""
    # Without the last, x264 gives other pixels from run to run.
    options = {"preset": "veryfast", "g": str(key_frames), "x264-params": "cpu-independent=1"}
    return lambda frames: labelled(effects.h264(frames, crf, **options))
