import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.core_operators import quotient
from aclnn_array._records.samples import Samples
from tests.strategies import layouts, real_dtypes, seeds, shapes
from tests.support import INTEGERS, assert_same, placed

MODES = [None, "trunc", "floor"]


def _expected(a, b, mode):
    dtype = dt.promote(a.dtype, b.dtype)
    if dt.kind(dtype) != "f":
        dtype = xp.float64 if mode is None else xp.int8 if dtype == xp.bool else dtype
    work = xp.float32 if dt.is_half(dtype) else dtype
    return np.asarray(
        quotient(a.astype(dtype).astype(work), b.astype(dtype).astype(work), mode)
    ).astype(dtype)


def test_the_reference_example(every_device):
    x = xp.arange(8, dtype=xp.float32)
    y = xp.asarray([1, 1, 1, 2, 2, 2, 3, 3], dtype=xp.float32)
    expected = np.float32([0, 1, 2, 1, 2, 2, 2, 2])
    assert_same(xp.div(x, y, rounding_mode="floor"), expected, every_device)
    assert xp.div(x, y, rounding_mode="floor", out=x) is x
    assert_same(x, expected)


@pytest.mark.parametrize("mode", MODES)
@given(shapes, real_dtypes, st.none() | real_dtypes, layouts, layouts, st.integers(0, 3), seeds)
def test_matches_numpy(every_device, mode, shape, dtype, other, how, how_else, drop, seed):
    a = Samples(dtype).signed(*shape, seed=seed)
    b = Samples(other or dtype).signed(*shape[drop:], seed=seed + 1)
    x, y = placed(a, every_device, how), placed(b, every_device, how_else)
    first = xp.div(x, y, rounding_mode=mode)
    assert_same(first, _expected(a, b, mode), every_device, ulp=0 if mode else 1)
    assert xp.asnumpy(xp.div(x, y, rounding_mode=mode)).tobytes() == xp.asnumpy(first).tobytes()


@pytest.mark.parametrize("mode", MODES)
@given(shapes, st.sampled_from(["f2", "f4", "f8", "i4", "u2"]), layouts, seeds)
def test_in_place_changes_the_view_and_nothing_around_it(device, mode, shape, dtype, how, seed):
    dtype = dt.as_dtype(dtype if mode or dtype[0] == "f" else "f4")
    a, b = (Samples(dtype).signed(*shape, 2, seed=seed + i) for i in range(2))
    x, y = placed(a, device, how), placed(b, device)
    xp.div(x[..., 0], y[..., 0], rounding_mode=mode, out=x[..., 0])
    a[..., 0] = _expected(a[..., 0], b[..., 0], mode)
    assert_same(x, a, ulp=1)


def test_float64_and_int64_are_exact(every_device):
    assert_same(xp.div(xp.asarray([1 + 1e-10, 1e300]), xp.asarray([1, 1e300])), [1 + 1e-10, 1.0])
    assert_same(xp.div(xp.asarray([2.0**40 + 1.5]), -1.0, rounding_mode="trunc"), [-(2.0**40) - 1])
    big = xp.asarray([16777217, -(2**62) - 1])
    assert_same(xp.div(big, 1, rounding_mode="trunc"), [16777217, -(2**62) - 1])
    assert_same(xp.div(big, xp.asarray(2), rounding_mode="trunc"), [8388608, -(2**61)])
    assert_same(xp.div(big, xp.asarray(2), rounding_mode="floor"), [8388608, -(2**61) - 1])
    assert_same(xp.div(xp.asarray([1]), xp.asarray([3])), [1 / 3])


def test_floats_are_divided_and_then_rounded(device):
    assert float(xp.div(1.0, 0.1, rounding_mode="floor")) == 10
    assert float(xp.asarray(1.0) // 0.1) == 9
    # In float16 the quotient 681.67 would first become 681.5, and 1022.75 would become 1023.
    x, y = xp.asarray([2045, 2044], dtype=xp.float16), xp.asarray([3, 1.998], dtype=xp.float16)
    assert_same(xp.div(x, y, rounding_mode="floor"), np.float16([681, 1022]))


@pytest.mark.parametrize("mode", ["trunc", "floor"])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_hazards_fault_nothing(mode, dtype, device):
    low = np.iinfo(dtype).min
    x = xp.asarray([7, 0, low], dtype=dtype)
    for zero in (0, xp.zeros(3, dtype=dtype)):
        assert_same(xp.div(x, zero, rounding_mode=mode), np.zeros(3, dtype))
    for minus_one in (-1, xp.full(3, -1, dtype=dtype)) if low else ():
        assert_same(xp.div(x, minus_one, rounding_mode=mode), np.array([-7, 0, low], dtype))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_division_by_zero_is_numpys(dtype, device):
    values = np.array([1 + 2j, -3j, 0], dtype)
    assert_same(xp.div(xp.asarray(values), 0), values / 0)


def test_result_dtypes(device):
    flags, small = xp.asarray([True]), xp.asarray([6], dtype=xp.int8)
    assert xp.div(flags, flags, rounding_mode="floor").dtype == xp.int8
    assert xp.div(flags, flags).dtype == xp.div(small, small).dtype == xp.float64
    assert xp.div(small, 2, rounding_mode="trunc").dtype == xp.int8
    assert_same(xp.div(small, 300), [0.02])
    assert_same(xp.div(20, small, rounding_mode="floor"), np.int8([3]))
    assert_same(xp.div(xp.asarray([1j], dtype=xp.complex64), 2), np.complex64([0.5j]))


@pytest.mark.parametrize(
    ("first", "second", "out"),
    [
        (np.s_[1:], np.s_[:-1], np.s_[1:]),
        (np.s_[:-1], np.s_[1:], np.s_[1:]),
        (np.s_[:], np.s_[::-1], np.s_[:]),
        (np.s_[:], np.s_[:], np.s_[::-1]),
        (np.s_[:], np.s_[2], np.s_[:]),
        (np.s_[:4], np.s_[4:], np.s_[4:]),
        (np.s_[:], np.s_[:], np.s_[:]),
        (np.s_[::2], np.s_[1::2], np.s_[::2]),
    ],
)
def test_overlap_gives_numpys_result(first, second, out, device):
    values = np.float32([512, 256, 2, 64, 4, 16, 8, 1])
    x = xp.asarray(values, copy=True)
    xp.div(x[first], x[second], out=x[out])
    np.divide(values[first], values[second], out=values[out])
    assert_same(x, values)


def test_out_takes_the_result_by_same_kind_casting(device):
    out = xp.zeros(2, dtype=xp.float32)
    xp.div(xp.asarray([1, 7]), 2, out=out)
    assert_same(out, np.float32([0.5, 3.5]))
    xp.div(np.array([9.0, 3.0]), 2, rounding_mode="floor", out=out)
    assert_same(out, np.float32([4, 1]))


@pytest.mark.parametrize(
    ("error", "text", "divisor", "mode"),
    [
        (ValueError, "rounding_mode must be", [1, 2], "ceil"),
        (ValueError, "rounding_mode must be", [1, 2], 2),
        (TypeError, "complex", [1j, 2], "floor"),
        (TypeError, "same_kind", [1, 2], None),
        (ValueError, "cannot be broadcast", [1, 2, 3], "floor"),
        (ValueError, r"gives shape \(2, 2\)", [[1], [2]], "floor"),
    ],
)
def test_bad_input_leaves_out_untouched(error, text, divisor, mode, device):
    x = xp.asarray([8, 9])
    with pytest.raises(error, match=text):
        xp.div(x, xp.asarray(divisor), rounding_mode=mode, out=x)
    assert_same(x + 0, [8, 9])


def test_a_warm_plan_refuses_what_a_cold_one_does(device):
    x = xp.zeros((0, 2), dtype=xp.float32)
    xp.div(x, x, out=x)
    with pytest.raises(TypeError, match="same_kind"):
        xp.div(x, x, out=xp.zeros((0, 2), dtype=xp.int32))


def test_out_must_be_a_writable_array_of_ours(device):
    x = xp.ones((2, 2))
    with pytest.raises(TypeError, match="ndarray"):
        xp.div(x, x, out=np.ones((2, 2)))
    with pytest.raises(ValueError, match="broadcast view"):
        xp.div(x, x, out=xp.broadcast_to(x[0], (2, 2)))
