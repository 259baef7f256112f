"""Special functions: SciPy's, imported on first use."""

from __future__ import annotations

import math
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from aclnn_array.backend import Call
from aclnn_array.backend.routes import SPECIAL, Refusal, Table
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_numpy._kernels import Function

_scipy = lazy_module("scipy.special")
# Each is height * erfc(t), where t * t is rate * x * x and t has this sign for positive x.
_TAILS = {"erfc": (1.0, 1.0, 1), "ndtr": (0.5, 0.5, -1)}
_TAIL_STARTS, _TAIL_ENDS = 2.5, 28
_CANCELS_FROM = 0.75


def _with_accurate_tail(function: str, x: Any) -> Any:
    """SciPy rounds the square in exp(-t * t), which costs a float64 tail hundreds of epsilons."""
    result = getattr(_scipy, function)(x)
    if x.dtype != np.float64:
        return result
    height, rate, sign = _TAILS[function]
    root = math.sqrt(rate)
    far = x > _TAIL_STARTS / root if sign > 0 else x < -_TAIL_STARTS / root
    if function == "erfc":  # Below 1 SciPy takes 1 - erf(x), which loses up to 9 epsilons.
        far |= (x > _CANCELS_FROM) & (x < 1)
    if not far.any():
        return result
    size = np.minimum(abs(x[far]), _TAIL_ENDS / root)
    head = size.astype(np.float32).astype(np.float64)  # Its square is exact.
    rest = np.exp((head - size) * (head + size) * rate) * _scipy.erfcx(size * root) * height
    result = np.asarray(result)
    with np.errstate(under="ignore"):
        result[far] = np.exp(head * head * -rate) * rest
    return result


class _FromScipy(Function):
    """SciPy gets only NumPy arrays, so with SCIPY_ARRAY_API=1 it does not hand the call back."""

    def __init__(self, function: str) -> None:
        load = cache(lambda: getattr(_scipy, function))
        mended = partial(_with_accurate_tail, function) if function in _TAILS else None
        super().__init__(function, mended or (lambda *operands: load()(*operands)))
        self.name = f"scipy.special.{function}"

    def refuses(self, call: Call) -> Refusal | None:
        if find_spec("scipy") is None:
            return "on the host it needs SciPy, which is not installed (pip install scipy)"
        return super().refuses(call)


TABLE: Table = {op: [_FromScipy(op.name)] for op in SPECIAL.values()}
