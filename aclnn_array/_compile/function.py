"""`compile`, and the function that it gives."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce, update_wrapper
from inspect import unwrap
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar, overload

from aclnn_array._compile.arguments import Arguments
from aclnn_array._compile.attempt import UNANSWERED, Attempt
from aclnn_array._compile.classify import Wrapper
from aclnn_array._compile.shortcut import MISSED, no_shortcut, shortcut
from aclnn_array._compile.tracer import GraphBreak
from aclnn_array._compile.traces import Compiled, GlobalGuards, Shortcut, Trace, Traces, unguarded
from aclnn_array._core import deferred
from aclnn_array._core.callers import current_call, warn_at
from aclnn_array._core.errors import PerformanceWarning, UnsupportedError
from aclnn_array._core.nesting import members
from aclnn_array._core.public import public
from aclnn_array._core.tracing import current, interrupt, tracers

_P = ParamSpec("_P")
_R = TypeVar("_R")

MAX_KEYS = 32
MAX_TRACES_FOR_A_KEY = 4
_MAX_SHORTCUTS = 8
# It warns after this many calls in a row, with the same layouts, have each needed a new trace.
RETRACE_WARNING_CALLS = 32
_RETRACED = (
    "is traced anew on every call, which is slower than eager code. What keeps changing is an "
    "integer or object argument, a captured integer or array, or a float that Python itself "
    "reads, as in math.exp(dt): pass it as an array, or as a float for the namespace's functions"
)

# Comparing this much takes a few tenths of a millisecond.
COSTLY_GUARD_BYTES = 4 << 20
_COSTLY = (
    "compares all of {} on every call, since at {} it uses the whole of it. That is slow for so "
    "much data: convert it once with asarray, outside the function"
)


class CompiledFunction(Wrapper, Generic[_P, _R]):
    """What `compile` gives. Call it as you would the function."""

    def __init__(self, function: Callable[_P, _R], strict: bool) -> None:
        update_wrapper(self, function, updated=())
        self._function, self._strict = function, strict
        self._name = getattr(function, "__name__", type(function).__name__)
        self._traces: Callable[[Any], Traces] = lru_cache(MAX_KEYS)(lambda key: Traces())
        self._shortcut: Shortcut = no_shortcut
        # Tried next, for a loop that takes turns between a few kinds of arguments.
        self._other_shortcuts: deque[Shortcut] = deque(maxlen=_MAX_SHORTCUTS)
        self._warned: set[str] = set()
        self._misses: tuple[list[Any], int] | None = None

    def __call__(self, /, *args: _P.args, **keywords: _P.kwargs) -> _R:
        if tracers or (result := self._shortcut(args, keywords)) is MISSED:
            result = self._call(args, keywords)
            if tracers:
                deferred.pass_on(_leaves([args, keywords]), _leaves(result))
        return result  # type: ignore[no-any-return]

    def explain(self, /, *args: _P.args, **keywords: _P.kwargs) -> str:
        """What a call with these arguments would fuse or capture, and what not and why.

        It may trace the function, but changes no array and no state.

        >>> x = xp.ones(3, device="sim:a2")
        >>> print(xp.compile(lambda x: x * x + 1).explain(x))
        <lambda> is compiled: on sim:a2: 2 operations traced, ...
        """
        interrupt("explain needs a trace of its own")
        given = Arguments(args, keywords)
        found, _ = self._find(given)
        attempts: list[Attempt] = []
        try:
            while found is None:
                attempts.append(attempt := self._attempt(given, commits=False))
                found = self._trace(attempt, given, args, keywords)
        finally:
            for attempt in reversed(attempts):
                if attempt.guards.undo_changes():  # A later trace has relied on them.
                    self._traces(given.key).clear()
                    self._traces(given.key).changed_state = False
        if isinstance(found.outcome, GraphBreak):
            return self._message(found.outcome)
        return f"{self._name} is compiled: " + "\n".join(found.outcome.describe())

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        bind = getattr(type(self._function), "__get__", None)
        if instance is None or bind is None:
            return self
        binds = type(bind(self._function, instance, owner)) in (MethodType, _Method)
        return _Method(self, instance) if binds else self

    def __reduce__(self) -> tuple[Any, ...]:
        function: Any = self._function
        if _named_like(function) is self:
            function.__qualname__ += ".__wrapped__"  # Where pickle finds a decorated function.
        return _unpickled, (function, self._strict)

    def __repr__(self) -> str:
        return f"compile({self._function!r})"

    def _find(self, given: Arguments) -> tuple[Trace | None, Sequence[Any]]:
        """A trace that holds for these arguments, and the values of its float trace."""
        for trace in self._traces(given.key):
            if trace.global_guards.hold() and (values := trace.enter(given)) is not None:
                return trace, values
        return None, []

    def _call(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if tracers and current():  # A library has called it, and all that it reaches is guarded.
            return self._function(*args, **keywords)
        for fast in tuple(self._other_shortcuts):
            if (result := fast(args, keywords)) is not MISSED:
                self._shortcut = fast
                return result
        given = Arguments(args, keywords)
        (trace, values), result = self._find(given), UNANSWERED
        if trace:
            self._misses, self._shortcut = None, trace.shortcut
            if trace.shortcut not in (no_shortcut, *self._other_shortcuts):
                self._other_shortcuts.appendleft(trace.shortcut)
        else:
            attempt = self._attempt(given, commits=True)
            trace = self._trace(attempt, given, args, keywords)
            result, values = attempt.answer, attempt.values
            if attempt.compiled:
                self._note_trace(given, attempt)
            del attempt  # It holds the user's state.
            if trace is None:
                return result
        if not isinstance(trace.outcome, GraphBreak):
            return trace.outcome(given.mutable, values)
        self._report(trace.outcome)
        return self._function(*args, **keywords) if result is UNANSWERED else result

    def _attempt(self, given: Arguments, *, commits: bool) -> Attempt:
        return Attempt(given, self._line(), commits=commits, aborts=self._strict or not commits)

    def _trace(self, attempt: Attempt, given: Arguments, args: Any, keywords: Any) -> Trace | None:
        """None if the function may have filled a cache, so that the next call must try again."""
        self._drop_shortcuts()  # Their traces may be evicted below.
        traces, tracer = self._traces(given.key), attempt.tracer
        global_guards = GlobalGuards(given.objects, partial(_drop, weakref.ref(self), given.key))
        attempt.run(self._function, args, keywords, may_change_state=not traces.changed_state)
        global_guards.add_settings(tracer.consulted)
        traces.changed_state = attempt.changed_state
        outcome = attempt.compiled or tracer.graph_break
        if outcome is None:
            return None
        fast: Shortcut = no_shortcut
        if isinstance(outcome, Compiled):
            call = args, keywords
            fast = shortcut(
                call, given, global_guards, attempt.guard_set, tracer.float_trace, outcome
            )
        trace = Trace(global_guards, attempt.enter, attempt.guard_set, outcome, fast)
        # An old trace must not keep an array that the state has let go of.
        arrays = attempt.guard_set.arrays()
        kept = [
            x for x in traces if x.guards.arrays() <= arrays or x.guards.function()() is not None
        ]
        del kept[MAX_TRACES_FOR_A_KEY - 1 :]
        traces[:] = [*kept, trace] if trace.enter is unguarded else [trace, *kept]
        return trace

    def _drop_shortcuts(self) -> None:
        self._shortcut = no_shortcut
        self._other_shortcuts.clear()

    def _line(self) -> str:
        """Where the function is defined."""
        function = unwrap(self._function)
        while isinstance(function, partial | MethodType):
            function = unwrap(function.func if isinstance(function, partial) else function.__func__)
        for candidate in (function, type(function).__call__):
            if code := getattr(candidate, "__code__", None):
                return f"{code.co_filename}:{code.co_firstlineno}"
        return current_call()[1]

    def _message(self, graph_break: GraphBreak) -> str:
        outcome = "cannot be compiled" if self._strict else "runs eagerly"
        return f"{self._name} {outcome}: at {graph_break.line}, {graph_break.reason}"

    def _report(self, graph_break: GraphBreak) -> None:
        if self._strict:
            raise UnsupportedError(self._message(graph_break))
        self._warn_once(self._message(graph_break), graph_break.line)

    def _warn_once(self, message: str, line: str) -> None:
        if line not in self._warned:
            warn_at(line, message, PerformanceWarning)
            self._warned.add(line)  # Afterwards, so that a filter of "error" raises every time.

    def _note_trace(self, given: Arguments, attempt: Attempt) -> None:
        size, label, line = attempt.guards.costliest
        if size > COSTLY_GUARD_BYTES:
            self._warn_once(f"{self._name} {_COSTLY.format(label, line)}", line)
        layouts, misses = [x._layout for x in given.arrays], self._misses
        count = misses[1] + 1 if misses and misses[0] == layouts else 1
        self._misses = layouts, count
        if count == RETRACE_WARNING_CALLS:
            self._warn_once(f"{self._name} {_RETRACED}", current_call()[1])


class _Method(partial[Any]):
    """A compiled function, bound to an object."""

    func: Any

    def explain(self, /, *args: Any, **keywords: Any) -> Any:
        return self.func.explain(*self.args, *args, **keywords)

    def __getattribute__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__", "__doc__"):
            return getattr(self.func, name)
        return super().__getattribute__(name)


def _leaves(x: Any) -> Iterator[Any]:
    if (parts := members(x)) is None:
        yield x
    else:
        for part in parts:
            yield from _leaves(part)


def _drop(function: weakref.ref[CompiledFunction[..., Any]], key: Any, gone: Any) -> None:
    if (compiled := function()) is not None:
        compiled._drop_shortcuts()
        compiled._traces(key).clear()


def _named_like(function: Any) -> Any:
    """What pickle would find under a function's name."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    path = getattr(function, "__qualname__", "").split(".")
    return reduce(lambda found, name: getattr(found, name, None), path, module)


_shared = lru_cache(MAX_KEYS)(CompiledFunction)


@public(module="_pickles", name="restore_compiled")
def _unpickled(function: Any, strict: bool) -> Any:
    """A worker unpickles a function for each task, and should trace it only once."""
    return (_shared if _named_like(function) is function else CompiledFunction)(function, strict)


class _Absent:
    def __repr__(self) -> str:
        return "<no value>"


_ABSENT = _Absent()


@overload
def compile(f: Callable[_P, _R], /, *, strict: bool = False) -> CompiledFunction[_P, _R]: ...
@overload
def compile(*, strict: bool = False) -> Callable[[Callable[_P, _R]], CompiledFunction[_P, _R]]: ...
def compile(f: Any = _ABSENT, /, *, strict: bool = False) -> Any:
    """`f`, traced once for each kind of arguments and then run without its Python code.

    Its operations are fused into kernels where the device can, and an NPU replays them as a
    captured graph. A call gives what the eager call would: the Python state that it reads is
    guarded. What cannot be traced or guarded runs eagerly with one warning, or with `strict` raises
    `UnsupportedError`. The result's `explain(*args)` says what was done.

    >>> @xp.compile(strict=True)
    ... def distance(a, b):
    ...     return xp.sqrt(xp.sum((a - b) ** 2))
    >>> float(distance(xp.asarray([3.0, 0.0]), xp.asarray([0.0, 4.0])))
    5.0
    """
    if f is _ABSENT:
        return partial(compile, strict=strict)
    if not callable(f):
        raise TypeError(f"compile takes a function, not {type(f).__name__}")
    return CompiledFunction(f, strict)
