"""What `robust` promises beyond the contract and the hard scenes."""

import pickle
import shutil
import subprocess
import sys
from importlib.resources import files

import cv2
import numpy as np
import pytest
from little_scene import masks, warmed

import bgs_plugins
from bgs_plugins.algorithms.robust.network import Network
from bgs_plugins.synthetic import effects
from bgs_plugins.synthetic.actors import Actor
from bgs_plugins.synthetic.backdrops import street
from bgs_plugins.synthetic.figures import Appearance, person
from bgs_plugins.synthetic.rendering import render

WEIGHTS = files("bgs_plugins.weights") / "robust.tflite"


def walk(size, height, noise, **parameters):
    """Precision and recall over the last frames of a walk along the pavement."""
    rng = np.random.default_rng(3)
    figure = person(rng, height, Appearance(colour=np.array([60, 40, 40], np.float32)))
    x, y = size[1] / 3, 0.65 * size[0]
    walker = Actor(figure, [(12, x, y), (24, x + 1.5 * height, y)])
    subtractor = bgs_plugins.create("robust", **parameters)
    hits = found = true = 0
    for shot in render(street(rng, size), [walker, effects.sensor_noise(1, noise)], 24):
        mask = subtractor.apply(shot.image)
        if shot.index >= 16:
            hits += np.count_nonzero(mask & shot.ground_truth)
            found, true = found + np.count_nonzero(mask), true + np.count_nonzero(shot.ground_truth)
    return hits / max(found, 1), hits / true


@pytest.mark.parametrize(("size", "height"), [((240, 320), 12), ((1080, 1920), 40)])
def test_a_distant_person_is_found(size, height):
    precision, recall = walk(size, height, noise=2)
    assert recall > 0.6
    assert precision > 0.6


def test_heavy_noise_is_not_foreground():
    assert min(walk((240, 320), 70, noise=51)) > 0.8


def test_the_weights_are_under_two_megabytes():
    assert len(WEIGHTS.read_bytes()) < 2_000_000


def test_own_weights_travel_with_a_saved_or_pickled_model(tmp_path):
    own = tmp_path / "own.tflite"
    shutil.copy(WEIGHTS, own)
    original = warmed(bgs_plugins.create("robust", weights=own))
    own.unlink()
    original.save(tmp_path / "model.npz")
    twins = bgs_plugins.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(original))
    expected = masks(original)
    assert np.any(expected)
    for twin in twins:
        assert twin.getWeights() == str(own)
        assert np.array_equal(masks(twin), expected)


def test_setting_weights_reads_a_retrained_file_of_the_same_name(tmp_path):
    shutil.copy(WEIGHTS, own := tmp_path / "own.tflite")
    subtractor = warmed(bgs_plugins.create("robust", weights=own))
    subtractor.setWeights(subtractor.getWeights())
    assert not subtractor.empty()
    subtractor.setWeights(own)
    assert subtractor.empty()


@pytest.mark.parametrize("floor", [100, (60, 140, 60)])
def test_a_deep_shadow_on_a_plain_floor_is_marked_as_one(floor):
    subtractor = bgs_plugins.create("robust", detectShadows=True)
    frame = np.full((240, 320, 3), floor, np.uint8)
    for _ in range(20):
        subtractor.apply(frame)
    frame[100:160, 100:180] = frame[100:160, 100:180] * 0.6
    assert (subtractor.apply(frame)[105:155, 105:175] == 127).all()


def test_marking_shadows_leaves_someone_in_grey_whole():
    rng = np.random.default_rng(3)
    backdrop = street(rng, (240, 320))
    grey = 0.65 * backdrop[150:160, 120:200].mean(axis=(0, 1), dtype=np.float32)
    walker = Actor(person(rng, 70, Appearance(colour=grey)), [(12, 100, 180), (24, 200, 180)])
    plain, marking = (bgs_plugins.create("robust", detectShadows=on) for on in (False, True))
    for shot in render(backdrop, [walker, effects.sensor_noise(1, 2)], 22):
        found, kept = (
            each.apply(shot.image)[shot.ground_truth > 0] == 255 for each in (plain, marking)
        )
    assert kept.mean() > 0.9 * found.mean() > 0.7


@pytest.mark.parametrize("content", [None, b"", b"not a network", b"\x1c\0\0\0TFL3 cut short"])
def test_a_file_that_is_no_network_is_refused_at_once(tmp_path, content):
    path = tmp_path / "own.tflite"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(cv2.error, match=r"weights must be .*bgs train robust"):
        bgs_plugins.create("robust", weights=path)


def test_running_prints_nothing_and_needs_no_tensorflow():
    program = (
        "import sys, numpy, bgs_plugins; s = bgs_plugins.create('robust');"
        "[s.apply(numpy.ones((40, 40), 'u1')) for _ in range(2)];"
        "sys.exit(len({'tensorflow', 'keras', 'onnx'} & set(sys.modules)))"
    )
    ran = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert ran.stdout + ran.stderr == b""


def test_the_network_skips_static_frames_and_misses_no_arrival(monkeypatch):
    runs, run = [], Network.run
    monkeypatch.setattr(Network, "run", lambda self: runs.append(1) or run(self))
    empty = street(np.random.default_rng(0), (120, 160))
    frame = cv2.rectangle(empty.copy(), (40, 60), (60, 100), (20, 20, 200), -1)
    for wait in (30, 31, 32):
        subtractor = bgs_plugins.create("robust")
        for _ in range(wait):
            subtractor.apply(empty)
        assert len(runs) < wait / 2
        runs.clear()
        assert all(subtractor.apply(frame)[80, 55] == 255 for _ in range(3)) and len(runs) == 3
        runs.clear()


@pytest.mark.parametrize(("height", "noise"), [(12, 2), (70, 2), (70, 51)])
def test_skipping_what_is_static_finds_as_much(height, noise):
    skipping, whole = (walk((240, 320), height, noise, skipCalm=skip) for skip in (True, False))
    assert np.prod(skipping) > np.prod(whole) - 0.03


@pytest.mark.parametrize("contrast", [7, 10])
def test_a_faint_moving_object_is_found(contrast):
    subtractor, rng = bgs_plugins.create("robust"), np.random.default_rng(0)
    for index in range(70):
        frame, place = rng.normal(100, 1.5, (240, 320)), np.s_[100:130, 3 * index :]
        frame[place][:, :14] += contrast * (index >= 40)
        mask = subtractor.apply(frame.astype(np.uint8))
    assert np.mean(mask[place][:, :14] == 255) > 0.7
