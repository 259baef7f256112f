"""Finds the Python code behind a callable, and the names that it uses."""

from __future__ import annotations

import dis
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

_LIBRARIES = ("aclnn_array", "numpy")


def is_library(module: Any) -> bool:
    """Whether the module of this name has no state that a trace could depend on unseen."""
    return str(module).partition(".")[0] in _LIBRARIES


def parts_of(function: Any) -> tuple[list[FunctionType], list[Any]]:
    """The Python functions that make up a callable, and the objects that it has bound."""
    if not callable(function):
        return [], []
    if isinstance(function, partial):
        functions, bound = parts_of(function.func)
        return functions, [*bound, *function.args, *function.keywords.values()]
    if isinstance(function, MethodType):
        functions, bound = parts_of(function.__func__)
        return functions, [*bound, function.__self__]
    functions, bound = parts_of(getattr(function, "__wrapped__", None))
    if isinstance(function, FunctionType):
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        return [function, *functions], [*bound, *defaults]
    return functions, bound if functions else [function]  # Its `__call__` is an attribute.


def codes_within(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_within(constant)


class Names(NamedTuple):
    #: Globals and closure cells.
    variables: frozenset[str]
    attributes: frozenset[str]


def _counting(code: Sequence[dis.Instruction]) -> Iterator[int]:
    """Where each statement like `calls += 1` or `self.calls += 1` loads, and where it stores."""
    for at, (load, step, add) in enumerate(zip(code, code[1:], code[2:], strict=False)):
        constant = step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and type(step.argval) is int
        if constant and add.opname == "BINARY_OP" and add.argrepr in ("+", "+="):
            end = at + (4 if load.opname == "LOAD_ATTR" else 3)
            store = code[min(end, len(code) - 1)]
            if (store.opname, store.argval) == (load.opname.replace("LOAD", "STORE"), load.argval):
                yield from (at, end)


@lru_cache(1024)
def names_in(code: CodeType) -> Names:
    """What a function reads or binds. Merely counting is a side effect, and no use of a name."""
    variables, attributes = set(), set()
    for inner in codes_within(code):
        instructions = [x for x in dis.get_instructions(inner) if x.opname != "EXTENDED_ARG"]
        counting = set(_counting(instructions))
        for one in (one for at, one in enumerate(instructions) if at not in counting):
            if one.opname.endswith(("_GLOBAL", "_GLOBALS", "_NAME", "_DEREF", "_CLASSDEREF")):
                variables.add(one.argval)
            elif one.opname.endswith(("_ATTR", "_METHOD")):
                attributes.add(one.argval)
        if {"getattr", "hasattr", "setattr", "vars", "__dict__"}.intersection(inner.co_names):
            texts = (x for c in inner.co_consts for x in (c if type(c) is tuple else [c]))
            attributes.update(x for x in texts if type(x) is str and x.isidentifier())
    return Names(frozenset(variables), frozenset(attributes))
