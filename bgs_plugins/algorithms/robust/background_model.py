"""What `robust` knows about each pixel: a running Gaussian, and statistics that ignore the mask.

The Gaussian learns only where the network allows. The other statistics learn everywhere, so they
can show the network that an earlier decision was wrong.

Colours are compared as opponent colours: brightness (b + g + r) / 3, (b - r) / 2 and
(2g - b - r) / 4. In these, equal noise on the three channels stays uncorrelated.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy import float32 as f32

from ...contract.model_file import stored
from ...core.model import Learning
from ...kernels.arrays import Floats, Image, Mask
from ...kernels.jit import inline, kernel
from ...kernels.threads import in_bands
from ...scene.warping import ModelWarp

_OPPONENT = np.array(
    [[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 4, 1 / 2, -1 / 4]], np.float32
)
_WHITE = np.float32(255)
_CLIPPED = np.float32(250)  # Above this level, a camera may have clipped the true value.
# A gain raises a deviation to these grey levels at most. Otherwise, video that fades in from black
# would leave the model blind for hundreds of frames.
_MAX_AMPLIFIED = np.float32(6)
_RECENT_RATE = np.float32(0.2)
# A difference counts towards the variance only up to twice the recent motion, as the rest is a
# lasting change. Nor does it count beyond three deviations and ten levels, which is an object.
_MOTION_LIMIT, _OUTLIER_VARIANCES, _OUTLIER_FLOOR = np.array([4, 9, 100], np.float32)
_CHANGE_VARIANCES, _CHANGE_FLOOR = np.array([4, 9], np.float32)  # Two deviations, three levels.
# The rate for a stale background rises from 0 at even odds to 0.2, at log-odds of 3.
_STALE_RATE, _STALE_SLOPE = np.array([0.2, 0.2 / 3], np.float32)
_TINY = np.float32(1e-12)  # Keeps a still pixel's statistics from slow, subnormal numbers.

Colour = tuple[np.float32, np.float32, np.float32]


@dataclass
class BackgroundModel:
    """Planes of (H, W) pixels."""

    mean: Floats = stored("mean")  # (3, H, W), BGR. It may exceed 255 where the camera clips.
    variance: Floats = stored("variance")  # (2, H, W), of brightness and of colour.
    image: Image = stored("image")  # (H, W, 3): `mean` in 8 bits.
    previous: Floats = stored("previous")  # (3, H, W), opponent colours: the last frame.
    recent: Floats = stored("recent")  # (3, H, W), opponent colours: the last five frames or so.
    unmasked_mean: Floats = stored("unmasked_mean")  # (3, H, W), opponent colours.
    unmasked_variance: Floats = stored("unmasked_variance")
    activity: Floats = stored("activity")  # The mean difference between consecutive frames.
    frames_in_view: Floats = stored("frames_in_view")
    scratch: Floats = stored(None)  # (2, 3, H + 2, W + 2): see `load`.
    rates: Floats = stored(None)  # (3, H, W): those of the unmasked statistics, variance and mean.

    @classmethod
    def start(cls, image: Image) -> Self:
        """The model of one (H, W, 3) image. Its variance is that image's noise."""
        height, width = shape = image.shape[:2]
        opponent = cv2.transform(image.astype(np.float32), _OPPONENT)
        # The finest diagonal detail is mostly noise; this kernel multiplies its deviation by 6.
        detail = np.abs(cv2.sepFilter2D(opponent, -1, *[np.array([1, -2, 1], np.float32)] * 2))  # type: ignore[call-overload]
        noise = (np.median(detail[::2, ::2].reshape(-1, 3), axis=0) / (6 * 0.6745)) ** 2
        variance = np.empty((2, *shape), np.float32)
        variance[0], variance[1] = noise[0] + 2, noise[1] + noise[2] + 1
        planes = np.ascontiguousarray(opponent.transpose(2, 0, 1), np.float32)
        return cls(
            mean=np.ascontiguousarray(image.transpose(2, 0, 1), np.float32),
            variance=variance,
            image=image.copy(),
            previous=planes.copy(),
            recent=planes.copy(),
            unmasked_mean=planes,
            unmasked_variance=variance.sum(axis=0),
            activity=np.sqrt(variance.sum(axis=0)),
            frames_in_view=np.ones(shape, np.float32),
            scratch=np.zeros((2, 3, height + 2, width + 2), np.float32),
            rates=np.zeros((3, *shape), np.float32),
        )

    @property
    def brightness(self) -> Floats:
        """(H, W), of the image that `load` was last given."""
        return self.scratch[0, 0, 1:-1, 1:-1]

    def relight(self, gain: Floats, offset: float = 0.0) -> None:
        """Change the model as if each image had been (3,) `gain` x image + `offset`."""
        self.mean *= gain[:, None, None]
        self.mean += np.float32(offset)
        np.clip(self.mean, 0, 4 * _WHITE, out=self.mean)
        for spread, power in ((self.variance, 2), (self.unmasked_variance, 2), (self.activity, 1)):
            most = np.maximum(spread, _MAX_AMPLIFIED**power)
            np.minimum(spread * gain.mean() ** power, most, out=spread)
        change = (_OPPONENT * gain) @ np.linalg.inv(_OPPONENT)
        for planes in (self.previous, self.recent, self.unmasked_mean):
            planes[:] = np.einsum("ij,jyx->iyx", change, planes)
            planes[0] += np.float32(offset)
            np.clip(planes, -4 * _WHITE, 4 * _WHITE, out=planes)
        self._update_image()

    def warp(self, warp: ModelWarp) -> None:
        """Move the model. What is uncovered starts with the usual spread of the rest."""
        warp.planes(self.mean, warp.image.transpose(2, 0, 1), cv2.INTER_CUBIC)
        np.maximum(self.mean, 0, out=self.mean)
        self._update_image()
        self.load(warp.frame)
        for colours in (self.previous, self.recent, self.unmasked_mean):
            warp.planes(colours, self.scratch[0, :, 1:-1, 1:-1])
        for spread in (*self.variance, self.unmasked_variance, self.activity):
            warp.planes(spread, float(np.median(spread[::8, ::8])))
        warp.planes(self.frames_in_view, 1)

    def load(self, image: Image) -> None:
        """Put (H, W, 3) `image` and the mean in `scratch`, as opponent colours with a border."""
        planes = self.scratch
        in_bands(_to_opponent, image.shape, image.reshape(len(image), -1), self.mean, *planes)
        planes[..., 0], planes[..., -1] = planes[..., 1], planes[..., -2]
        planes[:, :, 0], planes[:, :, -1] = planes[:, :, 1], planes[:, :, -2]

    def learn(self, image: Image, foreground: Mask, stale: Floats, learning: Learning) -> None:
        """Learn the image that `load` was last given, except in (H, W) `foreground`.

        Where a change has lasted, the (H, W) log-odds of a `stale` background speed the mean up.
        """
        # Unless the caller chose the rate, a pixel's first frames are averaged with equal weights.
        schedule = f32(learning.rate), f32(learning.automatic), self.frames_in_view
        images = image.reshape(len(image), -1), *self.scratch, self.image.reshape(len(image), -1)
        unmasked = self.unmasked_mean, self.unmasked_variance, self.activity
        statistics = (self.mean, self.variance), unmasked, (self.previous, self.recent)
        masks = learning.held, foreground, stale
        in_bands(_learn, image.shape, schedule, images, masks, *statistics, self.rates)

    def _update_image(self) -> None:
        cv2.merge([cv2.convertScaleAbs(plane) for plane in self.mean], self.image)

    def replace(self, image: Image, region: Mask) -> None:
        """Take (H, W, 3) `image` as the background in (H, W) `region`."""
        chosen = region != 0
        self.mean[:, chosen] = image[chosen].T
        self.image[chosen] = image[chosen]


@inline
def colour_at(planes: Floats, y: int, x: int) -> Colour:
    """The pixel (y, x) of (3, H, W) `planes`."""
    return planes[0, y, x], planes[1, y, x], planes[2, y, x]


@inline
def distance(one: Colour, other: Colour) -> np.float32:
    """The Euclidean one."""
    luma, colour = _squared_errors(one, other)
    return f32(np.sqrt(luma + colour))


@inline
def _squared_errors(one: Colour, other: Colour) -> tuple[np.float32, np.float32]:
    """Of brightness, and of colour."""
    luma, u, v = one[0] - other[0], one[1] - other[1], one[2] - other[2]
    return luma * luma + _TINY, u * u + v * v + _TINY


@inline
def _put_opponent(
    planes: Floats, y: int, x: int, blue: np.float32, green: np.float32, red: np.float32
) -> None:
    planes[0, y + 1, x + 1] = (blue + green + red) * f32(1 / 3)
    planes[1, y + 1, x + 1] = (blue - red) * f32(1 / 2)
    planes[2, y + 1, x + 1] = (green + green - blue - red) * f32(1 / 4)


@kernel
def _to_opponent(
    top: int, bottom: int, rows: Mask, mean: Floats, seen: Floats, expected: Floats
) -> None:
    for y in range(top, bottom):
        for x in range(mean.shape[2]):
            blue, green, red = f32(rows[y, 3 * x]), f32(rows[y, 3 * x + 1]), f32(rows[y, 3 * x + 2])
            _put_opponent(seen, y, x, blue, green, red)
            blue, green, red = colour_at(mean, y, x)
            blue, green = np.minimum(blue, _WHITE), np.minimum(green, _WHITE)
            _put_opponent(expected, y, x, blue, green, np.minimum(red, _WHITE))


@kernel
def _learn(
    top: int,
    bottom: int,
    schedule: tuple[np.float32, np.float32, Floats],
    images: tuple[Mask, Floats, Floats, Mask],
    masks: tuple[Mask, Mask, Floats],
    gaussian: tuple[Floats, Floats],
    unmasked: tuple[Floats, Floats, Floats],
    history: tuple[Floats, Floats],
    rates: Floats,
) -> None:
    """Row by row, in short loops: one that writes every statistic would not vectorise."""
    (base_rate, is_automatic, in_view), (rows, seen, expected, shown) = schedule, images
    (held, foreground, stale), (mean, variance), (previous, recent) = masks, gaussian, history
    (unmasked_mean, unmasked_variance, activity), width = unmasked, mean.shape[2]
    for y in range(top, bottom):
        for x in range(width):
            is_free = f32((held[y, x] == 0) & (base_rate > 0))
            rate = np.maximum(is_automatic / (in_view[y, x] + f32(1)), base_rate) * is_free
            rates[0, y, x], rates[1, y, x] = rate, rate * f32(foreground[y, x] == 0)
            rates[2, y, x] = np.minimum(stale[y, x] * _STALE_SLOPE, _STALE_RATE) * is_free
            in_view[y, x] += is_free

        for x in range(width):
            here, rate = colour_at(seen, y + 1, x + 1), rates[1, y, x]
            luma, colour = _squared_errors(here, colour_at(expected, y + 1, x + 1))
            luma_motion, colour_motion = _squared_errors(here, colour_at(recent, y, x))
            luma_motion, colour_motion = _MOTION_LIMIT * luma_motion, _MOTION_LIMIT * colour_motion
            of_luma, of_colour = variance[0, y, x], variance[1, y, x]
            noise = _CHANGE_VARIANCES * (of_luma + of_colour) + _CHANGE_FLOOR
            is_lasting = luma + colour > np.maximum(noise, luma_motion + colour_motion)
            rates[2, y, x] = np.maximum(rate, rates[2, y, x] * f32(is_lasting))
            largest = _OUTLIER_VARIANCES * (of_luma + of_colour) + _OUTLIER_FLOOR
            luma = np.minimum(np.minimum(luma, luma_motion), largest)
            colour = np.minimum(np.minimum(colour, colour_motion), largest)
            variance[0, y, x] = of_luma + rate * (luma - of_luma)
            variance[1, y, x] = of_colour + rate * (colour - of_colour)

        for x in range(width):
            for channel in range(3):
                old, value = mean[channel, y, x], f32(rows[y, 3 * x + channel])
                # A clipped value says only that the true one is at least as bright.
                is_exact = (value <= _CLIPPED) | (old <= _WHITE)
                mean[channel, y, x] = old + rates[2, y, x] * f32(is_exact) * (value + _TINY - old)
        for x in range(width):
            for channel in range(3):
                level = np.minimum(mean[channel, y, x], _WHITE) + f32(0.5)
                shown[y, 3 * x + channel] = np.int32(level)

        for x in range(width):
            here, rate = colour_at(seen, y + 1, x + 1), rates[0, y, x]
            luma, colour = _squared_errors(here, colour_at(unmasked_mean, y, x))
            unmasked_variance[y, x] += rate * (luma + colour - unmasked_variance[y, x])
            activity[y, x] += rate * (distance(here, colour_at(previous, y, x)) - activity[y, x])
        for channel in range(len(mean)):
            for x in range(width):
                now = previous[channel, y, x] = seen[channel, y + 1, x + 1] + _TINY
                old = unmasked_mean[channel, y, x]
                unmasked_mean[channel, y, x] = old + rates[0, y, x] * (now - old)
                recent[channel, y, x] += _RECENT_RATE * (now - recent[channel, y, x])
