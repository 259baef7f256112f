"""Checks doubtful kernels in a child process, where a crash or a hang costs only that kernel."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from aclnn_array._checks.trial import Subject, Verdict
from aclnn_array._core.device import Device, PerDevice, open_backends
from aclnn_array._core.errors import DeviceError
from aclnn_array._core.profiling import unrecorded

# Opening a card can be slow, and says nothing about the kernel.
_OPEN_SECONDS = 300.0
_DEFAULT_CHECK_SECONDS = 60.0
_EXIT_SECONDS = 5.0


def _check_seconds() -> float:
    text = os.environ.get("ACLNN_ARRAY_CHECK_TIMEOUT")
    with suppress(ValueError):
        if 0 < (seconds := float(text or _DEFAULT_CHECK_SECONDS)) < 1e6:
            return seconds
    raise ValueError(f"ACLNN_ARRAY_CHECK_TIMEOUT must be a number of seconds, not {text!r}")


def child_environment() -> dict[str, str]:
    """For a Python process that must import what this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


class _Child:
    """One process with the device open, used for check after check until it dies or idles."""

    def __init__(self, device: Device) -> None:
        self._connection, theirs = Pipe()
        self._parent = os.getpid()
        backend = device._backend
        # Starting a process while a copy is in flight is unsupported on Ascend (R14).
        with unrecorded():
            backend.synchronize()
            for other in open_backends():
                if type(other) is type(backend):
                    with suppress(DeviceError):  # Its own next use will say so.
                        other.synchronize()
        with theirs, backend.lock, unrecorded():
            backend.synchronize()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "aclnn_array._checks.child", str(theirs.fileno())],
                env=child_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # The user's Ctrl-C must not look like a kernel's crash.
            )
        atexit.register(self.stop, _EXIT_SECONDS)
        with suppress(OSError):
            self._connection.send((str(device), backend.reopen))

    def _answer(self, seconds: float) -> Any:
        if not self._connection.poll(seconds):
            raise TimeoutError
        return self._connection.recv()

    def begin(self, subject: Subject, seconds: float) -> str | None:
        """Hand over a check. Returns why the child has not started it, if it has not."""
        try:
            with suppress(OSError):  # It may have left word of why it stopped listening.
                self._connection.send((subject, seconds))
            failure = self._answer(_OPEN_SECONDS)
        except (EOFError, OSError):
            return "the child process did not start"
        return None if failure is None else str(failure)

    def finish(self, seconds: float) -> tuple[Verdict, bool]:
        """The verdict, and whether this child is fit for another check."""
        hung = Verdict(f"it hung a child process for {seconds:g} s", provisional=True)
        try:
            verdict, fit = self._answer(seconds)
        except TimeoutError:
            return hung, False
        except (EOFError, OSError):
            status = self.stop(_EXIT_SECONDS)
            if status == -signal.SIGALRM:  # Its own timer.
                return hung, False
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            from_outside = -status in (signal.SIGKILL, signal.SIGTERM)
            return Verdict(f"it crashed a child process ({how})", provisional=from_outside), False
        return verdict, fit

    def stop(self, patience: float = 0) -> int:
        if os.getpid() != self._parent:
            return 0
        atexit.unregister(self.stop)
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        return self._process.wait()


# By the id of the process that started it, since a forked process must start its own.
_children: PerDevice[dict[int, _Child]] = PerDevice(dict)


def examine_in_child(device: Device, subject: Subject) -> Verdict:
    """Check a kernel in this device's child process. The caller holds the device's check lock."""
    if device._backend.reopen is None:
        return Verdict("its backend cannot check it in a child process", lasting=False)
    seconds, waiting = _check_seconds(), _children[device]
    child: _Child | None = waiting.pop(os.getpid(), None)
    try:
        if child is not None and child.begin(subject, seconds) is not None:
            child.stop()  # It has idled out.
            child = None
        if child is None:
            child = _Child(device)
            if failure := child.begin(subject, seconds):
                return Verdict(f"it could not be tried safely: {failure}", lasting=False)
        verdict, fit = child.finish(seconds)
        if fit:
            waiting[os.getpid()], child = child, None
        return verdict
    except OSError as error:
        return Verdict(f"it could not be tried safely: {error}", lasting=False)
    finally:
        if child is not None:
            child.stop()


def dismiss_child(device: Device) -> None:
    """End this device's child process now, if it has one."""
    if child := _children[device].pop(os.getpid(), None):
        child.stop(_EXIT_SECONDS)
