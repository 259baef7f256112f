"""The arithmetic, bitwise and comparison operators, in forward, reflected and in-place forms."""

import operator
from itertools import product

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._records.samples import Samples
from tests.support import INTEGERS, assert_same, placed, saturates

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
SCALARS = [True, 3, 2.5, 1 + 2j, np.int8(3), np.uint64(3), np.float32(2.5), np.float64(0.1)]


def dunder(name):
    return getattr(operator, f"__{name}__")


def assert_like_numpy(function, device, *given):
    """The same result or kind of error. NumPy arrays among `given` go to the device."""
    ours = [placed(x, device, "strided") if type(x) is np.ndarray else x for x in given]
    try:
        expected = function(*(x.copy() if type(x) is np.ndarray else x for x in given))
    except (TypeError, OverflowError) as error:
        with pytest.raises(TypeError if isinstance(error, TypeError) else OverflowError):
            function(*ours)
        return
    result = function(*ours)
    assert_same(result, expected, device, ulp=16)
    if function.__name__.startswith("i"):
        assert result is ours[0]


def small(dtype):
    return np.array([1, 2, 3]).astype(dtype)


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_promotion(name, device):
    generator = np.random.default_rng(list(f"{name}{device}".encode()))
    for first, second in generator.choice(len(dt.STANDARD), (8, 2)):
        x1, x2 = small(dt.STANDARD[first]), small(dt.STANDARD[second])[::-1]
        assert_like_numpy(dunder(name), device, x1, x2)
        if name not in COMPARISONS:
            assert_like_numpy(dunder(f"i{name}"), device, x1, x2)


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_scalars(name, device):
    generator = np.random.default_rng(list(f"{device}{name}".encode()))
    for scalar in SCALARS:
        x = small(dt.STANDARD[generator.integers(len(dt.STANDARD))])
        assert_like_numpy(dunder(name), device, x, scalar)
        assert_like_numpy(dunder(name), device, scalar, x)
        if name not in COMPARISONS:
            assert_like_numpy(dunder(f"i{name}"), device, x, scalar)


@pytest.mark.parametrize("name", ["add", "mul", "floordiv", "mod", "and", "lshift", "rshift"])
def test_integers_beyond_the_dtype_are_refused(name, device):
    for dtype, scalar in [(xp.int8, 300), (xp.uint8, -1), (xp.int64, 2**63), (xp.uint64, 2**64)]:
        x = xp.asarray(small(dtype))
        for arguments in [(x, scalar), (scalar, x)]:
            with pytest.raises(OverflowError):
                dunder(name)(*arguments)


@pytest.mark.parametrize("name", COMPARISONS)
def test_integers_compare_exactly(name, device):
    compare = dunder(name)
    for dtype, scalar in [(xp.int8, 300), (xp.uint8, -1), (xp.int64, 10**30), (xp.int64, 2**53)]:
        values = Samples(dtype).special()
        expected = [compare(n, scalar) for n in values.tolist()]
        assert_same(compare(xp.asarray(values), scalar), expected)
    signed, unsigned = [-1, 2**63 - 1, 5], [2**64 - 1, 2**63, 5]
    result = compare(xp.asarray(signed), xp.asarray(unsigned, dtype=xp.uint64))
    assert_same(result, list(map(compare, signed, unsigned)))
    for narrow in (xp.asarray([-1], dtype=xp.int8), np.int32(-1)):
        huge = xp.asarray([2**64 - 1], dtype=xp.uint64)
        assert_same(compare(huge, narrow), [compare(2**64 - 1, -1)])
        assert_same(compare(narrow, huge), [compare(-1, 2**64 - 1)])


def test_reported_faults(device):
    assert_same(xp.asarray([1.0, -1.1]) // 0.1, [9.0, -12.0])
    assert_same(xp.asarray([3.0, -3.0]) % np.inf, [3.0, np.inf])
    assert_same(xp.asarray([2**63 + 5, 5], dtype=xp.uint64) == 2**63 + 5, [True, False])
    assert_same(xp.asarray([1 + 2.0**-40]) - 1, [2.0**-40])


@pytest.mark.parametrize("dtype", [xp.float16, xp.float32, xp.float64], ids=str)
def test_float_remainder_and_quotient_are_exact(dtype, device):
    generator = np.random.default_rng(0)
    x1 = (generator.normal(size=300) * 2.0 ** generator.integers(-6, 9, 300)).astype(dtype)
    x2 = generator.choice([0.1, -0.7, 3.0, 1 / 3], 300).astype(dtype)
    assert_same(xp.asarray(x1) % xp.asarray(x2), x1 % x2)
    assert_same(xp.asarray(x1) // xp.asarray(x2), x1 // x2)


@pytest.mark.parametrize("dtype", [xp.int8, xp.int32, xp.int64, xp.uint32], ids=str)
def test_integer_division_by_awkward_scalars(dtype, device):
    values = Samples(dtype).special()
    for divisor, name in product([0, 7, -1] if dtype.kind == "i" else [0, 7], ["floordiv", "mod"]):
        assert_like_numpy(dunder(name), device, values, divisor)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_shifts_by_scalars(dtype, device):
    values, width = Samples(dtype).special(), 8 * dtype.itemsize
    x = xp.asarray(values)
    for count in [0, 1, width - 2, width - 1, width, 100, *[-1] * (dtype.kind == "i")]:
        assert_same(x << count, values << count)
        assert_same(x >> count, values >> count)


def test_overlapping_in_place_operands(device):
    values = np.arange(1, 7, dtype=np.int32)
    for name in ("iadd", "ilshift", "irshift", "ipow"):
        x, expected = xp.asarray(values, copy=True), values.copy()
        dunder(name)(x[1:], x[:-1])
        dunder(name)(expected[1:], expected[:-1])
        assert_same(x, expected)


def test_negative_integer_exponents_are_refused(device):
    x = xp.asarray([2, 3])
    for exponent in (-1, xp.asarray([1, -1])):
        with pytest.raises(ValueError, match="negative integer powers"):
            x**exponent


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_a_power_of_one_half_is_no_square_root(dtype, device):
    values, expected = np.array([[-0.0, 4, -np.inf, -1], [0.0, 2, np.inf, np.nan]], dtype)
    for exponent in (0.5, xp.asarray(0.5, dtype=dtype), xp.asarray([0.5], dtype=dtype)):
        x = xp.asarray(values, copy=True)
        assert_same(x**exponent, expected)
        x **= exponent
        assert_same(x, expected)
    assert_same(xp.asarray(values[:2]) ** 0.5, expected[:2])
    assert_same((-0.0) ** xp.asarray(0.5, dtype=dtype), expected[0])
    by_row = xp.asarray(values[:2]) ** xp.asarray([[0.5], [1]], dtype=dtype)
    assert_same(by_row, np.stack([expected[:2], values[:2]]))
    assert_same((2**100) ** xp.asarray(0.5, dtype=dtype), dtype.type(2**50), ulp=16)


@pytest.mark.parametrize("dtype", [xp.complex64, xp.complex128], ids=str)
def test_complex_division_by_zero(dtype, device):
    if saturates(device):
        pytest.skip("this chip gives no infinity")
    values = np.array([1 - 2j, 3j, 0], dtype)
    assert_same(xp.asarray(values) / 0, values / 0)
    assert_same((1 - 2j) / xp.asarray(values), (1 - 2j) / values, ulp=4)
