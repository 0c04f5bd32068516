"""Saving and loading, on good days and bad."""

import dataclasses
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from little_scene import (
    build,
    masks,
    warmed,
)

import bgs_plugins
from bgs_plugins import InputError
from bgs_plugins.contract import model_file
from bgs_plugins.registry import OWN_METHODS

each_method = pytest.mark.parametrize("method", OWN_METHODS)

SMALL = 24, 32


@pytest.fixture
def path(tmp_path):
    """A saved model."""
    warmed(build("wren"), frames=3, size=SMALL).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Let `change` edit the archive's members, as someone with a zip tool might."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def edit_header(path, **changes):
    def change(members):
        members["header.json"] = json.dumps(json.loads(members["header.json"]) | changes)

    rewrite(path, change)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@each_method
@pytest.mark.parametrize("convert", [np.asarray, lambda frame: 8000 + frame[..., 2].astype("u2")])
def test_a_loaded_model_continues_with_identical_masks(method, convert, tmp_path):
    original = warmed(build(method, 200, 14, True), convert, frames=8)
    masks(original, convert, frames=2)
    original.save(tmp_path / "caméra 1.model")
    loaded = bgs_plugins.load(str(tmp_path / "caméra 1.model"))
    assert repr(loaded) == repr(original)
    assert np.array_equal(loaded.getBackgroundImage(), original.getBackgroundImage())
    assert np.array_equal(masks(loaded, convert), masks(original, convert))
    assert [each.name for each in tmp_path.iterdir()] == ["caméra 1.model"]


@each_method
def test_saving_before_any_frame_keeps_the_parameters(method, tmp_path):
    build(method, 123, valueRange=(0, 4095)).save(tmp_path / "model.npz")
    loaded = bgs_plugins.load(tmp_path / "model.npz")
    assert loaded.empty()
    assert (loaded.getHistory(), loaded.getValueRange()) == (123, (0, 4095))


def test_numpy_can_open_the_file(path):
    with np.load(path, allow_pickle=False) as archive:
        assert archive["mask"].shape == SMALL


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole) - 1, 40, dtype=int):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"model\.npz: it is damaged"):
            bgs_plugins.load(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    whole, expected = path.read_bytes(), pickle.dumps(bgs_plugins.load(path))
    rng, refused = np.random.default_rng(0), 0
    for place in [*rng.integers(len(whole), size=100), *range(-700, 0, 7)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert pickle.dumps(bgs_plugins.load(path)) == expected
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 99}, "format 99.*upgrade"),
        ({"method": "kde"}, "altered"),
        ({"parameters": {"history": 5}}, "altered"),
    ],
)
def test_an_edited_or_newer_header_is_refused(path, changes, cause):
    edit_header(path, **changes)
    with pytest.raises(InputError, match=cause):
        bgs_plugins.load(path)


def test_an_edited_array_is_refused(path):
    rewrite(path, lambda members: members.update({"mask.npy": npy(np.ones(SMALL, np.uint8))}))
    with pytest.raises(InputError, match="mask was altered"):
        bgs_plugins.load(path)


def test_a_compressed_file_is_refused_before_it_is_unpacked(path):
    rewrite(path, lambda _: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="not compressed"):
        bgs_plugins.load(path)


@pytest.mark.parametrize(
    ("header_changes", "array_changes", "cause"),
    [
        ({"method": "gmm", "parameters": {}}, {}, "not a model of gmm|must be"),
        ({"method": "mog2"}, {}, "has no saved models"),
        ({"method": "os.system"}, {}, "unknown method"),
        ({"parameters": {"history": -1}}, {}, "history must be"),
        ({}, {"frames": np.array(-3)}, "-3 frames"),
        ({}, {"log_odds": np.full(SMALL, np.nan, np.float32)}, "NaN"),
        ({}, {"log_odds": np.zeros((2, 2), np.float32)}, "must be float32"),
    ],
)
def test_sound_checksums_do_not_excuse_unsound_contents(path, header_changes, array_changes, cause):
    header, arrays = bgs_plugins.load(path)._snapshot()
    model_file.write(path, header | header_changes, arrays | array_changes)
    with pytest.raises(InputError, match=cause):
        bgs_plugins.load(path)


class MakesFolder:
    def __init__(self, folder):
        self.folder = str(folder)

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_a_pickle_is_never_run(path, tmp_path):
    pickled = np.array([MakesFolder(tmp_path / "ran")])
    rewrite(path, lambda members: members.update({"mask.npy": npy(pickled)}))
    with pytest.raises(InputError, match="object"):
        bgs_plugins.load(path)
    path.write_bytes(pickle.dumps(pickled))
    with pytest.raises(InputError, match="no saved model"):
        bgs_plugins.load(path)
    assert not (tmp_path / "ran").exists()


def test_another_programs_archive_is_refused(path):
    np.savez(path, weights=np.zeros(3))
    with pytest.raises(InputError, match="no saved model"):
        bgs_plugins.load(path)


def test_wrong_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.npz"):
        bgs_plugins.load(tmp_path / "absent.npz")
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz"):
        build("wren").save(tmp_path / "absent" / "model.npz")
    with pytest.raises(InputError, match="folder"):
        build("wren").save(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_again_keeps_a_private_file_private(path):
    path.chmod(0o600)
    build("wren").save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
def test_a_full_disk_or_a_kill_during_save_leaves_the_old_file_whole(path):
    script = """
import os, resource, signal, sys, numpy as np, bgs_plugins
subtractor = bgs_plugins.load(sys.argv[1])
subtractor.setHistory(7)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
try:
    subtractor.save(sys.argv[1])
except OSError as error:
    print(error.filename, len(os.listdir(os.path.dirname(sys.argv[1]))), flush=True)
np.lib.format.write_array = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
subtractor.save(sys.argv[1])
"""
    before = path.read_bytes()
    ran = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert (ran.stdout, ran.returncode) == (f"{path} 1\n", -signal.SIGKILL), ran.stderr
    assert path.read_bytes() == before


@each_method
def test_every_field_of_the_state_declares_its_stored_name(method):
    """Otherwise, renaming a field would change the file format unnoticed."""
    model = warmed(build(method), frames=2, size=SMALL)._pipeline
    fields = list(model_file.fields_of(model))
    assert len({name for name, _, _ in fields}) == len(fields)
    owners, undeclared = [model], []
    for owner in owners:
        for field in dataclasses.fields(owner):
            if field.name != "scratch" and field.metadata.get("stored", "") is not None:
                value = getattr(owner, field.name)
                owners += [value] if dataclasses.is_dataclass(value) else []
                if "stored" not in field.metadata:
                    undeclared.append(f"{type(owner).__name__}.{field.name}")
    assert undeclared == []
