"""Records of the products and norms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

_MATMUL_SHAPES = (
    ((3, 17), (17, 5)),
    ((7,), (7,)),
    ((4,), (2, 4, 3)),
    ((2, 3, 4), (4,)),
    ((2, 1, 3, 4), (3, 4, 2)),
)


def _matmul_cases(samples: Samples) -> Iterator[tuple[Values, Values]]:
    for left, right in _MATMUL_SHAPES:
        yield samples.ordinary(*left), samples.ordinary(*right, seed=1)
    yield samples.signed(5, 1), samples.signed(1, 4, seed=1)
    if samples.dtype in (dt.int32, dt.float64):  # Large enough for an NPU's matrix unit.
        yield samples.signed(190, 64), samples.signed(64, 180, seed=1)


def _vecdot_cases(samples: Samples) -> Iterator[tuple[Values, Values]]:
    for left, right in [((19,), (19,)), ((2, 1, 5), (3, 5))]:
        yield samples.ordinary(*left), samples.ordinary(*right, seed=1)


def _norm(x: Values, axes: Any, keepdims: bool, order: float) -> Any:
    return np.linalg.vector_norm(x, axis=axes, keepdims=keepdims, ord=order)


def _norm_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    values = samples.signed(3, 5)
    yield values, None, False, 2.0
    if samples.kind in "fc":
        for order in (0.0, 1.0, 2.0, 2.5, -1.0, np.inf, -np.inf):
            yield values, (0,), order > 1, order


RECORDS = {
    "matmul": Record(np.matmul, _matmul_cases, ulp=4, normwise=True),
    "vecdot": Record(np.vecdot, _vecdot_cases, ulp=4, normwise=True),
    "linalg.vector_norm": Record(_norm, _norm_cases, ulp=8),
}
