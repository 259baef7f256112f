"""Tells the user's code from libraries, and names the calls from one to the other."""

from __future__ import annotations

import os
import sysconfig
from pathlib import Path
from types import FrameType
from typing import NamedTuple

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
# Functions that only pass a call on, and their variable that says to what.
_GO_BETWEENS = {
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
    return package_of(frame).startswith("aclnn_array")


def operation_of(frame: FrameType) -> str:
    name = frame.f_code.co_name
    if not is_ours(frame):
        return f"{package_of(frame)}.{name}"
    if name in _GO_BETWEENS:
        target = frame.f_locals.get(_GO_BETWEENS[name], name)
        name = str(getattr(target, "__name__", target))
    return "conversion to NumPy" if name == "__array__" else name.strip("_")


class UserCode:
    """The script and the modules under its folder, apart from installed packages."""

    def __init__(self, script: str) -> None:
        self.path = os.path.abspath(script)
        self.folder = Path(script).resolve().parent
        self._standard_library = Path(sysconfig.get_path("stdlib")).resolve()
        self._names: dict[str, str | None] = {self.path: Path(script).name}

    def _name_of(self, filename: str, module: str) -> str | None:
        """The short name of a file, or None if it is not the user's."""
        if filename not in self._names:
            self._names[filename] = None
            if os.path.isfile(filename) and not module.startswith("aclnn_array"):
                path = Path(filename).parent.resolve() / Path(filename).name
                if path.is_relative_to(self.folder):
                    short = path.relative_to(self.folder)
                    installed = _PACKAGE_FOLDERS.intersection(short.parts)
                    if not installed and not path.is_relative_to(self._standard_library):
                        self._names[filename] = short.as_posix()
        return self._names[filename]

    def file_of(self, frame: FrameType) -> str | None:
        try:
            return self._names[frame.f_code.co_filename]
        except KeyError:
            return self._name_of(frame.f_code.co_filename, package_of(frame))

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
