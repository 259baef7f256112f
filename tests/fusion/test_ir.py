"""The builder, the printer, the interpreter and lowering."""

from fractions import Fraction

import numpy as np
import pytest

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.fusion import (
    BASIC,
    COMPLEX_AS_PAIRS,
    Builder,
    Lowering,
    Rules,
    interpret,
    listing,
    subroutine,
    walk,
)


@subroutine
def sum_and_product(x, y):
    return x + y, x * y


def with_control_flow(z, n):
    b = z.builder
    total, product = sum_and_product(z, z)
    (power,) = b.loop(3, lambda i, x: x * z + i.convert(z.dtype), total)
    _, doubled = b.while_any(lambda k, x: k > 0, lambda k, x: (k - 1, x + x), n, product)
    return b.if_any(n == 2, lambda: -power, power + doubled)


def control_flow_in_numpy(z, n):
    power = ((2 * z * z) * z + 1) * z + 2
    return np.where(n == 2, -power, power + z * z * 2.0**n)


def test_repeats_and_constants_cost_nothing():
    def function(x):
        three = x.builder.constant(1, x.dtype) + 2
        return ((x * three) | 0) + x * 3

    assert listing(Builder().routine(function, [dt.int32])).splitlines() == [
        "routine function(%0: int32)",
        "  %1: int32 = constant 3",
        "  %2: int32 = multiply %0, %1",
        "  %3: int32 = add %2, %2",
        "  give %3",
    ]


@pytest.mark.parametrize("n", [[0, 1, 3], [2, 0, 5]])
def test_loops_branches_and_calls(n):
    z, n = np.array([1 + 2j, -3j, 0.5]), np.array(n, np.int32)
    routine = Builder().routine(with_control_flow, [z.dtype, n.dtype])
    np.testing.assert_array_equal(interpret(routine, z, n)[0], control_flow_in_numpy(z, n))


@pytest.mark.parametrize("inlines", [False, True])
def test_lowering_splits_values_across_blocks(inlines):
    z, n = np.array([1 + 2j, -3j, 0.5]), np.array([2, 0, 5], np.int32)
    rules = Rules(lambda node: True, BASIC, COMPLEX_AS_PAIRS, inlines=lambda routine: inlines)
    whole = Builder().routine(with_control_flow, [z.dtype, n.dtype])
    routine = Lowering(rules).routine(whole, [z.dtype, n.dtype])
    assert "complex" not in listing(routine)
    assert any(node.opcode == "call" for node in walk(routine.nodes)) != inlines
    real, imag = interpret(routine, z.real, z.imag, n)
    np.testing.assert_array_equal(real + 1j * imag, control_flow_in_numpy(z, n))


def test_lowering_names_what_it_cannot_build():
    lowering = Lowering(Rules(lambda node: node.opcode != "sin", BASIC))
    with pytest.raises(KernelRefusedError, match="sin of float32"):
        lowering.routine(lambda x: x.builder.apply("sin", x), [dt.float32])


def test_operands_of_two_dtypes_are_an_error():
    with pytest.raises(TypeError, match="add of float32 and int32"):
        Builder().routine(lambda x, y: x + y, [dt.float32, dt.int32])


@pytest.mark.parametrize("scale", [1.0, 1e-155, 1e152])
def test_fma_is_rounded_once(scale):
    a, b = np.random.default_rng(0).normal(size=(2, 200)) * scale
    c = -a * b * (1 + np.arange(200) % 3)
    routine = Builder().routine(lambda *x: x[0].builder.apply("fma", *x), [dt.float64] * 3)
    exact = [Fraction(x) * Fraction(y) + Fraction(z) for x, y, z in zip(a, b, c, strict=True)]
    np.testing.assert_array_equal(interpret(routine, a, b, c)[0], [*map(float, exact)])
