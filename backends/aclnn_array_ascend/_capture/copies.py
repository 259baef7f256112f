"""The copies within a card that carry arrays into and out of a captured graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from aclnn_array import Array
from aclnn_array.backend import Kernel, new_array, ops, record
from aclnn_array.backend.graphs import Graph, Ref, Step, planned_task
from aclnn_array.backend.routes import choose, describe
from aclnn_array.backend.runtime import profiles
from aclnn_array_ascend import _abi as abi
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._capture.models import NotCapturedError
from aclnn_array_ascend._routes.movement import as_integers, moves_as_integers

if TYPE_CHECKING:
    from aclnn_array_ascend._stream import Stream

#: Takes the own arrays of the target's memory and of the source's. The stream has been entered.
Copy: TypeAlias = Callable[[Array, Array], None]

_LABEL = "a copy for a compiled function"


def copy_bytes(stream: Stream, target: Any, source: Any, count: int) -> None:
    """Both addresses are aligned (R21)."""
    stream.queued[_LABEL] = True
    status = stream.cann.aclrtMemcpyAsync(
        target, count, source, count, abi.DEVICE_TO_DEVICE, stream.handle
    )
    # Marked again: a finalizer that ran meanwhile may have waited, and cleared the mark.
    stream.queued[_LABEL] = True
    if status:
        stream.fail("aclrtMemcpyAsync", status)
    if profiles:
        record("launches", "aclrtMemcpyAsync", kernels=())


def _by_kernel(target: Ref, source: Ref) -> Copy:
    device, blanks = target.layout.device, [new_array(None, x.layout) for x in (target, source)]
    call = describe(ops.ASSIGN, device, blanks, ())
    if moves_as_integers(call):
        call = describe(ops.ASSIGN, device, [*map(as_integers, blanks)], ())
        target, source = (
            x._replace(layout=y) for x, y in zip((target, source), call.operands, strict=True)
        )
    choice = choose(call)
    if not isinstance(choice.route, Kernel):
        raise NotCapturedError(f"no kernel copies its arguments. {choice.reason}".strip())
    launch = planned_task(Step(call, choice.route, (target, source), (target,), "")).run

    def copy(to: Array, origin: Array) -> None:
        launch(target.over(to), source.over(origin))

    return copy


def copier(stream: Stream, target: Ref, source: Ref) -> Copy:
    """For views of one shape and dtype. Any first-use check happens here, outside the lock."""
    by_kernel, count = _by_kernel(target, source), target.layout.nbytes
    if not (target.layout.dense and source.layout.dense):
        return by_kernel

    def copy(to: Array, origin: Array) -> None:
        written = to._offset * to._layout.dtype.itemsize + target.start
        read = origin._offset * origin._layout.dtype.itemsize + source.start
        if (written | read) % abi.COPY_ALIGNMENT:  # Every buffer is aligned.
            return by_kernel(to, origin)
        ends = ffi.cast("char*", to._buffer) + written, ffi.cast("char*", origin._buffer) + read
        return copy_bytes(stream, *ends, count)

    return copy


def _addresses(x: Array, span: tuple[int, int]) -> tuple[int, int]:
    first = int(ffi.cast("uintptr_t", x._buffer)) + x._offset * x._layout.dtype.itemsize
    return first + span[0], first + span[1]


def alias_detector(graph: Graph) -> Callable[[Sequence[Array]], bool] | None:
    """Whether a written array shares memory with another unseen, as two imports of one tensor do.

    A copy, or a fused kernel, would then hide the write from the other array. None if the graph
    cannot be affected.
    """
    spans, written = graph.spans(), graph.written
    if len(graph.external) < 2 or written.isdisjoint(graph.external):
        return None
    held = [(*_addresses(x, spans[m]), m in written) for m, x in graph.held.items() if m in spans]
    given = [(n, spans[m], m in written) for n, m in enumerate(graph.arguments) if m in spans]

    def detect(arguments: Sequence[Array]) -> bool:
        ranges = held + [(*_addresses(arguments[n], span), writes) for n, span, writes in given]
        end_of_any = end_of_written = 0
        for start, end, writes in sorted(ranges):
            if start < (end_of_any if writes else end_of_written):
                return True
            end_of_any, end_of_written = max(end_of_any, end), max(end_of_written, end * writes)
        return False

    return detect
