"""Sums, products, the many divisions, and bit operations."""

from functools import partial
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Scalar, Tensor
from aclnn_array_sim._dtypes import CATEGORY, COMPLEX, FLOATING, INTEGER, Values, category, convert
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators import formulas
from aclnn_array_sim._operators.elementwise import (
    Formula,
    dtype_keeping,
    elementwise,
    promoting,
    register_rows,
)
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    check_dtype,
    check_shape,
    kernel_fault,
    operator,
    require,
)

_JUNK_QUOTIENT = 0x5B
EXACT_IN_FLOAT32 = 2**24


def _scaled(kernel: Kernel, y: Values, alpha: Values, *, adds: bool) -> Any:
    rounded = np.complex64(convert(alpha, "complex128"))
    if rounded == 1 or (adds and np.isnan(rounded)):
        return y
    if adds and kernel.computes_as == "int32":
        alpha = convert(alpha, "float32")
    return y * convert(alpha, kernel.computes_as)


def add(alpha: Values, kernel: Kernel, x: Values, y: Values) -> Any:
    return x + _scaled(kernel, y, alpha, adds=True)


def _subtract(alpha: Values, kernel: Kernel, x: Values, y: Values) -> Any:
    y = _scaled(kernel, y, alpha, adds=False)
    return x ^ y if x.dtype == bool else x - y


def check_alpha(alpha: Scalar, dtype: str) -> None:
    fits = CATEGORY[alpha.dtype] <= max(CATEGORY[dtype], INTEGER)
    require(fits, f"a {alpha.dtype} alpha cannot be converted to {dtype}")


@operator("Add", add)
@operator("Sub", _subtract)
def _with_alpha(
    formula: Formula, call: Call, x: Tensor, y: Tensor, alpha: Scalar, out: Tensor
) -> OperatorPlan:
    plan = promoting(partial(formula, alpha.value), call, x, y, out)
    check_alpha(alpha, plan.kernel.dtype)
    return plan


def _unguarded(kernel: Kernel, divisor: Values, result: Any) -> Any:
    """An integer result, given that no kernel looks out for a zero divisor."""
    if divisor.all():
        return result
    if kernel.on_ai_cpu:
        raise kernel_fault(kernel, "integer division by zero")
    return np.where(divisor == 0, _JUNK_QUOTIENT, result)


def true_divide(kernel: Kernel, x: Values, y: Values) -> Any:
    if category(x) == COMPLEX:  # the textbook formula has no case for a zero divisor
        return np.where(y == 0, complex(np.nan, np.nan), x / y)
    return x / y


def floor_divide(kernel: Kernel, x: Values, y: Values) -> Any:
    if x.dtype == np.int32:  # trap 18
        rounded = np.floor(x.astype(np.float32) / y.astype(np.float32))
        return _unguarded(kernel, y, convert(np.asarray(rounded), "int32"))
    if category(x) == INTEGER:
        return _unguarded(kernel, y, x // y)
    return np.floor(x / y)  # the quotient is rounded first, in 16 bits too


def _trunc_divide(kernel: Kernel, x: Values, y: Values) -> Any:
    if category(x) == INTEGER:
        return _unguarded(kernel, y, (x - np.fmod(x, y)) // y)
    return np.trunc(x / y)


def division(mode: int) -> Formula:
    require(mode in (0, 1, 2), f"mode {mode} is not 0, 1 or 2")
    return (true_divide, _trunc_divide, floor_divide)[mode]


@operator("DivMod")
def _div_mod(call: Call, x: Tensor, y: Tensor, mode: int, out: Tensor) -> OperatorPlan:
    formula, variant = division(mode), f"mode={mode}"
    kernel = call.common_kernel((x, y), variant)
    if out.dtype != kernel.computes_as or mode:
        call.check_castable(kernel.dtype, out, variant)
    return elementwise(kernel, formula, (x, y), out)


@operator("InplaceDivMod")
def _div_mod_in_place(call: Call, x: Tensor, y: Tensor, mode: int) -> OperatorPlan:
    return _div_mod(call, x, y, mode, x)


def _remainder(kernel: Kernel, x: Values, y: Values) -> Any:
    if category(x) != INTEGER:
        return np.remainder(x, y) if kernel.on_ai_cpu else x - np.floor(x / y) * y
    result = np.remainder(x, y)
    if kernel.dtype == "int32":
        large = np.maximum(np.abs(x, dtype=float), np.abs(y, dtype=float)) > EXACT_IN_FLOAT32
        rounded = np.asarray(np.remainder(x.astype(np.float32), y.astype(np.float32)))
        result = np.where(large, convert(rounded, "int32"), result)
    return np.where(y == 0, x, result)


def _fmod(kernel: Kernel, x: Values, y: Values) -> Any:
    if category(x) == INTEGER:
        return _unguarded(kernel, y, np.fmod(x, y))
    return np.fmod(x, y) if kernel.on_ai_cpu else x - np.trunc(x / y) * y


def power(kernel: Kernel, base: Values, exponent: Values) -> Any:
    if category(base) == FLOATING:
        # NumPy takes a repeated 0.5 for a square root, which C's pow is not at -0.0 and -inf.
        base = np.where((exponent == 0.5) & ((base == 0) | np.isinf(base)), np.abs(base), base)
    if category(base) != INTEGER:
        return formulas.on_the_core(formulas.power, np.power)(kernel, base, exponent)
    # NumPy raises on a negative exponent. The truncated result is 0 unless the base is 1 or -1.
    negative = exponent < 0
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), 0, result)


def _check_count(kernel: Kernel, x: Values, count: Values) -> None:
    """A 910B has been reported to fault on a 0-d count. One of shape [1] may be no better."""
    if count.size == 1 and (x.size > 1 or not count.ndim):
        raise kernel_fault(kernel, "a shift's count is a single number")


def _shift_left(kernel: Kernel, x: Values, count: Values) -> Any:
    _check_count(kernel, x, count)
    return x << count % (8 * x.itemsize)  # trap 13


def _shift_right(kernel: Kernel, x: Values, count: Values) -> Any:
    _check_count(kernel, x, count)
    return x >> count.clip(0, 8 * x.itemsize - 1)  # trap 13


def keeps_nan(kernel: Kernel) -> bool:
    """Whether a search for an extreme finds a NaN. Only the A2's float32 is known to."""
    return kernel.chip in ("a2", "a3") and kernel.dtype == "float32"


@operator("FmodTensor", _fmod)
@operator("RightShift", _shift_right)
def _shaped_like_first(
    formula: Formula, call: Call, x: Tensor, y: Tensor, out: Tensor
) -> OperatorPlan:
    check_shape(out, x.shape)
    return promoting(formula, call, x, y, out)


@operator("Abs")
def _absolute(call: Call, x: Tensor, out: Tensor) -> OperatorPlan:
    check_dtype(out, "float32" if x.dtype == "complex64" else x.dtype)
    return elementwise(call.kernel(x.dtype), np.absolute, (x,), out)


def _round(kernel: Kernel, x: Values) -> Any:
    if category(x) == INTEGER:
        return x
    if kernel.dtype == "float64":  # trap 12
        half = np.floor(np.abs(x)) + 0.5
        x = np.where((np.abs(x) < half) & (half - np.abs(x) <= 5e-15), np.copysign(half, x), x)
    return np.rint(x) + np.zeros_like(x)  # -0.0 becomes 0.0


register_rows(
    promoting,
    {
        "Mul": np.multiply,
        "Div": true_divide,
        "FloorDivide": floor_divide,
        "RemainderTensorTensor": _remainder,
        "PowTensorTensor": power,
        "BitwiseAndTensor": np.bitwise_and,
        "BitwiseOrTensor": np.bitwise_or,
        "BitwiseXorTensor": np.bitwise_xor,
        "LeftShift": _shift_left,
        "Maximum": lambda kernel, x, y: (np.maximum if keeps_nan(kernel) else np.fmax)(x, y),
        "Minimum": lambda kernel, x, y: (np.minimum if keeps_nan(kernel) else np.fmin)(x, y),
    },
)
register_rows(
    dtype_keeping,
    {
        "Neg": np.negative,
        "Floor": np.floor,
        "Ceil": np.ceil,
        "Trunc": np.trunc,
        "Round": _round,
        "Sign": lambda _, x: np.sign(np.where(x == x, x, np.zeros_like(x))),
        "BitwiseNot": np.invert,
    },
)
