"""Tells the user's own files from libraries, and names the calls that they make to those."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from aclnn_array._core.callers import Author, author_of, author_of_frame

#: The authors whose frames and objects a script's reports leave out.
OURS = (Author.LIBRARY, Author.COMMAND, Author.PLUGIN)
_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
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

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else "elsewhere"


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


def _project_of(folder: Path) -> Path:
    """The nearest folder, from this one up, that is a project's root or the working folder."""
    above = [x for x in (folder, *folder.parents) if not Path.home().is_relative_to(x)]
    roots = [x for x in above if any(os.path.exists(x / mark) for mark in _PROJECT_MARKS)]
    return next(iter(roots), Path.cwd() if Path.cwd() in above else folder)


@cache
def _holds_libraries(folder: Path) -> bool:
    """Whether it is a virtual environment, or the target of a `pip install`."""
    return os.path.exists(folder / "pyvenv.cfg") or any(folder.glob("*.dist-info"))


class UserCode:
    """The script and the modules under its folder or its project's, apart from installed ones."""

    def __init__(self, script: str, whole_project: bool = False) -> None:
        self.path = os.path.abspath(script)
        self.folder = Path(script).resolve().parent
        self.root = _project_of(self.folder) if whole_project else self.folder
        self._names: dict[str, str | None] = {self.path: Path(script).name}

    def name_of(self, filename: str, module: str = "") -> str | None:
        """The short name of a file, or None if it is not the user's."""
        if filename not in self._names:
            self._names[filename] = None
            if os.path.isfile(filename) and author_of(module, filename) is not Author.PYTHON:
                path = Path(filename).parent.resolve() / Path(filename).name
                if path.is_relative_to(self.root) and self._is_own(path, module):
                    self._names[filename] = Path(os.path.relpath(path, self.folder)).as_posix()
        return self._names[filename]

    def _is_own(self, path: Path, module: str) -> bool:
        # Only the folders that the script is not in count, since it may be installed itself.
        apart = [folder for folder in path.parents if not self.folder.is_relative_to(folder)]
        short = os.path.relpath(path, self.folder)
        return author_of(module, short) is Author.USER and not any(map(_holds_libraries, apart))

    def wrote(self, frame: FrameType) -> bool:
        """Whether it runs one of these files, or text that one gave to `exec`."""
        filename = frame.f_code.co_filename
        if filename.startswith("<"):
            filename = str(frame.f_globals.get("__file__"))
        return self.name_of(filename, package_of(frame)) is not None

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
