"""How the everyday functions take their arguments."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.movement import cast
from aclnn_array._core.tracing import plain
from aclnn_array._standard.ingestion import asarray
from aclnn_array._standard.manipulation import on_one_device


def together(name: str, *operands: Any) -> list[Array]:
    """The operands as arrays on one device. One that was left out stays None."""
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


def is_inexact(x: Array) -> bool:
    return dt.kind(x.dtype) in "fc"


def unhalved(x: Array) -> Array:
    """16-bit floats in float32, so that a result of several steps is rounded once."""
    return cast(x, dt.float32) if dt.is_half(x.dtype) else x


def require_real(name: str, *arrays: Array | np.ndarray[Any, Any]) -> None:
    for x in arrays:
        if x.dtype.kind == "c":
            raise TypeError(f"{name} needs real numbers, not {x.dtype}")
