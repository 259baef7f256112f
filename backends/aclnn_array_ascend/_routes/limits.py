"""Rows that hand work to the host above a size, and say so."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend._kernel import Objection, first_objection

# The multiply-adds of a 128 x 128 product. Not tuned on an NPU.
AI_CPU_WORK = 128**3
# Stacks of tiny matrices need about as much work as copying them out would.
_LINEAR_WORK_PER_ELEMENT = 8


def exceeds(call: Call, work: int, limit: int) -> bool:
    """Whether `work` multiply-adds are above the limit, and cubic rather than linear."""
    return work > max(limit, _LINEAR_WORK_PER_ELEMENT * call.size)


def composed(function: Callable[..., Any], *unless: Objection) -> list[Kernel | Composition]:
    """A composition with objections, whose reasons `route` shows as it does a kernel's."""
    return [Composition(function, refuses=partial(first_objection, unless))]


def on_host(reason: str) -> list[Kernel | Composition]:
    return composed(lambda *args: None, lambda call: reason)
