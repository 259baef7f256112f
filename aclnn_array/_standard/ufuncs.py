"""Defines elementwise operations that promote as a NumPy ufunc does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack, cast

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call, Given, Signature
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import ASSIGN, as_array, assign, empty_as
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes, broadcast
from aclnn_array._core.transfer import as_operand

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
    from aclnn_array._extensions.ufunc_keywords import apply_with

    return apply_with(op, operands, out, keywords)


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


def _run_method(method: str, /, *args: Any, **keywords: Any) -> Any:
    from aclnn_array._extensions import ufunc_methods

    return getattr(ufunc_methods, method)(*args, **keywords)


def with_methods(function: Callable[..., Array]) -> Ufunc:
    """Give a function the methods of `Ufunc`. It stays a plain function, which is quick to call."""
    for method in ("at", "reduce", "accumulate", "outer"):
        setattr(function, method, partial(_run_method, method, function))
    return cast(Ufunc, function)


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
    *,
    widens: bool = True,
    guard: Callable[[Call, Plan], Plan] | None = None,
) -> Op:
    def infer(*operands: Given) -> Signature:
        return like_ufunc(name, ufunc, *operands)

    return Op(name, infer, elementwise=True, widens=widens, guard=guard)


def dtype_keeping_op(name: str) -> Op:
    """An operation on one array of any dtype, which its result has too."""
    return Op(name, lambda x: elementwise_signature((x,), x.dtype, x.dtype), elementwise=True)


def in_wide_floats(call: Call) -> bool:
    """Whether a call works in float32 or float64. Formulas that round twice are only for these."""
    return call.dtype in (dt.float32, dt.float64)


def of_kind(kinds: str) -> Callable[[Call], bool]:
    """Whether a call works in a dtype of one of these kinds: b, i, u, f or c."""
    return lambda call: dt.kind(call.dtype) in kinds


def filled(x: Array, value: Any, dtype: DType, shape: tuple[int, ...] | None = None) -> Array:
    """An array of one value on the device of `x`, by default of its shape."""
    return ASSIGN(empty_as(x, shape, dtype), value)
