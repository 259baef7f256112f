"""What commit 7cec22b wrote, by way of `write.py`, still opens."""

import csv
import importlib
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from distributed import protocol

import aclnn_array as xp
from aclnn_array._checks import verdict_cache
from aclnn_array_conformance._cli import main
from aclnn_array_sim._config import Fault
from tests.released.signatures import public_objects
from tests.released.write import ERRORS, FINGERPRINT, SCRIPT, VALUES
from tests.support import DTYPES, assert_same

STORED = Path(__file__).with_name("7cec22b")


def unpickled(name):
    return pickle.loads(pickle.loads((STORED / "pickles.pickle").read_bytes())[name])


def test_arrays_devices_and_dtypes():
    arrays = unpickled("arrays")
    for dtype in DTYPES:
        assert_same(arrays[dtype.name], VALUES.astype(dtype).T, xp.Device("sim:a2"))
    assert unpickled("devices") == [xp.Device("cpu"), xp.Device("sim:a2:1")]
    assert unpickled("dtypes") == {dtype.name: dtype for dtype in DTYPES}


@pytest.mark.parametrize(
    ("kind", "numpys"),
    [("Generator", np.random.default_rng), ("RandomState", np.random.RandomState)],
)
def test_a_generator_goes_on_with_numpys_stream(kind, numpys):
    generator = unpickled(kind)
    assert type(generator) is getattr(xp.random, kind)
    assert_same(generator.random(3), numpys(5).random(6)[3:])


def test_a_generator_on_the_device_goes_on_as_it_would_have():
    drawn = unpickled("DeviceGenerator").random(3)
    assert_same(drawn, unpickled("its next draw"), xp.Device("sim:a2"))


def test_functions_and_classes_are_found_where_pickles_name_them():
    today, lost = public_objects(), []
    for name, data in unpickled("functions").items():
        try:
            if pickle.loads(data) != today[name]:
                lost.append(f"{name} opens as something else")
        except (AttributeError, ImportError) as error:
            lost.append(f"{name}: {error}")
    assert lost == []
    x = xp.asarray(VALUES, device="cpu")
    assert_same(unpickled("compiled")(x, x), VALUES * 2)


def test_a_ufunc_method():
    stored = (  # `xp.add.reduce`, in protocol 0.
        b"cfunctools\npartial\n(caclnn_array._standard.ufuncs\n_run_method\nVreduce\n"
        b"caclnn_array._standard.arithmetic\nadd\ntR."
    )
    assert_same(pickle.loads(stored)(xp.asarray(VALUES, device="cpu")), VALUES.sum(0))


@pytest.mark.parametrize(
    ("name", "builder"),
    [("r_", "_rows"), ("c_", "_columns"), ("mgrid", "_dense_grid"), ("ogrid", "_open_grid")],
)
def test_an_object_that_takes_slices(name, builder):
    module = "caclnn_array._extensions.index_tricks"
    stored = f"{module}\n_Subscripted\n)\x81}}V_build\n{module}\n{builder}\nsb.".encode("latin-1")
    fresh = pickle.dumps(getattr(xp, name))
    assert b"._api" not in fresh
    for data in (stored, fresh):
        assert_same(pickle.loads(data)[1:4], getattr(np, name)[1:4])


@pytest.mark.parametrize("module", ["_standards", "_core.absent", "absent"])
def test_no_other_module_gets_a_stand_in(module):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"aclnn_array.{module}")


def test_results_that_are_named_tuples():
    square = xp.asarray([[2.0, 0], [0, 1]], device="cpu")
    for name, stored in unpickled("named tuples").items():
        fresh = (getattr(xp.linalg, name, None) or getattr(xp, name))(square)
        assert type(stored) is type(fresh)
        for old, new in zip(stored, fresh, strict=True):
            assert_same(old, xp.asnumpy(new), ulp=4)


def test_limits_routes_memory_and_profiles():
    floats, integers = unpickled("limits")
    assert (floats.eps, floats.dtype, integers.min) == (2.0**-23, xp.float32, -128)
    route, memory, profile = map(unpickled, ("route", "memory", "profile"))
    assert (route.kind, route.kernels, route.unit) == ("native", ("aclnnAdd",), "AI Core")
    assert type(memory) is type(xp.memory_info("cpu"))
    assert (profile.launches, profile.syncs) == (["numpy.add"], 0)
    assert [(kernel.name, kernel.unit) for kernel in profile.kernels] == [("numpy.add", None)]
    assert "script.py:1" in repr(profile)


def test_errors():
    kinds = [*(getattr(xp, name) for name in ERRORS.split()), xp.linalg.LinAlgError]
    for error, kind in zip(unpickled("errors"), [*kinds, xp.DeviceError, TypeError], strict=True):
        assert isinstance(error, kind)
        assert str(error)


@pytest.mark.parametrize(
    ("name", "opened"),
    [
        ("chunk", protocol.deserialize_bytes),
        ("nested", lambda data: protocol.deserialize_bytes(data)["chunk"]),
        ("message", lambda data: protocol.loads(protocol.utils.unpack_frames(data))["chunk"]),
    ],
)
def test_dask_frames(name, opened, a2):
    importlib.import_module("aclnn_array.dask")
    chunk = opened((STORED / f"dask-{name}.frames").read_bytes())
    assert_same(chunk, VALUES.astype(xp.bfloat16).T[::-1], a2)


def test_conformance_and_bench_files_make_a_report(tmp_path):
    files = [str(STORED / f"{kind}.json") for kind in ("conformance", "bench")]
    page, sheet = tmp_path / "report.html", tmp_path / "report.csv"
    assert main(["report", *files, "-o", str(page), "--csv", str(sheet)]) == 0
    rows = [*csv.DictReader(sheet.read_text().splitlines())]
    checked, timed = (json.loads(Path(file).read_text())["results"] for file in files)
    assert len(rows) == len(checked) + sum(len(result["timings"]) for result in timed) > 4
    assert {row["operation"] for row in rows} == {"isposinf"}
    assert "Ascend910B3" in page.read_text()


@pytest.mark.parametrize(("factor", "status"), [("2", 0), ("3", 1)])
def test_a_compare_file_is_compared_with_a_new_run(factor, status, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACTOR", factor)
    Path("s.py").write_text(SCRIPT)
    stored = str(STORED / "compare.json")
    assert main(["compare", "s.py", stored, "--devices", "cpu"]) == status, capfd.readouterr()


def test_a_reader_of_the_doctors_json_finds_every_field(capsys):
    old = json.loads((STORED / "doctor.json").read_text())
    assert main(["doctor", "--json"]) == 0
    new = json.loads(capsys.readouterr().out)
    assert new["format"] == old["format"]
    assert {name: type(new[name]) for name in old} == {name: type(x) for name, x in old.items()}
    assert old["devices"][-1].items() <= new["devices"][-1].items()
    assert old["backends"].keys() <= new["backends"].keys()
    assert all(old["findings"][0].keys() <= finding.keys() for finding in new["findings"])


def test_old_verdicts_are_left_alone_and_no_longer_believed(new_card, tmp_path):
    cache = shutil.copytree(STORED / "cache", tmp_path / "cache")
    before = {path: path.read_bytes() for path in cache.rglob("*.json")}
    verdicts = {e["subject"]: bool(e["problem"]) for e in map(verdict_cache._entry, before)}
    assert verdicts == {"aclnnAdd of float32": False, "aclnnSub of float32": True}

    card = new_card(faults=[Fault("Add", "lose_sign")])  # Each verdict would now be wrong.
    card._backend.fingerprint = FINGERPRINT
    assert xp.route("subtract", "float32", device=card).kernels == ("aclnnSub",)
    with pytest.warns(xp.DeviceWarning, match="aclnnAdd of float32 failed its check"):
        assert "aclnnAdd" not in xp.route("add", "float32", device=card).kernels
    assert {path: path.read_bytes() for path in before} == before
