import numpy as np
import pytest

from bgs_plugins.algorithms.extensions.blobs import LabelledBlobs
from bgs_plugins.algorithms.extensions.update_policy import UpdatePolicy

NOWHERE = np.zeros((1, 1), np.uint8)


def blobs_of(labels, scores):
    blobs = LabelledBlobs(np.shape(labels))
    blobs.pixels = np.flatnonzero(labels)
    blobs.labels, blobs.scores = np.take(labels, blobs.pixels), np.float32(scores)
    return blobs


def test_guarded_rates_over_time():
    labels = np.int32([[0, 0, 0, 1, 0, 0, 2, 0, 0, 3, 0, 0, 2]])
    no_update = np.uint8([[0] * 12 + [255]])
    policy, rates, seen = UpdatePolicy.start(labels.shape), np.empty(labels.shape, np.float32), []
    for absorbed in [*[None] * 5, np.uint8([[0] * 2 + [255] * 3 + [0] * 4 + [255] * 4])]:
        blobs = blobs_of(labels, [0, 0.5, -0.5, 0])
        policy.plan(blobs, 0 * no_update, no_update, 0.2, absorbed, rates)
        seen.append(rates[0].copy())
    background, _, rim, person, _, _, ghost, _, _, unclear, _, _, known = np.transpose(seen)
    assert background == pytest.approx([1 / 2, 1 / 3, 1 / 4, 0.2, 0.2, 0.2])
    assert list(person) == list(rim) == [0, 0, 0, 0, 0, 1]
    assert ghost == pytest.approx([0.2, 0.2, 0.2, 1, 0.2, 0.2])
    assert unclear == pytest.approx([0.2] * 5 + [1])
    assert not known.any()


def test_a_gap_in_the_mask_of_someone_who_has_long_stood_is_not_learnt_at_once():
    policy, rates, seen = UpdatePolicy.start((1, 1)), np.empty((1, 1), np.float32), []
    for label in [1] * 200 + [0] * 40:
        blobs = blobs_of([[label]], [0, 0.8])
        policy.plan(blobs, NOWHERE, NOWHERE, 0.01, None, rates)
        seen.append(rates.item())
    assert max(seen[:215]) == 0 and seen[-1] > 0


def test_an_outlier_is_learnt_only_if_it_does_not_last():
    policy, rates, learnt = UpdatePolicy.start((1, 1)), np.empty((1, 1), np.float32), []
    for is_outlier in [1, 1, 0, 1, 1, 1, 1, 1, 0]:
        policy.plan(blobs_of([[0]], [0]), np.uint8([[is_outlier]]), NOWHERE, 0.01, None, rates)
        learnt.append(rates.item() > 0)
    assert learnt == [True] * 6 + [False, False, True]
