"""Records of the matrix product in int8 slices, and of its pieces."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._ops.sliced_products import SLICED_MATMUL
from aclnn_array._ops.slices import SLICE_COUNTS
from aclnn_array._records.record import Record
from aclnn_array._records.samples import Samples, Values

Cases = Iterator[tuple[Any, ...]]


def _int8_cases(samples: Samples) -> Cases:
    one = np.ones(1, dt.float32)
    yield samples.signed(2, 37, 5), samples.signed(2, 37, 3, seed=1), one
    # These sums have more bits than float32.
    edges = samples.of(np.tile([127, -128, 125], (1, 2001, 1)))
    yield edges, edges[..., :2].copy(), one


def _keys(x: Values) -> Values:
    fraction, exponent = np.frexp(abs(x))
    key = exponent - 2 + np.floor(fraction * 2**13) / 2**12
    key = np.select([x == 0, abs(x) < np.finfo(float).smallest_normal], [0, -1074], key)
    extremes = (np.where(x == 0, -1076, signed) for signed in (key, 0 - key))
    return np.stack([*extremes, key, x == 0]).astype(dt.float32)


def _lines(samples: Samples) -> Values:
    """Finite values, with magnitudes from side by side to far apart within a line."""
    x: Values = samples.signed(2, 9, 5) * 2.0 ** (
        np.arange(9)[:, None] * np.array([0, -1, -7, -16, 90])
    )
    x[1, :, 0], x[1, :, 1] = 0, np.resize(samples._replace(nonfinite=False).special(), 9)
    x[1, :, 2] *= 2.0**-1020
    x[0, :2, 0] = 4 - 2.0**-50, -(4 - 1 / 31)
    return x


def _roof(top_key: float) -> Fraction:
    return Fraction(2) ** max(math.floor(top_key + 1 / 64) + 1, -1021)


def _split(x: Values, top_keys: Values, count: int, backwards: bool) -> Values:
    places = count // 3 * 3 + 3

    def digits(value: float, top_key: float) -> Values:
        whole = int(Fraction(value) / _roof(top_key) * 2 ** (8 * places - 1))
        biased = (whole + int.from_bytes(b"\x80" * places)).to_bytes(places)
        return np.array([digit - 128 for digit in biased[:count]])

    slices: Values = np.moveaxis(np.vectorize(digits, signature="(),()->(n)")(x, top_keys), -1, 1)
    return slices[:, ::-1] if backwards else slices


def _split_cases(samples: Samples) -> Cases:
    x = _lines(samples)
    for count in SLICE_COUNTS:
        yield x, _keys(x)[0].max(1, keepdims=True), count, count % 4 == 0


def _merge(left_keys: Values, right_keys: Values, *levels: Values) -> Values:
    def nearest(left: float, right: float, *sums: int) -> float:
        if max(left, right) >= 1024:
            return math.nan
        total = sum(Fraction(int(level), 256**n) for n, level in enumerate(sums))
        try:
            return float(total * _roof(left) * _roof(right) / 2**14)
        except OverflowError:
            return math.copysign(math.inf, total)

    return np.asarray(np.vectorize(nearest, [float])(left_keys, right_keys, *levels))


def _merge_cases(samples: Samples) -> Cases:
    keys = np.array([0.5, 1.99, -1076, -536, 514] + [1024] * samples.nonfinite, dt.float32)
    for count in SLICE_COUNTS:
        levels = samples.signed(count, 2, len(keys), len(keys)) >> 1
        levels[: count - 5, 1] = 0
        # A zero, and a sum that cancels down to its last level.
        levels[:, 1, 0, :2] = np.array([[0] * count, [1, -256, *[0] * (count - 3), -3]]).T
        yield np.tile(keys[:, None], (2, 1, 1)), np.tile(keys, (2, 1, 1)), *levels


def _redo_cases(samples: Samples) -> Cases:
    left, right = samples.ordinary(2, 7, 3), samples.ordinary(2, 7, 5, seed=1)
    for needed in (True, False):
        yield samples.signed(2, 3, 5), np.array(needed), left, right


def _sliced_cases(samples: Samples) -> Cases:
    yield samples.signed(2, 1, 3, 9), samples.signed(2, 9, 4, seed=1), 8


def _only(dtype: dt.DType, reference: Any, cases: Any, **tolerance: Any) -> Record:
    def restricted(samples: Samples) -> Cases:
        if samples.dtype == dtype:
            yield from cases(samples)

    return Record(reference, restricted, dtypes=(dtype,), **tolerance)


RECORDS = {
    "int8 matmul": _only(dt.int8, lambda a, b, one: a.mT.astype(dt.int32) @ b, _int8_cases),
    "keys for slices": _only(dt.float64, _keys, lambda samples: [(_lines(samples),)]),
    "split into slices": _only(dt.float64, _split, _split_cases),
    "merge slices": _only(dt.int32, _merge, _merge_cases),
    "redo product": _only(
        dt.float64, lambda old, needed, a, b: a.mT @ b if needed else old, _redo_cases, ulp=4
    ),
    "sliced matmul": Record(
        lambda a, b, slices: a @ b, _sliced_cases, 4, normwise=True, dtypes=SLICED_MATMUL.dtypes
    ),
}
