"""On the CPU, a compiled function sees the memory that it shares with NumPy as eager code does."""

import array
import warnings

import numpy as np
import pytest

import aclnn_array as xp

BREAKS = [
    "a = xp.asarray(h); a += 1; return x * 1",
    "a = xp.asarray(h.T); a[0] = x; return a * 2",
    "a = xp.asarray(h[::-1, 1]); a[0] += 1; return a * h[1, 1]",
    "a = xp.asarray(buffer); a += x; return x * 1",
    "a = xp.asarray(h); h[0] += 1; return x * a",
    "a = xp.asarray(h); shared[0] += 1; return x * a",
    "return xp.asarray(h)[1]",
    "t = np.zeros(2); a = xp.asarray(t); t[0] = 5; return x * a",
    "t = np.zeros(2); a = xp.asarray(t); t[0] = 5; return a",
    "t = np.zeros(2); a = xp.asarray(t); a += x; return x * t[0]",
    "t = np.zeros(2); a, b = xp.asarray(t), xp.asarray(t); a += x; return b * 2",
    "t = np.zeros(2); a = xp.asarray(t); float(x[0]); a += x; return x * t",
    "y = x * shared; h[0] += 1; return y",
    "y = x * shared; np.add(h, 1, out=h); return y + shared",
    "y = x * shared; v = h[0, 0] + 0; h[0, 0] = 7; z = x * shared; h[0, 0] = v; return y + z",
]
COMPILES = [
    "return x * xp.asarray(h) + xp.asarray(h.T)[0] + xp.asarray(h[::-1, 0])",
    "return x * shared + h.mean()",
    "x += 1; return x * h[0]",
    "a = xp.asarray(h, copy=True); a += x; return a",
    "a = xp.asarray(h, dtype=xp.float32); a += 1; return a",
    "a = xp.asarray(h * 2); a += x; return a",
    "t = np.ones((2, 2)).T; a = xp.asarray(t); a[0] += x; return a",
    "t = np.ones(2); a = xp.asarray(t); y = x * a; t[0] = 3; return y * xp.asarray(t)",
]


def outcome(body, wrap):
    h = np.arange(4.0).reshape(2, 2)
    space = {"np": np, "xp": xp, "h": h, "shared": xp.asarray(h)}
    space |= {"__name__": "program", "buffer": array.array("d", [1, 2])}
    exec(f"def f(x): {body}", space)
    f, seen = wrap(space["f"]), []
    for _ in range(3):
        result = f(xp.asarray([1.0, 2.0]))
        seen.append(result.tolist())
        result += 1
        seen += h.tolist(), space["buffer"].tolist()
    return seen


@pytest.fixture(autouse=True)
def _on_the_cpu():
    with xp.use_device("cpu"):
        yield


@pytest.mark.parametrize("body", BREAKS)
def test_sharing_that_shows_runs_eagerly(body):
    with pytest.warns(xp.PerformanceWarning, match="runs eagerly"):
        assert outcome(body, xp.compile) == outcome(body, lambda f: f)


@pytest.mark.parametrize("body", COMPILES)
def test_sharing_that_does_not_show_compiles(body):
    assert outcome(body, xp.compile(strict=True)) == outcome(body, lambda f: f)


@pytest.mark.parametrize("read", [lambda table: table[0], lambda table: table.sum()])
def test_the_argument_of_a_later_call_may_share_memory(read):
    table = np.zeros(1)

    @xp.compile
    def f(x):
        x += 1
        return x * read(table)

    with warnings.catch_warnings(action="error"):
        assert [f(xp.zeros(1)).item() for _ in range(3)] == [0, 0, 0]
    with pytest.warns(xp.PerformanceWarning, match="shares its memory"):
        assert [f(xp.asarray(table)).item() for _ in range(3)] == [1, 4, 9]


def test_two_arguments_may_be_made_from_one_numpy_array():
    def f(a, b):
        before = b * 2
        a += 1
        return before + b * 2

    compiled = xp.compile(f)
    for shares in (False, False, True, True):
        table = np.zeros(2)
        a, b = xp.asarray(table), xp.asarray(table[:] if shares else table.copy())
        assert compiled(a, b).tolist() == [2 * shares] * 2
