"""The maths library on two imagined processors, through the interpreter."""

from functools import cache
from unittest.mock import patch

import numpy as np

from aclnn_array._fusion import semantics
from aclnn_array._fusion.expansions import BASIC
from aclnn_array._fusion.interpreter import interpret
from aclnn_array._fusion.lowering import COMPLEX_AS_PAIRS, Lowering, Rules
from aclnn_array._fusion.maths import MATHS

_LEAST = {
    *("add", "subtract", "multiply", "minimum", "maximum", "convert", "bitcast", "where"),
    *("less", "less_equal", "equal", "logical_and", "logical_or", "logical_not"),
    *("bitwise_and", "bitwise_or", "shift_left", "shift_right", "shift_right_logical"),
}
_ROUGH = _LEAST | {"quick_divide", "quick_sqrt"}
_FUSED = _LEAST | {
    *("fma", "divide", "sqrt", "abs", "negative", "copysign", "not_equal", "bitwise_xor"),
    *("round", "floor", "ceil", "trunc"),
}


def _rules(opcodes):
    return Rules(
        takes=lambda node: node.opcode in opcodes,
        expansions=(*MATHS, *BASIC),
        splits=COMPLEX_AS_PAIRS,
        has_fma="fma" in opcodes,
    )


#: Like a CPU; and one with few instructions, no fma, and division and roots that are a place off.
MACHINES = {"fused": _rules(_FUSED), "rough": _rules(_ROUGH)}


def _a_place_off(function):
    def rough(*operands):
        right = np.asarray(function(*operands))
        steps = np.random.default_rng(0).integers(-1, 2, right.shape, f"i{right.itemsize}")
        moved = (right.view(steps.dtype) + steps).view(right.dtype)
        return np.where(np.isfinite(right) & np.isfinite(moved) & (right != 0), moved, right)

    return rough


_OFF = {"quick_divide": _a_place_off(np.divide), "quick_sqrt": _a_place_off(np.sqrt)}


@cache
def routine_of(machine, name, dtypes, constants=()):
    def function(*operands):
        return operands[0].builder.apply(name, *operands, *constants)

    return Lowering(MACHINES[machine]).routine(function, dtypes)


def run(machine, name, *operands, constants=()):
    routine = routine_of(machine, name, tuple(x.dtype for x in operands), constants)
    words = [w for x in operands for w in ((x.real, x.imag) if x.dtype.kind == "c" else (x,))]
    with patch.dict(semantics._FUNCTIONS, _OFF):
        results = interpret(routine, *words)
    if len(results) == 1:
        return results[0]
    return np.stack(results, -1).view(operands[0].dtype)[..., 0]


def assert_same(got, expected):
    """To the bit, but for which NaN it is."""
    np.testing.assert_array_equal(got, expected, strict=True)
    if got.dtype.kind == "f":
        is_number = ~np.isnan(expected)
        np.testing.assert_array_equal(np.signbit(got) & is_number, np.signbit(expected) & is_number)
