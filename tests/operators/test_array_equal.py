import numpy as np
import pytest
from hypothesis import given

import aclnn_array as xp
from aclnn_array._records.samples import Samples
from tests.strategies import dtypes, layouts, seeds, shapes
from tests.support import assert_same, placed


def test_the_reference_example(every_device):
    x, y = (xp.reshape(xp.arange(8.0), (4, 2)) for _ in range(2))
    assert_same(xp.array_equal(x, y), True, every_device)


@given(shapes, dtypes, layouts, layouts, seeds)
def test_one_changed_bit_is_found(every_device, shape, dtype, how, how_else, seed):
    values = Samples(dtype).signed(*shape, seed=seed)
    x = placed(values, every_device, how)
    assert_same(xp.array_equal(x, placed(values, every_device, how_else, 1)), True, every_device)
    if values.size:
        changed = values.copy()
        changed.reshape(-1).view(np.uint8)[seed % values.size * dtype.itemsize] ^= 1
        y = placed(changed, every_device, how_else, 1)
        assert_same(xp.array_equal(x, y), False, every_device)
        assert xp.asnumpy(xp.array_equal(x, y)).tobytes() == b"\0"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.ones(3), np.ones((1, 3))),
        (np.ones(()), np.ones(1)),
        (np.ones((0, 2)), np.ones((0, 3))),
        (np.ones((0, 2)), np.ones((0, 2), int)),
        (np.array([0.0]), np.array([-0.0])),
        (np.array([1.0]), np.array([1 + 1e-10])),
        (np.array([np.inf]), np.array([1.0])),
        (np.array([np.inf]), np.array([np.inf])),
        (np.int32([2049]), np.float16([2048])),
        (np.int64([2**62 + 1]), np.uint64([2**62])),
        (np.int64([-1]), np.uint64([2**64 - 1])),
        (np.int64([5]), np.uint64([5])),
        (np.array([1 + 0j]), np.array([True])),
        (np.array([1, np.nan]), np.array([1, np.nan])),
        (np.float32([1, np.nan]), np.float32([np.nan, 1])),
        (np.array([complex(1, np.nan)]), np.array([complex(np.nan, 2)])),
    ],
)
@pytest.mark.parametrize("equal_nan", [False, True])
def test_edges_match_numpy(a, b, equal_nan, device):
    result = xp.array_equal(xp.asarray(a), xp.asarray(b), equal_nan=equal_nan)
    assert_same(result, np.array_equal(a, b, equal_nan=equal_nan), device)


def test_a_huge_view_with_tiny_last_axes_does_not_time_out(a2):
    x = xp.zeros((1 << 20, 3, 3), dtype=xp.int8)[:, :2, :2]
    assert bool(xp.array_equal(x, x))


def test_broadcast_views_and_host_operands(device):
    x = xp.broadcast_to(xp.asarray([1, 2]), (3, 2))
    assert_same(xp.array_equal(x, [[1, 2]] * 3), True, device)
    assert_same(xp.array_equal(np.ones((3, 2)), x), False, device)
