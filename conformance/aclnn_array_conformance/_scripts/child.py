"""What happens in the script's process. It comes as near to `python script.py` as it can."""

from __future__ import annotations

import atexit
import builtins
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from functools import partial
from importlib.machinery import FrozenImporter, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any, NamedTuple, Protocol

import aclnn_array as xp
from aclnn_array._core.device import open_backends
from aclnn_array_conformance._choices import printable
from aclnn_array_conformance._errors import INTERRUPTED, UsageError
from aclnn_array_conformance._results import describe_device
from aclnn_array_conformance._scripts.redirection import Mode, Redirection
from aclnn_array_conformance._scripts.sites import UserCode, is_ours


class Observer(Protocol):
    """It is pickled on the way to the script's process, and so are its findings on the way back."""

    def start(self, code: UserCode) -> None: ...

    def finish(self, variables: dict[str, Any]) -> Any: ...


class Program(NamedTuple):
    script: str
    arguments: list[str]
    mode: Mode
    #: Whether the mode comes from the program's text, and not from the user.
    is_guess: bool
    #: The `file:line` at which it imports CuPy, if it does.
    cupy: str | None
    whole_project: bool


class Job(NamedTuple):
    program: Program
    device: str
    observer: Observer
    answer: Path


class Outcome(NamedTuple):
    status: int
    #: An entry of a result file's "devices". This and `findings` are None after a crash.
    device: dict[str, Any] | None
    #: Whether any device that the script opened is simulated, be it the chosen one or not.
    simulated: bool
    findings: Any


def _without_our_frames(first: TracebackType | None) -> TracebackType | None:
    entries = []
    while first is not None:
        entries.append(first)
        first = first.tb_next
    for entry in reversed(entries):
        if not is_ours(entry.tb_frame):
            first = TracebackType(first, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return first


def _print_as_text(kind: object, error: BaseException, frames: object) -> None:
    text = "".join(traceback.format_exception(error)).expandtabs()
    sys.stderr.write(printable(text, lines=True))


def _show(error: BaseException, default_hook: Callable[..., object]) -> None:
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        if (link := pending.pop()) is not None and id(link) not in seen:
            seen.add(id(link))
            link.__traceback__ = _without_our_frames(link.__traceback__)
            pending += [link.__cause__, link.__context__]
            pending += link.exceptions if isinstance(link, BaseExceptionGroup) else ()
    hook = default_hook if sys.excepthook is sys.__excepthook__ else sys.excepthook
    hook(type(error), error, error.__traceback__)


def _put_first_on_path(code: UserCode) -> None:
    """A module beside the script wins over a standard one, even if we have imported that."""
    sys.path.insert(0, str(code.folder))
    for name in sys.stdlib_module_names.intersection(sys.modules):
        beside = PathFinder.find_spec(name, [str(code.folder)])
        fixed = name in sys.builtin_module_names or FrozenImporter.find_spec(name)
        if (
            beside
            and beside.origin
            and not fixed
            and not os.path.samefile(beside.origin, code.path)
        ):
            del sys.modules[name]


def _answer(job: Job, variables: dict[str, Any], has_raised: bool) -> None:
    outcome: Outcome | Exception
    try:
        findings = job.observer.finish(variables)
        device = describe_device(job.device)
        outcome = Outcome(0, device, any(b.simulated for b in open_backends()), findings)
    except xp.DeviceError as error:
        outcome = xp.DeviceError(str(error))
    except OSError as error:
        outcome = UsageError(f"cannot keep the script's results in the temporary folder: {error}")
    draft = job.answer.with_suffix(".draft")
    draft.write_bytes(pickle.dumps(outcome))
    draft.replace(job.answer)


def execute(
    program: Program,
    observer: Observer,
    at_exit: Callable[[dict[str, Any], bool], None],
    show_error: Callable[..., object],
) -> None:
    """Run it as `__main__`. `at_exit` gets its variables, and whether an exception ended it."""
    code = UserCode(program.script, program.whole_project)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(
        __file__=code.path,
        __cached__=None,
        __loader__=SourceFileLoader("__main__", code.path),
        __builtins__=builtins,
    )
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    sys.argv = [program.script, *program.arguments]
    process, has_raised = os.getpid(), False

    def report() -> None:
        if os.getpid() == process:  # One that the script has forked has nothing to say.
            at_exit(vars(module), has_raised)

    # This runs after the script's threads and exit hooks, and before devices are released.
    atexit.register(report)
    Redirection(code, program.mode, program.is_guess).install()
    observer.start(code)
    if not os.environ.get("PYTHONSAFEPATH"):
        _put_first_on_path(code)
    try:
        compiled = compile(Path(code.path).read_bytes(), code.path, "exec", dont_inherit=True)
        exec(compiled, vars(module))
    except SystemExit:
        raise
    except BaseException as error:
        has_raised = True
        _show(error, show_error)
        sys.exit(INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1)


def main() -> None:
    job: Job = pickle.loads(Path(sys.argv[1]).read_bytes())
    execute(job.program, job.observer, partial(_answer, job), _print_as_text)
