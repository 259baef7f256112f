"""The Python that a call runs: allocations and launches, with nothing looked up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from aclnn_array._compile.graph import Ref, Step
from aclnn_array._compile.replay import HostValue, Script, Task, planned_task
from aclnn_array._fusion.extraction import Argument
from aclnn_array._fusion.kernel import Parameter
from aclnn_array._fusion.schedule import Schedule


class KernelTask(Task):
    """A task that gets an address for each `Ref`, and a number for each `HostValue`."""

    __slots__ = ()

    @classmethod
    def of(
        cls,
        schedule: Schedule,
        run: Callable[..., Any],
        parameters: Iterable[Parameter],
        arguments: Iterable[Argument],
    ) -> KernelTask:
        layouts = schedule.buffers.layouts
        operands = (
            HostValue(buffer) if parameter.by_value else Ref(buffer, layouts[buffer], shift)
            for parameter, (buffer, shift) in zip(parameters, arguments, strict=True)
        )
        return cls(run, tuple(operands))


def tasks_of(schedule: Schedule) -> list[Task]:
    """A task for each stage of a schedule that is built, and whose launchers can be called."""
    return [
        planned_task(x)
        if isinstance(x, Step)
        else KernelTask.of(schedule, schedule.launchers[x.kernel], x.kernel.parameters, x.arguments)
        for x in schedule.stages
    ]


class KernelScript(Script, ABC):
    """The source of a schedule's replay.

    A target says how to spell an address, and how to clear a flag.
    """

    def __init__(self, schedule: Schedule, tasks: Sequence[Task]) -> None:
        super().__init__(schedule.graph, tasks)
        self._flags = set(schedule.flags)

    @abstractmethod
    def address(self, buffer: int) -> str:
        """The address of the first element of `self.array(buffer)`."""

    @abstractmethod
    def cleared(self, address: str) -> str:
        """A statement that sets the byte at an address to zero."""

    def number(self, buffer: int) -> str:
        """A fed scalar as a launcher takes it."""
        return f"h{buffer}[()]"

    def _value(self, x: Any) -> str:
        if type(x) is HostValue:
            return self.number(x.buffer)
        address = self.address(x.buffer)
        if x.buffer in self._flags:
            self._flags.remove(x.buffer)
            self.lines.append(self.cleared(address))
        return f"{address} + {x.start}" if x.start else address

    def call(self, index: int, task: Task) -> None:
        if isinstance(task, KernelTask):
            values = ", ".join(map(self._value, task.operands))
            self.lines.append(f"{self.name(task.run)}({values})")
        else:
            super().call(index, task)
