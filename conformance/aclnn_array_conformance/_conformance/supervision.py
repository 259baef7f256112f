"""Keeps a device in a child process, and starts another when a kernel has ended the last."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, NamedTuple

import aclnn_array as xp
from aclnn_array._checks.isolation import child_environment
from aclnn_array._checks.trial import Subject as Check
from aclnn_array_conformance._conformance.cases import Case, Subject
from aclnn_array_conformance._conformance.trial import Result, add_failure, new_result
from aclnn_array_conformance._results import anonymous

# Opening a card can be slow, and says nothing about a kernel.
_OPEN_SECONDS = 300.0
_EXIT_SECONDS = 5.0
_LAST_WORDS_BYTES = 2000


class Progress(NamedTuple):
    """The result so far, and the case that is about to run."""

    result: Result
    case: Case | None


class _LostError(Exception):
    def __init__(self, status: str, problem: str) -> None:
        super().__init__(problem)
        self.status = status


class _Child:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `stop`
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child", str(theirs.fileno())],
                env=child_environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,  # The user's Ctrl-C must not look like a kernel's crash.
            )

    def send(self, request: object) -> None:
        with suppress(OSError):  # `receive` will say what became of it.
            self._connection.send(request)

    def receive(self, seconds: float) -> Any:
        try:
            if self._connection.poll(seconds):
                return self._connection.recv()
        except (EOFError, OSError):
            raise _LostError("crash", self._cause_of_death()) from None
        raise _LostError("hang", f"it gave no answer in {seconds:g} s")

    def _cause_of_death(self) -> str:
        status = self._end(_EXIT_SECONDS)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        last_line = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        return anonymous(": ".join([f"it ended the process ({how})", *last_line]))

    def _end(self, patience: float) -> int:
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # A driver can make a process unkillable.
            return self._process.wait(_EXIT_SECONDS)
        return -signal.SIGKILL

    def stop(self, patience: float) -> None:
        with self._output:
            self._end(patience)


class Supervisor:
    """Runs subjects and probes on one device. Raises `DeviceError` if that does not open."""

    description: dict[str, Any]
    #: The name, kernel and summary of each.
    traps: list[tuple[str, str, str]]

    def __init__(self, device: xp.Device, seconds: float) -> None:
        self._name, self._seconds = str(device), seconds
        self._child: _Child | None = None

    def open(self) -> _Child:
        if self._child is None:
            self._child = _Child()
            self._child.send((self._name, self._seconds))
            try:
                answer = self._child.receive(_OPEN_SECONDS)
            except _LostError as lost:
                answer = str(lost)
            if isinstance(answer, str):
                raise xp.DeviceError(answer)
            self.description, self.traps = answer
        return self._child

    def close(self, *, gently: bool = False) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.stop(_EXIT_SECONDS if gently else 0)

    def examine(self, subject: Subject) -> Result | str | None:
        """The result, or why it cannot be had; None if the operation lacks the dtype."""
        child, latest = self.open(), Progress(new_result(self._name, subject), None)
        child.send(subject)
        checked: list[str] = []
        try:
            while isinstance(answer := child.receive(self._seconds), Progress | Check):
                if isinstance(answer, Check):
                    checked = [answer.kernel]
                else:
                    latest, checked = answer, []
        except _LostError as lost:
            self.close()
            add_failure(latest.result, subject, latest.case, str(lost), checked)
            return latest.result | {"status": lost.status}
        if isinstance(answer, dict) and answer["status"] == "error":
            self.close(gently=True)  # After a fault the card cannot be trusted (R46).
        return answer  # type: ignore[no-any-return]

    def probe(self, index: int) -> Result:
        child = self.open()
        child.send(index)
        try:
            outcome = child.receive(self._seconds)
        except _LostError as lost:
            self.close()
            outcome = {"status": lost.status, "detail": str(lost)}
        if outcome["status"] == "error":
            self.close(gently=True)
        named = dict(zip(("trap", "kernel", "summary"), self.traps[index], strict=True))
        return {"device": self._name, **named, **outcome}
