"""What the elementwise functions share: `out`, the keywords, and the methods of a ufunc."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

import numpy as np

from aclnn_array._api.array.basic_indexing import fill_where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand
from aclnn_array._core.call import common_device, describe, promotable, with_out
from aclnn_array._core.device import Device, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import as_array, assign, cast
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, broadcast
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.arithmetic import POW
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.views import broadcast_to

#: Where a result goes, by "same_kind" casting. It may be an operand.
Out: TypeAlias = Array | tuple[Array] | None


class Keywords(TypedDict, total=False):
    """What every elementwise function takes beside `out`."""

    #: Which elements to compute. The others stay as they are in `out`, or are 0 without one.
    where: Operand
    #: The dtype to compute in.
    dtype: DTypeLike | None


def as_out(out: Any) -> Array | None:
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if target is not None and type(target) is not Array:
        raise TypeError(f"out must be an aclnn_array array, not {type(target).__name__}")
    return target


def as_array_for(out: Out, x: Operand) -> Array:
    """The operand of a unary function as an array: host data goes where `out` is."""
    target = as_out(out)
    return as_array(x) if target is None else as_operand(x, target.device)


def stored(result: Array, out: Out) -> Array:
    """`result`, or `out` with a copy of it."""
    target = as_out(out)
    if target is None:
        return result
    if target.shape != result.shape:
        raise ValueError(f"the result has shape {result.shape}, but out has {target.shape}")
    if not dt.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{result.dtype} cannot be stored in {target.dtype} by 'same_kind' casting")
    assign(target, result)
    return target


def apply(op: Op, out: Out, keywords: Mapping[str, Any], *operands: Any) -> Array:
    """The body of an elementwise function."""
    if out is None and not keywords:
        return op(*operands)
    first = operands[0]
    if type(out) is Array and not keywords and type(first) is Array and first.shape == out.shape:
        return op.into(out, *operands)
    return _apply_with(op, operands, out, keywords)


def _apply_with(op: Op, operands: Sequence[Any], out: Any, keywords: Mapping[str, Any]) -> Array:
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


class Ufunc(Protocol):
    """A function of two arrays that has the methods of a NumPy ufunc."""

    def __call__(
        self, x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
    ) -> Array: ...

    def at(self, x: Array, key: Any, values: Operand, /) -> None:
        """Combine `values` into `x[key]`. An index that is repeated counts each time."""

    def reduce(self, x: Operand, /, axis: Axes = 0, *, keepdims: bool = False) -> Array:
        """All the elements along `axis`, combined."""

    def accumulate(self, x: Operand, /, axis: int = 0) -> Array:
        """Each element along `axis`, combined with those before it."""

    def outer(self, x1: Operand, x2: Operand, /) -> Array:
        """Each element of `x1` combined with each of `x2`."""


def with_methods(function: Any) -> Ufunc:
    """Declare that a function is in the table of `ufunc_methods.py`, which gives it its methods."""
    declared: Ufunc = function
    return declared
