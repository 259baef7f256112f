"""Python's operators on arrays. Each tries its operation's cached plan first, to save a call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Number
from sys import getrefcount
from typing import Any, TypeAlias, TypeVar

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.creation import full_like
from aclnn_array._core.array import HOST_TYPES, Array, Operand, as_scalar, may_overlap
from aclnn_array._core.errors import KernelRefusedError, UnsupportedDtypeError
from aclnn_array._core.op import Op
from aclnn_array._core.scalar_results import (
    CHANGED_IN_PLACE,
    MULTIPLIES_SEQUENCE,
    TEMPORARY_REFERENCES,
    WRITES_TO_COPY,
    ScalarLayout,
    acts_as_numpy,
    copies_for_views,
)
from aclnn_array._core.tracing import tracers
from aclnn_array._ops import arithmetic, comparison, logic, products, shifts

_OPERAND_TYPES = (Array, *HOST_TYPES)
_PYTHON_NUMBERS = frozenset((bool, int, float, complex))
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Operator: TypeAlias = Callable[[Array, Operand], Array]


def _named(operator: _Function, name: str) -> _Function:
    # Profiles and tracebacks read the code object's name.
    operator.__code__ = operator.__code__.replace(co_name=name)
    return operator


def _operand(other: Any, *, in_place: bool = False) -> Any:
    """Another library's object as an operand, or NotImplemented to leave the operator to it."""
    kind = type(other)
    if hasattr(other, "__cuda_array_interface__"):
        return asarray(other)
    if getattr(kind, "__array_ufunc__", True) is None or isinstance(other, str | bytes):
        return NotImplemented
    is_array = hasattr(kind, "__array__") or hasattr(other, "__array_interface__")
    # A Series or a Dask array makes the result, as with NumPy. But only we can write to our array.
    takes_over = hasattr(kind, "__array_ufunc__") or getattr(kind, "__array_priority__", 0) > 0
    if is_array and (in_place or not takes_over):
        return np.asarray(other)
    return other if isinstance(other, Sequence) and not takes_over else NotImplemented


def _may_repeat(op: Op, x: Array, other: Any) -> bool:
    """Whether NumPy's scalar in the place of `x` would repeat `other`."""
    return (
        type(x._layout) is ScalarLayout
        and op is arithmetic.MULTIPLY
        and isinstance(other, Sequence)
        and x.dtype.kind in "iu"
    )


def _compared_with_other_type(op: Op, x: Array, other: Any) -> Any:
    """Python would answer `==` with one bool, which as a mask selects all or nothing."""
    if op not in (comparison.EQUAL, comparison.NOT_EQUAL):
        return NotImplemented
    kind = type(other)
    if isinstance(other, Number):
        raise TypeError(f"an array cannot be compared with a {kind.__name__}: use float()")
    if hasattr(kind, "__array_ufunc__") or hasattr(kind, "__array_priority__"):
        return NotImplemented
    # An object with an answer of its own gives it, as it would if Python asked. A dtype's would be
    # about `x.dtype`, and not about the elements.
    differs = op is comparison.NOT_EQUAL
    compare: Any = kind.__ne__ if differs else kind.__eq__
    answer = NotImplemented if isinstance(other, np.dtype) else compare(other, x)
    return as_scalar(full_like(x, differs, dtype=bool)) if answer is NotImplemented else answer


def _forward(op: Op) -> _Operator:
    plans = op._plans

    def operator(self: Array, other: Any) -> Any:
        plan = plans.get((self._layout, other._layout if type(other) is Array else type(other)))
        if plan is not None and not tracers:
            try:
                return plan(self, other)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        if type(other) is Array:
            return op(self, other)
        operand = other if isinstance(other, _OPERAND_TYPES) else _operand(other)
        if operand is NotImplemented:
            return _compared_with_other_type(op, self, other)
        if _may_repeat(op, self, other) and acts_as_numpy(MULTIPLIES_SEQUENCE):
            return NotImplemented
        try:
            return op(self, operand)
        except UnsupportedDtypeError:
            if not isinstance(other, np.ndarray | np.generic):
                raise
        # Dates, objects or a masked array. NumPy takes the call, as it does for `other + self`.
        return getattr(np, op.name)(self, other)

    return _named(operator, op.name)


def _unary(op: Op) -> Callable[[Array], Array]:
    plans = op._plans

    def operator(self: Array) -> Any:
        plan = plans.get((self._layout,))
        if plan is not None and not tracers:
            try:
                return plan(self)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        return op(self)

    return _named(operator, op.name)


def _reflected(op: Op) -> _Operator:
    plans = op._plans

    def operator(self: Array, other: Any) -> Any:
        if type(other) in _PYTHON_NUMBERS:
            plan = plans.get((type(other), self._layout))
            if plan is not None and not tracers:
                try:
                    return plan(other, self)
                except KernelRefusedError:
                    pass  # The full path below finds the next route.
        else:
            if _may_repeat(op, self, other) and acts_as_numpy(MULTIPLIES_SEQUENCE):
                return NotImplemented
            if not isinstance(other, _OPERAND_TYPES):
                other = _operand(other)
            if other is NotImplemented:
                return NotImplemented
        return op(other, self)

    return _named(operator, op.name)


def _in_place(op: Op) -> _Operator:
    plans = op._in_place_plans

    def operator(self: Array, other: Any) -> Any:
        if type(self._layout) is ScalarLayout:
            # In `x[i] += 1` nothing else holds the element, so there is nothing to warn of.
            danger = CHANGED_IN_PLACE if getrefcount(self) > TEMPORARY_REFERENCES else None
            if acts_as_numpy(danger):
                return NotImplemented  # Python goes on to `self = self + other`.
        elif copies_for_views and id(self._buffer) in copies_for_views:
            # `matrix[s] += 1` goes on to store the copy.
            acts_as_numpy(WRITES_TO_COPY if getrefcount(self) > TEMPORARY_REFERENCES else None)
        if type(other) is not Array:
            plan = plans.get((self._layout, type(other)))
        elif other._buffer is not self._buffer or not may_overlap(other, self):
            plan = plans.get((self._layout, other._layout))
        else:
            plan = None
        if plan is not None and not tracers:
            try:
                return plan(self, other, self)
            except KernelRefusedError:
                pass  # The full path below finds the next route.
        if not isinstance(other, _OPERAND_TYPES):
            other = _operand(other, in_place=True)
            if other is NotImplemented:
                return NotImplemented
        return op.into(self, self, other)

    return _named(operator, op.name)


def _operators(op: Op) -> tuple[_Operator, _Operator, _Operator]:
    return _forward(op), _reflected(op), _in_place(op)


class Operators:
    """`_api/wiring.py` adds these to `Array`."""

    __neg__ = _unary(arithmetic.NEGATIVE)
    __pos__ = _unary(arithmetic.POSITIVE)
    __abs__ = _unary(arithmetic.ABS)
    __invert__ = _unary(logic.BITWISE_INVERT)
    __add__, __radd__, __iadd__ = _operators(arithmetic.ADD)
    __sub__, __rsub__, __isub__ = _operators(arithmetic.SUBTRACT)
    __mul__, __rmul__, __imul__ = _operators(arithmetic.MULTIPLY)
    __truediv__, __rtruediv__, __itruediv__ = _operators(arithmetic.DIVIDE)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(arithmetic.FLOOR_DIVIDE)
    __mod__, __rmod__, __imod__ = _operators(arithmetic.REMAINDER)
    __pow__, __rpow__, __ipow__ = _operators(arithmetic.POW)
    __matmul__, __rmatmul__, __imatmul__ = _operators(products.MATMUL)
    __and__, __rand__, __iand__ = _operators(logic.BITWISE_AND)
    __or__, __ror__, __ior__ = _operators(logic.BITWISE_OR)
    __xor__, __rxor__, __ixor__ = _operators(logic.BITWISE_XOR)
    __lshift__, __rlshift__, __ilshift__ = _operators(shifts.BITWISE_LEFT_SHIFT)
    __rshift__, __rrshift__, __irshift__ = _operators(shifts.BITWISE_RIGHT_SHIFT)
    __eq__ = _forward(comparison.EQUAL)  # type: ignore[assignment]
    __ne__ = _forward(comparison.NOT_EQUAL)  # type: ignore[assignment]
    __lt__ = _forward(comparison.LESS)
    __le__ = _forward(comparison.LESS_EQUAL)
    __gt__ = _forward(comparison.GREATER)
    __ge__ = _forward(comparison.GREATER_EQUAL)
