"""Processes that make roll-outs while the network trains. They do not import Keras."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import cv2

from ...kernels.arrays import Image
from .rollouts import Example, rollout, validation_score

_photos: list[Image] = []


def start_workers(photos: Sequence[Image], count: int) -> ProcessPoolExecutor:
    """A pool that can `roll_out` and `validate`. Each process gets `photos` once."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare, (photos,))


def _prepare(photos: Sequence[Image]) -> None:
    cv2.setNumThreads(1)
    _photos[:] = photos
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever once their parent has been killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def roll_out(seed: int, number: int, network: bytes, is_trained: bool) -> list[Example]:
    """`rollout`, on the pool's photos."""
    return rollout(seed, number, _photos, network, is_trained)


def validate(number: int, network: bytes) -> float:
    """`validation_score`, on the pool's photos."""
    return validation_score(number, _photos, network)
