"""Chains of launches as built-in functions, and the threads that share their tasks.

`runtime.ll` is the native half. The workers never touch Python, and use its C API only for portable
threads and locks.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from aclnn_array_numpy._blocks import aligned_empty
from aclnn_array_numpy._codegen import jit

MAX_ARGUMENTS, MAX_THREADS = 1024, 512
#: In place of an array's position, for an argument that is a plain number.
NUMBER = -1
# About a tenth of a millisecond.
_POLLS = 400
# The words of `%Pool` and `%Seat`, and the places in them that are set from here.
_WORDS = 16
_THREADS, _LOCK, _POOL, _NUMBER = 1, 2, 3, 4
_METH_FASTCALL = 0x80
# Python handles signals between native calls, so one ends after about a tenth of a second's work.
_CALL_WORK = 1 << 27
_IMPORTS = (
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
    "PyBool_FromLong",
    "PyThread_acquire_lock",
    "PyThread_release_lock",
)


class Launch(NamedTuple):
    #: The address of `void kernel(i64 *arguments, i64 task)`.
    kernel: int
    tasks: int
    #: Each is an array's position in the call and bytes to add to its address, or NUMBER and one.
    arguments: Sequence[tuple[int, int]]
    #: As `Tiling.work`.
    work: int


class _Method(ctypes.Structure):
    """CPython's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def _python(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def thread_count() -> int:
    """The cores that this process may use, or fewer if `OMP_NUM_THREADS` says so."""
    has_mask = hasattr(os, "sched_getaffinity")
    cores = min(len(os.sched_getaffinity(0)) if has_mask else os.cpu_count() or 1, MAX_THREADS)
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(asked), cores) if asked.isdecimal() and len(asked) < 9 and int(asked) else cores


class _Runtime:
    def __init__(self) -> None:
        source = Template(Path(__file__).with_suffix(".ll").read_text(encoding="utf-8")).substitute(
            # An array's address is its first field, which is part of NumPy's ABI.
            DATA_OFFSET=object.__basicsize__,
            MAX_ARGUMENTS=MAX_ARGUMENTS,
            POLLS=_POLLS,
        )
        imports = {
            name: ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0
            for name in _IMPORTS
        }
        self.library = jit.Library(source, jit.host(), "worker", "run_chain", imports=imports)
        self.method = _Method(b"run_chain", self.library.address("run_chain"), _METH_FASTCALL)
        self.pool = aligned_empty(8 * _WORDS * (1 + MAX_THREADS)).view(np.int64).reshape(-1, _WORDS)
        self.forget_workers()
        os.register_at_fork(after_in_child=self.forget_workers)
        # The workers outlive the interpreter, so their code and memory must never be freed.
        _python("Py_IncRef", None, ctypes.py_object)(self)

    def forget_workers(self) -> None:
        self.pool[:] = 0
        self._starters: dict[str, object] = {}

    def start_workers(self) -> None:
        """Only the first caller starts them. Others go on meanwhile, with those that there are."""
        header, me = self.pool[0], object()
        header[_THREADS] = max(1, header[_THREADS])
        if self._starters.setdefault("first", me) is not me:
            return
        address = ctypes.c_void_p
        start = _python("PyThread_start_new_thread", ctypes.c_long, address, address)
        for number, seat in enumerate(self.pool[2 : 1 + thread_count()], 1):
            lock = _python("PyThread_allocate_lock", address)()
            _python("PyThread_acquire_lock", ctypes.c_int, address, ctypes.c_int)(lock, 1)
            seat[[_LOCK, _POOL, _NUMBER]] = lock, header.ctypes.data, number
            if start(self.library.address("worker"), seat.ctypes.data) == -1:
                break  # The system allows no more threads.
            header[_THREADS] = number + 1


_runtimes: list[_Runtime] = []


def _runtime() -> _Runtime:
    """Threads that race here may each make one, but all use the first."""
    if not _runtimes:
        _runtimes.append(_Runtime())
    return _runtimes[0]


_new_function = _python(
    "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)


class _Table(np.ndarray[Any, Any]):
    """A chain's launches, which keeps their code loaded."""

    owners: object


def _native(launches: Sequence[Launch], owners: object, is_long: bool) -> Callable[..., bool]:
    runtime = _runtime()
    words = [runtime.pool.ctypes.data, is_long]
    for kernel, tasks, arguments, _ in launches:
        assert tasks > 0
        assert 0 < len(arguments) <= MAX_ARGUMENTS
        words += [kernel, tasks, len(arguments), *(word for pair in arguments for word in pair)]
    table = np.array([*words, 0], np.int64).view(_Table)
    table.owners = owners, runtime
    function: Callable[..., bool] = _new_function(ctypes.addressof(runtime.method), table, None)
    return function


def start_workers() -> None:
    _runtime().start_workers()


def chain(launches: Sequence[Launch], owners: object, *, is_long: bool) -> Callable[..., bool]:
    """A function of NumPy arrays that makes the launches. It checks nothing about the arrays.

    A long chain releases the GIL. It gives False and does nothing if `start_workers` is due first,
    which it is once in each process.
    """
    groups: dict[int, list[Launch]] = {}
    done = 0
    for launch in launches:
        groups.setdefault(done // _CALL_WORK, []).append(launch)
        done += launch.work
    calls = [_native(group, owners, is_long) for group in groups.values()]

    def in_turn(*arrays: Any) -> bool:
        for call in calls:
            while not call(*arrays):
                start_workers()
        return True

    return calls[0] if len(calls) == 1 else in_turn
