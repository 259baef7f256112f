"""Runs the cases of one operation and dtype on a device, and gives the result."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

import aclnn_array as xp
from aclnn_array._api.routes import Route, route_of
from aclnn_array._core import dry_run
from aclnn_array._core.call import Call, describe
from aclnn_array._core.transfer import read
from aclnn_array._ops.special import SPECIAL
from aclnn_array._records.samples import Values
from aclnn_array._records.wide import wide_results
from aclnn_array_conformance._conformance import accuracy
from aclnn_array_conformance._conformance.accuracy import Measure
from aclnn_array_conformance._conformance.cases import Case, Subject, all_cases, recorded_cases
from aclnn_array_conformance._conformance.reproduction import reproduction
from aclnn_array_conformance._results import anonymous

Result = dict[str, Any]
_FAILURES_KEPT = 2
_MOST_DIRECT_FIRST = ("native", "composed", "host")
_BEST_REFERENCE_FIRST = (accuracy.EXACT, "longdouble", "float64", accuracy.SAME_PRECISION)


def new_result(device: object, subject: Subject) -> Result:
    return {
        "device": str(device),
        "operation": subject.operation,
        "dtype": subject.dtype,
        "status": "pass",
        "cases": 0,
        "failed_cases": 0,
        "inputs": None,
        "route": None,
        "max_ulp": None,
        "tolerance_ulp": subject.record.ulp,
        "normwise": subject.record.normwise,
        "reference": accuracy.EXACT,
        "zero_signs": 0,
        "flushed_subnormals": 0,
        "notes": [],
        "failures": [],
    }


def add_failure(
    result: Result, subject: Subject, case: Case | None, problem: str, kernels: Sequence[str] = ()
) -> None:
    """Without a case, it failed while its route was chosen, which is when checks are made."""
    result["failed_cases"] += 1
    result["failures"].append(
        {
            "case": "choosing its route" if case is None else str(case),
            "problem": anonymous(problem),
            "kernels": list(kernels),
            "reproduce": case and reproduction(subject, case, result["device"]),
        }
    )


def measures(subject: Subject, case: Case, call: Call, results: Sequence[Values]) -> list[Measure]:
    record = subject.record.for_case(call, case.values)
    expected = record.expected(call, case.values)
    wide = wide_results(record, call, case.values)
    return [
        accuracy.measure(record, np.asarray(actual), right, wider, not subject.saturates)
        for actual, right, wider in zip(record.comparable(results), expected, wide, strict=True)
    ]


def _run(device: xp.Device, subject: Subject, case: Case) -> list[Measure]:
    results: Any = subject.op(*case.operands(device), *case.params)
    arrays = results if isinstance(results, tuple) else (results,)
    return measures(subject, case, case.call(subject.op, device), list(map(read, arrays)))


def _problem(found: Sequence[Measure]) -> str | None:
    return next((measure.problem for measure in found if measure.problem), None)


def _route(call: Call) -> Route:
    operands = dry_run.operands_for(call.moved_to(dry_run.stand_in_for(call.device)))
    return route_of(dry_run.steps_of(lambda: call.op(*operands, *call.params)), call.device)


def _least_direct_route(device: xp.Device, subject: Subject, cases: Sequence[Case]) -> Route:
    """With the slowest unit that any of the cases needs."""
    routes = [_route(case.call(subject.op, device)) for case in cases]
    least = max(routes, key=lambda r: (_MOST_DIRECT_FIRST.index(r.kind), len(r.kernels)))
    used = [unit for unit in device._backend.units if any(r.unit == unit for r in routes)]
    return least._replace(unit=used[-1]) if least.unit else least


def _simplest(device: xp.Device, subject: Subject, case: Case) -> Case:
    """A smaller case that fails too: with dense operands, then with fewer of their elements."""

    def fails(candidate: Case) -> bool:
        return _problem(_run(device, subject, candidate)) is not None

    if not fails(dense := case.laid_out("dense")):
        return case
    case = dense
    while subject.op.elementwise and np.broadcast(*case.values).size > 1:
        halves = [np.array_split(x.ravel(), 2) for x in np.broadcast_arrays(*case.values)]
        smaller = next(
            filter(fails, (case._replace(values=v) for v in zip(*halves, strict=True))), None
        )
        if smaller is None:
            break
        case = smaller
    return case


def _note_wrong_answer(
    result: Result, device: xp.Device, subject: Subject, case: Case, problem: str
) -> None:
    result["status"] = "fail"
    if len(result["failures"]) >= _FAILURES_KEPT:
        result["failed_cases"] += 1
        return
    case = _simplest(device, subject, case)
    problem = _problem(_run(device, subject, case)) or problem
    call = describe(subject.op, device, case.operands(device), case.params)
    add_failure(result, subject, case, problem, _route(call).kernels)


def _add_measure(result: Result, measure: Measure) -> None:
    errors = [error for error in (result["max_ulp"], measure.max_ulp) if error is not None]
    result["max_ulp"] = max(errors, default=None)
    references = result["reference"], measure.reference
    result["reference"] = max(references, key=_BEST_REFERENCE_FIRST.index)
    result["zero_signs"] += measure.zero_signs
    result["flushed_subnormals"] += measure.flushed_subnormals


def _digest(cases: Sequence[Case]) -> str:
    digest = hashlib.sha256()
    for case in cases:
        digest.update(b"".join([str(case).encode(), *(x.tobytes() for x in case.values)]))
    return digest.hexdigest()[:12]


def examine(
    device: xp.Device, subject: Subject, announce: Callable[[Result, Case | None], None]
) -> Result | None:
    """None if the operation has no case of the dtype. `announce` precedes whatever might crash.

    ImportError means that its reference or host route needs a library that is not installed.
    """
    recorded = recorded_cases(subject)
    if not recorded:
        return None
    subject.record.expected(recorded[0].call(subject.op, device), recorded[0].values)
    cases, result, case = all_cases(subject, recorded), new_result(device, subject), None
    judges = (subject.record.for_case(c.call(subject.op, device), c.values) for c in recorded)
    result["tolerance_ulp"] = max(judge.ulp for judge in judges)
    with warnings.catch_warnings(record=True, action="ignore") as caught:
        warnings.simplefilter("always", xp.DeviceWarning)
        try:
            announce(result, None)
            route = _least_direct_route(device, subject, recorded)
            result["route"] = route._asdict() | {"reason": anonymous(route.reason)}
            for case in cases:
                result["cases"] += 1
                announce(result, case)
                found = _run(device, subject, case)
                for measure in found:
                    _add_measure(result, measure)
                if problem := _problem(found):
                    _note_wrong_answer(result, device, subject, case, problem)
            result["inputs"] = _digest(cases)
        except Exception as error:
            is_special = isinstance(error, xp.UnsupportedError) and subject.op.base.name in SPECIAL
            if is_special and not find_spec("scipy"):  # Its host route is SciPy's.
                raise ModuleNotFoundError(name="scipy") from error
            result["status"] = "error"
            add_failure(result, subject, case, f"{type(error).__name__}: {error}")
    result["notes"] = list(dict.fromkeys(anonymous(warning.message) for warning in caught))
    return result
