"""Mathematical functions: NumPy's, corrected where the standard prefers another answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, Ufunc, is_bfloat16, is_half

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


def _mended(ufunc: np.ufunc, mend: Callable[[Values, Values], None]) -> list[Kernel | Composition]:
    """A ufunc whose complex results need mending."""

    def function(z: Values) -> Values:
        result: Values = ufunc(z, out=np.empty(z.shape, z.dtype))
        mend(z, result)
        return result

    return [
        Ufunc(ufunc, lambda call: is_bfloat16(call) or _is_complex(call)),
        Function(ufunc.__name__, function, lambda call: not _is_complex(call)),
    ]


TABLE: Table = {
    ops.CLIP: [Function("clip", np.ndarray.clip)],
    ops.CONJ: [Ufunc(np.conjugate, lambda call: not _is_complex(call))],
    ops.EXPM1: _mended(np.expm1, _mend_expm1),
    ops.LOG1P: _mended(np.log1p, _mend_log1p),
    # For float16, NumPy steps from one zero to the other wrongly.
    ops.NEXTAFTER: [Ufunc(np.nextafter, is_half)],
    ops.ROUND: [Ufunc(np.rint, lambda call: call.dtype.kind not in "fc")],
    ops.SIGN: _mended(np.sign, _mend_sign),
    ops.TANH: _mended(np.tanh, _mend_tanh),
}
