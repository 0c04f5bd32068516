"""What `robust` promises beyond the contract and the hard scenes."""

import pickle
import shutil
import subprocess
import sys
from importlib.resources import files
from types import SimpleNamespace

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

WEIGHTS = files("bgs_plugins.weights") / "robust.onnx"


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
    own = tmp_path / "own.onnx"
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
    shutil.copy(WEIGHTS, own := tmp_path / "own.onnx")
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


@pytest.mark.parametrize("content", [None, b"", b"not a network"])
def test_a_file_that_is_no_network_is_refused_at_once(tmp_path, content):
    path = tmp_path / "own.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(cv2.error, match=r"weights must be .*bgs train robust"):
        bgs_plugins.create("robust", weights=path)


def test_running_needs_neither_tensorflow_nor_onnx():
    program = (
        "import sys, numpy, bgs_plugins; s = bgs_plugins.create('robust');"
        "[s.apply(numpy.ones((40, 40), 'u1')) for _ in range(2)];"
        "sys.exit(len({'tensorflow', 'keras', 'onnx'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_network_looks_only_around_what_differs(monkeypatch):
    areas, run = [], Network.run

    def measuring(self, window, log_odds, stale):
        areas.append(log_odds[window].size / log_odds.size)
        run(self, window, log_odds, stale)

    monkeypatch.setattr(Network, "run", measuring)
    subtractor, empty = bgs_plugins.create("robust"), street(np.random.default_rng(0), (120, 160))
    for _ in range(20):
        subtractor.apply(empty)
    areas.clear()
    for _ in range(20):
        subtractor.apply(empty)
    assert not areas
    for x in range(20, 60, 10):
        frame = cv2.rectangle(empty.copy(), (x, 60), (x + 20, 100), (20, 20, 200), -1)
        assert subtractor.apply(frame)[80, x + 15] == 255
    assert max(areas) < 0.25
    assert not subtractor.apply(empty).any()


@pytest.mark.parametrize(("height", "noise"), [(12, 2), (70, 2), (70, 51)])
def test_skipping_what_is_static_finds_as_much(height, noise):
    skipping, whole = (walk((240, 320), height, noise, skipCalm=skip) for skip in (True, False))
    assert np.prod(skipping) > np.prod(whole) - 0.03


@pytest.mark.parametrize("window", [np.s_[0:6, 0:70], np.s_[12:30, 20:52], np.s_[32:37, 60:70]])
def test_a_window_is_classified_in_its_place_and_nothing_else_changes(window):
    network = Network(WEIGHTS.read_bytes(), (37, 70))
    found, stale = np.full((2, 37, 70), np.nan, np.float32)

    class Echo:
        """Answers with the first feature, and then with its negative."""

        def setInput(self, features):
            assert features.shape[2] % 16 == features.shape[3] % 16 == 0
            self.first = features[0, 0]

        def forward(self):
            cells = np.array([[self.first[y::2, x::2] for y, x in np.ndindex(2, 2)]])
            return np.hstack([cells, -cells])

    network._net, network.features[0] = Echo(), np.arange(48 * 80).reshape(48, 80)
    network.run(window, found, stale)
    np.testing.assert_array_equal(stale, -found)
    np.testing.assert_array_equal(found[window], network.features[0][window])
    assert np.isfinite(found).sum() == found[window].size


def test_without_a_stale_output_only_what_is_no_object_may_be_stale():
    network = Network(WEIGHTS.read_bytes(), (16, 16))
    cells = np.broadcast_to(np.linspace(-8, 6, 8, dtype=np.float32), (1, 4, 8, 8))
    network._net = SimpleNamespace(setInput=lambda _: None, forward=lambda: cells)
    found, stale = np.empty((2, 16, 16), np.float32)
    network.run(np.s_[0:16, 0:16], found, stale)
    assert stale[found > -1].max() < 0 < 3 <= stale[found <= -6].min()


@pytest.mark.parametrize("contrast", [7, 10])
def test_skipping_drifting_light_keeps_a_faint_moving_object(contrast):
    found = []
    for skip in (True, False):
        subtractor, rng = bgs_plugins.create("robust", skipCalm=skip), np.random.default_rng(0)
        for index in range(70):
            frame, place = rng.normal(100, 1.5, (240, 320)), np.s_[100:130, 3 * index :]
            frame[place][:, :14] += contrast * (index >= 40)
            mask = subtractor.apply(frame.astype(np.uint8))
        found.append(np.mean(mask[place][:, :14] == 255))
    assert found[0] > found[1] - 0.1 > 0.6
