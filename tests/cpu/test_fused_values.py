"""What generated code computes, against NumPy."""

import math
import tracemalloc
from itertools import product

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array.backend.fusion import why_unfused
from aclnn_array_numpy._codegen import jit, kernels, target, tiling
from tests.compile import random_programs
from tests.cpu.programs import ARM, CASES, assert_like_numpy, whole_numbers
from tests.fusion.fused_records import check_fused_records
from tests.support import DTYPES, assert_same

CPU = xp.Device("cpu")


def fused(function, *arguments):
    with xp.profile() as seen:
        results = xp.compile(function, strict=True)(*arguments)
    assert set(seen.launches) == {"fused kernel"}
    return results


# One of each kind, since every operation is a kernel to compile. Random programs take them all.
@pytest.mark.parametrize(
    "dtype", [xp.bool, xp.int8, xp.uint64, xp.bfloat16, xp.float32, xp.complex128], ids=str
)
def test_each_operation_that_fuses_meets_its_record(dtype):
    host = target.target_for(jit.host())
    check_fused_records(CPU, dtype, lambda call: not why_unfused(host, call))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_random_programs_in_each_dtype(dtype):
    with xp.profile() as seen:
        for seed in range(3):
            random_programs.check_dtype(100 * seed + DTYPES.index(dtype), dtype, length=8)
    assert "fused kernel" in seen.launches


LARGER = ((18, 20), (40, 33), (3, 17, 20), (130,), (1500,), (35, 3), (17, 4, 4), (32, 32))


@pytest.mark.parametrize("seed", range(1000, 1012))
def test_random_programs_in_many_tasks(seed, many_tasks, monkeypatch):
    monkeypatch.setattr(random_programs, "_SHAPES", LARGER)
    random_programs.check_program(seed, length=4 + seed % 16)


@pytest.mark.parametrize(("function", "shapes"), CASES)
def test_each_way_of_walking_memory(processor, many_tasks, function, shapes):
    dtypes = ["float32", "float64", "int16"]
    dtype = dtypes[(len(processor.name) + math.prod(shapes[0])) % 3]
    assert_like_numpy(function, *(whole_numbers(*shape, dtype=dtype) for shape in shapes))


def test_code_for_arm_compiles(many_tasks, monkeypatch):
    arm, build, compiled = target.target_for(ARM), target.CpuTarget.build, []

    def build_both(self, kernel):
        passes, _ = kernels.passes_of(kernel.lowered(arm.rules), ARM)
        compiled.extend(jit.object_code(each.source, ARM) for each in passes)
        return build(self, kernel)

    monkeypatch.setattr(target.CpuTarget, "build", build_both)
    for function, shapes in CASES[1::2]:
        assert_like_numpy(function, *(whole_numbers(*shape) for shape in shapes))
    fused(lambda x: xp.astype(xp.sin(x) ** x, xp.float16), xp.ones(50))
    elf_machines = {int.from_bytes(code[18:20], "little") for code in compiled}
    assert elf_machines == {183}


@pytest.mark.parametrize("dtype", [x for x in DTYPES if x.kind in "iu"], ids=str)
def test_the_edges_of_integers(dtype):
    limits = np.iinfo(dtype)
    edges = [0, 1, 2, 7, limits.bits - 1, limits.bits, 100, limits.max, limits.min, limits.min + 1]
    edges += [-1, -2, -7] * (dtype.kind == "i")
    x, y = np.array([*product(edges, repeat=2)], dtype).T.copy()

    def everything(xp, x, y):
        by_constants = [z for n in (0, 7, edges[-3]) for z in (x // n, x % n, x >> n)]
        return x // y, x % y, x << y, x >> y, abs(x), -x, x * y, *by_constants

    assert_like_numpy(everything, x, y)


@pytest.mark.parametrize("processor", ["SSE4"], indirect=True)
def test_the_processors_own_division_never_traps(processor):
    test_the_edges_of_integers(xp.int64)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_that_an_integer_cannot_hold_convert_as_in_numpy(dtype):
    sizes = [0.9, 1.5, 200, 300, 7e4, 2**31, 3e9, 5e9, 2**63, 1e19, 1e30, np.inf, np.nan]
    x = np.array([sign * size for size in sizes for sign in (1, -1)] * 16).astype(dtype)
    integers = [x for x in DTYPES if x.kind in "iu"]
    assert_like_numpy(lambda xp, x: [xp.astype(x, each) for each in integers], x)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_each_step_is_rounded_as_in_eager_code(dtype):
    def formula(a, b, c, wide):
        return a * b + c, (a / b) ** 2 - xp.sqrt(abs(c)), a * 1e-20 * 1e-20, xp.astype(wide, dtype)

    draw = np.random.default_rng(0)
    operands = [xp.asarray(draw.normal(size=1001), dtype=dtype) for _ in range(3)]
    # Rounding these to float32 first would make them ties.
    operands.append(xp.asarray([1 + 2.0**-bits + 2.0**-40 for bits in (8, 11)]))
    for ours, eager in zip(fused(formula, *operands), formula(*operands), strict=True):
        assert xp.asnumpy(ours).tobytes() == xp.asnumpy(eager).tobytes()


@pytest.mark.skipif(not jit.host().has("avx2"), reason="NumPy's choices depend on the processor")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tied_zeros_and_complex_products_are_as_in_eager_code(dtype):
    def formula(x, y, z):
        extremes = [f(*pair) for f in (xp.maximum, xp.minimum) for pair in ((x, y), (x, 0), (0, x))]
        return *extremes, xp.maximum(x, 1), z * z + z * (z + 1)

    x, y = np.array([*product([0.0, -0.0, 1, -1, np.inf, np.nan], repeat=2)] * 8, dtype).T.copy()
    z = np.random.default_rng(0).normal(size=(2, 256)).astype(dtype)
    operands = [*map(xp.asarray, (x, y, z[0] + 1j * z[1]))]
    for ours, eager in zip(fused(formula, *operands), formula(*operands), strict=True):
        assert xp.asnumpy(ours).tobytes() == xp.asnumpy(eager).tobytes()


@pytest.mark.parametrize(
    ("shape", "axis"), [((1 << 22,), 0), ((1 << 20, 3), 0), ((1 << 15, 70), 0), ((70, 1 << 15), 1)]
)
def test_the_error_of_a_sum_does_not_grow_with_its_length(shape, axis):
    x = np.full(shape, 0.1, np.float32)
    expected = x.sum(axis, np.float64).astype(np.float32)
    assert_same(fused(lambda x: xp.sum(x, axis=axis), xp.asarray(x)), expected, ulp=8)


def test_the_parts_of_a_sum_take_less_memory_than_its_operands(monkeypatch):
    monkeypatch.setattr(tiling, "_PARTIAL_TOTALS", 1 << 18)
    x = xp.ones((8192, 300), dtype=xp.float32)
    products = xp.compile(lambda x: xp.sum(x[:, :, None] * x[:, None], axis=0), strict=True)
    products(x)
    xp.empty_cache()
    tracemalloc.start()
    try:
        assert xp.all(products(x) == 8192)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["float32", "int8", "bool"])
def test_the_first_of_equal_extremes_is_found(dtype, many_tasks):
    low, high = {"float32": (-np.inf, np.nan), "int8": (-128, 127), "bool": (False, True)}[dtype]
    x = np.full((5, 300), low, dtype)
    x[1], x[2, 299], x[3, 70::33], x[4, [32, 31, 200]] = high, high, high, high

    def positions(xp, x):
        return xp.argmax(x, axis=1), xp.argmax(x[:, ::-1], axis=1), xp.argmin(x), xp.argmax(x[0])

    assert_like_numpy(positions, x)


@pytest.mark.parametrize("order", [2, 3, 8])
def test_inverses_and_their_singular_flags(order):
    x = np.random.default_rng(order).normal(size=(37, order, order)) + 9 * np.eye(order)[::-1]
    invert = xp.compile(lambda x: xp.linalg.inv(x), strict=True)
    assert_same(invert(xp.asarray(x)), np.linalg.inv(x), ulp=16, normwise=True)
    assert "not fused: linalg.inv" not in invert.explain(xp.asarray(x))
    x[36, 0] = x[36, 1]
    with pytest.raises(np.linalg.LinAlgError, match=r"batch index \(36,\)"):
        xp.asnumpy(invert(xp.asarray(x)))


def test_places_beyond_two_to_the_32(tmp_path):
    def mirror(x, y):
        y[...] = x[::-1] + xp.roll(x, 5)
        return xp.argmax(y)

    step, count = 1 << 26, 70
    x, y = (np.memmap(tmp_path / name, np.int8, "w+", shape=step * count)[::step] for name in "xy")
    x[:] = whole_numbers(count)  # The files are sparse.
    assert fused(mirror, xp.asarray(x), xp.asarray(y)) == np.argmax(x[::-1] + np.roll(x, 5))
    np.testing.assert_array_equal(y, x[::-1] + np.roll(x, 5))
    for name in "xy":
        (tmp_path / name).unlink()
