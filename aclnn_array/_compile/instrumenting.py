"""Makes a copy of a function's code that calls a hook wherever it touches an object.

A hook is a constant of the new code, called as `hook[operand]`. The events are the names of the
methods of `Follower`. All that depends on the version of Python is in this file.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from itertools import dropwhile
from types import CodeType
from typing import Any, NamedTuple

from aclnn_array._compile.assembly import Instruction, assemble, disassemble

NEWEST_PYTHON = (3, 14)
#: A call's stack has a NULL and then the callable. From 3.13 on they come the other way round.
NULL_FIRST = sys.version_info < (3, 13)

_SUBSCRIPT, _UNPACK = disassemble(compile("a, b = a[b]", "", "exec"))[3:5]
_SWAP, _POP, _NULL = Instruction("SWAP", 2), Instruction("POP_TOP"), Instruction("PUSH_NULL")
_EXTRA_STACK = 4

# Instructions that stay as they are, once an event has seen or replaced the operand at a depth.
_OPERANDS: dict[str, tuple[str, int]] = {
    name: (event, depth)
    for event, depth, names in [
        ("iterable", 1, "GET_ITER GET_YIELD_FROM_ITER UNPACK_SEQUENCE UNPACK_EX LIST_EXTEND"),
        ("mapping", 1, "DICT_UPDATE DICT_MERGE"),
        ("truth", 1, "TO_BOOL UNARY_NOT JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP"),
        ("truth", 1, "POP_JUMP_IF_TRUE POP_JUMP_FORWARD_IF_TRUE POP_JUMP_BACKWARD_IF_TRUE"),
        ("truth", 1, "POP_JUMP_IF_FALSE POP_JUMP_FORWARD_IF_FALSE POP_JUMP_BACKWARD_IF_FALSE"),
        ("key", 1, "SET_ADD"),
        ("key", 2, "MAP_ADD"),
        ("escape", 1, "UNARY_NEGATIVE UNARY_POSITIVE UNARY_INVERT SET_UPDATE GET_LEN"),
        ("escape", 1, "FORMAT_SIMPLE CONVERT_VALUE BEFORE_WITH BEFORE_ASYNC_WITH LOAD_SPECIAL"),
        ("escape", 1, "GET_AWAITABLE GET_AITER"),
        ("escape", 2, "FORMAT_WITH_SPEC MATCH_KEYS"),
        ("escape", 3, "MATCH_CLASS"),
    ]
    for name in names.split()
}
# Instructions that an event carries out: how many operands it takes, and whether it gives one.
_REPLACED = {
    "BINARY_SUBSCR": ("load_item", 2, True),
    "STORE_SUBSCR": ("store_item", 3, False),
    "DELETE_SUBSCR": ("delete_item", 2, False),
    "BINARY_SLICE": ("load_slice", 3, True),
    "STORE_SLICE": ("store_slice", 4, False),
    "LOAD_ATTR": ("load_attribute", 1, True),
    "LOAD_METHOD": ("load_attribute", 1, True),
    "LOAD_SUPER_ATTR": ("load_super_attribute", 3, True),
    "STORE_ATTR": ("store_attribute", 2, False),
    "DELETE_ATTR": ("delete_attribute", 1, False),
    "LOAD_GLOBAL": ("load_global", 0, True),
    "STORE_GLOBAL": ("store_global", 1, False),
    "DELETE_GLOBAL": ("delete_global", 0, False),
    "STORE_DEREF": ("store_cell", 2, False),
    "DELETE_DEREF": ("delete_cell", 1, False),
}
_PAIRS = {
    "BINARY_OP": "operands",
    "COMPARE_OP": "operands",
    "CONTAINS_OP": "membership",
    "IS_OP": "identity",
}
_ADDITIONS = {disassemble(compile(f"a {sign} b", "", "exec"))[3].arg for sign in ("+", "+=")}
_ADD_IN_PLACE = max(_ADDITIONS)


class Site(NamedTuple):
    """A place in the user's code."""

    event: str
    #: The attribute or variable that the instruction names, if any.
    name: str
    line: str
    #: Its result only has a constant integer added and is stored again, as in `calls += 1`.
    counts: bool = False


def _is_subscript(one: Instruction) -> bool:
    return one[:2] == _SUBSCRIPT[:2]


def _only_counts(rest: Sequence[Instruction]) -> bool:
    """Whether these instructions add a constant integer to a value, and store it outside."""
    if len(rest) < 3 or rest[0].name not in ("LOAD_CONST", "LOAD_SMALL_INT"):
        return False
    if (
        type(rest[0].value) is not int
        or rest[1].name != "BINARY_OP"
        or rest[1].arg not in _ADDITIONS
    ):
        return False
    after = dropwhile(lambda x: x.name.startswith(("LOAD_", "SWAP")), rest[2:])
    stores = ("STORE_ATTR", "STORE_SUBSCR", "STORE_GLOBAL", "STORE_DEREF")
    return next(after, _POP).name in stores


def _makes_a_call(one: Instruction) -> bool:
    """Whether a load also pushes what a call needs beside the callable."""
    flagged = ("LOAD_GLOBAL", "LOAD_SUPER_ATTR", *["LOAD_ATTR"] * (sys.version_info >= (3, 12)))
    return one.name == "LOAD_METHOD" or (one.name in flagged and bool(one.arg & 1))


class _Rewriter:
    def __init__(self, code: CodeType, hook: Callable[[Site], Any]) -> None:
        self._code, self._hook = code, hook
        self._original = disassemble(code)
        self._constants = [
            instrumented(x, hook) if type(x) is CodeType else x for x in code.co_consts
        ]
        self._at = 0

    def code(self) -> CodeType:
        groups = []
        for at, one in enumerate(self._original):
            self._at = at
            groups.append([x._replace(positions=one.positions) for x in self._rewritten(one)])
        stack = self._code.co_stacksize + _EXTRA_STACK
        return assemble(self._code, groups, co_consts=(*self._constants,), co_stacksize=stack)

    def _constant(self, value: Any) -> Instruction:
        self._constants.append(value)
        return Instruction("LOAD_CONST", len(self._constants) - 1)

    def _event(self, event: str, operands: int = 1, end: int = 0) -> list[Instruction]:
        """Replaces operands with the event's result. The statement goes on after index `end`."""
        one, end = self._original[self._at], max(end, self._at)
        line = (one.positions and one.positions.lineno) or self._code.co_firstlineno
        name = one.value if type(one.value) is str else ""
        counts = _only_counts(self._original[end + 1 : end + 12])
        hook = self._hook(Site(event, name, f"{self._code.co_filename}:{line}", counts))
        return [Instruction("BUILD_TUPLE", operands), self._constant(hook), _SWAP, _SUBSCRIPT]

    def _replace(self, event: str, depth: int, end: int = 0) -> list[Instruction]:
        swap = [Instruction("SWAP", depth)] * (depth > 1)
        return [*swap, *self._event(event, 1, end), *swap]

    def _null(self) -> list[Instruction]:
        # Nothing can tell a NULL from an object, so the callable's slot always gets a callable.
        return [self._constant(operator.call)] if NULL_FIRST else [_NULL]

    def _call(self) -> list[Instruction]:
        """Replaces the callable. A call may take several instructions, and this is the first."""
        end = next(i for i in range(self._at, self._at + 3) if self._original[i].name[:4] == "CALL")
        call = self._original[end]
        depth = call.arg + 2 + (call.name == "CALL_KW")
        if not NULL_FIRST:
            return self._replace("callee", depth, end)
        copies = [Instruction("COPY", depth)] * 2
        return [*copies, *self._event("caller", 2, end), Instruction("SWAP", depth + 1), _POP]

    def _starred_call(self, one: Instruction) -> list[Instruction]:
        depth = 2 if sys.version_info >= (3, 14) else 1 + (one.arg & 1)
        before = self._replace("iterable", depth)
        if not NULL_FIRST:
            return [*before, *self._replace("callee", depth + 2), one]
        null_again = [_NULL, Instruction("SWAP", depth + 3), _POP]
        return [*before, *self._replace("callee", depth + 1), *null_again, one]

    def _rewritten(self, one: Instruction) -> list[Instruction]:
        name = "BINARY_SUBSCR" if _is_subscript(one) else one.name
        if name.endswith("_DEREF") and one.value not in self._code.co_freevars:
            return [one]
        cell = Instruction("LOAD_CLOSURE" if NULL_FIRST else "LOAD_FAST", one.arg)
        if name in _REPLACED:
            event, operands, gives = _REPLACED[name]
            group = [*[cell] * name.endswith("_DEREF"), *self._event(event, operands)]
            if _makes_a_call(one):
                return [*group, *self._null(), *[_SWAP] * NULL_FIRST]
            return group if gives else [*group, _POP]
        if name in _OPERANDS:
            return [*self._replace(*_OPERANDS[name]), one]
        if name in _PAIRS:
            extends = name == "BINARY_OP" and one.arg == _ADD_IN_PLACE
            return [*self._event("addends" if extends else _PAIRS[name], 2), _UNPACK, _SWAP, one]
        match name:
            case "PUSH_NULL":
                return self._null()
            case "LOAD_DEREF":
                return [one, cell, *self._event("load_cell", 2)]
            case "IMPORT_FROM":
                return [one, Instruction("COPY", 2), *self._event("import_from", 2)]
            case "KW_NAMES" | "PRECALL" | "CALL" | "CALL_KW":
                begun = self._original[self._at - 1].name in ("KW_NAMES", "PRECALL")
                return [one] if begun else [*self._call(), one]
            case "CALL_FUNCTION_EX":
                return self._starred_call(one)
            case "FORMAT_VALUE":
                return [*self._replace("escape", 2 if one.arg & 4 else 1), one]
            case "CALL_INTRINSIC_1" if one.arg == 5:  # Unary plus.
                return [*self._replace("escape", 1), one]
            case "BUILD_SET" | "BUILD_MAP":
                step = 2 if name == "BUILD_MAP" else 1
                depths = range(step, one.arg * step + 1, step)
                return [*(x for depth in depths for x in self._replace("key", depth)), one]
        return [one]


def instrumented(code: CodeType, hook: Callable[[Site], Any]) -> CodeType:
    """`code` and the code nested in it, calling what `hook` makes of each site."""
    return _Rewriter(code, hook).code()
