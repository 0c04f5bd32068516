import subprocess
import sys

import numba

from bgs_plugins.cli.main import _exit_code

# A kernel takes the compiler's lock for each new signature, whether it then loads or compiles.
SCRIPT = """
import bgs_plugins
from bgs_plugins.cli.main import _exit_code
from bgs_plugins.synthetic.catalogue.scene import Backdrop, Scene
import numpy as np
from numba.core import event

methods = "robust", "sda", "stshbm"
assert _exit_code(["compile", *(f"--method={name}" for name in methods)]) == 0
event.register("numba:compiler_lock", recorder := event.RecordingListener())
backdrop = Backdrop.drawn()
frames = [image for image, _ in Scene(backdrop, 16, [backdrop.walker(start=5), backdrop.noise()])]
for name in methods:
    subtractor = bgs_plugins.create(name, downscale=3, detectShadows=True)
    for index, image in enumerate(frames):
        subtractor.apply(np.roll(image, 3 * max(index - 10, 0), axis=1)[1:])
    subtractor.getBackgroundImage()
assert not recorder.buffer
"""


def test_afterwards_other_video_needs_no_further_kernel():
    ran = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", SCRIPT], capture_output=True, text=True
    )
    assert (ran.returncode, ran.stdout) == (0, ""), ran.stderr
    assert "compiled robust, sda, stshbm into" in ran.stderr


def test_without_a_writable_folder_it_fails_and_says_what_to_set(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "kernels"))
    assert _exit_code(["compile"]) == 1
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err
