"""What a saved job's key depends on."""

import shutil
import sys
from pathlib import Path

import cv2
import pytest

import bgs_plugins
from bgs_plugins.evaluation.datasets import find_sequences
from bgs_plugins.evaluation.jobs.candidates import Identity, identify, package_digest
from bgs_plugins.evaluation.jobs.job import Job, inputs_digest
from bgs_plugins.evaluation.noise import Noise
from bgs_plugins.plugins import PortableMethod
from bgs_plugins.spec import Spec


def test_a_method_depends_on_the_files_that_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr("bgs_plugins.registry._registered", {})
    bgs_plugins.register("mine", lambda table: cv2.createBackgroundSubtractorMOG2())

    def code(text):
        (table := tmp_path / "table.txt").write_text(text)
        return identify(PortableMethod(Spec("mine", {"table": str(table)}))).code

    assert code("1") == code("1") != code("2")


@pytest.mark.parametrize("name", ["cli/main.py", "adapters/opencv.py", "weights/robust.onnx"])
def test_any_file_of_the_package_changes_its_digest(tmp_path, monkeypatch, name):
    before, installed = package_digest(), tmp_path / "bgs_plugins"
    for package, place in (("", ""), (".adapters", "adapters"), (".weights", "weights")):
        module = sys.modules[f"bgs_plugins{package}"]
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(module.__path__[0], installed / place, ignore=skipped, dirs_exist_ok=True)
        monkeypatch.setattr(module, "__path__", [str(installed / place)])
    assert package_digest() == before  # A checkout and an installed copy are the same code.
    with (installed / name).open("ab") as file:
        file.write(b"\n")
    assert package_digest() != before


def test_every_part_of_a_job_changes_its_key(dataset):
    def key(name="mog2", noise=Noise(0.1), identity=Identity(), **others):  # noqa: B008
        (sequence,) = find_sequences(dataset)
        job = Job(PortableMethod(Spec(name)), sequence, noise, identity, **others)
        return job.key(inputs_digest(sequence))

    keys = [key(), key("knn"), key(noise=Noise(0.2)), key(noise=Noise(0.1, seed=1))]
    keys += [key(identity=Identity({"a": 1})), key(identity=Identity(code="2")), key(two_pass=True)]
    assert key(masks_folder=Path("elsewhere")) == keys[0]
    for name in ("input/in000002.png", "groundtruth/gt000002.png", "ROI.bmp", "temporalROI.txt"):
        (dataset / name).write_text("2 9")
        keys.append(key())
    assert len(set(keys)) == len(keys)


def test_a_worker_with_other_code_refuses_the_job(dataset):
    method = PortableMethod(Spec("mog2"))
    job = Job(method, *find_sequences(dataset), Noise(), Identity(code="older"))
    with pytest.raises(ValueError, match="differ from those at the start"):
        job()
