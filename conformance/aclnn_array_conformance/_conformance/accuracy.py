"""Judges one result against NumPy's, and measures its error against a wider reference."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Values
from aclnn_array._records.wide import wider

EXACT, SAME_PRECISION = "exact", "same precision"


class Measure(NamedTuple):
    problem: str | None = None
    reference: str = EXACT
    max_ulp: float | None = None
    zero_signs: int = 0
    flushed_subnormals: int = 0


def _ulps(values: Values, reference: Values, limits: Any, normwise: bool) -> Values:
    """The distance, in gaps between neighbouring floats at the reference."""
    scale = np.abs(reference)
    if normwise:
        scale = scale.max(where=np.isfinite(scale), initial=0)
    _, exponent = np.frexp(np.maximum(scale, float(limits.smallest_normal)))
    gap = np.ldexp(np.longdouble(float(limits.eps)), exponent - 1)
    return np.asarray(np.abs(values - reference) / gap)


def _parts(values: Values) -> Values:
    return (
        np.stack([values.real, values.imag], -1) if values.dtype.kind == "c" else values[..., None]
    )


def measure(
    record: Record, actual: Values, expected: Values, wide: Values | None, nonfinite: bool
) -> Measure:
    if actual.dtype != expected.dtype:
        return Measure(f"it gave {actual.dtype} where NumPy gives {expected.dtype}")
    if dt.kind(expected.dtype) not in "fc" or actual.shape != expected.shape:
        return Measure(record.mismatch(actual, expected))
    limits, common = dt.float_limits(expected.dtype), wider(expected.dtype)
    got, numpys = actual.astype(common), expected.astype(common)
    best = numpys if wide is None else wide
    error, from_numpy, numpys_error = (
        _ulps(x, y, limits, record.normwise)
        for x, y in [(got, best), (got, numpys), (numpys, best)]
    )
    if record.ulp:  # NumPy errs too, so it is enough to be this close to the wider reference.
        expected = np.where(np.isfinite(numpys) & (error <= record.allowed), actual, expected)
    # Where the two references differ, rounding is part of the meaning, as in floor(x / y).
    error = np.where(numpys_error <= max(record.ulp, 0.5), error, np.fmin(error, from_numpy))

    got_parts, numpy_parts = _parts(got), _parts(numpys)
    zero = got_parts == 0
    flushed = zero & (numpy_parts != 0) & (np.abs(numpy_parts) < float(limits.smallest_normal))
    other_sign = zero & (numpy_parts == 0) & (np.signbit(got_parts) != np.signbit(numpy_parts))
    counted = np.isfinite(numpys) & np.isfinite(error) & ~flushed.any(-1)
    largest = min(float(error.max(where=counted, initial=0)), 1e300)
    precision = "float64" if wide is None or wide.real.dtype == dt.float64 else "longdouble"
    return Measure(
        record.mismatch(actual, expected, nonfinite=nonfinite),
        SAME_PRECISION if wide is None else precision,
        float(f"{largest:.3g}") if counted.any() else None,
        # The zeros of a factorisation or transform have no right sign.
        0 if record.normwise else int(other_sign.sum()),
        int(flushed.sum()),
    )
