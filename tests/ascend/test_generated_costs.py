"""What generated kernels launch, move and compute, as the simulator counts it."""

from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from tests import support
from tests.ascend.generated import fused_launches
from tests.cuda.targets import covariance_update, covariances, haversine, heat_step

RANDOM = np.random.default_rng(0)


def units_of(function, *operands):
    """Of its second call, and the result."""
    function(*operands)
    with xp.profile() as profile:
        result = function(*operands)
    assert not profile.host_fallbacks
    return [kernel.unit for kernel in profile.kernels], result


def test_haversine_is_one_kernel_that_moves_each_array_once(own):
    values = RANDOM.uniform(-1, 1, (4, 5000)).astype("float32")
    compiled, operands = xp.compile(partial(haversine, xp)), [*map(xp.asarray, values)]
    units, result = units_of(compiled, *operands)
    (run,) = fused_launches(own, lambda: compiled(*operands))
    assert (units, run.loaded, run.stored) == (["AI Core"], values.nbytes, values[0].nbytes)
    assert "not fused or" not in compiled.explain(*operands)
    np.testing.assert_allclose(xp.asnumpy(result), haversine(np, *values.astype(float)), rtol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_heat_step_is_one_kernel_with_no_temporary(own, dtype):
    values = RANDOM.random((70, 131)).astype(dtype)
    compiled, u = xp.compile(partial(heat_step, xp)), xp.asarray(values)
    units, result = units_of(compiled, u)
    (run,) = fused_launches(own, lambda: compiled(u))
    # Each of the five shifted views is loaded once.
    assert (units, run.loaded, run.stored) == (["AI Core"], 5 * result.nbytes, result.nbytes)
    support.assert_same(result, heat_step(np, values))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_covariance_update_is_one_kernel(own, dtype):
    p, r = covariances(RANDOM.standard_normal((2, 100, 4, 4)).astype(dtype))
    compiled = xp.compile(partial(covariance_update, xp))
    units, result = units_of(compiled, xp.asarray(p), xp.asarray(r))
    assert units == ["AI Core"]
    support.assert_same(result, covariance_update(np, p, r), ulp=256, normwise=True)
    r[37] = -p[37]
    compiled(xp.asarray(p), xp.asarray(r))
    with pytest.raises(np.linalg.LinAlgError, match="37"):
        xp.synchronize()


def test_an_eager_inverse_of_many_small_matrices_is_one_kernel(own):
    values = covariances(RANDOM.standard_normal((2**14, 4, 4)).astype("float32"))
    units, result = units_of(partial(xp.linalg.inv, check=False), xp.asarray(values))
    assert units == ["AI Core"]
    support.assert_same(result, np.linalg.inv(values), ulp=16, normwise=True)


EAGER = {
    "add": (xp.add, np.add),
    "multiply": (xp.multiply, np.multiply),
    "divide": (xp.divide, np.divide),
    "sqrt": (lambda x, y: xp.sqrt(x), lambda x, y: np.sqrt(x)),
    "less": (xp.less, np.less),
    "sum": (lambda x, y: xp.sum(x), lambda x, y: np.sum(x)),
    "div": (partial(xp.div, rounding_mode="floor"), lambda x, y: np.floor(x / y)),
    "isposinf": (lambda x, y: xp.isposinf(x), lambda x, y: np.isposinf(x)),
    "array_equal": (partial(xp.array_equal, equal_nan=True), np.array_equal),
}


@pytest.mark.parametrize("name", EAGER)
def test_eager_float64_stays_on_the_ai_core(own, name):
    values = RANDOM.integers(1, 2**30, (2, 2**17)) / 1024  # So that any order of sums is exact.
    units, result = units_of(EAGER[name][0], *map(xp.asarray, values))
    assert units in (["AI Core"], ["AI Core"] * 2)
    support.assert_same(result, EAGER[name][1](*values))


@pytest.mark.parametrize(("function", "most"), [(xp.multiply, 160), (xp.add, 220)])
def test_the_vector_instructions_of_float64(own, function, most):
    """For each tile. The work that a core does once cancels out of the difference."""

    def instructions(tiles):
        x, y = xp.ones((2, lanes * tiles))
        function(x, y)
        (run,) = fused_launches(own, lambda: function(x, y))
        return run.instructions

    x = xp.ones(2**20)
    remark = xp.compile(lambda x, y: function(x, y)).explain(x, x + 0).partition("tiles of ")[2]
    lanes, cores = int(remark.split()[0].replace(",", "")), own._backend.own.cores
    moving = 5  # Four split the operands into words, and one joins the result's.
    assert 100 < (instructions(4 * cores) - instructions(2 * cores)) / (2 * cores) - moving <= most


def test_one_binary_serves_every_size(own):
    compiled = xp.compile(lambda x, y: x * y - 0.375)
    compiled(xp.ones(9, "float32"), xp.ones(9, "float32"))
    known = len(own._backend.own.functions)
    for size in (10, 64, 4097, 200_001):
        x, y = RANDOM.random((2, size), "float32")
        support.assert_same(compiled(xp.asarray(x), xp.asarray(y)), x * y - np.float32(0.375))
    assert len(own._backend.own.functions) == known


def test_eager_calls_keep_a_stock_route_that_is_as_good(own):
    def kernels(name, dtype, size):
        return list(xp.route(name, dtype, shape=(size,)).kernels)

    assert kernels("add", "float32", 2**20) == kernels("add", "float64", 2**15) == ["aclnnAdd"]
    assert kernels("add", "float64", 2**15 + 1) == kernels("sin", "float32", 2**20) == ["fused"]


@pytest.mark.parametrize("name", ["sim:a2", "sim:a2-8.1-unchecked", "sim:910", "sim:310p"])
def test_nothing_is_generated_where_our_kernels_are_off_or_cannot_run(name, monkeypatch):
    device = support.device_named(name, monkeypatch)
    if name != "sim:a2":
        monkeypatch.setattr(device._backend.own, "unwanted", None)
    x = xp.ones(8, "float32", device=device)
    compiled = xp.compile(lambda x: x * x + x)
    compiled(x)
    with xp.profile() as profile:
        compiled(x)
    assert profile.launches == ["aclnnMul", "aclnnAdd"]
    assert "fused" not in xp.route("sin", "float32", device=device, shape=(2**20,)).kernels
    assert device._backend.own.target is None
