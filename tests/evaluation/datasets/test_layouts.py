"""Public datasets, laid out and named as they are published, with the toy sequence in them."""

import numpy as np
import pytest
import toy_dataset as toy
from PIL import Image
from toy_dataset import save, write_sequence

from bgs_plugins import InputError
from bgs_plugins.evaluation.datasets import find_sequences

# The first entries of the palette of PASCAL VOC and DAVIS, and its last.
PALETTE = [(128 * (i & 1), 64 * (i & 2), 32 * (i & 4)) for i in range(255)] + [(224, 224, 192)]


def whole(row):
    """A mask of the toy's size whose top row starts with `row`."""
    mask = np.zeros((*toy.SHAPE, *np.shape(row)[1:]), np.uint8)
    mask[0, : len(row)] = row
    return mask


def names(dataset):
    return [(one.category, one.name) for one in find_sequences(dataset)]


@pytest.mark.parametrize("nested", [False, True])
def test_lasiesta(tmp_path, nested):
    rgb = [(0, 0, 0), (255, 0, 0), (0, 255, 0), (255, 255, 0), (255, 255, 255), (128, 128, 128)]
    root = tmp_path / "LASIESTA"
    for name in ("I_SI_01", "O_CL_02"):
        home = root / name if nested else root
        write_sequence(home, f"{name}/{name}-{{}}.bmp", f"{name}-GT/{name}-GT_{{}}.png")
        (home / f"{name}.xml").write_text("<static/>")
        save(home / f"{name}-GT/{name}-GT_10.png", whole(rgb)[..., ::-1])
        save(home / f"{name}-GT/{name}-GT_11.png", whole([rgb[0], *rgb[4:]]))
        save(home / f"{name}-GT/{name}-GT_12.png", whole([rgb[0], rgb[5]]))

    assert names(root) == [("LASIESTA", "I_SI_01"), ("LASIESTA", "O_CL_02")]
    (sequence,) = find_sequences(home / "O_CL_02")
    assert sequence.frame_files[2].name == "O_CL_02-2.bmp"
    assert np.array_equal(sequence.ground_truth(2), toy.truth(1))
    labels = [sequence.ground_truth(number)[0, :6].tolist() for number in (10, 11, 12)]
    assert labels == [[0, 255, 255, 255, 255, 170], [0, 255, 170, 0, 0, 0], [0, 170, 0, 0, 0, 0]]


def test_wallflower(tmp_path):
    for name in ("Camouflage", "WavingTrees"):
        folder = write_sequence(tmp_path / "wallflower" / name, "b{:05d}.bmp", None, first=0)
        save(folder / "hand_segmented_00007.BMP", np.dstack([toy.truth(7)] * 3))
        (folder / "script.txt").write_text("")
    assert names(folder.parent) == [("wallflower", "Camouflage"), ("wallflower", "WavingTrees")]
    (sequence,) = find_sequences(folder)
    assert (len(sequence.frame_files), sequence.needed) == (toy.LENGTH, list(range(8)))
    assert np.array_equal(sequence.ground_truth(7), toy.truth(7))


@pytest.mark.parametrize("masks", ["Annotations", "Annotations_unsupervised"])
def test_davis(tmp_path, masks):
    root = tmp_path / "DAVIS"
    for place in ("480p/bear", "480p/car-turn", "1080p/bear"):
        patterns = f"JPEGImages/{place}/{{:05d}}.jpg", f"{masks}/{place}/{{:05d}}.png"
        write_sequence(root, *patterns, first=0, length=3)
    objects = Image.fromarray(whole([0, 1, 2, 7, 255]))
    objects.putpalette(np.ravel(PALETTE).tolist())
    objects.save(root / masks / "480p/bear/00002.png")

    both = [("480p", "bear"), ("480p", "car-turn")]
    assert names(tmp_path) == names(root) == names(root / "JPEGImages/480p") == both
    assert names(root / "JPEGImages/1080p") == [("1080p", "bear")]
    (sequence,) = find_sequences(root / "JPEGImages/480p/bear")
    assert np.array_equal(sequence.ground_truth(1), toy.truth(1))
    assert sequence.ground_truth(2)[0, :5].tolist() == [0, 255, 255, 255, 170]

    save(root / "JPEGImages/480p/dog/00000.jpg", toy.frame(0))
    with pytest.raises(InputError, match="dog has frames, but there are no masks"):
        find_sequences(root)


@pytest.mark.parametrize(
    ("frames", "masks"),
    [("{0}/{{}}.png", "{0}-GT/{{}}.png"), ("{0}/b{{}}.bmp", "{0}/hand_segmented_{{}}.bmp")],
)
def test_footage_without_ground_truth_beside_a_sequence_is_named(tmp_path, frames, masks):
    write_sequence(tmp_path, frames.format("one"), masks.format("one"), length=2)
    write_sequence(tmp_path, frames.format("two"), None, length=2)
    with pytest.warns(UserWarning, match="left out .*two, which has no ground truth"):
        assert [name for _, name in names(tmp_path)] == ["one"]
