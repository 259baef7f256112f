"""The compiler's divisions, rounding, signs and complex functions, against NumPy."""

import numpy as np
import pytest

from tests.fusion.accuracy import any_floats, edges
from tests.fusion.machines import MACHINES, assert_same, run

pytestmark = [
    pytest.mark.parametrize("machine", MACHINES),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])
_COUNT = 300


def _float_pairs(dtype):
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    divisors = rng.uniform(-9, 9, _COUNT).astype(dtype)
    multiples = divisors * np.rint(2 ** rng.uniform(0, limits.nmant + 4, _COUNT)).astype(dtype)
    fractions = rng.uniform(-1, 1, (2, _COUNT)).astype(dtype)
    groups = [
        [x.ravel() for x in np.meshgrid(edges(dtype), edges(dtype))],
        any_floats(rng, dtype, 2 * _COUNT).reshape(2, -1),
        (multiples, divisors),
        (np.nextafter(multiples, 0), divisors),
        rng.integers(-40, 40, (2, _COUNT)) / 2,
        fractions * limits.max,
        fractions * limits.smallest_normal * 4,
    ]
    return np.concatenate(groups, axis=1, dtype=dtype)


_OF_TWO_FLOATS = {
    "fmod": np.fmod,
    "remainder": np.remainder,
    "floor_divide": lambda x, y: np.where(np.isinf(x) | np.isinf(y), x / y, x // y),
    "div_trunc": lambda x, y: np.trunc(x / y),
    "div_floor": lambda x, y: np.floor(x / y),
    "copysign": np.copysign,
    "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x, y)),
}


@floats
@pytest.mark.parametrize("name", _OF_TWO_FLOATS)
def test_functions_of_two_floats_are_exact(machine, dtype, name):
    x, y = _float_pairs(dtype)
    assert_same(run(machine, name, x, y), _OF_TWO_FLOATS[name](x, y))


@floats
def test_functions_of_one_float_are_exact(machine, dtype):
    x = _float_pairs(dtype)[0]
    classes = ["isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit"]
    for name in ["sqrt", "round", "floor", "ceil", "trunc", "sign", "abs", "negative", *classes]:
        assert_same(run(machine, name, x), getattr(np, name)(x))


@floats
def test_normal_quotients_are_correctly_rounded(machine, dtype):
    x, y = _float_pairs(dtype)
    got, expected, limits = run(machine, "divide", x, y), x / y, np.finfo(dtype)
    # A subnormal one is rounded twice, and may be a place off.
    is_subnormal = (expected != 0) & (abs(expected) < limits.smallest_normal)
    assert_same(got[~is_subnormal], expected[~is_subnormal])
    assert abs(got - expected)[is_subnormal].max() <= limits.smallest_subnormal


@floats
def test_fmax_and_fmin_pass_over_nan(machine, dtype):
    x, y = np.meshgrid(edges(dtype), edges(dtype))
    for name in ("fmax", "fmin"):
        np.testing.assert_array_equal(run(machine, name, x, y), getattr(np, name)(x, y))


def test_half_floats_have_signs_and_neighbours(machine):
    x, y = np.meshgrid(edges(np.float16), edges(np.float16))
    for name in ("copysign", "nextafter"):
        assert_same(run(machine, name, x, y), _OF_TWO_FLOATS[name](x, y))


@pytest.mark.parametrize("dtype", [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)])
def test_integers_divide_and_multiply_as_in_numpy(machine, dtype):
    rng, limits = np.random.default_rng(2), np.iinfo(dtype)
    ends = np.array([0, 1, 2, 3, 7, limits.max // 2, limits.max - 1, limits.max], dtype)
    ends = np.concatenate([ends, ~ends])
    words = np.frombuffer(rng.bytes(_COUNT * limits.bits), dtype).reshape(2, -1)
    a, b = words >> rng.integers(0, limits.bits, words.shape).astype(dtype)
    near = [(a // b * b - step, b) for step in (0, 1)]
    x, y = np.concatenate([np.reshape(np.meshgrid(ends, ends), (2, -1)), (a, b), *near], axis=1)
    for name in ("floor_divide", "remainder", "fmod"):
        function = getattr(np, name)
        assert_same(run(machine, name, x, y), function(x, y))
        for divisor in (0, 1, 8, 7):
            assert_same(run(machine, name, x, constants=(divisor,)), function(x, divisor))
    assert_same(run(machine, "div_floor", x, y), x // y)
    assert_same(run(machine, "div_trunc", x, y), (x - np.fmod(x, y)) // y)
    assert_same(run(machine, "pow", x, y & limits.max), x ** (y & limits.max))
    assert_same(run(machine, "pow", x, constants=(13,)), x**13)
    assert_same(run(machine, "sign", x), np.sign(x))


def _complex_samples(dtype):
    rng, limits = np.random.default_rng(3), np.finfo(dtype)
    overflows = np.log(limits.max) * np.array([1.001, 1.5, 2.1, 3.5], dtype)
    parts = np.concatenate([edges(dtype), overflows, -overflows])
    pairs = np.concatenate(
        [
            np.stack(np.meshgrid(parts, parts), -1).reshape(-1, 2),
            rng.normal(size=(_COUNT, 2)) * 10.0 ** rng.integers(-9, 2, (_COUNT, 2)),
            any_floats(rng, dtype, 2 * _COUNT).reshape(-1, 2),
        ],
        dtype=dtype,
    )
    return pairs.view(f"c{2 * pairs.itemsize}")[:, 0]


@floats
@pytest.mark.parametrize("name", ["sqrt", "exp", "sin", "cos", "sinh", "cosh"])
def test_each_part_of_a_complex_function_is_close(machine, dtype, name):
    z, limits = _complex_samples(dtype), np.finfo(dtype)
    got, expected = run(machine, name, z), getattr(np, name)(z.astype(complex)).astype(z.dtype)
    for ours, theirs in ((got.real, expected.real), (got.imag, expected.imag)):
        # C leaves some signs open when a part is not finite.
        is_open = ~np.isfinite(z) & np.isnan(expected)
        ours, theirs = (np.where(is_open, abs(x), x) for x in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, 4 * limits.eps, limits.smallest_normal)
        assert np.all((np.signbit(ours) == np.signbit(theirs)) | np.isnan(theirs) | ~np.isfinite(z))


def _assert_close(got, expected):
    is_finite, limits = np.isfinite(expected), np.finfo(expected.dtype)
    np.testing.assert_allclose(
        got[is_finite], expected[is_finite], 4 * limits.eps, limits.smallest_normal
    )
    for part in (np.real, np.imag):
        ours, theirs = part(got)[~is_finite], part(expected)[~is_finite]
        np.testing.assert_allclose(ours, theirs, 4 * limits.eps, limits.smallest_normal)


@floats
def test_complex_quotients_powers_and_logarithms_are_numpys(machine, dtype):
    z = _complex_samples(dtype)
    w = np.random.default_rng(4).permutation(z)
    _assert_close(run(machine, "divide", z, w), z / w)
    for n in (1, 2, 3):
        _assert_close(run(machine, "pow", z, constants=(n,)), np.power(z, np.full_like(z, n)))
    z = np.concatenate([z, z + 1, z / abs(z)])
    _assert_close(run(machine, "log", z), np.log(z.astype(complex)).astype(z.dtype))
