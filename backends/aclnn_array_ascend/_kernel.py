"""An aclnn operator as a kernel: when it is right, and how its arguments are described."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from aclnn_array import PerformanceWarning
from aclnn_array.backend import Call, Kernel, Layout, Plan, Trust, layout_of
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal
from aclnn_array.backend.runtime import warn
from aclnn_array.backend.shapes import broadcast_strides, merge_axes
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend import _facts as facts
from aclnn_array_ascend._launch import Lane, Launch, Tensor, TensorList, tensors_among
from aclnn_array_ascend._launcher import launcher
from aclnn_array_ascend._own.runtime import UNTUNED
from aclnn_array_ascend._units import is_dense, moves_to_ai_cpu

if TYPE_CHECKING:
    from aclnn_array_ascend._backend import AscendBackend

# The operator's first-phase arguments for a call, in its own order.
Arguments: TypeAlias = Callable[[Call], Sequence[Any]]
# Gives the reason why an operator must not take a call, or None if it has none.
Objection: TypeAlias = Callable[[Call], Refusal | None]

WIDE_UNSIGNED = (dt.uint16, dt.uint32, dt.uint64)
_DOUBLES = frozenset((dt.float64, dt.complex128))
_SLOW_WORK_ELEMENTS = 1 << 16
# No descriptor has more axes than this beyond those of the call's arrays.
_ADDED_AXES = 3
_is_forward, _rank_of, _array_of = map(attrgetter, ("forward", "ndim", "array"))


def backend_of(call: Call) -> AscendBackend:
    return call.device._backend  # type: ignore[return-value]


def first_objection(objections: Sequence[Objection], call: Call) -> Refusal | None:
    for objection in objections:
        if (reason := objection(call)) is not None:
            return reason
    return None


@cache
def _holds(name: str, narrow: DType) -> bool:
    """Whether every value of `narrow` is one of the dtype of this name."""
    wide = dt.as_dtype(name)
    if narrow.kind in "iu" and dt.kind(wide) in "fc" and narrow.itemsize == 8:
        return False
    return dt.can_cast(narrow, wide, "safe")


def _scratch(call: Call, arguments: Sequence[Any]) -> list[Layout]:
    kinds = [*map(type, arguments)]
    if kinds.count(Tensor) <= len(call.operands) + len(call.results) and TensorList not in kinds:
        return []
    tensors = tensors_among(arguments)
    unwanted = sorted(tensors, key=_array_of)[len(call.operands) : -len(call.results)]
    return [layout_of(call.device, tensor.dtype, tensor.shape) for tensor in unwanted]


def _written(call: Call, arguments: Sequence[Any]) -> list[Tensor]:
    """The outputs that may be strided: the others are new arrays."""
    if call.out is None and not call.op.mutates:
        return []
    tensors = sorted(tensors_among(arguments), key=_array_of)
    # An in-place operator is not given `out` a second time.
    return [tensors[0 if call.op.mutates or len(tensors) == len(call.operands) else -1]]


def _along_output(arguments: Sequence[Any], out: Tensor) -> list[Any]:
    """Elementwise arguments with the fewest axes, in the order of the output's memory.

    CANN leaves a strided write to the AI CPU if an axis has length 1 or is out of order.
    """
    tensors = tensors_among(arguments)
    rows = [out.shape, *[broadcast_strides(x.shape, x.strides, out.shape) for x in tensors]]
    if len(out.shape) > 1:
        order = sorted(range(len(out.shape)), key=out.strides.__getitem__, reverse=True)
        rows = [*map(itemgetter(*order), rows)]
    shape, strides = merge_axes(*rows)
    merged = {}
    for tensor, steps in zip(tensors, strides, strict=True):
        # What the operator was to broadcast itself, it still does: that needs no hidden copy.
        array, dtype, own_shape, own_strides, shift = tensor
        lengths = shape
        if 0 in steps and not (0 in own_strides and 0 in merge_axes(own_shape, own_strides)[1][0]):
            lengths = tuple([n if step else 1 for n, step in zip(shape, steps, strict=True)])
        merged[array] = Tensor(array, dtype, lengths, steps, shift)
    return [merged[x.array] if isinstance(x, Tensor) else x for x in arguments]


class LaneKernel(Kernel):
    """A kernel that can launch into a capture as well as onto the card's stream."""

    _lane: Lane | None = None

    def in_lane(self, lane: Lane) -> Self:
        """The same kernel, whose plans launch there."""
        moved = copy.copy(self)
        moved._lane = lane
        return moved

    def prepare(self, call: Call) -> None:
        """Do whatever `bind` cannot do during a capture. It may raise `KernelRefusedError`."""


class Aclnn(LaneKernel):
    """One row of the route table.

    What CANN's source refuses, or computes in a narrower dtype, is refused here from the facts.
    `unless` adds what the facts cannot show, and `row` picks among an operator's rows of facts.
    """

    def __init__(
        self,
        operator: str,
        arguments: Arguments,
        *unless: Objection,
        row: Callable[[Call], str] | str = "",
        writes_out: bool = False,
        reads_reversed: bool = False,
    ) -> None:
        self.name = operator if operator.startswith("acl") else f"aclnn{operator}"
        self.variant = row if isinstance(row, str) else ""
        self.writes_out = writes_out
        self._arguments = arguments
        self._unless = unless
        self._row = row
        self._reads_reversed = reads_reversed

    def _support(self, call: Call) -> facts.Support | None:
        row = self._row if isinstance(self._row, str) else self._row(call)
        return facts.support(self.name, row, backend_of(call).chip, dt.name_of(call.dtype))

    def _acceptance(self, call: Call) -> facts.Support | None:
        """`_support`, but for its unit. Picking a row may read sizes, so it is not done in vain."""
        if not isinstance(self._row, str):
            chip, dtype = backend_of(call).chip, dt.name_of(call.dtype)
            if facts.rows_agree(self.name, chip, dtype):
                return facts.support(self.name, "", chip, dtype)
        return self._support(call)

    def _described(self, call: Call) -> Sequence[Any]:
        arguments = self._arguments(call)
        target = call.operands[0] if call.op.mutates else call.out
        if target is None or target.dense or not call.op.elementwise:
            return arguments
        strided = [out for out in _written(call, arguments) if not is_dense(out)]
        return _along_output(arguments, *strided) if strided else arguments

    def refuses(self, call: Call) -> Refusal | None:
        layouts = (*call.operands, call.out) if call.out else call.operands
        if not self._reads_reversed and not all(map(_is_forward, layouts)):
            return NOT_APPLICABLE
        if (reason := first_objection(self._unless, call)) is not None:
            return reason
        support, dtype = self._acceptance(call), call.dtype
        if support is None:
            return f"{self.name} refuses {dt.name_of(dtype)} on this chip"
        if not _holds(support.computes_as, dtype):
            return f"{self.name} would compute {dt.name_of(dtype)} in {support.computes_as}"
        if call.out and not call.out.dense and call.out.dtype in WIDE_UNSIGNED:
            return NOT_APPLICABLE  # R41
        if self._has_too_many_axes(call):
            return f"aclnn takes at most {abi.MAX_RANK} axes, and these cannot be merged"
        if not facts.is_in_every_release(self.name) and self.trust(call) is Trust.MISSING:
            return f"{self.name} needs a newer CANN"
        return None

    def _has_too_many_axes(self, call: Call) -> bool:
        # Low ranks are not described, so that the answer reads no size and serves every shape.
        if max(map(_rank_of, call.operands + call.results)) + _ADDED_AXES <= abi.MAX_RANK:
            return False
        return max(len(x.shape) for x in tensors_among(self._described(call))) > abi.MAX_RANK

    def trust(self, call: Call) -> Trust:
        if backend_of(call).cann.operator(self.name) is None:
            return Trust.MISSING
        support = self._acceptance(call)
        return Trust.DOUBTFUL if support and support.doubtful else Trust.CHECKED

    def unit(self, call: Call) -> str | None:
        support = self._support(call)
        if support is None:
            return None
        arguments = self._described(call)
        if moves_to_ai_cpu(self.name, backend_of(call).chip, arguments, _written(call, arguments)):
            return facts.AI_CPU
        return support.unit

    def bind(self, call: Call) -> Plan:
        backend = backend_of(call)
        if not backend.warned_of_slow_work and call.dtype in _DOUBLES:
            self._warn_of_slow_work(backend, call)
        allocates = call.out is None and not call.op.mutates
        lane, arguments = self._lane or backend.lane, self._described(call)
        launch = Launch(
            self.name,
            f"{call.op.base.name} ({self.name}){lane.line and f' at {lane.line}'}",
            arguments,
            call.results if allocates else (),
            _scratch(call, arguments) if allocates else (),
            0 if call.op.mutates else -1,
            call.op.sized_by_data,
            partial(self._details, call),
        )
        return launcher(backend, lane, launch)

    def _details(self, call: Call) -> dict[str, Any]:
        dtypes = {"dtype": call.dtype.name, "result_dtype": call.result.dtype.name}
        return {"unit": self.unit(call) or "", **dtypes}

    def _warn_of_slow_work(self, backend: AscendBackend, call: Call) -> None:
        if call.size >= _SLOW_WORK_ELEMENTS and self.unit(call) == facts.AI_CPU:
            backend.warned_of_slow_work = True
            advice = (
                ". `aclnn-array tune` checks our own kernels for the AI Core, and turns them on"
            )
            warn(
                f"{call.op.base.name} of {call.dtype} runs on the slow AI CPU of {call.device}. If "
                "single precision is enough, convert with astype, and create arrays under "
                "options(default_float='float32')" + advice * (backend.own.obstacle() == UNTUNED),
                PerformanceWarning,
            )


class Spare(Aclnn):
    """A row that stands in for a dropped kernel. Users need not hear why it refuses a call."""

    def refuses(self, call: Call) -> Refusal | None:
        return None if super().refuses(call) is None else NOT_APPLICABLE
