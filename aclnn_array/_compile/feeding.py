"""Turns float arguments into the NumPy arrays that a graph is fed on each call."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._compile.floats import FloatTrace, SymbolicFloat
from aclnn_array._core.dtypes import DType
from aclnn_array._core.nesting import mapped
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import host_data

_HOLE = object()
# No float dtype overflows below this, so no warning needs to be suppressed.
_NEVER_OVERFLOWS = 6e4


def _converted(number: Any, dtype: DType) -> Any:
    if (
        type(number) is float
        and dtype.kind in "fc"
        and -_NEVER_OVERFLOWS < number < _NEVER_OVERFLOWS
    ):
        return np.array(number, dtype)
    return host_scalar(number, dtype)


def scalar(float_trace: FloatTrace, number: SymbolicFloat, dtype: DType) -> SymbolicFloat:
    """An operand as a 0-d array of the dtype that it is taken in."""
    converted: SymbolicFloat = float_trace.compute(_converted, number, dtype)
    return converted


def nested(float_trace: FloatTrace, data: Any, dtype: DType | None) -> SymbolicFloat | None:
    """Host data as an array, if it holds any of the trace's symbolic floats."""
    variables: list[SymbolicFloat] = []

    def take_out(x: Any) -> Any:
        if not float_trace.owns(x):
            return x.copy() if isinstance(x, np.ndarray) else plain(x)
        variables.append(x)
        return _HOLE

    if isinstance(data, np.ndarray):
        return None
    template = mapped(data, take_out)
    if not variables:
        return None
    chosen = host_data(mapped(data, plain)).dtype if dtype is None else dtype

    def filled(*numbers: Any) -> Any:
        remaining = iter(numbers)
        return host_data(mapped(template, lambda x: next(remaining) if x is _HOLE else x), chosen)

    array: SymbolicFloat = float_trace.compute(filled, *variables)
    return array
