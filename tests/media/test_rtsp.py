"""A camera that publishes H.264 and G.711 to a real RTSP server, on the loopback address."""

import json
import queue
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from itertools import count, islice
from pathlib import Path

import av
import numpy as np
import pytest
from footage import FPS, HEIGHT, WIDTH, FirstFrameDifference, decoded, loud_seconds, pictures

from bgs_plugins.media import live
from bgs_plugins.video import read, run

pytestmark = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx")

EMPTY, *VISIT = pictures(11, (1, 10))
RATE, PATIENCE = 8000, 30


@pytest.fixture
def port(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(live, "_RETRY_AFTER", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def server(port):
    """mediamtx with one listener, for RTSP over TCP."""
    others = "api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "paths": {"cam": {}}}
    Path("server.yml").write_text(json.dumps(settings | dict.fromkeys(others, False)))
    with subprocess.Popen(["mediamtx", "server.yml"], stdout=subprocess.PIPE, text=True) as process:
        try:
            opened = next(line for line in process.stdout if "listener opened" in line)
            assert f"127.0.0.1:{port}" in opened
            yield
        finally:
            process.terminate()
        assert "listener opened" not in process.stdout.read()


@contextmanager
def camera(port, key_seconds=1):
    """Publish an empty scene in real time. Calling the result sends a noisy visitor."""
    waiting, stop = queue.SimpleQueue(), threading.Event()
    stream = av.open(f"rtsp://127.0.0.1:{port}/cam", "w", "rtsp", {"rtsp_transport": "tcp"})
    x264 = f"keyint={key_seconds * FPS}:scenecut=0:repeat-headers=1"
    options = {"tune": "zerolatency", "x264-params": x264}
    video = stream.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
    sound = stream.add_stream("pcm_mulaw", RATE, layout="mono")
    stream.start_encoding()

    def publish():
        began = time.monotonic()
        for index in count():
            if stop.wait(began + index / FPS - time.monotonic()):
                return
            image = EMPTY if waiting.empty() else waiting.get()
            picture = av.VideoFrame.from_ndarray(image, "bgr24")
            picture.pts = index
            tone = 9000 * (image is not EMPTY) * np.sin(np.arange(RATE // FPS) * np.pi / 8)
            samples = av.AudioFrame.from_ndarray(tone.astype(np.int16)[None], "s16", "mono")
            samples.sample_rate, samples.time_base = RATE, Fraction(1, RATE)
            samples.pts = (index + 1) * len(tone) - 320 * (index % 5 == 4)  # It steps back 40 ms.
            with suppress(av.FFmpegError):  # The server may be away.
                stream.mux(video.encode(picture) + sound.encode(samples))

    with suppress(av.FFmpegError), closing(stream), ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        try:
            yield lambda: list(map(waiting.put, VISIT))
        finally:
            stop.set()
            publishing.result()


@contextmanager
def without_parameter_sets(port):
    """The port of a relay to the server, whose descriptions have no parameter sets."""

    def forward(origin, target):
        with suppress(OSError):
            while data := origin.recv(65536):
                target.sendall(data.replace(b"sprop-parameter-sets", b"other-parameter-sets"))

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                threading.Thread(target=forward, args=(upstream, self.request), daemon=True).start()
                forward(self.request, upstream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


@contextmanager
def watching(port):
    """Run on the stream. The result sends a visitor once frames arrive, and returns the event."""
    stop, has_frames, events = threading.Event(), threading.Event(), queue.SimpleQueue()

    def next_event(visit):
        for _ in range(FPS):
            has_frames.clear()
            assert has_frames.wait(PATIENCE)
        visit()
        return events.get(timeout=PATIENCE)

    source = read(f"rtsp://127.0.0.1:{port}/cam")
    options = {"clips": "clips", "padding": 0.3, "merge_gap": 0.5, "stop": stop}
    calls = {"on_frame": lambda _: has_frames.set(), "on_event": events.put}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, source, FirstFrameDifference(), **options, **calls)
        try:
            yield next_event
        finally:
            stop.set()
            running.result()


def check_has_the_visit(event):
    times = [time for time, image in decoded(event.clip) if image.max() > 200]
    assert len(times) == len(VISIT)
    assert event.clip_start + times[0] == pytest.approx(event.motion_start, abs=0.3)
    assert loud_seconds(event.clip) == pytest.approx((times[0], times[-1]), abs=0.5)


@pytest.mark.filterwarnings("ignore:lost rtsp")
def test_clips_continue_after_a_restart_of_the_camera_the_server_and_the_run(port):
    events = []
    with ExitStack() as serving, ExitStack() as filming:
        serving.enter_context(server(port))
        visit = filming.enter_context(camera(port))
        with watching(port) as next_event:
            events.append(next_event(visit))
            filming.close()
            events.append(next_event(filming.enter_context(camera(port))))
            serving.close()
            filming.close()
            serving.enter_context(server(port))
            events.append(next_event(visit := filming.enter_context(camera(port))))
        with watching(port) as next_event:
            events.append(next_event(visit))
    assert [event.number for event in events[:3]] == [1, 2, 3]
    assert len({event.clip for event in events}) == 4
    for event in events:
        check_has_the_visit(event)


def test_a_camera_without_parameter_sets_is_joined_between_key_frames(port):
    with server(port), camera(port, key_seconds=4) as visit, without_parameter_sets(port) as relay:
        time.sleep(0.5)
        source = read(f"rtsp://127.0.0.1:{relay}/cam")
        assert source.fps == FPS
        assert [frame.duration for frame in islice(source, 3)] == pytest.approx([1 / FPS] * 3)
        with watching(relay) as next_event:
            check_has_the_visit(next_event(visit))
