"""Inputs for functions that only move values, and a comparison that goes by bits."""

import math

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import aclnn_array as xp
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import DTYPES, placed

# One for each way of moving: as it is, as an integer, as two integers.
MOVED = (xp.float32, xp.int64, xp.bool, xp.float64, xp.uint16, xp.complex128)
CORE = (xp.float32, xp.int32, xp.int64, xp.bool)


def shapes(min_dims=0, max_dims=4):
    def of(min_side):
        return hnp.array_shapes(min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=4)

    return st.one_of(of(2), of(1), of(1), of(0))


def values_of(shape, dtype, seed=0):
    return Samples(dtype).signed(math.prod(shape), seed=seed).reshape(shape)


def draw_array(data, device, shape, dtype=None):
    """The same values in NumPy and on the device, in any layout, broadcast included."""
    dtype = data.draw(st.sampled_from(DTYPES)) if dtype is None else dtype
    how, seed = (
        data.draw(st.sampled_from([*ARRANGEMENTS, "broadcast"])),
        data.draw(st.integers(0, 9)),
    )
    if how == "broadcast":
        row = values_of(shape[1:], dtype, seed)
        return np.broadcast_to(row, shape), xp.broadcast_to(placed(row, device), shape)
    values = values_of(shape, dtype, seed)
    return values, placed(values, device, how)


def assert_identical(actual, expected):
    expected = np.asarray(expected)
    assert type(actual) is xp.Array
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    values = xp.asnumpy(actual)
    assert values.tobytes() == expected.tobytes(), (values, expected)
