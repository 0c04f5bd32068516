"""Models and networks that versions 0.1.0 and 0.2.0 wrote open whole."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from little_scene import backdrop, busy, distance, empty, overlap, share, truth, warmed
from plain_method import Plain

import bgs_plugins
from bgs_plugins import registry
from bgs_plugins.contract import migrations

STORED = Path(__file__).parent / "models"
METHODS = "robust", "sda", "sbm", "stbm", "sshbm", "stshbm", "wren", "gmm", "zivkovic", "kde"
MODELS = *METHODS, "stshbm-paper", "robust-network", "sda-encoder", "plain", "derived"


class Derived(bgs_plugins.createBackgroundSubtractorWren):
    """Another package's method that extends one of ours."""

    name = "derived"


@pytest.fixture(autouse=True)
def other_packages(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {"plain": Plain, "derived": Derived})


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The files of `models/write_format_N.py`, by N."""
    folders = {number: tmp_path_factory.mktemp("format") for number in (1, 2)}
    for number, folder in folders.items():
        with tarfile.open(STORED / f"format-{number}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folders


@pytest.fixture(params=[1, 2])
def folder(request, folders):
    return folders[request.param]


def header_of(path):
    with np.load(path) as archive:
        return json.loads(archive["header.json"])


@pytest.mark.parametrize("method", METHODS)
def test_a_model_with_default_parameters_continues(method):
    size = 24, 32
    assert header_of(STORED / f"{method}.npz")["format"] == 1
    loaded = bgs_plugins.load(STORED / f"{method}.npz")
    assert distance(loaded.getBackgroundImage(), backdrop(size)) < 2
    assert share(loaded.apply(empty(50, size))) < 0.02
    assert overlap(loaded.apply(busy(0, size)), truth(0, size)) > 0.5


@pytest.mark.parametrize(
    ("number", "name"),
    [(1, name) for name in MODELS]
    + [(2, name) for name in ("robust", "robust-network", "sda", "stshbm", "wren")],
)
def test_a_model_keeps_its_parameters_and_background_and_finds_objects(
    number, name, folders, tmp_path
):
    folder = folders[number]
    header, expected = header_of(folder / f"{name}.model"), dict(np.load(folder / f"{name}.npz"))
    assert header["format"] == number
    loaded = bgs_plugins.load(folder / f"{name}.model")
    new_names = {
        old: new
        for table in migrations._PARAMETERS.values()
        for old, new in table.get(header["method"], {}).items()
    }
    for old_name, value in header["parameters"].items():
        if new_name := new_names.get(old_name, old_name):
            assert loaded.getParameters()[new_name] == value
    background = loaded.getBackgroundImage()
    assert background.dtype == expected["background"].dtype
    assert distance(background, expected["background"]) < 0.5

    loaded.save(tmp_path / "again.model")
    for subtractor in (loaded, bgs_plugins.load(tmp_path / "again.model")):
        assert share(subtractor.apply(expected["unchanged"])) < 0.01
        assert overlap(subtractor.apply(expected["visited"]), expected["truth"]) > 0.9


@pytest.mark.parametrize("name", ["robust", "robust-network", "sda", "stshbm"])
def test_an_object_that_was_absorbed_before_saving_leaves_no_ghost(name, folder):
    loaded, vacated = bgs_plugins.load(folder / f"{name}.model"), np.load(folder / f"{name}.npz")
    assert [share(loaded.apply(vacated["vacated"])) for _ in range(3)][-1] < 0.01


def test_only_an_absorption_time_other_than_the_default_counts_as_given(folder):
    default, given = map(bgs_plugins.load, (STORED / "sda.npz", folder / "sda.model"))
    assert default.absorption_time(0.005) == pytest.approx(21, abs=1)
    assert given.absorption_time(0.005) == given.getAbsorbAfter() != default.getAbsorbAfter()


def test_a_users_network_decides_alone_and_inside_a_model(folder):
    size = 128, 160
    alone = warmed(bgs_plugins.create("robust", weights=folder / "darker.onnx"), size=size)
    stored = bgs_plugins.load(folder / "robust-network.model")
    frames = dict(np.load(folder / "robust-network.npz"))
    place = frames["truth"] != 0
    for subtractor, frame in ((alone, empty(50, size)), (stored, frames["unchanged"])):
        brighter, darker = frame.copy(), frame.copy()
        brighter[place], darker[place] = (250, 200, 250), frames["visited"][place]
        assert share(subtractor.apply(brighter, learningRate=0)) < 0.01  # This network's trait.
        subtractor.apply(frame, learningRate=0)
        assert overlap(subtractor.apply(darker, learningRate=0), frames["truth"]) > 0.9


def test_a_users_encoder_opens_alone_and_inside_a_model(folders, tmp_path):
    folder = folders[1]
    alone = warmed(bgs_plugins.create("sda", encoder=folder / "mirrored.npz"))
    assert overlap(alone.apply(busy(0)), truth(0)) > 0.9
    for subtractor in (alone, bgs_plugins.load(folder / "sda-encoder.model")):
        subtractor.save(tmp_path / "again.npz")
        with np.load(tmp_path / "again.npz") as again, np.load(folder / "mirrored.npz") as first:
            assert np.array_equal(again["encoder.weights"], first["encoder.weights"])


def test_renamed_and_removed_parameters_migrate_for_subclasses_too(monkeypatch):
    monkeypatch.setitem(migrations._PARAMETERS, 1, {"wren": {"frames": "history", "old": None}})
    header = {"format": 1, "parameters": {"frames": 7, "old": 1, "threshold": 9}}
    upgraded, _ = migrations.upgraded(header, None, Derived)
    assert upgraded["parameters"] == {"history": 7, "threshold": 9}
    assert migrations.upgraded(header, None, Plain)[0] == header


def test_the_fine_stage_starts_afresh_except_for_a_paper_preset(folders):
    loaded = bgs_plugins.load(folders[2] / "sda.model")
    frame = np.load(folders[2] / "sda.npz")["unchanged"]
    assert not loaded.apply(frame).any()
    frame[10:12, 10:12] = 0
    assert loaded.apply(frame)[10:12, 10:12].all()
    assert not bgs_plugins.load(folders[1] / "stshbm-paper.model").smallObjects


def test_a_large_model_keeps_the_working_size_that_it_was_saved_at(folders):
    subtractor = bgs_plugins.load(folders[2] / "large.npz")
    frame = np.full((1200, 1600, 3), 90, np.uint8)
    assert subtractor.downscale == 5 and bgs_plugins.create("robust").reduction(frame.shape) == 6
    np.testing.assert_array_equal(subtractor.getBackgroundImage(), frame)
    frame[300:600, 300:500] = 20, 200, 240
    assert subtractor.apply(frame)[450, 400] == 255
