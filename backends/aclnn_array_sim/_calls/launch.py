"""The two phases of every operator."""

import threading
from functools import cache, partial
from typing import Any

from aclnn_array_sim import _facts, _faults, _status
from aclnn_array_sim._calls.descriptors import described
from aclnn_array_sim._descriptors import (
    Buffer,
    Descriptor,
    IntArray,
    Scalar,
    Tensor,
    TensorList,
    check_spare_bytes,
    locate_buffer,
)
from aclnn_array_sim._dtypes import NAME_OF_CODE
from aclnn_array_sim._executor import Executor
from aclnn_array_sim._exports import OPBASE, Export, export, on_host
from aclnn_array_sim._machine import Machine, look_up, new_handle
from aclnn_array_sim._memory import Access, padded, scribble
from aclnn_array_sim._operators import PLANNERS
from aclnn_array_sim._operators.plan import Call
from aclnn_array_sim._queue import Stream, wait
from aclnn_array_sim._status import Failure, Refusal, Violation

PHASE_1_SUFFIX = "GetWorkspaceSize"

_MAX_RANK = 8
_DTYPE_UNDEFINED = -1
_OPTIONAL = frozenset(
    {"clipValueMin", "clipValueMax", "sorter", "offset", "bias"}
    | {"x1Scale", "yScale", "x1Offset", "x2Offset", "yOffset"}
)
_DESCRIPTOR_TYPES: dict[str, type[Descriptor]] = {
    f"acl{kind.__name__}*": kind for kind in (Tensor, Scalar, IntArray, TensorList)
}


@cache
def operator_export(symbol: str) -> Export:
    operator = symbol.removesuffix(PHASE_1_SUFFIX)
    signature = _facts.signature(operator)
    homes = {"8.1": "libopapi.so", "9.1": signature.split_library}
    libraries = {release: homes[release] for release in signature.releases}
    if symbol == operator:
        return Export(
            partial(_launch, operator),
            "uintptr_t, uint64_t, uintptr_t, uintptr_t",
            libraries,
            _status.OP_RUNTIME_ERROR,
            on_failure=lambda machine, _, __, handle, ___: machine.executors.pop(handle, None),
        )
    c_types = [
        "uintptr_t" if c_type in _DESCRIPTOR_TYPES else c_type.replace("aclDataType", "int")
        for c_type in signature.c_types
    ]
    arguments = ", ".join([*c_types, "uint64_t*", "uintptr_t*"])
    return Export(partial(_plan, operator, signature), arguments, libraries, _status.NO_EXECUTOR)


def _decode(
    machine: Machine, signature: _facts.Signature, raw: list[int]
) -> tuple[list[Any], list[Descriptor], list[Tensor]]:
    """The arguments as a planner takes them, the descriptors among them, and all the tensors."""
    arguments: list[Any] = []
    descriptors: list[Descriptor] = []
    tensors: list[Tensor] = []
    for c_type, name, value in zip(signature.c_types, signature.names, raw, strict=True):
        argument: Any = value
        if c_type == "aclDataType":
            argument = NAME_OF_CODE.get(value)
            if argument is None and value != _DTYPE_UNDEFINED:
                raise Refusal(f"aclDataType {value} is not supported")
        elif kind := _DESCRIPTOR_TYPES.get(c_type):
            if not value and name not in _OPTIONAL:
                raise Failure(_status.OP_NULLPTR, f"{name} is null")
            argument = described(machine, value, kind) if value else None
            if argument:
                descriptors.append(argument)
            if isinstance(argument, Tensor):
                tensors.append(argument)
            elif isinstance(argument, IntArray):
                argument = argument.values
            elif isinstance(argument, TensorList):
                argument = list(argument.members.values())
                tensors += argument
        arguments.append(argument)
    return arguments, descriptors, tensors


def _plan(operator: str, signature: _facts.Signature, machine: Machine, *raw: Any) -> None:
    context, config = machine.context(), machine.config
    *values, workspace_size, handle = raw
    on_host(workspace_size, _status.OP_NULLPTR)
    on_host(handle, _status.OP_NULLPTR)
    arguments, descriptors, tensors = _decode(machine, signature, values)
    too_deep = False
    for tensor in tensors:
        tensor.locate(machine.memory, context.card)
        too_deep = too_deep or len(tensor.shape) > _MAX_RANK
    if too_deep and not signature.takes_rank_9:
        raise Violation(28, f"a tensor has rank above {_MAX_RANK}", _status.OP_PARAM_INVALID)
    if not too_deep and len(tensors[0].shape) not in signature.ranks:
        lowest, highest = signature.ranks[0], signature.ranks[-1]
        raise Refusal(f"rank {len(tensors[0].shape)} is outside {lowest} to {highest}")

    call = Call(operator, config.chip, config.release)
    plan = PLANNERS[operator](call, *arguments)
    faults: frozenset[str] = frozenset()
    if config.faults:
        faults = _faults.kinds_for(config, operator, plan.kernel.dtype)
        if "ignore_mode" in faults:
            plan = PLANNERS[operator](call, *_faults.without_modes(signature, arguments))
    if too_deep:
        plan.kernel = plan.kernel._replace(doubtful=True)
    executor = Executor(operator, plan, config, context, descriptors, faults)
    for tensor in tensors:
        tensor.used = True
    workspace_size[0] = executor.workspace_size
    handle[0] = number = new_handle()
    machine.executors[number] = executor


def _take_executor(machine: Machine, handle: int) -> Executor:
    executor = look_up(machine.executors, handle, "executor: each is used or destroyed once", 34)
    del machine.executors[handle]
    return executor


@export("aclDestroyAclOpExecutor", "uintptr_t", OPBASE, fails_with=_status.OP_INTERNAL_ERROR)
def destroy_executor(machine: Machine, handle: int) -> None:
    _take_executor(machine, handle)


def _workspace(
    machine: Machine, executor: Executor, address: int, size: int, arguments: list[Buffer]
) -> Buffer:
    if not address or size < executor.workspace_size:
        given = f"{size} bytes" if address else "null"
        raise Violation(39, f"the workspace is {given}, and {executor.workspace_size} are needed")
    workspace = locate_buffer(machine.memory, executor.context.card, address, size, rule=39)
    for low, high, block in arguments:
        if block is workspace.block and low < workspace.high and workspace.low < high:
            raise Violation(39, "the workspace overlaps an argument")
    return workspace


def _launch(
    operator: str, machine: Machine, address: int, size: int, handle: int, stream_handle: int
) -> None:
    executor = _take_executor(machine, handle)
    stream = machine.stream(stream_handle)
    if executor.operator != operator:
        raise Violation(4, f"the executor comes from {executor.operator}{PHASE_1_SUFFIX}")
    if executor.thread != threading.get_ident():
        raise Violation(36, "the two phases are called on different threads")
    if executor.context is not stream.context:
        raise Violation(10, "the two phases are called in different contexts")
    if not all(descriptor.alive for descriptor in executor.descriptors):
        raise Violation(33, "a descriptor was destroyed before phase 2")

    tensors = executor.reads + executor.writes
    for tensor in tensors:
        machine.memory.device_block(tensor.address, stream.context.card)
    buffers = [tensor.buffer for tensor in tensors]
    accesses = [tensor.access(writes=False) for tensor in executor.reads]
    accesses += [tensor.access(writes=True) for tensor in executor.writes]
    scratch = None
    if size or executor.workspace_size:
        low, _, block = workspace = _workspace(machine, executor, address, size, buffers)
        buffers.append(workspace)
        if executor.workspace_size:
            scratch = Access(block, low, low + padded(executor.workspace_size), writes=True)
            if not stream.capture and scratch.races(stream):  # A replay is checked instead.
                raise Violation(39, "the workspace is still in use on another stream")
            accesses.append(scratch)
    check_spare_bytes(buffers)

    if not executor.launches:
        stream.context.check_running()
        for out in () if executor.plan.in_place else executor.writes:
            out.access(writes=True).track_unwritten()
            out.buffer.block.unwritten.append((out.low, out.high, operator))
        return

    machine.units[operator, "AI CPU" if executor.uses_ai_cpu else "AI Core"] += 1

    def run() -> None:
        if scratch:
            scribble(scratch.bytes())
        executor.run()

    if graph := stream.capture:
        if executor.plan.data_dependent:
            raise graph.spoiled("an operator whose shape needs a wait", _status.STREAM_CAPTURED)
        if scratch:
            graph.reserve(scratch)
        if graph.defect == "drops_ai_cpu" and executor.uses_ai_cpu:
            return
    stream.submit(operator, run, accesses)
    if executor.plan.data_dependent:
        _wait_inside(stream)


def _wait_inside(stream: Stream) -> None:
    """A fault gets the operator's own code, and is then cleared like any other (R42, R46)."""
    try:
        wait(stream.now())
    except Violation:
        raise
    except Failure as fault:
        raise Failure(_status.OP_RUNTIME_ERROR, str(fault)) from None
