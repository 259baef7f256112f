"""What each opcode without a block computes, in NumPy: for folding and for the interpreter."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.registry import OPS
from aclnn_array._fusion.ir import Node
from aclnn_array._ops.special import SPECIAL

_special = lazy_module("scipy.special")

COMPARISONS = frozenset(["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"])
PREDICATES = COMPARISONS | {"isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit"}
#: Every target gives the same bits for these on real numbers, apart from the payload of a NaN.
EXACT = PREDICATES | {
    *("add", "subtract", "multiply", "divide", "negative", "abs", "sqrt", "copysign", "where"),
    *("floor", "ceil", "trunc", "round", "convert", "bitcast", "mask", "unmask", "lookup"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert"),
    *("shift_left", "shift_right", "shift_right_logical", "quick_min", "quick_max"),
    "float_toward_zero",
}


def result_dtype(opcode: str, dtype: DType) -> DType:
    """For operands of `dtype`, beside the condition of `where`."""
    if opcode in PREDICATES or opcode == "unmask":
        return dt.bool_
    return dt.real_part(dtype) if opcode == "abs" else dtype


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    total = a + b
    rest = total - a
    return total, (a - (total - rest)) + (b - rest)


def _sum_to_odd(a: Any, b: Any) -> Any:
    """A float64 sum that can be rounded again without the error of rounding twice."""
    total, error = _two_sum(a, b)
    moves = np.isfinite(total) & (error != 0) & (total.view(np.int64) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)


def _exact_fma(a: float, b: float, c: float) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact) if exact else a * b + c
    except OverflowError:
        return np.inf if exact > 0 else -np.inf


def _fma(*operands: NDArray[Any]) -> Any:
    a, b, c = (np.array(x, np.float64) for x in np.broadcast_arrays(*operands))
    product = a * b
    if operands[0].dtype != dt.float64:
        return _sum_to_odd(product, c)
    a_high, b_high = (x * 134217729.0 - (x * 134217729.0 - x) for x in (a, b))
    a_low, b_low = a - a_high, b - b_high
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, rest = _two_sum(c, product)
    fused = total + _sum_to_odd(rest, error)
    is_plain = ~(np.isfinite(a) & np.isfinite(b)) | (a == 0) | (b == 0)
    result = np.where(is_plain, product + c, np.where(np.isfinite(c), fused, c))
    # Near the ends of the range, the steps above overflow or lose bits.
    extreme = ~is_plain & np.isfinite(c) & ~(np.isfinite(fused) & (abs(product) > 1e-270))
    result[extreme] = [*map(_exact_fma, *(x[extreme].tolist() for x in (a, b, c)))]
    return result


def _div_trunc(a: NDArray[Any], b: NDArray[Any]) -> Any:
    return np.trunc(a / b) if dt.kind(a.dtype) == "f" else (a - np.fmod(a, b)) // b


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "conj": np.conj,
    "round": lambda x: x if x.dtype.kind in "biu" else np.rint(x),
    "isposinf": np.isposinf,
    "isneginf": np.isneginf,
    "unmask": lambda x: x != 0,
    "float_toward_zero": lambda x: (x.astype(np.float64).view(np.int64) >> 29 << 29).view("f8"),
    "fma": _fma,
    "multiply_add": lambda a, b, c: a * b + c,
    "quick_min": lambda a, b: np.where(a < b, a, b),
    "quick_max": lambda a, b: np.where(a > b, a, b),
    "quick_divide": np.divide,
    "quick_sqrt": np.sqrt,
    "div_trunc": _div_trunc,
    "div_floor": lambda a, b: np.floor(a / b) if dt.kind(a.dtype) == "f" else a // b,
}
_WITH_NODE: dict[str, Callable[..., Any]] = {
    "constant": lambda node: node.attribute,
    "convert": lambda node, x: x if node.dtype.kind in "bc" else x.real,
    "bitcast": lambda node, x: x.view(node.dtype),
    "mask": lambda node, x: -x.astype(node.dtype),
    "shift_left": lambda node, x: x << node.attribute,
    "shift_right": lambda node, x: x >> node.attribute,
    "shift_right_logical": lambda node, x: x.view(f"u{x.itemsize}") >> node.attribute,
    "lookup": lambda node, index: node.attribute.values[index],
    "part": lambda node, x: x[..., None].copy().view(node.dtype)[..., node.attribute],
    "join": lambda node, *parts: np.stack(np.broadcast_arrays(*parts), -1).view(node.dtype)[..., 0],
}


def evaluate(node: Node, *operands: NDArray[Any]) -> NDArray[Any]:
    """The node's value in each lane. The caller silences NumPy's floating-point warnings."""
    opcode = node.opcode
    if opcode in _WITH_NODE:
        result = _WITH_NODE[opcode](node, *operands)
    elif opcode in SPECIAL:
        result = getattr(_special, opcode)(*operands)
    else:
        function = _FUNCTIONS.get(opcode) or OPS[opcode].ufunc
        assert function is not None
        result = function(*operands)
    return np.asarray(result).astype(node.dtype, copy=False)
