"""Errors that depend on device data. Raising one at once costs a wait, so it may be deferred.

A compiled call's error is raised by the calling thread's next wait, or by whoever reads an array
that *carries* it: one that the call returned or wrote to, or one computed from those.
"""

from __future__ import annotations

import os
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

from aclnn_array._core import exiting, tracing
from aclnn_array._core.array import Array
from aclnn_array._core.device import Device, PerDevice, host_device
from aclnn_array._core.options import option
from aclnn_array._core.transfer import read

# Each pending check keeps its arrays alive, so a program that never waits is made to.
_MAX_PENDING = 1024
# The references to an object that only one list holds, as `getrefcount` counts them.
_UNUSED = 2
_AT_EXIT = "aclnn_array: this error was deferred, and the program never waited for it:\n"


class DeferredError:
    """An error that the device may have found."""

    __slots__ = ("arrays", "details", "error", "raised_in", "results", "thread")

    def __init__(
        self, error: Callable[..., Exception], arrays: Sequence[Array], thread: object | None
    ) -> None:
        self.error = error
        #: The flags that say whether it occurred, then its details. Empty once they have been read.
        self.arrays = arrays
        #: What `error` takes, if a flag was true.
        self.details: list[Any] | None = None
        #: The thread whose next wait raises it. None for any.
        self.thread = thread
        #: The ids of the buffers that its call returned.
        self.results: frozenset[int] = frozenset()
        #: The threads that it has been raised in. None once it need never be raised again.
        self.raised_in: frozenset[object] | None = frozenset()

    def has_failed(self) -> bool:
        if arrays := self.arrays:
            if read(arrays[0], share=True).any():
                self.details = [read(x) for x in arrays[1:]]
            self.arrays = ()
        return self.details is not None


# By the id of a buffer: a reference whose death removes the entry, and the checks that it carries.
_carriers: dict[int, tuple[Any, frozenset[DeferredError]]] = {}
# The devices that have had checks, and the process that made them.
checked_devices: dict[Device, int] = {}
# The checks that no wait has settled yet, in order.
_pending: PerDevice[dict[DeferredError, None]] = PerDevice(dict)
_separate_threads = PerDevice(threading.Event)
_never_waits = ContextVar("never waits", default=False)


def _carried_by(arrays: Iterable[Any]) -> frozenset[DeferredError]:
    found: frozenset[DeferredError] = frozenset()
    for x in arrays:
        if type(x) is Array and (entry := _carriers.get(id(x._buffer))):
            found = found | entry[1] if found else entry[1]
    return found


class _Holder:
    """Stands in for a weak reference to a buffer that allows none, such as CuPy's.

    It lets go with the array that it was made for, or if views outlive that, at a later sweep.
    """

    def __init__(self, x: Array, forget: Callable[[Any], None]) -> None:
        self.buffer = buffer = [x._buffer]
        count = sys.getrefcount

        # Not a method, which would put the holder in a cycle. A dying array still holds its buffer.
        def let_go(gone: Any, alone: int = _UNUSED + 1) -> None:
            if count(buffer[0]) <= alone:
                forget(gone)

        self.watch = weakref.ref(x, let_go)

    def is_unused(self) -> bool:
        return sys.getrefcount(self.buffer[0]) <= _UNUSED


def _sweep() -> None:
    for key, (reference, _) in tuple(_carriers.items()):
        if type(reference) is _Holder and reference.is_unused():
            _carriers.pop(key, None)


def _let_carry(arrays: Iterable[Any], checks: frozenset[DeferredError]) -> None:
    for x in (x for x in arrays if type(x) is Array and x.size):
        key = id(x._buffer)

        def forget(gone: Any, key: int = key, carriers: Any = _carriers) -> None:
            carriers.pop(key, None)

        reference, before = _carriers.get(key, (None, None))
        if reference is None:
            try:
                reference = weakref.ref(x._buffer, forget)
            except TypeError:
                reference = _Holder(x, forget)
        _carriers[key] = reference, checks | before if before and before is not checks else checks


def pass_on(operands: Iterable[Any], results: Iterable[Any]) -> None:
    """Let `results` carry what `operands` do."""
    if _carriers and (checks := _carried_by(operands)):
        _let_carry(results, checks)


class _Propagator(threading.local):
    """Makes each operation's results carry the deferred errors that its operands carry.

    It slows operations a little, so it runs only while a worker thread has errors pending. The
    main thread waits sooner or later, which raises its own.
    """

    busy = False

    def __call__(self, operands: Sequence[Any]) -> _Propagator | None:
        return self if not self.busy and _carried_by(operands) else None

    def interrupt(self, reason: str) -> None:
        """There is no trace to end."""

    def call(self, op: Any, operands: Sequence[Any], params: Any, out: Array | None = None) -> Any:
        self.busy = True
        try:
            result = op(*operands, *params) if out is None else op.into(out, *operands, *params)
        finally:
            self.busy = False
        pass_on(operands, result if type(result) is tuple else (result,))
        return result


_propagator = _Propagator()


class never_waiting:
    """Inside this block, as in compiled code, no route is chosen that would wait for the device."""

    __slots__ = ("_token",)

    def __enter__(self) -> None:
        self._token = _never_waits.set(True)

    def __exit__(self, *error: object) -> None:
        _never_waits.reset(self._token)


def defers() -> bool:
    """Whether errors that depend on device data are put off until a later wait."""
    return tracing.current() is not None or _never_waits.get() or option("checks") == "deferred"


def forbid(flags: Array, error: Callable[..., Exception], *details: Array) -> None:
    """If any of the boolean `flags` is true, raise what `error` makes of `details` in NumPy.

    `error` must hold no array itself, since a compiled function uses it again on each call.
    """
    device = flags.device
    if device._real is not None or not flags.size:
        return
    if tracer := tracing.current():
        tracer.forbid(flags, error, details)
    elif defers():  # No array is known to carry it, so any thread's wait raises it.
        thread = threading.current_thread() if _separate_threads[device].is_set() else None
        _add(device, [DeferredError(error, (flags, *details), thread)])
    elif read(flags, share=True).any():
        raise error(*(read(x, share=True) for x in details))


def may_be_pending() -> bool:
    """Whether a wait, for any device, may have an error to raise."""
    return bool(_carriers) or any(_pending[device] for device in tuple(checked_devices))


def separate_threads(device: Device) -> None:
    """From now on no wait raises another thread's error, unless it reads that one's results."""
    _separate_threads[device].set()


def defer(
    found: Sequence[tuple[Callable[..., Exception], Sequence[Array]]],
    results: Sequence[Array],
    written: Sequence[Array],
) -> None:
    """Note a compiled call's checks: for each its error, then its flags and details."""
    device, thread = found[0][1][0].device, threading.current_thread()
    checks = [DeferredError(error, arrays, thread) for error, arrays in found]
    if device is host_device() and not (checks := [*filter(DeferredError.has_failed, checks)]):
        return
    for check in checks:
        check.results = frozenset(id(x._buffer) for x in results)
    _sweep()
    _let_carry((*results, *written), frozenset(checks))
    _add(device, checks)
    if thread is not threading.main_thread():
        tracing.observe(_propagator)


def _add(device: Device, checks: Sequence[DeferredError]) -> None:
    pending = _pending[device]
    pending.update(dict.fromkeys(checks))
    if device not in checked_devices:
        checked_devices[device] = os.getpid()
        exiting.reports[_report_pending] = None
    if len(pending) >= _MAX_PENDING:
        settle(device)


def settle(device: Device, x: Array | None = None) -> None:
    """After a wait, which has read `x` if that is given, raise the first error that is due.

    The other due errors may be its consequences, so they count as raised too.
    """
    if not checked_devices:
        return
    pending = _pending[device]
    if not pending and not _carriers:
        return
    thread, carried = threading.current_thread(), _carried_by([x])
    due = []
    for check in dict.fromkeys((*tuple(pending), *carried)):
        if not check.has_failed():
            check.raised_in = None
        elif check.raised_in is None or thread in check.raised_in:
            continue
        elif check in carried or check.thread in (None, thread):
            due.append(check)
            # A pool's thread may have gone on to other work, so the results keep the error.
            check.raised_in = None if check in carried else check.raised_in | {thread}
        else:
            continue
        pending.pop(check, None)
    _drop_finished()
    if due:
        raise due[0].error(*due[0].details or ())


def _drop_finished() -> None:
    _sweep()
    for key, (reference, checks) in tuple(_carriers.items()):
        left = [
            c for c in checks if c.raised_in is not None and (not c.raised_in or key in c.results)
        ]
        if not left:
            _carriers.pop(key, None)
        elif len(left) < len(checks):
            _carriers[key] = reference, frozenset(left)
    if not any(not check.raised_in for _, checks in tuple(_carriers.values()) for check in checks):
        tracing.observe(None)


def _report_pending() -> None:
    ours = [device for device, process in tuple(checked_devices.items()) if process == os.getpid()]
    for device in ours:
        if check := next(filter(DeferredError.has_failed, tuple(_pending[device])), None):
            error = check.error(*check.details or ())
            sys.stderr.write(_AT_EXIT + "".join(traceback.format_exception_only(error)))
