"""The reference for the `aclnn-array` command, from its parsers."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from aclnn_array_conformance._cli import _COMMANDS
from tools.public_names import ROOT

#: The page that explains each command.
GUIDES = {
    "demo": "index.md#install",
    "doctor": "troubleshooting.md#what-doctor-finds",
    "tune": "ascend.md#our-own-kernels",
    "conformance": "conformance.md#the-library-on-your-card",
    "bench": "studies.md#bench",
    "run": "scripts.md#run",
    "compare": "scripts.md#compare",
    "profile": "scripts.md#profile",
    "report": "studies.md#report",
    "worker": "dask.md#several-machines",
}
_INTRODUCTION = """\
# Commands

<!-- Written by `make names` from the parsers. -->

`aclnn-array COMMAND --help` shows the same text, and `aclnn-array --version` the release.
Lists have commas between their items, as in `--devices cpu,sim:a2`."""


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _prose(text: str) -> str:
    return re.sub(r"(?<![\w`-])(--[\w-]*)", r"`\1`", _capitalised(text))


def _forms(action: argparse.Action) -> list[str]:
    if not action.option_strings:
        return [str(action.metavar or action.dest)]
    value = "" if action.nargs == 0 else f" {action.metavar or action.dest.upper()}"
    return [flag + value for flag in action.option_strings]


def _section(name: str) -> Iterator[str]:
    module, summary = _COMMANDS[name]
    parser = argparse.ArgumentParser(add_help=False)
    module.configure(parser)
    operands = [
        _forms(action)[0] + " ..." * (action.nargs not in (None, "?"))
        for action in parser._actions
        if not action.option_strings
    ]
    flags = ["[flags]"] * any(action.option_strings for action in parser._actions)
    yield f"## {name}"
    yield f"{_prose(summary)}. See [the guide]({GUIDES[name]})."
    yield f"```sh\n{' '.join(['aclnn-array', name, *flags, *operands])}\n```"
    standard = parser._action_groups[:2]
    for groups in (standard, *([group] for group in parser._action_groups[2:])):
        if groups is not standard:
            yield f"**{_capitalised(str(groups[0].title))}.** {groups[0].description}"
        rows = [
            f"| {', '.join(f'`{form}`' for form in _forms(action))} | {_prose(action.help)} |"
            for group in groups
            for action in group._group_actions
            if action.help and action.help != argparse.SUPPRESS
        ]
        if rows:
            yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    if parser.epilog:
        yield _prose(parser.epilog)


def files() -> dict[Path, str]:
    blocks = [_INTRODUCTION, *(block for name in _COMMANDS for block in _section(name))]
    return {ROOT / "docs" / "commands.md": "\n\n".join(blocks) + "\n"}
