"""Scalar operands as cached 0-d arrays, so that kernels need only their array form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core.array import Array, allocate
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call
from aclnn_array._core.device import Device, PerDevice
from aclnn_array._core.dtypes import DType
from aclnn_array._core.layout import layout_of
from aclnn_array._core.shapes import Shape
from aclnn_array._core.transfer import from_host

_MAX_CONSTANTS = 256
_MAX_TABLE_BYTES = 256 << 20
_sized_tables: PerDevice[dict[tuple[Any, ...], Array]] = PerDevice(dict)
# Such numbers cause no floating-point warning, and it is slow to switch those off.
_REAL_NUMBERS, _FITS_ANY_FLOAT = (bool, int, float), 65504
_constants: PerDevice[dict[DType, dict[Any, Array]]] = PerDevice(dict)
_tables: PerDevice[dict[Callable[[], NDArray[Any]], Array]] = PerDevice(dict)


def host_scalar(value: Any, dtype: DType) -> np.ndarray[Any, Any]:
    """A scalar in `dtype`. An integer that does not fit is an OverflowError, as in NumPy."""
    if isinstance(value, int) and dtype.kind == "V":
        value = float(value)  # ml_dtypes refuses integers beyond 64 bits.
    result = np.empty((), dtype)
    if type(value) in _REAL_NUMBERS and -_FITS_ANY_FLOAT < value < _FITS_ANY_FLOAT:
        result[()] = value
        return result
    with np.errstate(all="ignore"):
        result[()] = value
    return result


def constants_of(device: Device, dtype: DType) -> Callable[[Any], Array]:
    """What turns a scalar into a 0-d array that is shared, and so must only be read."""
    cache = _constants[device].setdefault(dtype, {})

    def constant(value: Any) -> Array:
        # Zeros of either sign compare equal, and a NaN to nothing, so their text is the key.
        plain = (type(value) is float or type(value) is int) and value != 0 and value == value
        key = (
            value if plain else (type(value), value.tobytes() if _is_numpy(value) else repr(value))
        )
        x = cache.get(key)
        if x is None:
            if len(cache) >= _MAX_CONSTANTS:
                cache.clear()
            x = cache[key] = from_host(host_scalar(value, dtype), device, lasting=True)
        return x

    return constant


def _is_numpy(value: Any) -> bool:
    return isinstance(value, np.generic)


def constant_table(make: Callable[[], NDArray[Any]], device: Device) -> Array:
    """`make()` on `device`, uploaded once. It is shared, and so must only be read."""
    tables = _tables[device]
    table = tables.get(make)
    if table is None:
        table = tables[make] = from_host(make(), device, lasting=True)
    return table


def sized_table(
    make: Callable[..., NDArray[Any]], device: Device, dtype: DType, shape: Shape, *args: Any
) -> Array:
    """`make(shape, *args)` in `dtype` on `device`. It is shared, and so must only be read.

    There is one for each size of problem, so those that were used longest ago are dropped.
    """
    if device._real is not None:  # A dry run needs no values.
        return allocate(layout_of(device, dtype, shape))
    tables, key = _sized_tables[device], (make, dtype, shape, *args)
    if (table := tables.pop(key, None)) is None:
        table = from_host(make(shape, *args).astype(dtype, copy=False), device, lasting=True)
        room = _MAX_TABLE_BYTES - table.nbytes
        for kept, (old_key, old) in enumerate(reversed(tuple(tables.items()))):
            if (room := room - old.nbytes) < 0 or kept >= _MAX_CONSTANTS:
                tables.pop(old_key, None)
    if table.nbytes <= _MAX_TABLE_BYTES:
        tables[key] = table
    return table


def forget_constants(device: Device) -> None:
    _sized_tables[device].clear()
    for cache in (_tables[device], *_constants[device].values()):
        cache.clear()


def with_constants(call: Call, run: Plan) -> Plan:
    """`run`, which takes only arrays, as a plan for `call`. It must not write to or return them."""
    if True not in call.scalars:
        return run
    if call.scalars == (False, True):  # The common `x * 2.0`, without a loop.
        constant = constants_of(call.device, call.dtypes[1])
        return lambda x, y, *out: run(x, constant(y), *out)
    converters = [
        (position, constants_of(call.device, dtype))
        for position, dtype in enumerate(call.dtypes)
        if call.scalars[position]
    ]

    def converting(*args: Any) -> Any:
        arrays = list(args)
        for position, convert in converters:
            arrays[position] = convert(arrays[position])
        return run(*arrays)

    return converting
