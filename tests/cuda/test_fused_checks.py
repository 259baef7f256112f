"""The first-use checks of generated code, its next route, and its cache on disk."""

import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._checks.verdicts import reached
from aclnn_array_cupy import _programs
from tests.support import assert_same

VALUES = np.arange(160, dtype=np.float32).reshape(40, 2, 2) % 7 + np.eye(2, dtype=np.float32) * 9


def everything(xp, x):
    y = x @ x + 1
    for _ in range(3):
        y = y - xp.max(y)
    return y


def run_on(device):
    compiled, x = xp.compile(lambda x: everything(xp, x)), xp.asarray(VALUES, device=device)
    with xp.profile() as seen:
        assert_same(compiled(x), everything(np, VALUES))
    return seen.launches, compiled.explain(x)


def test_every_check_passes_unseen(gpu, monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_VERIFY", "1")
    launches, _ = run_on(gpu)
    assert launches == ["cuda.graph_arguments", "cuda.graph"]
    verdicts = reached[gpu].items()
    assert [v.problem for subject, v in verdicts if subject.operation == "compile"] == [None] * 4


@pytest.mark.parametrize(
    ("old", "new", "ability"),
    [
        ("= {{elements...}}", "= {}", "kernel fusion"),
        ("reach < LANES &&", "reach < 4 &&", "fusion of reductions"),
        ("= fma(", "= 2 * fma(", "fusion of small matrices"),
    ],
)
def test_wrong_generated_code_is_dropped_for_eager_kernels(new_gpu, edit_source, old, new, ability):
    edit_source(old, new)
    with pytest.warns(xp.DeviceWarning, match=f"{ability} failed its check: it gave wrong values"):
        launches, text = run_on(new_gpu())
    assert {"cuda.add", "cuda.max"} <= set(launches)
    assert "cuda.fused" not in launches
    assert f"not fused or captured: {ability} failed" in text


def test_a_graph_that_replays_wrongly_is_dropped_for_plain_launches(new_gpu, edit_source):
    edit_source("number<char*>() + shift", "number<char*>()")
    with pytest.warns(xp.DeviceWarning, match="replay as a CUDA graph failed its check"):
        launches, text = run_on(new_gpu())
    assert set(launches) == {"cuda.fused"}
    assert "launched one by one: replay as a CUDA graph failed" in text


@pytest.mark.parametrize("process", ["the same", "another"])
@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("sqrt(a)", "sqrt(a) + 1", "sqrt"), ("return a * b; }", "return a + b; }", "prod")],
)
def test_the_arithmetic_of_a_failed_kernel_is_not_fused(
    new_gpu, edit_source, monkeypatch, tmp_path, process, old, new, name
):
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))
    values, device = np.array([[1, 4], [9, 16]], np.float32), new_gpu(fingerprint="a card")
    compiled = xp.compile(lambda x: getattr(xp, name)(x * 4) - 1, strict=True)
    with warnings.catch_warnings(action="ignore", category=xp.DeviceWarning):
        xp.compile(xp.sum)(xp.ones(20, xp.float32, device=device))  # The checks of fusion pass.
        edit_source(old, new)
        getattr(xp, name)(xp.asarray(values, device=device))
        device = new_gpu(fingerprint="a card") if process == "another" else device
        x = xp.asarray(values, device=device)
        assert_same(compiled(x), getattr(np, name)(values * 4) - 1)
    assert f"the arithmetic of cuda.{name}, which failed its check" in compiled.explain(x)


def test_a_check_that_needs_a_failed_kernel_leaves_the_function_unfused(new_gpu, edit_source):
    edit_source("return total.position;", "return 0;")
    x = xp.asarray(np.arange(20, dtype=np.float32), device=new_gpu())
    with pytest.warns(xp.DeviceWarning, match="cuda.argmax of float32"):
        xp.argmax(x)
    with pytest.warns(xp.DeviceWarning, match="fusion of reductions failed its check: it needs"):
        assert float(xp.compile(xp.sum, strict=True)(x)) == 190


def test_a_kernel_that_does_not_compile_leaves_the_function_unfused(
    new_gpu, edit_source, unchecked
):
    edit_source("DEVICE void work(", "DEVICE nonsense work(")
    with pytest.warns(xp.DeviceWarning, match="a generated kernel was refused"):
        launches, _ = run_on(new_gpu())
    assert "cuda.add" in launches


def test_another_process_compiles_and_checks_nothing(new_gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))
    first, second = (new_gpu(fingerprint="a card") for _ in range(2))
    run_on(first)
    monkeypatch.setattr(_programs, "compile_source", lambda *args: pytest.fail("it compiled"))
    run_on(second)
    assert 0 < len(second._backend.cupy.cuda.entries) < len(first._backend.cupy.cuda.entries) / 2


def test_the_emulation_notices_a_load_past_the_end(emulated, edit_source):
    edit_source("return index < highest ? index : highest;", "return index;")
    xp.compile(lambda x: x + 1)(xp.asarray(np.ones(101, np.float32)))
    violations = emulated._backend.cupy.cuda.violations
    assert violations.pop() == "fused: a read outside an allocation"
