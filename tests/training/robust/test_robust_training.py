"""Training `robust`: its examples, its export and its checkpoints."""

from importlib.resources import files

import numpy as np
import pytest

from bgs_plugins import InputError
from bgs_plugins.algorithms.robust.features import FEATURES
from bgs_plugins.algorithms.robust.network import Network, is_network
from bgs_plugins.synthetic.backdrops import street
from bgs_plugins.training.robust.rollouts import SIZE, Example, rollout

NETWORK = (files("bgs_plugins.weights") / "robust.tflite").read_bytes()
PHOTOS = [street(np.random.default_rng(seed), (200, 260)) for seed in range(2)]


@pytest.fixture(scope="module")
def training():
    pytest.importorskip("tensorflow")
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
def test_litert_gives_the_output_of_keras(training, shape):
    rng = np.random.default_rng(0)
    model = training.build_network()
    model.set_weights([w + rng.normal(0, 0.01, w.shape) for w in model.get_weights()])
    network = Network(training.to_litert(model), shape)
    network.features[:] = rng.integers(-127, 128, network.features.shape)
    outputs = np.asarray(model(network.features.transpose(1, 2, 0)[None]))
    expected = outputs[0, : shape[0], : shape[1]].transpose(2, 0, 1)
    assert np.abs(network.run() - expected).mean() < 0.1 * expected.std()


def test_the_shipped_network_returns_to_keras_without_loss(training):
    from bgs_plugins.training.robust.export import load_weights

    load_weights(model := training.build_network(), NETWORK)
    first, again = (Network(each, SIZE) for each in (NETWORK, training.to_litert(model)))
    features = rollout(0, 0, PHOTOS, NETWORK, True)[0].features
    first.features[:] = again.features[:] = features.transpose(2, 0, 1)
    np.testing.assert_allclose(first.run(), again.run(), atol=0.11)


def test_the_loss_is_least_at_the_labels_and_skips_what_does_not_count(training):
    from bgs_plugins.training.robust.optimiser import loss

    labels = np.random.default_rng(0).integers(0, 2, (1, 8, 12, 3)).astype(np.int8) * 127
    right, counts = np.where(labels[..., :2], 20, -20).astype(np.float32), labels[..., 2:]
    least = float(loss(labels, right)[0])
    assert float(loss(labels, np.where(counts, right, -right))[0]) == pytest.approx(least)
    assert loss(labels, np.where(counts, -right, right))[0] > 10 * least


def test_half_of_a_batch_is_mirrored_with_its_labels(training):
    example = Example(*np.random.default_rng(0).integers(-127, 128, (2, 4, 6, 3), np.int8))
    for batch, part in zip(training.Batches([example], 0, range(1))[0], example, strict=True):
        assert (batch[::2] == part[:, ::-1]).all() and (batch[1::2] == part).all()


@pytest.mark.parametrize("shape", [(3, 3, 8, 16), (1, 1, 8, 32)])
def test_an_update_keeps_its_singular_vectors_and_gets_values_near_1(training, shape):
    from bgs_plugins.training.robust.optimiser import _orthogonal

    kernel = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(kernel.reshape(-1, shape[-1]), full_matrices=False)
    values = left.T @ np.reshape(_orthogonal(kernel), (-1, shape[-1])) @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values).clip(0.65, 1.25)), atol=1e-3)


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
    monkeypatch.setattr("bgs_plugins.training.robust.batches.FRAMES", 2)
    whole, resumed, steps_run = tmp_path / "whole.tflite", tmp_path / "resumed.tflite", []

    def stop_at_four(step):
        if step == 4:
            raise KeyboardInterrupt

    scores = {}
    training.train(PHOTOS, whole, steps=6, report_score=scores.__setitem__)
    assert list(scores) == [6] and 0 <= scores[6] <= 1
    with pytest.raises(KeyboardInterrupt):
        training.train(PHOTOS, resumed, steps=6, report=stop_at_four)
    with pytest.raises(InputError, match="other photos, steps or seed"):
        training.train(PHOTOS, resumed, steps=6, seed=1)
    training.train(PHOTOS, resumed, steps=6, report=steps_run.append)

    assert steps_run == [5, 6]
    assert resumed.read_bytes() == whole.read_bytes()
    assert is_network(whole.read_bytes())
    assert sorted(tmp_path.iterdir()) == [resumed, whole]
