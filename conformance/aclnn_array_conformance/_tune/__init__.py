"""`aclnn-array tune`: checks our own kernels on an NPU, and measures the limits between routes."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from rich.console import Console

import aclnn_array as xp
from aclnn_array._checks import verdicts
from aclnn_array._core.device import opened
from aclnn_array._core.options import switch
from aclnn_array.backend import KernelRefusedError
from aclnn_array_ascend import _tuning as store
from aclnn_array_ascend._backend import AscendBackend
from aclnn_array_ascend._own import probe
from aclnn_array_ascend._own.runtime import SWITCH, backend_on
from aclnn_array_ascend._routes.limits import LIMITS, Limit
from aclnn_array_conformance._choices import choose_devices, choose_names, printable
from aclnn_array_conformance._errors import UsageError
from aclnn_array_conformance._results import require_writable, write_atomically
from aclnn_array_conformance._tune import measuring, watchdog

_Say = Callable[[str], None]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--devices", help="NPUs, such as ascend:0 or sim:a2 (default: one of each kind here)"
    )
    parser.add_argument("--limits", help="the limits to measure, by name (default: all)")


def _cards(names: str | None) -> list[xp.Device]:
    """One of each kind, since cards of the same chip and CANN share their file."""
    cards: dict[str | None, xp.Device] = {}
    for device in choose_devices(names):
        if str(device).startswith(("ascend", "sim")):
            cards.setdefault(opened(device)._backend.fingerprint, device)
        elif names is not None:
            raise UsageError(f"{device} has nothing to tune: this command is for Ascend NPUs")
    if not cards:
        raise UsageError(
            "there is no Ascend NPU here: see `aclnn-array doctor`. To check our own kernels on "
            "the simulator, add --devices sim:a2"
        )
    return list(cards.values())


def _stored(backend: AscendBackend, say: _Say) -> store.Tuning:
    """What the file holds now. It fails early if the file cannot, or must not, be replaced."""
    path = store.path_of(str(backend.fingerprint))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    require_writable(path)
    try:
        return store.read(str(backend.fingerprint))
    except store.NewerTuningError as error:
        raise UsageError(printable(error)) from None
    except store.UnreadableTuningError:
        say(f"{path} is damaged, and will be replaced")
        return store.Tuning(False, {})


@contextmanager
def _own_kernels(device: xp.Device, *, on: bool) -> Iterator[None]:
    own = backend_on(device).own
    own.unwanted, own.checks_anew = None if on else "the stock routes are being timed", True
    try:
        yield
    finally:
        del own.unwanted
        own.checks_anew = False
        measuring.replan(device)


def _failed_kernels(device: xp.Device) -> list[str]:
    return [
        f"{subject}: {verdict.problem}"
        for subject, verdict in verdicts.reached[device].items()
        if subject.operation == verdicts.GENERATED and verdict.problem
    ]


def _time(seconds: float | None) -> str:
    return "agrees" if seconds is None else f"{seconds * 1e6:,.1f} us"


def _tune_limit(device: xp.Device, limit: Limit, say: _Say) -> bool:
    """Puts what it measures in force, and says whether the two routes agree."""
    say(f"\n{limit.name}")

    def report_hang(seconds: float) -> None:
        rest = "Our own kernels stay off" if limit.own else "Nothing new was stored"
        say(f"  FAILED: {device} gave no answer for {seconds:g} s, and may need a reset. {rest}.")

    try:
        with watchdog.watched(device, report_hang):
            timings = measuring.measure(device, limit)
    except measuring.DisagreementError as error:
        say(f"  FAILED: {error}")
        return False
    if not timings:
        say("  It decides no route on this card.")
        return True
    rows = [(limit.unit, limit.below, limit.above)]
    rows += [(f"{t.amount:,}", _time(t.below), _time(t.above)) for t in timings]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for row in rows:
        say("".join(map(str.rjust, row, widths)))
    if (found := measuring.crossing(limit, timings)) is not None:
        backend_on(device).tuning.limits[limit.name] = found
        reach = "at every size" if found == measuring.NEVER else f"up to {found:,} {limit.unit}"
        say(f"  {limit.below} {reach} (the default is {limit.default:,})")
    return True


def _tune_own_kernels(device: xp.Device, limits: list[Limit], say: _Say) -> bool:
    say("\nCompiling and checking our own kernels in a child process.")
    agreed = []
    with _own_kernels(device, on=True), suppress(KernelRefusedError):
        probe.load(device)
        agreed = [_tune_limit(device, limit, say) for limit in limits]
    failures = _failed_kernels(device)
    say("")
    for failure in failures:
        say(f"FAILED: {failure}")
    if failures or not all(agreed):
        say(f"Our own kernels stay off. {SWITCH}=1 uses those that pass their checks.")
        return False
    count = len(backend_on(device).own.functions)
    say(f"Our own kernels passed ({count} checked), and are now on. {SWITCH}=0 turns them off.")
    return True


def _tune(device: xp.Device, limits: list[Limit], say: _Say) -> bool:
    backend = backend_on(device)
    say(f"{device}: {', '.join(f'{key} {value}' for key, value in backend.describe().items())}")
    if backend.simulated:
        say("This is a simulator: routes are checked at one size, and nothing is timed.")
    backend.tuning, path = _stored(backend, say), store.path_of(str(backend.fingerprint))
    with _own_kernels(device, on=False):
        sound = [_tune_limit(device, limit, say) for limit in limits if not limit.own]
    if reason := backend.own.lack or (None if switch(SWITCH, default=True) else f"{SWITCH}=0"):
        say(f"\nOur own kernels were not tried: {reason}.")
    else:
        # If they end this process, an earlier pass must not leave them on.
        write_atomically(path, store.encoded(backend.tuning._replace(passed=False)))
        sound.append(_tune_own_kernels(device, [limit for limit in limits if limit.own], say))
        backend.tuning = backend.tuning._replace(passed=sound[-1])
    write_atomically(path, store.encoded(backend.tuning))
    say(f"Stored in {path}")
    return all(sound)


def run(arguments: argparse.Namespace, console: Console) -> int:
    limits = [LIMITS[name] for name in choose_names(arguments.limits, LIMITS, "limit")]
    show = partial(console.print, soft_wrap=True)

    def say(text: str) -> None:
        show(printable(text, lines=True))

    with xp.options(fallback="allow"), warnings.catch_warnings():
        warnings.simplefilter("ignore", xp.PerformanceWarning)
        # Our own kernels' failures are listed at the end.
        warnings.filterwarnings("ignore", r".*\((our own kernel|CANN's compiler)", xp.DeviceWarning)
        sound = [_tune(device, limits, say) for device in _cards(arguments.devices)]
    return 0 if all(sound) else 1
