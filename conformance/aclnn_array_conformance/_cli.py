"""The `aclnn-array` command line."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from rich.console import Console

import aclnn_array as xp
from aclnn_array_conformance import _demo, _doctor


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aclnn-array", description="Array API on Ascend NPUs, NVIDIA GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"aclnn-array {xp.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands.add_parser("demo", help="run the five core operators on every device, and on sim:a2")
    doctor = commands.add_parser("doctor", help="show the devices, and how to fix any problem")
    doctor.add_argument("--json", action="store_true", help="print the report as JSON")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    chosen = _parser().parse_args(arguments)
    # Paths and vendors' messages are text, never markup.
    console = Console(markup=False, highlight=False, emoji=False)
    try:
        if chosen.command == "demo":
            return _demo.run(console)
        return _doctor.run(console, as_json=chosen.json)
    except (xp.DeviceError, xp.UnsupportedError) as error:
        Console(stderr=True, markup=False, highlight=False).print(f"aclnn-array: {error}")
        return 1
