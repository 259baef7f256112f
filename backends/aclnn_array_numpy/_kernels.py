"""The two kinds of kernel on the CPU: a ufunc, and any other NumPy function."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array.backend import Call, Kernel, Layout, Plan, layout_of, new_array, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal
from aclnn_array.backend.runtime import profiles
from aclnn_array_numpy._arrays import native

Condition = Callable[[Call], bool]
_blank = object.__new__


def never(call: Call) -> bool:
    return False


def is_half(call: Call) -> bool:
    """Refuses both 16-bit floats, which are then computed in float32 and rounded once."""
    return any(map(dt.is_half, call.dtypes))


def is_bfloat16(call: Call) -> bool:
    """Refuses bfloat16, which NumPy itself does not have."""
    return any(map(dt.is_bfloat16, call.dtypes))


def _as_result(values: Any, layout: Layout) -> Any:
    data = np.asarray(values, layout.dtype, order="C")
    return data if data.shape == layout.shape else data.reshape(layout.shape)


class Function(Kernel):
    """Calls `function` with NumPy operands and the parameters. It returns new memory."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        unless: Condition = is_half,
        *,
        casts: bool = False,
        takes_scalars: bool = False,
    ) -> None:
        self.name = f"numpy.{name}"
        self.function = function
        self.unless = unless
        self.casts = casts
        self.takes_scalars = takes_scalars

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if self.unless(call) else None

    def on_numpy(self, call: Call) -> Callable[..., Any]:
        """The same work from NumPy's arrays to NumPy's, for compiled code."""
        function, params, results = self.function, call.params, call.results
        if call.op.mutates:
            return lambda *operands: function(*operands, *params)
        if len(results) == 1:
            return lambda *operands: _as_result(function(*operands, *params), results[0])
        return lambda *operands: map(_as_result, function(*operands, *params), results)

    def bind(self, call: Call) -> Plan:
        name, function, params, results = self.name, self.function, call.params, call.results
        mutates, sized_by_data = call.op.mutates, call.op.sized_by_data

        def wrap(values: Any, layout: Layout) -> Array:
            if sized_by_data:
                layout = layout_of(layout.device, layout.dtype, np.shape(values))
            data = _as_result(values, layout)
            return new_array(data, layout, 0, data)

        def run(*operands: Any) -> Any:
            if profiles:
                record("launches", name)
            values = function(*map(native, operands), *params)
            if mutates:
                return operands[0]
            return (
                wrap(values, results[0]) if len(results) == 1 else tuple(map(wrap, values, results))
            )

        return run


class Ufunc(Kernel):
    """A NumPy ufunc, which casts and writes to `out` by itself."""

    takes_scalars = casts = writes_out = True

    def __init__(self, ufunc: np.ufunc, unless: Condition = is_bfloat16) -> None:
        self.name = f"numpy.{ufunc.__name__}"
        self.ufunc = ufunc
        self.unless = unless

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if self.unless(call) else None

    def on_numpy(self, call: Call) -> Callable[..., Any]:
        """The ufunc, told what it needs to give exactly `call.result`."""
        layout = call.result
        keywords: dict[str, Any] = {}
        if call.needs_cast:
            keywords.update(signature=(*call.dtypes, layout.dtype), casting="unsafe")
        if call.out is None and not all(operand.dense for operand in call.operands):
            keywords.update(order="C")
        if call.out is None and not layout.ndim:
            keywords.update(out=...)
        return partial(self.ufunc, **keywords) if keywords else self.ufunc

    def bind(self, call: Call) -> Plan:
        name, layout, ufunc = self.name, call.result, self.on_numpy(call)

        def run(*args: Any) -> Any:
            if profiles:
                record("launches", name)
            if call.out:
                ufunc(*map(native, args[:-1]), out=native(args[-1]))
                return args[-1]
            data = ufunc(*map(native, args))
            return new_array(data, layout, 0, data)

        # The forms below are most of what small programs do, so each is spelt out.
        def run_binary(x: Any, y: Any) -> Any:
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

        def run_unary(x: Array) -> Array:
            if profiles:
                record("launches", name)
            data = ufunc(native(x) if x._native is None else x._native)
            return new_array(data, layout, 0, data)

        def run_in_place(x: Array, y: Any, out: Array) -> Array:
            if profiles:
                record("launches", name)
            a = native(x)
            ufunc(a, native(y), out=a)
            return out

        if len(call.operands) == 1 and not call.out:
            return run_unary
        if len(call.operands) != 2 or (call.out and not call.in_place):
            return run
        return run_in_place if call.in_place else run_binary
