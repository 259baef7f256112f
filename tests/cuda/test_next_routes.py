"""First-use checks of our kernels, and what happens when one is wrong or does not compile."""

import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records.core_operators import inverses, quotient
from aclnn_array_cupy import _programs
from tests.cuda.emulation.host_compiler import CompileException
from tests.support import assert_same

VALUES = np.array([[[4, -7], [2, 6]], [[0, 3], [5, 1]]], np.float32)
OPERATORS = {
    "inv": (xp.linalg.inv, inverses(VALUES)[0]),
    "trace": (xp.linalg.trace, np.trace(VALUES, 0, 1, 2)),
    "isposinf": (xp.isposinf, np.isposinf(VALUES)),
    "array_equal": (lambda x: xp.array_equal(x, x), np.True_),
    "div": (
        lambda x: xp.div(x, 3, rounding_mode="floor"),
        quotient(VALUES, np.float32(3), "floor"),
    ),
    "sum": (xp.sum, VALUES.sum()),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_our_kernel_passes_its_check(new_gpu, name):
    function, expected = OPERATORS[name]
    device = new_gpu()
    x = xp.asarray(VALUES, device=device)
    with warnings.catch_warnings(action="error"), xp.profile() as seen:
        assert_same(function(x), expected, ulp=4)
    assert [launch.partition(".")[0] for launch in seen.launches] == ["cuda"]
    assert len(device._backend.cupy.cuda.entries) > 4  # The check ran too.


@pytest.mark.parametrize("verify", ["0", "1"])
@pytest.mark.parametrize("name", OPERATORS)
def test_cupy_takes_over_when_nothing_of_ours_compiles(new_gpu, monkeypatch, name, verify):
    def refuse(*args, **keywords):
        raise CompileException("no such architecture")

    monkeypatch.setenv("ACLNN_ARRAY_VERIFY", verify)
    function, expected = OPERATORS[name]
    device = new_gpu()
    device._backend.cupy.cuda.compiler.compile_using_nvrtc = refuse
    x = xp.asarray(VALUES, device=device)
    with pytest.warns(xp.DeviceWarning, match="no such architecture"), xp.profile() as seen:
        assert_same(function(x), expected, ulp=4)
    assert seen.launches
    assert seen.host_fallbacks == []


def test_a_wrong_kernel_is_dropped(new_gpu, edit_source):
    edit_source("return floor(a / b)", "return trunc(a / b)")
    function, expected = OPERATORS["div"]
    with pytest.warns(xp.DeviceWarning, match=r"cuda.div \(floor\) of float32 failed its check"):
        assert_same(function(xp.asarray(VALUES, device=new_gpu())), expected)


def test_without_cublas_a_large_inverse_goes_to_the_host(new_gpu, unchecked):
    def missing():
        raise ImportError("libcublas")

    device = new_gpu()
    device._backend.cupy.cuda.device.get_cublas_handle = missing
    values = np.stack([np.eye(70) * 2] * 2)
    with pytest.warns(xp.DeviceWarning, match="libcublas"), xp.profile() as seen:
        assert_same(xp.linalg.inv(xp.asarray(values, device=device)), values / 4)
    assert seen.host_fallbacks == ["linalg.inv"]


def test_machine_code_is_cached_on_disk_and_a_damaged_file_is_replaced(
    new_gpu, unchecked, monkeypatch, tmp_path
):
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))
    compiled, compile_source = [], _programs.compile_source
    monkeypatch.setattr(
        _programs, "compile_source", lambda *args: compiled.append(args) or compile_source(*args)
    )

    def compilations():
        x = xp.asarray(VALUES, device=new_gpu(fingerprint="a card"))
        assert_same(xp.isposinf(x), np.isposinf(VALUES))
        return len(compiled)

    assert (compilations(), compilations()) == (1, 1)
    (path,) = tmp_path.rglob("*.bin")
    path.write_bytes(path.read_bytes()[:-3])
    assert (compilations(), compilations()) == (2, 2)
