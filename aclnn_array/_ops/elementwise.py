"""Defines elementwise operations that promote as a NumPy ufunc does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import ASSIGN, empty_as
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.shapes import broadcast

# One of NumPy's type codes for each kind of dtype.
_KIND_OF_LOOP = {"?": "b", "i": "i", "I": "u", "d": "f", "D": "c"}


def elementwise_signature(operands: tuple[Given, ...], *dtypes: DType) -> Signature:
    """Broadcasts the operands. `dtypes` has one for each of them, then the result's."""
    return Signature(dtypes[:-1], ((broadcast(*(x.shape for x in operands)), dtypes[-1]),))


def like_ufunc(name: str, ufunc: np.ufunc, *operands: Given) -> Signature:
    common = dt.promote(*(x.dtype for x in operands))
    dtypes = [common if isinstance(x.dtype, type) else x.dtype for x in operands]
    return elementwise_signature(operands, *dt.ufunc_loop(name, ufunc, dtypes))


def ufunc_op(
    name: str,
    ufunc: np.ufunc,
    cost: Cost,
    *,
    widens: bool = True,
    value_check: Callable[[Call, Plan], Plan] | None = None,
) -> Op:
    """The operation that `ufunc` defines, with the dtypes that NumPy has loops for."""
    loops = {loop[0] for loop in ufunc.types}
    return Op(
        name,
        partial(like_ufunc, name, ufunc),
        kind=Kind.ELEMENTWISE,
        dtypes="".join([kind for code, kind in _KIND_OF_LOOP.items() if code in loops]),
        cost=cost,
        ufunc=ufunc,
        widens=widens,
        value_check=value_check,
    )


def dtype_keeping_op(name: str) -> Op:
    """An operation on one array of any dtype, which its result has too."""
    return Op(name, lambda x: elementwise_signature((x,), x.dtype, x.dtype), kind=Kind.ELEMENTWISE)


def of_kind(kinds: str) -> Callable[[Call], bool]:
    """Whether a call works in a dtype of one of these kinds: b, i, u, f or c."""
    return lambda call: dt.kind(call.dtype) in kinds


def filled(x: Array, value: Any, dtype: DType, shape: tuple[int, ...] | None = None) -> Array:
    """An array of one value on the device of `x`, by default of its shape."""
    return ASSIGN(empty_as(x, shape, dtype), value)


def is_inexact(x: Array) -> bool:
    return dt.kind(x.dtype) in "fc"
