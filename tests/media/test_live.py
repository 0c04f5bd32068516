import base64
import json
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import pytest
from footage import (
    FirstFrameDifference,
    decoded,
    index_of,
    loud_seconds,
    make_video,
    numbered,
    pictures,
)

from bgs_plugins import InputError
from bgs_plugins.media import live
from bgs_plugins.video import read, run

PASSWORD = "hunter2"


@pytest.fixture
def serve(monkeypatch):
    """Serve `send(handler)` on loopback, behind a password, and return the URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(live, "_RETRY_AFTER", 0.05)
    servers = []

    def start(send, password=PASSWORD):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                login = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
                if self.headers["Authorization"] == f"Basic {login}":
                    with suppress(ConnectionError):
                        send(self)
                else:
                    answer(self, 401, {"WWW-Authenticate": 'Basic realm="camera"'})

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return (
            f"http://admin:{password}@127.0.0.1:{server.server_port}/{password}/live?key={password}"
        )

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def answer(handler, status=200, headers=()):
    handler.send_response(status)
    for name, value in dict(headers).items():
        handler.send_header(name, value)
    handler.end_headers()


def test_a_stream_reconnects_and_its_password_is_in_no_output(serve, tmp_path):
    sessions = [
        make_video(tmp_path / "first.ts", pictures(30, (10, 14))).read_bytes(),
        None,
        make_video(tmp_path / "second.ts", pictures(60, (20, 24))).read_bytes(),
    ]

    def send(handler):
        data = sessions.pop(0) if sessions else None
        answer(handler, 200 if data else 503)
        for at in range(0, len(data or b""), 1880):
            handler.wfile.write(data[at : at + 1880])
            time.sleep(0.01)

    source = read(serve(send), end=8.9)
    with pytest.warns(UserWarning, match=r"lost http://127.0.0.1:\d+ at") as caught:
        summary = run(source, FirstFrameDifference(), events=tmp_path / "e.json")
    assert source.is_live
    assert [event.motion_start for event in summary.events] == pytest.approx([1, 5], abs=0.5)
    report = (tmp_path / "e.json").read_text()
    assert "T" in json.loads(report)["events"][0]["clock"]
    assert PASSWORD not in report + "".join(str(warning.message) for warning in caught)


def test_a_slow_reader_gets_recent_frames_and_not_the_backlog(serve):
    sent = threading.Event()

    def send_jpegs(handler):
        answer(handler, headers={"Content-Type": "multipart/x-mixed-replace; boundary=cut"})
        for image in numbered(60):
            data = cv2.imencode(".jpg", image)[1].tobytes()
            head = f"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            handler.wfile.write(head.encode() + data + b"\r\n")
            time.sleep(0.02)
        sent.set()
        time.sleep(3)

    source = read(serve(send_jpegs))
    frames = iter(source)
    first = next(frames)
    assert sent.wait(30)
    time.sleep(1)
    later = next(frames)
    frames.close()
    assert index_of(later.image) >= 58
    assert later.number == index_of(later.image) + 1
    assert source.dropped == later.number - 2
    assert later.time > first.time


def test_a_file_on_a_server_is_read_whole_and_ends(serve, tmp_path):
    data = make_video(tmp_path / "v.mkv", numbered(30)).read_bytes()

    def send(handler):
        answer(handler, headers={"Content-Length": len(data)})
        handler.wfile.write(data)

    assert [index_of(frame.image) for frame in read(serve(send))] == list(range(30))


def test_a_wrong_password_is_an_error_that_does_not_repeat_it(serve):
    wrong = PASSWORD[::-1]
    with pytest.raises(InputError, match="401 Unauthorized") as caught:
        read(serve(answer, password=wrong))
    assert wrong not in "".join(traceback.format_exception(caught.value))


def test_a_camera_is_reopened_after_it_fails(monkeypatch):
    plugged_in = [True, False, True]

    class Capture:
        def __init__(self, index):
            self.is_open = index == 2 and bool(plugged_in) and plugged_in.pop(0)
            self.images = list(numbered(3))

        def isOpened(self):
            return self.is_open

        def get(self, _):
            return 0

        def read(self):
            return (True, self.images.pop(0)) if self.images else (False, None)

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(live, "_RETRY_AFTER", 0.05)
    with pytest.raises(InputError, match="cannot open camera 1"):
        read("1")
    with pytest.warns(UserWarning, match="lost camera 2"):
        frames = list(islice(read(2), 6))
    assert [index_of(frame.image) for frame in frames] == [0, 1, 2, 0, 1, 2]
    assert frames[3].time - frames[2].time > 0.09


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("evidence", ["length", "name", "option"])
@pytest.mark.parametrize("name", ["v.ts", "v.h264"])
def test_a_file_that_states_no_duration_ends_too(serve, tmp_path, name, evidence):
    data = make_video(tmp_path / name, numbered(60)).read_bytes()

    def send(handler):
        answer(handler, headers={"Content-Length": len(data)} if evidence == "length" else {})
        handler.wfile.write(data)

    url = serve(send).replace("/live?", f"/{name}?") if evidence == "name" else serve(send)
    source = read(url, live=False if evidence == "option" else None)
    assert [index_of(frame.image) for frame in islice(source, 70)] == list(range(60))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "muxer", "is_live"),
    [
        ("v.mkv", {}, False),
        ("v.mkv", {"live": "1"}, True),
        ("v.mp4", {}, False),
        ("v.mp4", {"movflags": "frag_keyframe+empty_moov"}, True),
    ],
)
def test_without_a_length_or_a_name_the_container_decides(serve, tmp_path, name, muxer, is_live):
    data = make_video(tmp_path / name, numbered(60), muxer=muxer).read_bytes()

    def send(handler):
        answer(handler)
        handler.wfile.write(data)

    source = read(serve(send))
    assert source.is_live == is_live
    assert is_live or [index_of(frame.image) for frame in source] == list(range(60))


def test_a_slow_file_is_read_once_and_whole_unless_it_is_called_live(serve, tmp_path):
    data = make_video(tmp_path / "v.ts", numbered(60)).read_bytes()

    def send(handler):
        answer(handler)
        handler.wfile.write(data[:-1880])
        time.sleep(1.2)
        handler.wfile.write(data[-1880:])

    url = serve(send).replace("/live?", "/v.ts?")
    assert [index_of(frame.image) for frame in islice(read(url), 70)] == list(range(60))
    assert read(url, live=True).is_live


def test_an_event_is_written_while_the_camera_is_still_away(serve, tmp_path):
    sessions = [make_video(tmp_path / "a.ts", pictures(30, (20, 29)), sound="aac").read_bytes()]
    stop, clips = threading.Event(), []

    def send(handler):
        answer(handler, 200 if sessions else 503)
        handler.wfile.write(sessions.pop() if sessions else b"")

    def on_event(event):
        (written,) = json.loads((tmp_path / "e.json").read_text())["events"]
        clips.append(
            (
                written["clip"] == event.clip.name,
                len(decoded(event.clip)),
                loud_seconds(event.clip)[0],
            )
        )
        stop.set()

    source = read(serve(send))
    outputs = {"events": tmp_path / "e.json", "clips": tmp_path, "merge_gap": 0.3, "padding": 0.3}
    with pytest.warns(UserWarning, match="lost"):
        run(source, FirstFrameDifference(), **outputs, on_event=on_event, stop=stop)
    assert clips == [(True, 20, pytest.approx(1, abs=0.15))]
    assert stop.is_set()
