"""Starts and supervises every child Python process of the library and of its command."""

from __future__ import annotations

import atexit
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any

#: For a child to open its device. That can be slow, and says nothing about a kernel.
OPEN_SECONDS = 300.0
_EXIT_SECONDS = 5.0
_INTERRUPT_SECONDS = 2.0
# The working folder stays off the path, where a user's file could replace a module of ours.
_SAFE_PATH = "-P"


def _child_environment() -> dict[str, str]:
    """An environment in which a child imports what this process does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def run_python(*arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    """Run `python *arguments` to its end, and collect what it prints."""
    return subprocess.run(
        [sys.executable, _SAFE_PATH, *arguments],
        env=_child_environment() | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )


def run_in_foreground(*arguments: str, **environment: str) -> tuple[int, bool]:
    """Run `python *arguments` on our terminal. Gives its exit status, and whether Ctrl-C came.

    The first Ctrl-C lets the child finish in its own way, and a second one kills it.
    """
    process = subprocess.Popen(
        [sys.executable, _SAFE_PATH, *arguments], env=os.environ | environment
    )
    try:
        return process.wait(), False
    except KeyboardInterrupt:
        try:
            with suppress(subprocess.TimeoutExpired):  # A terminal has told the child too.
                return process.wait(_INTERRUPT_SECONDS), True
            process.send_signal(signal.SIGINT)
            return process.wait(), True
        except KeyboardInterrupt:
            process.kill()
            return process.wait(), True


class ChildHungError(Exception):
    """A child gave no answer in time."""


class ChildCrashedError(Exception):
    """A child ended without answering. The message names the signal or the exit status."""

    def __init__(self, status: int) -> None:
        super().__init__(signal.strsignal(-status) if status < 0 else f"exit status {status}")
        #: Whether something else ended it, such as the user or a shortage of memory.
        self.from_outside = -status in (signal.SIGKILL, signal.SIGTERM)


class Child:
    """A process that answers requests, and may crash or hang. Its `module` calls `serve_parent`."""

    def __init__(self, module: str, output: IO[bytes] | int = subprocess.DEVNULL) -> None:
        self._connection, theirs = Pipe()
        self._parent = os.getpid()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, _SAFE_PATH, "-m", module, str(theirs.fileno())],
                env=_child_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # The user's Ctrl-C must not look like a kernel's crash.
            )
        atexit.register(self.stop, gently=True)

    def send(self, request: object) -> None:
        with suppress(OSError):  # The child has gone, and `receive` will say how.
            self._connection.send(request)

    def receive(self, seconds: float) -> Any:
        """Its next message. Raises `ChildHungError` or `ChildCrashedError` if none comes."""
        try:
            if self._connection.poll(seconds):
                return self._connection.recv()
        except (EOFError, OSError):
            if (status := self.stop(gently=True)) != -signal.SIGALRM:  # See `set_deadline`.
                raise ChildCrashedError(status) from None
        raise ChildHungError

    def stop(self, *, gently: bool = False) -> int:
        """Kill it, `gently` after some time to leave by itself. Gives its exit status."""
        if os.getpid() != self._parent:  # A forked process must leave its parent's child alone.
            return 0
        atexit.unregister(self.stop)
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS if gently else 0)
        finally:
            self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # A driver can make a process unkillable.
            return self._process.wait(_EXIT_SECONDS)
        return -signal.SIGKILL


def serve_parent(serve: Callable[[Connection], None]) -> None:
    """The main program of a `Child`. It ends when `serve` returns or the parent goes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))


def set_deadline(seconds: float) -> None:
    """In a child: die of a hang, should the parent not end it after `seconds`. 0 cancels."""
    signal.setitimer(signal.ITIMER_REAL, 2 * seconds)
