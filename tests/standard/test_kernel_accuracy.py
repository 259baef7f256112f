"""Right float32 and int32 answers where the A2's kernels are wrong (traps 16 to 23), unchecked."""

import math

import numpy as np
import pytest

import aclnn_array as xp
from tests.support import (
    assert_same,
    assert_sound,
    device_named,
    placed,
    simulator_of,
    tolerance_of,
)

INF, NAN, F = math.inf, math.nan, np.float32
LARGE = 2**16
SPECIAL = F([0, -0.0, 1, -1, 0.5, -2, 3, 1e-30, -1e30, 3e38, 1e-45, INF, -INF, NAN])


@pytest.fixture(params=["cpu", "sim:a2-8.1-unchecked", "cuda:0", "ascend:0"], autouse=True)
def card(request, monkeypatch):
    device = device_named(request.param, monkeypatch)
    with xp.use_device(device), np.errstate(all="ignore"), xp.options(fallback="error"):
        yield device
    assert_sound(device)


def sweep(low, high):
    return np.random.default_rng(0).uniform(low, high, LARGE).astype(F)


def sizes(low, high, seed=1):
    generator = np.random.default_rng(seed)
    return (generator.choice([-1, 1], LARGE) * 2 ** generator.uniform(low, high, LARGE)).astype(F)


def wide(function, *operands):
    return F(function(*(np.array(x, float) for x in np.broadcast_arrays(*operands))))


def assert_on_the_core(profile):
    assert "AI CPU" not in {kernel.unit for kernel in profile.kernels}


EXPONENT_FORMS = {
    "python": lambda x, p: x**p,
    "numpy": lambda x, p: x ** x.dtype.type(p),
    "reversed": lambda x, p: (x[::-1] ** p)[::-1],
    "in place": lambda x, p: x.__ipow__(p),
    "0-d": lambda x, p: x ** xp.asarray(p, dtype=x.dtype),
    "array": lambda x, p: x ** xp.full(x.shape, p, dtype=x.dtype),
    "compiled": lambda x, p: xp.compile(lambda x, p: x**p)(x, float(p)),
}


@pytest.mark.parametrize("form", EXPONENT_FORMS)
def test_16_common_powers_are_exact(form):
    whole, twos = np.arange(-20, 21), 2.0 ** np.arange(-8, 9, 2)
    cases = [(whole, p) for p in (0, 1, 2, 3, 5)] + [(whole**2, p) for p in (0.5, 1.5)]
    for values, p in [*cases, *((twos, p) for p in (-0.5, -1, -2, 15))]:
        assert_same(EXPONENT_FORMS[form](xp.asarray(F(values)), p), F(np.float64(values) ** p))


def test_16_whole_powers_of_a_scalar_are_exact():
    for base, exponents in [(10, np.arange(11)), (2, np.arange(-149, 128))]:
        assert_same(base ** xp.asarray(F(exponents)), F(float(base) ** exponents))


def test_16_special_values_of_powers():
    exponents = F([0, 0.5, -0.5, 1, -1, 1.5, 2, -2, 3, -3, 17, -17, 0.3, 1e10, INF, -INF, NAN])
    bases = SPECIAL[:-4].tolist() + SPECIAL[-3:].tolist()
    expected = wide(np.power, F(bases), exponents[:, None])
    by_array = xp.asarray(F(bases)) ** xp.asarray(exponents[:, None])
    by_scalar = xp.stack([xp.asarray(F(bases)) ** p for p in exponents])
    for result in (by_array, by_scalar):
        assert_same(result, expected, ulp=24)
        zero = expected == 0
        assert (np.signbit(xp.asnumpy(result)[zero]) == np.signbit(expected[zero])).all()


@pytest.mark.parametrize("dtype", [xp.float16, xp.float32, xp.float64], ids=str)
def test_16_17_powers_of_two_are_exact(dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    powers = np.ldexp(1.0, exponents).astype(dtype)
    assert_same(xp.exp2(xp.asarray(exponents.astype(dtype))), powers)
    assert_same(xp.log2(xp.asarray(powers)), exponents.astype(dtype))


def test_18_int32_division_is_exact():
    generator = np.random.default_rng(0)
    x = np.int32([2**24 + 1, -(2**31), 2**31 - 1, *generator.integers(-(2**31), 2**31, 200)])
    y = np.int32([1, -1, 0, *generator.integers(-999, 999, 200)])
    ours = xp.asarray(x)
    for divisor in (y, 1, 3, -7, 2**24 + 1):
        given = xp.asarray(y) if divisor is y else divisor
        assert_same(ours // given, x // divisor)
        assert_same(ours % given, x % divisor)
        assert_same(xp.div(ours, given, rounding_mode="floor"), x // divisor)
        truncated = (x - np.fmod(x, divisor)) // divisor
        assert_same(xp.div(ours, given, rounding_mode="trunc"), truncated)
    assert_same((2**31 - 1) // xp.asarray(y), (2**31 - 1) // y)
    assert_same(ours >> 1, x >> 1)
    with pytest.raises(OverflowError):
        ours // 2**31


FUNCTIONS = {
    "atan": (np.arctan, 2, [sweep(-3, 3)], [sizes(-100, 127)]),
    "atan2": (np.arctan2, 2, [sweep(-3, 3), sizes(-2, 2)], [sizes(-120, 127), sizes(-120, 127, 2)]),
    "asin": (np.arcsin, 3, [sweep(-1, 1)], [sizes(-100, 0)], [sweep(0.999, 1)]),
    "acos": (np.arccos, 3, [sweep(-1, 1)], [sizes(-100, 0)], [sweep(0.999, 1)]),
    "expm1": (np.expm1, 3, [sweep(-2, 2)], [sizes(-100, 7)]),
    "logaddexp": (np.logaddexp, 3, [F([0]), sweep(-80, 80)], [sweep(1, 9), sizes(-3, 9)]),
    "exp2": (np.exp2, 2, [sweep(-130, 130)], [sizes(-30, 1)]),
    "log2": (np.log2, 3, [sweep(0, 3)], [abs(sizes(-149, 127))]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_16_to_22_functions_are_accurate_on_the_core(name):
    reference, ulp, *cases = FUNCTIONS[name]
    for operands in cases:
        with xp.profile() as profile:
            result = getattr(xp, name)(*map(xp.asarray, operands))
        assert_same(
            result,
            wide(reference, *operands),
            ulp=max(ulp, 0 if simulator_of(result.device) else 4),
        )
        assert_on_the_core(profile)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_16_to_22_special_values(name):
    reference = FUNCTIONS[name][0]
    operands = [SPECIAL, SPECIAL[:, None]][: reference.nin]
    result, expected = getattr(xp, name)(*map(xp.asarray, operands)), wide(reference, *operands)
    assert_same(result, expected, ulp=4)
    zero = expected == 0
    assert (np.signbit(xp.asnumpy(result)[zero]) == np.signbit(expected[zero])).all()


ERFC = np.vectorize(math.erfc)
STATED = {
    "pow": (xp.pow, np.power, abs(sizes(-30, 30)), sweep(-4.2, 4.2)),
    "erfc": (xp.special.erfc, ERFC, sweep(-3, 9.1)),
    "ndtr": (xp.special.ndtr, lambda x: ERFC(-x / math.sqrt(2)) / 2, sweep(-12.9, 3)),
    "sin": (xp.sin, np.sin, sizes(-5, 23)),
    "cos": (xp.cos, np.cos, sizes(-5, 23)),
    "tan": (xp.tan, np.tan, sizes(-5, 15)),
}


@pytest.mark.parametrize("name", STATED)
def test_23_the_stated_tolerance_is_true(name, card):
    function, reference, *operands = STATED[name]
    expected = wide(reference, *operands)
    result = function(*map(xp.asarray, operands))
    # A tolerance may grow with the result's exponent, so each stretch of those is judged apart.
    for part in np.array_split(np.argsort(abs(expected)), 64):
        ulp = tolerance_of(name, card, *(x[part] for x in operands))
        assert_same(xp.asarray(xp.asnumpy(result)[part]), expected[part], ulp=ulp)


@pytest.mark.parametrize(
    ("name", "operands", "elsewhere", "on_ascend"),
    [
        ("sin", [99], 4, 6),
        ("cos", [99], 4, 6),
        ("tan", [99], 4, 8),
        ("pow", [math.e, 30.1], 16, 46.1),
        ("erfc", [4], 8, 8),
        ("erfc", [8], 8, 40),
        ("ndtr", [9], 32, 32),
        ("ndtr", [-12], 32, 144),
    ],
)
def test_only_float32_on_ascend_is_allowed_more(name, operands, elsewhere, on_ascend, card):
    allowed = on_ascend if str(card).startswith(("sim", "ascend")) else elsewhere
    assert tolerance_of(name, card, *F(operands)) == pytest.approx(allowed)
    assert tolerance_of(name, card, *np.float64(operands)) == elsewhere


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_huge_angles_in_a_large_array(name, card):
    angles = sizes(-3, 127)
    angles[:7] = 16367173 * 2.0**72, 10741887 * 2.0**11, 105032.87, -0.0, INF, -INF, NAN
    function, x = getattr(xp, name), xp.asarray(angles)
    for run in (function, xp.compile(function)):
        assert_same(run(x), wide(getattr(np, name), angles), ulp=tolerance_of(name, card, angles))


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_division_by_a_power_of_two_is_exact(dtype):
    values = np.concatenate([SPECIAL, -SPECIAL, np.arange(-9, 9, 0.5), sizes(-149, 127)[:300]])
    values = values.astype(dtype)
    x = placed(values, None, "reversed")
    for divisor in (1, 2, -1, -8, 0.5, -0.25, 2.0**63, 2.0**-64, 2.0**127, 3):
        assert_same(x % divisor, values % divisor)
        assert_same(x // divisor, np.where(np.isinf(values), values / divisor, values // divisor))
