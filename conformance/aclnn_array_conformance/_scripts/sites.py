"""Names the calls that a script, or a module under its folder, makes to any other code."""

from __future__ import annotations

import os
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from aclnn_array._core.callers import Author, author_of, author_of_frame

#: The authors whose frames and objects a script's reports leave out.
OURS = (Author.LIBRARY, Author.COMMAND, Author.PLUGIN)
# Functions that only pass a call on, and their variable that says to what.
_FORWARDERS = {
    "__array_ufunc__": "ufunc",
    "__array_function__": "function",
    "_run_method": "method",
    "<lambda>": "name",
}


class Site(NamedTuple):
    """A call that a line of the user's makes."""

    #: Relative to the script's folder.
    file: str
    line: int
    operation: str


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_ours(frame: FrameType) -> bool:
    return author_of_frame(frame) in OURS


def operation_of(frame: FrameType) -> str:
    name = frame.f_code.co_name
    if not is_ours(frame):
        return f"{package_of(frame)}.{name}"
    if name in _FORWARDERS:
        target = frame.f_locals.get(_FORWARDERS[name], name)
        name = str(getattr(target, "__name__", target))
    return "conversion to NumPy" if name == "__array__" else name.strip("_")


class UserCode:
    """The script and the modules under its folder, apart from installed packages."""

    def __init__(self, script: str) -> None:
        self.path = os.path.abspath(script)
        self.folder = Path(script).resolve().parent
        self._names: dict[str, str | None] = {self.path: Path(script).name}

    def name_of(self, filename: str, module: str = "") -> str | None:
        """The short name of a file, or None if it is not the user's."""
        if filename not in self._names:
            self._names[filename] = None
            if os.path.isfile(filename) and author_of(module, filename) is not Author.PYTHON:
                path = Path(filename).parent.resolve() / Path(filename).name
                if path.is_relative_to(self.folder):
                    short = path.relative_to(self.folder)
                    # By the short name, since the script itself may be in an installed package.
                    if author_of(module, str(short)) is Author.USER:
                        self._names[filename] = short.as_posix()
        return self._names[filename]

    def file_of(self, frame: FrameType) -> str | None:
        try:
            return self._names[frame.f_code.co_filename]
        except KeyError:
            return self.name_of(frame.f_code.co_filename, package_of(frame))

    def files(self) -> dict[str, str]:
        """The short name of each of the user's files that has been met."""
        return {path: name for path, name in self._names.items() if name is not None}

    def site_above(self, frame: FrameType) -> Site | None:
        """The innermost call of the user's that led to `frame`."""
        while (caller := frame.f_back) is not None:
            if (file := self.file_of(caller)) is not None:
                return Site(file, caller.f_lineno or 0, operation_of(frame))
            frame = caller
        return None
