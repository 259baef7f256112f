"""The `aclnn-array` command line.

Each command is a module with `configure(parser)` and `run(arguments, console)`, which gives the
exit status. Only the command that was asked for is imported, and slow imports wait until Ctrl-C
is handled.
"""

from __future__ import annotations

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_COMMANDS = {
    "demo": "run the five core operators on every device, and on sim:a2",
    "doctor": "show the devices, and how to fix any problem",
    "conformance": "test every operation on each device against a higher-precision reference",
    "bench": "time operations and programs on real devices, beside other libraries",
    "compare": "run a script on each device, and find where the runs part",
    "profile": "count a script's launches, waits, transfers and fallbacks by line",
    "report": "merge result files into one page",
    "worker": "start a Dask worker for each card, and join a scheduler",
}
_USAGE_ERROR = 2
INTERRUPTED = 130


class UsageError(Exception):
    """The arguments, or a file that they name, cannot be used. Shown without a traceback."""


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    # Paths, scripts and vendors' messages are text, never markup.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if arguments is None else list(arguments))
    except KeyboardInterrupt:
        print("aclnn-array: interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(words: list[str]) -> int:
    import aclnn_array as xp

    parser = argparse.ArgumentParser(
        prog="aclnn-array", description="Array API on Ascend NPUs, NVIDIA GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"aclnn-array {xp.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize())
        if words[:1] == [name]:
            module = importlib.import_module(f"{__package__}._{name}")
            module.configure(command)
    chosen = parser.parse_args(words)
    try:
        return int(module.run(chosen, _console()))
    except (UsageError, xp.DeviceError, xp.UnsupportedError) as error:
        _console(stderr=True).print(f"aclnn-array: {error}", soft_wrap=True)
        return _USAGE_ERROR if isinstance(error, UsageError) else 1
