"""Checking the arguments of `apply`, and handing results back the way OpenCV does."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import cv2
import numpy as np

from ..kernels.arrays import Array, Mask, mask_of
from .errors import InputError

MAX_PIXELS = 8192 * 8192  # Twice an 8K frame.


@dataclass(frozen=True)
class Call:
    """The checked arguments of one call of `apply`."""

    frame: Array  # (H, W) or (H, W, 1, 3 or 4), of a real number type
    known_foreground: Mask | None
    fgmask: Any
    learning_rate: float  # -1 where it is automatic


def parse_apply(image: Any, *positional: Any, **named: Any) -> Call:
    """Read either of OpenCV's two forms of `apply`."""
    names = ["knownForegroundMask", "fgmask", "learningRate"]
    if len(positional) > len(names):
        raise InputError(f"apply takes image, {', '.join(names)} and nothing more")
    order = names if _starts_with_known_foreground(positional, named) else names[1:]
    given = dict(zip(order, positional, strict=False))
    for name, value in named.items():
        if name not in names or name in given:
            problem = "twice" if name in given else f"but takes only {', '.join(names)}"
            raise InputError(f"apply was given {name} {problem}")
        given[name] = value

    frame = check_frame(image)
    fgmask = given.get("fgmask")
    if isinstance(fgmask, Real):
        message = f"apply(image, {fgmask}) ignores the number; write learningRate={fgmask}"
        warnings.warn(message, stacklevel=3)
    elif not isinstance(fgmask, np.ndarray | cv2.UMat | None):
        raise InputError(f"fgmask must be an array or None, not {type(fgmask).__name__}")
    known = _check_known_foreground(given.get("knownForegroundMask"), frame.shape[:2])
    rate = _check_rate(given.get("learningRate"))
    return Call(frame, known, fgmask, rate)


def _starts_with_known_foreground(positional: tuple[Any, ...], named: dict[str, Any]) -> bool:
    """Whether the arguments fit only the second form, which is how OpenCV chooses."""
    if len(positional) == 2:
        is_mask = isinstance(positional[1], np.ndarray | cv2.UMat)
        return is_mask or (positional[1] is None and "learningRate" in named)
    return len(positional) == 3 or (len(positional) == 1 and "fgmask" in named)


def check_frame(image: Any) -> Array:
    """Return `image` as an array, or raise an error that says why it is no frame."""
    frame = image.get() if isinstance(image, cv2.UMat) else image
    if frame is None:
        raise InputError("the frame is None: the video has ended, or could not be read")
    if not isinstance(frame, np.ndarray):
        raise InputError(f"the frame must be a NumPy array or cv2.UMat, not {type(frame).__name__}")
    check_format(frame.shape, frame.dtype)
    return np.asarray(frame)


def check_format(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Raise an error unless frames can have this shape and type."""
    if any(side < 1 for side in shape):
        raise InputError(f"the frame is empty: its shape is {shape}")
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"the frame's shape must be (H, W) or (H, W, 1, 3 or 4), not {shape}")
    if dtype.kind not in "uif" or dtype.itemsize > 8:
        raise InputError(f"the frame must hold integers or floats of up to 64 bits, not {dtype}")
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(f"the frame is {shape[1]}x{shape[0]}; the limit is {MAX_PIXELS:,} pixels")


def _check_known_foreground(known: Any, shape: tuple[int, ...]) -> Mask | None:
    known = known.get() if isinstance(known, cv2.UMat) else known
    if known is None:
        return None
    if not isinstance(known, np.ndarray) or known.dtype.kind not in "buif":
        raise InputError("knownForegroundMask must be an array of numbers or None")
    if known.size == 0:
        return None
    if known.shape not in (shape, (*shape, 1)):
        raise InputError(f"knownForegroundMask has shape {known.shape}, but the frame's is {shape}")
    return mask_of(np.ascontiguousarray(known.reshape(shape) != 0))


def _check_rate(rate: Any) -> float:
    if rate is None:
        return -1.0
    if not isinstance(rate, Real) or rate != rate:
        raise InputError(f"learningRate must be from 0 to 1, or negative or None, not {rate!r}")
    return -1.0 if rate < 0 else min(float(rate), 1.0)


def deliver(result: Array, target: Any, wants_umat: bool) -> Any:
    """Copy `result` into `target` if that matches it, and otherwise into a fresh array."""
    if wants_umat or isinstance(target, cv2.UMat):
        reused = target if isinstance(target, cv2.UMat) else None
        return cv2.copyTo(cv2.UMat(result), None, reused)  # type: ignore[call-overload]
    is_writable = isinstance(target, np.ndarray) and target.flags.writeable
    if is_writable and (target.shape, target.dtype) == (result.shape, result.dtype):
        np.copyto(target, result)
        return target
    return result.copy()
