"""Finds the user's line behind a call, for warnings and profiles."""

from __future__ import annotations

import os
import sys
import sysconfig
import warnings
from functools import lru_cache
from types import FrameType

# `with use_device(...)` reaches us through contextlib.
_OUR_PREFIXES = ("aclnn_array", "contextlib")
_USER_LIKE = "aclnn_array_conformance"


def is_ours(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(_OUR_PREFIXES) and not module.startswith(_USER_LIKE)


@lru_cache(maxsize=256)
def is_installed(file: str) -> bool:
    in_standard_library = file.startswith((sysconfig.get_path("stdlib") + os.sep, "<frozen "))
    return in_standard_library or not {"site-packages", "dist-packages"}.isdisjoint(
        file.split(os.sep)
    )


def _entry() -> tuple[FrameType, int]:
    """Our outermost frame in the current call, and how far it is above this function's caller."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back is not None and is_ours(frame.f_back):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def current_call() -> tuple[str, str]:
    """The function that the user called, and the user's `file:line`."""
    entry, _ = _entry()
    user = entry.f_back or entry
    return entry.f_code.co_name.strip("_"), f"{user.f_code.co_filename}:{user.f_lineno}"


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the user's line."""
    warnings.warn(message, category, stacklevel=_entry()[1] + 2)


def warn_at(line: str, message: str, category: type[Warning]) -> None:
    """Issue a warning that points at a `file:line` from `current_call`."""
    file, _, number = line.rpartition(":")
    warnings.warn_explicit(message, category, file, int(number))
