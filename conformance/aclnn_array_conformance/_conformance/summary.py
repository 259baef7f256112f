"""What a conformance run says in the terminal."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aclnn_array_conformance._conformance.accuracy import SAME_PRECISION
from aclnn_array_conformance._conformance.trial import Result
from aclnn_array_conformance._results import SLOW_UNIT

_NAMES_SHOWN = 8
_FAILURES_IN_FULL = 10
# Up to this many results are listed one by one without being asked for.
_FEW = 45


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _NAMES_SHOWN
    return ", ".join(distinct[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _counted(values: Iterator[str]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _route(result: Result) -> str:
    route = result["route"]
    if route is None:
        return "route unknown"
    detail = route["reason"] if route["kind"] == "host" else _some(route["kernels"])
    kind: str = route["kind"] + (f", {SLOW_UNIT}" if route["unit"] == SLOW_UNIT else "")
    return f"{kind}: {detail}" if detail else kind


def _row(result: Result) -> list[str]:
    error = "" if result["max_ulp"] is None else f"{result['max_ulp']:g} ulp"
    return [result["operation"], result["dtype"], result["status"], error, _route(result)]


def _overview(results: Sequence[Result]) -> Iterator[str]:
    cases = sum(result["cases"] for result in results)
    yield f"  Results: {_counted(result['status'] for result in results)}, from {cases:,} calls"
    if routes := _counted(result["route"]["kind"] for result in results if result["route"]):
        yield f"  Routes: {routes}"
    measured = [result for result in results if result["max_ulp"]]
    if worst := sorted(measured, key=lambda result: -result["max_ulp"])[:3]:
        errors = (f"{r['operation']} {r['dtype']} {r['max_ulp']:g} ulp" for r in worst)
        yield f"  Largest errors: {', '.join(errors)}"
    remarks = {
        "Zeros of the other sign": [r for r in results if r["zero_signs"]],
        "Subnormals flushed to zero": [r for r in results if r["flushed_subnormals"]],
        "No higher-precision reference": [r for r in results if r["reference"] == SAME_PRECISION],
    }
    for remark, affected in remarks.items():
        if affected:
            yield f"  {remark}: " + _some([f"{r['operation']} {r['dtype']}" for r in affected])
    yield from (f"  Note: {note}" for result in results for note in result["notes"])


def _traps(traps: Sequence[Result]) -> Iterator[str]:
    rows = [
        [t["trap"], t["kernel"], t["status"], t["summary"]]
        if t["status"] in ("absent", "refused")
        else [t["trap"], t["kernel"], t["status"], f"{t['summary']}: {t['detail']}"]
        for t in traps
    ]
    yield from _aligned([["trap", "kernel", "status", "fault"], *rows])
    yield f"  Probes: {_counted(trap['status'] for trap in traps)}"


def _device(run: Mapping[str, Any], device: Mapping[str, Any], verbose: bool) -> Iterator[str]:
    facts = ", ".join(f"{name} {value}" for name, value in device["facts"].items())
    yield device["name"] + (f" ({facts})" if facts else "")
    if device["simulated"]:
        yield "  Simulated: this tests our routes, and says nothing of real hardware."
    if device["saturates"]:
        yield "  It saturates, so infinities and NaN are left out."
    results, traps = (
        [entry for entry in run[part] if entry["device"] == device["name"]]
        for part in ("results", "traps")
    )
    if verbose or len(run["results"]) <= _FEW:
        yield from _aligned(list(map(_row, results)))
    if results:
        yield from _overview(results)
    if traps:
        yield from _traps(traps)


def _failure(run: Mapping[str, Any], result: Result, in_full: bool) -> Iterator[str]:
    failure = result["failures"][0 if result["status"] == "fail" else -1]
    kernels = failure["kernels"] or (result["route"] or {}).get("kernels", [])
    through = f" ({', '.join(kernels)})" if kernels else ""
    subject = f"{result['operation']} of {result['dtype']} on {result['device']}"
    yield f"{result['status'].upper()} {subject}{through}: {failure['problem']}"
    if not in_full:
        return
    yield f"  Case: {failure['case']}"
    command = ["aclnn-array", "conformance", "--devices", result["device"]]
    command += ["--ops", result["operation"], "--dtypes", result["dtype"]]
    command += ["--seed", str(run["seed"]), *["--quick"] * run["settings"]["quick"]]
    yield from (f"    {line}" for line in (failure["reproduce"] or shlex.join(command)).split("\n"))


def lines(run: Mapping[str, Any], verbose: bool) -> Iterator[str]:
    for device in run["devices"]:
        yield from _device(run, device, verbose)
    skipped = defaultdict(list)
    for entry in run["skipped"]:
        skipped[entry["device"], entry["reason"]].append(entry["operation"] or "the device")
    for (name, reason), operations in skipped.items():
        yield f"Not tested on {name}: {_some(operations)}: {reason}"
    failed = [result for result in run["results"] if result["status"] != "pass"]
    # Those with the fewest kernels come first, since they point at the one that is wrong.
    failed.sort(key=lambda result: len((result["route"] or {}).get("kernels", [])))
    for position, result in enumerate(failed):
        yield from _failure(run, result, verbose or position < _FAILURES_IN_FULL)
    if not run["settings"]["checks"]:
        yield "First-use checks were off (ACLNN_ARRAY_VERIFY=0)."
    if run["results"]:
        passed = len(run["results"]) - len(failed)
        yield f"{passed} passed, {len(failed)} failed (seed {run['seed']})."
    if run["partial"]:
        yield "The run did not finish, so this is partial."
