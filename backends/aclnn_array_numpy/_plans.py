"""The plans of the CPU's kernels. They are most of what small programs do, so each is spelt out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array.backend import Layout, Plan, new_array, record
from aclnn_array.backend.runtime import profiles
from aclnn_array_numpy._arrays import native

_blank, _asarray = object.__new__, np.asarray


def of_function(name: str, function: Any, params: tuple[Any, ...], layout: Layout) -> Plan:
    dtype, shape = layout.dtype, layout.shape
    scalar = None if shape else dtype.type

    def run(x: Any, y: Any = None, *others: Any) -> Array:
        if profiles:
            record("launches", name)
        a = x._native if type(x) is Array and x._native is not None else native(x)
        if y is None:
            values = function(a, *params)
        else:
            b = y._native if type(y) is Array and y._native is not None else native(y)
            if others:
                values = function(a, b, *map(native, others), *params)
            else:
                values = function(a, b, *params) if params else function(a, b)
        if type(values) is scalar:
            data = values.__array__()
        else:
            data = _asarray(values, dtype, "C")
            if data.shape != shape:
                data = data.reshape(shape)
        result = _blank(Array)
        result._buffer = result._native = data
        result._layout = layout
        result._offset = 0
        return result

    return run


def scalar_of_two(name: str, function: Any, layout: Layout) -> Plan:
    """For a function that takes two arrays and gives a scalar."""

    def run(x: Array, y: Array) -> Array:
        if profiles:
            record("launches", name)
        a, b = x._native, y._native
        value = function(native(x) if a is None else a, native(y) if b is None else b)
        result = _blank(Array)
        result._buffer = result._native = value.__array__()
        result._layout = layout
        result._offset = 0
        return result

    return run


def mutating(name: str, function: Any, params: tuple[Any, ...]) -> Plan:
    def run(x: Array, *others: Any) -> Array:
        if profiles:
            record("launches", name)
        target = native(x) if x._native is None else x._native
        if len(others) == 1 and not params:
            function(target, native(others[0]))
        else:
            function(target, *map(native, others), *params)
        return x

    return run


def unary(name: str, ufunc: Callable[..., Any], layout: Layout) -> Plan:
    def run(x: Array) -> Array:
        if profiles:
            record("launches", name)
        result = _blank(Array)
        result._buffer = result._native = ufunc(native(x) if x._native is None else x._native)
        result._layout = layout
        result._offset = 0
        return result

    return run


def binary(name: str, ufunc: Callable[..., Any], layout: Layout) -> Plan:
    def run(x: Any, y: Any) -> Array:
        if profiles:
            record("launches", name)
        a = x._native if type(x) is Array else x
        b = y._native if type(y) is Array else y
        data = ufunc(native(x) if a is None else a, native(y) if b is None else b)
        result = _blank(Array)
        result._buffer = result._native = data
        result._layout = layout
        result._offset = 0
        return result

    return run


def of_any_number(name: str, ufunc: Callable[..., Any], layout: Layout) -> Plan:
    def run(*operands: Any) -> Array:
        if profiles:
            record("launches", name)
        data = ufunc(*map(native, operands))
        return new_array(data, layout, 0, data)

    return run


def in_place(name: str, ufunc: Callable[..., Any]) -> Plan:
    def run(x: Array, y: Any, out: Array) -> Array:
        if profiles:
            record("launches", name)
        a = native(x) if x._native is None else x._native
        b = y._native if type(y) is Array else y
        ufunc(a, native(y) if b is None else b, out=a)
        return out

    return run


def into_out(name: str, ufunc: Callable[..., Any]) -> Plan:
    def run(*args: Any) -> Any:
        if profiles:
            record("launches", name)
        ufunc(*map(native, args[:-1]), out=native(args[-1]))
        return args[-1]

    return run


def on_scalars(name: str, operator: Callable[[Any, Any], Any], layout: Layout) -> Plan:
    """For two 0-d operands, with or without `out`."""

    def run(x: Any, y: Any, out: Array | None = None) -> Array:
        if profiles:
            record("launches", name)
        if type(x) is Array:
            x = (native(x) if x._native is None else x._native)[()]
        if type(y) is Array:
            y = (native(y) if y._native is None else y._native)[()]
        if out is not None:
            (native(out) if out._native is None else out._native)[()] = operator(x, y)
            return out
        result = _blank(Array)
        result._buffer = result._native = operator(x, y).__array__()
        result._layout = layout
        result._offset = 0
        return result

    return run
