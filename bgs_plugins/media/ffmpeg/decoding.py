"""Decoding one file or connection into frames with real, rising times."""

import math
import warnings
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from ...kernels.arrays import Array
from ..frame import Frame
from .demuxing import Demuxer
from .packets import Packet, TimedPacket, Tracks, detached, is_idr
from .pixels import DecodedPicture, Orientation

_MAX_GROUP = 5000  # Packets held while looking for the key frame before a start time.
_MAX_THREADS = 8  # More add memory and delay, and the subtractor could not keep up.
_BROWSER_FORMATS = {"h264", "vp9"}, {"yuv420p", "yuvj420p"}  # Codecs, and pixel formats.


class Decoder(Demuxer):
    """The frames of a file or URL. Damage ends or interrupts them with a warning."""

    def __init__(self, location: Path | str, fps: float | None = None) -> None:
        super().__init__(location, fps)
        codec = self._codec = self.video.codec_context
        codec.thread_type, codec.thread_count = "AUTO", min(cv2.getNumThreads(), _MAX_THREADS)
        codecs, pixel_formats = _BROWSER_FORMATS
        can_copy = codec.name in codecs and codec.pix_fmt in pixel_formats
        can_copy &= self.has_display_times or not codec.has_b_frames
        self._tracks = Tracks(
            detached(self.video) if can_copy else None, self.sound and detached(self.sound)
        )
        self._orientations: dict[int, Orientation] = {}

    def frames(self, start: float = 0, warns: bool = True) -> Iterator[Frame]:
        """Yield frames, numbered from 1 and timed from 0, from a key frame not after `start`.

        With `warns`, any damage is reported at the end.
        """
        packets = self.packets()
        number, group = self._skip(packets, start) if start > 0 else (0, [])
        pending: list[TimedPacket] = []
        last, due, previous = -math.inf, 0.0, None
        for picture, timestamp in self._timed(self._pictures(chain(group, packets), pending)):
            time = due if timestamp in (None, previous) else self.seconds(timestamp)
            if time <= last:  # By less than a frame, so that later frames get their own times.
                time = (3 * last + due) / 4
            if number and last == -math.inf and timestamp is not None:
                # Frames that refer to the group before the key frame cannot be decoded.
                number += sum((p.pts or 0) < timestamp for p in group if self.is_video(p))
            number += 1
            frame = self._frame(picture, number, max(time, 0.0))
            frame.packets, frame.tracks = pending.copy(), self._tracks
            pending.clear()
            last, due, previous = frame.time, frame.time + frame.duration, timestamp
            yield frame
        if warns and (problem := self.damage.problem(due, self.duration)):
            warnings.warn(f"{self.name} {problem}", stacklevel=2)

    def key_packets(self, times: Array) -> Iterator[Packet]:
        """The last key frame before each of the rising `times`, still compressed, once each."""
        keys = (packet for packet in self.packets() if packet.is_keyframe and self.is_video(packet))
        for key, later in pairwise(chain(keys, [None])):
            if key is None or (time := self.seconds(key.pts)) > times[-1]:
                break
            if np.any((time <= times) & (times < (self.seconds(later.pts) if later else math.inf))):
                yield key

    def decode_alone(self, key_packet: Packet) -> list[Frame]:
        """The frame of a key packet, or none if it is damaged. Its number means nothing."""
        self._codec.flush_buffers()
        time = self.seconds(key_packet.pts)
        return [self._frame(picture, 0, time) for picture in self._pictures([key_packet], [])]

    def _frame(self, picture: av.VideoFrame, number: int, time: float) -> Frame:
        # Read once for each rotation, because side data keeps a picture until the collector runs.
        if (orientation := self._orientations.get(picture.rotation)) is None:
            orientation = self._orientations[picture.rotation] = Orientation.of(picture)
        aspect = Fraction(self.video.sample_aspect_ratio or 1) ** (1 - 2 * orientation.transpose)
        duration = (picture.duration * self.tick if self.has_display_times else 0) or 1 / self.fps
        decoded = DecodedPicture(picture, orientation, self.name)
        colour = picture.color_primaries, picture.color_trc
        return Frame(number, time, duration, decoded, aspect, self.name, round(time, 6), colour)

    def _skip(self, packets: Iterator[Packet], start: float) -> tuple[int, list[Packet]]:
        """Pass over packets without decoding them. Return their frames, and the packets since.

        Unlike a seek, this keeps frame numbers exact at a variable rate, in any container.
        """
        skipped, last_key = 0, None
        group: list[Packet] = []
        for packet in packets:
            group.append(packet)
            if not self.is_video(packet):
                continue
            if packet.pts is None or self.seconds(packet.pts) > start:
                break
            if len(group) > _MAX_GROUP:
                break
            if packet.is_keyframe:
                # Intra refresh gives whole frames only by the next key frame, so it needs two.
                first = len(group) - 1
                if last_key is not None:  # Packets before the first key frame give no frames.
                    first = first if is_idr(packet, self.video) else last_key
                    skipped += sum(self.is_video(p) and not p.is_discard for p in group[:first])
                group = group[first:]
                last_key = len(group) - 1
        return skipped, group

    def _pictures(
        self, packets: Iterable[Packet], seen: list[TimedPacket]
    ) -> Iterator[av.VideoFrame]:
        has_begun = False  # A stream may be joined between key frames, where a copy cannot be.
        for packet in chain(packets, [None]):
            if packet is not None:
                is_video, tick = self.is_video(packet), float(packet.time_base or 0)
                has_begun |= is_video and packet.is_keyframe
                if has_begun or not is_video:
                    seen.append(TimedPacket(packet, self._tracks, is_video, tick, self.seconds(0)))
                if not is_video:
                    continue
            try:
                for picture in self._codec.decode(packet):
                    self.damage.is_damaged |= picture.is_corrupt
                    yield picture
            except av.FFmpegError:
                self.damage.is_damaged = True

    def _timed(
        self, pictures: Iterator[av.VideoFrame]
    ) -> Iterator[tuple[av.VideoFrame, int | None]]:
        """Each picture with the timestamp at which it is shown.

        Where a file's timestamps are in decoding order, that is the timestamp of the packet that
        released the picture, less the decoder's delay.
        """
        is_in_display_order, delay, last = self.has_display_times, None, -math.inf
        for picture in pictures:
            pts, dts = picture.pts, picture.dts
            if delay is None:
                longest = round(self._codec.reorder_depth / (self.fps * self.tick))
                delay = 0 if dts is None or pts is None else min(max(dts - pts, 0), longest)
            if pts is not None:
                is_in_display_order, last = is_in_display_order and (pts >= last or not delay), pts
            yield picture, pts if is_in_display_order else None if dts is None else dts - delay
