"""The right answer where a raw call gives a wrong one (tests/sim), by the route table alone."""

import numpy as np
import pytest

import aclnn_array as xp
from tests.support import assert_same, assert_sound, device_named, saturates

BIG = 2**24 + 1
NAN = np.nan
F, D, I8, I32, I64 = np.float32, np.float64, np.int8, np.int32, np.int64


def stored(m, x, value):
    x[...] = value
    return x


# Each takes a namespace and NumPy values as that namespace's arrays. NumPy gives the answer.
CASES = {
    "1 equality": (lambda m, x: m.stack([x == 1, x != 1, x != x]), D([1 + 1e-10, 1])),
    "2 float64 quotient": (lambda m, x: x / x[::-1], D([1 + 1e-10, 1])),
    "3 integer quotient": (lambda m, x: x // 1, I64([BIG, -BIG])),
    "4 integers divide in float64": (lambda m, x: x / 3, I64([1])),
    "5 promotion": (lambda m, x, y: x + y, I64([BIG]), F([0])),
    "5 refused pair": (lambda m, x, y: x + y, I32([-1]), np.uint32([2**32 - 1])),
    "6 signbit": (lambda m, x: m.signbit(x), F([-0.0, -NAN, 0])),
    "8 sort": (lambda m, x: m.sort(x), F([1.0002, 1.0001])),
    "8 stable order": (lambda m, x: m.argsort(x, stable=True), F([1, 1, 0])),
    "9 matmul": (lambda m, x, y: x @ y, F([[2049]]), F([[1]])),
    "10 extremes": (lambda m, x: m.stack([m.max(x, axis=0), m.min(x, axis=0)]), I64([BIG])),
    "11 linspace": (lambda m: m.linspace(BIG, BIG + 2, 3, dtype=I64),),
    "11 linspace ends": (lambda m: m.linspace(0.9, 5.9, 3, dtype=I32),),
    "12 round": (lambda m, x: m.round(x), D([1.4999999999999998, -0.3])),
    "13 shifts": (lambda m, x, n: m.stack([x >> n, x << n]), np.uint8([201]), np.uint8([8])),
    "14 searchsorted": (lambda m, x, y: m.searchsorted(x, y), F([1, 2, NAN]), F([3])),
    "scalar beyond the dtype": (lambda m, x: m.stack([x == 300, x != 300, x < 300]), I8([44])),
    "bound beyond the dtype": (lambda m, x: m.clip(x, None, 300), I8([100])),
    "integers against a float": (lambda m, x: m.stack([x < 1.0 * BIG, x <= 0.5]), I64([BIG - 1])),
    "rounded float32 scalar": (lambda m, x: m.stack([x >= 1000.1, x == 1000.1]), F([1000.1])),
    "rounded float16 scalar": (lambda m, x: x >= 0.1, np.float16([0.1])),
    "rounded divisor": (lambda m, x: x // 0.7, F([0.7])),
    "complex scalar": (lambda m, x: x + 1e-12j, np.complex64([1])),
    "exponent near one": (lambda m, x: x ** (1 + 1e-9) > x, D([3])),
    "no alpha": (lambda m, x: m.stack([x + BIG * (x + 1), x - BIG * (x + 1)]), I32([0])),
    "no reciprocal": (lambda m, x: x / 41, F([41])),
    "tiny truth": (lambda m, x: stored(m, x, 1e-20), np.array([False])),
    "NaN is true": (lambda m: m.full(2, NAN, dtype=bool),),
    "uint16 with a scalar": (lambda m, x: (x + 1) * (x < 7), np.uint16([3, 65535])),
    "uint32 with a scalar": (lambda m, x: (x + 1) * (x < 7), np.uint32([3, 2**32 - 1])),
    "large remainder, and by zero": (lambda m, x, y: x % y, I32([BIG, 7]), I32([2, 0])),
    "large int32 scalars": (lambda m, x: m.stack([x + BIG, x * 1]), I32([0, BIG])),
    "large int64 scalars": (lambda m, x: m.stack([x + BIG, x * 1]), I64([0, BIG])),
    "cast to int8": (lambda m, x: m.astype(x, I8), I32([1920, -2049])),
    "cast beyond int32": (lambda m, x: m.astype(m.astype(x, F), I64), I64([2**40])),
    "cast of strided booleans": (lambda m, x: m.astype(x[::2], F), np.array([1, 0, 0, 1], bool)),
    "cast of strided complex": (lambda m, x: m.astype(x[::2], bool), np.complex64([1j, 0, 0, 1])),
    "integer power wraps": (lambda m, x: x**2, I8([44])),
    "float64 trunc": (lambda m, x: m.trunc(x), D([-1.5, 2**40 + 0.5])),
    "float64 sort and roll": (lambda m, x: m.roll(m.sort(x), 1), D([1 + 1e-12, 1, 2])),
    "float64 eye and matmul": (lambda m, x: m.eye(2) @ x, D([1 + 1e-12, 1])),
    "float64 variance": (lambda m, x: m.var(x), D([1 - 2**-40, 1 + 2**-40])),
    "empty determinant": (lambda m, x: m.stack(m.linalg.slogdet(x)), np.empty((0, 0), F)),
    "no axes": (lambda m, x: m.stack([f(x, axis=()) for f in (m.sum, m.mean, m.max)]), F([1, 2])),
    "no axes of truth": (lambda m, x: m.stack([m.all(x, axis=()), m.any(x, axis=())]), F([0, 2])),
    "matmul of rank 7": (lambda m, x: x @ x, np.arange(128, dtype=F).reshape((2,) * 7)),
}


@pytest.fixture(params=["a2", "a3", "910", "310p"])
def chip(request, monkeypatch):
    device = device_named(f"sim:{request.param}-8.1-unchecked", monkeypatch)
    with xp.use_device(device), np.errstate(all="ignore"):
        yield device
    assert_sound(device)


@pytest.mark.parametrize("name", CASES)
def test_matches_numpy(name, chip):
    function, *operands = CASES[name]
    expected = function(np, *(x.copy() for x in operands))
    assert_same(function(xp, *map(xp.asarray, operands)), expected, chip)


def test_truncating_division_is_exact(chip):
    """Traps 2 and 3."""
    for values in (I32([BIG, -BIG]), I64([BIG, -BIG]), D([2**40 + 1, 1e300])):
        assert_same(xp.div(xp.asarray(values), 1, rounding_mode="trunc"), values)


def test_too_large_a_correction_gives_nan(chip):
    """Trap 15."""
    for function in (xp.var, xp.std):
        assert np.isnan(float(function(xp.asarray(F([1, 1])), correction=2)))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_large_angles(name, chip):
    angles = F([2 * 65504, 2e7, -1e30])
    assert_same(getattr(xp, name)(xp.asarray(angles)), F(getattr(np, name)(D(angles))), ulp=4)


def test_slogdet_never_sees_nan(chip):
    logarithm = float(xp.linalg.slogdet(xp.asarray(F([[NAN, 1], [1, 2]]))).logabsdet)
    assert saturates(chip) or np.isnan(logarithm)


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_an_extreme_of_nothing_is_refused(name, chip):
    x = xp.empty((2, 0), dtype=F)
    for axis in (None, 1):
        with xp.profile() as profile, pytest.raises(ValueError, match="empty"):
            getattr(xp, name)(x, axis=axis)
        assert profile.launches == []
