"""Rows that hand work to the host above a size, and say so."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aclnn_array.backend import Call, Composition, Kernel, Plan
from aclnn_array_ascend._kernel import Objection

# The multiply-adds of a 128 x 128 product. Not tuned on an NPU.
AI_CPU_WORK = 128**3
# Stacks of tiny matrices need about as much work as copying them out would.
_LINEAR_WORK_PER_ELEMENT = 8


def exceeds(call: Call, work: int, limit: int) -> bool:
    """Whether `work` multiply-adds are above the limit, and cubic rather than linear."""
    return work > max(limit, _LINEAR_WORK_PER_ELEMENT * call.size)


class _Objections(Kernel):
    """Never runs. It gives the reason why the composition after it does not apply."""

    name = "no kernel"

    def __init__(self, *unless: Objection) -> None:
        self._unless = unless

    def first(self, call: Call) -> str | None:
        reasons = (objection(call) for objection in self._unless)
        return next((reason for reason in reasons if reason is not None), None)

    def refuses(self, call: Call) -> str:
        return self.first(call) or ""

    def bind(self, call: Call) -> Plan:
        raise AssertionError("this row refuses every call")


def composed(function: Callable[..., Any], *unless: Objection) -> list[Kernel | Composition]:
    """A composition with objections, whose reasons `route` shows as it does a kernel's."""
    objections = _Objections(*unless)
    return [objections, Composition(function, lambda call: objections.first(call) is None)]


def on_host(reason: str) -> list[Kernel | Composition]:
    return [_Objections(lambda call: reason)]
