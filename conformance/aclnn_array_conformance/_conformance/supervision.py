"""Keeps a device in a child process, and starts another when a kernel has ended the last."""

from __future__ import annotations

import os
import tempfile
from typing import Any, NamedTuple

import aclnn_array as xp
from aclnn_array._checks.processes import OPEN_SECONDS, Child, ChildCrashedError, ChildHungError
from aclnn_array._checks.trial import Subject as Check
from aclnn_array_conformance._conformance.cases import Case, Subject
from aclnn_array_conformance._conformance.trial import Result, add_failure, new_result
from aclnn_array_conformance._results import anonymous

_LAST_LINE_BYTES = 2000


class Progress(NamedTuple):
    """The result so far, and the case that is about to run."""

    result: Result
    case: Case | None


class _LostError(Exception):
    def __init__(self, status: str, problem: str) -> None:
        super().__init__(problem)
        self.status = status


class _Child(Child):
    """It keeps what the process prints, whose last line often says why it crashed."""

    def __init__(self) -> None:
        self.output = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `Supervisor.close`
        super().__init__(f"{__package__}.child", self.output)

    def receive(self, seconds: float) -> Any:
        try:
            return super().receive(seconds)
        except ChildHungError:
            raise _LostError("hang", f"it gave no answer in {seconds:g} s") from None
        except ChildCrashedError as crash:
            self.output.seek(max(0, self.output.seek(0, os.SEEK_END) - _LAST_LINE_BYTES))
            last_line = self.output.read().decode(errors="replace").strip().splitlines()[-1:]
            problem = ": ".join([f"it ended the process ({crash})", *last_line])
            raise _LostError("crash", anonymous(problem)) from None


class Supervisor:
    """Runs subjects and probes on one device. Raises `DeviceError` if that does not open."""

    description: dict[str, Any]
    #: The name, kernel and summary of each.
    traps: list[tuple[str, str, str]]
    #: What `doctor` would say. It comes first, so a device that does not open has one too.
    diagnosis: dict[str, Any] | None = None

    def __init__(self, device: xp.Device, seconds: float) -> None:
        self._name, self._seconds = str(device), seconds
        self._child: _Child | None = None

    def open(self) -> _Child:
        if self._child is None:
            self._child = _Child()
            self._child.send((self._name, self._seconds, self.diagnosis is None))
            try:
                while isinstance(answer := self._child.receive(OPEN_SECONDS), dict):
                    self.diagnosis = answer
            except _LostError as lost:
                answer = str(lost)
            if isinstance(answer, str):
                raise xp.DeviceError(answer)
            self.description, self.traps = answer
        return self._child

    def close(self, *, gently: bool = False) -> None:
        child, self._child = self._child, None
        if child is not None:
            with child.output:
                child.stop(gently=gently)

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
