"""aclnnDivMod, aclnnInplaceDivMod, aclnnTrace, aclnnIsPosInf and aclnnEqual."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import accumulator, host_scalar, promotable
from aclnn_array.backend.movement import cast, dense, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, of_kind
from aclnn_array.backend.shapes import merge_axes
from aclnn_array_ascend._kernel import Aclnn, Objection
from aclnn_array_ascend._launch import Tensor
from aclnn_array_ascend._routes.elementwise import in_int64
from aclnn_array_ascend._routes.rows import (
    as_they_are,
    broadcast_together,
    elementwise,
    only,
    saturating_floats,
)

RoundingMode = Literal["trunc", "floor"] | None
# In the order of aclnnDivMod's numbers for them.
MODES: tuple[RoundingMode, ...] = (None, "trunc", "floor")


def _is_hazard(divisor: Any) -> Any:
    """A zero divisor faults the AI CPU, and the smallest integer over -1 overflows."""
    return (divisor == 0) | (divisor == -1)


def _without_hazards(x1: NDArray[Any], x2: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    return x1, np.where(_is_hazard(x2), np.ones_like(x2), x2)


SAFE_DIV = ops.DIV.restricted("div by integers other than 0 and -1", _without_hazards)


def _guarded_div(x1: Any, x2: Any, mode: RoundingMode) -> Array:
    # For both hazards the answer is the product: 0, or the negation, which wraps.
    if type(x2) is not Array:
        return x1 * x2 if _is_hazard(x2) else SAFE_DIV(x1, x2, mode)
    hazard = _is_hazard(x2) if x2.dtype.kind == "i" else x2 == 0
    return SAFE_DIV(x1, where(hazard, 1, x2), mode) * where(hazard, x2, 1)


def _safe_div_in_int64(x1: Any, x2: Any, mode: RoundingMode) -> Array:
    dtype = dt.promote(*map(promotable, (x1, x2)))
    wide = (cast(x, dt.int64) if type(x) is Array else int(host_scalar(x, dtype)) for x in (x1, x2))
    return cast(SAFE_DIV(*wide, mode), dtype)


def _is_narrow_floor_division(call: Call) -> bool:
    return call.dtype.itemsize < 8 and call.param("mode") == "floor"


def _in_mode(mode: RoundingMode) -> Objection:
    def objection(call: Call) -> Refusal | None:
        if call.param("mode") != mode:
            return NOT_APPLICABLE
        if mode and dt.is_half(call.dtype):
            return "aclnnDivMod rounds a 16-bit quotient twice"
        if mode == "trunc" and call.dtype == dt.int32:
            return "aclnnDivMod may truncate int32 by way of float32"  # Trap 3
        if mode == "floor" and call.dtype == dt.int32:
            return "aclnn divides int32 by way of float32"  # Trap 18
        return None

    return objection


def _div_mod(mode: RoundingMode, kinds: str) -> Aclnn:
    number = MODES.index(mode)
    return elementwise(
        "DivMod",
        _in_mode(mode),
        only(kinds),
        before_out=lambda call: [number],
        row=f"mode={number}",
    )


def _in_place_div_mod(mode: RoundingMode) -> Aclnn:
    number = MODES.index(mode)
    return Aclnn(
        "InplaceDivMod",
        lambda call: [*broadcast_together(call)[:2], number],
        lambda call: None if call.in_place else NOT_APPLICABLE,
        _in_mode(mode),
        only("f"),
        row=f"mode={number}",
        writes_out=True,
    )


def _not_a_plain_trace(call: Call) -> Refusal | None:
    if call.operands[0].ndim != 2:
        return "aclnnTrace takes one matrix, not a batch"
    return None if call.result.dtype == accumulator(call.dtype) else NOT_APPLICABLE


def _trace_arguments(call: Call) -> list[Any]:
    # The trace of uint8 comes as int64, whose bits are those of the uint64 that we want.
    total = dt.int64 if call.dtype.kind in "biu" else call.dtype
    return [as_they_are(call)[0], Tensor(1, total, (), ())]


def _equal_arguments(call: Call) -> list[Any]:
    x1, x2 = call.operands
    shape, strides = merge_axes(x1.shape, x1.strides, x2.strides)
    operands = (Tensor(i, x1.dtype, shape or (1,), strides[i] or (1,)) for i in (0, 1))
    return [*operands, Tensor(2, dt.bool_, (1,), (1,))]


def _is_plain_equality(call: Call) -> bool:
    nans_matter = call.param("equal_nan") and dt.kind(call.dtype) in "fc"
    return call.dtypes[0] == call.dtypes[1] and not nans_matter


def _may_time_out(call: Call) -> bool:
    """aclnnEqual can time out when its last two axes are tiny, unless they are its only ones."""
    return len(_equal_arguments(call)[0].shape) > 2


def _equal_as_reals(x1: Array, x2: Array, equal_nan: bool) -> Array:
    return ops.ARRAY_EQUAL(*(reinterpret(x, dt.real_part(x.dtype)) for x in (x1, x2)), False)


TABLE: Table = {
    ops.DIV: [
        *map(_in_place_div_mod, MODES),
        # Not complex: it gives NaN for a zero divisor, which the route of `divide` corrects.
        *(_div_mod(mode, "f") for mode in MODES),
        in_int64(ops.DIV),
        Composition(_guarded_div, of_kind("iu"), takes_scalars=True),
    ],
    SAFE_DIV: [
        _div_mod("trunc", "iu"),
        _div_mod("floor", "iu"),
        elementwise("FloorDivide", _in_mode("floor"), only("iu")),
        Composition(_safe_div_in_int64, _is_narrow_floor_division, takes_scalars=True),
    ],
    ops.TRACE: [Aclnn("Trace", _trace_arguments, _not_a_plain_trace)],
    ops.ISPOSINF: [elementwise("IsPosInf", only("f"), saturating_floats)],
    ops.ISNEGINF: [elementwise("IsNegInf", only("f"), saturating_floats)],
    ops.ARRAY_EQUAL: [
        Aclnn(
            "Equal",
            _equal_arguments,
            lambda call: (
                None if _is_plain_equality(call) and not _may_time_out(call) else NOT_APPLICABLE
            ),
        ),
        Composition(
            _equal_as_reals, lambda call: _is_plain_equality(call) and call.dtype.kind == "c"
        ),
        Composition(
            lambda x1, x2, equal_nan: ops.ARRAY_EQUAL(dense(x1), dense(x2), equal_nan),
            lambda call: _is_plain_equality(call) and _may_time_out(call),
        ),
    ],
}
