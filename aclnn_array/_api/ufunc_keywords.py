"""`out`, `where` and `dtype` of the elementwise functions, as NumPy's ufuncs have them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aclnn_array._api.array.advanced_indexing import fill_where
from aclnn_array._api.ufuncs import Keywords, as_out
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array
from aclnn_array._core.call import common_device, describe, promotable, with_out
from aclnn_array._core.device import Device, opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import cast
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import broadcast
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.arithmetic import POW
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.views import broadcast_to


def apply_with(op: Op, operands: Sequence[Any], out: Any, keywords: Mapping[str, Any]) -> Array:
    """`op` of the operands, for a call that has an `out` or any keyword."""
    if unknown := keywords.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"{op.name}() got an unexpected keyword argument {min(unknown)!r}")
    target, mask = as_out(out), keywords.get("where", True)
    device = opened(common_device(op.name, (*operands, target, mask)))
    given = [x if isinstance(x, SCALAR_TYPES) else as_operand(x, device) for x in operands]
    if not any(type(x) is Array for x in given):
        given[0] = _as_array_among(given, device)
    if (dtype := dt.optional_dtype(keywords.get("dtype"))) is not None:
        given = _computing_in(op, given, dtype, device)
    if mask is not True:
        return _where_true(op, given, target, as_operand(mask, device))
    return op(*given) if target is None else op.into(target, *_spread_over(given, target))


def _as_array_among(scalars: Sequence[Any], device: Device) -> Array:
    """The first of these scalars as an array, which leaves their common dtype as it is."""
    if all(isinstance(promotable(x), type) for x in scalars):
        return as_operand(scalars, device)[0]
    return as_operand(np.asarray(scalars[0], dt.promote(*map(promotable, scalars))), device)


def _computing_in(op: Op, operands: list[Any], dtype: DType, device: Device) -> list[Any]:
    if describe(op, device, operands, ()).result.dtype == dtype:
        return operands
    operands = [x.item() if isinstance(x, np.generic) else x for x in operands]
    if all(dt.can_cast(x.dtype, dtype, "same_kind") for x in operands if type(x) is Array):
        operands = [cast(x, dtype) if type(x) is Array else x for x in operands]
        if describe(op, device, operands, ()).result.dtype == dtype:
            return operands
    raise TypeError(f"{op.name} of these operands cannot be computed in {dtype}")


def _spread_over(operands: list[Any], target: Array) -> list[Any]:
    """Operands that give the shape of `target`, if they broadcast to it."""
    shape = broadcast(*(x.shape for x in operands if type(x) is Array))
    if shape == target.shape:
        return operands
    return [broadcast_to(x, target.shape) if type(x) is Array else x for x in operands]


def _where_true(op: Op, operands: list[Any], target: Array | None, mask: Array) -> Array:
    if mask.dtype != dt.bool_:
        raise TypeError(f"where must hold booleans, not {mask.dtype}")
    if op is POW and type(operands[1]) is Array and operands[1].dtype.kind == "i":
        operands[1] = WHERE(mask, operands[1], 0)  # A negative one that is left out is no error.
    with np.errstate(all="ignore"):  # Nor may the other elements that are left out warn.
        result = op(*operands)
    if target is None:
        return WHERE(mask, result, result.dtype.type(0))
    call = describe(op, target.device, _spread_over(operands, target), ())
    with_out(call, target._layout, in_place=False)
    fill_where(target, broadcast_to(mask, target.shape), result)
    return target
