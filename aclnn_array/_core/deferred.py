"""Errors that depend on device data: raised at once for a wait, or at the next wait."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

from aclnn_array._core.array import Array
from aclnn_array._core.device import Device
from aclnn_array._core.options import option
from aclnn_array._core.transfer import read

# Each pending check keeps its arrays alive, so a program that never waits is made to.
_MAX_PENDING = 1024
_serials = count()


def forbid(flags: Array, error: Callable[[], Exception]) -> None:
    """Raise `error()` if any of the boolean `flags` is true."""
    if flags.device._real is not None or not flags.size:
        return
    pending = flags.device._memo("pending checks")
    if option("checks") == "immediate":
        if read(flags, share=True).any():
            raise error()
        return
    pending[next(_serials)] = (flags, error)
    if len(pending) >= _MAX_PENDING:
        settle(flags.device)


def settle(device: Device) -> None:
    """Raise the first deferred error, if there is one. Later ones may follow from it."""
    pending = device._memo("pending checks")
    if not pending:
        return
    checks = [pending.pop(serial, None) for serial in tuple(pending)]
    for flags, error in filter(None, checks):
        if read(flags, share=True).any():
            raise error()
