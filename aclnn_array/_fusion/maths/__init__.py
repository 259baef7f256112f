"""The maths library, in the IR's own operations, for the targets that lack their own.

A float32 function uses only float32 and int32. Each is right with or without a fused multiply-add,
and whichever way `quick_divide` and `quick_sqrt` round. No lane's result depends on another lane.
"""

from __future__ import annotations

from collections.abc import Callable

from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._fusion.ir import Function
from aclnn_array._fusion.lowering import Expansions
from aclnn_array._fusion.maths import (
    complex_numbers,
    division,
    error_function,
    exponentials,
    logarithms,
    powers,
    rounded,
    signs,
    trigonometry,
)


def _table(accepts: Callable[[DType], bool], *functions: Function) -> Expansions:
    """Each function expands the opcode that it is named after, for operands of these dtypes."""

    def limited(function: Function) -> Function:
        return lambda x, *more: function(x, *more) if accepts(x.dtype) else None

    return {f.__name__.removeprefix("integer_").removesuffix("_"): limited(f) for f in functions}


_REALS = _table(
    lambda dtype: dtype in (dt.float32, dt.float64),
    *(trigonometry.sin, trigonometry.cos, trigonometry.tan),
    *(trigonometry.asin, trigonometry.acos, trigonometry.atan, trigonometry.atan2),
    *(exponentials.exp, exponentials.exp2, exponentials.expm1, exponentials.expit),
    *(exponentials.sinh, exponentials.cosh, exponentials.tanh),
    *(logarithms.log, logarithms.log2, logarithms.log10, logarithms.log1p, logarithms.logaddexp),
    *(logarithms.asinh, logarithms.acosh, logarithms.atanh),
    *(powers.pow_, powers.cbrt, powers.hypot),
    *(error_function.erf, error_function.erfc, error_function.ndtr),
    *(rounded.divide, rounded.sqrt, division.div_trunc, division.div_floor),
    *(division.fmod, division.remainder, division.floor_divide),
    *(signs.round_, signs.floor, signs.ceil, signs.trunc),
)
_ANY_FLOATS = _table(
    lambda dtype: dt.kind(dtype) == "f",
    *(signs.isnan, signs.isinf, signs.isfinite, signs.isposinf, signs.isneginf, signs.signbit),
    *(signs.abs_, signs.negative, signs.copysign, signs.sign, signs.nextafter),
    *(signs.fmax, signs.fmin),
)
_INTEGERS = _table(
    lambda dtype: dtype.kind in "iu",
    *(division.integer_div_trunc, division.integer_div_floor, division.integer_floor_divide),
    *(division.integer_fmod, division.integer_remainder, powers.integer_pow, signs.integer_sign),
)
_COMPLEX = _table(
    lambda dtype: dtype.kind == "c",
    *(complex_numbers.divide, complex_numbers.pow_, complex_numbers.sqrt),
    *(complex_numbers.exp, complex_numbers.log),
    *(complex_numbers.sin, complex_numbers.cos, complex_numbers.sinh, complex_numbers.cosh),
)

#: For a target's `Rules.expansions`, after its own tables and before `BASIC`.
MATHS: tuple[Expansions, ...] = (_REALS, _ANY_FLOATS, _INTEGERS, _COMPLEX)
