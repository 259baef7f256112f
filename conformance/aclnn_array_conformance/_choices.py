"""What the study commands share: choosing devices, operations and dtypes, and showing progress."""

from __future__ import annotations

import argparse
import difflib
import os
import time
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from rich import progress as bars
from rich.console import Console

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.device import present_devices
from aclnn_array._core.dtypes import DType
from aclnn_array_conformance._errors import UsageError

_SECONDS_BETWEEN_LINES = 10.0


def printable(text: object, *, lines: bool = False) -> str:
    """Foreign text with its control characters spelt out, so that a terminal only shows it."""

    def shown(character: str) -> str:
        harmless = unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return character if harmless or (lines and character == "\n") else ascii(character)[1:-1]

    return "".join(map(shown, str(text)))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _words(text: str, what: str) -> list[str]:
    words = list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
    if not words:
        raise UsageError(f"name at least one {what}")
    return words


def choose_names(text: str | None, valid: Collection[str], what: str) -> list[str]:
    """The names in a comma-separated list; all the valid ones if there is no list."""
    if text is None:
        return list(valid)
    words = _words(text, what)
    for word in words:
        if word not in valid:
            hint = "".join(
                f" Did you mean {close}?" for close in difflib.get_close_matches(word, valid, 1)
            )
            raise UsageError(f"{word!r} is no {what}.{hint} Choose from: {', '.join(valid)}")
    return words


def choose_dtypes(text: str | None) -> list[DType]:
    dtypes = {dtype.name: dtype for dtype in dt.all_dtypes()}
    return [dtypes[name] for name in choose_names(text, dtypes, "dtype")]


def choose_devices(text: str | None) -> list[xp.Device]:
    """The devices in a comma-separated list, or the real ones present. None is opened."""
    if text is None:
        return list(present_devices())
    try:
        return list(dict.fromkeys(map(xp.Device, _words(text, "device"))))
    except (ValueError, xp.DeviceError) as error:
        present = ", ".join(map(str, present_devices()))
        raise UsageError(f"{printable(error)}. The real devices here are: {present}") from None


def choose_device(text: str | None, command: str) -> xp.Device:
    """The one that is named, or else the default one."""
    named = text or os.environ.get("ACLNN_ARRAY_DEVICE") or None
    device, *others = choose_devices(named)
    if named and others:
        raise UsageError(f"{command} takes one device")
    return device


def seed(text: str) -> int:
    """The `type` of a --seed argument."""
    with suppress(ValueError):
        if 0 <= (number := int(text)) < 2**32:
            return number
    raise argparse.ArgumentTypeError(f"a seed is a whole number from 0 to {2**32 - 1}")


@contextmanager
def progress(console: Console, total: int) -> Iterator[Callable[[str], None]]:
    """Gives a function to call, with a label, as each of `total` steps begins.

    A terminal shows a bar. A pipe gets a plain line now and then.
    """
    if console.is_terminal:
        columns = (
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
        )
        # No thread redraws it, since one would disturb timings.
        with bars.Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
            task = bar.add_task("", total=total)
            yield lambda label: bar.update(
                task, advance=1, description=printable(label), refresh=True
            )
        return
    begun, last_line = 0, time.monotonic()

    def step(label: str) -> None:
        nonlocal begun, last_line
        begun += 1
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.print(f"[{begun}/{total}] {printable(label)}", soft_wrap=True)

    yield step
