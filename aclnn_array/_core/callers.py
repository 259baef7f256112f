"""Tells the user's code from ours and from libraries', and finds the user's line behind a call."""

from __future__ import annotations

import os
import sys
import warnings
from enum import Enum, auto
from functools import lru_cache
from types import FrameType

_OUR_PACKAGES = frozenset(f"aclnn_array{x}" for x in ("", "_numpy", "_cupy", "_ascend", "_sim"))
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_PACKAGE_FOLDERS = frozenset(("site-packages", "dist-packages"))


class Author(Enum):
    """Whose a piece of code is."""

    #: The namespace, and the backends that ship with it.
    LIBRARY = auto()
    #: The `aclnn-array` command, which calls the library as a user would.
    COMMAND = auto()
    #: Any other package that is named `aclnn_array...`, such as a third party's backend.
    PLUGIN = auto()
    PYTHON = auto()
    INSTALLED = auto()
    USER = auto()


@lru_cache(maxsize=1024)
def author_of(module: str = "", file: str = "") -> Author:
    """Our code is known by its module's name, and all other code by its file's place."""
    package = module.partition(".")[0]
    if package in _OUR_PACKAGES:
        return Author.LIBRARY
    if package.startswith("aclnn_array"):
        return Author.COMMAND if package == "aclnn_array_conformance" else Author.PLUGIN
    if not _PACKAGE_FOLDERS.isdisjoint(file.split(os.sep)):
        return Author.INSTALLED
    return Author.PYTHON if file.startswith(_STANDARD_LIBRARY) else Author.USER


def author_of_frame(frame: FrameType) -> Author:
    return author_of(str(frame.f_globals.get("__name__")), frame.f_code.co_filename)


def _is_inside_call(frame: FrameType) -> bool:
    # `with use_device(...)` reaches us through contextlib.
    is_contextlib = frame.f_globals.get("__name__") == "contextlib"
    return is_contextlib or author_of_frame(frame) in (Author.LIBRARY, Author.PLUGIN)


def _entry() -> tuple[FrameType, int]:
    """Our outermost frame in the current call, and how far it is above this function's caller."""
    frame, depth = sys._getframe(1), 0
    while frame.f_back is not None and _is_inside_call(frame.f_back):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def current_call() -> tuple[str, str]:
    """The function that the user called, and the user's `file:line`."""
    entry, _ = _entry()
    user = entry.f_back or entry
    return entry.f_code.co_name.strip("_"), f"{user.f_code.co_filename}:{user.f_lineno}"


def calling_library() -> str:
    """The installed package that the user called, on the way to this call of ours.

    Compiled code has no frames, so a direct call is taken for NumPy's.
    """
    library, frame = "numpy", _entry()[0].f_back
    while frame and (author := author_of_frame(frame)) not in (Author.USER, Author.COMMAND):
        if author is Author.INSTALLED:
            library = str(frame.f_globals.get("__name__")).partition(".")[0]
        frame = frame.f_back
    return library


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the user's line."""
    warnings.warn(message, category, stacklevel=_entry()[1] + 2)


def warn_at(line: str, message: str, category: type[Warning]) -> None:
    """Issue a warning that points at a `file:line` from `current_call`."""
    file, _, number = line.rpartition(":")
    warnings.warn_explicit(message, category, file, int(number))
