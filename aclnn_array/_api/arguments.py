"""How the public functions take their operands."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import convertible
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, arrays_within
from aclnn_array._core.call import common_device, promotable
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import Device, opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.scalars import host_scalar
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand, fed, from_host, host_data


def _are_together(operands: Iterable[Any]) -> bool:
    device = None
    for x in operands:
        if type(x) is not Array or (device is not None and x._layout.device is not device):
            return False
        device = x._layout.device
    return True


def on_one_device(name: str, operands: Iterable[Operand]) -> list[Array]:
    """The operands as arrays: host data joins the others on their device."""
    given = list(operands)
    if _are_together(given):
        return given  # type: ignore[return-value]
    device = opened(common_device(name, given))
    return [x if type(x) is Array else as_operand(x, device) for x in given]


def beside(x: Array, other: Operand) -> Array:
    """`other` as an array on the device of `x`. A Python scalar adapts to the dtype of `x`."""
    if isinstance(number := plain(other), SCALAR_TYPES):
        return _scalar_array(other, dt.promote(x.dtype, promotable(number)), x.device)
    return as_operand(other, x.device)


def strong_beside(x: Array, other: Operand) -> Array:
    """`other` as an array on the device of `x`. A Python scalar promotes as `asarray` of it does.

    It is converted straight to the common dtype, so `default_float` never rounds it on the way.
    """
    if isinstance(number := plain(other), SCALAR_TYPES):
        own = host_data(0.0 if _is_huge(number) else number).dtype
        return _scalar_array(other, dt.promote(x.dtype, own), x.device)
    return as_operand(other, x.device)


def _is_huge(number: Any) -> bool:
    """An integer that no dtype holds is taken as a float."""
    return type(number) is int and not -(2**63) <= number < 2**64


def _scalar_array(number: Any, dtype: dt.DType, device: Device) -> Array:
    x = fed(number, dtype, device)
    return from_host(host_scalar(number, dtype), device) if x is None else x


def together(name: str, *operands: Any) -> list[Array]:
    """The operands as arrays on one device. One that was left out stays None."""
    if _are_together(operands):
        return [*operands]
    arrays = iter(on_one_device(name, [x for x in operands if x is not None]))
    placed: list[Any] = [x if x is None else next(arrays) for x in operands]
    return placed


def weak_together(name: str, *operands: Any) -> list[Array]:
    """The operands as arrays on one device, where Python numbers adapt to the others' dtype."""
    weak = [type(plain(x)) in (int, float, complex) for x in operands]
    if all(weak) or not any(weak):
        return together(name, *operands)
    arrays = together(name, *(None if w else x for w, x in zip(weak, operands, strict=True)))
    typed = [x for x in arrays if x is not None]
    numbers = [type(plain(x)) for w, x in zip(weak, operands, strict=True) if w]
    dtype, device = dt.promote(*(x.dtype for x in typed), *numbers), typed[0].device
    return [
        asarray(x, dtype, device=device) if array is None else array
        for x, array in zip(operands, arrays, strict=True)
    ]


def setting(value: Any) -> NDArray[Any]:
    """An argument whose values the host needs. If it is on a device, this waits."""
    return asnumpy(asarray(value) if arrays_within(value) else value)


def unhalved(x: Array) -> Array:
    """16-bit floats in float32, so that a result of several steps is rounded once."""
    return cast(x, dt.float32) if dt.is_half(x.dtype) else x


def require_real(name: str, *arrays: Array | np.ndarray[Any, Any]) -> None:
    for x in arrays:
        if x.dtype.kind == "c":
            raise TypeError(f"{name} needs real numbers, not {x.dtype}")


def with_accumulator(x: Operand, dtype: DTypeLike | None) -> tuple[Array, DType | None]:
    """The operand and the `dtype` argument of a sum or product, as its operation takes them."""
    if dtype is None:
        return as_array(x), None
    chosen = dt.as_dtype(dtype)
    return convertible(as_array(x), chosen), chosen
