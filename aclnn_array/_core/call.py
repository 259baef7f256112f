"""One kind of call to an operation, with its dtypes and shapes settled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.device import Device
from aclnn_array._core.dtypes import DType, Promotable
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.scalar_results import scalar_layout
from aclnn_array._core.shapes import Shape

if TYPE_CHECKING:
    from aclnn_array._core.op import Op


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
        return any(o.dtype != d for o, d in zip(self.operands, self.dtypes, strict=True))

    @property
    def size(self) -> int:
        """The elements of the largest operand or result."""
        return max(layout.size for layout in (*self.operands, *self.results))

    def param(self, name: str) -> Any:
        return self.params[self.op.params.index(name)]

    def moved_to(self, device: Device) -> Call:
        def moved(layout: Layout) -> Layout:
            return layout_of(device, layout.dtype, layout.shape, layout.strides)

        return self._replace(
            device=device,
            operands=tuple(map(moved, self.operands)),
            results=tuple(map(moved, self.results)),
            out=self.out and moved(self.out),
        )


def promotable(operand: Any) -> Promotable:
    """The dtype of an array or NumPy scalar, or the type of a Python scalar."""
    if isinstance(operand, Array):
        return operand.dtype
    if isinstance(operand, np.generic | bool):
        return dt.as_dtype(operand.__class__)
    return int if isinstance(operand, int) else float if isinstance(operand, float) else complex


def common_device(name: str, operands: Sequence[Any]) -> Device | None:
    """The one device of all the arrays among `operands` and in their lists; None without any."""
    arrays = [x for x in operands if type(x) is Array]
    if len(arrays) < len(operands):
        arrays += arrays_within([x for x in operands if isinstance(x, list | tuple)])
    devices = list(dict.fromkeys(x._layout.device for x in arrays))
    if len(devices) > 1:
        raise ValueError(
            f"{name} got arrays on two devices, {devices[0]} and {devices[1]}: "
            "move one with x.to_device(...)"
        )
    return devices[0] if devices else None


def describe(op: Op, device: Device, operands: Sequence[Any], params: Sequence[Any]) -> Call:
    """Validate arrays and scalars as the operands of `op`."""
    given = [Given(getattr(x, "shape", ()), promotable(x)) for x in operands]
    dtypes, results = op.infer(*given, *params)
    scalars = tuple(type(x) is not Array for x in operands)
    layouts = tuple(
        layout_of(device, dtype, ()) if scalar else x._layout
        for x, scalar, dtype in zip(operands, scalars, dtypes, strict=True)
    )
    outputs = tuple(
        layout_of(device, dtype, shape) if shape or op.mutates else scalar_layout(device, dtype)
        for shape, dtype in results
    )
    return Call(op, device, layouts, scalars, dtypes, tuple(params), outputs)


def with_out(call: Call, out: Layout, in_place: bool) -> Call:
    """Validate `out` as the place for the result of `call`."""
    name, result = call.op.name, call.result
    if out.shape != result.shape:
        raise ValueError(f"{name} gives shape {result.shape}, but its output has {out.shape}")
    if not dt.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"{name} gives {result.dtype}, which cannot be stored in {out.dtype} "
            "by 'same_kind' casting"
        )
    require_writable(out)
    return call._replace(out=out, in_place=in_place)


def require_writable(layout: Layout) -> None:
    if layout.overlaps:
        kind = "a broadcast view" if layout.repeats else "sliding windows"
        raise ValueError(f"cannot write to {kind}, whose elements share memory: copy it")
