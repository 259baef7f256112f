"""`compile`, and the function that it gives."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache, partial, reduce, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, overload
from weakref import WeakValueDictionary

from aclnn_array._compile import randomness, watching
from aclnn_array._compile.arguments import IMMUTABLE, Arguments
from aclnn_array._compile.attempt import UNANSWERED, Attempt
from aclnn_array._compile.shortcut import MISSED, Shortcut, no_shortcut, shortcut
from aclnn_array._compile.tracer import Obstacle, Tracer
from aclnn_array._compile.traces import Conditions, Trace
from aclnn_array._compile.variables import Tape
from aclnn_array._compile.watching import Watch
from aclnn_array._core.callers import current_call, warn_at
from aclnn_array._core.errors import PerformanceWarning, UnsupportedError
from aclnn_array._core.tracing import DRAWS, current, tracers

_P = ParamSpec("_P")
_R = TypeVar("_R")

MAX_KEYS = 32
MAX_TRACES_FOR_A_KEY = 4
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
        self._functions, self._bound = watching.parts_of(function)
        self._own_watches = [*map(watching.watch_names, self._functions)]
        self._object_watches: WeakValueDictionary[int, Watch] = WeakValueDictionary()
        self._traces: Callable[[Any], list[Trace]] = lru_cache(MAX_KEYS)(lambda key: [])
        self._shortcut: Shortcut = no_shortcut
        self._warned: set[str] = set()
        self._kept_an_array = False
        self._misses: tuple[list[Any], int] | None = None

    def __call__(self, /, *args: _P.args, **keywords: _P.kwargs) -> _R:
        if keywords or tracers or (result := self._shortcut(args)) is MISSED:
            result = self._call(args, keywords)
        return result  # type: ignore[no-any-return]

    def explain(self, /, *args: _P.args, **keywords: _P.kwargs) -> str:
        """What a call with these arguments would fuse or capture, and what not and why.

        It may trace the function, but changes no array.
        """
        given = Arguments(args, keywords)
        found, _ = self._find(given)
        while found is None:
            found, _ = self._trace(given, args, keywords, acting=False)
        if isinstance(found.outcome, Obstacle):
            return self._message(found.outcome)
        return f"{self._name} is compiled: " + "\n".join(found.outcome.describe())

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        method: Any = partial(self, instance)
        method.explain = partial(self.explain, instance)
        return method

    def __reduce__(self) -> tuple[Any, ...]:
        function: Any = self._function
        path = getattr(function, "__qualname__", "").split(".")
        module = sys.modules.get(getattr(function, "__module__", ""))
        named: Any = reduce(lambda found, name: getattr(found, name, None), path, module)
        if named is self:
            function.__qualname__ += ".__wrapped__"  # Where pickle finds a decorated function.
        return partial(compile, strict=self._strict), (function,)

    def __repr__(self) -> str:
        return f"compile({self._function!r})"

    def _find(self, given: Arguments) -> tuple[Trace | None, list[Any]]:
        """A trace that holds for these arguments, and the values of its tape."""
        for trace in self._traces(given.key):
            if (
                trace.conditions.hold()
                and (values := trace.tape.evaluate(given.numbers)) is not None
            ):
                return trace, values
        return None, []

    def _call(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = Arguments(args, keywords)
        if tracers and (tracer := current()):
            tracer.watches += self._watches(given)
            return self._function(*args, **keywords)
        (trace, values), result = self._find(given), UNANSWERED
        if trace:
            self._misses, self._shortcut = None, trace.shortcut
        else:
            self._shortcut = no_shortcut
            self._note_miss(given)
            trace, result = self._trace(given, args, keywords, acting=True)
            if trace is None:
                return result
            values = trace.tape.evaluate(given.numbers) or []
        if not isinstance(trace.outcome, Obstacle):
            return trace.outcome(given.arrays, values)
        self._report(trace.outcome)
        if result is UNANSWERED:
            result = self._function(*args, **keywords)
            trace.conditions.accept()
        return result

    def _trace(
        self, given: Arguments, args: Any, keywords: Any, *, acting: bool
    ) -> tuple[Trace | None, Any]:
        """The trace, unless the next call must try again, and the result if there is one yet."""
        watches = self._watches(given)
        conditions = Conditions(given, watches)
        reachable = randomness.within_reach([*given.objects, *self._bound, *self._functions])
        has_drawn = randomness.draw_detector(reachable)
        tracer = Tracer(Tape(given.numbers), has_drawn, stops=self._strict or not acting)
        attempt = Attempt(tracer, given, self._line(), acting=acting)
        if objection := given.objection():
            tracer.obstacle = Obstacle(objection, current_call()[1])
        elif line := randomness.line_with_own_generator(self._functions, reachable):
            tracer.obstacle = Obstacle(DRAWS, line)
        else:
            attempt.run(self._function, args, keywords, may_keep=not self._kept_an_array)
        conditions.complete(tracer)
        self._kept_an_array = attempt.kept_an_array
        outcome = attempt.compiled or tracer.obstacle
        if outcome is None:
            return None, attempt.answer
        quick: Shortcut = no_shortcut
        if attempt.compiled and not keywords:
            quick = shortcut(args, given, conditions, tracer.tape, attempt.compiled)
        trace, traces = Trace(conditions, tracer.tape, outcome, quick), self._traces(given.key)
        lasting = [old for old in traces if old.conditions.hold(whatever_the_settings=True)]
        traces[:] = [trace, *lasting[: MAX_TRACES_FOR_A_KEY - 1]]
        return trace, attempt.answer

    def _watches(self, given: Arguments) -> list[Watch]:
        """Each has looked for changes, so any that it sees later are the function's own."""
        watches = self._own_watches.copy()
        for owner in (x for x in (*self._bound, *given.objects) if not isinstance(x, IMMUTABLE)):
            if (watch := self._object_watches.get(id(owner))) is None:
                watch = watching.watch_attributes(owner, self._functions)
                self._object_watches[id(owner)] = watch
            watches.append(watch)
        for watch in watches:
            watch.version()
        return watches

    def _line(self) -> str:
        if not self._functions:
            return current_call()[1]
        code = self._functions[-1].__code__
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
