"""Runs one kernel on its operation's test cases, in several layouts, for one wait."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.backend import Kernel
from aclnn_array._core.call import Call, describe
from aclnn_array._core.device import Device
from aclnn_array._core.errors import KernelRefusedError
from aclnn_array._core.layout import layout_of
from aclnn_array._core.op import Op
from aclnn_array._core.planning import bind_kernel
from aclnn_array._core.profiling import unrecorded
from aclnn_array._core.registry import OPS
from aclnn_array._core.transfer import from_host, read
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS, Arranged, arrange
from aclnn_array._records.samples import Samples, Values
from aclnn_array._records.wide import wide_results


class Subject(NamedTuple):
    """What one check is about."""

    operation: str
    kernel: str
    variant: str
    operand_dtypes: tuple[str, ...]
    result_dtypes: tuple[str, ...]

    def __str__(self) -> str:
        variant = f" ({self.variant})" if self.variant else ""
        if not self.result_dtypes:
            return self.kernel + variant
        operands, results = " and ".join(dict.fromkeys(self.operand_dtypes)), self.result_dtypes[0]
        target = "" if results in (*self.operand_dtypes, "bool") else f" to {results}"
        return f"{self.kernel}{variant} of {operands}{target}"


class Verdict(NamedTuple):
    """The outcome of a first-use check."""

    #: None if the kernel passed, and "" if no test case covers it.
    problem: str | None
    #: Whether the same installation would always give this verdict.
    lasting: bool = True
    #: A busy machine could have caused it, so the check is made again on another day.
    provisional: bool = False


def subject_of(call: Call, kernel: Kernel) -> Subject:
    operands, results = (
        [dt.name_of(x.dtype) for x in group] for group in (call.operands, call.results)
    )
    if call.op.variadic:
        operands = list(dict.fromkeys(operands))
    return Subject(call.op.name, kernel.name, kernel.variant, tuple(operands), tuple(results))


def operation_of(subject: Subject) -> Op:
    records()  # It imports every operation, which a child process may not have done yet.
    return OPS[subject.operation]


class _Run(NamedTuple):
    call: Call
    operands: list[Arranged]
    #: The memory that the kernel writes to, if that is not new.
    target: Arranged | None


def _blank(device: Device, x: Arranged) -> Array:
    return new_array(None, layout_of(device, x.values.dtype, x.values.shape, x.strides))


def _runs_of(device: Device, subject: Subject, kernel: Kernel) -> Iterator[_Run]:
    op = operation_of(subject)
    dtype = dt.as_dtype(subject.operand_dtypes[op.main_operand])
    samples = Samples(dtype, nonfinite=not device._backend.saturates, delicate=False)
    for case in records()[op.base.name].cases(samples):
        count = len(case) - len(op.params)
        values, params = case[:count], case[count:]
        values = tuple(op.domain(*values)) if op.domain else values
        for how in ARRANGEMENTS:
            operands = [arrange(x, how, seed) for seed, x in enumerate(values)]
            call = describe(op, device, [_blank(device, x) for x in operands], params)
            if subject_of(call, kernel) != subject or (call.needs_cast and not kernel.casts):
                break
            yield _Run(call, operands, operands[0] if op.mutates else None)
            if op.mutates and how != "dense":
                mixed = [arrange(values[0], "dense"), *operands[1:]]
                layouts = tuple(_blank(device, x)._layout for x in mixed)
                yield _Run(call._replace(operands=layouts), mixed, mixed[0])
            if kernel.writes_out:
                yield from _runs_with_out(call, operands, how)


def _runs_with_out(call: Call, operands: list[Arranged], how: str) -> Iterator[_Run]:
    result, first = call.result, call.operands[0]
    if (first.shape, first.dtype) == (result.shape, result.dtype):
        yield _Run(call._replace(out=first, in_place=True), operands, operands[0])
    if how == "strided":
        out = arrange(Samples(result.dtype).ordinary(*result.shape), how, len(operands))
        yield _Run(call._replace(out=_blank(call.device, out)._layout), operands, out)


def _launch(run: _Run, kernel: Kernel) -> Sequence[Array]:
    """Queue one run. Returns the arrays to read: the results, or all of the target's memory."""
    call, device = run.call, run.call.device
    distinct = {id(x): x for x in (*run.operands, run.target) if x is not None}
    memory = {key: from_host(x.memory, device) for key, x in distinct.items()}

    def placed(x: Arranged) -> Array:
        return new_array(memory[id(x)]._buffer, _blank(device, x)._layout, x.offset)

    arguments: list[Any] = [placed(x) for x in run.operands]
    if (
        call.op.elementwise
        and kernel.takes_scalars
        and len(arguments) > 1
        and not arguments[-1].ndim
    ):
        call = call._replace(scalars=(*call.scalars[:-1], True))
        arguments[-1] = run.operands[-1].values[()]
    if run.target is not None and call.out is not None:
        arguments.append(placed(run.target))
    results = bind_kernel(call, kernel)(*arguments)
    if run.target is not None:
        return [memory[id(run.target)]]
    return results if isinstance(results, tuple) else [results]


def _problem(run: _Run, results: list[Values]) -> str | None:
    call, operands = run.call, [x.values for x in run.operands]
    record = records()[call.op.base.name].for_case(call, operands)
    if run.target is not None:
        (memory,) = results
        results = [run.target.view_of(memory).copy()]
        if memory.tobytes() != run.target.memory_after(results[0]).tobytes():
            return "it changed memory outside its result"
    pairs = zip(record.comparable(results), record.expected(call, operands), strict=True)
    judge = partial(record.mismatch, nonfinite=not call.device._backend.saturates)
    for number, (actual, expected) in enumerate(pairs):
        # The wider reference is slow, so it is asked only for a second opinion.
        if judge(np.asarray(actual), expected):
            wide = wide_results(record, call, operands)[number]
            if problem := judge(np.asarray(actual), expected, wide):
                return problem
    return None


def examine(device: Device, subject: Subject, kernel: Kernel) -> Verdict:
    """Compare a kernel with NumPy. Failures of the device itself are raised, not judged."""
    runs = [run for run in _runs_of(device, subject, kernel) if kernel.refuses(run.call) is None]
    if not runs:
        return Verdict("", lasting=False)
    with unrecorded():
        try:
            queued = [_launch(run, kernel) for run in runs]
        except KernelRefusedError as refusal:
            return Verdict(str(refusal), refusal.lasting)
        outcomes = [[read(array) for array in arrays] for arrays in queued]
    return Verdict(next(filter(None, map(_problem, runs, outcomes)), None))
