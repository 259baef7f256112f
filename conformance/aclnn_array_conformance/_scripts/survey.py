"""Reads a program's own files, before they run, for the array libraries that they import.

`import numpy` usually comes before `import cupy`, and what it gives depends on that.
"""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from aclnn_array_conformance._scripts.sites import UserCode

_CUPY = ("cupy.", "cupyx.", "aclnn_array.cupy.")
_IMPORTERS = ("import_module", "__import__")


def is_cupy(module: str) -> bool:
    return f"{module}.".startswith(_CUPY)


def parsed(path: str | Path) -> ast.Module:
    """Empty if Python cannot read the file, which Python will say itself if it comes to that."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _imports(tree: ast.AST) -> Iterator[tuple[str, int, int]]:
    """What may be a module's name, the dots before it, and the line."""
    pending = [tree]
    while pending:
        children = None
        match node := pending.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                children = node.orelse
            case ast.Import(names=names):
                yield from ((alias.name, 0, node.lineno) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from (
                    (f"{module or ''}.{x.name}".strip("."), level, node.lineno) for x in names
                )
            case ast.Call(
                func=ast.Name(id=called) | ast.Attribute(attr=called),
                args=[ast.Constant(value=str(name)), *_],
            ) if called in _IMPORTERS:
                yield name, 0, node.lineno
        pending += reversed([*(ast.iter_child_nodes(node) if children is None else children)])


def _files_of(module: str, folder: Path) -> Iterator[Path]:
    for part in filter(str.isidentifier, module.split(".")):
        folder /= part
        yield from (folder / "__init__.py", folder.with_suffix(".py"))


class Survey:
    """Where the script, or an own module that its imports lead to, first imports each library."""

    def __init__(self, code: UserCode) -> None:
        #: As `file:line`, or None.
        self.cupy: str | None = None
        self.aclnn_array: str | None = None
        folders = [code.folder, code.root, code.root / "src", *map(Path, sys.path)]
        places = [place for place in dict.fromkeys(folders) if place.is_relative_to(code.root)]
        pending, seen = [Path(code.path)], set()
        while pending:
            path = pending.pop()
            if path in seen or (name := code.name_of(str(path))) is None:
                continue
            seen.add(path)
            for module, level, line in _imports(parsed(path)):
                if not level and is_cupy(module):
                    self.cupy = self.cupy or f"{name}:{line}"
                if not level and module.partition(".")[0] == "aclnn_array":
                    self.aclnn_array = self.aclnn_array or f"{name}:{line}"
                elif level or not module.startswith("aclnn_array"):
                    for place in path.parents[level - 1 : level] if level else places:
                        pending += _files_of(module, place)
