"""Tiny videos with known contents, made and read with PyAV alone."""

from fractions import Fraction

import av
import cv2
import numpy as np

WIDTH, HEIGHT, FPS = 160, 120, 10
SAMPLE_RATE = 16_000
BOX = 30  # The side of the square that moves.
_GROUND = cv2.resize(
    np.random.default_rng(0).integers(60, 120, (6, 8, 3), np.uint8), (WIDTH, HEIGHT)
)


def pictures(count, *visits):
    """`count` frames. In each (first, last) of `visits`, from 0, a bright square moves right."""
    for index in range(count):
        image = _GROUND.copy()
        for first, last in visits:
            if first <= index <= last:
                left = 10 + 2 * ((index - first) % 55)
                image[40 : 40 + BOX, left : left + BOX] = 240
        yield image


def numbered(count):
    """Frames that show their index in binary, as six stripes."""
    for index in range(count):
        stripes = np.repeat(255 * (index >> np.arange(6) & 1), 8).astype(np.uint8)
        yield np.tile(stripes[:, None], (32, 1, 3))


def index_of(image):
    return int((image[16, 4::8, 0] > 127) @ 2 ** np.arange(6))


def make_video(
    path,
    images,
    times=None,
    rotation=0,
    aspect=None,
    muxer=None,
    mirror=False,
    sound=None,
    codec="libx264",
    tags=(),
    **options,
):
    """Write H.264 with B-frames and a key frame every ten, at `FPS` or at `times`.

    With the name of a codec as `sound`, a tone plays while the square is in view.
    """
    tick = Fraction(1, 1000 if times else FPS)
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        container.metadata.update(tags)
        quality = {"crf": "12", "preset": "veryfast"} if codec == "libx264" else {"b": "2M"}
        options = {**quality, "g": "10", "threads": "1", **options}
        stream = container.add_stream(codec, FPS, options)
        stream.time_base = stream.codec_context.time_base = tick
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        track = sound and container.add_stream(sound, SAMPLE_RATE, layout="mono")
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = round(times[index] / tick) if times else index
            frame.time_base = tick
            packets = stream.encode(frame)
            container.mux(_lasting(packets))
            if track:
                container.mux(track.encode(_tone(index, loud=image.max() > 200)))
        container.mux(_lasting(stream.encode()))
        if track:
            container.mux(track.encode())
    return path


def _tone(index, loud):
    samples = 9000 * loud * np.sin(np.arange(SAMPLE_RATE // FPS) * np.pi / 8)
    frame = av.AudioFrame.from_ndarray(samples.astype(np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
    frame.pts = index * len(samples)
    return frame


def loud_seconds(path):
    """When the tone of a file begins and ends."""
    with av.open(str(path)) as container:
        loud = [f for f in container.decode(audio=0) if np.abs(f.to_ndarray()).max() > 0.1]
    return loud[0].time, loud[-1].time + loud[-1].samples / loud[-1].sample_rate


def _lasting(packets):
    for packet in packets:
        packet.duration = round(1 / (FPS * packet.time_base))
    return packets


def decoded(path):
    """The (time, image) of each frame."""
    with av.open(str(path)) as container:
        return [(f.time, f.to_ndarray(format="bgr24")) for f in container.decode(video=0)]


class FirstFrameDifference:
    """A method whose masks are exact on these videos, and which needs no compiling."""

    def __init__(self):
        self.background = None

    def apply(self, image):
        self.background = image.copy() if self.background is None else self.background
        apart = cv2.absdiff(image, self.background)
        return np.where(np.atleast_3d(apart).max(axis=2) > 60, 255, 0).astype(np.uint8)

    def getBackgroundImage(self):
        return self.background
