"""Fine-tuning on labelled frames. The gallery's example shows that it helps."""

import cv2
import numpy as np
import pytest
from filmed import SIZE as FRAME_SIZE
from filmed import noisy, view

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.algorithms.robust.features import FEATURES
from bgs_plugins.algorithms.robust.weights import chosen_network
from bgs_plugins.evaluation.datasets import find_sequences
from bgs_plugins.training import preparation
from bgs_plugins.training.robust import labelled, tuning
from bgs_plugins.training.robust.rollouts import SIZE, Example

pytest.importorskip("tensorflow")


def write_sequence(folder, labelled_frames=range(14, 26), jitter=0, scale=1):
    """A square that crosses the view, with masks for `labelled_frames`."""
    rng = np.random.default_rng(0)
    for name in ("input", "groundtruth"):
        (folder / name).mkdir(parents=True)
    for index in range(26):
        image, mask = view(*jitter * rng.uniform(-1, 1, 2)), np.zeros(FRAME_SIZE, np.uint8)
        if index > 10:
            mask[50:80, 6 * index - 50 : 6 * index - 30] = 255
        image[mask > 0] = 150, 20, 200
        image, mask = (each.repeat(scale, 0).repeat(scale, 1) for each in (image, mask))
        cv2.imwrite(str(folder / f"input/{index}.bmp"), noisy(image, seed=index))
        if index in labelled_frames:
            cv2.imwrite(str(folder / f"groundtruth/{index}.png"), mask)
    return folder


@pytest.mark.parametrize(("jitter", "scale"), [(0, 1), (6, 1), (6, 4)])
def test_labels_lie_where_the_model_sees_the_object(tmp_path, jitter, scale):
    [sequence] = find_sequences(write_sequence(tmp_path, jitter=jitter, scale=scale))
    examples, counts = labelled.run_on(sequence, chosen_network(""), range(20, 25), [25], int)
    assert len(examples) == 5
    assert counts.tp + counts.fn == 30 * 20 * scale**2
    for features, labels in examples:
        differs = features[..., FEATURES.index("colour difference over its deviation")] > 90
        is_object, counted = labels[..., 0] > 63, labels[..., 2] > 120
        assert (differs & is_object).sum() > 0.75 * ((differs | is_object) & counted).sum()


@pytest.mark.parametrize("shape", [(32, 48), (192, 320), (80, 160)])
def test_a_crop_has_the_training_size_and_counts_only_real_pixels(shape):
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 128, (*shape, 3), np.int8)
    features, labels = labelled.random_crop(rng, Example(labels.copy(), labels))
    assert features.shape[:2] == labels.shape[:2] == SIZE
    assert np.count_nonzero(labels[..., 2]) == np.prod(np.minimum(shape, SIZE))
    np.testing.assert_array_equal(features[labels > 0], labels[labels > 0])


def test_tuning_that_does_harm_writes_the_shipped_network(tmp_path, monkeypatch):
    for name, value in {"_RATES": [1.0], "_ROUND_STEPS": 3, "_SCENES": 1}.items():
        monkeypatch.setattr(tuning, name, value)
    result = bgs_plugins.tune(write_sequence(tmp_path / "yard"), tmp_path / "yard.tflite")
    assert result.before > 0.9 and not result.has_helped and result.held_back == 3
    assert (tmp_path / "yard.tflite").read_bytes() == chosen_network("")


@pytest.mark.parametrize(
    ("numbers", "counts"), [([15, 16, 17, 18], "4 and 4"), ([1, 2, 3, 4, 15], "5 and 1")]
)
def test_too_few_labels_are_refused(numbers, counts, tmp_path):
    with pytest.raises(
        InputError, match=f"5 masks, of which 2 show an object, and yard has {counts}"
    ):
        bgs_plugins.tune(write_sequence(tmp_path / "yard", numbers), tmp_path / "out")


def test_empty_masks_count_and_an_object_is_on_both_sides_of_the_split(tmp_path):
    [sequence] = find_sequences(write_sequence(tmp_path / "yard", [1, 2, 3, 4, 5, 15, 16]))
    assert tuning._split(sequence, 200) == ({1, 2, 3, 4, 15}, {5, 16})


def test_a_mask_of_the_wrong_size_is_named(tmp_path):
    write_sequence(tmp_path / "yard")
    cv2.imwrite(str(tmp_path / "yard/groundtruth/20.png"), np.zeros((30, 40), np.uint8))
    with pytest.raises(InputError, match=r"20\.png.*40x30"):
        bgs_plugins.tune(tmp_path / "yard", tmp_path / "out")


def test_an_existing_file_and_a_missing_extra_are_refused(tmp_path, monkeypatch):
    folder = write_sequence(tmp_path / "yard")
    with pytest.raises(InputError, match="exists; add --force"):
        bgs_plugins.tune(folder, folder / "input/0.bmp")
    monkeypatch.setattr(preparation, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"bgs-plugins\[train\]"):
        bgs_plugins.tune(folder, tmp_path / "out")
