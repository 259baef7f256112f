"""Runs the routes on both sides of a size limit, and finds where the faster one changes."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array._core import router
from aclnn_array._core.registry import forget_plans
from aclnn_array_ascend._own.runtime import backend_on
from aclnn_array_ascend._routes.limits import Limit
from aclnn_array_ascend._tuning import Tuning

#: A limit that no call reaches.
NEVER = 1 << 62
_ROUNDS = 5
# Calls are repeated until a round lasts this long. After a slow call, no larger size is tried.
_ROUND_SECONDS, _SLOW_SECONDS = 2e-3, 0.5
# A lead that shrinks by less than this from one size to the next is taken to last.
_STEADY = 0.9
# By the bytes of a real part, and relative to the largest element. It tells a wrong route from a
# right one; accuracy is for the first-use checks and `conformance`.
_AGREEMENT = {2: 5e-2, 4: 1e-3, 8: 1e-9}

clock = time.perf_counter


class Timing(NamedTuple):
    """The seconds of one call by each route. A simulator gives none."""

    amount: int
    below: float | None
    above: float | None


class DisagreementError(Exception):
    """The two routes gave different answers."""


def replan(device: xp.Device) -> None:
    router.forget_choices(device)
    forget_plans()


@contextmanager
def _forced(device: xp.Device, limit: Limit, value: int) -> Iterator[None]:
    backend = backend_on(device)
    before = backend.tuning
    try:
        backend.tuning = Tuning(before.passed, before.limits | {limit.name: value})
        replan(device)
        yield
    finally:
        backend.tuning = before
        replan(device)


def _seconds(device: xp.Device, call: Callable[[], Any]) -> float:
    def one_round(calls: int) -> float:
        start = clock()
        for _ in range(calls):
            call()
        xp.synchronize(device)
        return max(clock() - start, 1e-9) / calls

    first = one_round(1)
    if first > _SLOW_SECONDS:
        return first
    calls = min(math.ceil(_ROUND_SECONDS / first), 1000)
    return min(one_round(calls) for _ in range(_ROUNDS))


class _Side(NamedTuple):
    answer: list[Any]
    route: object
    seconds: float | None


def _side(device: xp.Device, limit: Limit, size: int, value: int) -> _Side:
    with _forced(device, limit, value):
        call = limit.work(device, size)
        with xp.profile() as profile:  # This first call also compiles, checks and plans.
            result = call()
        parts = result if isinstance(result, tuple | list) else [result]
        answer = [xp.asnumpy(part) for part in parts if part is not None]
        seconds = None if device._backend.simulated else _seconds(device, call)
    return _Side(answer, (profile.kernels, profile.host_fallbacks), seconds)


def _agree(a: Any, b: Any) -> bool:
    if (a.shape, a.dtype) != (b.shape, b.dtype) or a.dtype.kind in "biu":
        return a.dtype == b.dtype and np.array_equal(a, b)
    tolerance = _AGREEMENT[a.real.dtype.itemsize]
    a, b = (x.astype(np.result_type(x.dtype, np.float32)) for x in (a, b))
    scale = np.max(np.abs(a), where=np.isfinite(a), initial=0)
    return np.allclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True)


def measure(device: xp.Device, limit: Limit) -> list[Timing]:
    """A timing for each size at which the limit decides the route, for as long as memory lasts."""
    timings = []
    for size in limit.sizes[:1] if device._backend.simulated else limit.sizes:
        try:
            below, above = (_side(device, limit, size, value) for value in (NEVER, 0))
        except MemoryError:
            break
        amount = limit.amount(size)
        if len(below.answer) != len(above.answer) or not all(
            map(_agree, below.answer, above.answer)
        ):
            raise DisagreementError(f"the two routes disagree at {amount:,} {limit.unit}")
        if below.route != above.route:
            timings.append(Timing(amount, below.seconds, above.seconds))
        if max(below.seconds or 0, above.seconds or 0) > _SLOW_SECONDS:
            break
    return timings


def crossing(limit: Limit, timings: Sequence[Timing]) -> int | None:
    """The limit that loses least time, in proportion, over these sizes. None without times."""
    leads = [math.log(t.above / t.below) for t in timings if t.below and t.above]
    if not leads:
        return None
    # The number of sizes that take the route below. One noisy size cannot move it far.
    count = max(range(len(leads) + 1), key=lambda count: sum(leads[:count]))
    if not count:
        return min(limit.default, timings[0].amount // 2)
    if count < len(leads):
        return math.isqrt(timings[count - 1].amount * timings[count].amount)
    reach = _caught_up(timings, leads) if limit.own else timings[-1].amount
    return max(limit.default, reach)


def _caught_up(timings: Sequence[Timing], leads: Sequence[float]) -> int:
    """Where our own kernel, which lost at every size, would draw level at its last rate."""
    if len(leads) < 2 or (gain := leads[-2] - leads[-1]) <= -math.log(_STEADY):
        return NEVER
    before, last = (math.log(t.amount) for t in timings[-2:])
    level = last + (last - before) * max(leads[-1], 0) / gain
    return round(math.exp(level)) if level < math.log(NEVER) else NEVER
