"""A record's answers in more precision than the dtype's, since NumPy's own results err too."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Call
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Values


def wider(dtype: Any) -> Any:
    if dt.kind(dtype) not in "fc":
        return dtype
    real = np.longdouble if dt.real_part(dtype) == dt.float64 else np.float64
    return np.result_type(real, np.complex64 if dtype.kind == "c" else real)


def wide_results(record: Record, call: Call, operands: Sequence[Values]) -> list[Values | None]:
    """For each result, the reference's answer in more precision, if it has one."""
    missing: list[Values | None] = [None] * len(call.results)
    if not any(dt.kind(result.dtype) in "fc" for result in call.results):
        return missing
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        wide = [x.astype(d).astype(wider(d)) for x, d in zip(operands, call.dtypes, strict=True)]
        params = [wider(p) if isinstance(p, np.dtype) else p for p in call.params]
        try:
            answer = record.reference(*wide, *params)
            answers = record.comparable(answer if isinstance(answer, tuple) else (answer,))
        except (TypeError, ValueError):  # LAPACK, for one, has no long double.
            return missing
    return [
        x if _is_wider(x.dtype, result.dtype) else None
        for x, result in zip(map(np.asarray, answers), call.results, strict=True)
    ]


def _is_wider(dtype: Any, than: Any) -> bool:
    floats = dtype.kind in "fc" and dt.kind(than) in "fc"
    return floats and float(np.finfo(dtype).eps) < float(dt.float_limits(than).eps)
