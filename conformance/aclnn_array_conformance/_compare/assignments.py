"""Follows what the user's statements assign, print and return.

Calls of the real NumPy are compiled code, which a trace function does not see. Statements are the
same on NumPy and on our devices.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterator
from functools import cache, wraps
from types import FrameType
from typing import Any, NamedTuple

from aclnn_array_conformance._compare.recording import Recorder
from aclnn_array_conformance._compare.variables import stored_attributes
from aclnn_array_conformance._scripts.on_numpy import UNCOMPILED
from aclnn_array_conformance._scripts.sites import Site, package_of
from aclnn_array_conformance._scripts.survey import parsed

_OPERATORS = {ast.FloorDiv: "floor_divide", ast.Pow: "pow"}
_CALLERS_BACK = ("numpy", "aclnn_array")
_FROM = " from "
_Note = Callable[[Site, Any], None]


class _Statement(NamedTuple):
    line: int
    #: What it may write to: each a variable, then any attributes.
    targets: list[list[str]]
    #: The functions that it calls, for the name of a step.
    origin: str


def functions_in(operation: str) -> list[str]:
    """The functions that the statement of a step calls."""
    return operation.partition(_FROM)[2].split(", ")


def _paths(target: ast.AST) -> Iterator[list[str]]:
    match target:
        case ast.Name(id=name):
            yield [name]
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name):
            yield from ([*path, name] for path in _paths(owner))
        case ast.Subscript(value=owner) | ast.Starred(value=owner):
            yield from _paths(owner)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            yield from (path for part in parts for path in _paths(part))


def _written(node: ast.AST) -> list[ast.expr] | None:
    match node:
        case ast.Assign(targets=targets):
            return targets
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            return [target]
        case ast.Expr(value=ast.Call(func=function, args=args, keywords=keywords)):
            # A call whose result is dropped writes to its owner, first argument or `out`.
            owner = [function.value] if isinstance(function, ast.Attribute) else []
            return [*owner, *args[:1], *(x.value for x in keywords if x.arg == "out")]
        case ast.Return():
            return []
    return None


def _called(statement: ast.AST) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                yield name
            case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OPERATORS:
                yield _OPERATORS[type(op)]


@cache
def _statements(path: str) -> dict[int, _Statement]:
    """By each of their lines. Those that share a line count as one."""
    found: dict[int, _Statement] = {}
    for node in ast.walk(parsed(path)):
        if isinstance(node, ast.stmt) and (written := _written(node)) is not None:
            first = found.get(node.lineno, _Statement(node.lineno, [], ""))
            paths = [p for target in written for p in _paths(target) if p not in first.targets]
            origin = ", ".join(filter(None, dict.fromkeys([first.origin, *_called(node)])))
            statement = _Statement(first.line, first.targets + paths, origin)
            found |= dict.fromkeys(range(first.line, (node.end_lineno or 0) + 1), statement)
    return found


def _value(frame: FrameType, path: list[str]) -> Any:
    name, *attributes = path
    value = frame.f_locals.get(name, frame.f_globals.get(name))
    for attribute in attributes:
        stored = stored_attributes(value)
        if attribute not in stored:  # As in `x.flat[0] = 1`, which writes to `x`.
            break
        value = stored[attribute]
    return value


def _site(file: str, statement: _Statement, what: str) -> Site:
    return Site(file, statement.line, what + (statement.origin and _FROM + statement.origin))


def _site_of_print(frame: FrameType, file: str, position: int) -> Site:
    line = frame.f_lineno
    statement = _statements(frame.f_code.co_filename).get(line, _Statement(line, [], ""))
    return _site(file, statement, f"argument {position}")


def _follower(frame: FrameType, file: str, note: _Note) -> Any:
    """A trace function for one frame of the user's."""
    if frame.f_code.co_name.endswith(("comp>", "<genexpr>", "<lambda>")):
        return None  # It is part of a statement of another frame.
    statements = _statements(frame.f_code.co_filename)
    running: _Statement | None = None

    def follow(frame: FrameType, event: str, result: object) -> Any:
        nonlocal running
        following = statements.get(frame.f_lineno) if event == "line" else None
        if running and following is not running and event != "exception":
            for path in running.targets:
                note(_site(file, running, ".".join(path)), _value(frame, path))
            if event == "return":
                note(_site(file, running, "the result"), result)
        running = following
        return follow

    return follow


class AssignmentRecorder(Recorder):
    """A step is a value that a statement of the user's has assigned, printed or returned."""

    beside_numpy = True

    def _watch(self) -> None:
        show = builtins.print

        @wraps(show)
        def noting(*values: Any, **keywords: Any) -> None:
            caller = sys._getframe(1)
            if (
                (file := self._code.file_of(caller))
                and sys.gettrace()
                and not _is_called_back(caller)
            ):
                for position, value in enumerate(values, 1):
                    self._note(_site_of_print(caller, file, position), value)
            show(*values, **keywords)

        builtins.print = noting
        sys.settrace(self._on_frame)

    def _on_frame(self, frame: FrameType, event: str, _: object) -> Any:
        file = self._code.file_of(frame)
        return (
            None if file is None or _is_called_back(frame) else _follower(frame, file, self._note)
        )


def _is_called_back(frame: FrameType | None) -> bool:
    """Whether NumPy or we called it. How often, as under `compile` or `vectorize`, is not alike."""
    while frame and not (package_of(frame) in _CALLERS_BACK or frame.f_code is UNCOMPILED):
        frame = frame.f_back
    return frame is not None
