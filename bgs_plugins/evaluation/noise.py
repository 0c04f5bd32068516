"""Noise to add to frames. It depends only on the seed and on the frame's number."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from ..contract.errors import InputError, unknown_name
from ..kernels.arrays import Array

# Each kind's lowest and highest level, and what the level means.
_KINDS = {
    "gaussian": (0, 1, "a standard deviation from 0 to 1, as a fraction of 255"),
    "gaussian-jpeg": (0, 1, "a standard deviation from 0 to 1, as a fraction of 255"),
    "salt-pepper": (0, 1, "a fraction of the pixels from 0 to 1"),
    "jpeg": (1, 100, "a whole quality from 1 to 100"),
}
_DRAWS = 1 << 16
_SAVED_QUALITY = 95  # OpenCV's default, and so that of noisy frames saved with `imwrite`.


@dataclass(frozen=True)
class Noise:
    """One kind of noise at one level. The default leaves frames as they are."""

    level: float = 0.0
    kind: str = "gaussian"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise unknown_name("kind of noise", self.kind, _KINDS)
        low, high, meaning = _KINDS[self.kind]
        if not low <= self.level <= high or (self.kind == "jpeg" and self.level % 1):
            raise InputError(f"{self.kind} noise takes {meaning}, not {self.level:g}")
        if self.seed < 0:
            raise InputError(f"the seed must be 0 or more, not {self.seed}")

    @classmethod
    def parse(cls, text: str | float, seed: int = 0) -> "Noise":
        """Read `0.1` (Gaussian), `salt-pepper:0.05` or `jpeg:20`."""
        kind, _, level = str(text).rpartition(":")
        try:
            number = float(level)
        except ValueError:
            examples = "0.1, salt-pepper:0.05 or jpeg:20"
            raise InputError(f"write one noise level as {examples}, not {text!r}") from None
        noise = cls(number, kind.strip().lower() or "gaussian", seed)
        return noise if noise.level else cls()

    def __str__(self) -> str:
        return f"{self.level:.10g}" if self.kind == "gaussian" else f"{self.kind}:{self.level:.10g}"

    @property
    def label(self) -> str:
        return f"noise {self}" if self.level else "no noise"

    def apply(self, frame: Array, number: int) -> Array:
        """Return the 8-bit `frame`, which has this `number` in its sequence, with noise."""
        if not self.level:
            return frame
        if frame.dtype != np.uint8:
            raise InputError(f"noise can be added to 8-bit frames only, not to {frame.dtype}")
        if self.kind == "gaussian-jpeg":
            noisy = Noise(self.level, seed=self.seed).apply(frame, number)
            return Noise(_SAVED_QUALITY, "jpeg").apply(noisy, number)
        if self.kind == "jpeg":
            _, encoded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(self.level)])
            return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)).reshape(frame.shape)
        if self.kind == "gaussian":
            offsets = _gaussian_table(self.level).take(self._draw(frame.size, number), mode="wrap")
            return cv2.add(frame, offsets.reshape(frame.shape), dtype=cv2.CV_8U)
        pixels = frame.copy().reshape(frame.shape[0] * frame.shape[1], -1)
        draws = self._draw(len(pixels), number)
        hit = np.flatnonzero(draws < round(self.level * _DRAWS))
        pixels[hit] = draws[hit, None] % 2 * 255
        return pixels.reshape(frame.shape)

    def _draw(self, size: int, number: int) -> Array:
        """`size` independent, uniform 16-bit numbers."""
        words = np.random.SFC64([self.seed, number]).random_raw(-(-size // 4))
        return words.view(np.uint16)[:size]


@cache
def _gaussian_table(sigma: float) -> Array:
    """The rounded Gaussian's inverse distribution: a look-up costs far less than a normal draw."""
    normal = NormalDist(0, 255 * sigma)
    steps = [normal.cdf(offset + 0.5) for offset in range(-255, 255)]
    return (np.searchsorted(steps, (np.arange(_DRAWS) + 0.5) / _DRAWS) - 255).astype(np.int16)
