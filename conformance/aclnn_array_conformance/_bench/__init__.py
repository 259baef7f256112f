"""`aclnn-array bench`: times operations and programs on real devices. See docs/studies.md."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console

import aclnn_array as xp
from aclnn_array._core.device import opened
from aclnn_array._core.lazy import lazy_module
from aclnn_array_conformance import _choices as choices
from aclnn_array_conformance import _results as results
from aclnn_array_conformance._bench import (
    compiled,
    compiled_on_cpu,
    core_operators,
    dask_overhead,
    kernels,
    large_linalg,
    programs,
    standard_functions,
)
from aclnn_array_conformance._bench.libraries import OURS, ours, peers
from aclnn_array_conformance._bench.measuring import FULL, QUICK, measure
from aclnn_array_conformance._bench.tables import lines
from aclnn_array_conformance._bench.work import Work
from aclnn_array_conformance._errors import INTERRUPTED, UsageError

if TYPE_CHECKING:
    from aclnn_array_conformance._bench import host_time
else:  # It loads the Ascend backend.
    host_time = lazy_module("aclnn_array_conformance._bench.host_time")

_DTYPES = ("float16", "float32", "float64", "int64", "bool")
_QUICK_SIZES, _FULL_SIZES = (2**10, 2**14), (2**12, 2**18, 2**24)
_HOST_TIME_ROUNDS = 8
# For --ops: whole groups, whose workloads share their names with the functions.
_GROUPS = {"kernel": "kernels", "compiled": "compiled"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--devices", metavar="A,B", help="such as cpu,cuda:0 (default: the real devices here)"
    )
    parser.add_argument(
        "--ops",
        metavar="A,B",
        help="such as div,attention,upload, or the groups kernels and compiled (default: all)",
    )
    parser.add_argument(
        "--dtypes", metavar="A,B", help=f"any of {', '.join(_DTYPES)} (default: all)"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes and fewer rounds")
    parser.add_argument(
        "--seed", type=choices.seed, metavar="N", help="varies the inputs (default: 0)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write a result file")
    host = parser.add_argument_group("host time", "Needs a C compiler, and no card.")
    host.add_argument(
        "--host-time", action="store_true", help="time small calls over a do-nothing CANN instead"
    )
    host.add_argument(
        "--rival",
        type=Path,
        metavar="FOLDER",
        help="a folder that holds numpy-ascend, to time as a peer",
    )
    host.add_argument(
        "--rounds", type=int, metavar="N", help=f"rounds to time (default: {_HOST_TIME_ROUNDS})"
    )
    parser.add_argument("--dask", action="store_true", help="time Dask beside NumPy chunks instead")


def _run_host_time(arguments: argparse.Namespace, console: Console) -> int:
    for name in ("devices", "ops", "dtypes", "seed", "json"):
        if getattr(arguments, name) is not None:
            raise UsageError(f"--{name} does not go with --host-time")
    default = 1 if arguments.quick else _HOST_TIME_ROUNDS
    rounds = default if arguments.rounds is None else arguments.rounds
    if not 1 <= rounds <= 100:
        raise UsageError("--rounds is from 1 to 100")
    return host_time.run(arguments.rival, rounds, console)


def workloads(dtypes: Sequence[str], quick: bool, on_cpu: bool = False) -> list[Work]:
    """The five operators come first, so that a run that is cut short has them."""
    sizes = _QUICK_SIZES if quick else _FULL_SIZES
    makers = [
        *[programs.transfers] * (not on_cpu),
        programs.workloads,
        standard_functions.workloads,
    ]
    to_compile = compiled_on_cpu.workloads if on_cpu else compiled.workloads
    return [
        *(work for dtype in dtypes for work in core_operators.workloads(dtype, quick)),
        *(work for dtype in dtypes for work in kernels.workloads(dtype, quick)),
        *(work for dtype in dtypes for work in to_compile(dtype, quick)),
        *(work for dtype in dtypes if not on_cpu for work in large_linalg.workloads(dtype, quick)),
        *(work for make in makers for dtype in dtypes for work in make(dtype, sizes)),
    ]


def _plan(arguments: argparse.Namespace) -> dict[xp.Device, list[Work]]:
    every = [work for on_cpu in (False, True) for work in workloads(_DTYPES, True, on_cpu)]
    valid = sorted({*_GROUPS.values(), *(work.name for work in every)})
    names = choices.choose_names(arguments.ops, valid, "timed operation")
    dtypes = choices.choose_names(arguments.dtypes, _DTYPES, "timed dtype")
    plan = {}
    for device in choices.choose_devices(arguments.devices):
        backend = opened(device)._backend
        if backend.simulated:
            raise UsageError(
                f"{device} is a simulator: its times would be those of Python on this CPU, and say "
                "nothing of an NPU's. Use `aclnn-array profile` to count its launches and waits"
            )
        is_host = backend.host_view(xp.empty(1, device=device)) is not None
        plan[device] = [
            work
            for work in workloads(dtypes, arguments.quick, is_host)
            if work.name in names or _GROUPS.get(work.group) in names
        ]
    if not any(plan.values()):
        raise UsageError("none of these operations is timed in these dtypes on these devices")
    return plan


def _time_device(
    device: xp.Device,
    works: Sequence[Work],
    study: dict[str, Any],
    step: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    libraries = [ours(device), *peers(device, tell)]
    study["software"] |= {library.name: results.anonymous(library.version) for library in libraries}
    effort = QUICK if study["settings"]["quick"] else FULL
    with (
        xp.use_device(device),
        xp.options(fallback="allow"),  # Host routes are marked in the results instead.
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore", category=xp.PerformanceWarning),
    ):
        for work in works:
            step(f"{device} {work.label}")
            result = measure(work, libraries, effort, study["seed"])
            study["results"].append({"device": str(device), **result})
    xp.empty_cache(device)


def _show(study: dict[str, Any], console: Console) -> int:
    """Gives how many answers of ours are wrong or missing."""
    for name in (device["name"] for device in study["devices"]):
        for line in lines(name, [r for r in study["results"] if r["device"] == name]):
            console.print(line, soft_wrap=True)
    timings = [timing for result in study["results"] for timing in result["timings"]]
    bad = sum(t["status"] != "right" for t in timings if t["library"].startswith(OURS))
    console.print(f"\n{len(study['results'])} workloads timed. Ours was wrong or failed in {bad}.")
    if any(result["verdict"] for result in study["results"]):
        console.print(
            "The targets are set at full size, for a GPU or for compiled programs on the CPU. "
            "Elsewhere they are a guide."
        )
    if study["partial"]:
        console.print("PARTIAL: the run was cut short.")
    return bad


def run(arguments: argparse.Namespace, console: Console) -> int:
    if arguments.dask:
        return dask_overhead.run(arguments, console)
    if arguments.host_time:
        return _run_host_time(arguments, console)
    if arguments.rival is not None or arguments.rounds is not None:
        raise UsageError("--rival and --rounds go with --host-time")
    if arguments.json:
        results.require_writable(arguments.json)
    plan = _plan(arguments)
    study = results.new_run(
        "bench",
        map(results.describe_device, plan),
        seed=arguments.seed or 0,
        settings={"quick": arguments.quick},
    )

    def tell(text: str) -> None:
        console.print(choices.printable(text), soft_wrap=True)

    status = 0
    try:
        with choices.progress(console, sum(map(len, plan.values()))) as step:
            for device, works in plan.items():
                try:
                    _time_device(device, works, study, step, tell)
                except (xp.DeviceError, MemoryError) as error:
                    tell(f"The rest of {device} is left out: {error}")
                    status = 1
        study["partial"] = bool(status)
    except KeyboardInterrupt:
        status = INTERRUPTED
    finally:
        if arguments.json:
            results.write_run(arguments.json, study)
    bad = _show(study, console)
    return status or int(bad > 0)
