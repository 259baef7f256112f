"""Recognises the differences from NumPy that docs/differences.md lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from aclnn_array_conformance._compare.assignments import functions_in
from aclnn_array_conformance._compare.recording import Step
from aclnn_array_conformance._compare.snapshots import (
    STEP_BLOCKS,
    Snapshot,
    Tolerance,
    difference,
    is_exact,
    precisions_differ,
)

_STANDARD, _ACCURATE, _OPEN = (
    "The standard demands it",
    "More accurate",
    "Settles what NumPy leaves open",
)
#: Takes NumPy's result and ours.
_Test = Callable[[Snapshot, Snapshot, Tolerance], bool]


def _equal_after(change: Callable[[np.typing.NDArray[np.generic]], np.typing.ArrayLike]) -> _Test:
    def test(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
        x, y = (Snapshot(s.values.shape, np.asarray(change(s.values))) for s in (a, b))
        return a.shape == b.shape and not difference(x, y, tolerance, STEP_BLOCKS)

    return test


def _in_dtype(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    return a.shape == b.shape and a.values.dtype != b.values.dtype


def _made_complex(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    return (a.values.dtype.kind, b.values.dtype.kind) == ("f", "c")


def _in_special_values(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    if a.shape != b.shape or a.values.shape != b.values.shape or is_exact(a.values.dtype):
        return False
    usual = np.isfinite(a.values) & np.isfinite(b.values) & (a.values != 0) & (b.values != 0)
    return _equal_after(lambda values: values[usual])(a, b, tolerance)


def _in_short_floats(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    is_short = a.values.dtype.name in ("float16", "float32", "complex64")
    return is_short and a.shape == b.shape and a.values.dtype == b.values.dtype


def _in_order(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    return _equal_after(np.sort)(a, b, tolerance) if a.whole else a.shape == b.shape


def _in_values(a: Snapshot, b: Snapshot, tolerance: Tolerance) -> bool:
    return a.shape == b.shape and a.values.dtype == b.values.dtype


class _Difference(NamedTuple):
    functions: str
    fits: _Test
    heading: str
    text: str
    #: Whether a result that fits has hardly another explanation.
    is_sure: bool = True


_DIFFERENCES = (
    _Difference(
        "qr svd eigh",
        _equal_after(np.abs),
        _OPEN,
        "only signs differ, which we fix so that devices agree",
    ),
    _Difference("argsort", _in_order, _OPEN, "our sorts keep ties in their order", False),
    _Difference(
        "partition argpartition", _in_order, _OPEN, "the order in each part is open", False
    ),
    _Difference("eig eigvals", _made_complex, _STANDARD, "the result is always complex"),
    _Difference("clip round conj linspace", _in_dtype, _STANDARD, "the dtype is the standard's"),
    _Difference(
        "floor_divide pow power var std expm1 tanh sign",
        _in_special_values,
        _STANDARD,
        "infinities, NaN and zeros give the standard's values",
        False,
    ),
    _Difference("pinv", _in_values, _STANDARD, "the default cut-off is the standard's", False),
    _Difference("reciprocal", _in_dtype, _ACCURATE, "integers give float64"),
    _Difference(
        "median quantile percentile",
        _in_special_values,
        _ACCURATE,
        "the result holds next to infinities and near overflow",
        False,
    ),
    _Difference(
        "sum mean var std norm vecdot cumsum cumulative_sum average nansum nanmean",
        _in_short_floats,
        _ACCURATE,
        "our long sums do not drift, and NumPy's can",
        False,
    ),
)


def explanations(reference: Step, ours: Step, tolerance: Tolerance) -> Iterator[str]:
    """For the first step that differs. The functions and the form of the difference must fit."""
    called = functions_in(reference.site.operation)
    pairs = zip(reference.results, ours.results, strict=False)
    pairs_apart = [(a, b) for a, b in pairs if difference(a, b, tolerance, STEP_BLOCKS)]
    for known in _DIFFERENCES if pairs_apart else ():
        name = next((name for name in known.functions.split() if name in called), None)
        if name and all(known.fits(a, b, tolerance) for a, b in pairs_apart):
            yield (
                f"This {'is' if known.is_sure else 'may be'} a documented difference in {name}: "
                f'{known.text}. See "{known.heading}" in docs/differences.md.'
            )
            return
    if pairs_apart and all(precisions_differ(a, b) for a, b in pairs_apart):
        yield "If default_float is float32, that is the cause: NumPy has no such option."
