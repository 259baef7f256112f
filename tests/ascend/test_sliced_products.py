"""float64, complex128 and integer products on the matrix unit, against exact arithmetic."""

import gc
import warnings
from functools import partial

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import router
from aclnn_array._ops import sliced_products
from aclnn_array._ops.slice_counts import Survey, depth_of
from aclnn_array._records.samples import Samples
from aclnn_array.backend import ops
from aclnn_array_ascend._routes import slices
from tests.support import INTEGERS, assert_same, placed, simulator_of
from tools.large_linalg import launches_of, product_error

EPS = 2.0**-52
M, K = 10, 96
GRADES = np.logspace(-10, 10, K)


def pair(draw):
    return lambda r: (draw(r, (M, K)), draw(r, (K, M)))


def normal(r, shape):
    return r.standard_normal(shape)


def scaled(left, right):
    return lambda r: (normal(r, (M, K)) * left, normal(r, (K, M)) * right)


def cancelling(r):
    a, b = normal(r, (M, K // 2)), normal(r, (K // 2, M))
    return np.hstack([a, a]), np.vstack([b, b * -(1 + 1e-13)])


def apart(r):
    """Each sum has one term, of two elements that are the smallest in their lines."""
    a, b = np.zeros((M, K)), np.zeros((K, M))
    a[:, 0], b[1] = 1, 1
    a[:, 2], b[2] = normal(r, (2, M)) * 1e-7
    return a, b


FITTING = {
    "normal": pair(normal),
    "positive": pair(lambda r, shape: r.random(shape)),
    "cauchy": pair(lambda r, shape: r.standard_cauchy(shape)),
    "log-normal": pair(lambda r, shape: normal(r, shape) * r.lognormal(0, 4, shape)),
    "sparse": pair(lambda r, shape: normal(r, shape) * (r.random(shape) < 0.1)),
    "triangular": scaled(np.tri(M, K), np.tri(K, M)),
    "zero lines": scaled(np.arange(M)[:, None] % 2, np.arange(M) % 3),
    "scaled lines": scaled(np.logspace(-150, 150, M)[:, None], np.logspace(-150, 150, M)),
    "graded": scaled(GRADES, 1 / GRADES[:, None]),
    "cancelling": cancelling,
    "apart": apart,
    "subnormal": scaled(1e-310, 1e300),
    "underflowing": scaled(1e-160, 1e-155),
    "nearly overflowing": scaled(4e307, 0.01),
}
UNFIT = {"steeply graded": scaled(GRADES**3, GRADES[:, None] ** -3)}


@pytest.fixture
def sliced(limits):
    limits(**{"float64 products in slices": 0, "integer products in slices": 0})
    with xp.options(fallback="error"):
        yield


def multiplied(a, b, function=xp.matmul):
    operands = xp.asarray(a), xp.asarray(b)
    with xp.profile() as seen:
        product = function(*operands)
    return xp.asnumpy(product), seen


@pytest.mark.parametrize("data", FITTING)
def test_every_element_is_within_two_epsilons(sliced, data):
    a, b = FITTING[data](np.random.default_rng(0))
    product, seen = multiplied(a, b)
    assert "aclnnQuantMatmulV3" in seen.launches
    assert (seen.syncs, {kernel.unit for kernel in seen.kernels}) == (1, {"AI Core"})
    assert product_error(product, a, b) <= 2


def test_normal_data_takes_36_products(own):
    a, b = np.random.default_rng(0).standard_normal((2, 256, 256))
    product, seen = multiplied(a, b)
    assert seen.launches.count("aclnnQuantMatmulV3") == 8  # Of 1 to 8 slices each.
    assert {kernel.unit for kernel in seen.kernels} == {"AI Core"}
    assert product_error(product[::50, ::50], a[::50], b[:, ::50]) <= 2
    assert xp.route("matmul", "complex128", shape=(8192, 8192)).unit == "AI Core"


def test_products_that_need_no_rounding_or_one_match_numpy_to_the_bit(sliced):
    a, whole = FITTING["cauchy"](np.random.default_rng(0))[0], np.arange(K * M).reshape(K, M) - 99.0
    for left, right in [(a, np.eye(K)), (a, 3 * np.eye(K)), (whole.T, whole)]:
        assert_same(xp.asarray(left) @ xp.asarray(right), left @ right)
    huge = xp.full((M, M), 1e200)
    assert_same(huge @ -huge, np.full((M, M), -np.inf))


def test_a_few_small_terms_among_millions_of_zeros_are_not_overlooked():
    """The count of zeros has been rounded up to the length, so the depths seem to add up to 0."""
    length = 2**26
    values = xp.broadcast_to(xp.zeros((), device="cpu"), (1, length, 1))
    largest, smallest = 100, 0
    lines = xp.asarray(
        [largest, -smallest, largest + smallest, length - 2], xp.float32, device="cpu"
    )
    survey = Survey(values, xp.reshape(lines, (4, 1, 1, 1)))
    assert depth_of(survey, survey) >= 2 * 50


def unfit_operands():
    yield UNFIT["steeply graded"](np.random.default_rng(0))
    a, b = FITTING["normal"](np.random.default_rng(0))
    a[1, 2], a[3, 4], b[4, 0] = np.nan, np.inf, 0
    yield a, b


def assert_like_blas(product, a, b):
    expected = a @ b
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(product[~finite], expected[~finite])
    assert (abs(product - expected) <= 8 * EPS * (abs(a) @ abs(b)))[finite].all()


def test_what_does_not_fit_takes_another_route(sliced):
    for a, b in unfit_operands():
        product, seen = multiplied(a, b)
        assert "aclnnQuantMatmulV3" not in seen.launches
        assert seen.launches[-1] == "redo_product"
        assert_like_blas(product, a, b)
        with (
            xp.options(fallback="warn"),
            xp.profile() as seen,
            warnings.catch_warnings(action="ignore"),
        ):
            assert_like_blas(multiplied(a, b)[0], a, b)
        assert seen.host_fallbacks == ["matmul"]


def test_compiled_code_never_waits_and_is_right_for_any_data(sliced):
    compiled = xp.compile(lambda a, b: a @ b, strict=True)
    a, b = FITTING["sparse"](np.random.default_rng(0))
    runs = simulator_of(xp.asarray(a).device).kernel_runs
    assert product_error(multiplied(a, b, compiled)[0], a, b) <= 2
    assert (runs[-1].name, runs[-1].stored) == ("redo_product", 0)
    for a, b in unfit_operands():
        product, seen = multiplied(a, b, compiled)
        assert (seen.syncs, seen.bytes_to_host) == (0, 0)
        assert_like_blas(product, a, b)


def test_a_large_product_is_summed_in_blocks_of_rows(sliced, monkeypatch):
    """The partial sums of the whole would take 16 GiB."""
    device = xp.zeros(1).device
    with xp.options(checks="deferred"):
        launches = launches_of(ops.MATMUL, device, "float64", *[(8192, 8192)] * 2)
    assert launches.count("redo_product") == 32
    a, b = UNFIT["steeply graded"](np.random.default_rng(0))
    monkeypatch.setattr(slices, "_MOST_SCRATCH_BYTES", 6 * b.nbytes // 256)
    router.forget_choices(device)
    product, seen = multiplied(a, b)
    assert seen.launches.count("redo_product") == 2
    assert_like_blas(product, a, b)


@pytest.mark.parametrize(
    ("dtype", "left", "right", "how"),
    [
        ("float64", (2, 1, 2, 20, 19), (3, 2, 19, 21), "strided"),
        ("complex128", (3, 2, 1, 20), (20, 21), "reversed"),
        ("complex128", (2, 17, 18), (2, 18, 19), "dense"),
        ("float64", (5, 8200), (8200, 5), "shifted"),
    ],
)
def test_batches_views_and_long_sums(own, dtype, left, right, how):
    a, b = Samples(np.dtype(dtype)).signed(*left), Samples(np.dtype(dtype)).signed(*right, seed=1)
    product = sliced_products.accurate_sliced_matmul(placed(a, own, how), placed(b.mT, own).mT)
    wide = np.result_type(dtype, np.longdouble)
    assert product._layout.dense
    assert_same(product, (a.astype(wide) @ b.astype(wide)).astype(dtype), ulp=2, normwise=True)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_wrap_and_never_wait(a2, dtype):
    samples = Samples(dtype)
    a, b = samples.signed(130, 131), samples.signed(131, 130, seed=1)
    a[0], b[:, 0] = np.resize(samples.special(), 131), np.iinfo(dtype).min
    product, seen = multiplied(a, b)
    np.testing.assert_array_equal(product, a @ b, strict=True)
    assert seen.launches.count("aclnnQuantMatmulV3") == dtype.itemsize
    assert (seen.syncs, {kernel.unit for kernel in seen.kernels}) == (0, {"AI Core"})


def test_axes_beyond_the_operators_limits(a2):
    long = np.full((140_000, 2), -128, np.int8)
    assert_same(ops.SLICED_MATMUL(xp.asarray(long).T, xp.asarray(long), 1), long.T @ long)
    tall = Samples(xp.int16).signed(70_000, 2)
    assert_same(ops.SLICED_MATMUL(xp.asarray(tall), xp.asarray(tall[:2]), 2), tall @ tall[:2])


def test_blocks_bound_the_memory(new_card, unchecked, monkeypatch):
    values = Samples(xp.int64).signed(200, 200)
    x = xp.asarray(values, device=new_card())
    monkeypatch.setattr(sliced_products, "_BLOCK_BYTES", values.nbytes)
    assert_same(x @ x, values @ values)
    assert xp.memory_info(x.device).peak < 4 * values.nbytes


def test_a_full_card_leaves_the_operands_as_they_were(new_card, unchecked, monkeypatch):
    # The pool collects garbage before it gives up, which takes seconds late in a long run.
    monkeypatch.setattr(gc, "collect", partial(gc.collect, 1))
    values = Samples(xp.int64).signed(600, 600)
    x = xp.asarray(values, device=new_card(memory=12 << 20))
    with pytest.raises(xp.OutOfMemoryError):
        x @ x
    assert_same(x, values)


def test_a_cann_that_has_retired_the_older_quantised_product_uses_the_newer(new_card):
    values = Samples(xp.int8).signed(130, 130)
    with (
        xp.use_device(new_card(missing={"QuantMatmulV3"})),
        warnings.catch_warnings(action="error"),
    ):
        product, seen = multiplied(values, values)
    np.testing.assert_array_equal(product, values @ values, strict=True)
    assert "aclnnQuantMatmulV5" in seen.launches


def test_without_the_quantised_product_there_is_a_next_route(new_card, unchecked):
    values = Samples(xp.int32).signed(130, 130)
    x = xp.asarray(values, device=new_card(missing={"QuantMatmulV3", "QuantMatmulV5"}))
    with xp.options(fallback="error"), pytest.warns(xp.DeviceWarning, match="missing"):
        assert_same(x @ x, values @ values)
