"""One kind of call to an operation, with its dtypes and shapes settled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.device import Device
from aclnn_array._core.dtypes import DType, Promotable
from aclnn_array._core.layout import Layout, LayoutKind, SizeWasRead, layout_of, without_sizes
from aclnn_array._core.scalar_results import scalar_layout
from aclnn_array._core.shapes import Shape

if TYPE_CHECKING:
    from aclnn_array._core.op import Op

_dtype_of, _size_of = attrgetter("dtype"), attrgetter("size")
_new = tuple.__new__
_SEQUENCES = (list, tuple)


class Given(NamedTuple):
    """An operand as an operation's `infer` sees it."""

    shape: Shape
    #: `int`, `float` or `complex` for a Python scalar, which only elementwise operations get.
    dtype: Any


class Signature(NamedTuple):
    """What `infer` decides: the dtype that each operand is taken in, and what comes out."""

    dtypes: tuple[DType, ...]
    results: tuple[tuple[Shape, DType], ...]


class Call(NamedTuple):
    """What a route is chosen for. It holds no data, so one choice serves many calls."""

    op: Op
    device: Device
    #: A scalar appears as a 0-d layout of the dtype that it is taken in.
    operands: tuple[Layout, ...]
    #: Which operands are Python or NumPy scalars.
    scalars: tuple[bool, ...]
    #: The dtype that each operand is taken in.
    dtypes: tuple[DType, ...]
    params: tuple[Any, ...]
    #: Row-major layouts. If `op.sized_by_data`, the largest that they can be.
    results: tuple[Layout, ...]
    #: Where the result goes. It overlaps no operand, unless it is that very view.
    out: Layout | None = None
    #: Whether `out` is the first operand.
    in_place: bool = False

    @property
    def dtype(self) -> DType:
        """The dtype that the work is done in."""
        return self.dtypes[self.op.main_operand]

    @property
    def result(self) -> Layout:
        return self.results[0]

    @property
    def needs_cast(self) -> bool:
        return tuple(map(_dtype_of, self.operands)) != self.dtypes

    @property
    def size(self) -> int:
        """The elements of the largest operand or result."""
        return max(map(_size_of, self.operands + self.results))  # type: ignore[no-any-return]

    def param(self, name: str) -> Any:
        return self.params[self.op.params.index(name)]

    def moved_to(self, device: Device) -> Call:
        return self._mapped(lambda x: layout_of(device, x.dtype, x.shape, x.strides), device)

    def _mapped(self, change: Callable[[Layout], Layout], device: Device) -> Call:
        op, _, operands, scalars, dtypes, params, results, out, in_place = self
        operands, results = tuple(map(change, operands)), tuple(map(change, results))
        out = out and change(out)
        return _new(Call, (op, device, operands, scalars, dtypes, params, results, out, in_place))


def answers_alike(question: Callable[[Call], object], call: Call, answer: object) -> bool:
    """Whether `question` gives `answer` without reading any size of `call`."""
    reads = LayoutKind.reads
    try:
        alike = question(call._mapped(without_sizes, call.device)) == answer
    except (SizeWasRead, Exception):  # Any real fault has been raised for `call` itself.
        return False
    return alike and LayoutKind.reads == reads


def promotable(operand: Any) -> Promotable:
    """The dtype of an array or NumPy scalar, or the type of a Python scalar."""
    if isinstance(operand, Array):
        return operand.dtype
    if isinstance(operand, np.generic | bool):
        return dt.as_dtype(operand.__class__)
    return int if isinstance(operand, int) else float if isinstance(operand, float) else complex


def common_device(name: str, operands: Sequence[Any]) -> Device | None:
    """The one device of all the arrays among `operands` and in their lists; None without any."""
    device, nested = None, []
    for x in operands:
        if type(x) is not Array:
            if isinstance(x, _SEQUENCES):
                nested += arrays_within(x)
        elif device is None:
            device = x._layout.device
        elif x._layout.device is not device:
            raise ValueError(
                f"{name} got arrays on two devices, {device} and {x._layout.device}: "
                "move one with x.to_device(...)"
            )
    if nested:
        return common_device(name, [x for x in operands if type(x) is Array] + nested)
    return device


def describe(op: Op, device: Device, operands: Sequence[Any], params: Sequence[Any]) -> Call:
    """Validate arrays and scalars as the operands of `op`."""
    dtypes, results = op.infer(*map(_as_given, operands), *params)
    scalars = tuple(type(x) is not Array for x in operands)
    layouts = tuple(
        layout_of(device, dtype, ()) if scalar else x._layout
        for x, scalar, dtype in zip(operands, scalars, dtypes, strict=True)
    )
    outputs = tuple(
        layout_of(device, dtype, shape) if shape or op.mutates else scalar_layout(device, dtype)
        for shape, dtype in results
    )
    return Call(op, device, layouts, scalars, tuple(dtypes), tuple(params), outputs)


def resized(like: Call, operands: Sequence[Any]) -> Call | None:
    """`describe`, for operands that differ from those of `like` only in sizes.

    None if the dtypes or ranks do not come out as in `like`.
    """
    op, device, layouts, scalars, dtypes, params, results, _, _ = like
    changed: list[Layout] = []
    whole, alike = None, op.elementwise and len(results) == 1
    for x in operands:
        if type(x) is not Array:
            changed.append(layouts[len(changed)])
            continue
        layout = x._layout
        changed.append(layout)
        if whole is None:
            whole = layout if layout.ndim else None
        elif layout.shape != whole.shape and layout.ndim:
            alike = False
    if alike:  # Nothing is left to broadcast.
        if whole is not None:
            dtype = results[0].dtype
            serves = whole.dtype is dtype and whole.strides == (1,)
            results = (whole if serves else layout_of(device, dtype, whole.shape),)
    else:
        taken_in, inferred = op._infer(*map(_as_given, operands), *params)
        if taken_in != dtypes or len(inferred) != len(results):
            return None
        made: list[Layout] = []
        for shape, dtype in inferred:
            old = results[len(made)]
            if dtype != old.dtype or len(shape) != old.ndim:
                return None
            made.append(layout_of(device, dtype, shape) if shape else old)
        results = tuple(made)
    return _new(Call, (op, device, tuple(changed), scalars, dtypes, params, results, None, False))


def _as_given(x: Any) -> Given:
    if type(x) is Array:
        return _new(Given, (x._layout.shape, x._layout.dtype))
    return Given(getattr(x, "shape", ()), promotable(x))


def with_out(call: Call, out: Layout, in_place: bool) -> Call:
    """Validate `out` as the place for the result of `call`."""
    name, result = call.op.name, call.result
    if out.shape != result.shape:
        raise ValueError(f"{name} gives shape {result.shape}, but its output has {out.shape}")
    if result.dtype is not out.dtype and not dt.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"{name} gives {result.dtype}, which cannot be stored in {out.dtype} "
            "by 'same_kind' casting"
        )
    require_writable(out)
    return _new(Call, (*call[:-2], out, in_place))


def require_writable(layout: Layout) -> None:
    if layout.overlaps:
        kind = "a broadcast view" if layout.repeats else "sliding windows"
        raise ValueError(f"cannot write to {kind}, whose elements share memory: copy it")
