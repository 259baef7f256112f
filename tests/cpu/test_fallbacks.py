"""When the CPU does not fuse, it gives the same answers from NumPy, and says why."""

import gc
import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array_numpy import _compiled
from aclnn_array_numpy._codegen import jit, kernels
from tests.cpu.programs import OLDER, whole_numbers
from tests.support import assert_same

X = whole_numbers(100)


def launches(function, *arguments):
    with xp.profile() as seen:
        function(*arguments)
    return seen.launches


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """The sources that reach LLVM, with no kernel cached in memory or on disk."""
    xp.compile(lambda x: -x)(xp.ones(2))  # The runtime is compiled once in a process.
    sources, object_code = [], jit.object_code
    monkeypatch.setenv("ACLNN_ARRAY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernels, "_libraries", type(kernels._libraries)())
    monkeypatch.setattr(jit, "object_code", lambda *x: sources.append(x[0]) or object_code(*x))
    return sources


def test_without_the_extra(run_python):
    script = """
        import sys
        sys.modules["llvmlite"] = None
        import aclnn_array as xp

        f, x = xp.compile(lambda x: xp.sum(x * 2 + 1)), xp.ones(10**5, device="cpu")
        assert f(x) == 3 * 10**5
        print(f.explain(x))
    """
    assert "pip install 'aclnn-array[jit]'" in run_python(script).stdout


def test_little_work_is_left_to_numpy(monkeypatch):
    monkeypatch.undo()
    chain = xp.compile(lambda a: (a + 1) * a - 2)
    assert launches(chain, xp.ones(8)) == ["numpy.add", "numpy.multiply", "numpy.subtract"]
    assert "too little work" in chain.explain(xp.ones(8))
    assert launches(chain, xp.ones(_compiled.MIN_ELEMENTS)) == ["fused kernel"]


def test_errstate_is_read_on_each_call():
    f, x = xp.compile(lambda x: 1 / x + 1), xp.zeros(100)
    for _ in range(2):
        with np.errstate(divide="warn"), warnings.catch_warnings(action="error"):
            assert launches(f, x) == ["fused kernel"]
        with np.errstate(divide="raise"):
            assert "errstate" in f.explain(x)
            with pytest.raises(FloatingPointError):
                f(x)


def test_errstate_inside_the_function():
    @xp.compile
    def f(x):
        with np.errstate(under="warn"):
            return x * 1e-300 + 1

    with pytest.warns(RuntimeWarning, match="underflow"):
        f(xp.full(100, 1e-300))


def test_a_kernel_that_does_not_compile_costs_only_speed(compilations, monkeypatch):
    source_of = kernels.source_of
    monkeypatch.setattr(kernels, "source_of", lambda *x: ("nonsense", source_of(*x)[1]))
    f = xp.compile(lambda x: x * 3 + 1)
    with pytest.warns(xp.DeviceWarning, match="LLVM refused it"):
        assert_same(f(xp.asarray(X)), X * 3 + 1)
    assert "LLVM refused it" in f.explain(xp.asarray(X))


def test_machine_code_is_cached_for_each_processor(compilations, monkeypatch, tmp_path):
    def count():
        gc.collect()
        assert not kernels._libraries  # It is unloaded with its function.
        assert_same(xp.compile(lambda x: x * 3 + 1)(xp.asarray(X)), X * 3 + 1)
        return len(compilations)

    assert (count(), count()) == (1, 1)
    (path,) = tmp_path.rglob("*.bin")
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    assert (count(), count()) == (2, 2)
    jit.Library(compilations[0], OLDER["SSE4"]._replace(triple=jit.host().triple), "kernel")
    assert len(compilations) == 3


def test_the_turns_of_a_loop_and_other_sizes_share_their_code(compilations):
    def sweep(a):
        for row in range(1, a.shape[0]):
            a[row, row:] += 2 * a[row - 1, row:]

    for shape in [(20, 1000), (30, 777)]:
        ours, expected = xp.asarray(whole_numbers(*shape)), whole_numbers(*shape)
        xp.compile(sweep, strict=True)(ours), sweep(expected)
        assert_same(ours, expected)
    assert len(compilations) <= 4  # Two widths, with a ragged end and without.


def test_no_text_of_the_users_reaches_the_source(compilations):
    def marmot(marmot_array, marmot_options):
        return marmot_array * marmot_options["marmot"]

    xp.compile(marmot)(xp.asarray(X), {"marmot": 2.5})
    (source,) = compilations
    assert "marmot" not in source
    assert "test_fallbacks" not in source


def test_blas_keeps_a_large_matrix_unless_fusing_saves_a_temporary():
    a, x = xp.ones((1024, 1024)), xp.ones(1024)
    assert launches(xp.compile(lambda a, x: a @ x), a, x) == ["numpy.matmul"]
    assert launches(xp.compile(lambda a, x: 2 * a @ x), a, x) == ["fused kernel"]


def double_into(x, y):
    y[...] = x * 2 + 1
    return x + 1


@pytest.mark.parametrize("wrap", [xp.asarray, xp.from_dlpack])
@pytest.mark.parametrize("is_captured", [False, True])
def test_arrays_that_share_numpys_memory(wrap, is_captured):
    memory, expected = whole_numbers(300), whole_numbers(300)
    x = wrap(memory[:100])
    f = xp.compile(lambda given, y: double_into(x if is_captured else given, y), strict=True)
    for start in (100, 1, 0, 99, 200):
        with xp.profile() as seen:
            result = f(None if is_captured else x, wrap(memory[start:][:100]))
        assert_same(result, double_into(expected[:100], expected[start:][:100]))
        assert_same(xp.asarray(memory), expected)
        assert ("fused kernel" in seen.launches) == (start >= 100)


def test_read_only_memory_is_not_written():
    f, text = xp.compile(double_into, strict=True), bytes(400)
    frozen = xp.asarray(np.frombuffer(text, np.float32), copy=False)
    assert launches(f, frozen, xp.asarray(X.copy())) == ["fused kernel"]
    with pytest.raises(ValueError, match="read-only"):
        f(xp.asarray(X), frozen)
    assert not any(text)
