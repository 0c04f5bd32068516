"""Reading what `initialize` needs of a recording, in bounded time and memory."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from ...contract.conversion import Converter, is_black, is_lit_scene
from ...contract.errors import InputError
from ...contract.inputs import check_format, check_frame
from ...contract.value_range import Range
from ...kernels.arrays import Array, Image

# The methods' statistics settle within 300 frames, and the opening is learnt twice.
OPENING_FRAMES = 150
# A source of known rate gives no more than this, so that ten slow minutes cost under a quarter.
_OPENING_SECONDS = 30
_OPENING_SAMPLES = 15
_SAMPLES = 32  # An object may cover a pixel in four fifths of them, and leave seven.
_MIN_FRAMES = 5  # However large the frames are, a median needs a few.
_MAX_BYTES = 200_000_000  # For each of the three lists of a `Recording`.


@dataclass
class Recording:
    """A few frames of a recording, as 8-bit BGR images."""

    converter: Converter
    length: int = 0
    """About how many frames the whole recording has."""
    opening: list[Image] = field(default_factory=list)
    """The first frames, at the method's working size."""
    opening_samples: list[Image] = field(default_factory=list)
    """The first frame and some more of the opening, at full size."""
    samples: list[Image] = field(default_factory=list)
    """Frames from the whole recording, evenly spaced and in order, at full size."""

    def convert(self, frame: Array, fixed: Range | None) -> Image:
        """A copy of `frame` as an image. If it widens the range, earlier images are rescaled."""
        first = self.converter
        if frame.shape != first.shape or frame.dtype.name != first.dtype:
            raise InputError(
                f"the frames must have one shape and type, but the first is {first.dtype} "
                f"{first.shape} and another is {frame.dtype.name} {frame.shape}"
            )
        image, _, change = self.converter.convert(frame, fixed, may_widen=True, may_narrow=False)
        if change:
            for earlier in (*self.opening, *self.opening_samples, *self.samples):
                cv2.addWeighted(earlier, change[0], earlier, 0, change[1], earlier)
        return image.copy()  # The caller may fill one buffer with every frame.

    def skip_black_start(self) -> None:
        """Leave out the black frames that a camera sends while it starts, as `apply` does."""
        lit = list(itertools.dropwhile(is_black, self.opening_samples))
        if lit and is_lit_scene(lit[0]):
            self.opening_samples = lit
            self.opening = list(itertools.dropwhile(is_black, self.opening)) or self.opening


def read_recording(
    frames: Any,
    fixed: Range | None,
    shrink: Callable[[Image], Image],
    opening_frames: Callable[[Image], int],
) -> Recording:
    """Read the opening of `frames`, and samples of the whole.

    Whatever has `sample(count)` and `frame_count`, as a video source does, or can be indexed, is
    not read beyond those. Any other iterable is read to its end, once.
    """
    _check(frames)
    images = (check_frame(getattr(frame, "image", frame)) for frame in frames)
    if (first := next(images, None)) is None:
        raise InputError("initialize was given no frames")
    recording = Recording(Converter(first.shape, first.dtype.name))
    image = recording.convert(first, fixed)
    opening = opening_frames(shrink(image))
    opening_stride = -(-opening // min(_OPENING_SAMPLES, _affordable(image)))
    count = min(_SAMPLES, _affordable(image))
    sampled, length = _sample(frames, count)

    stride = 1
    for index, frame in enumerate(itertools.chain([first], images)):
        is_sample = sampled is None and index % stride == 0
        if index < opening or is_sample:
            image = recording.convert(frame, fixed)
        if index < opening:
            recording.opening.append(shrink(image).copy())
            if index % opening_stride == 0:
                recording.opening_samples.append(image.copy())
        if is_sample:
            recording.samples.append(image)
            if len(recording.samples) > count:  # The length is unknown, so thin them out.
                recording.samples, stride = recording.samples[::2], 2 * stride
        recording.length = max(length, index + 1)
        if sampled is not None and index + 1 == opening:
            break
    images.close()
    for frame in sampled or ():
        recording.samples.append(recording.convert(check_frame(frame), fixed))
    recording.skip_black_start()
    return recording


def opening_length(frames: Any, image: Image) -> int:
    """How many of the first `frames`, each of the size of `image`, a method learns by default."""
    seconds = round(_OPENING_SECONDS * (getattr(frames, "fps", None) or OPENING_FRAMES))
    return min(OPENING_FRAMES, max(seconds, _MIN_FRAMES), _affordable(image))


def _check(frames: Any) -> None:
    wanted = "initialize takes an array or list of frames, or a source from video.read"
    if isinstance(frames, str | os.PathLike):
        raise InputError(f"{wanted}: write initialize(video.read({os.fspath(frames)!r}))")
    if isinstance(frames, bytes | Mapping) or not (
        isinstance(frames, Iterable) or hasattr(frames, "__getitem__")
    ):
        raise InputError(f"{wanted}, not {type(frames).__name__}")
    if getattr(frames, "is_live", False):
        raise InputError("initialize needs a finished recording, not a live camera or stream")
    if isinstance(frames, np.ndarray):
        # (H, W, 3) is far more likely one colour frame than H grey frames, three pixels wide.
        if frames.ndim < 3 or (frames.ndim == 3 and frames.shape[2] in (1, 3, 4)):
            raise InputError(f"{wanted}; an array of shape {frames.shape} is no stack of frames")
        check_format(frames.shape[1:], frames.dtype)


def _affordable(image: Image) -> int:
    return max(_MAX_BYTES // image.nbytes, _MIN_FRAMES)


def _sample(frames: Any, count: int) -> tuple[Iterator[Any] | None, int]:
    """At most `count` evenly spaced frames and the length, if `frames` gives random access."""
    if hasattr(frames, "sample"):
        return frames.sample(count), frames.frame_count or 0
    if not (hasattr(frames, "__len__") and hasattr(frames, "__getitem__")):
        return None, 0
    places = np.linspace(0, len(frames) - 1, min(count, len(frames))).round()
    chosen = (frames[int(place)] for place in places)
    return (getattr(frame, "image", frame) for frame in chosen), len(frames)
