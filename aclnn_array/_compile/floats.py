"""Symbolic floats: those from arguments and state may change between calls with no new trace."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from aclnn_array._compile.source import Source, tuple_of
from aclnn_array._core.array import Array
from aclnn_array._core.nesting import mapped
from aclnn_array._core.tracing import StandsForNumber, fixed, plain

FLOAT_TYPES = frozenset(
    (float, complex, np.float16, np.float32, np.float64, np.complex64, np.complex128)
)
MAX_ENTRIES = 20_000
_NUMBERS = (int, float, complex, np.number, np.bool_)


class _Slot(NamedTuple):
    position: int


class FloatTrace:
    """The arithmetic that Python did on symbolic floats in a trace, which each call repeats.

    Where Python used a value itself, as in `if dt > 0` or `math.exp(dt)`, the trace holds only for
    calls with the same outcome.
    """

    def __init__(self, numbers: Sequence[Any]) -> None:
        self.recording = True
        #: `numpy.geterr()` from before the function ran.
        self.errstate: dict[str, Any] = {**np.geterr()}
        #: The positions of the float arguments, then of the floats that were read from state.
        self._inputs = [*range(len(numbers))]
        self._has_state = False
        #: The value at each position, in the call that is traced.
        self.values = [*numbers]
        # A position, a function, its operands, and the `repr` that a guarded result must have.
        self._entries: list[tuple[int, Callable[..., Any], tuple[Any, ...], str | None]] = []

    def add_input(self, value: Any) -> SymbolicFloat:
        self._has_state = True
        self._inputs.append(len(self.values))
        self.values.append(value)
        return SymbolicFloat(self, len(self.values) - 1, value)

    def owns(self, x: Any) -> bool:
        return type(x) is SymbolicFloat and x.float_trace is self and self.recording

    def errstate_changes(self) -> tuple[tuple[str, Any], ...]:
        return tuple(sorted(np.geterr().items() - self.errstate.items()))

    def _apply(self, function: Callable[..., Any], operands: Sequence[Any], decides: bool) -> Any:
        try:
            value = function(*map(plain, operands))
        except Exception:
            for x in filter(self.owns, operands):
                x.fixed()  # The user's code may catch the error, which depends on this value.
            raise
        if self.recording:
            if changes := self.errstate_changes():
                function = np.errstate(**dict(changes))(function)
            slots = tuple(_Slot(x.position) if self.owns(x) else plain(x) for x in operands)
            outcome = repr(value) if decides else None
            self._entries.append((len(self.values), function, slots, outcome))
            self.values.append(value)
        return value

    def compute(self, function: Callable[..., Any], *operands: Any) -> Any:
        """`function(*operands)` as a symbolic float."""
        value = self._apply(function, operands, False)
        return SymbolicFloat(self, len(self.values) - 1, value) if self.recording else value

    def decide(self, function: Callable[..., Any], *operands: Any) -> Any:
        """`function(*operands)` as a plain value, on which the trace now depends."""
        return self._apply(function, operands, True)

    @cached_property
    def evaluate(self) -> Callable[..., Sequence[Any] | None]:
        """Takes the inputs. Gives all the `values`, or None if the trace does not hold."""
        if len(self._entries) > MAX_ENTRIES:  # Doing it all again would save no time.
            traced, values = [repr(self.values[i]) for i in self._inputs], self.values
            return lambda *inputs: values if [*map(repr, inputs)] == traced else None
        source = Source({})
        name, lines = source.name, source.lines
        if self._has_state:  # Floats that are read from state seldom change.
            unchanged = " and ".join(f"v{i} is {name(self.values[i])}" for i in self._inputs)
            lines.append(f"if {unchanged}: return {name(self.values)}")
        lines.append("try:")
        for position, function, slots, outcome in self._entries:
            operands = (f"v{x.position}" if type(x) is _Slot else name(x) for x in slots)
            lines.append(f"  v{position} = {name(function)}({', '.join(operands)})")
            if outcome is not None:
                lines.append(f"  if repr(v{position}) != {name(outcome)}: return None")
        lines.append(f"  return {tuple_of(f'v{i}' for i in range(len(self.values)))}")
        lines.append("except Exception: return None")  # A new trace raises it at the user's line.
        return source.define("evaluate", (f"v{i}" for i in self._inputs))


def _trace_of(*operands: Any) -> FloatTrace:
    """The float trace that is recording, if any is: a symbolic float may outlive its trace."""
    traces = [x.float_trace for x in operands if type(x) is SymbolicFloat]
    return max(traces, key=lambda float_trace: float_trace.recording)


def _binary(function: Callable[..., Any], decides: bool = False) -> Callable[..., Any]:
    def method(self: SymbolicFloat, other: Any) -> Any:
        if type(other) is Array:
            return NotImplemented
        if not isinstance(other, _NUMBERS):
            return function(self.fixed(), other)
        float_trace = _trace_of(self, other)
        result = (float_trace.decide if decides else float_trace.compute)(function, self, other)
        if function in (operator.pow, _reflected_pow) and float_trace.recording:
            float_trace.decide(type, result)  # A negative base may make it complex.
        return result

    return method


def _reflected_pow(exponent: Any, base: Any) -> Any:
    return base**exponent


def _arithmetic(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _binary(function), _binary(lambda x, y: function(y, x))


def _computing(function: Any) -> Callable[..., Any]:
    return lambda self: self.float_trace.compute(function, self)


def _deciding(function: Any) -> Callable[..., Any]:
    return lambda self, *args: self.float_trace.decide(function, self, *args)


class SymbolicFloat(StandsForNumber):
    """Acts as its number. It does not subclass `float`, or C code could read it unrecorded."""

    __slots__ = ("float_trace", "position", "value")

    def __init__(self, float_trace: FloatTrace, position: int, value: Any) -> None:
        self.float_trace = float_trace
        self.position = position
        self.value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)  # For `isinstance`.

    def fixed(self) -> Any:
        return self.float_trace.decide(operator.pos, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.value, name)
        if name in ("real", "imag"):
            return self.float_trace.compute(operator.attrgetter(name), self)
        if name in ("item", "conjugate"):
            return partial(self.float_trace.compute, operator.methodcaller(name), self)
        return found if name in ("dtype", "shape", "ndim", "size") else getattr(self.fixed(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.fixed(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if any(type(x) is Array for x in (*inputs, *keywords.get("out", ()))):
            return NotImplemented
        function = getattr(ufunc, method)
        if not keywords and all(isinstance(x, _NUMBERS) for x in inputs):
            float_trace = _trace_of(self, *inputs)
            result = float_trace.compute(function, *inputs)
            varies = type(plain(result)) in FLOAT_TYPES
            return result if varies else float_trace.decide(lambda x: x, result)
        return function(*map(fixed, inputs), **keywords)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        if Array in types:
            return NotImplemented
        # Through `__array__` a Python float would count as a float64, and widen the result.
        return function(*mapped(args, fixed), **mapped(keywords, fixed))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self.value), (self.fixed(),)

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __pow__, __rpow__ = _binary(operator.pow), _binary(_reflected_pow)
    __neg__, __pos__, __abs__ = map(_computing, (operator.neg, operator.pos, abs))
    __divmod__ = _binary(divmod, decides=True)
    __rdivmod__ = _binary(lambda x, y: divmod(y, x), decides=True)
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        partial(_binary, decides=True),
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    )
    __bool__, __int__, __float__, __complex__ = map(_deciding, (bool, int, float, complex))
    __round__, __trunc__ = map(_deciding, (round, math.trunc))
    __floor__, __ceil__ = map(_deciding, (math.floor, math.ceil))
    __repr__, __str__, __format__ = map(_deciding, (repr, str, format))

    def __hash__(self) -> int:
        return hash(self.fixed())
