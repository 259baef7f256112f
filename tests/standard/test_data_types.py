from itertools import product

import ml_dtypes
import numpy as np
import pytest
from numpy.exceptions import ComplexWarning

import aclnn_array as xp
from aclnn_array._core.dtypes import STANDARD
from tests.standard.moved_values import assert_identical
from tests.support import COMPLEX, FLOATS, INTEGERS

KINDS = [
    *("bool", "signed integer", "unsigned integer", "integral"),
    *("real floating", "complex floating", "numeric", ("bool", xp.float32), xp.int8),
]


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEX], ids=str)
def test_finfo_gives_python_floats(dtype):
    ours, theirs = xp.finfo(xp.empty(0, dtype)), ml_dtypes.finfo(dtype)
    assert (ours.bits, ours.dtype) == (theirs.bits, theirs.dtype)
    for name in ("eps", "max", "min", "smallest_normal", "smallest_subnormal", "tiny"):
        assert type(getattr(ours, name)) is float
        assert getattr(ours, name) == float(getattr(theirs, name))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_iinfo_matches_numpy(dtype):
    ours, theirs = xp.iinfo(dtype), np.iinfo(dtype)
    assert (ours.bits, ours.min, ours.max, ours.dtype) == (
        theirs.bits,
        theirs.min,
        theirs.max,
        dtype,
    )


def test_kinds_and_promotion_match_numpy():
    for dtype, kind in product([*STANDARD, xp.float16], KINDS):
        assert xp.isdtype(dtype, kind) is np.isdtype(dtype, kind)
    for first, second in product([*STANDARD, xp.float16], repeat=2):
        assert xp.result_type(first, second, 1) == np.result_type(first, second, 1)
        assert xp.can_cast(first, second) == np.can_cast(first, second)
    assert xp.isdtype(xp.bfloat16, "real floating")
    assert xp.result_type(xp.bfloat16, xp.float16) == xp.float32


def test_astype_copies_only_when_asked_or_needed(device):
    x = xp.asarray([1.5, -2.5])
    assert xp.astype(x, xp.float64, copy=False) is x
    xp.astype(x, xp.float64)[...] = 0
    assert_identical(xp.astype(x, xp.int8), np.int8([1, -2]))
    with pytest.warns(ComplexWarning):
        assert_identical(xp.astype(xp.asarray([1 + 2j]), xp.float64), [1.0])


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: xp.finfo(xp.int8)),
        (ValueError, lambda: xp.iinfo(xp.bool)),
        (ValueError, lambda: xp.isdtype(xp.int8, ("integral", "integer"))),
        (TypeError, lambda: xp.isdtype(xp.int8, ["integral"])),
        (TypeError, lambda: xp.isdtype(xp.empty(1), "numeric")),
        (ValueError, xp.result_type),
    ],
)
def test_bad_input(error, call):
    with pytest.raises(error):
        call()
