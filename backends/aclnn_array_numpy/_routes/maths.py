"""Mathematical functions: NumPy's, corrected where the standard prefers another answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call, Kernel
from aclnn_array_numpy._kernels import Function, Ufunc, is_bfloat16, is_half

_UFUNCS: dict[str, np.ufunc] = {
    "acos": np.arccos,
    "acosh": np.arccosh,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "atanh": np.arctanh,
    "bitwise_left_shift": np.left_shift,
    "bitwise_right_shift": np.right_shift,
    "copysign": np.copysign,
    "cos": np.cos,
    "cosh": np.cosh,
    "exp": np.exp,
    "exp2": np.exp2,
    "hypot": np.hypot,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "logaddexp": np.logaddexp,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "signbit": np.signbit,
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
}
# Beyond this real part, exp(z) - 1 loses nothing, and NumPy's expm1 may overflow or miss -1.
_FAR_FROM_ZERO = 40

Values = NDArray[Any]


def _mend_expm1(z: Values, result: Values) -> None:
    far = ~(np.abs(z.real) < _FAR_FROM_ZERO)
    if far.any():
        result[far] = np.exp(z[far]) - 1
    result.real += 0.0  # The real part is never -0.0.


def _mend_log1p(z: Values, result: Values) -> None:
    """NumPy adds 1 first, which loses the digits of a small number, and its modulus overflows."""
    small = np.abs(result.real) < 0.25
    a, b = z.real[small], z.imag[small]
    result.real[small] = np.log1p(a * (a + 2) + b * b) / 2
    huge = np.isposinf(result.real)
    result.real[huge] = np.log(z[huge]).real


def _mend_tanh(z: Values, result: Values) -> None:
    if not np.isfinite(z).all():
        np.copyto(result.real, z.real, where=z.real == 0)
        np.copysign(0, z.imag, out=result.imag, where=np.isinf(z.real))


def _mend_sign(z: Values, result: Values) -> None:
    result[np.isnan(z)] = complex(np.nan, np.nan)


def _is_complex(call: Call) -> bool:
    return call.dtype.kind == "c"


def _mended(ufunc: np.ufunc, mend: Callable[[Values, Values], None]) -> list[Kernel]:
    """A ufunc whose complex results need mending."""

    def function(z: Values) -> Values:
        result: Values = ufunc(z, out=np.empty(z.shape, z.dtype))
        mend(z, result)
        return result

    return [
        Ufunc(ufunc, lambda call: is_bfloat16(call) or _is_complex(call)),
        Function(ufunc.__name__, function, lambda call: not _is_complex(call)),
    ]


TABLE: dict[str, list[Kernel]] = {
    **{name: [Ufunc(ufunc)] for name, ufunc in _UFUNCS.items()},
    "clip": [Function("clip", np.ndarray.clip)],
    "conj": [Ufunc(np.conjugate, lambda call: not _is_complex(call))],
    "expm1": _mended(np.expm1, _mend_expm1),
    "log1p": _mended(np.log1p, _mend_log1p),
    # For float16, NumPy steps from one zero to the other wrongly.
    "nextafter": [Ufunc(np.nextafter, is_half)],
    "round": [Ufunc(np.rint, lambda call: call.dtype.kind not in "fc")],
    "sign": _mended(np.sign, _mend_sign),
    "tanh": _mended(np.tanh, _mend_tanh),
}
