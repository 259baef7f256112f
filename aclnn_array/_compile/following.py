"""Runs the user's code with hooks, which guard the state that it reads and note its writes."""

from __future__ import annotations

import operator
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from types import CellType, CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any

from aclnn_array._compile import places
from aclnn_array._compile.arguments import StandIns
from aclnn_array._compile.calls import Calls, needs_callers_frame
from aclnn_array._compile.classify import (
    ATOMS,
    MISSING,
    is_constant,
    is_library,
    is_native,
    is_ours,
)
from aclnn_array._compile.guards import MAX_GUARDS, Guards
from aclnn_array._compile.instrumenting import Site, instrumented
from aclnn_array._compile.places import CELL_CONTENTS, ITEM, SLOT
from aclnn_array._compile.snapshots import TOO_MANY, Snapshots
from aclnn_array._compile.tracer import Tracer
from aclnn_array._core.array import Array
from aclnn_array._core.callers import Author, author_of
from aclnn_array._core.tracing import Placeholder, fixed

_thread = threading.local()
_IDENTITY = "it asks whether an argument is an object from outside"


class _Hook:
    """What instrumented code calls. That code may outlive its trace, or run on another thread."""

    __slots__ = ("site",)

    def __init__(self, site: Site) -> None:
        self.site = site

    def __getitem__(self, operands: tuple[Any, ...]) -> Any:
        follower, site = getattr(_thread, "follower", None), self.site
        if follower is None or not follower.following:
            restore = follower.restore if follower else fixed
            return getattr(Unfollowed(site, restore), site.event)(*operands)
        follower.site = site
        # A line inside a package that the user's code has called would mean little to the user.
        if _is_users(site.line) or not _is_users(follower.guards.line):
            follower.guards.line = site.line
        result = getattr(follower, site.event)(*operands)
        if site.event.startswith("store"):
            follower.guards.end_statement()
        if len(follower.guards) > MAX_GUARDS:
            follower.graph_break(TOO_MANY)
        return result


def _is_users(line: str) -> bool:
    return author_of(file=line) is Author.USER


def _has_hooks(code: CodeType) -> bool:
    return any(type(constant) is _Hook for constant in code.co_consts)


@lru_cache(1024)
def _instrumented(code: CodeType, file: str, identity: int) -> CodeType:
    """`file` and `identity` are for the cache, since code from two places may compare equal."""
    return code if _has_hooks(code) else instrumented(code, _Hook)


def _users_frame() -> FrameType:
    """The frame of the code whose hook has called the caller."""
    return sys._getframe(3)


def _builtin(name: str, frame: FrameType) -> Any:
    if (value := frame.f_builtins.get(name, MISSING)) is MISSING:
        raise NameError(f"name {name!r} is not defined", name=name)
    return value


class Unfollowed:
    """What each event does outside a trace and after a graph break: what Python would.

    A stand-in must not be left in the user's state, so `restore` gives the real thing for one.
    """

    def __init__(self, site: Site, restore: Callable[[Any], Any]) -> None:
        self.site, self._restore = site, restore

    def _same(self, x: Any) -> Any:
        return x

    def _pair(self, a: Any, b: Any) -> tuple[Any, Any]:
        return a, b

    iterable = mapping = truth = key = escape = _same
    operands = addends = membership = _pair
    load_item = staticmethod(operator.getitem)
    delete_item = staticmethod(operator.delitem)

    def identity(self, a: Any, b: Any) -> tuple[Any, Any]:
        return self._restore(a), self._restore(b)

    def load_slice(self, x: Any, start: Any, stop: Any) -> Any:
        return x[start:stop]

    def store_item(self, value: Any, x: Any, key: Any) -> None:
        x[key] = self._restore(value)

    def store_slice(self, value: Any, x: Any, start: Any, stop: Any) -> None:
        x[start:stop] = value

    def load_attribute(self, x: Any) -> Any:
        return getattr(x, self.site.name)

    def load_super_attribute(self, make: Any, kind: type, x: Any) -> Any:
        return getattr(make(kind, x), self.site.name)

    def store_attribute(self, value: Any, x: Any) -> None:
        setattr(x, self.site.name, self._restore(value))

    def delete_attribute(self, x: Any) -> None:
        delattr(x, self.site.name)

    def load_global(self) -> Any:
        frame = _users_frame()
        value = frame.f_globals.get(self.site.name, MISSING)
        return _builtin(self.site.name, frame) if value is MISSING else value

    def store_global(self, value: Any) -> None:
        _users_frame().f_globals[self.site.name] = self._restore(value)

    def delete_global(self) -> None:
        if _users_frame().f_globals.pop(self.site.name, MISSING) is MISSING:
            raise NameError(f"name {self.site.name!r} is not defined", name=self.site.name)

    def load_cell(self, value: Any, source: Any) -> Any:
        return value

    import_from = load_cell

    def store_cell(self, value: Any, cell: CellType) -> None:
        cell.cell_contents = self._restore(value)

    def delete_cell(self, cell: CellType) -> None:
        del cell.cell_contents

    def callee(self, f: Any) -> Any:
        return self.caller(f, f)

    def caller(self, f: Any, first: Any) -> Any:
        target = first if f is operator.call else f
        if self._restore is fixed or needs_callers_frame(target) or _reads_variables(target):
            return f
        return f if is_ours(target) else partial(self._call, f)

    def _call(self, f: Any, /, *args: Any, **keywords: Any) -> Any:
        return f(*map(self._restore, args), **{k: self._restore(x) for k, x in keywords.items()})


def _reads_variables(f: Any) -> bool:
    return f is globals or f is vars or f is dir or f is eval or f is exec


def _has_written(tracer: Tracer, guards: Guards, sources: dict[int, int], ndarray: Any) -> bool:
    """Whether the steps so far write to a NumPy array. If not, guard that this stays so."""
    if tracer.has_written(ndarray):
        return True
    for buffer, host in tracer.written_on_host().items():
        guards.keep_apart(ndarray, sources.get(buffer, host))
    return False


class Follower(Calls):
    """Follows one call. Hooks call the method that is named like their event in `instrumenting`."""

    def __init__(self, tracer: Tracer, stand_ins: StandIns) -> None:
        self.float_trace, self.guards = tracer.float_trace, Guards(tracer.float_trace)
        self._break, self._original = tracer.interrupt, stand_ins.original
        self.has_written = partial(_has_written, tracer, self.guards, stand_ins.sources)
        self._snapshots = Snapshots(self.guards, self.has_written, tracer.save_if_aliased)
        tracer.is_state = self.guards.knows_memory
        self.site, self.entries = Site("", "", ""), []

    @property
    def following(self) -> bool:  # type: ignore[override]
        return self.float_trace.recording

    @contextmanager
    def installed(self) -> Iterator[None]:
        outer, _thread.follower = getattr(_thread, "follower", None), self
        try:
            yield
        finally:
            _thread.follower = outer

    def graph_break(self, reason: str) -> None:
        if self.following:
            self._break(reason, self.guards.line)

    def instrument(self, code: CodeType) -> CodeType:
        return _instrumented(code, code.co_filename, id(code))

    def restore(self, x: Any) -> Any:
        """After a graph break, the real number or array for a stand-in."""
        return fixed(self._original(x) if type(x) is Array else x)

    def escape(self, x: Any) -> Any:
        if type(x) not in ATOMS and self.following and (break_reason := self._snapshots.escape(x)):
            self.graph_break(break_reason)
        return x

    def specialised(self, x: Any) -> Any:
        """`x` with real floats in it, on whose values the trace then depends."""
        return self.replaced(x, fixed)

    def replaced(self, x: Any, convert: Callable[[Any], Any], seen: set[int] | None = None) -> Any:
        """`x` with `convert` applied within what the function made. Only a tuple is made anew."""
        if (new := convert(x)) is not x or type(x) in ATOMS or self.guards.knows(x):
            return new
        seen, kind = set() if seen is None else seen, type(x)
        if kind is not tuple and id(x) in seen:
            return x
        seen.add(id(x))
        if places.base_of(x) in (tuple, list, dict, deque):
            items = places.contents(x)
            changed = [self.replaced(item, convert, seen) for item in items]
            if not all(map(operator.is_, items, changed)):
                if isinstance(x, tuple):
                    return tuple.__new__(kind, changed)
                places.refill(x, changed)
        elif kind is SimpleNamespace or not (is_library(kind) or is_native(kind)):
            self.replaced(self.guards.namespace(x), convert, seen)
        return x

    def load_global(self) -> Any:
        frame, name = _users_frame(), self.site.name
        self.guards.add_root(frame.f_globals, "")
        value = self.guards.read(ITEM, frame.f_globals, name, counts=self.site.counts)
        if value is not MISSING:
            return value
        if getattr(frame.f_builtins.get(name), "__module__", None) != "builtins":
            self.guards.add_root(frame.f_builtins, "")  # The user may add or replace a builtin.
            value = self.guards.read(ITEM, frame.f_builtins, name)
        return _builtin(name, frame) if value is MISSING else value

    def store_global(self, value: Any) -> None:
        self.guards.add_root(space := _users_frame().f_globals, "")
        self.write(ITEM, space, self.site.name, value)

    def delete_global(self) -> None:
        self.guards.add_root(space := _users_frame().f_globals, "")
        if self.guards.read(ITEM, space, self.site.name) is MISSING:
            raise NameError(f"name {self.site.name!r} is not defined", name=self.site.name)
        self.write(ITEM, space, self.site.name, MISSING)

    def load_cell(self, value: Any, cell: CellType) -> Any:
        return self.guards.read(SLOT, cell, CELL_CONTENTS, counts=self.site.counts)

    def store_cell(self, value: Any, cell: CellType) -> None:
        self.write(SLOT, cell, CELL_CONTENTS, value)

    def delete_cell(self, cell: CellType) -> None:
        self.write(SLOT, cell, CELL_CONTENTS, MISSING)

    def import_from(self, value: Any, module: ModuleType) -> Any:
        return self.attribute(module, self.site.name) if self.site.name in vars(module) else value

    def load_attribute(self, x: Any) -> Any:
        return self.attribute(x, self.site.name, self.site.counts)

    def load_super_attribute(self, make: Any, kind: type, x: Any) -> Any:
        return self.attribute(make(kind, x), self.site.name)

    def store_attribute(self, value: Any, x: Any) -> None:
        self.set_attribute(x, self.site.name, value)

    def delete_attribute(self, x: Any) -> None:
        self.set_attribute(x, self.site.name, MISSING)

    def load_item(self, x: Any, key: Any) -> Any:
        return self.item(x, key, self.site.counts)

    def load_slice(self, x: Any, start: Any, stop: Any) -> Any:
        return self.item(x, slice(start, stop))

    def store_item(self, value: Any, x: Any, key: Any) -> None:
        self.set_item(x, key, value)

    def store_slice(self, value: Any, x: Any, start: Any, stop: Any) -> None:
        self.set_item(x, slice(start, stop), value)

    def delete_item(self, x: Any, key: Any) -> None:
        self.set_item(x, key, MISSING)

    def truth(self, x: Any) -> Any:
        if type(x) in ATOMS:
            return x
        if method := self.special(x, "__bool__"):
            return bool(self.call(method))
        if self.in_class(type(x), "__bool__") is not MISSING:
            return self.escape(x)
        if self.in_class(type(x), "__len__") is not MISSING:
            self.length(x)
        return x

    def operands(self, a: Any, b: Any) -> tuple[Any, Any]:
        return self.escape(a), self.escape(b)

    def addends(self, a: Any, b: Any) -> tuple[Any, Any]:
        if type(a) is list and not self.guards.knows(a) and type(b) in (list, tuple):
            return a, self.iterable(b)
        if type(a) is list and self.guards.knows(a) and self.logs(a, b):
            return a, self.logged(a, b)
        return self.operands(a, b)

    def membership(self, key: Any, x: Any) -> tuple[Any, Any]:
        if method := self.special(x, "__contains__"):
            return None, [None] * bool(self.call(method, key))
        if type(x) in (dict, set, frozenset):
            return None, [None] * self.guards.read(places.MEMBER, x, self.key(key))
        return self.operands(key, x)

    def identity(self, a: Any, b: Any) -> tuple[Any, Any]:
        for x, other in ((a, b), (b, a)):
            if type(other) is Array:
                is_outside = type(x) is Array and type(other._buffer) is not Placeholder
            else:
                is_outside = type(x) is type(other) and self.guards.knows(other)
            if is_outside and self._original(x) is not x:
                self.graph_break(_IDENTITY)
                return self._original(a), self._original(b)
            if type(x) is type(other) and not is_constant(x):
                self.guards.pin(x)
        return a, b

    def callee(self, f: Any) -> Any:
        return self._wrapped(f, f, _users_frame())

    def caller(self, f: Any, first: Any) -> Any:
        """Before Python 3.13, `f` is `operator.call` and `first` the callable, unless implicit."""
        return self._wrapped(f, first if f is operator.call else f, _users_frame())

    def _wrapped(self, f: Any, target: Any, frame: FrameType) -> Any:
        if needs_callers_frame(target):
            return f
        counts = self.site.counts

        def call(*args: Any, **keywords: Any) -> Any:
            args = args[1:] if f is not target else args
            if _reads_variables(target):
                return self._with_variables(target, args, keywords, frame)
            return self.apply(target, args, keywords, counts)

        return call

    def _with_variables(self, f: Any, args: Any, keywords: Any, frame: FrameType) -> Any:
        """A call to a built-in function that may look at its caller's variables."""
        self.guards.add_root(frame.f_globals, "")
        if f is globals:
            return frame.f_globals
        if f is vars or f is dir:
            if args:
                return self.apply(f, args, keywords)
            return frame.f_locals if f is vars else sorted(frame.f_locals)
        given: list[Any] = [*args, None, None]
        source, space, own = given[:3]
        space, own = keywords.pop("globals", space), keywords.pop("locals", own)
        if space is None:
            space, own = frame.f_globals, frame.f_locals if own is None else own
        if type(source) is not CodeType:
            source = compile(source.lstrip() if f is eval else source, "<string>", f.__name__)
        if self.guards.knows(space):
            self.escape(self._snapshots.named_by(source, space))
        self.escape((None if self.guards.knows(space) else space, own))
        return f(source, space, own, **keywords)
