import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.io import pickling
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, assert_same, placed

STORED = Path(__file__).parent / "stored"
HALF = np.array([1.5, -2, 2.0**100], xp.bfloat16)
MATRIX = np.arange(6, dtype=np.int16).reshape(2, 3)

on_cpu_and_a2 = pytest.mark.parametrize("device", ["cpu", "sim:a2"], indirect=True)


@on_cpu_and_a2
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_layout_comes_back(device, dtype, tmp_path):
    samples = Samples(dtype)
    for values in (samples.special(), samples.signed(2, 3), samples.signed(), samples.signed(0, 2)):
        x = placed(values, device, "reversed")
        xp.save(tmp_path / "x", x)
        xp.savez_compressed(tmp_path / "x", x, named=x)
        with xp.load(tmp_path / "x.npz") as archive:
            assert archive.files == ["named", "arr_0"]
            copies = [*archive.values(), xp.load(tmp_path / "x.npy")]
        copies += [pickle.loads(pickle.dumps(x, protocol)) for protocol in (2, 5)]
        for copy in copies:
            assert_same(copy, values, device)
            copy[...] = 1


def test_what_the_first_release_wrote_still_opens(a2):
    with xp.load(STORED / "format-1.npz") as archive:
        unpickled = pickle.loads((STORED / "format-1.pickle").read_bytes())
        for arrays, device in ((archive, a2), (unpickled, xp.Device("cpu"))):
            assert_same(arrays["half"], HALF, device)
            assert_same(arrays["matrix"], MATRIX, device)
    assert_same(xp.load(STORED / "format-1.npy", device="cpu"), HALF, xp.Device("cpu"))


def test_read_only_pickle_buffers_give_a_writable_array():
    buffers = []
    stream = pickle.dumps(xp.asarray(MATRIX, device="cpu"), 5, buffer_callback=buffers.append)
    x = pickle.loads(stream, buffers=[bytes(buffer.raw()) for buffer in buffers])
    x += 1
    assert buffers
    assert_same(x, MATRIX + 1)


@pytest.mark.parametrize("name", ["ascend:99", "tpu:0"])
def test_a_pickle_from_a_missing_device_opens_on_the_default_one(a2, name):
    with pytest.warns(xp.DeviceWarning, match=f"pickled on {name} is put on sim:a2"):
        assert_same(pickling.restore(1, name, MATRIX), MATRIX, a2)


def test_a_pickle_of_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "FORMAT", 2)
        newer = pickle.dumps(xp.zeros(1, device="cpu"))
    with pytest.raises(pickle.UnpicklingError, match=r"format 2.*upgrade"):
        pickle.loads(newer)


@on_cpu_and_a2
def test_files_go_to_and_from_numpy(device, tmp_path):
    path, stream = tmp_path / "x.npy", io.BytesIO()
    xp.save(path, [xp.asarray(row) for row in MATRIX])
    np.testing.assert_array_equal(np.load(path), MATRIX, strict=True)
    swapped_half = HALF.view(np.uint16).astype([("bfloat16", ">u2")])
    for values in (MATRIX.astype(">i2"), np.asfortranarray(MATRIX), swapped_half):
        np.save(stream, values)
    stream.seek(0)
    for expected in (MATRIX, MATRIX, HALF):
        assert_same(xp.load(stream), expected, device)


@pytest.mark.parametrize(("write", "suffix"), [(xp.save, "npy"), (xp.savez, "npz")])
def test_a_failed_write_leaves_the_old_file_whole(write, suffix, tmp_path, monkeypatch):
    def fills_the_disk(stream, *args, **keywords):
        stream.write(b"partial")
        raise OSError(28, "No space left on device")

    path = tmp_path / f"x.{suffix}"
    write(path, MATRIX)
    before = path.read_bytes()
    monkeypatch.setattr(np, write.__name__, fills_the_disk)
    with pytest.raises(OSError, match=f"No space.*x.{suffix}"):
        write(path, HALF)
    with pytest.raises(TypeError, match="not supported"):
        write(path, ["text"])
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.npy", tmp_path / "link.npy"
    real.touch(0o600)
    link.symlink_to(real)
    xp.save(os.fsencode(link), MATRIX)
    assert (np.load(real) == MATRIX).all()
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    with pytest.raises(FileNotFoundError, match=r"missing/x\.npy"):
        xp.save(tmp_path / "missing" / "x", MATRIX)


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_a_file_cut_anywhere_is_named_in_the_error(suffix, tmp_path):
    whole, path = (STORED / f"format-1.{suffix}").read_bytes(), tmp_path / "cut"
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cannot load '.*cut': .*(empty|truncated)"):
            xp.load(path, device="cpu")


def test_foreign_contents_are_named(a2, tmp_path):
    path = tmp_path / "odd.npz"
    path.write_text("1,2,3\n")
    with pytest.raises(ValueError, match=r"odd\.npz.*not a \.npy or \.npz file"):
        xp.load(path)
    np.savez(path, words=["a"], objects=[None], numbers=MATRIX)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes", "text")
    with xp.load(path) as archive:
        assert "words" in archive
        assert_same(archive["numbers"], MATRIX)
        for key, error, cause in (
            ("words", TypeError, "dtype <U1"),
            ("objects", ValueError, "allow_pickle"),
            ("notes", ValueError, "not a .npy"),
        ):
            with pytest.raises(error, match=f"'{key}' from .*odd.npz.*{cause}"):
                archive[key]
    with pytest.raises(ValueError, match="closed"):
        archive["numbers"]
    with pytest.raises(ValueError, match="maps no files"):
        xp.load(path, mmap_mode="r")


def test_pickles_are_loaded_only_when_allowed(a2):
    with pytest.raises(ValueError, match="allow_pickle=True"):
        xp.load(STORED / "format-1.pickle")
    assert_same(xp.load(STORED / "format-1.pickle", allow_pickle=True)["half"], HALF)
