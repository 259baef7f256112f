"""Gathers stores into kernels, wherever no lane would touch what another one writes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from aclnn_array._fusion.body import Body, CannotFuseError
from aclnn_array._fusion.dataflow import Dataflow, Store, Unfused
from aclnn_array._fusion.materialisation import (
    MAX_REPEATS,
    PLAIN_POINTS,
    REPEATED,
    TOO_LARGE,
    computed_for,
    is_computed,
)
from aclnn_array._fusion.reindexing import reduces_columns
from aclnn_array._fusion.values import SHORT_AXIS, Value

# The most that one lane takes: elements if it works on matrices, and otherwise cost.
_MATRIX_POINTS, _PLAIN_COST = 64, 1024
# Beyond this cost, a kernel takes no store that shares nothing with it. Equal small kernels are
# compiled once, and a large one takes longer than its parts.
_LIGHT_COST, _MANY_LANES = 128, 1 << 12
# How many earlier launches a store may overtake to join a kernel.
_LOOK_BACK = 4


def _whole_axes(body: Body) -> set[int]:
    """The short axes that one lane should take whole, since their elements share work."""
    if min(body.shape, default=math.inf) > SHORT_AXIS:
        return set()
    shape, computed = body.shape, [key for key in body.elements if key[0].cost]
    whole = set(range(min(len(store.target.shape) for store in body.stores), len(shape)))
    most = min(PLAIN_POINTS, _PLAIN_COST // max(1, body.cost))
    if any(value.is_matrix for value, _ in computed):
        most = _MATRIX_POINTS
    uses = {frozenset().union(*(index.variables for index in at)) for _, at in computed}
    loads = {load.at.variables for load in body.loads if load.at.terms}
    uses |= {frozenset() for value, _ in computed if value.is_matrix and len(value.shape) <= 2}
    for axis in reversed(range(len(shape))):
        # Sharing only loads along an outer axis does not repay many copies of the code.
        is_inner = whole.issuperset(range(axis + 1, len(shape)))
        shared = uses | loads if is_inner or body.cost * shape[axis] <= _LIGHT_COST else uses
        is_shared = shape[axis] <= SHORT_AXIS and any(f"i{axis}" not in used for used in shared)
        if is_shared and math.prod(shape[other] for other in whole | {axis}) <= most:
            whole.add(axis)
    return whole


def _minimal_body(flow: Dataflow, stores: Sequence[Store], max_cost: float | None = None) -> Body:
    """The least that a lane has to do for these stores. A target may give it a multiple.

    A store with fewer axes than another lacks only short ones, at the end.
    """
    shapes = sorted((store.target.shape for store in stores), key=len)
    shape, extra = shapes[-1], shapes[-1][len(shapes[0]) :]
    if any(shape[: len(other)] != other for other in shapes):
        raise CannotFuseError
    if max(extra, default=0) > SHORT_AXIS or math.prod(extra) > _MATRIX_POINTS:
        raise CannotFuseError
    max_cost = max_cost or flow.target.limits.cost
    body = Body(flow, stores, shape, (), max_cost)
    if whole := _whole_axes(body):
        body = Body(flow, stores, shape, whole, max_cost)
    if max_cost < math.inf and not body.fits_parameters():
        raise CannotFuseError
    return body


def _repeated_loop(body: Body) -> Value | None:
    """A reduction that too many lanes would each do, since they do not share it after all."""
    counts = Counter(value for value, _ in body.elements if value.loop and is_computed(value))
    return next((x for x, n in counts.items() if n * body.lanes > MAX_REPEATS * x.size), None)


def _alone(flow: Dataflow, store: Store) -> Body:
    """The kernel of one store, after materialising whatever does not fit in it."""
    source = store.source.value
    while True:
        try:
            body = _minimal_body(flow, [store])
        except CannotFuseError as error:
            if error.args:
                flow.materialise(error.args[0], "it is read in another shape")
                continue
            inner = [value for value in computed_for([source]) if is_computed(value)]
            if not inner:
                return _minimal_body(flow, [store], math.inf)
            flow.materialise(inner[len(inner) // 2], TOO_LARGE)
            continue
        if repeated := _repeated_loop(body):
            flow.materialise(repeated, REPEATED)
        # A plain copy has no race, since a step's operands do not overlap what it writes.
        elif is_computed(source) and body.has_race():
            flow.materialise(source, "it is made from memory that it is then written to")
        else:
            return body


def _buffers_of(stage: Body | Unfused) -> tuple[set[int], set[int]]:
    """The buffers that it uses, and those that it writes."""
    if isinstance(stage, Unfused):
        return {x.buffer for x in stage.step.refs}, {x.buffer for x in stage.step.results}
    written = {access.pointer.buffer for access in stage.written}
    return written | {access.pointer.buffer for access in stage.loads}, written


def _by_columns(body: Body) -> bool:
    return reduces_columns([x.at for x in body.loads], len(body.shape), len(body.reduced))


def _share_work(kernel: Body, new: Body) -> bool:
    """Whether joining them would save memory traffic that matters, or a computation."""
    if new.lanes >= _MANY_LANES or kernel.reduced or new.reduced:
        return True
    written = {place.pointer.buffer for place in kernel.written}
    if any(place.pointer.buffer in written for place in new.loads):
        return True
    steps = {id(value.step) for value, _ in new.elements if value.cost}
    return any(id(value.step) in steps for value, _ in kernel.elements)


def _reuses(kernel: Body, new: Body) -> bool:
    """Whether `new` loads or computes something that `kernel` has, other than a broadcast."""
    known = {*kernel.loads, *kernel.writes}
    shared = [place.at.variables for place in new.loads if place in known]
    for value, at in new.elements.keys() & kernel.elements.keys():
        shared += [frozenset().union(*(index.variables for index in at))] * bool(value.cost)
    kept = frozenset().union(*(place.at.variables for place in new.writes))
    return any(kept <= variables for variables in shared)


def _joined(kernel: Body, new: Body) -> Body | None:
    limits = kernel.flow.target.limits
    if len(kernel.stores) >= limits.stores:
        return None
    if limits.free_launches and not _reuses(kernel, new):
        return None
    if kernel.cost + new.cost > _LIGHT_COST and not _share_work(kernel, new):
        return None
    if kernel.reduced and new.reduced and _by_columns(kernel) != _by_columns(new):
        return None  # One of the two would read memory out of order.
    if (kernel.shape, set(kernel.whole)) == (new.shape, set(new.whole)):
        return kernel if kernel.absorb(new.stores) else None
    # One step may be too large by itself, such as an inverse. Its flag still adds next to nothing.
    largest = max(kernel.cost, new.cost)
    max_cost = largest + _LIGHT_COST if largest > limits.cost else None
    try:
        body = _minimal_body(kernel.flow, [*kernel.stores, *new.stores], max_cost)
    except CannotFuseError:
        return None
    return body if body.is_sound() else None


def _place(stages: list[Body | Unfused], new: Body) -> None:
    used, written = _buffers_of(new)
    for position in reversed(range(max(0, len(stages) - _LOOK_BACK), len(stages))):
        stage = stages[position]
        if isinstance(stage, Body) and (joined := _joined(stage, new)):
            stages[position] = joined
            return
        their_used, their_written = _buffers_of(stage)
        if used & their_written or written & their_used:
            break
    stages.append(new)


def stages_of(flow: Dataflow) -> list[Body | Unfused]:
    """The function's launches, in order."""
    minimal: dict[float, tuple[Body, int]] = {}
    for action in flow.actions:  # The list grows as values are materialised.
        if isinstance(action, Store):
            minimal[action.time] = _alone(flow, action), len(flow.actions)
    stages: list[Body | Unfused] = []
    for action in sorted(flow.actions, key=lambda action: action.time):
        if isinstance(action, Unfused):
            stages.append(action)
        else:
            body, known = minimal[action.time]
            stored_since = {later.time for later in flow.actions[known:]}
            if any(value.time in stored_since for value, _ in body.elements):
                body = _alone(flow, action)
            _place(stages, body)
    return stages
