"""A compiled function on the CPU: fused code where it may be used, and otherwise NumPy's calls."""

from __future__ import annotations

from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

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


def compile_graph(graph: Graph) -> Program:
    if reason := _objection(graph):
        return replayed(graph, reason)
    fused, plain = cache(partial(target.program, graph)), cache(partial(replayed, graph, _LOUD))

    def chosen() -> Program:
        return fused() if _QUIET.issuperset(np.geterr().items()) else plain()

    return Program(lambda *inputs: chosen().run(*inputs), lambda: chosen().describe())
