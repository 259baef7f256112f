"""`aclnn-array run`: a NumPy or CuPy script on one of our devices, with no edit.

The script runs in this very process, so its signals, input and exit status are the command's.
"""

from __future__ import annotations

import argparse
import os
import sys

from rich.console import Console

from aclnn_array_conformance import _scripts
from aclnn_array_conformance._choices import choose_device
from aclnn_array_conformance._errors import USAGE_ERROR
from aclnn_array_conformance._profile.counting import LineCounter
from aclnn_array_conformance._run.summary import summary
from aclnn_array_conformance._scripts.child import execute


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", help="a Python file")
    parser.add_argument("--device", help="such as ascend:0 (default: the default device)")
    parser.add_argument("--quiet", action="store_true", help="do not say what left the device")
    _scripts.take_script_arguments(parser, unknown_too=True)


def run(arguments: argparse.Namespace, console: Console) -> int:
    script = arguments.script
    try:
        os.stat(script)
    except OSError as error:
        cause = f"[Errno {error.errno}] {error.strerror}"
        print(f"aclnn-array: can't open file {os.path.abspath(script)!r}: {cause}", file=sys.stderr)
        return USAGE_ERROR
    device = choose_device(arguments.device, "run")
    _scripts.require_runnable(script, [device])
    program = _scripts.program_of(arguments, script, leaves_ported=False)
    os.environ["ACLNN_ARRAY_DEVICE"] = str(device)  # The script's child processes see it too.
    if not sys.flags.safe_path:
        del sys.path[0]  # The command's own folder.
    counter = LineCounter(traced=False, only_departures=True)

    def report(variables: dict[str, object], has_raised: bool) -> None:
        if not has_raised and not arguments.quiet and sys.__stderr__:
            lines = summary(counter.finish(variables), program, device)
            _scripts.flush_output()
            print(*lines, sep="\n", file=sys.__stderr__)

    execute(program, counter, report, sys.__excepthook__)
    return 0
