"""Table rows that call CuPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aclnn_array import Array, DeviceError
from aclnn_array.backend import Call, Kernel, Plan, Trust, layout_of, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType, host_scalar
from aclnn_array.backend.movement import bits, reinterpret
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal
from aclnn_array.backend.runtime import profiles
from aclnn_array_cupy._card import Card, card_of
from aclnn_array_cupy._errors import refuse_if_harmless

Condition = Callable[[Call], bool]


def is_narrow(dtype: DType) -> bool:
    """Whether arithmetic on it is done in float32, whose subnormals CuPy flushes to zero."""
    return dt.kind(dtype) in "fc" and dt.real_part(dtype).itemsize < 8


def is_half(call: Call) -> bool:
    return dt.is_half(call.dtype)


def dtypes_in(call: Call) -> set[DType]:
    return {*call.dtypes, *(layout.dtype for layout in (*call.operands, *call.results))}


def has_narrow(call: Call) -> bool:
    return any(map(is_narrow, dtypes_in(call)))


def scalar_converter(dtype: DType) -> Callable[[Any], Any]:
    """Makes a Python or NumPy scalar a NumPy scalar of `dtype`."""
    quick = {"i": int, "u": int, "b": bool}.get(dtype.kind, float if dtype == dt.float64 else None)
    make = dtype.type
    return lambda value: make(value) if type(value) is quick else host_scalar(value, dtype)[()]


def cupy_plan(card: Card, name: str, work: Callable[..., Any]) -> Plan:
    """The plan for `work`, which calls CuPy. It may be run again after it lacked memory."""
    with_room = card.memory.with_room

    def run(*args: Any) -> Any:
        try:
            result = with_room(work, *args)
        except Exception as error:
            refuse_if_harmless(error)
            if type(error) is RuntimeError:  # Thrust has no class of its own.
                raise DeviceError(f"{name} has failed on cuda:{card.index}: {error}") from error
            raise
        card.queued = True
        if profiles:
            record("launches", name)
        return result

    return card.entered(run)


class Function(Kernel):
    """Calls `function(cupy, *operands, *params)` with CuPy's arrays. It returns new memory.

    By default it leaves out narrow floats. `waits` says that CuPy reads from the device, and
    `checked` asks for a first-use check.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        unless: Condition = has_narrow,
        *,
        casts: bool = False,
        waits: bool = False,
        checked: bool = False,
    ) -> None:
        self.name = f"cupy.{name}"
        self.function = function
        self.unless = unless
        self.casts = casts
        self.waits = waits
        self.checked = checked

    def trust(self, call: Call) -> Trust:
        return Trust.CHECKED if self.checked else Trust.TRUSTED

    def refuses(self, call: Call) -> Refusal | None:
        return NOT_APPLICABLE if self.unless(call) else None

    def bind(self, call: Call) -> Plan:
        card, function, op = card_of(call), self.function, call.op

        def own(result: Any, position: int) -> Array:
            layout = call.results[position]
            if op.sized_by_data and result.shape[:-1] == layout.shape[:-1]:
                layout = layout_of(layout.device, layout.dtype, result.shape)
            return card.own(result, layout)

        def work(*operands: Array) -> Any:
            answer = function(card.cupy, *map(card.native, operands), *call.params)
            if self.waits:
                record("waits")
            if op.mutates:
                return operands[0]
            if len(call.results) == 1:
                return own(answer, 0)
            return tuple(own(result, position) for position, result in enumerate(answer))

        return cupy_plan(card, self.name, work)


class Move(Function):
    """A function that only moves elements. CuPy is shown 16-bit floats as integers."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        super().__init__(name, function, lambda call: False)

    def bind(self, call: Call) -> Plan:
        if not dt.is_half(call.dtype):
            return super().bind(call)
        layout, mutates = call.result, call.op.mutates
        move = super().bind(
            call._replace(results=(layout_of(call.device, dt.int16, layout.shape),))
        )

        def run(*operands: Array) -> Array:
            moved = move(*(bits(x) if x.dtype == layout.dtype else x for x in operands))
            return operands[0] if mutates else reinterpret(moved, layout.dtype)

        return run


class Ufunc(Kernel):
    """The CuPy ufunc of this name, for operands of one dtype of these kinds, and not narrow."""

    takes_scalars = writes_out = True

    def __init__(self, ufunc: str, kinds: str, unless: Condition = lambda call: False) -> None:
        self.name = f"cupy.{ufunc}"
        self.ufunc = ufunc
        self.kinds = kinds
        self.unless = unless

    def refuses(self, call: Call) -> Refusal | None:
        suits = dt.kind(call.dtype) in self.kinds and len(set(call.dtypes)) == 1
        return None if suits and not has_narrow(call) and not self.unless(call) else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        card, layout, has_out = card_of(call), call.result, call.out is not None
        ufunc, native = getattr(card.cupy, self.ufunc), card.native
        scalar = scalar_converter(call.dtype)

        def work(*args: Any) -> Any:
            operands = [native(x) if type(x) is Array else scalar(x) for x in args]
            if has_out:
                if call.in_place:
                    operands[-1] = operands[0]  # Or CuPy sees an overlap, and makes a copy.
                ufunc(*operands)
                return args[-1]
            return card.own(ufunc(*operands), layout)

        return cupy_plan(card, self.name, work)
