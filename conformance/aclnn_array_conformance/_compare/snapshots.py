"""What is kept of an array, and how two such records are compared."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import aclnn_array as xp
from aclnn_array._core import dtypes as dt

#: How many blocks of statistics are kept for a global array, and for a call's result.
ARRAY_BLOCKS, STEP_BLOCKS = 256, 16
_CHUNK = 1 << 20
_MEDIAN_SAMPLE = 4096
#: By the name of the real dtype: rtol, and atol for data of scale 1. They leave room for the
#: rounding of a whole program.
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
# rtol and atol.
_Limits = tuple[float, float]


def _defaults(dtype: np.dtype[Any]) -> tuple[float, float]:
    return DEFAULT_TOLERANCES[_REAL_NAMES.get(dtype.name, dtype.name)]


class Tolerance(NamedTuple):
    """None stands for the dtype's default."""

    rtol: float | None
    atol: float | None

    def of(self, dtype: np.dtype[Any], scale: float = 1.0) -> tuple[float, float]:
        rtol, atol = _defaults(dtype)
        # Below the smallest normal number a dtype has fewer digits.
        atol = max(atol * scale, float(xp.finfo(dtype).smallest_normal) * rtol)
        return rtol if self.rtol is None else self.rtol, atol if self.atol is None else self.atol


class Snapshot(NamedTuple):
    shape: tuple[int, ...]
    #: Every element in row-major order, or those at `positions`.
    values: NDArray[Any]
    #: The checksum of all the bytes. Only where `values` is a sample.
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


def _finite_magnitudes(values: NDArray[Any]) -> NDArray[np.float64]:
    magnitudes = np.abs(_widened(values))
    return magnitudes[np.isfinite(magnitudes)]  # type: ignore[no-any-return]


def _largest(x: Snapshot) -> float:
    parts = _chunks(x.values) if x.blocks is None else [x.blocks[_EXTREMES]]
    return max((float(_finite_magnitudes(part).max(initial=0)) for part in parts), default=0.0)


def _scale(x: Snapshot) -> float:
    """The largest magnitude, to which the rounding error of an element near 0 is proportional.

    Above 1 it is held to the median, so that one huge element, such as a fill value, hides nothing.
    """
    if (largest := _largest(x)) <= 1:
        return largest
    count = min(x.values.size, _MEDIAN_SAMPLE)
    sample = _finite_magnitudes(x.values[positions(x.size, count) if x.whole else slice(count)])
    ordered = np.sort(sample[sample > 0])
    return max(1.0, float(ordered[(ordered.size - 1) // 2])) if ordered.size else 1.0


def _apart(a: NDArray[Any], b: NDArray[Any], limits: _Limits) -> NDArray[np.bool_]:
    if is_exact(a.dtype):
        return np.asarray(a != b)
    return ~np.asarray(np.isclose(_widened(b), _widened(a), *limits, equal_nan=True))


def _in_elements(a: Snapshot, b: Snapshot, limits: _Limits) -> str | None:
    count = min(a.values.size, b.values.size)
    differing, first = 0, 0
    pairs = zip(_chunks(a.values[:count]), _chunks(b.values[:count]), strict=True)
    for number, (ours, theirs) in enumerate(pairs):
        apart = _apart(ours, theirs, limits)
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


def _in_blocks(a: Snapshot, b: Snapshot, limits: _Limits) -> str | None:
    """Arrays whose elements are all within tolerance always pass these tests."""
    assert a.blocks is not None
    assert b.blocks is not None
    rtol, atol = limits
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


def _alike(a: Snapshot, b: Snapshot, blocks: int) -> tuple[Snapshot, Snapshot]:
    """Both whole, or both abridged."""
    count = min(a.values.size, b.values.size)
    first, second = (abridged(x, count, blocks) if x.whole else x for x in (a, b))
    return first, second


def precisions_differ(a: Snapshot, b: Snapshot) -> bool:
    """Whether they are floats of one shape and kind, but of two dtypes."""
    first, second = a.values.dtype, b.values.dtype
    same_kind = dt.kind(first) == dt.kind(second) and not is_exact(first)
    return same_kind and first != second and a.shape == b.shape


def _coarser(a: Snapshot, b: Snapshot) -> np.dtype[Any]:
    return max(a.values.dtype, b.values.dtype, key=_defaults)


def value_difference(a: Snapshot, b: Snapshot, tolerance: Tolerance, blocks: int) -> str | None:
    """`difference`, where two precisions are none in themselves. The coarser sets the tolerance."""
    if a.shape != b.shape:
        return f"shape {a.shape} against {b.shape}"
    if a.values.dtype != b.values.dtype and not precisions_differ(a, b):
        return f"dtype {a.values.dtype} against {b.values.dtype}"
    a, b = _alike(a, b, blocks)
    with np.errstate(all="ignore"):
        exact = is_exact(a.values.dtype)
        limits = (0.0, 0.0) if exact else tolerance.of(_coarser(a, b), _scale(a))
        found = _in_elements(a, b, limits)
        if found or a.digest == b.digest:
            return found
        if exact:
            return "the checksums differ, at elements outside the sample"
        return _in_blocks(a, b, limits)


def is_small_difference(a: Snapshot, b: Snapshot, tolerance: Tolerance, blocks: int) -> bool:
    """Whether only the default atol's scaling parts them, as it does two residuals of 0."""
    if tolerance.atol is not None or is_exact(a.values.dtype) or a.values.dtype != b.values.dtype:
        return False
    return value_difference(a, b, Tolerance(*tolerance.of(a.values.dtype)), blocks) is None


def _distance(a: Snapshot, b: Snapshot, blocks: int) -> str:
    a, b = _alike(a, b, blocks)
    count, gap = min(a.values.size, b.values.size), 0.0
    with np.errstate(all="ignore"):
        for ours, theirs in zip(_chunks(a.values[:count]), _chunks(b.values[:count]), strict=True):
            x, y = _widened(ours), _widened(theirs)
            gaps = np.where((x == y) | (np.isnan(x) & np.isnan(y)), 0, np.abs(x - y))
            gap = max(gap, float(np.where(np.isnan(gaps), np.inf, gaps).max()))
        largest = _largest(a)
    share = f", or {gap / largest:.2g} of the largest magnitude" if largest and gap else ""
    return f"the largest difference{'' if a.whole else ' in the sample'} is {gap:.2g}{share}"


def difference(a: Snapshot, b: Snapshot, tolerance: Tolerance, blocks: int) -> str | None:
    """How `b` differs from `a`, if what is kept of them shows that it does."""
    found = value_difference(a, b, tolerance, blocks)
    if not precisions_differ(a, b):
        return found
    verdict = f"beyond tolerance: {found}" if found else "within tolerance"
    return f"dtype {a.values.dtype} against {b.values.dtype}; {_distance(a, b, blocks)}; {verdict}"
