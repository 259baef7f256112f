"""The child process in which doubtful kernels are checked, and generated ones are compiled."""

from __future__ import annotations

from collections.abc import Callable
from multiprocessing.connection import Connection

from aclnn_array._checks.isolation import Outcome
from aclnn_array._checks.processes import serve_parent, set_deadline
from aclnn_array._checks.trial import Verdict
from aclnn_array._core.device import Device, unlisted_device
from aclnn_array._core.errors import DeviceFaultError, KernelRefusedError

# A card takes a limited number of processes, so an idle child gives its place back.
_IDLE_SECONDS = 30.0


def _attempt(job: Callable[[Device], object], device: Device) -> Outcome:
    try:
        return Outcome(job(device))
    except KernelRefusedError as refusal:
        return Outcome(failure=Verdict(str(refusal), refusal.lasting))
    except DeviceFaultError as fault:
        return Outcome(failure=Verdict(f"it faulted in a child process: {fault}"), reusable=False)
    except Exception as error:
        failure = Verdict(f"it could not be tried: {error!r}", lasting=False)
        return Outcome(failure=failure, reusable=False)


def serve(connection: Connection) -> None:
    name, reopen = connection.recv()
    try:
        device = unlisted_device(name, reopen())
    except Exception as error:
        connection.recv()
        connection.send(str(error))
        return
    while connection.poll(_IDLE_SECONDS):
        job, seconds = connection.recv()
        connection.send(None)
        set_deadline(seconds)
        connection.send(_attempt(job, device))
        set_deadline(0)


if __name__ == "__main__":
    serve_parent(serve)
