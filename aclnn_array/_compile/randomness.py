"""Notices draws from NumPy's and Python's generators, whose numbers a trace would freeze."""

from __future__ import annotations

import dis
import gc
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from aclnn_array._compile.names import codes_within, is_library, names_in
from aclnn_array._core.nesting import members

_KINDS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
_BITS = ("PCG64", "PCG64DXSM", "Philox", "SFC64", "MT19937")
_MAKERS = frozenset(("default_rng", "RandomState", "Random", "SystemRandom", *_BITS))
_MAX_DEPTH, _MAX_OBJECTS, _MAX_MEMBERS = 6, 5000, 200
_PYTHONS_GLOBAL = random.random.__self__  # type: ignore[attr-defined]


def _referred_to(x: Any) -> Iterable[Any]:
    if (parts := members(x)) is not None:
        return islice(parts, _MAX_MEMBERS)
    if type(x) is FunctionType:
        if is_library(x.__globals__.get("__name__")):
            return ()
        variables, attributes = names_in(x.__code__)
        named = [*map(x.__globals__.get, variables), *gc.get_referents(*x.__closure__ or ())]
        spaces = [vars(y) for y in named if issubclass(type(y), ModuleType | type)]
        qualified = [space.get(name) for space in spaces for name in attributes]
        return [*named, *qualified, x.__defaults__, x.__kwdefaults__]
    if issubclass(type(x), (ModuleType, type, *_KINDS)):
        return ()
    if str(type(x).__module__).startswith("aclnn_array._"):  # Of ours, only `compile` wraps.
        return [getattr(x, "__dict__", {}).get("__wrapped__")]
    return gc.get_referents(x)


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
    for inner in (inner for inner in codes_within(code) if _MAKERS.intersection(inner.co_names)):
        for one in dis.get_instructions(inner):
            if one.opcode in dis.hasname and one.argval in _MAKERS and one.positions:
                yield f"{inner.co_filename}:{one.positions.lineno}"


def line_with_own_generator(own: Sequence[FunctionType], reachable: Iterable[Any]) -> str | None:
    """Where a function, or a helper from its module, makes a generator, which no state shows."""
    modules = {id(function.__globals__) for function in own}
    helpers = [x for x in reachable if type(x) is FunctionType and id(x.__globals__) in modules]
    lines = (line for f in (*own, *helpers) for line in _lines_that_make_generators(f.__code__))
    return next(lines, None)


def _until_a_draw(frame: Any, event: str, callee: Any) -> None:
    if event == "c_call":
        if getattr(callee, "__self__", None) is _PYTHONS_GLOBAL:
            sys.setprofile(None)
    elif frame.f_code is random.Random.gauss.__code__:  # Every second number is one that it kept.
        sys.setprofile(None)


def ignore_other_threads() -> None:
    """They draw from Python's global generator for ends of their own, as Dask's `sizeof` does.

    For as long as our profile function stays in place, this thread has not drawn from it.
    """
    if threading.active_count() > 1 and sys.getprofile() is None:
        sys.setprofile(_until_a_draw)


def stop_ignoring() -> None:
    if sys.getprofile() is _until_a_draw:
        sys.setprofile(None)


def draw_detector(reachable: Iterable[Any]) -> Callable[[], bool]:
    """Tells whether a global generator, or one among these objects, has been drawn from since."""
    generators = [x for x in reachable if issubclass(type(x), _KINDS)]
    if any(isinstance(x, random.SystemRandom) for x in generators):  # It has no state to look at.
        return lambda: True

    def snapshot() -> list[bytes]:
        return [*map(pickle.dumps, (np.random.get_state(), *generators))]

    before, pythons = snapshot(), random.getstate()
    return lambda: (
        snapshot() != before
        or (sys.getprofile() is not _until_a_draw and random.getstate() != pythons)
    )
