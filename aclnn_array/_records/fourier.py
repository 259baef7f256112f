"""Records of the Fourier transforms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values


def _transform(name: str, x: Values, *params: Any) -> Any:
    return getattr(np.fft, name)(x.astype(np.result_type(x.dtype, dt.float64)), *params)


def _cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.signed(16), (16,), (0,), "backward"
    if samples.kind in "fc":
        yield samples.signed(3, 7), (13,), (1,), "ortho"
        yield samples.signed(9, 2), (6,), (0,), "forward"
        yield samples.signed(2, 3), (1,), (1,), "backward"
        yield samples.signed(4, 2, 5), (5, 4), (2, 0), "backward"


def _of_rows(x: Values, inverse: bool, *limits: int) -> Any:
    return _transform("ifft" if inverse else "fft", x, None, 1, "forward" if inverse else None)


def _cases_in_steps(samples: Samples) -> Iterator[tuple[Any, ...]]:
    """With such short steps, 15 is 3 by 5, and 5 is a convolution, which goes both ways."""
    yield samples.signed(2, 15), True, 4, 16


RECORDS = {
    f"fft.{name}": Record(partial(_transform, name), _cases, 8, normwise=True, dtypes=dtypes)
    for name, dtypes in {
        "fftn": "biufc",
        "ifftn": "biufc",
        "rfftn": "biuf",
        "irfftn": "biufc",
    }.items()
}
RECORDS["fft in steps"] = Record(_of_rows, _cases_in_steps, 8, normwise=True, dtypes="c")
