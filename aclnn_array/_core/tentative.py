"""Runs a composition on a new shape with no dry run, and backs out if a step has no route.

The composition has only made new arrays by then, so the call can be routed exactly and run again.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aclnn_array._core.backend import Plan


class _BackOut(BaseException):
    """As no `Exception`, it passes a composition's own handlers."""


class _Running(threading.local):
    def __init__(self) -> None:
        #: The compositions that this thread is running tentatively.
        self.plans: list[Plan] = []


_running = _Running()


def tentatively(run: Plan, plan_exactly: Callable[[], Plan]) -> Plan:
    """A plan that is `run` if all of its steps stay on the device, and else the exact one."""
    settled: Plan | None = None

    def plan(*operands: Any) -> Any:
        nonlocal settled
        if settled is not None:
            return settled(*operands)
        running = _running.plans
        if run in running:  # It has led back to itself.
            raise _BackOut
        depth = len(running)
        try:
            running.append(run)
            result = run(*operands)
        except _BackOut:
            pass
        else:
            settled = run
            return result
        finally:
            del running[depth:]
        settled = plan_exactly()
        return settled(*operands)

    return plan


def back_out() -> None:
    """A call has no route on its device. If it is a step of a tentative run, end that."""
    if _running.plans:
        raise _BackOut


@contextmanager
def suspended() -> Iterator[None]:
    """For work that is no step of the composition that set it off, such as a first-use check."""
    outer, _running.plans = _running.plans, []
    try:
        yield
    finally:
        _running.plans = outer
