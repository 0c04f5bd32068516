"""Training `robust`: its examples, its export and its checkpoints."""

import json
from importlib.resources import files

import numpy as np
import pytest

from bgs_plugins import InputError
from bgs_plugins.algorithms.robust.features import FEATURES
from bgs_plugins.algorithms.robust.network import FEATURES_KEY, Network, is_network
from bgs_plugins.synthetic.backdrops import street
from bgs_plugins.training.robust.rollouts import SIZE, Example, rollout

NETWORK = (files("bgs_plugins.weights") / "robust.onnx").read_bytes()
PHOTOS = [street(np.random.default_rng(seed), (200, 260)) for seed in range(2)]


@pytest.fixture(scope="module")
def training():
    pytest.importorskip("tensorflow")
    pytest.importorskip("onnx")
    from bgs_plugins.training.robust import loop

    return loop


def test_rollouts_repeat_and_their_labels_lie_where_the_features_say():
    network = NETWORK
    first, again = (
        [each for number in range(6) for each in rollout(0, number, PHOTOS, network, True)]
        for _ in "12"
    )
    features, labels = (np.stack([each[part] for each in first]) for part in (0, 1))
    np.testing.assert_array_equal(features, [each.features for each in again])
    difference = features[..., FEATURES.index("size of the difference")]
    is_object, is_stale = labels[..., 0] == 127, labels[..., 1] == 127
    for labelled in (is_object, is_stale):  # Within each frame, as scenes differ in their noise.
        ratios = [
            each[here].mean() / each[~others].mean()
            for each, here, others in zip(difference, labelled, is_object | is_stale, strict=True)
            if here.sum() > 20 and others.mean() < 0.9
        ]
        assert np.median(ratios) > 1.5
    assert not (is_object & is_stale).any()


@pytest.mark.parametrize("shape", [(16, 16), (120, 150)])
def test_opencv_gives_the_output_of_keras(training, shape):
    import tensorflow as tf

    rng = np.random.default_rng(0)
    model = training.build_network()
    model.set_weights([w + rng.normal(0, 0.01, w.shape) for w in model.get_weights()])
    network = Network(training.to_onnx(model), shape)
    network.features[:] = rng.uniform(-1, 1, network.features.shape)
    cells = model(network.features.transpose(1, 2, 0)[None])
    found = np.empty((2, *shape), np.float32)
    network.run(np.s_[0 : shape[0], 0 : shape[1]], *found)
    for plane, channels in zip(found, (cells[..., :4], cells[..., 4:]), strict=True):
        expected = tf.nn.depth_to_space(channels, 2).numpy()[0, : shape[0], : shape[1], 0]
        np.testing.assert_allclose(plane, expected, atol=1e-3)


def test_a_network_file_names_its_features(training):
    import onnx

    def with_names(names):
        model = onnx.load_from_string(NETWORK)
        onnx.helper.set_model_props(model, {FEATURES_KEY: json.dumps(names)})
        return model.SerializeToString()

    features, found = np.random.default_rng(0).uniform(-1, 1, (len(FEATURES), 16, 16)), []
    for order in (1, -1):
        network = Network(with_names(FEATURES[::order]), (16, 16))
        network.features[:] = features[::order]
        found.append(np.empty((2, 16, 16), np.float32))
        network.run(np.s_[0:16, 0:16], *found[-1])
    np.testing.assert_array_equal(*found)
    assert not is_network(with_names(["depth", *FEATURES[1:]]))


def test_the_loss_is_least_at_the_labels_and_skips_what_does_not_count(training):
    labels = np.random.default_rng(0).integers(0, 2, (1, 8, 12, 3)).astype(np.int8) * 127
    cells = [labels[:, y::2, x::2, kind] for kind in (0, 1) for y, x in np.ndindex(2, 2)]
    counts = np.stack([labels[:, y::2, x::2, 2] for y, x in np.ndindex(2, 2)] * 2, axis=-1)
    right = np.where(np.stack(cells, axis=-1), 20, -20).astype(np.float32)
    least = float(training.loss(labels, right)[0])
    assert float(training.loss(labels, np.where(counts, right, -right))[0]) == pytest.approx(least)
    assert training.loss(labels, np.where(counts, -right, right))[0] > 10 * least


def test_a_crop_holds_its_window_whole(training):
    features = np.zeros((*SIZE, 1), np.int8)
    features[60:96, 10:40] = 1
    batches = training.Batches([Example(features, features, [np.s_[60:96, 10:40]])], 0, range(4))
    crops, labels = batches[3]
    assert crops.shape[1:3] == (48, 48)
    assert (crops.sum(axis=(1, 2, 3)) == 36 * 30).all()
    np.testing.assert_array_equal(crops, labels)


def test_the_result_is_the_mean_of_the_last_rounds(training):
    averaged, network = training.build_network(), training.build_network()
    for count, value in zip(range(-1, 4), (50, 70, 1, 2, 6), strict=True):
        network.set_weights([np.full_like(each, value) for each in network.get_weights()])
        training._average(averaged, network, count)
    for weights in averaged.get_weights():
        np.testing.assert_allclose(weights, 3, rtol=1e-4)


def test_a_stopped_run_carries_on_to_the_same_weights(training, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_ROUND_STEPS", 1)
    monkeypatch.setattr(training, "_KEPT_ROUNDS", 2)
    monkeypatch.setattr("bgs_plugins.training.robust.batches._FRAMES", 1)
    whole, resumed, steps_run = tmp_path / "whole.onnx", tmp_path / "resumed.onnx", []

    def stop_at_four(step):
        if step == 4:
            raise KeyboardInterrupt

    training.train(PHOTOS, whole, steps=6)
    with pytest.raises(KeyboardInterrupt):
        training.train(PHOTOS, resumed, steps=6, report=stop_at_four)
    with pytest.raises(InputError, match="other photos, steps or seed"):
        training.train(PHOTOS, resumed, steps=6, seed=1)
    training.train(PHOTOS, resumed, steps=6, report=steps_run.append)

    assert steps_run == [5, 6]
    assert resumed.read_bytes() == whole.read_bytes()
    assert is_network(whole.read_bytes())
    assert sorted(tmp_path.iterdir()) == [resumed, whole]
