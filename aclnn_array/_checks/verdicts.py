"""Decides whether a kernel may be used, checking it first if nothing is known of it."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar

from aclnn_array._checks import isolation, unfinished, verdict_cache
from aclnn_array._checks.trial import Subject, Verdict, examine, subject_of
from aclnn_array._core import router, tentative
from aclnn_array._core.backend import Kernel, Trust
from aclnn_array._core.call import Call
from aclnn_array._core.callers import warn
from aclnn_array._core.device import Device, PerDevice
from aclnn_array._core.errors import DeviceFaultError, DeviceWarning, KernelRefusedError
from aclnn_array._core.options import switch
from aclnn_array._core.profiling import unrecorded
from aclnn_array._core.registry import remember

#: The operation in the subject of a generated kernel.
GENERATED = "generated"
#: Called before each check, so that a supervisor knows which one ran if the process dies.
watchers: list[Callable[[Subject], None]] = []
#: The verdicts that this process has reached or loaded.
reached: PerDevice[dict[Subject, Verdict]] = PerDevice(dict)
_stored_failures: PerDevice[dict[str, set[str]]] = PerDevice(dict)
# The kernels that a warning has been given for. The value tells which thread came first.
_dropped: PerDevice[dict[object, object]] = PerDevice(dict)
# By process, since a forked child would inherit a lock that nothing will release.
_locks: PerDevice[dict[int, threading.RLock]] = PerDevice(dict)
_Loaded = TypeVar("_Loaded")


def objection(call: Call, kernel: Kernel) -> str | None:
    """Why a kernel that claims this call is not to be used for it; None if it is."""
    device, trust, subject = call.device, kernel.trust(call), subject_of(call, kernel)
    refusals = router.refusals[device]
    if refusals and (refusal := refusals.get(subject) or refusals.get(_exact_call(call, subject))):
        return f"{subject} was refused: {refusal}"
    if trust is Trust.TRUSTED:
        return None
    if trust is Trust.MISSING:
        return _drop(device, kernel.name, f"{kernel.name} is missing from this installation")
    if not switch("ACLNN_ARRAY_VERIFY", default=True):
        doubtful = trust is Trust.DOUBTFUL
        return (
            f"{subject} is doubtful, and ACLNN_ARRAY_VERIFY=0 bars its check" if doubtful else None
        )
    if trust is Trust.DOUBTFUL:
        check = partial(isolation.examine_in_child, device, subject)
    else:
        trial = partial(examine, device, subject, kernel)
        isolable = device._backend.reopen is not None
        check = partial(_check_isolable if isolable else _check_only_here, device, subject, trial)
    problem = _verdict(device, subject, check).problem
    if problem == "":
        return f"no test case covers {subject}"
    return problem and _drop(device, subject, f"{subject} failed its check: {problem}")


def ability_objection(device: Device, ability: str, trial: Callable[[], Verdict]) -> str | None:
    """Why something that is no kernel, such as graph capture, is not to be used; None if it is."""
    if not switch("ACLNN_ARRAY_VERIFY", default=True):
        return None
    subject = Subject("compile", ability, "", ("float32",), ("float32",))
    check = partial(_check_only_here, device, subject, unrecorded()(trial))
    problem = _verdict(device, subject, check).problem
    return problem and _drop(device, subject, f"{ability} failed its check: {problem}")


def vouched(
    device: Device,
    name: str,
    variant: str,
    check: Callable[[], str | None],
    load: Callable[[], _Loaded],
    *,
    anew: bool = False,
) -> _Loaded:
    """What `load` gives, once a generated kernel has passed `check`, which says what is wrong.

    Both may use `in_child`. If either fails, this warns once and raises `KernelRefusedError`.
    `variant` tells apart kernels of one name. With `anew`, a verdict on disk does not count.
    """
    subject, fingerprint = Subject(GENERATED, name, variant, (), ()), device._backend.fingerprint

    def trial() -> Verdict:
        try:
            return Verdict(check())
        except isolation.FailedInChildError as failure:
            return failure.verdict
        except KernelRefusedError as refusal:
            return Verdict(str(refusal), refusal.lasting)

    with _lock(device), unrecorded():
        if anew and fingerprint and subject not in reached[device]:
            verdict_cache.forget(fingerprint, subject)
            unfinished.forget(fingerprint, subject)
        verdict = _verdict(device, subject, partial(_check_only_here, device, subject, trial))
        if verdict.problem is None:
            try:
                return load()
            except (isolation.FailedInChildError, KernelRefusedError) as error:
                verdict = reached[device][subject] = Verdict(str(error), lasting=False)
    reason = f"{subject} failed its check: {verdict.problem}"
    raise KernelRefusedError(_drop(device, subject, reason))


def failed_kernels(device: Device) -> set[str]:
    """The names of the kernels known to have failed a check, for any dtype. It makes no check."""
    stored, fingerprint = _stored_failures[device], device._backend.fingerprint
    if fingerprint and fingerprint not in stored:
        stored[fingerprint] = {text.split()[0] for text in verdict_cache.dropped(fingerprint)}
    failed = {x.kernel for x, verdict in tuple(reached[device].items()) if verdict.problem}
    return failed.union(*stored.values())


def note_refusal(call: Call, kernel: Kernel, message: str) -> None:
    """Remember that a kernel refused a real call."""
    device, subject = call.device, subject_of(call, kernel)
    # One that has passed its check works in general, so it is barred only from calls like this.
    passed = reached[device].get(subject) == Verdict(None)
    remember(router.refusals[device], _exact_call(call, subject) if passed else subject, message)
    _drop(device, subject, f"{subject} was refused: {message}")


def _exact_call(call: Call, subject: Subject) -> tuple[Any, ...]:
    layouts = [(x.shape, x.strides) for x in (*call.operands, call.out) if x is not None]
    return (subject, *layouts, *call.params)


def _drop(device: Device, topic: object, reason: str) -> str:
    claim = object()
    if _dropped[device].setdefault(topic, claim) is claim:
        warn(f"on {device}, {reason}. The next route is used instead", DeviceWarning)
    return reason


def _lock(device: Device) -> threading.RLock:
    return _locks[device].setdefault(os.getpid(), threading.RLock())


def _verdict(device: Device, subject: Subject, check: Callable[[], Verdict]) -> Verdict:
    known = reached[device]
    if subject not in known:
        with _lock(device):
            if subject not in known:
                known[subject] = _look_up_or_check(device, subject, check)
    return known[subject]


def _look_up_or_check(device: Device, subject: Subject, check: Callable[[], Verdict]) -> Verdict:
    fingerprint = device._backend.fingerprint
    if fingerprint and (stored := verdict_cache.load(fingerprint, subject)):
        return stored
    for watcher in watchers:
        watcher(subject)
    with tentative.suspended():
        verdict = check()
    if fingerprint and verdict.lasting:
        verdict_cache.store(fingerprint, subject, verdict)
        if not verdict.provisional:
            unfinished.forget(fingerprint, subject)
    return verdict


def _check_isolable(device: Device, subject: Subject, trial: Callable[[], Verdict]) -> Verdict:
    """Check in this process, unless an earlier run began this check and never finished it.

    The cause may have been other queued work, or a signal from outside, so the check is repeated
    in a child process, where a fault does no harm.
    """
    fingerprint = device._backend.fingerprint
    if fingerprint and unfinished.notes(fingerprint, subject):
        return isolation.examine_in_child(device, subject)
    outlook = "The next run tries it in a child process first, and avoids it if it faults there"
    return _run_noted(device, subject, trial, outlook)


def _check_only_here(device: Device, subject: Subject, trial: Callable[[], Verdict]) -> Verdict:
    """Where no child process can help, an unfinished check counts as failed for a day.

    The kernel may not have been the cause, so it is then checked once more. If that check does not
    finish either, the verdict lasts.
    """
    fingerprint = device._backend.fingerprint
    began = [note.began for note in unfinished.notes(fingerprint, subject)] if fingerprint else []
    if began:
        # Workers that were killed together leave several notes, which count as one failure.
        twice = max(began) - min(began) >= verdict_cache.PROVISIONAL_SECONDS
        if twice or time.time() - min(began) < verdict_cache.PROVISIONAL_SECONDS:
            return Verdict(unfinished.PROBLEM, lasting=twice)
    return _run_noted(device, subject, trial, "The next run avoids it")


def _run_noted(
    device: Device, subject: Subject, trial: Callable[[], Verdict], outlook: str
) -> Verdict:
    fingerprint = device._backend.fingerprint
    device._backend.allocate(1)  # It raises if the device has faulted already.
    try:
        with unfinished.noted(fingerprint, subject) if fingerprint else nullcontext():
            return trial()
    except unfinished.CheckFaultError:
        raise
    except DeviceFaultError as fault:
        message = f"{fault}. It happened in the first-use check of {subject}"
        raise unfinished.CheckFaultError(message + f". {outlook}" * bool(fingerprint)) from fault
