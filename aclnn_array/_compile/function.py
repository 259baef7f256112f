"""`compile`, and the function that it gives."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce, update_wrapper
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar, overload

from aclnn_array._compile import randomness
from aclnn_array._compile.arguments import Arguments
from aclnn_array._compile.attempt import UNANSWERED, Attempt
from aclnn_array._compile.names import parts_of
from aclnn_array._compile.shortcut import MISSED, no_shortcut, shortcut
from aclnn_array._compile.tracer import Obstacle, Tracer
from aclnn_array._compile.traces import Conditions, Shortcut, Trace, Traces
from aclnn_array._compile.variables import Tape
from aclnn_array._compile.watching import Watch
from aclnn_array._core.callers import current_call, warn_at
from aclnn_array._core.errors import PerformanceWarning, UnsupportedError
from aclnn_array._core.tracing import DRAWS, current, interrupt, tracers

_P = ParamSpec("_P")
_R = TypeVar("_R")

MAX_KEYS = 32
MAX_TRACES_FOR_A_KEY = 4
_MAX_SHORTCUTS = 8
# So many calls in a row that each need a trace, for the same arrays, get a warning.
RESTLESS_CALLS = 32
_RESTLESS = (
    "is traced anew on every call, which is slower than eager code. What keeps changing is an "
    "integer or object argument, a captured name, or a float that Python itself reads, as in "
    "math.exp(dt): pass it as an array, or as a float for the namespace's functions"
)


class CompiledFunction(Generic[_P, _R]):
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
        return result  # type: ignore[no-any-return]

    def explain(self, /, *args: _P.args, **keywords: _P.kwargs) -> str:
        """What a call with these arguments would fuse or capture, and what not and why.

        It may trace the function, but changes no array, global or attribute.
        """
        interrupt("explain needs a trace of its own")
        given = Arguments(args, keywords)
        found, _ = self._find(given)
        watches: list[Watch] = []
        try:
            while found is None:
                watches.append(Watch())
                found, _ = self._trace(given, args, keywords, watches[-1], acting=False)
        finally:
            for watch in reversed(watches):
                if watch.undo_changes():  # A later trace has relied on them.
                    self._traces(given.key).clear()
        if isinstance(found.outcome, Obstacle):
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
        """A trace that holds for these arguments, and the values of its tape."""
        for trace in self._traces(given.key):
            values = trace.tape.evaluate(*given.numbers) if trace.conditions.hold() else None
            if values is not None:
                return trace, values
        return None, []

    def _call(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if tracers and (tracer := current()):
            functions = tracer.watch.add(self._function, Arguments(args, keywords).objects)
            if line := randomness.line_with_own_generator(functions, ()):
                tracer.interrupt(DRAWS, line)
            return self._function(*args, **keywords)
        for quick in tuple(self._other_shortcuts):
            if (result := quick(args, keywords)) is not MISSED:
                self._shortcut = quick
                return result
        given = Arguments(args, keywords)
        (trace, values), result = self._find(given), UNANSWERED
        if trace:
            self._misses, self._shortcut = None, trace.shortcut
            if trace.shortcut not in (no_shortcut, *self._other_shortcuts):
                self._other_shortcuts.appendleft(trace.shortcut)
        else:
            self._note_miss(given)
            trace, result = self._trace(given, args, keywords, Watch(), acting=True)
            if trace is None:
                return result
            values = trace.tape.evaluate(*given.numbers) or ()
        if not isinstance(trace.outcome, Obstacle):
            return trace.outcome(given.mutable, values)
        self._report(trace.outcome)
        if result is UNANSWERED:
            result = self._function(*args, **keywords)
        trace.conditions.watch.forget_changes()  # Its own state must not call for new traces.
        return result

    def _trace(
        self, given: Arguments, args: Any, keywords: Any, watch: Watch, *, acting: bool
    ) -> tuple[Trace | None, Any]:
        """The trace, unless the next call must try again, and the result if there is one yet."""
        self._drop_shortcuts()  # Their traces may be about to go.
        traces, functions = self._traces(given.key), watch.add(self._function, given.objects)
        drop = partial(_drop, weakref.ref(self), given.key)
        conditions = Conditions(watch, given.objects, drop)
        roots = [self._function, *given.objects, *functions, *watch.values()]
        reachable = randomness.within_reach(roots)
        has_drawn = randomness.draw_detector(reachable)
        tracer = Tracer(Tape(given.numbers), has_drawn, stops=self._strict or not acting)
        tracer.watch = watch
        attempt = Attempt(tracer, given, self._line(), acting=acting)
        if objection := given.objection():
            tracer.obstacle = Obstacle(objection, current_call()[1])
        elif line := randomness.line_with_own_generator(functions, reachable):
            tracer.obstacle = Obstacle(DRAWS, line)
        else:
            attempt.run(self._function, args, keywords, may_keep=not traces.left_state)
        if acting:  # Otherwise `explain` has yet to undo the changes.
            watch.deeper = {}
        conditions.add_settings(tracer.consulted)
        traces.left_state = attempt.left_state
        outcome = attempt.compiled or tracer.obstacle
        if outcome is None:
            return None, attempt.answer
        quick: Shortcut = no_shortcut
        if attempt.compiled:
            quick = shortcut((args, keywords), given, conditions, tracer.tape, attempt.compiled)
        trace = Trace(conditions, tracer.tape, outcome, quick)
        lasting = [old for old in traces if not old.conditions.watch.changes()]
        traces[:] = [trace, *lasting[: MAX_TRACES_FOR_A_KEY - 1]]
        return trace, attempt.answer

    def _drop_shortcuts(self) -> None:
        self._shortcut = no_shortcut
        self._other_shortcuts.clear()

    def _line(self) -> str:
        functions = parts_of(self._function)[0] or parts_of(type(self._function).__call__)[0]
        if not functions:
            return current_call()[1]
        code = functions[-1].__code__
        return f"{code.co_filename}:{code.co_firstlineno}"

    def _message(self, obstacle: Obstacle) -> str:
        outcome = "cannot be compiled" if self._strict else "runs eagerly"
        return f"{self._name} {outcome}: at {obstacle.line}, {obstacle.reason}"

    def _report(self, obstacle: Obstacle) -> None:
        if self._strict:
            raise UnsupportedError(self._message(obstacle))
        self._warn_once(self._message(obstacle), obstacle.line)

    def _warn_once(self, message: str, line: str) -> None:
        if line not in self._warned:
            warn_at(line, message, PerformanceWarning)
            self._warned.add(line)  # Afterwards, so that a filter of "error" raises every time.

    def _note_miss(self, given: Arguments) -> None:
        layouts, misses = [x._layout for x in given.arrays], self._misses
        count = misses[1] + 1 if misses and misses[0] == layouts else 1
        self._misses = layouts, count
        if count == RESTLESS_CALLS:
            self._warn_once(f"{self._name} {_RESTLESS}", current_call()[1])


class _Method(partial[Any]):
    """A compiled function, bound to an object."""

    func: Any

    def explain(self, /, *args: Any, **keywords: Any) -> Any:
        return self.func.explain(*self.args, *args, **keywords)

    def __getattribute__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__", "__doc__"):
            return getattr(self.func, name)
        return super().__getattribute__(name)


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


def _unpickled(function: Any, strict: bool) -> Any:
    """A worker unpickles a function for each task, and should trace it only once."""
    return (_shared if _named_like(function) is function else CompiledFunction)(function, strict)


@overload
def compile(f: Callable[_P, _R], /, *, strict: bool = False) -> CompiledFunction[_P, _R]: ...
@overload
def compile(*, strict: bool = False) -> Callable[[Callable[_P, _R]], CompiledFunction[_P, _R]]: ...
def compile(f: Any = UNANSWERED, /, *, strict: bool = False) -> Any:
    """`f`, traced once for each kind of arguments and then run without its Python code.

    A GPU fuses its operations, and an NPU replays them as a captured graph. Python side effects
    happen only while it is traced. What cannot be traced runs eagerly with one warning, or with
    `strict` raises `UnsupportedError`. The result's `explain(*args)` says what was done.
    """
    if f is UNANSWERED:
        return partial(compile, strict=strict)
    if not callable(f):
        raise TypeError(f"compile takes a function, not {type(f).__name__}")
    return CompiledFunction(f, strict)
