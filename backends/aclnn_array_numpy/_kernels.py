"""The two kinds of kernel on the CPU: a ufunc, and any other NumPy function."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from aclnn_array import Array
from aclnn_array.backend import Call, Kernel, Layout, Plan, layout_of, new_array, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import scalar_layout
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal
from aclnn_array.backend.runtime import profiles
from aclnn_array_numpy import _plans as plans
from aclnn_array_numpy._arrays import native

Condition = Callable[[Call], bool]
_NEW_RESULT = {1: plans.unary, 2: plans.binary}
# With the kinds of dtype. Integer scalars would warn of an overflow, which arrays do not.
_OPERATORS: dict[np.ufunc, tuple[Callable[[Any, Any], Any], str]] = {
    np.add: (operator.add, "f"),
    np.subtract: (operator.sub, "f"),
    np.multiply: (operator.mul, "f"),
    np.divide: (operator.truediv, "f"),
    np.equal: (operator.eq, "biuf"),
    np.not_equal: (operator.ne, "biuf"),
    np.less: (operator.lt, "biuf"),
    np.less_equal: (operator.le, "biuf"),
    np.greater: (operator.gt, "biuf"),
    np.greater_equal: (operator.ge, "biuf"),
    np.bitwise_and: (operator.and_, "biu"),
    np.bitwise_or: (operator.or_, "biu"),
    np.bitwise_xor: (operator.xor, "biu"),
    np.left_shift: (operator.lshift, "iu"),
    np.right_shift: (operator.rshift, "iu"),
}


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
        if call.op.mutates:
            return plans.mutating(self.name, self.function, call.params)
        if len(call.results) == 1 and not call.op.sized_by_data:
            return plans.of_function(self.name, self.function, call.params, call.results[0])
        name, function, params, results = self.name, self.function, call.params, call.results
        sized_by_data = call.op.sized_by_data

        def wrap(values: Any, layout: Layout) -> Array:
            if sized_by_data:
                layout = layout_of(layout.device, layout.dtype, np.shape(values))
            data = _as_result(values, layout)
            return new_array(data, layout, 0, data)

        def run(*operands: Any) -> Any:
            if profiles:
                record("launches", name)
            values = function(*map(native, operands), *params)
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
        layout = call.results[0]
        keywords: dict[str, Any] = {}
        if call.needs_cast:
            keywords.update(signature=(*call.dtypes, layout.dtype), casting="unsafe")
        if call.out is None and layout.ndim != 1:  # NumPy makes any new vector row-major.
            if not layout.ndim:
                keywords.update(out=...)
            elif not all(map(_runs_by_rows, call.operands)):
                keywords.update(order="C")
        return partial(self.ufunc, **keywords) if keywords else self.ufunc

    def bind(self, call: Call) -> Plan:
        layout, count = call.results[0], len(call.operands)
        if not layout.ndim and count == 2 and (quicker := _operator_for(self.ufunc, call)):
            return plans.on_scalars(self.name, quicker, layout)
        ufunc = self.on_numpy(call)
        if call.out is not None:
            writer = plans.in_place if call.in_place and count == 2 else plans.into_out
            return writer(self.name, ufunc)
        return _NEW_RESULT.get(count, plans.of_any_number)(self.name, ufunc, layout)


def _runs_by_rows(layout: Layout) -> bool:
    """Whether its strides fall in size, so that NumPy makes a result row-major unasked."""
    if layout.dense:
        return True
    steps = [abs(step) for n, step in zip(layout.shape, layout.strides, strict=True) if n > 1]
    return 0 not in steps and steps == sorted(steps, reverse=True)


def _operator_for(ufunc: np.ufunc, call: Call) -> Callable[[Any, Any], Any] | None:
    """The operator that gives the same value for NumPy's scalars, in a tenth of the time."""
    function, kinds = _OPERATORS.get(ufunc, (None, ""))
    is_plain = not call.needs_cast and call.dtypes[0] == call.dtypes[1] and not is_half(call)
    if not is_plain or call.dtype.kind not in kinds:
        return None
    # Its warnings say "scalar add", which NumPy's do not for a 0-d array that is no scalar.
    scalar = scalar_layout(call.device, call.dtype)
    are_scalars = all(x is scalar or n for x, n in zip(call.operands, call.scalars, strict=True))
    return function if are_scalars else None
