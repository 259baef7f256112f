"""Errors that depend on device data: raised at once for a wait, or at the next wait."""

from __future__ import annotations

import threading
from collections import UserDict
from collections.abc import Callable
from itertools import count
from typing import Any

from aclnn_array._core import tracing
from aclnn_array._core.array import Array
from aclnn_array._core.device import Device
from aclnn_array._core.options import option
from aclnn_array._core.transfer import read

# Each pending check keeps its arrays alive, so a program that never waits is made to.
_MAX_PENDING = 1024
_PENDING = "pending checks"
_serials = count()


def defers() -> bool:
    return tracing.current() is not None or option("checks") == "deferred"


def forbid(flags: Array, error: Callable[..., Exception], *details: Array) -> None:
    """If any of the boolean `flags` is true, raise what `error` makes of `details` in NumPy.

    `error` must hold no array itself, since a compiled function uses it again on each call.
    """
    if flags.device._real is not None or not flags.size:
        return
    if tracer := tracing.current():
        tracer.forbid(flags, error, details)
    elif defers():
        defer(error, flags, *details)
    else:
        _raise_if_flagged(error, flags, *details)


class _OfEachThread(threading.local, UserDict[int, Any]):
    pass


def separate_threads(device: Device) -> None:
    """From now on a wait raises only its own thread's errors, for threads with unrelated work."""
    device._memos[_PENDING] = _OfEachThread()  # type: ignore[assignment]


def defer(error: Callable[..., Exception], flags: Array, *details: Array) -> None:
    pending = flags.device._memo(_PENDING)
    pending[next(_serials)] = (error, flags, *details)
    if len(pending) >= _MAX_PENDING:
        settle(flags.device)


def _raise_if_flagged(error: Callable[..., Exception], flags: Array, *details: Array) -> None:
    if read(flags, share=True).any():
        raise error(*(read(x, share=True) for x in details))


def settle(device: Device) -> None:
    """Raise the first deferred error, if there is one. Later ones may follow from it."""
    pending = device._memo(_PENDING)
    if not pending:
        return
    checks = [pending.pop(serial, None) for serial in tuple(pending)]
    for check in filter(None, checks):
        _raise_if_flagged(*check)
