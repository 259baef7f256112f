"""Error and gamma functions. But for trap 23, the values are libm's."""

import ctypes
from functools import partial
from typing import Any

import numpy as np

from aclnn_array_sim._dtypes import Values, widen
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators import formulas
from aclnn_array_sim._operators.elementwise import dtype_keeping, register_rows
from aclnn_array_sim._operators.maths import float_valued

_RealFunction = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)


def _from_libm(name: str, kernel: Kernel, x: Values) -> Any:
    function = _RealFunction((name, ctypes.CDLL(None)))
    values = np.vectorize(function, otypes=[float])(widen(x).astype(float))
    return values if x.dtype.kind in "biu" else values.astype(x.dtype)


def _erfc(kernel: Kernel, x: Values) -> Any:
    return formulas.on_the_core(formulas.erfc, partial(_from_libm, "erfc", kernel))(kernel, x)


register_rows(float_valued, {"Erf": partial(_from_libm, "erf"), "Erfc": _erfc})
register_rows(dtype_keeping, {"Lgamma": partial(_from_libm, "lgamma")})
