"""The first-use checks of generated code, its next route, and its cache on disk."""

import numpy as np
import pytest

import aclnn_array as xp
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
    verdicts = gpu._memo("verdicts").items()
    assert [v.problem for subject, v in verdicts if subject.operation == "compile"] == [None] * 4


@pytest.mark.parametrize(
    ("old", "new", "ability"),
    [
        ("= {{elements...}}", "= {}", "kernel fusion"),
        ("reach < LANES &&", "reach < 4 &&", "fusion of reductions"),
        ("source[j] == column", "j == column", "fusion of small matrices"),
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
    monkeypatch.delattr(_programs, "compile_source")
    run_on(second)
    assert 0 < len(second._backend.cupy.cuda.entries) < len(first._backend.cupy.cuda.entries) / 2


def test_the_emulation_notices_a_load_past_the_end(emulated, edit_source):
    edit_source("return index < highest ? index : highest;", "return index;")
    xp.compile(lambda x: x + 1)(xp.asarray(np.ones(101, np.float32)))
    violations = emulated._backend.cupy.cuda.violations
    assert violations.pop() == "fused: a read outside an allocation"
