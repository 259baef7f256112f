"""`aclnn-array conformance`: every operation's record, on each device."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rich.console import Console

import aclnn_array as xp
from aclnn_array._core.options import switch
from aclnn_array_conformance import _choices as choices
from aclnn_array_conformance._conformance import summary
from aclnn_array_conformance._conformance.cases import Subject, all_records
from aclnn_array_conformance._conformance.supervision import Supervisor
from aclnn_array_conformance._errors import INTERRUPTED, UsageError
from aclnn_array_conformance._results import new_run, require_writable, write_run

_QUICK_DTYPES = "bool,int64,float32,float64"
_SOUND = ("pass", "present", "absent", "refused")
_LONGEST_TIMEOUT = 86_400


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(text)) <= _LONGEST_TIMEOUT:
            return seconds
    raise argparse.ArgumentTypeError(f"give seconds, above 0 and up to {_LONGEST_TIMEOUT}")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--devices", help="such as cpu,sim:a2 (default: the real devices here)")
    add("--ops", help="such as isposinf,linalg.inv (default: all)")
    add("--dtypes", help="such as float32,int64 (default: all)")
    add("--quick", action="store_true", help=f"one layout for each case, in {_QUICK_DTYPES}")
    add("--seed", type=choices.seed, default=0, metavar="N", help="varies the inputs (default: 0)")
    add("--json", metavar="FILE", help="write the results there, for `report` or to share")
    add("--verbose", action="store_true", help="list every result with its route")
    add(
        "--timeout",
        type=_seconds,
        default=180.0,
        metavar="SECONDS",
        help="a call that takes longer has hung (default: 180)",
    )
    raw = parser.add_mutually_exclusive_group().add_argument
    raw("--raw", action="store_true", help="only try the vendor's bare kernels for known traps")
    raw("--with-raw", action="store_true", help="test the operations, then do as --raw does")


def _chosen_work(arguments: argparse.Namespace) -> list[tuple[str, str]]:
    if arguments.raw:
        if arguments.ops is not None or arguments.dtypes is not None:
            raise UsageError("--raw tests no operations: with --ops or --dtypes, use --with-raw")
        return []
    operations = choices.choose_names(arguments.ops, sorted(all_records()), "operation")
    quick = arguments.quick and arguments.dtypes is None
    dtypes = choices.choose_dtypes(_QUICK_DTYPES if quick else arguments.dtypes)
    return [(operation, dtype.name) for operation in operations for dtype in dtypes]


def _skip(study: dict[str, Any], device: xp.Device, operation: str | None, reason: str) -> None:
    entry = {"device": str(device), "operation": operation, "reason": reason}
    if entry not in study["skipped"]:
        study["skipped"].append(entry)


def _test_device(
    study: dict[str, Any],
    device: xp.Device,
    work: Sequence[tuple[str, str]],
    seconds: float,
    console: Console,
) -> None:
    supervisor, settings = Supervisor(device, seconds), study["settings"]
    try:
        supervisor.open()
        study["devices"].append(supervisor.description)
        saturates = supervisor.description["saturates"]
        traps = supervisor.traps if settings["raw"] else []
        with choices.progress(console, len(work) + len(traps)) as step:
            for operation, dtype in work:
                step(f"{device} {operation} {dtype}")
                subject = Subject(operation, dtype, study["seed"], settings["quick"], saturates)
                answer = supervisor.examine(subject)
                if isinstance(answer, str):
                    _skip(study, device, operation, answer)
                elif answer is not None:
                    study["results"].append(answer)
            for index, (name, kernel, _) in enumerate(traps):
                step(f"{device} trap {name} {kernel}")
                study["traps"].append(supervisor.probe(index))
        supervisor.close(gently=True)
    except xp.DeviceError as error:
        _skip(study, device, None, f"it does not open: {error}")
    finally:
        study["diagnoses"] += filter(None, [supervisor.diagnosis])
        supervisor.close()


def run(arguments: argparse.Namespace, console: Console) -> int:
    devices, work = choices.choose_devices(arguments.devices), _chosen_work(arguments)
    if arguments.json is not None:
        require_writable(arguments.json)
    try:
        checks = switch("ACLNN_ARRAY_VERIFY", default=True)
    except ValueError as error:
        raise UsageError(error) from None
    raw = arguments.raw or arguments.with_raw
    settings = {"quick": arguments.quick, "raw": raw, "checks": checks}
    study = new_run("conformance", [], seed=arguments.seed, settings=settings)
    study |= {"traps": [], "skipped": [], "diagnoses": []}
    interrupted = False
    try:
        for device in devices:
            _test_device(study, device, work, arguments.timeout, console)
        study["partial"] = any(entry["operation"] is None for entry in study["skipped"])
    except KeyboardInterrupt:
        interrupted = True
    outcomes = [*study["results"], *study["traps"]]
    if not outcomes and not study["partial"]:
        raise UsageError(_why_nothing_ran(study, arguments.raw))
    try:
        if arguments.json is not None:
            write_run(arguments.json, study)
    finally:
        for line in summary.lines(study, arguments.verbose):
            console.print(choices.printable(line), soft_wrap=True)
    if interrupted:
        return INTERRUPTED
    return int(study["partial"] or any(outcome["status"] not in _SOUND for outcome in outcomes))


def _why_nothing_ran(study: dict[str, Any], raw: bool) -> str:
    if raw:
        names = ", ".join(device["name"] for device in study["devices"])
        return f"no traps are known for {names}: --raw needs an NPU, or --devices sim:a2"
    reasons = (f"{entry['operation']}: {entry['reason']}" for entry in study["skipped"])
    return f"nothing was tested: {next(reasons, 'these operations have no case of these dtypes')}"
