"""A user's integer indices, and their bounds check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.elementwise import clip
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.call import common_device
from aclnn_array._core.device import Device, host_device
from aclnn_array._core.movement import bits, cast
from aclnn_array._core.transfer import from_host, read
from aclnn_array._ops.extremes import MAX, MIN
from aclnn_array._ops.logic import WHERE

IndexArray: TypeAlias = Array | NDArray[Any]
_Indices = TypeVar("_Indices", bound=Any)

# Up to this many indices, copying them out is quicker than launching two reductions.
_MAX_DOWNLOADED = 4096
# Up to this many, Python finds the extremes sooner than NumPy.
_MAX_LISTED = 64


class Index(NamedTuple):
    """Integers of any value, meant for one axis."""

    values: IndexArray
    axis: int
    length: int

    def out_of_bounds(self, lowest: int, highest: int) -> IndexError | None:
        if self.values.dtype == dt.uint64 and not 0 <= lowest <= highest < 2**63:
            return self._error("2**63 or more")  # Devices see these as negative.
        if highest >= self.length:
            return self._error(highest)
        return self._error(lowest) if lowest < -self.length else None

    def _error(self, culprit: object) -> IndexError:
        return IndexError(
            f"index {culprit} is out of bounds for axis {self.axis} of size {self.length}"
        )


class InBounds(NamedTuple):
    """Indices in int64 on the device, from 0 up to the length of their axis."""

    array: Array
    #: The same values, if the host happens to know them.
    known: NDArray[Any] | None = None
    #: If the check is deferred, a 0-d array that tells whether any index had to be clamped.
    clamped: Array | None = None


def as_index_array(name: str, x: Array, given: Any) -> IndexArray:
    """Indices or a mask for `x`, left on the host if they are there."""
    if type(given) is not Array and arrays_within(given):
        given = asarray(given)
    if type(given) is Array:
        if given._layout.device is not x._layout.device:
            common_device(name, (x, given))
        return given if given._layout.size else np.empty(given.shape, given.dtype)
    values = np.asarray(given)
    return values if values.size or isinstance(given, np.ndarray) else values.astype(dt.int64)


def in_mode(indices: _Indices, length: int, mode: str) -> _Indices:
    """Indices as NumPy's `mode` reads them. With "raise", they have yet to be checked."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if indices.dtype.kind == "b" or (mode != "raise" and indices.dtype.kind in "iu"):
        indices = indices.astype(dt.int64, copy=False)
    if mode == "raise" or not length:
        return indices
    inside: _Indices = indices % length if mode == "wrap" else indices.clip(0, length - 1)
    return inside


def checked(device: Device, indices: Sequence[Index]) -> list[InBounds]:
    """Check all the bounds with at most one wait. The IndexError may be deferred to a later one."""
    # All kernels are queued, then all reads are made, so that only the first read waits.
    readers = [_reader(device, index) for index in indices]
    finishers = [reader() for reader in readers]
    return [finish() for finish in finishers]


def checked_alone(device: Device, index: Index) -> InBounds:
    """`checked`, for one index."""
    given = index.values
    if type(given) is Array and _is_read_at_once(device, given, index.length):
        return _check_on_host(device, index, _read(given))
    return _reader(device, index)()()


def _defers(length: int) -> bool:
    return length > 0 and deferred.defers()  # An empty axis has nothing to clamp to.


def _is_read_at_once(device: Device, given: Array, length: int) -> bool:
    layout = given._layout
    is_small = layout.size <= _MAX_DOWNLOADED and layout.high - layout.low <= _MAX_DOWNLOADED
    return (is_small or device is host_device()) and not _defers(length)


def _reader(device: Device, index: Index) -> Callable[[], Callable[[], InBounds]]:
    """Queues an index's kernels, and returns what reads them, which returns what checks them."""
    given = index.values
    if isinstance(given, np.ndarray):
        return lambda: partial(_check_on_host, device, index, given)
    if _is_read_at_once(device, given, index.length):
        return lambda: partial(_check_on_host, device, index, _read(given))
    values = bits(given) if given.dtype == dt.uint64 else cast(given, dt.int64)
    lowest, highest = MIN(values, None, False), MAX(values, None, False)
    if _defers(index.length):
        return lambda: partial(_clamp, index, values, lowest, highest)
    return lambda: partial(_check_extremes, index, values, int(lowest), int(highest))


def _read(x: Array) -> NDArray[Any]:
    values = read(x, share=True)
    deferred.settle(x.device, x)
    return values


def _check_on_host(device: Device, index: Index, values: NDArray[Any]) -> InBounds:
    if values.size <= _MAX_LISTED:
        numbers = values.ravel().tolist() or [0]
        lowest, highest = min(numbers), max(numbers)
    else:
        lowest, highest = int(values.min()), int(values.max())
    is_plain = 0 <= lowest <= highest < index.length
    if not is_plain and values.size and (error := index.out_of_bounds(lowest, highest)):
        raise error
    values = values.astype(dt.int64, copy=False)
    if lowest < 0:
        values = np.asarray(values + (values < 0) * index.length)
    elif isinstance(index.values, Array) and index.values.dtype == dt.int64:
        return InBounds(index.values, values)
    return InBounds(from_host(values, device, share=True), values)


def _check_extremes(index: Index, values: Array, lowest: int, highest: int) -> InBounds:
    if error := index.out_of_bounds(lowest, highest):
        raise error
    return InBounds(_wrapped(values, index.length) if lowest < 0 else values)


def _wrapped(values: Array, length: int) -> Array:
    return WHERE(values < 0, values + length, values)


def _clamp(index: Index, values: Array, lowest: Array, highest: Array) -> InBounds:
    bare = index._replace(values=np.empty(0, index.values.dtype))  # Lets the indices be freed.

    def error(*extremes: NDArray[Any]) -> IndexError:
        found = bare.out_of_bounds(*map(int, extremes))
        assert found is not None
        return found

    floor = 0 if index.values.dtype.kind == "u" else -index.length
    clamped = (lowest < floor) | (highest >= index.length)
    deferred.forbid(clamped, error, lowest, highest)
    safe = _wrapped(clip(values, -index.length, index.length - 1), index.length)
    return InBounds(safe, clamped=clamped)


def unless_clamped(indices: Sequence[InBounds], values: Array, old: Callable[[], Array]) -> Array:
    """What a write through these indices stores. If any is bad that is the `old` values."""
    flags = [index.clamped for index in indices if index.clamped is not None]
    return WHERE(reduce(or_, flags), old(), values) if flags else values
