"""The calls that test one operation and dtype: its record's cases, in layouts and edge shapes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._api.examples import public_functions
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.call import Call, describe
from aclnn_array._core.device import Device, host_device
from aclnn_array._core.layout import layout_of
from aclnn_array._core.op import Op
from aclnn_array._core.registry import OPS
from aclnn_array._core.transfer import from_host
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS, arrange
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

#: The layout of an operand whose first axis repeats one slice, with a stride of 0.
BROADCAST = "broadcast"
_HIGH_RANK = 9

all_records = cache(records)


class Subject(NamedTuple):
    """What one result is about. The same subject always has the same cases."""

    operation: str
    dtype: str
    seed: int
    quick: bool
    saturates: bool

    @property
    def op(self) -> Op:
        return OPS[self.operation]

    @property
    def record(self) -> Record:
        return all_records()[self.operation]


class Case(NamedTuple):
    values: tuple[Values, ...]
    layouts: tuple[str, ...]
    params: tuple[Any, ...]

    def __str__(self) -> str:
        pairs = zip(self.values, self.layouts, strict=True)
        return ", ".join([*(f"{how} {x.shape}" for x, how in pairs), *map(str, self.params)])

    def laid_out(self, *layouts: str) -> Case:
        """With these layouts, of which the last serves for any further operands."""
        count = len(self.values)
        return self._replace(layouts=(*layouts, *layouts[-1:] * count)[:count])

    def call(self, op: Op, device: Device) -> Call:
        """The call as it would be with dense operands."""
        blanks = [new_array(None, layout_of(device, x.dtype, x.shape)) for x in self.values]
        return describe(op, device, blanks, self.params)

    def operands(self, device: Device) -> list[Array]:
        pairs = enumerate(zip(self.values, self.layouts, strict=True))
        return [_placed(x, how, device, seed) for seed, (x, how) in pairs]


def _placed(values: Values, how: str, device: Device, seed: int) -> Array:
    """By a plain copy, so that no kernel but those under test is involved."""
    arranged = arrange(values[:1], "dense") if how == BROADCAST else arrange(values, how, seed)
    strides = (0, *arranged.strides[1:]) if how == BROADCAST else arranged.strides
    layout = layout_of(device, values.dtype, values.shape, strides)
    return new_array(from_host(arranged.memory, device)._buffer, layout, arranged.offset)


@cache
def public_name(operation: str) -> str | None:
    """The public function that an operation is named after, if there is one."""
    names = public_functions()
    namesakes = (name for name in names if name.endswith(f".{operation}"))
    return operation if operation in names else next(namesakes, None)


def recorded_cases(subject: Subject) -> list[Case]:
    """The record's own cases, dense. There are none for a dtype that the operation rejects."""
    samples = Samples(dt.as_dtype(subject.dtype), not subject.saturates, seed=subject.seed)
    found = []
    with np.errstate(all="ignore"):
        for arguments in subject.record.cases(samples):
            count = len(arguments) - len(subject.op.params)
            values = tuple(map(np.asarray, arguments[:count]))
            case = Case(values, ("dense",) * count, tuple(arguments[count:]))
            with suppress(TypeError):
                case.call(subject.op, host_device())
                found.append(case)
    return found


def all_cases(subject: Subject, recorded: list[Case]) -> list[Case]:
    """A quick run gives each operand the next layout. A full one adds every layout for all."""
    layouts = cycle([*ARRANGEMENTS, "dense"])
    cases = [case.laid_out(*(next(layouts) for _ in case.values)) for case in recorded]
    if not subject.quick:
        mixed = [case for case in cases if len(set(case.layouts)) > 1]
        cases = [case.laid_out(how) for case in recorded for how in ARRANGEMENTS] + mixed
    if recorded and subject.op.elementwise:
        cases += _elementwise_edges(subject.op, recorded[0])
    elif recorded and public_name(subject.operation) and not subject.op.mutates:
        small = next((case for case in recorded if case.values[0].size < 200), recorded[0])
        cases += (case for case in _stacked_edges(subject.op, small) if _applies(subject, case))
    return cases


def _elementwise_edges(op: Op, case: Case) -> Iterator[Case]:
    """Each keeps the record's elements paired as they were, and so stays in its domain."""
    flat = [x.ravel() for x in np.broadcast_arrays(*case.values)]
    yield case._replace(values=tuple(np.asarray(x[x.size // 2]) for x in flat))
    yield case._replace(values=tuple(np.empty((0, 3), x.dtype) for x in flat))
    repeated = case._replace(values=(np.stack([flat[0]] * 3), *flat[1:]))
    yield repeated if op.mutates else repeated.laid_out(BROADCAST, "dense")
    # Against a dense result, no two of the strided operand's axes can be merged.
    high = case._replace(values=tuple(np.resize(x, (2,) * _HIGH_RANK) for x in flat))
    yield high.laid_out("strided", "dense")


def _stacked_edges(op: Op, case: Case) -> Iterator[Case]:
    """The first operand as 0-d, and repeated along new leading axes."""
    first, *others = case.values

    def stacked(*leading: int) -> Case:
        values = np.broadcast_to(first, (*leading, *first.shape)).copy()
        params = (
            _after_new_axes(name, value, len(leading))
            for name, value in zip(op.params, case.params, strict=True)
        )
        return case._replace(values=(values, *others), params=tuple(params))

    if "axes" in op.params and case.params[op.params.index("axes")] is None:
        yield case._replace(values=(np.asarray(first.flat[0]), *others))
    yield stacked(0)
    yield stacked(2).laid_out(BROADCAST, "dense")
    # Two copies only, since a longer sum or product would need a wider tolerance.
    yield stacked(2, *[1] * (_HIGH_RANK - 1 - first.ndim)).laid_out("strided", "dense")


def _after_new_axes(name: str, value: Any, count: int) -> Any:
    """A parameter as it must be once its operand has more leading axes."""
    if name == "shifts":
        return (0,) * count + value
    if name not in ("axis", "axes") or value is None:
        return value
    if isinstance(value, tuple):
        return tuple(_after_new_axes(name, axis, count) for axis in value)
    return value if value < 0 else value + count


def _applies(subject: Subject, case: Case) -> bool:
    """Whether the operation and its reference both take these shapes, and mean the same."""
    try:
        call = case.call(subject.op, host_device())
        expected = subject.record.expected(call, case.values)
    except (ValueError, TypeError, IndexError):
        return False
    return [x.shape for x in expected] == [result.shape for result in call.results]
