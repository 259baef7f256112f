"""Size limits between routes, which `aclnn-array tune` measures, and rows that obey them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from aclnn_array import Device, asarray
from aclnn_array.backend import Call, Composition, Kernel
from aclnn_array_ascend._kernel import Objection, first_objection
from aclnn_array_ascend._own.runtime import backend_on

# The multiply-adds of a 128 x 128 product.
AI_CPU_WORK = 128**3
# Stacks of tiny matrices need about as much work as copying them out would.
_LINEAR_WORK_PER_ELEMENT = 8

#: Every limit by its name, once the route table is imported.
LIMITS: dict[str, Limit] = {}


@dataclass(frozen=True)
class Limit:
    """The amount of work up to which one route is taken, and above which another is."""

    #: Its key in the tuning file.
    name: str
    #: What holds on a card that is not tuned.
    default: int
    #: What an amount counts, and the two routes, in words.
    unit: str
    below: str
    above: str
    #: The sizes at which `tune` times both routes, rising. A simulator runs only the first.
    sizes: Sequence[int]
    #: Makes the operands for a size, the same each time, and gives the call that is to be timed.
    work: Callable[[Device, int], Callable[[], Any]]
    #: The amount of that work.
    amount: Callable[[int], int] = int
    #: Whether either route needs our own kernels.
    own: bool = False

    def __post_init__(self) -> None:
        if LIMITS.setdefault(self.name, self) is not self:
            raise ValueError(f"there are two limits named {self.name!r}")

    def of(self, device: Device) -> int:
        return backend_on(device).tuning.limits.get(self.name, self.default)


def on_samples(
    function: Callable[..., Any], dtype: str, shapes: Callable[[int], Sequence[tuple[int, ...]]]
) -> Callable[[Device, int], Callable[[], Any]]:
    """A limit's `work`: `function` of seeded arrays, whose shapes follow from the size.

    Square matrices are symmetric and diagonally dominant, so every factorisation takes them.
    """

    def work(device: Device, size: int) -> Callable[[], Any]:
        generator, operands = np.random.default_rng(0), []
        for shape in shapes(size):
            values = generator.uniform(1, 9, shape)
            if len(shape) > 1 and shape[-1] == shape[-2]:
                values += values.mT + 18 * shape[-1] * np.eye(shape[-1])
            operands.append(asarray(values.astype(dtype), device=device))
        return partial(function, *operands)

    return work


def host_limit(
    name: str,
    default: int,
    sizes: Sequence[int],
    work: Callable[[Device, int], Callable[[], Any]],
    amount: Callable[[int], int] = lambda order: order**3,
) -> Limit:
    """The multiply-adds above which the host takes the work."""
    return Limit(name, default, "multiply-adds", "NPU", "host", sizes, work, amount)


def exceeds(call: Call, work: int, limit: int) -> bool:
    """Whether `work` multiply-adds are above the limit, and cubic rather than linear."""
    return work > max(limit, _LINEAR_WORK_PER_ELEMENT * call.size)


def host_first(
    name: str,
    sizes: Sequence[int],
    work: Callable[[Device, int], Callable[[], Any]],
    unit: str = "multiply-adds",
    amount: Callable[[int], int] = lambda order: order**3,
) -> Limit:
    """The work up to which the host beats a route of many launches. Only `tune` can say it does."""
    return Limit(name, 0, unit, "host", "NPU", sizes, work, amount, own=True)


def host_is_faster(limit: Limit, call: Call, amount: int) -> str | None:
    """For `Composition.slower_than_host`, with a limit from `host_first`."""
    most = limit.of(call.device)
    return f"tuning found the host faster up to {most:,} {limit.unit}" if amount <= most else None


def lacks_own_kernels(call: Call) -> str | None:
    """For `Composition.refuses`, so that a user learns what would keep the work on the card."""
    return backend_on(call.device).own.obstacle()


def has_own_kernels(call: Call) -> bool:
    return lacks_own_kernels(call) is None


def composed(function: Callable[..., Any], *unless: Objection) -> list[Kernel | Composition]:
    """A composition with objections, whose reasons `route` shows as it does a kernel's."""
    return [Composition(function, refuses=partial(first_objection, unless))]


def on_host(reason: str) -> list[Kernel | Composition]:
    return composed(lambda *args: None, lambda call: reason)
