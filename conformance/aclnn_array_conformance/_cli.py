"""The `aclnn-array` command line.

Each command is a module with `configure(parser)` and `run(arguments, console)`, which gives the
exit status. Only the command that was asked for is imported.
"""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from aclnn_array_conformance._errors import INTERRUPTED, USAGE_ERROR, UsageError

_INTERRUPTED = "aclnn-array: interrupted"

try:  # These take long enough for a Ctrl-C to arrive.
    from rich.console import Console

    import aclnn_array as xp
    from aclnn_array._core.lazy import lazy_module
except KeyboardInterrupt:
    print(_INTERRUPTED, file=sys.stderr)
    sys.exit(INTERRUPTED)

if TYPE_CHECKING:
    from aclnn_array_conformance import (
        _bench,
        _compare,
        _conformance,
        _demo,
        _doctor,
        _profile,
        _report,
        _run,
        _tune,
        _worker,
    )
else:
    _bench = lazy_module("aclnn_array_conformance._bench")
    _compare = lazy_module("aclnn_array_conformance._compare")
    _conformance = lazy_module("aclnn_array_conformance._conformance")
    _demo = lazy_module("aclnn_array_conformance._demo")
    _doctor = lazy_module("aclnn_array_conformance._doctor")
    _profile = lazy_module("aclnn_array_conformance._profile")
    _report = lazy_module("aclnn_array_conformance._report")
    _run = lazy_module("aclnn_array_conformance._run")
    _tune = lazy_module("aclnn_array_conformance._tune")
    _worker = lazy_module("aclnn_array_conformance._worker")

_COMMANDS = {
    "demo": (_demo, "run the five core operators on every device, and on sim:a2"),
    "doctor": (_doctor, "show the devices, and how to fix any problem"),
    "tune": (_tune, "check our own kernels on an NPU, and measure its size limits"),
    "conformance": (
        _conformance,
        "test every operation on each device against a higher-precision reference",
    ),
    "bench": (_bench, "time operations and programs on real devices, beside other libraries"),
    "run": (_run, "run a NumPy or CuPy script on a device, with no edit"),
    "compare": (_compare, "run a script on each device, and find where the runs part"),
    "profile": (_profile, "count a script's launches, waits, transfers and fallbacks by line"),
    "report": (_report, "merge result files into one page"),
    "worker": (_worker, "start a Dask worker for each card, and join a scheduler"),
}


def _console(stderr: bool = False) -> Console:
    # Paths, scripts and vendors' messages are text, never markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else list(arguments)
    # Its encoding may lack a character. Under `run` it is the script's, and stays as it is.
    if isinstance(sys.stdout, io.TextIOWrapper) and words[:1] != ["run"]:
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(words)
    except KeyboardInterrupt:
        print(_INTERRUPTED, file=sys.stderr)
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="aclnn-array", description="Array API on Ascend NPUs, NVIDIA GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"aclnn-array {xp.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:]
        )
        if words[:1] == [name]:
            module.configure(command)
    chosen = parser.parse_args(words)
    try:
        return int(_COMMANDS[chosen.command][0].run(chosen, _console()))
    except (UsageError, xp.DeviceError, xp.UnsupportedError) as error:
        _console(stderr=True).print(f"aclnn-array: {error}", soft_wrap=True)
        return USAGE_ERROR if isinstance(error, UsageError) else 1
