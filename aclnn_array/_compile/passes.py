"""Passes that remove work from a graph without changing what it does."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from aclnn_array._compile.graph import Graph, Ref, Step


def eliminate_dead_code(graph: Graph) -> Graph:
    """Keeps only the steps that lead to an output, or to a write that the user can see."""
    needed = {*graph.outputs, *graph.external}
    kept: list[Step] = []
    for step in reversed(graph.steps):
        if any(result.buffer in needed for result in step.results):
            kept.append(step)
            needed.update(ref.buffer for ref in step.refs)
    used = {ref.buffer for step in kept for ref in step.refs}
    return graph._replace(
        arguments=tuple(buffer for buffer in graph.arguments if buffer in used),
        fed=tuple(buffer for buffer in graph.fed if buffer in used),
        held={buffer: x for buffer, x in graph.held.items() if buffer in used},
        steps=tuple(reversed(kept)),
    )


def eliminate_common_subexpressions(graph: Graph) -> Graph:
    """Drops a step if an earlier one made the same values, and neither result is written to."""
    external, written, outputs = graph.external, graph.written, set(graph.outputs)
    # Two arrays may share host memory unseen, so a write to one external counts as a write to all.
    writes: Counter[int | None] = Counter()
    earlier: dict[Any, Step] = {}
    replaced: dict[int, int] = {}

    def identity(x: Any) -> Any:
        if type(x) is Ref:
            return x.key, writes[None if x.buffer in external else x.buffer]
        return type(x), x.tobytes() if isinstance(x, np.generic) else repr(x)

    def renamed(x: Any) -> Any:
        return x._replace(buffer=replaced.get(x.buffer, x.buffer)) if type(x) is Ref else x

    kept = []
    for step in graph.steps:
        step = step._replace(operands=tuple(map(renamed, step.operands)))
        made = [result.buffer for result in step.results]
        if not step.creates:
            writes[None if made[0] in external else made[0]] += 1
        elif written.isdisjoint(made):
            key = (step.call.op, step.call.params, step.errstate, *map(identity, step.operands))
            first = earlier.setdefault(key, step)
            pairs = list(zip(made, (result.buffer for result in first.results), strict=True))
            # Two results of the function must not come to share memory.
            if first is not step and not any(outputs.issuperset(pair) for pair in pairs):
                replaced.update(pairs)
                outputs.update(new for old, new in pairs if old in outputs)
                continue
        kept.append(step)
    moved = tuple(replaced.get(buffer, buffer) for buffer in graph.outputs)
    return graph._replace(steps=tuple(kept), outputs=moved)


def simplified(graph: Graph) -> Graph:
    """The graph without common subexpressions and dead code."""
    return eliminate_dead_code(eliminate_common_subexpressions(graph))
