"""What rows of the route table are made from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Call, Composition, Layout
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.movement import bits, cast, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Op, Refusal
from aclnn_array.backend.runtime import switch
from aclnn_array.backend.shapes import broadcast_strides, merge_axes
from aclnn_array_ascend._abi import MAX_RANK
from aclnn_array_ascend._kernel import WIDE_UNSIGNED, Aclnn, Objection, backend_of
from aclnn_array_ascend._launch import Tensor

_new = tuple.__new__


def layouts_of(call: Call) -> list[Layout]:
    """The layouts of the arrays that a launch gets: the operands, then what it writes."""
    written = () if call.op.mutates else (call.out,) if call.out else call.results
    return [*call.operands, *written]


def as_they_are(call: Call) -> list[Tensor]:
    """Every array with its own shape and strides. 0-d becomes [1], as some operators need."""
    tensors: list[Tensor] = []
    for x in layouts_of(call):
        strides = forward_strides(x) or (1,)
        tensors.append(_new(Tensor, (len(tensors), x.dtype, x.shape or (1,), strides, 0)))
    return tensors


def forward_strides(x: Layout) -> tuple[int, ...]:
    """Even a forward layout may have a negative stride, on an axis of length 1."""
    for step in x.strides:
        if step < 0:
            return tuple(map(abs, x.strides))
    return x.strides


def broadcast_together(call: Call) -> list[Tensor]:
    """The arrays of an elementwise call, with axes merged if there are too many."""
    if call.results[0].ndim <= MAX_RANK:
        return as_they_are(call)
    shape, layouts = call.result.shape, layouts_of(call)
    shape, strides = merge_axes(
        shape, *(broadcast_strides(x.shape, x.strides, shape) for x in layouts)
    )
    return [
        Tensor(position, x.dtype, shape or (1,), steps or (1,))
        for position, (x, steps) in enumerate(zip(layouts, strides, strict=True))
    ]


def elementwise(
    operator: str,
    *unless: Objection,
    before_out: Callable[[Call], Sequence[Any]] | None = None,
    row: str = "",
) -> Aclnn:
    """An operator that takes the operands, perhaps some more arguments, and `out`."""

    def arguments(call: Call) -> list[Any]:
        described: list[Any] = broadcast_together(call)
        if before_out:
            described[-1:-1] = before_out(call)
        return described

    return Aclnn(operator, arguments, _mixed_dtypes, *unless, row=row, writes_out=True)


def _mixed_dtypes(call: Call) -> Refusal | None:
    """aclnn promotes as PyTorch does (trap 5), so it gets operands of one dtype."""
    return NOT_APPLICABLE if len(set(call.dtypes[call.op.main_operand :])) > 1 else None


def only(kinds: str) -> Objection:
    return lambda call: None if dt.kind(call.dtype) in kinds else NOT_APPLICABLE


def only_dtypes(*dtypes: DType) -> Objection:
    return lambda call: None if call.dtype in dtypes else NOT_APPLICABLE


def half_floats(call: Call) -> Refusal | None:
    """Leaves 16-bit floats to the route that computes in float32 and rounds once."""
    return NOT_APPLICABLE if dt.is_half(call.dtype) else None


def saturating_floats(call: Call) -> Refusal | None:
    """For operators that must keep an infinity or NaN, which the bits can do on any chip."""
    return NOT_APPLICABLE if backend_of(call).saturates and dt.kind(call.dtype) in "fc" else None


def may_drop_nan(call: Call) -> str | None:
    """For extremes. The A2's float32 should keep a NaN, but only its check can tell."""
    if dt.kind(call.dtype) != "f":
        return None
    is_checked = switch("ACLNN_ARRAY_VERIFY", default=True) and not backend_of(call).saturates
    if call.dtype == dt.float32 and is_checked:
        return None
    return "aclnn does not promise to keep a NaN when it looks for an extreme"


def inaccurate_in_float32(reason: str) -> Objection:
    return lambda call: reason if call.dtype == dt.float32 else None


def in_float32(call: Call) -> bool:
    return call.dtype == dt.float32


def in_wide_floats(call: Call) -> bool:
    """Formulas that round twice are accurate enough only for these."""
    return call.dtype in (dt.float32, dt.float64)


def in_float64(op: Op, applies: Callable[[Call], bool] = in_float32) -> Composition:
    """float32 on the AI CPU, for when the AI Core's kernel cannot be used."""
    return Composition(
        lambda *operands: cast(op(*(cast(x, dt.float64) for x in operands)), dt.float32), applies
    )


def as_signed(op: Op) -> Composition:
    """uint16, uint32 and uint64 as signed integers, for operations that do not see the sign."""

    def function(*args: Any) -> Array:
        count = len(args) - len(op.params)
        params = [dt.signed(p) if p in WIDE_UNSIGNED else p for p in args[count:]]
        result = op(*map(bits, args[:count]), *params)
        return result if result.dtype == dt.bool_ else reinterpret(result, args[0].dtype)

    return Composition(function, lambda call: all(d in WIDE_UNSIGNED for d in call.dtypes))
