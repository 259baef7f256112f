"""A compiled function on the CPU: fused code where it may be used, and otherwise NumPy's calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from aclnn_array import Array
from aclnn_array.backend.graphs import Graph, Program
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_numpy._codegen import jit
from aclnn_array_numpy._replay import replayed

if TYPE_CHECKING:
    from aclnn_array_numpy._codegen import target
else:
    target = lazy_module("aclnn_array_numpy._codegen.target")

#: With fewer elements in all its steps, a function takes NumPy some ten microseconds at most.
MIN_ELEMENTS = 1 << 15
# A call of NumPy's costs as much as this many elements.
_CALL = 1 << 10
_DEFAULT_ERRSTATE = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
_QUIET = frozenset([*_DEFAULT_ERRSTATE.items(), *((kind, "ignore") for kind in _DEFAULT_ERRSTATE)])
_LOUD = "numpy.errstate asks for floating-point errors, which only NumPy reports"


def _objection(graph: Graph) -> str | None:
    sizes = (_CALL + max(x.layout.size for x in step.refs) for step in graph.steps)
    if sum(sizes) < MIN_ELEMENTS:
        return "there is too little work to repay compiling it"
    if any(mode != "ignore" for step in graph.steps for _, mode in step.errstate):
        return _LOUD
    if not all(graph.buffers[buffer].size for buffer in graph.external):
        return "it reaches memory through an empty array"
    return jit.unavailable()


def _owner(buffer: Any) -> int | None:
    """The id of the array that allocated this memory. None if NumPy did not allocate it."""
    owner = buffer if buffer.base is None else buffer.base
    return id(owner) if type(owner) is np.ndarray and owner.flags.owndata else None


def _write_guard(graph: Graph) -> Callable[[Sequence[Any]], bool] | None:
    """Tests a call's inputs: what is written must be writable, and share memory with nothing.

    A trace knows neither, since each `asarray` of a NumPy array makes a buffer of its own.
    """
    changed, count = graph.written, len(graph.arguments)
    written = [n for n, buffer in enumerate((*graph.arguments, *graph.held)) if buffer in changed]
    held = [x._buffer for x in graph.held.values()]

    def holds(inputs: Sequence[Any]) -> bool:
        buffers = [x._buffer for x in inputs[:count]] + held
        for n in written:
            if not buffers[n].flags.writeable:
                return False
        owners = {*map(_owner, buffers)}
        if len(owners) == len(buffers) and None not in owners:
            return True
        pairs = ((buffers[n], x) for n in written for m, x in enumerate(buffers) if m != n)
        return not any(np.may_share_memory(*pair) for pair in pairs)

    return holds if written else None


def compile_graph(graph: Graph) -> Program:
    if reason := _objection(graph):
        return replayed(graph, reason)
    fused, plain = cache(partial(target.program, graph)), cache(partial(replayed, graph, _LOUD))
    guard = _write_guard(graph)

    def chosen() -> Program:
        return fused() if _QUIET.issuperset(np.geterr().items()) else plain()

    def run(*inputs: Any) -> Sequence[Array]:
        return (chosen() if guard is None or guard(inputs) else plain()).run(*inputs)

    return Program(run, lambda: chosen().describe())
