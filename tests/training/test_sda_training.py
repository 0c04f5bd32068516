import cv2
import little_scene as little
import numpy as np
import pytest
from typer.testing import CliRunner

from bgs_plugins.algorithms.sda.encoder import BATCH
from bgs_plugins.algorithms.sda.subtractor import SDA
from bgs_plugins.algorithms.sda.tilings import Tilings
from bgs_plugins.algorithms.sda.weights import read_encoder, write_encoder
from bgs_plugins.cli.main import app
from bgs_plugins.kernels.scaling import shrink
from bgs_plugins.synthetic.catalogue.scene import Backdrop


@pytest.fixture
def training():
    pytest.importorskip("tensorflow")
    from bgs_plugins.training import sda

    return sda


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("street.png", Backdrop.drawn().picture(0))
    return [Backdrop.drawn().picture(0)]


def run(*arguments):
    return CliRunner().invoke(app, ["train", "sda", ".", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("size", ["compact", "paper"])
def test_the_kernel_gives_keras_own_codes(training, photos, size):
    trained = training.train(photos, size, steps=5)
    write_encoder("weights.npz", trained.encoder)
    row = photos[0][64:80] // 16 * 16  # Twenty patches, whose cells have whole means.
    tilings = Tilings(row.shape, 1, read_encoder("weights.npz"))
    codes = tilings.new_codes()
    tilings.encode(shrink(row, 2), row, codes)
    expected = trained.network(np.stack(np.split(row, 20, axis=1)) / 255)
    assert codes.shape == (1, 16, BATCH)
    np.testing.assert_allclose(codes[0, :, :20].T, expected, atol=1e-5)


def test_the_command_trains_seeded_weights_that_work(training, photos):
    assert "encoder=sda-compact.npz" in run("--steps", "150", "--seed", "3").output
    assert little.score(SDA(encoder="sda-compact.npz")) > 0.9
    again, other = (training.train(photos, "compact", 150, seed) for seed in (3, 4))
    np.testing.assert_array_equal(read_encoder("sda-compact.npz").weights, again.encoder.weights)
    assert not np.array_equal(other.encoder.weights, again.encoder.weights)
    assert again.psnr > training.train(photos, "compact", 1).psnr + 2


def test_an_existing_file_needs_force(photos, tmp_path, monkeypatch):
    monkeypatch.setattr("bgs_plugins.training.preparation.find_spec", lambda _: None)
    (tmp_path / "sda-compact.npz").write_text("precious")
    with pytest.raises(ValueError, match="exists; add --force"):
        run()
    with pytest.raises(ValueError, match="cannot write"):
        run("--out", "missing/weights.npz")
    with pytest.raises(ValueError, match=r"needs TensorFlow: pip install 'bgs-plugins\[train\]'"):
        run("--force")
    assert (tmp_path / "sda-compact.npz").read_text() == "precious"
