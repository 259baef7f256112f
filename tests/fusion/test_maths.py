"""The compiler's transcendental functions, against mpmath and NumPy."""

from functools import partial

import numpy as np
import pytest
from mpmath import mp

from aclnn_array._fusion.ir import routines_of, walk
from aclnn_array._fusion.maths import constants
from tests.fusion.accuracy import (
    BINARY,
    FUNCTIONS,
    edges,
    hard_angles,
    instructions,
    samples,
    worst_error,
)
from tests.fusion.machines import MACHINES, assert_same, routine_of, run
from tools.derive_maths_constants import DIGITS, fits, polynomial, sums

everywhere = pytest.mark.parametrize(
    ("machine", "dtype"), [(m, d) for m in MACHINES for d in (np.float32, np.float64)]
)
# The records allow 4 or more against NumPy, which has errors of its own, and 2 for hypot.
_BOUNDS = {"hypot": 1, "pow": 1, "erfc": 4, "ndtr": 4}


@everywhere
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_error_is_small_over_the_whole_range(machine, dtype, name):
    error, operands = worst_error(partial(run, machine, name), name, dtype, 2000)
    assert error <= _BOUNDS.get(name, 3), operands


@everywhere
@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values_and_signs_are_numpys(machine, dtype, name):
    operands = np.meshgrid(*[edges(dtype)] * (1 + (name in BINARY)))
    got = run(machine, name, *operands)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name][0](*(x.astype(float) for x in operands)).astype(dtype)
    limits = np.finfo(dtype)
    np.testing.assert_allclose(got, expected, 4 * limits.eps, limits.smallest_subnormal)
    assert np.all((np.signbit(got) == np.signbit(expected)) | np.isnan(expected))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_angles_that_cancel_most_keep_their_digits(dtype):
    x = hard_angles(dtype)
    for name in ("sin", "cos", "tan"):
        expected = [float(getattr(mp, name)(float(angle))) for angle in x]
        for machine in MACHINES:
            np.testing.assert_allclose(run(machine, name, x), expected, 3 * np.finfo(dtype).eps)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_huge_angle_changes_no_other_lane(machine):
    x = np.linspace(-6000, 6000, 999, dtype=np.float32)
    assert_same(run(machine, "sin", np.append(x, np.float32(1e30)))[:-1], run(machine, "sin", x))


@everywhere
def test_what_a_float_can_hold_is_exact(machine, dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    twos, whole = np.ldexp(dtype(1), exponents), np.arange(1, 250, dtype=dtype)
    assert_same(run(machine, "exp2", exponents.astype(dtype)), twos)
    assert_same(run(machine, "log2", twos), exponents.astype(dtype))
    assert_same(run(machine, "cbrt", -(whole**3)), -whole)
    assert_same(run(machine, "hypot", 3 * whole, 4 * whole), 5 * whole)
    tens = np.arange(int(np.log10(limits.smallest_normal)), int(np.log10(limits.max)))
    assert_same(
        run(machine, "log10", np.array([f"1e{n}" for n in tens], dtype)), tens.astype(dtype)
    )
    held = [(b, n) for b in range(2, 400) for n in range(54) if b**n < 2 ** (limits.nmant + 1)]
    bases, counts = np.array(held, dtype).T
    powers = np.array([b**n for b, n in held], dtype)
    assert_same(run(machine, "pow", bases, counts), powers)
    assert_same(run(machine, "pow", bases * bases, counts / 2), powers)


@everywhere
def test_bounded_functions_reach_their_bounds_and_stay_inside(machine, dtype):
    x = np.concatenate([np.linspace(0, 25, 999), np.pi / 2 + np.linspace(-1e-7, 1e-7, 99)])
    for name in ("sin", "cos", "tanh", "erf"):
        assert abs(run(machine, name, x.astype(dtype))).max() == 1


@everywhere
def test_a_small_constant_exponent_needs_no_logarithm(machine, dtype):
    with np.errstate(all="ignore"):
        x = np.append(samples("exp", dtype, 300)[0], edges(dtype))
    limits = np.finfo(dtype)
    for exponent in np.arange(-4, 4.5, 0.5).tolist():
        with np.errstate(all="ignore"):
            expected = np.power(x.astype(float), np.full(x.size, exponent)).astype(dtype)
        got = run(machine, "pow", x, constants=(exponent,))
        np.testing.assert_allclose(got, expected, 8 * limits.eps, 8 * limits.smallest_subnormal)
        assert np.all((np.signbit(got) == np.signbit(expected)) | np.isnan(expected))
    assert len(routine_of("fused", "pow", (x.dtype,), (-1.5,)).nodes) < 15


@pytest.mark.parametrize("name", FUNCTIONS)
def test_float32_functions_need_nothing_wider(name):
    routine = routine_of("rough", name, (np.dtype("float32"),) * (1 + (name in BINARY)))
    nodes = [x for part in (routine, *routines_of(routine.nodes)) for x in walk(part.nodes)]
    assert {x.dtype.name for x in nodes if not x.results} <= {"float32", "int32", "bool"}


@pytest.mark.parametrize(("name", "most"), [("sin", 24), ("asin", 20), ("exp", 18), ("log", 28)])
def test_the_usual_paths_are_short(name, most):
    assert instructions("fused", name, np.float32) <= most


def test_the_constants_are_those_that_the_tool_derives():
    with mp.workprec(320):
        derived = {name: polynomial(fit, DIGITS[32])[0] for name, fit in fits(32).items()}
        derived |= {name: values for name, (_, values) in sums(32).items()}
    for name, values in derived.items():
        assert getattr(constants, name)[32] == tuple(map(float, values))
