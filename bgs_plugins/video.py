"""Reading and writing frames, and `run`, which is all of `bgs run`.

>>> summary = run("video.mp4", events="events.json", clips="clips")
"""

from typing import TYPE_CHECKING

from .media.frame import Frame
from .media.reader import read
from .media.source import Source
from .motion.detection import Detection
from .motion.events import Event
from .motion.objects import Blob
from .motion.outputs.overlay import Painter
from .motion.outputs.summary import Summary
from .motion.pipeline import run

if TYPE_CHECKING:
    from .media.ffmpeg.writer import VideoWriter
else:

    def __getattr__(name: str) -> object:
        """Import the writer on first use, so that FFmpeg is loaded only for video."""
        if name != "VideoWriter":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .media.ffmpeg.writer import VideoWriter

        return VideoWriter


__all__ = [
    "Blob",
    "Detection",
    "Event",
    "Frame",
    "Painter",
    "Source",
    "Summary",
    "VideoWriter",
    "read",
    "run",
]
