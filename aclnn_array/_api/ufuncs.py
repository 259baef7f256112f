"""What the elementwise functions share: `out`, the keywords, and the methods of a ufunc."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

import numpy as np

from aclnn_array._api.array.basic_indexing import fill_where
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, arrays_within, as_scalar
from aclnn_array._core.call import common_device, describe, promotable
from aclnn_array._core.device import Device, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.errors import KernelRefusedError, UnsupportedFormError
from aclnn_array._core.movement import as_array, assign, cast
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, broadcast
from aclnn_array._core.tracing import tracers
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.arithmetic import POW
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.order import as_order, axes_in, is_column_major, laid_out
from aclnn_array._ops.views import broadcast_to

#: Where a result goes, by "same_kind" casting. It may be an operand.
Out: TypeAlias = Array | tuple[Array] | None


class Keywords(TypedDict, total=False):
    """What every elementwise function takes beside `out`."""

    #: Which elements to compute. The others stay as they are in `out`, or are 0 without one.
    where: Operand
    #: The dtype to compute in.
    dtype: DTypeLike | None
    #: NumPy's rule for converting the operands and storing in `out`: by default "same_kind".
    casting: str
    #: How a new result lies in memory. "K", the default, gives row-major.
    order: str | None
    #: Means nothing, since our arrays have no subclasses.
    subok: bool


def as_out(out: Any) -> Array | None:
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if target is not None and type(target) is not Array:
        raise TypeError(f"out must be an aclnn_array array, not {type(target).__name__}")
    return target


def as_array_for(out: Out, x: Operand) -> Array:
    """The operand of a unary function as an array: host data goes where `out` is."""
    if out is None and type(x) is Array:
        return x
    target = as_out(out)
    return as_array(x) if target is None else as_operand(x, target.device)


def require_cast(name: str, source: DType, target: DType, casting: Any) -> None:
    if not dt.can_cast(source, target, casting):
        raise TypeError(f"{name} cannot cast {source} to {target} by the rule {casting!r}")


def stored(result: Array, out: Out, casting: str = "same_kind") -> Array:
    """`result`, or `out` with a copy of it."""
    target = as_out(out)
    if target is None:
        return result
    if target.shape != result.shape:
        raise ValueError(f"the result has shape {result.shape}, but out has {target.shape}")
    if not dt.can_cast(result.dtype, target.dtype, casting):
        raise TypeError(f"{result.dtype} cannot be stored in {target.dtype} by {casting!r} casting")
    assign(target, convertible(result, target.dtype))
    return target


def as_mask(where: Any, device: Device) -> Array:
    """The keyword `where`. As in NumPy, only a list or a number may hold other than booleans."""
    is_data = isinstance(where, int | list | tuple) and not arrays_within(where)
    mask = as_operand(np.asarray(where, bool) if is_data else where, device)
    if mask.dtype != dt.bool_:
        raise TypeError(f"where must hold booleans, not {mask.dtype}")
    return mask


def in_order(result: Array, order: Any, operands: Sequence[Any]) -> Array:
    """A new result, laid out as the keyword `order` asks."""
    letter = as_order(order, "K")
    if letter == "A":
        layouts = [x._layout for x in operands if type(x) is Array]
        letter = "F" if all(map(is_column_major, layouts)) else "C"
    return result if letter == "K" else laid_out(result, axes_in(letter, result._layout))


def delivered(result: Array, out: Any, keywords: Mapping[str, Any], *operands: Any) -> Array:
    """An elementwise result that is already computed, as `out` and the keywords ask for it."""
    target, mask = as_out(out), keywords.get("where", True)
    mask = None if mask is True else as_mask(mask, result.device)
    if target is None:
        result = result if mask is None else WHERE(mask, result, result.dtype.type(0))
        return as_scalar(in_order(result, keywords.get("order"), operands))
    common_device("out", (result, target))
    result, casting = broadcast_to(result, target.shape), keywords.get("casting", "same_kind")
    if mask is None:
        return stored(result, target, casting)
    require_cast("out", result.dtype, target.dtype, casting)
    fill_where(target, broadcast_to(mask, target.shape), convertible(result, target.dtype))
    return target


def require_keywords(name: str, keywords: Mapping[str, Any]) -> None:
    if "signature" in keywords:
        raise UnsupportedFormError(f"{name} takes dtype=, but not signature=")
    if unknown := keywords.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")


def apply(op: Op, out: Out, keywords: Mapping[str, Any], *operands: Any) -> Array:
    """The body of an elementwise function."""
    if out is None and not keywords:
        # As in the operators, a cached plan is tried first, which saves the costliest call.
        x, y = operands[0], operands[-1]
        if not tracers:
            try:
                if type(x) is not Array:  # As for a NumPy scalar times an array.
                    is_pair = type(y) is Array and len(operands) == 2
                    if is_pair and (plan := op._plans.get((type(x), y._layout))):
                        return plan(x, y)  # type: ignore[no-any-return]
                elif len(operands) == 1:
                    if plan := op._plans.get((x._layout,)):
                        return plan(x)  # type: ignore[no-any-return]
                elif len(operands) == 2:
                    other = y._layout if type(y) is Array else type(y)
                    if plan := op._plans.get((x._layout, other)):
                        return plan(x, y)  # type: ignore[no-any-return]
            except KernelRefusedError:
                pass  # The full path finds the next route.
        return op(*operands)
    first = operands[0]
    if type(out) is Array and not keywords and type(first) is Array and first.shape == out.shape:
        return op.into(out, *operands)
    return _apply_with(op, operands, out, keywords)


def _apply_with(op: Op, operands: Sequence[Any], out: Any, keywords: Mapping[str, Any]) -> Array:
    """`op` of the operands, for a call that has an `out` or any keyword."""
    require_keywords(op.name, keywords)
    target, mask = as_out(out), keywords.get("where", True)
    device = opened(common_device(op.name, (*operands, target, mask)))
    given = [x if isinstance(x, SCALAR_TYPES) else as_operand(x, device) for x in operands]
    if not any(type(x) is Array for x in given):
        given[0] = _as_array_among(given, device)
    casting = keywords.get("casting", "same_kind")
    if (dtype := dt.optional_dtype(keywords.get("dtype"))) is not None:
        given = _computing_in(op, given, dtype, device, casting)
    if casting != "same_kind":
        for x, taken_in in zip(given, describe(op, device, given, ()).dtypes, strict=True):
            require_cast(op.name, getattr(x, "dtype", taken_in), taken_in, casting)
    if mask is not True:
        return delivered(_where_true(op, given, as_mask(mask, device)), out, keywords, *given)
    if target is None or casting != "same_kind":
        return delivered(op(*given), out, keywords, *given)
    return op.into(target, *_spread_over(given, target))


def _as_array_among(scalars: Sequence[Any], device: Device) -> Array:
    """The first of these scalars as an array, which leaves their common dtype as it is."""
    if all(isinstance(promotable(x), type) for x in scalars):
        return as_operand(scalars, device)[0]
    return as_operand(np.asarray(scalars[0], dt.promote(*map(promotable, scalars))), device)


def _computing_in(
    op: Op, operands: list[Any], dtype: DType, device: Device, rule: Any
) -> list[Any]:
    if describe(op, device, operands, ()).result.dtype == dtype:
        return operands
    operands = [x.item() if isinstance(x, np.generic) else x for x in operands]
    if rule == "unsafe":
        operands = [as_operand(x, device) for x in operands]
    if all(dt.can_cast(x.dtype, dtype, rule) for x in operands if type(x) is Array):
        operands = [cast(convertible(x, dtype), dtype) if type(x) is Array else x for x in operands]
        if describe(op, device, operands, ()).result.dtype == dtype:
            return operands
    raise TypeError(f"{op.name} of these operands cannot be computed in {dtype}")


def _spread_over(operands: list[Any], target: Array) -> list[Any]:
    """Operands that give the shape of `target`, if they broadcast to it."""
    shape = broadcast(*(x.shape for x in operands if type(x) is Array))
    if shape == target.shape:
        return operands
    return [broadcast_to(x, target.shape) if type(x) is Array else x for x in operands]


def _where_true(op: Op, operands: list[Any], mask: Array) -> Array:
    """`op` of the operands, where those outside the mask cause no error or warning."""
    if op is POW and type(operands[1]) is Array and operands[1].dtype.kind == "i":
        operands[1] = WHERE(mask, operands[1], 0)
    with np.errstate(all="ignore"):
        return op(*operands)


class Ufunc(Protocol):
    """A function of two arrays that has the methods of a NumPy ufunc."""

    def __call__(
        self, x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
    ) -> Array: ...

    def at(self, x: Array, key: Any, values: Operand, /) -> None:
        """Combine `values` into `x[key]`. An index that is repeated counts each time."""

    def reduce(
        self,
        x: Operand,
        /,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Array:
        """All the elements along `axis`, combined."""

    def accumulate(
        self, x: Operand, /, axis: int = 0, dtype: DTypeLike | None = None, out: Out = None
    ) -> Array:
        """Each element along `axis`, combined with those before it."""

    def reduceat(
        self,
        x: Operand,
        /,
        indices: Operand,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Out = None,
    ) -> Array:
        """The elements from each index up to the next, combined. Indices on a device are read."""

    def outer(
        self, x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
    ) -> Array:
        """Each element of `x1` combined with each of `x2`."""


def with_methods(function: Any) -> Ufunc:
    """Declare that a function is in the table of `ufunc_methods.py`, which gives it its methods."""
    declared: Ufunc = function
    return declared
