"""Run a page's Python snippets, in order, as one script: `python tests/snippets.py PAGE.md`.

They run in a scratch folder that holds `video.mp4` and a labelled `dataset/`.
"""

import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import cv2

from bgs_plugins.media.ffmpeg.writer import VideoWriter
from bgs_plugins.synthetic.catalogue.scene import Backdrop, Scene

_SNIPPET = re.compile(r"^( *)```(?:python|py)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
_FRAMES = 50


def script_of(page):
    """The page with all but its snippets blanked, so that errors give the page's line numbers."""
    text, script = page.read_text(encoding="utf-8"), ""
    for snippet in _SNIPPET.finditer(text):
        script += "\n" * (text.count("\n", 0, snippet.start(2)) - script.count("\n"))
        script += textwrap.dedent(snippet[2])
    return script


def lay_out_data(folder):
    sequence, backdrop = folder / "dataset" / "baseline" / "street", Backdrop.drawn()
    (sequence / "input").mkdir(parents=True)
    (sequence / "groundtruth").mkdir()
    (sequence / "temporalROI.txt").write_text(f"20 {_FRAMES}")
    with VideoWriter(folder / "video.mp4") as video:
        scene = Scene(backdrop, _FRAMES, [backdrop.walker(start=15), backdrop.noise()])
        for number, (image, truth) in enumerate(scene, start=1):
            video.write(image)
            cv2.imwrite(str(sequence / "input" / f"in{number:06}.jpg"), image)
            cv2.imwrite(str(sequence / "groundtruth" / f"gt{number:06}.png"), truth)


def run(page, folder):
    """Return the exit status of the page's snippets."""
    lay_out_data(folder)
    script = folder / "snippets_of_page.py"
    script.write_text(script_of(page), encoding="utf-8")
    return subprocess.run([sys.executable, script], cwd=folder, timeout=600).returncode


if __name__ == "__main__":
    page = Path(sys.argv[1])
    if not script_of(page):
        sys.exit(f"{page} has no Python snippet")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(run(page, Path(scratch)))
