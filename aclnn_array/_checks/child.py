"""The child process in which doubtful kernels are checked."""

from __future__ import annotations

from multiprocessing.connection import Connection

from aclnn_array._checks.processes import serve_parent, set_deadline
from aclnn_array._checks.trial import Subject, Verdict, examine, operation_of
from aclnn_array._core.backend import Kernel
from aclnn_array._core.device import Device, unlisted_device
from aclnn_array._core.errors import DeviceFaultError

# A card takes a limited number of processes, so an idle child gives its place back.
_IDLE_SECONDS = 30.0


def _check(device: Device, subject: Subject) -> tuple[Verdict, bool]:
    """The verdict, and whether the device is still fit for another check."""
    try:
        kernel = next(
            route
            for route in device._backend._routes_for(operation_of(subject))
            if isinstance(route, Kernel)
            and (route.name, route.variant) == (subject.kernel, subject.variant)
        )
        return examine(device, subject, kernel), True
    except DeviceFaultError as fault:
        return Verdict(f"it faulted in a child process: {fault}"), False
    except Exception as error:
        return Verdict(f"it could not be tried: {error!r}", lasting=False), False


def serve(connection: Connection) -> None:
    name, reopen = connection.recv()
    try:
        device = unlisted_device(name, reopen())
    except Exception as error:
        connection.recv()
        connection.send(str(error))
        return
    while connection.poll(_IDLE_SECONDS):
        subject, seconds = connection.recv()
        connection.send(None)
        set_deadline(seconds)
        connection.send(_check(device, subject))
        set_deadline(0)


if __name__ == "__main__":
    serve_parent(serve)
