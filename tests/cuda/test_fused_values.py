"""What generated kernels compute, against NumPy."""

from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array.backend import layout_of, new_array
from aclnn_array_cupy._codegen import tiling
from tests.compile import random_programs
from tests.cuda.emulation import fake_cuda
from tests.fusion.fused_records import check_fused_records
from tests.support import DTYPES, assert_same


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_operation_that_fuses_meets_its_record(gpu, dtype):
    check_fused_records(gpu, dtype, gpu._backend._fuses)


@pytest.mark.parametrize("seed", range(16))
def test_random_programs(gpu, seed):
    random_programs.check_program(seed, length=4 + seed)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_random_programs_in_each_dtype(gpu, dtype):
    random_programs.check_dtype(DTYPES.index(dtype), dtype, length=6)


def use_larger_shapes(patch, card):
    """Loops, ragged tiles, tiles of rows and sums in parts then come with small arrays."""
    shapes = ((18, 20), (40, 33), (3, 17, 20), (130,), (1500,), (35, 3), (17, 4, 4), (32, 32))
    patch(random_programs, "_SHAPES", shapes)
    patch(tiling, "_CACHED_TERMS", 0)
    patch(tiling, "_TURNS_PER_PART", 1)
    patch(card, "multiprocessors", 1)


@pytest.mark.parametrize("seed", range(1000, 1016))
def test_random_programs_on_larger_arrays(gpu, seed, monkeypatch):
    use_larger_shapes(monkeypatch.setattr, gpu._backend)
    random_programs.check_program(seed, length=4 + seed % 16)


def whole_numbers(*shape, dtype="float32"):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def assert_like_numpy(function, *values):
    """On whole numbers, in results and in writes, with arrays that allow wide loads and without."""
    compiled = xp.compile(partial(function, xp), strict=True)
    for shift in (0, 1):
        theirs = [x.copy() for x in values]
        padded = [np.concatenate([x.ravel()[:shift], x.ravel()]) for x in values]
        ours = [xp.asarray(p)[shift:].reshape(x.shape) for p, x in zip(padded, values, strict=True)]
        pairs = zip([*compiled(*ours), *ours], [*function(np, *theirs), *theirs], strict=True)
        for result, expected in pairs:
            np.testing.assert_array_equal(xp.asnumpy(result), expected, strict=True)


@pytest.mark.parametrize("shape", [(70_001,), (3, 9000), (9000, 3), (700, 132), (20, 37, 95)])
def test_reductions_along_each_axis(gpu, shape):
    def totals(xp, x):
        axes = [None, *range(len(shape))]
        sums = [xp.sum(x * 2 + 1, axis=axis) - 1 for axis in axes]
        return *sums, *(xp.argmin(x[::-1], axis=axis) for axis in axes)

    assert_like_numpy(totals, whole_numbers(*shape))


@pytest.mark.parametrize("shape", [(263, 256), (262, 255)])
def test_stencils_and_transposes_in_tiles_of_rows(gpu, shape):
    def step(xp, u, w):
        v = u.copy()
        v[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] * u[1:-1, :-2]
        u[1:] -= u[:-1] * 2
        return v, w.T + u, xp.roll(w, (1, -2), (0, 1)) - w

    assert_like_numpy(step, whole_numbers(*shape), whole_numbers(*shape[::-1]))


def test_many_reshapes_of_transposes(gpu):
    def shuffle(xp, x):
        for rows in (6, 35, 10, 21, 15, 14) * 5:
            x = xp.reshape(x.T + 1, (rows, -1))
        return (x,)

    assert_like_numpy(shuffle, whole_numbers(30, 7))


def test_a_thread_reads_all_of_a_short_row_before_it_writes(gpu):
    def reverse(xp, x, y):
        x[...] = x[:, ::-1] + x.sum(axis=1, keepdims=True)
        y[...] = y @ y
        return ()

    assert_like_numpy(reverse, whole_numbers(50, 4), whole_numbers(50, 3, 3))


def test_parts_of_inverses(gpu):
    def parts(xp, x, y):
        inverses = xp.linalg.inv(x)
        y[:, 1:, 1:] = inverses
        return xp.reshape(xp.linalg.inv(x.mT), (-1,))[::7], xp.roll(inverses, 1, axis=2)

    # Permutations times powers of 2, whose inverses are exact.
    matrices = np.eye(3)[[[0, 1, 2], [2, 0, 1], [1, 0, 2]] * 7] * 2.0 ** whole_numbers(21, 1, 3)
    assert_like_numpy(parts, matrices.astype(np.float32), whole_numbers(21, 4, 4))


def test_small_systems_and_determinants_beyond_the_range_of_their_factors(gpu):
    rows = [[2.0**90, 2.0**90, 2.0**-90, 3 * 2.0**-90], [2.0**-90, 2.0**-90, 2.0**90, 2.0**90]]
    matrices = np.array([np.diag(row)[[1, 0, 2, 3]] for row in rows], np.float32)
    compiled = xp.compile(lambda a: (xp.linalg.det(a), xp.linalg.solve(a, a[..., :2])), strict=True)
    determinants, solutions = compiled(xp.asarray(matrices))
    assert_same(determinants, np.array([-3, -1], np.float32))
    assert_same(solutions, np.tile(np.eye(4, 2, dtype=np.float32), (2, 1, 1)))
    assert "and 0 operations not fused" in compiled.explain(xp.asarray(matrices))


@pytest.mark.parametrize("size", [2**31 - 300, 2**31 + 300, 2**32 + 300])
def test_the_last_blocks_of_a_huge_array(emulated, edit_source, monkeypatch, tmp_path, size):
    def mirror(x, y):
        y[...] = x[::-1] + xp.roll(x, 5)

    card, run_kernel = emulated._backend, fake_cuda.run_kernel
    first_block = size // (16 * 128) - 1  # A thread takes 16 elements.
    edit_source("Unsigned(blockIdx.x)", f"Unsigned(blockIdx.x + {first_block})")
    monkeypatch.setattr(
        fake_cuda,
        "run_kernel",
        lambda *launch: run_kernel(*launch[:2], launch[2] - first_block, *launch[3:]),
    )
    x, y = (np.memmap(tmp_path / name, np.int8, "w+", shape=size) for name in "xy")  # Sparse files.
    x[:2000], x[-2005:] = whole_numbers(2000), whole_numbers(2005)
    buffers = [card.cupy.cuda.UnownedMemory(z.ctypes.data, size, z, 0) for z in (x, y)]
    layout = layout_of(emulated, x.dtype, (size,))
    xp.compile(mirror, strict=True)(*(new_array(buffer, layout) for buffer in buffers))
    np.testing.assert_array_equal(y[-2000:], x[:2000][::-1] + x[-2005:-5])
    for name in "xy":
        (tmp_path / name).unlink()


def test_views_of_another_dtype_and_float_arguments(gpu):
    def rotate(z, turn, scale):
        w = z * turn
        w.real[::2] *= scale
        return w, xp.astype(z.imag, xp.float16) * scale

    z = whole_numbers(21) + 1j * whole_numbers(22)[1:]
    compiled = xp.compile(rotate, strict=True)
    for turn, scale in ((1j, 2.0), (2 - 1j, -0.5)):
        expected = z * turn
        expected.real[::2] *= scale
        w, halves = compiled(xp.asarray(z), turn, scale)
        assert_same(w, expected)
        assert_same(halves, z.imag.astype(np.float16) * scale)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_each_step_is_rounded_as_in_eager_code(gpu, dtype):
    def formula(a, b, c):
        return a * b + c, (a / b) ** 2 - abs(c) ** -1.5, a * 1e-20 * 1e-20

    draw = np.random.default_rng(0)
    operands = [xp.asarray(draw.normal(size=1001), dtype=dtype) for _ in range(3)]
    for fused, eager in zip(xp.compile(formula)(*operands), formula(*operands), strict=True):
        assert xp.asnumpy(fused).tobytes() == xp.asnumpy(eager).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_short_forms_of_pow_keep_its_special_cases(gpu, dtype):
    limits, exponents = np.finfo(dtype), (2, 3, 4, -1, 0.5, -0.5, 1.5, -1.5)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.3, 1, 4, 7, limits.max**0.68, limits.max]
    x = np.array([sign * size for size in (*sizes, np.inf, np.nan) for sign in (1, -1)], dtype)

    def powers(x):
        return [x**exponent for exponent in exponents]

    for function in (powers, xp.compile(powers)):
        for result, exponent in zip(function(xp.asarray(x)), exponents, strict=True):
            # With a single exponent, NumPy takes a square root where the standard asks for `pow`.
            expected = np.power(x.astype(np.longdouble), np.full(x.shape, exponent)).astype(dtype)
            assert_same(result, expected, ulp=4)
            numbers = ~np.isnan(expected)
            assert np.array_equal(*(np.signbit(y[numbers]) for y in (xp.asnumpy(result), expected)))
