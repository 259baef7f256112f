"""What the records of these three do not reach: whole ranges, scalars, and staying on the card."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from tests.support import DTYPES, FLOATS, assert_same


@pytest.fixture(autouse=True)
def _on_the_card():
    with xp.options(fallback="error"):
        yield


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cbrt_is_accurate_from_the_least_subnormal_to_the_largest_number(dtype, a2):
    limits = dt.float_limits(dtype)
    sizes = np.geomspace(float(limits.smallest_subnormal), float(limits.max) / 2, 2000)
    values = np.array([*sizes, *-sizes, float(limits.max)]).astype(dtype)
    expected = np.cbrt(values.astype(np.longdouble)).astype(float).astype(dtype)
    assert_same(xp.cbrt(xp.asarray(values)), expected, a2, ulp=2)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cbrt_keeps_signs_and_special_values_and_is_exact_for_small_cubes(dtype, a2):
    roots = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -2, 3, 5, -6, 0.75])
    assert_same(xp.cbrt(xp.asarray((roots**3).astype(dtype))), roots.astype(dtype), a2)


@pytest.mark.parametrize("name", ["cbrt", "fmax", "fmin"])
def test_every_dtype_stays_on_the_card(name, a2):
    for dtype in DTYPES:
        if name != "cbrt" or dtype.kind != "c":
            assert xp.route(name, dtype).kind != "host", dtype


@pytest.mark.parametrize("name", ["fmax", "fmin"])
@pytest.mark.parametrize("scalar", [-0.0, 1, float("nan"), True])
@pytest.mark.parametrize("values", [np.float32([-2, -0.0, 3, np.nan]), np.int32([-2, 3])])
def test_a_scalar_on_either_side_and_compiled(name, scalar, values, a2):
    ours, theirs, x = getattr(xp, name), getattr(np, name), xp.asarray(values)
    assert_same(ours(x, scalar), theirs(values, scalar), a2)
    assert_same(xp.compile(lambda x: ours(scalar, x))(x), theirs(scalar, values), a2)
