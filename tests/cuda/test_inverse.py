from functools import reduce

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records.core_operators import inverses
from aclnn_array._records.samples import Samples
from tests.support import assert_same, placed

BY_THREAD, BY_ROWS = "cuda.inverse_by_thread", "cuda.inverse_by_rows"
BATCHED, SINGLE = "cublas.getriBatched", "cusolver.getrs"
# Both sides of each change of method, with batches that end in a part of a block.
METHODS = [
    ("float32", 2, 300, BY_THREAD),
    ("float32", 8, 70, BY_THREAD),
    ("float64", 8, 70, BY_THREAD),
    ("complex128", 5, 70, BY_THREAD),
    ("complex128", 6, 11, BY_ROWS),
    ("float32", 9, 19, BY_ROWS),
    ("float32", 12, 19, BY_ROWS),
    ("float64", 16, 11, BY_ROWS),
    ("float32", 23, 7, BY_ROWS),
    ("float32", 32, 7, BY_ROWS),
    ("complex128", 32, 7, BY_ROWS),
    ("complex64", 33, 7, BY_ROWS),
    ("float64", 64, 7, BY_ROWS),
    ("complex128", 33, 7, BATCHED),
    ("float32", 65, 7, BATCHED),
]


def random_matrices(dtype, *shape):
    """Dense and well conditioned, with the rows of each in an order of its own."""
    generator = np.random.default_rng(0)
    real, imag = generator.normal(size=(2, *shape))
    q = np.linalg.qr(real + 1j * imag if np.dtype(dtype).kind == "c" else real).Q
    return (q * generator.uniform(1, 2, shape[-1])).astype(dtype)


@pytest.mark.parametrize(("dtype", "order", "count", "kernel"), METHODS)
def test_each_method_inverts_and_spoils_only_the_bad_matrices(gpu, dtype, order, count, kernel):
    values = random_matrices(dtype, count, order, order)
    values[1, :, -1] = 0
    values[3, -1, -1], values[4, -1, 0] = np.inf, np.nan
    x = xp.asarray(values)
    with xp.profile() as seen:
        result = xp.linalg.inv(x, check=False)
    assert seen.syncs == 0
    assert seen.launches == [kernel] or (kernel == BATCHED and kernel in seen.launches)
    assert_same(result, inverses(values)[0], ulp=16 + 2 * order, normwise=True)
    with pytest.raises(xp.linalg.LinAlgError, match=r"index \(1,\)$"):
        xp.linalg.inv(x)
    assert xp.asnumpy(xp.linalg.inv(x, check=False)).tobytes() == xp.asnumpy(result).tobytes()


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_one_large_matrix_goes_to_cusolver_without_a_wait(gpu, dtype):
    values = random_matrices(dtype, 70, 70)
    x = placed(values, gpu, "reversed")
    with xp.profile() as seen:
        result = xp.linalg.inv(x, check=False)
    assert (SINGLE in seen.launches, seen.syncs) == (True, 0)
    assert_same(result, np.linalg.inv(values), ulp=160, normwise=True)
    assert_same(x, values)
    x[:, 5] = 0
    with pytest.raises(xp.linalg.LinAlgError):
        xp.linalg.inv(x)


def test_a_few_large_matrices_go_to_cusolver_in_turn(gpu):
    values = np.stack([2 * np.eye(370), np.zeros((370, 370))])
    x = xp.asarray(values)
    with xp.profile() as seen, pytest.raises(xp.linalg.LinAlgError, match=r"index \(1,\)$"):
        xp.linalg.inv(x)
    assert SINGLE in seen.launches
    assert_same(xp.linalg.inv(x, check=False)[0], np.eye(370) / 2, ulp=1)


@pytest.mark.parametrize(("dtype", "order"), [("float32", 2), ("complex64", 7), ("float64", 13)])
def test_a_repeated_row_is_always_singular(gpu, dtype, order):
    values = Samples(np.dtype(dtype)).signed(20, order, order)
    values[:, -1] = values[:, 0]
    with pytest.raises(xp.linalg.LinAlgError, match="and 19 more"):
        xp.linalg.inv(xp.asarray(values))


@pytest.mark.parametrize("order", [2, 13])
def test_the_largest_entry_is_the_pivot(gpu, order):
    values = np.eye(order)
    values[0, 0], values[0, -1], values[-1, 0] = 1e-20, 1, 1
    assert_same(xp.linalg.inv(xp.asarray(values)), np.linalg.inv(values), ulp=4, normwise=True)


@pytest.mark.parametrize(("dtype", "order"), [("float32", 16), ("float64", 16), ("float64", 64)])
def test_equal_candidates_give_one_pivot(gpu, dtype, order):
    """Every entry of a Hadamard matrix has the same weight, and its elimination is exact."""
    values = reduce(np.kron, [np.array([[1, 1], [1, -1]], dtype)] * (order.bit_length() - 1))
    assert_same(xp.linalg.inv(xp.asarray(values)) + 0.0, values.T / order)


@pytest.mark.parametrize("order", [13, 64])
def test_the_last_bits_of_a_float64_decide_the_pivot(gpu, order):
    """With the smallest subnormal numbers, only the lower half of the bits tells one from zero."""
    values = np.eye(order)[::-1].copy()
    values[-1, 0] = 5e-324
    xp.linalg.inv(xp.asarray(values))  # A zero pivot would raise.
    values[-1, 0] = 0
    with pytest.raises(xp.linalg.LinAlgError):
        xp.linalg.inv(xp.asarray(values))
