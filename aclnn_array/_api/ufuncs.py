"""What the elementwise functions share: `out`, the keywords, and the methods of a ufunc."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack, cast

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, assign
from aclnn_array._core.op import Op
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes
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
    from aclnn_array._api.ufunc_keywords import apply_with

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


@public(module="_pickles")
def run_ufunc_method(method: str, /, *args: Any, **keywords: Any) -> Any:
    from aclnn_array._api.numpy import ufunc_methods

    return getattr(ufunc_methods, method)(*args, **keywords)


def with_methods(function: Callable[..., Array]) -> Ufunc:
    """Give a function the methods of `Ufunc`. It stays a plain function, which is quick to call."""
    for method in ("at", "reduce", "accumulate", "outer"):
        setattr(function, method, partial(run_ufunc_method, method, function))
    return cast(Ufunc, function)
