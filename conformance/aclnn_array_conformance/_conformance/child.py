"""The process that has the device open. For each request it reports progress, then an answer."""

from __future__ import annotations

import warnings
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._checks import verdicts
from aclnn_array._checks.processes import serve_parent, set_deadline
from aclnn_array.backend import KernelRefusedError, Trap
from aclnn_array_conformance._conformance.cases import Subject, all_records
from aclnn_array_conformance._conformance.supervision import Progress
from aclnn_array_conformance._conformance.trial import examine
from aclnn_array_conformance._doctor import shared_diagnosis
from aclnn_array_conformance._results import anonymous, describe_device

_VALUES_SHOWN = 6


def _spelt(values: Any) -> list[str]:
    """As text, in which NaN equals NaN and the zeros differ."""
    return list(map(str, np.ravel(values)))


def _probe(device: xp.Device, trap: Trap) -> dict[str, str]:
    try:
        answer = trap.probe(device)
    except KernelRefusedError as refusal:
        return {"status": "refused", "detail": anonymous(refusal)}
    except Exception as error:
        return {"status": "error", "detail": anonymous(f"{type(error).__name__}: {error}")}
    got, right = _spelt(answer), _spelt(np.asarray(trap.right).astype(answer.dtype))
    shown = [", ".join(values[:_VALUES_SHOWN]) for values in (got, right)]
    if got == right:
        return {"status": "absent", "detail": f"it gave {shown[0]}, which is right"}
    return {"status": "present", "detail": f"it gave {shown[0]} where {shown[1]} is right"}


def serve(connection: Connection) -> None:
    name, seconds, diagnoses = connection.recv()
    try:
        if diagnoses:
            connection.send(shared_diagnosis(xp.Device(name)))
        device, description = xp.Device(name), describe_device(name)
        traps = device._backend.traps()
        all_records()  # Their import must not count against the first kernel's time.
    except Exception as error:
        connection.send(anonymous(error))
        return
    connection.send((description, [(trap.name, trap.kernel, trap.summary) for trap in traps]))

    def report(progress: object) -> None:
        set_deadline(seconds)
        connection.send(progress)

    verdicts.watchers.append(report)
    while True:
        request: Subject | int = connection.recv()
        set_deadline(seconds)
        answer: Any
        try:
            if isinstance(request, Subject):
                answer = examine(device, request, lambda *state: report(Progress(*state)))
            else:
                answer = _probe(device, traps[request])
        except ImportError as error:
            answer = f"it needs {(error.name or 'another library').partition('.')[0]}"
        set_deadline(0)
        connection.send(answer)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    xp.set_options(
        fallback="allow", implicit_transfer="allow", checks="immediate", default_float="float64"
    )
    serve_parent(serve)
