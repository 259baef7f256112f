"""Runs a user's script in a process of its own, with an observer beside it."""

from __future__ import annotations

import argparse
import difflib
import linecache
import os
import pickle
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import aclnn_array as xp
from aclnn_array._checks.processes import run_in_foreground
from aclnn_array._core.device import opened, provider_of
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import INTERRUPTED, UsageError
from aclnn_array_conformance._scripts.child import Job, Observer, Outcome, Program
from aclnn_array_conformance._scripts.sites import UserCode
from aclnn_array_conformance._scripts.survey import Survey

# A terminal's Ctrl-C reaches the script's process too, which may still be importing.
_START = f"""\
try:
    from aclnn_array_conformance._scripts.child import main
    main()
except KeyboardInterrupt:
    raise SystemExit({INTERRUPTED})
"""


class _OwnArgumentsFirst(argparse.ArgumentParser):
    """argparse cannot tell what follows "--" from other positional arguments."""

    passes_on_unknown: bool

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words = list(args)
        end = words.index("--") if "--" in words else len(words)
        chosen, unknown = super().parse_known_args(words[:end], namespace)
        chosen.script_arguments = words[end + 1 :]
        if not self.passes_on_unknown:
            return chosen, unknown
        for flag in (word.partition("=")[0] for word in unknown if word.startswith("--")):
            for close in difflib.get_close_matches(flag, self._option_string_actions, 1, 0.85):
                self.error(f"did you mean {close}? If {flag} is the script's, put it after --")
        chosen.script_arguments[:0] = unknown
        return chosen, []


def take_script_arguments(parser: argparse.ArgumentParser, unknown_too: bool = False) -> None:
    """Add --redirect, and make `parser` put whatever follows "--" in `script_arguments`."""
    parser.add_argument(
        "--redirect",
        choices=("numpy", "cupy", "none"),
        help="which imports in your own files give our namespaces: numpy and cupy, only cupy, or "
        "neither (default: by what the program imports)",
    )
    parser.__class__ = _OwnArgumentsFirst
    vars(parser).update(passes_on_unknown=unknown_too, allow_abbrev=not unknown_too)
    others = ", and any that are not listed here," * unknown_too
    parser.epilog = f"Arguments after --{others} go to the script."


def program_of(arguments: argparse.Namespace, script: str, leaves_ported: bool = True) -> Program:
    """With `leaves_ported`, a program that imports `aclnn_array` keeps its NumPy and CuPy."""
    survey = Survey(UserCode(script, whole_project=True))
    guess = "none" if survey.aclnn_array and leaves_ported else "cupy" if survey.cupy else "numpy"
    mode: Any = arguments.redirect or guess
    words = list(arguments.script_arguments)
    return Program(script, words, mode, not arguments.redirect, survey.cupy, mode != "none")


def flush_output() -> None:
    with suppress(AttributeError, OSError, ValueError):  # A script may have closed it.
        sys.stdout.flush()


def require_runnable(script: str, devices: Sequence[xp.Device]) -> None:
    """Fail before the first run. A device that is there is left for the script to open."""
    try:
        if os.path.exists(script) and not os.path.isfile(script):
            raise UsageError(f"cannot run {printable(script)}: it is not a plain file")
        open(script, "rb").close()
    except OSError as error:
        raise UsageError(f"cannot read {printable(script)}: {error.strerror}") from None
    for device in devices:
        provider = provider_of(str(device).partition(":")[0])
        if provider.default_rank is not None and str(device) not in provider.present():
            opened(device)  # Says why it is missing.


def require_apart(output: str, script: str, *other_inputs: str) -> None:
    for source in (script, *other_inputs):
        if os.path.exists(output) and os.path.samefile(output, source):
            what = "the script" if source == script else "one of the inputs"
            raise UsageError(f"writing {printable(output)} would overwrite {what}")


@contextmanager
def _same_input_again() -> Iterator[None]:
    """Where standard input is a file, the next run reads it from the same place."""
    position = None
    with suppress(OSError):
        position = os.lseek(0, 0, os.SEEK_CUR)
    yield
    if position is not None:
        os.lseek(0, position, os.SEEK_SET)


def run_script(program: Program, device: xp.Device, observer: Observer, folder: Path) -> Outcome:
    """Run it with `device` as the default. `folder` is private, and holds the messages."""
    job, answer = folder / "job", folder / "outcome"
    job.write_bytes(pickle.dumps(Job(program, str(device), observer, answer)))
    # Sets of strings must have one order in every run.
    environment = {"PYTHONHASHSEED": "0", **os.environ, "ACLNN_ARRAY_DEVICE": str(device)}
    flush_output()
    with _same_input_again():
        status, interrupted = run_in_foreground("-c", _START, str(job), **environment)
    if not answer.exists():
        return Outcome(INTERRUPTED if interrupted else status, None, False, None)
    outcome: Outcome | Exception = pickle.loads(answer.read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome._replace(status=INTERRUPTED if interrupted else status)


def failure(outcome: Outcome) -> str | None:
    """What went wrong with a run, to follow "the script"."""
    if outcome.status == INTERRUPTED:
        return "was interrupted"
    if outcome.status < 0:
        return f"was killed by signal {-outcome.status} ({signal.strsignal(-outcome.status)})"
    if outcome.status:
        return f"ended with exit status {outcome.status}"
    if outcome.findings is None:
        return "left without Python's normal exit, as by os._exit, so nothing was collected"
    return None


def source_line(script: str, file: str, line: int) -> str:
    """The text of a line of the script, or of a module beside it."""
    path = script if file == Path(script).name else Path(script).resolve().parent / file
    linecache.checkcache(str(path))
    return printable(linecache.getline(str(path), line).strip())
