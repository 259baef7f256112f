"""What is kept of an array, and how two such records are compared."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aclnn_array._core import dtypes as dt

_CHUNK = 1 << 20
#: rtol and atol by the name of the real dtype. They leave room for the rounding of a whole program.
DEFAULT_TOLERANCES = {
    "float64": (1e-7, 1e-10),
    "float32": (1e-4, 1e-5),
    "float16": (4e-3, 1e-3),
    "bfloat16": (3e-2, 8e-3),
}
_REAL_NAMES = {"complex64": "float32", "complex128": "float64"}
#: The rows of `Snapshot.blocks`. All but the counts are of the finite elements.
STATISTICS = (
    "number of NaN",
    "number of +inf",
    "number of -inf",
    "minimum",
    "maximum",
    "mean",
    "mean imaginary part",
    "mean magnitude",
)
_COUNTS, _EXTREMES = range(3), range(3, 5)
_SUMMATION_ERROR = 1e-13


class Tolerance(NamedTuple):
    """None stands for the dtype's default."""

    rtol: float | None
    atol: float | None

    def of(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        rtol, atol = DEFAULT_TOLERANCES[_REAL_NAMES.get(dtype.name, dtype.name)]
        return rtol if self.rtol is None else self.rtol, atol if self.atol is None else self.atol


class Snapshot(NamedTuple):
    shape: tuple[int, ...]
    #: Every element in row-major order, or those at `positions`.
    values: NDArray[Any]
    #: Of all the bytes. Only where `values` is a sample.
    digest: str | None = None
    #: `STATISTICS` for each of several runs of elements. Only for a sample of floats.
    blocks: NDArray[np.float64] | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def whole(self) -> bool:
        return self.digest is None


def is_exact(dtype: np.dtype[Any]) -> bool:
    return dt.kind(dtype) in "biu"


def positions(size: int, count: int) -> NDArray[np.int64]:
    """Spread evenly, in step with no row length. A shorter list starts a longer one."""
    stride = size * 618_034 // 1_000_000
    while math.gcd(stride, size) != 1:
        stride += 1
    return np.arange(count, dtype=np.int64) * stride % size


def _chunks(values: NDArray[Any], length: int = _CHUNK) -> Iterator[NDArray[Any]]:
    return (values[start : start + length] for start in range(0, values.size, length))


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)


def _statistics(values: NDArray[Any], width: int) -> NDArray[np.float64]:
    wide, starts = _widened(values), np.arange(0, values.size, width)
    finite, nan = np.isfinite(wide), np.isnan(wide)
    below = np.isneginf(wide.real) & ~nan
    ordered = np.abs(wide) if wide.dtype.kind == "c" else wide
    lengths = np.diff(starts, append=values.size)
    shares = np.where(finite, wide, 0) / np.repeat(lengths, lengths)
    return np.array(
        [
            *(np.add.reduceat(mask, starts) for mask in (nan, ~(finite | nan | below), below)),
            np.minimum.reduceat(np.where(finite, ordered, np.inf), starts),
            np.maximum.reduceat(np.where(finite, ordered, -np.inf), starts),
            *(np.add.reduceat(part, starts) for part in (shares.real, shares.imag, abs(shares))),
        ]
    )


def block_width(size: int, blocks: int) -> int:
    return -(-size // blocks)


def abridged(full: Snapshot, count: int, blocks: int) -> Snapshot:
    """A whole snapshot, cut down to at most `count` elements and `blocks` blocks."""
    if full.size <= count:
        return full
    digest = hashlib.sha256(full.values.view(np.uint8).data).hexdigest()
    table = None
    if not is_exact(full.values.dtype):
        width = block_width(full.size, blocks)
        chunks = _chunks(full.values, width * max(1, _CHUNK // width))
        with np.errstate(all="ignore"):
            table = np.hstack([_statistics(chunk, width) for chunk in chunks])
    return Snapshot(full.shape, full.values[positions(full.size, count)], digest, table)


def _apart(a: NDArray[Any], b: NDArray[Any], tolerance: Tolerance) -> NDArray[np.bool_]:
    if is_exact(a.dtype):
        return np.asarray(a != b)
    rtol, atol = tolerance.of(a.dtype)
    return ~np.asarray(np.isclose(_widened(b), _widened(a), rtol, atol, equal_nan=True))


def _in_elements(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> str | None:
    count = min(a.values.size, b.values.size)
    differing, first = 0, 0
    pairs = zip(_chunks(a.values[:count]), _chunks(b.values[:count]), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        apart = _apart(ours, theirs, tolerance)
        if not differing:
            first = number * _CHUNK + int(apart.argmax())
        differing += int(np.count_nonzero(apart))
    if not differing:
        return None
    values = f"{a.values[first]!s} against {b.values[first]!s}"
    if not a.shape:
        return values
    place = first if a.whole else positions(a.size, first + 1)[first]
    index = ", ".join(map(str, np.unravel_index(place, a.shape)))
    which = "elements" if a.whole else "sampled elements"
    return f"{differing:,} of {count:,} {which} differ, such as [{index}]: {values}"


def _in_blocks(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> str | None:
    """Arrays whose elements are all within tolerance always pass these tests."""
    assert a.blocks is not None
    assert b.blocks is not None
    rtol, atol = tolerance.of(a.values.dtype)
    for row, (ours, theirs) in enumerate(zip(a.blocks, b.blocks, strict=True)):
        scale = abs(ours) if row in _EXTREMES else a.blocks[-1]
        allowed = 0 if row in _COUNTS else atol + (rtol + _SUMMATION_ERROR) * scale
        apart = (ours != theirs) & ~(abs(ours - theirs) <= allowed)
        if apart.any():
            block = int(apart.argmax())
            return (
                f"the {STATISTICS[row]} in block {block + 1} of {ours.size} is "
                f"{ours[block]:.10g} against {theirs[block]:.10g}"
            )
    return None


def difference(a: Snapshot, b: Snapshot, tolerance: Tolerance, blocks: int) -> str | None:
    """How `b` differs from `a`, if what is kept of them shows that it does."""
    if a.shape != b.shape:
        return f"shape {a.shape} against {b.shape}"
    if a.values.dtype != b.values.dtype:
        return f"dtype {a.values.dtype} against {b.values.dtype}"
    count = min(a.values.size, b.values.size)
    a, b = (abridged(x, count, blocks) if x.whole else x for x in (a, b))
    with np.errstate(all="ignore"):
        found = _in_elements(a, b, tolerance)
        if found or a.digest == b.digest:
            return found
        if is_exact(a.values.dtype):
            return "the checksums differ, at elements outside the sample"
        return _in_blocks(a, b, tolerance)
