"""Records of joining, rolling, repeating and triangles."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples


def _concat_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.special(), samples.signed(3), 0
    yield samples.signed(2, 1, 3), samples.signed(2, 4, 3, seed=1), samples.signed(2, 2, 3), 1


def _roll_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.special(), (1,)
    yield samples.signed(3, 2, 4), (2, 0, 1)


def _repeat_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.special(), 2, 0
    yield samples.signed(2, 3, 2), 3, 1


def _repeat_each_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    yield samples.signed(2, 5), np.array([0, 3, 1, 0, 2]), 6, 1


def _triangle_cases(samples: Samples) -> Iterator[tuple[Any, ...]]:
    # A kernel that multiplies by a mask would turn an infinity into NaN.
    yield np.tile(samples.special(), (3, 1)), 1
    yield np.tile(samples.special(), (3, 1)).T.copy(), 0
    yield samples.signed(2, 4, 3), -1


RECORDS = {
    "concat": Record(lambda *args: np.concatenate(args[:-1], args[-1]), _concat_cases),
    "roll": Record(lambda x, shifts: np.roll(x, shifts, tuple(range(x.ndim))), _roll_cases),
    "repeat": Record(np.repeat, _repeat_cases),
    "repeat_each": Record(lambda x, n, total, axis: np.repeat(x, n, axis), _repeat_each_cases),
    "tril": Record(np.tril, _triangle_cases),
    "triu": Record(np.triu, _triangle_cases),
}
