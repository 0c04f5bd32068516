import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.adapters import bgslibrary

needs_library = pytest.mark.skipif(not find_spec("pybgs"), reason="BGSLibrary is not installed")


def frames(count=16):
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(40, 140, (6, 8, 3), np.uint8), (64, 48))
    for index in range(count):
        frame = scene + rng.integers(0, 4, scene.shape, np.uint8)
        if index >= count - 3:
            left = 14 * (count - index) - 8
            frame[10:34, left : left + 14] = (250, 30, 250)
        yield frame


def masks(name, video, **parameters):
    subtractor = bgs_plugins.create(f"bgslibrary.{name}", **parameters)
    return np.array([subtractor.apply(frame) for frame in video])


@pytest.fixture
def fake_library(tmp_path, monkeypatch):
    """Install a stand-in for `pybgs` from its source text."""

    def install(source):
        (tmp_path / "pybgs.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    bgslibrary._installed.cache_clear()
    yield install
    bgslibrary._installed.cache_clear()


def test_when_absent_it_lists_nothing_and_says_how_to_get_it(fake_library, monkeypatch):
    monkeypatch.setattr(bgslibrary, "find_spec", lambda name: None)
    assert not [name for name in bgs_plugins.methods() if name.startswith("bgslibrary")]
    with pytest.raises(InputError, match=r"pip install 'bgs-plugins\[bgslibrary\]'"):
        bgs_plugins.create("bgslibrary.SuBSENSE")


def test_a_build_that_does_not_load_hides_no_other_method(fake_library):
    fake_library("raise ImportError('libopencv_core.so is missing')")
    with pytest.warns(UserWarning, match="libopencv_core.so is missing"):
        assert "mog2" in bgs_plugins.methods()


def test_an_algorithm_that_needs_opencv_3_says_so(fake_library):
    fake_library("class SuBSENSE:\n    def apply(self, image): ...")
    with pytest.raises(InputError, match=r"OpenCV 3\.4\.7.*our 'wren'"):
        bgs_plugins.create("bgslibrary.DPWrenGA")
    with pytest.raises(InputError, match=r"did you mean 'bgslibrary\.SuBSENSE'"):
        bgs_plugins.create("bgslibrary.subsense")


def test_a_crash_is_an_error_and_the_next_frame_starts_anew(fake_library):
    fake_library(
        "import os\n"
        "class Fragile:\n"
        "    def apply(self, image):\n"
        "        return os.kill(os.getpid(), 9) if image.any() else image\n"
    )
    subtractor = bgs_plugins.create("bgslibrary.Fragile")
    with pytest.raises(InputError, match=r"Fragile\(\) failed on a 64x48 frame: .*crashed"):
        subtractor.apply(next(frames()))
    assert subtractor.apply(np.zeros((48, 64, 3), np.uint8)).shape == (48, 64)


def test_the_child_gets_its_settings_stays_silent_and_goes_with_its_owner(
    fake_library, capfd, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fake_library(
        "import pathlib, re\n"
        "class Echo:\n"
        "    def __init__(self):\n"
        "        file = pathlib.Path('config/Echo.xml')\n"
        "        if not file.exists():\n"
        "            file.write_text('<opencv_storage><level>3</level></opencv_storage>')\n"
        "        self.level = int(re.search('<level>(.*)</level>', file.read_text())[1])\n"
        "    def apply(self, image):\n"
        "        print('noise', flush=True)\n"
        "        return image * 0 + self.level\n"
    )
    subtractor = bgs_plugins.create("bgslibrary.Echo")
    assert subtractor.apply(next(frames())).max() == 3
    subtractor.setLevel(7)
    assert subtractor.apply(next(frames())).max() == 7
    assert subtractor.usage.seconds > 0
    process = subtractor._child.process
    assert len(list(tmp_path.glob("bgs-*"))) == 1
    del subtractor
    assert process.exitcode is not None
    assert not list(tmp_path.glob("bgs-*"))
    assert capfd.readouterr() == ("", "")


@needs_library
def test_masks_are_the_librarys_own(tmp_path):
    video = np.array(list(frames()))
    np.save(tmp_path / "video.npy", video)
    script = (
        "import numpy as np, pybgs; algorithm = pybgs.SuBSENSE(); "
        "np.save('masks.npy', [algorithm.apply(frame).copy() for frame in np.load('video.npy')])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    expected = np.load(tmp_path / "masks.npy")
    assert expected[-1].any()
    # Twice: its random numbers must not carry over from one subtractor to the next.
    assert np.array_equal(masks("SuBSENSE", video), expected)
    assert np.array_equal(masks("SuBSENSE", video), expected)


@needs_library
def test_one_parameter_changes_and_the_others_keep_their_defaults():
    video = list(frames())
    found = masks("FrameDifference", video, threshold=40)
    difference = cv2.cvtColor(cv2.absdiff(video[-1], video[-2]), cv2.COLOR_BGR2GRAY)
    assert np.array_equal(found[-1], np.where(difference > 40, 255, 0))
    assert masks("FrameDifference", video, enableThreshold=False)[5].max() in (1, 2, 3)
    with pytest.raises(InputError, match="did you mean 'threshold'"):
        bgs_plugins.create("bgslibrary.FrameDifference", treshold=40)


@needs_library
def test_it_leaves_no_output_folder_or_process(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    subtractor = bgs_plugins.create("bgslibrary.KDE")
    frame = next(frames())
    subtractor.apply(frame)
    assert np.array_equal(frame, next(frames()))  # KDE writes over its input.
    assert subtractor.getBackgroundImage() is None
    pid = subtractor._child.process.pid
    del subtractor  # KDE crashes when it is freed this early.
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert list(tmp_path.iterdir()) == []
    assert capfd.readouterr() == ("", "")


@needs_library
def test_frames_that_crash_the_library_are_refused_or_converted():
    subtractor = bgs_plugins.create("bgslibrary.LBSimpleGaussian")  # Its masks have 3 channels.
    with pytest.raises(InputError, match="None"):
        subtractor.apply(None)
    cropped_grey = [frame[2:45, 3:60, 0] for frame in frames()]
    found = np.array([subtractor.apply(frame) for frame in cropped_grey])
    whole = [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in cropped_grey]
    assert found[-1].any()
    assert np.array_equal(found, masks("LBSimpleGaussian", whole))
    assert subtractor.getBackgroundImage().shape == (43, 57)
    with pytest.warns(UserWarning, match="changed from"):
        assert subtractor.apply(next(frames())).shape == (48, 64)
    with pytest.warns(UserWarning, match="ignores learningRate"):
        subtractor.apply(next(frames()), learningRate=0.1)


@needs_library
def test_uninitialised_memory_does_not_reach_the_caller():
    subtractor = bgs_plugins.create("bgslibrary.SigmaDelta")
    assert not subtractor.apply(next(frames())).any()
    assert subtractor.getBackgroundImage() is None
