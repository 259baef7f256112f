"""Records of copies, casts and counting."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._ops.matrices import WIDE_INEXACT
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples


def _assign_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.special()
    yield samples.ordinary(values.size), values
    yield samples.ordinary(3, 4), samples.signed(3, 4, seed=1)
    yield samples.ordinary(2, 3, 4), samples.signed(3, 1, seed=1)
    yield samples.ordinary(5), samples.ordinary(seed=2)


def _astype_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    for target in dt.all_dtypes():
        if samples.kind == "c" and target.kind not in "bc":
            continue  # The namespace takes the real part first.
        values = np.concatenate([samples.special(), samples.signed(9)])
        if samples.kind == "f" and target.kind in "iu":
            # What a float outside the target's range becomes is up to the device, as in C.
            limits = np.iinfo(target)
            values = np.concatenate(
                [values, samples.of([100.9, 3001.5, 2.0**31 + 256, 2.0**53 + 2])]
            )
            exact = values.astype(dt.float64)
            values = values[(exact >= limits.min) & (exact < limits.max)]
        yield values, target


def _arange_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    if samples.dtype == dt.int64:
        yield (samples.ordinary(41),)


def _ramp_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    if samples.dtype in (dt.int64, *WIDE_INEXACT):
        yield samples.signed(2), 41


def _ramp(line: Any, length: int) -> Any:
    return np.arange(length).astype(line.dtype) * line[0] + line[1]


RECORDS = {
    "assign": Record(lambda target, source: np.broadcast_to(source, target.shape), _assign_cases),
    "astype": Record(lambda x, dtype: x.astype(dtype), _astype_cases),
    "arange": Record(lambda out: np.arange(out.size), _arange_cases, dtypes=(dt.int64,)),
    "ramp": Record(_ramp, _ramp_cases, dtypes=(dt.int64, *WIDE_INEXACT)),
}
