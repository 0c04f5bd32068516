import shutil

import av
import cv2
import numpy as np
import pytest
from footage import decoded, index_of, numbered, pictures

from bgs_plugins.video import VideoWriter

COLOUR = (40, 90, 220)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_uneven_times_are_kept(tmp_path, suffix):
    times = [round(index / 10 + 0.7 * (index // 5), 3) for index in range(50)]
    with VideoWriter(path := tmp_path / f"out{suffix}", 10) as writer:
        for time, image in zip(times, numbered(50), strict=True):
            writer.write(image, time, 0.1)
    written = decoded(path)
    assert [round(time, 3) for time, _ in written] == times
    assert [index_of(image) for _, image in written] == list(range(50))
    with av.open(str(path)) as container:
        assert container.duration / 1e6 == pytest.approx(times[-1] + 0.1, abs=0.002)


@pytest.mark.parametrize("shape", [(1, 1), (33, 47), (32, 47, 3)])
def test_an_odd_side_gains_one_pixel(tmp_path, shape):
    with VideoWriter(tmp_path / "odd.mp4") as writer:
        writer.write(np.full(shape, 200, np.uint8))
    ((_, image),) = decoded(tmp_path / "odd.mp4")
    assert image.shape[:2] == tuple(side + side % 2 for side in shape[:2])
    assert cv2.absdiff(image, np.full_like(image, 200)).max() <= 3


def test_a_file_that_was_never_closed_plays(tmp_path):
    with VideoWriter(tmp_path / "open.mp4", 10) as writer:
        for image in pictures(100, (0, 99)):
            writer.write(image)
        shutil.copy(tmp_path / "open.mp4", tmp_path / "killed.mp4")
    assert len(decoded(tmp_path / "killed.mp4")) >= 70


def test_frames_held_back_are_stored_only_if_the_limit_is_raised(tmp_path):
    with VideoWriter(tmp_path / "held.mp4", 10) as writer:
        for index, image in enumerate(numbered(50)):
            writer.keep_until = 0.5 if index < 30 else 3.5
            writer.write(image)
    assert [index_of(image) for _, image in decoded(tmp_path / "held.mp4")] == list(range(35))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_plays_an_odd_sized_video_in_its_colours(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    with VideoWriter(tmp_path / "odd.mp4", 10) as writer:
        for _ in range(25):
            writer.write(np.full((101, 75, 3), COLOUR, np.uint8))
    (tmp_path / "page.html").write_text('<video src="odd.mp4" muted></video>')
    script = """async () => {
        const video = document.querySelector("video");
        await video.play();
        video.currentTime = 2.3;
        await new Promise(done => video.onended = done);
        const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.drawImage(video, 0, 0);
        const [r, g, b] = canvas.getImageData(0, 0, 1, 1).data;
        return [video.videoWidth, video.videoHeight, video.duration, [b, g, r]];
    }"""
    with playwright.sync_playwright() as tools:
        browser = tools.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--allow-file-access-from-files"]
        )
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        *shape, colour = page.evaluate(script)
        browser.close()
    assert shape == [76, 102, 2.5]
    assert colour == pytest.approx(COLOUR, abs=4)
