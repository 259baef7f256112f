"""Runs one of NumPy's functions on host copies of our arrays, as a counted fallback."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within, as_scalar, view
from aclnn_array._core.call import common_device
from aclnn_array._core.conversion import asnumpy, strided_copy
from aclnn_array._core.device import Device, host_device, opened
from aclnn_array._core.host_route import note_fallback
from aclnn_array._core.nesting import mapped
from aclnn_array._core.scalar_results import ScalarLayout
from aclnn_array._core.transfer import from_host


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """`mapped`, which also looks into subclasses of list and tuple that hold our arrays."""
    return mapped(value, lambda x: _mapped([*x], convert) if arrays_within(x) else convert(x))


def with_arrays_replaced(value: Any, convert: Callable[[Array], Any]) -> Any:
    return _mapped(value, lambda part: convert(part) if type(part) is Array else part)


class _HostCopies:
    """Each array is fetched once, and stored again if the function changed its copy."""

    def __init__(self, *, keep_strides: bool = False) -> None:
        self._keep_strides = keep_strides
        self._copies: dict[int, tuple[Array, NDArray[Any], bytes | None]] = {}

    def of(self, x: Array) -> NDArray[Any]:
        if id(x) not in self._copies:
            shared = x.device is host_device()
            layout = x._layout
            # An array without gaps keeps its strides at no cost, so `order="K"` acts as on the CPU.
            strided = self._keep_strides or layout.high - layout.low == layout.size
            fetch = strided_copy if strided and not layout.dense else asnumpy
            values = np.asarray(x) if shared else fetch(x)
            self._copies[id(x)] = x, values, None if shared else values.tobytes()
        return self._copies[id(x)][1]

    def argument(self, x: Array) -> Any:
        """What NumPy would have in the place of `x`."""
        return self.of(x)[()] if type(x._layout) is ScalarLayout else self.of(x)

    def viewed_by(self, result: Any) -> tuple[Array, NDArray[Any]] | None:
        """The array, and its copy, that `result` is a view of."""
        for x, values, _ in self._copies.values():
            if type(result) is np.ndarray and np.may_share_memory(result, values):
                return (x, values) if result.dtype == x.dtype else None
        return None

    def misleads(self, result: Any) -> bool:
        """Whether `result` is a view of a row-major copy of an array that has other strides."""
        found = self.viewed_by(result)
        return bool(found and found[1].flags.c_contiguous and not found[0]._layout.dense)

    def store_changes(self) -> None:
        for x, values, before in self._copies.values():
            if before is not None and values.tobytes() != before:
                x[...] = values

    def result_on(self, device: Device, result: Any) -> Any:
        for x, values, _ in self._copies.values():
            if result is values:
                return x
        if found := self.viewed_by(result):
            x, values = found
            steps = [result.ctypes.data - values.ctypes.data, *result.strides]
            shift, *strides = (step // x.itemsize for step in steps)
            return view(x, result.shape, tuple(strides), shift)
        if type(result) is not np.ndarray and not isinstance(result, np.generic):
            return result
        if not dt.can_hold(result.dtype):
            return result
        data = np.asarray(result, dt.as_dtype(result.dtype))
        x = from_host(data, device, share=data.flags.owndata and data.flags.writeable)
        return as_scalar(x) if isinstance(result, np.generic) else x


def call_on_host(
    name: str,
    reason: str,
    x: Array,
    function: Callable[..., Any],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    """The result on the device of `x`, which is one of the arguments or their model."""
    common_device(name, (x, *args, *keywords.values()))
    if x.device is not host_device():
        note_fallback(name, x.dtype, x.device, reason)
    # Only an array can be stored in, so a scalar that is an output stays one.
    outputs = arrays_within([keywords.get("out")])

    def call(copies: _HostCopies) -> Any:
        positional, named = with_arrays_replaced(
            (args, dict(keywords)),
            lambda x: copies.of(x) if any(x is out for out in outputs) else copies.argument(x),
        )
        return function(*positional, **named)

    result = call(copies := _HostCopies())
    misleading: list[bool] = []
    _mapped(result, lambda part: misleading.append(copies.misleads(part) and not outputs))
    if any(misleading):  # Whether NumPy gives a view, and which, depends on the real strides.
        result = call(copies := _HostCopies(keep_strides=True))
    copies.store_changes()
    return _mapped(result, lambda part: copies.result_on(x.device, part))


def astype_in_numpy(x: Array, dtype: Any, *args: Any, **keywords: Any) -> Any:
    """`x.astype`, for a dtype that only NumPy's arrays hold."""
    reason = f"our arrays cannot hold {np.dtype(dtype)}"
    return call_on_host("astype", reason, x, lambda a: a.astype(dtype, *args, **keywords), [x], {})


def view_in_numpy(x: Array, *args: Any) -> Any:
    """`x.view`, for such a dtype or a subclass. On a card it views a copy, and so is read-only."""

    def viewed(values: Any) -> Any:
        result = np.asarray(values).view(*args)
        if x.device is not host_device():
            result.flags.writeable = False
        return result

    return call_on_host("view", "only NumPy's arrays have such a view", x, viewed, [x], {})


def call_without_arrays(
    name: str,
    reason: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    """For a call that has only host data. It is a fallback if it gives arrays that we can hold."""
    result, made = function(*args, **keywords), list[np.dtype[Any]]()

    def uploaded(part: Any) -> Any:
        if type(part) is not np.ndarray or not dt.can_hold(part.dtype):
            return part
        if not made and opened(None) is not host_device():
            note_fallback(name, part.dtype, opened(None), reason)
        made.append(part.dtype)
        return from_host(part, opened(None), share=part.flags.writeable)

    converted = mapped(result, uploaded)
    return converted if made else result
