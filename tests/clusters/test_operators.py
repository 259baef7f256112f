"""The five operators on Dask's arrays, with its local scheduler."""

import dask
import dask.array as da
import numpy as np
import pytest

import aclnn_array as xp
from tests import support

VALUES = np.random.default_rng(0).normal(size=(4, 6, 6))
SPECIAL = np.where(VALUES > 1, np.inf, np.where(VALUES < -1, -np.inf, VALUES))
GAPPY = np.where(VALUES > 1, np.nan, VALUES)
WHOLE = (VALUES * 20).astype(np.int16)

CASES = {
    "div": (lambda c: xp.div(c(VALUES), c(VALUES[0] + 9, 2)), VALUES / (VALUES[0] + 9)),
    "div floor": (lambda c: xp.div(c(WHOLE), -7, rounding_mode="floor"), WHOLE // -7),
    "div trunc": (
        lambda c: xp.div(c(WHOLE), xp.asarray([7] * 6, xp.int16), rounding_mode="trunc"),
        np.trunc(WHOLE / 7).astype(np.int16),
    ),
    "div of a scalar": (lambda c: xp.div(2, c(VALUES.astype("f4"))), 2 / VALUES.astype("f4")),
    "div by a list": (lambda c: xp.div(c(VALUES), [1, 2] * 3), VALUES / ([1, 2] * 3)),
    "div by 0-d": (lambda c: xp.div(c(VALUES), xp.asarray(4.0)), VALUES / 4),
    "isposinf": (lambda c: xp.isposinf(c(SPECIAL)), np.isposinf(SPECIAL)),
    "isneginf": (lambda c: xp.isneginf(c(SPECIAL)), np.isneginf(SPECIAL)),
    "trace": (lambda c: xp.trace(c(VALUES)), np.trace(VALUES)),
    "trace of integers": (lambda c: xp.trace(c(WHOLE), -1, 2, 1), np.trace(WHOLE, -1, 2, 1)),
    "trace in a dtype": (
        lambda c: xp.trace(c(WHOLE[0]), dtype="f4"),
        np.trace(WHOLE[0], dtype="f4"),
    ),
    "trace beyond": (lambda c: xp.trace(c(VALUES[0]), 9), np.trace(VALUES[0], 9)),
    "linalg.trace": (
        lambda c: xp.linalg.trace(c(VALUES), offset=2),
        np.linalg.trace(VALUES, offset=2),
    ),
    "inv": (lambda c: xp.linalg.inv(c(VALUES, (1, 6, 6))), np.linalg.inv(VALUES)),
    "inv of split matrices": (lambda c: xp.linalg.inv(c(WHOLE)), np.linalg.inv(WHOLE)),
    "equal": (lambda c: xp.array_equal(c(VALUES), c(VALUES, 5)), np.True_),
    "equal to a bare array": (lambda c: xp.array_equal(WHOLE, c(WHOLE)), np.True_),
    "equal 0-d": (lambda c: xp.array_equal(c(WHOLE).max(), WHOLE.max()), np.True_),
    "one differs": (
        lambda c: xp.array_equal(c(VALUES), c(VALUES + (VALUES.max() == VALUES))),
        np.False_,
    ),
    "shapes differ": (lambda c: xp.array_equal(c(VALUES[:1] * 0), c(VALUES * 0)), np.False_),
    "NaN": (lambda c: xp.array_equal(c(GAPPY), c(GAPPY)), np.False_),
    "equal_nan": (lambda c: xp.array_equal(c(GAPPY), c(GAPPY), equal_nan=True), np.True_),
}


def never(*args, **keywords):
    raise AssertionError("the Dask array was computed")


@pytest.mark.parametrize("library", [xp, np], ids=["our chunks", "NumPy's chunks"])
@pytest.mark.parametrize("case", CASES)
def test_an_operator_stays_lazy_and_gives_numpys_answer(a2, case, library):
    build, expected = CASES[case]
    with dask.config.set(scheduler=never):
        lazy = build(lambda values, chunks=4: da.from_array(library.asarray(values), chunks))
    assert (type(lazy), type(lazy._meta)) == (da.Array, xp.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    support.assert_same(lazy.compute(scheduler="sync"), expected, a2, ulp=4096, normwise=True)


def test_a_half_precision_trace_is_rounded_once(a2):
    matrix = np.diag([2048, 1, 1, 1, 1]).astype(np.float16)
    assert float(xp.trace(da.from_array(xp.asarray(matrix), 1)).compute(scheduler="sync")) == 2052


def test_a_stack_stays_chunked_and_joining_one_matrix_is_announced(a2):
    assert xp.linalg.inv(da.from_array(VALUES, (4, 3, 3))).numblocks == (4, 1, 1)
    with pytest.warns(xp.PerformanceWarning, match="joins the 4 chunks"):
        lazy = xp.linalg.inv(da.from_array(VALUES[0], 3))
    np.testing.assert_allclose(xp.asnumpy(lazy.compute(scheduler="sync")), np.linalg.inv(VALUES[0]))


def test_a_singular_matrix(a2):
    zeros = da.from_array(xp.zeros((2, 3, 3)), (1, 3, 3))
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        xp.linalg.inv(zeros).compute(scheduler="sync")
    assert xp.isnan(xp.linalg.inv(zeros, check=False).compute(scheduler="sync")).all()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: xp.div(x, 2, rounding_mode="up"), ValueError, "rounding_mode"),
        (lambda x: xp.div(x * 1j, 2, rounding_mode="floor"), TypeError, "complex"),
        (lambda x: xp.div(x, 2, out=xp.empty(x.shape)), TypeError, "no `out`"),
        (lambda x: xp.div(x, x[:, :5]), ValueError, "broadcast"),
        (lambda x: xp.isposinf(x * 1j), TypeError, "complex"),
        (lambda x: xp.trace(x[0, 0]), ValueError, "2 axes"),
        (lambda x: xp.linalg.inv(x[..., :5]), np.linalg.LinAlgError, "square"),
        (lambda x: xp.array_equal(x[x > 0], x), ValueError, "compute_chunk_sizes"),
    ],
)
def test_errors_come_before_anything_is_computed(call, error, text):
    with dask.config.set(scheduler=never), pytest.raises(error, match=text):
        call(da.from_array(VALUES, 4))
