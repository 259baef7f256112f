"""Checks doubtful kernels in a child process, where a crash or a hang costs only that kernel."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar, cast

from aclnn_array._checks.processes import OPEN_SECONDS, Child, ChildCrashedError, ChildHungError
from aclnn_array._checks.trial import Subject, Verdict, examine, operation_of
from aclnn_array._core.backend import Kernel
from aclnn_array._core.device import Device, PerDevice, open_backends
from aclnn_array._core.errors import DeviceError
from aclnn_array._core.profiling import unrecorded

_DEFAULT_CHECK_SECONDS = 60.0
# The child that has the device open, by the id of its parent: a forked process starts its own.
_children: PerDevice[dict[int, Child]] = PerDevice(dict)
_Result = TypeVar("_Result")


class Outcome(NamedTuple):
    """What came of a job in the child."""

    result: object = None
    failure: Verdict | None = None
    #: Whether the child's device is fit for another job.
    reusable: bool = True


class FailedInChildError(Exception):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.problem)
        self.verdict = verdict


def check_seconds() -> float:
    text = os.environ.get("ACLNN_ARRAY_CHECK_TIMEOUT")
    with suppress(ValueError):
        if 0 < (seconds := float(text or _DEFAULT_CHECK_SECONDS)) < 1e6:
            return seconds
    raise ValueError(f"ACLNN_ARRAY_CHECK_TIMEOUT must be a number of seconds, not {text!r}")


def _start(device: Device) -> Child:
    backend = device._backend
    # Starting a process while a copy is in flight is unsupported on Ascend (R14).
    with unrecorded():
        backend.synchronize()
        for other in open_backends():
            if type(other) is type(backend):
                with suppress(DeviceError):  # Its own next use will say so.
                    other.synchronize()
        with backend.lock:
            backend.synchronize()
            child = Child("aclnn_array._checks.child")
    child.send((str(device), backend.reopen))
    return child


def _hand_over(child: Child, job: Callable[[Device], object], seconds: float) -> str | None:
    """Returns why the child has not started the job, if it has not."""
    child.send((job, seconds))
    try:
        failure: str | None = child.receive(OPEN_SECONDS)
    except (ChildHungError, ChildCrashedError):
        return "the child process did not start"
    return failure


def _outcome(device: Device, job: Callable[[Device], object]) -> Outcome:
    def failed(problem: str, **qualities: bool) -> Outcome:
        return Outcome(failure=Verdict(problem, **qualities))

    if device._backend.reopen is None:
        return failed("its backend cannot check it in a child process", lasting=False)
    seconds, waiting = check_seconds(), _children[device]
    child = waiting.pop(os.getpid(), None)
    try:
        if child is not None and _hand_over(child, job, seconds) is not None:
            child.stop()  # It had left after a time without work.
            child = None
        if child is None:
            child = _start(device)
            if failure := _hand_over(child, job, seconds):
                return failed(f"it could not be tried safely: {failure}", lasting=False)
        outcome: Outcome = child.receive(seconds)
        if outcome.reusable:
            waiting[os.getpid()], child = child, None
        return outcome
    except ChildHungError:
        return failed(f"it hung a child process for {seconds:g} s", provisional=True)
    except ChildCrashedError as crash:
        return failed(f"it crashed a child process ({crash})", provisional=crash.from_outside)
    except OSError as error:
        return failed(f"it could not be tried safely: {error}", lasting=False)
    finally:
        if child is not None:
            child.stop()


def in_child(device: Device, job: Callable[[Device], _Result], *, stage: str = "") -> _Result:
    """Call a picklable `job` in this device's child process, with the device as opened there.

    It is for the functions that are given to `vouched`, which makes a failure the verdict.
    `stage`, such as "while compiling", is put before what went wrong.
    """
    outcome = _outcome(device, job)
    if failure := outcome.failure:
        raise FailedInChildError(
            failure._replace(problem=f"{stage}, {failure.problem}") if stage else failure
        )
    return cast("_Result", outcome.result)


def _examine(subject: Subject, device: Device) -> Verdict:
    kernel = next(
        route
        for route in device._backend._routes_for(operation_of(subject))
        if isinstance(route, Kernel)
        and (route.name, route.variant) == (subject.kernel, subject.variant)
    )
    return examine(device, subject, kernel)


def examine_in_child(device: Device, subject: Subject) -> Verdict:
    """Check a kernel in this device's child process. The caller holds the device's check lock."""
    outcome = _outcome(device, partial(_examine, subject))
    return outcome.failure or cast("Verdict", outcome.result)


def dismiss_child(device: Device) -> None:
    """End this device's child process now, if it has one."""
    if child := _children[device].pop(os.getpid(), None):
        child.stop(gently=True)
