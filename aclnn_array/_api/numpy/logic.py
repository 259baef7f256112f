"""NumPy's logic functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._api.arguments import beside, together, unhalved
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.elementwise import (
    imag,
    isfinite,
)
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, arrays_within, as_scalar
from aclnn_array._core.movement import as_array
from aclnn_array._core.public import public
from aclnn_array._core.shapes import broadcast
from aclnn_array._core.tracing import plain
from aclnn_array._ops.elementwise import filled, is_inexact
from aclnn_array._ops.matrices import widened


@public
def iscomplexobj(x: Operand, /) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return as_array(x).dtype.kind == "c" if arrays_within([x]) else np.iscomplexobj(x)


@public
def isrealobj(x: Operand, /) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def _weak_or_array(name: str, *operands: Any) -> list[Any]:
    """Python numbers stay as they are, so that they adapt to the arrays."""
    weak = [type(plain(x)) in (int, float, complex) for x in operands]
    arrays = together(name, *(None if w else x for w, x in zip(weak, operands, strict=True)))
    return [x if w else array for w, x, array in zip(weak, operands, arrays, strict=True)]


@public
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    x, y, relative, absolute = _weak_or_array("isclose", a, b, rtol, atol)
    # A Python number is rounded to the array's dtype, as in `x == y`, before both are widened.
    if type(y) is not Array:
        x = as_array(x)
        y = beside(x, y * 1.0)
    elif type(x) is not Array and is_inexact(y):
        x = beside(y, x)
    y = widened(y)
    x = unhalved(x) if type(x) is Array else x
    close: Array = ((abs(x - y) <= absolute + relative * abs(y)) & isfinite(y)) | (x == y)
    return close | ((x != x) & (y != y)) if equal_nan else close


@public
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere, as a 0-d array. It does not wait."""
    return utility.all(isclose(a, b, rtol, atol, equal_nan))


@public
def iscomplex(x: Operand) -> Array:
    """Whether each element has an imaginary part."""
    return imag(x) != 0


@public
def isreal(x: Operand) -> Array:
    """Whether each element has no imaginary part."""
    return imag(x) == 0


@public
def isfortran(a: Array) -> bool:
    """Whether the array is column-major with no gaps, and not row-major too."""
    return bool(a.flags.fnc)


@public
def array_equiv(a1: Operand, a2: Operand) -> Array:
    """Whether the arrays broadcast to each other and are then equal. It does not wait."""
    first, second = together("array_equiv", a1, a2)
    try:
        broadcast(first.shape, second.shape)
    except ValueError:
        return as_scalar(filled(first, False, dt.bool_, ()))
    return utility.all(first == second)
