"""Notices draws from NumPy's and Python's generators, whose numbers a trace would freeze."""

from __future__ import annotations

import dis
import pickle
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from aclnn_array._compile.watching import codes_within, contents
from aclnn_array._core.nesting import members

_MAKERS = ("default_rng", "RandomState", "SystemRandom", "Random")
_MAX_DEPTH, _MAX_OBJECTS = 5, 2000


def _referred_to(x: Any) -> Iterable[Any]:
    if (parts := members(x)) is not None:
        return parts
    if isinstance(x, FunctionType):
        if str(x.__module__).startswith(("aclnn_array.", "numpy.")):
            return ()
        names = (name for code in codes_within(x.__code__) for name in code.co_names)
        return [*map(x.__globals__.get, names), *map(contents, x.__closure__ or ())]
    if type(x).__name__.endswith("method"):  # Python's, Cython's or C's.
        return [getattr(x, "__self__", None), getattr(x, "__func__", None)]
    if isinstance(x, ModuleType | type) or type(x).__module__.startswith("aclnn_array._"):
        return ()
    return getattr(x, "__dict__", {}).values() if type(x).__dictoffset__ else ()


def within_reach(roots: Iterable[Any]) -> list[Any]:
    """The objects a few references away. Ones further off are deeper state."""
    found: dict[int, Any] = {}
    level = list(roots)
    for _ in range(_MAX_DEPTH):
        fresh = {id(x): x for x in level if id(x) not in found}
        found |= fresh
        onward = (y for x in fresh.values() for y in _referred_to(x))
        level = list(islice(onward, max(0, _MAX_OBJECTS - len(found))))
    return list(found.values())


def _lines_that_make_generators(code: CodeType) -> Iterator[str]:
    for inner in (inner for inner in codes_within(code) if {*inner.co_names} & {*_MAKERS}):
        for one in dis.get_instructions(inner):
            if one.opcode in dis.hasname and one.argval in _MAKERS and one.positions:
                yield f"{inner.co_filename}:{one.positions.lineno}"


def line_with_own_generator(own: Sequence[FunctionType], reachable: Iterable[Any]) -> str | None:
    """Where a function, or a helper from its module, makes a generator, which no state shows."""
    modules = {function.__module__ for function in own}
    helpers = [x for x in reachable if isinstance(x, FunctionType) and x.__module__ in modules]
    lines = (line for f in (*own, *helpers) for line in _lines_that_make_generators(f.__code__))
    return next(lines, None)


def draw_detector(reachable: Iterable[Any]) -> Callable[[], bool]:
    """Tells whether a global generator, or one among these objects, has been drawn from since."""
    kinds = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
    generators = [x for x in reachable if issubclass(type(x), kinds)]
    if any(isinstance(x, random.SystemRandom) for x in generators):  # It has no state to look at.
        return lambda: True

    def snapshot() -> list[Any]:
        return [random.getstate(), *map(pickle.dumps, (np.random.get_state(), *generators))]

    before = snapshot()
    return lambda: snapshot() != before
