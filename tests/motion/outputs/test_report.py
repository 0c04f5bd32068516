import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import FirstFrameDifference, make_video, pictures

from bgs_plugins.video import run

NAME = "<img src=x onerror=alert(1)> #1 été.mp4"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    make_video(f"in/{NAME}", pictures(80, (35, 49)), sound="aac")
    make_video("in/quiet.mp4", [255 - image for image in pictures(10)])


def test_a_summary_is_a_table_with_pictures_in_a_notebook():
    html = run("in", FirstFrameDifference())._repr_html_()
    assert html.count("<img") == html.count('<img src="data:image/jpeg;base64,/9j/') == 1
    assert "&lt;img src=x" in html
    assert "0:00:02.5" in html


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_each_event_and_plays_its_clip(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    run("in", FirstFrameDifference(), report="pages/clips.html", clips="my clips")
    run("in", FirstFrameDifference(), report="pages/plain.html")
    # The square is in view from 1.5 s of the clip, which begins at a key frame 0.5 s early.
    script = """async () => {
        const video = document.querySelector("video");
        video.pause();
        if (video.readyState < 2) await new Promise(done => video.onloadeddata = done);
        const start = video.currentTime, bright = [];
        for (const time of [1.45, 1.55]) {
            video.currentTime = time;
            await new Promise(done => video.onseeked = done);
            const canvas = new OffscreenCanvas(160, 120).getContext("2d");
            canvas.drawImage(video, 0, 0);
            bright.push(canvas.getImageData(25, 55, 1, 1).data[0] > 200);
        }
        return [start, video.duration, bright, video.webkitAudioDecodedByteCount > 0];
    }"""
    with playwright.sync_playwright() as tools:
        browser = tools.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--allow-file-access-from-files"]
        )
        page = browser.new_page(viewport={"width": 360, "height": 640})
        played = []
        for name in ("clips", "plain"):
            page.goto((tmp_path / f"pages/{name}.html").as_uri())
            assert "1 of 2 recordings have activity" in page.inner_text("#summary")
            assert page.inner_text("#event-1 .file") == f"in/{NAME}"
            assert "at 0:00:02.5" in page.inner_text("#event-1")
            assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [160]
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.click("#event-1 img")
            page.wait_for_selector("video")
            played.append(page.evaluate(script))
        browser.close()
    assert played[0][1:] == [pytest.approx(4.0, abs=0.25), [False, True], True]
    assert played[1][0] >= 2.5


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_page_shows_what_moved_where_and_links_only_to_what_plays(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    long = [np.tile(image, (1, 2, 1)) for image in pictures(160, (10, 149))]
    for image in long[10:150]:
        image[80:] = 240
    make_video("in/long.avi", long, codec="mpeg4")
    make_video("in/old.mp4", [np.tile(i, (2, 2, 1)) for i in pictures(20, (5, 9))], codec="mpeg4")
    run("in", FirstFrameDifference(), report="r.html", ignore="0,0.9 1,0.9 1,1 0,1")
    with playwright.sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto((tmp_path / "r.html").as_uri())
        assert page.inner_text("#empty") == "in/quiet.mp4"
        assert page.locator(".events a[href] .file").all_inner_texts() == [f"in/{NAME}"]
        assert page.locator(".events .open").count() == 1
        assert "4.7% of the view" in page.inner_text("#event-1")
        assert page.inner_text("#event-1 figcaption") == "0:00:03.5"
        assert page.locator("#event-2 img").count() > 2
        page.click("#active >> text=old.mp4")
        assert page.inner_text(":target .file") == "in/old.mp4"
        page.select_option("#order", "moved")
        assert page.inner_text(".events li .file") == "in/long.avi"
        browser.close()
