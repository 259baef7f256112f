"""Which calls fuse: by the operation's traits, and the target's limits and rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from aclnn_array._compile.graph import Graph, Ref, Step
from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import ASSIGN
from aclnn_array._core.op import Kind
from aclnn_array._fusion.dataflow import Dataflow, Unfused
from aclnn_array._fusion.extraction import kernel_of
from aclnn_array._fusion.grouping import stages_of
from aclnn_array._fusion.reductions import reduction_of
from aclnn_array._fusion.target import Target
from aclnn_array._fusion.translation import TRANSLATIONS
from aclnn_array._fusion.values import SHORT_AXIS
from aclnn_array._ops.arithmetic import POW
from aclnn_array._ops.creation import IOTA
from aclnn_array._ops.joining import CONCAT, ROLL
from aclnn_array._ops.matrices import WIDE_INEXACT
from aclnn_array._ops.products import MATMUL, VECDOT
from aclnn_array._ops.reductions import reduced_axes

NO_FORM = "it has no fused form"
_MAX_PIECES = 8
_lacking: WeakKeyDictionary[Target, dict[Any, str | None]] = WeakKeyDictionary()


def graph_of(call: Call, numbers: Mapping[int, Any] | None = None) -> Graph:
    """One call as a graph. It takes the arrays, `out` unless that is the first, and the scalars.

    `numbers` has the scalars that are constants instead, by their position.
    """
    numbers, layouts = numbers or {}, list(call.operands)
    operands = [numbers.get(n, Ref(n, layout)) for n, layout in enumerate(layouts)]
    arguments = [n for n, scalar in enumerate(call.scalars) if not scalar]
    fed = tuple(n for n, scalar in enumerate(call.scalars) if scalar and n not in numbers)
    if call.op.mutates or call.in_place:
        results, outputs = [operands[0]], []
    else:
        layouts += [call.out] if call.out else call.results
        results = [Ref(n, layouts[n]) for n in range(len(operands), len(layouts))]
        outputs = [x.buffer for x in results if not call.out]
        arguments += [x.buffer for x in results if call.out]
    step = Step(call, None, tuple(operands), tuple(results), "")
    return Graph(call.device, tuple(layouts), tuple(arguments), fed, {}, (step,), tuple(outputs))


def _unsuited(target: Target, call: Call) -> str | None:
    op, dtype, limits = call.op, call.dtype, target.limits
    if op is MATMUL:
        left, right = (x.shape for x in call.operands)
        has_vector = min(len(left), len(right)) == 1 or 1 in (left[-2], right[-1])
        if left[-1] > SHORT_AXIS and not (limits.long_dots and has_vector):
            return f"its sums have more than {SHORT_AXIS} terms"
        return "it is of booleans" if dtype == dt.bool_ else None
    if op.kind is Kind.FACTORISATION and op in TRANSLATIONS and dtype in WIDE_INEXACT:
        order, width = call.operands[0].shape[-1], call.operands[-1].shape[-1]
        fits = max(order, width) <= SHORT_AXIS and order**2 * dtype.itemsize <= limits.matrix_bytes
        return None if fits else "its matrices do not fit a lane's registers"
    if op is CONCAT and len(call.operands) > _MAX_PIECES:
        return f"it joins more than {_MAX_PIECES} arrays"
    if op is ROLL and limits.affine and 2 ** sum(map(bool, call.param("shifts"))) > _MAX_PIECES:
        return "it rolls too many axes"
    if op.kind is Kind.FACTORISATION or (op is VECDOT and dt.kind(dtype) not in "iuf"):
        return NO_FORM
    if op.elementwise or op in (ASSIGN, IOTA) or op in TRANSLATIONS:
        return None
    return None if reduction_of(op.base, dtype) and reduced_axes(call) else NO_FORM


def _in_miniature(call: Call) -> Call:
    """A call that needs the same instructions. A factorisation's are many, unless it is small."""
    if call.op.kind is not Kind.FACTORISATION:
        return call
    operands = [layout_of(call.device, x.dtype, (3, 3)) for x in call.operands]
    rank = max(x.ndim for x in call.operands)
    results = [
        layout_of(call.device, x.dtype, (3, 3) if x.ndim == rank else ()) for x in call.results
    ]
    return call._replace(operands=tuple(operands), results=tuple(results))


def _lacks(target: Target, call: Call, numbers: Mapping[int, Any]) -> str | None:
    """What the target's rules cannot build, found by lowering one call of each kind."""
    dtypes = [x.dtype for x in (*call.operands, *call.results, call.out) if x is not None]
    params = call.params if call.op.elementwise else ()
    # Sizes can hide an instruction, such as the sum of a reduction of one term.
    params += tuple(min(x.size, 2) for x in call.operands) * (not call.op.elementwise)
    key = (call.op, params, call.dtypes, *dtypes, *numbers.items())
    known = _lacking.setdefault(target, {})
    if key not in known:
        flow = Dataflow(target, graph_of(_in_miniature(call), numbers), ())
        try:
            for body in stages_of(flow):
                assert not isinstance(body, Unfused)
                kernel_of(body, ())[0].lowered(target.rules)
        except KernelRefusedError as refusal:
            known[key] = str(refusal)
        else:
            known[key] = None
    return known[key]


def why_unfused(target: Target, call: Call) -> str | None:
    """Why a call keeps its own route. None if it fuses."""
    return _unsuited(target, call) or target.refuses(call) or _lacks(target, call, {})


def why_step_is_unfused(target: Target, step: Step) -> str | None:
    """The same, but a target that lacks `pow` may still have a square."""
    call, last = step.call, step.operands[-1]
    reason = why_unfused(target, call)
    if reason and call.op is POW and type(last) is not Ref and last in (2, 3, 4, -1, 0.5):
        return target.refuses(call) or _lacks(target, call, {1: last})
    return reason
