"""Generated kernels against NumPy. `generated.py` runs far more."""

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core.call import describe
from aclnn_array.backend import new_array, ops
from aclnn_array.backend.fusion import Schedule, graph_of
from aclnn_array_ascend._abi import ffi
from aclnn_array_ascend._codegen.target import target_of
from aclnn_array_ascend._pool import sized
from tests import support
from tests.ascend.generated import always_fused, check_briefly, fused_launches
from tests.compile.random_programs import check_program
from tools.softfloat_cases import hard_floats


@pytest.fixture
def fused(own):
    with always_fused(own):
        yield own


def check(function, *values, layouts=None, ulp=0):
    """Compiled, in generated kernels alone. `function` takes the namespace first."""
    device, layouts = xp.empty(1).device, layouts or ["dense"] * len(values)
    operands = [support.placed(x, device, how) for x, how in zip(values, layouts, strict=True)]
    compiled = xp.compile(lambda *operands: function(xp, *operands), strict=True)
    results = compiled(*operands)
    for result, expected in zip(results, function(np, *values), strict=True):
        support.assert_same(result, expected, ulp=ulp, normwise=bool(ulp))
    for operand, expected in zip(operands, values, strict=True):
        support.assert_same(operand, expected)
    assert "0 operations not fused" in compiled.explain(*operands)


def whole_numbers(dtype, *shape):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(own, seed):
    check_program(seed)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("div", "float32"), ("floor_divide", "int32"), ("remainder", "int64")],
        *[("sin", "float32"), ("sqrt", "float32"), ("exp", "float64"), ("multiply", "complex128")],
        *[("less_equal", "float32"), ("equal", "float32"), ("less", "int32"), ("less", "uint32")],
        *[("add", "bfloat16"), ("round", "float16"), ("multiply", "int8"), ("subtract", "uint16")],
        *[("bitwise_right_shift", "int32"), ("logical_xor", "bool"), ("argmax", "float32")],
        *[("linalg.det", "float32"), ("linalg.solve", "float32"), ("linalg.trace", "float64")],
    ],
)
def test_a_sample_of_the_records(fused, name, dtype):
    dtype = xp.empty(0, getattr(xp, dtype)).dtype
    assert fused_launches(fused, lambda: check_briefly(name, dtype, fused))


def test_float64_arithmetic_is_exact_to_the_bit(own):
    random = np.random.default_rng(0)
    check(
        lambda xp, x, y: (x + y, x - y, x * y, x / y, xp.sqrt(x), x <= y, xp.floor(x)),
        *(hard_floats(random, 20_000) for _ in range(2)),
    )


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "complex128"])
def test_views_of_every_kind_are_read_and_written(own, dtype):
    def program(xp, x, y, out):
        out[::-1, ::2] = xp.where(x[:, :1] == y[3], x[::-1, ::-1], y.T[::3, :45])
        return (x.T + y[0, 0],)

    check(program, *(whole_numbers(dtype, *shape) for shape in [(15, 45), (45, 45), (15, 90)]))


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((300, 70), 0), ((300, 70), 1), ((700, 900), None), ((40_000, 9), 0), ((9, 20, 11), (0, 2))],
)
def test_reductions_along_any_axes(own, shape, axis):
    def program(xp, x):
        return xp.sum(x[..., 1:], axis=axis) * 2, xp.min(x[..., 1:], axis=axis)

    check(program, whole_numbers("float32", *shape))


def test_a_long_sum_keeps_its_accuracy(own):
    check(lambda xp, x: (xp.sum(x),), np.full(3_000_001, 0.1, "float32"), ulp=8)


def test_indices_and_joins(own):
    def program(xp, x):
        ramp = xp.arange(x.size, dtype="int32").reshape(x.shape)
        return (xp.concat([xp.roll(x, 3, axis=1), ramp]),)

    check(program, whole_numbers("int32", 20, 50))


def test_a_kernel_with_several_positions(own):
    check(lambda xp, x: (xp.triu(x, 1) - xp.tril(x, -2),), whole_numbers("int32", 20, 50))


def test_an_inverse_of_order_8_pivots_and_flags(fused):
    values = np.random.default_rng(0).standard_normal((40, 8, 8), "float32")
    values += 9 * np.eye(8)[::-1]
    expected = np.linalg.inv(values)
    values[5, 3], expected[5] = values[5, 6], np.nan
    x = xp.asarray(values)
    (_,) = fused_launches(fused, lambda: xp.linalg.inv(x, check=False))
    support.assert_same(xp.linalg.inv(x, check=False), expected, ulp=16, normwise=True)
    with pytest.raises(np.linalg.LinAlgError, match="5"):
        xp.linalg.inv(x)
    # Each call of Ascend C expands in place, so the thousands here must share a few (K22).
    longest = max(fused._backend.own.functions, key=len)
    assert longest.count("\n") > 10_000
    assert longest.count(", n);") + longest.count(" * n);") < 512


def test_a_large_inverse_and_its_flag_are_planned_as_one_kernel(own):
    call = describe(ops.INV, own, [xp.empty((40, 8, 8), "float64")], ())
    assert len(Schedule(target_of(own), graph_of(call), may_decline=False).stages) == 1


def test_eager_calls_write_in_place_and_take_scalars(fused):
    values = np.random.default_rng(0).random(300)
    x = xp.asarray(values)
    for array in (x, values):
        array[::2] += 0.1
    support.assert_same(x, values)
    support.assert_same(x**2, values**2)
    support.assert_same(x**-1, values**-1)


def test_a_long_program_is_captured_and_takes_new_numbers(own):
    def program(u, rate):
        for _ in range(10):
            u[1:-1] += rate * (u[2:] - u[:-2])

    compiled, values = xp.compile(program), np.random.default_rng(0).random(500)
    u = xp.asarray(values)
    for rate in (0.1, 0.3, 0.7):
        program(values, rate)
        with xp.profile() as profile:
            compiled(u, rate)
        support.assert_same(u, values)
    assert profile.launches.count("aclmdlRIExecuteAsync") == 1
    assert {kernel.name for kernel in profile.kernels} >= {"fused"}


def test_a_write_is_seen_through_another_import_of_the_same_memory(own):
    def program(x, y):
        x += 1
        return y * 2

    x = xp.zeros(100, "float32")
    twin = new_array(sized(ffi.cast("void*", x._buffer), len(x._buffer)), x._layout)
    compiled = xp.compile(program)
    support.assert_same(compiled(x, xp.zeros(100, "float32")), np.zeros(100, "float32"))
    support.assert_same(compiled(x, twin), np.full(100, 4, "float32"))
