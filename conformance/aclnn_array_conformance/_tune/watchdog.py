"""Ends the command if the card hangs, since nothing can interrupt a wait inside CANN."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import aclnn_array as xp
from aclnn_array._checks import verdicts
from aclnn_array._checks.isolation import check_seconds
from aclnn_array._checks.processes import OPEN_SECONDS
from aclnn_array_ascend._own.compiler import ATTEMPTS

leave = os._exit


def patience() -> float:
    """The longest that one kernel's check may take: a child's start, its compiles and a run."""
    return OPEN_SECONDS + (ATTEMPTS + 1) * check_seconds()


@contextmanager
def watched(device: xp.Device, report: Callable[[float], None]) -> Iterator[None]:
    """If the work stalls, `report` is told for how many seconds, and the process exits with 1.

    A route may need many new kernels, so each check that ends counts as progress.
    """
    done, seconds, checked = threading.Event(), patience(), verdicts.reached[device]

    def watch(known: int) -> None:
        while not done.wait(seconds):
            if len(checked) == known:
                try:
                    report(seconds)
                finally:
                    leave(1)
                return
            known = len(checked)

    thread = threading.Thread(target=watch, args=(len(checked),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
