"""Results that are more accurate than NumPy's: long sums, quantiles at the extremes, `uniform`."""

import math

import numpy as np
import pytest

import aclnn_array as xp
from tests.extensions.placement import on_cpu_and_a2, place

__all__ = ["place"]

INF = math.inf
SUMS = {
    "sum": lambda ns, x, axis: ns.sum(x, axis),
    "mean": lambda ns, x, axis: ns.mean(x, axis, keepdims=True),
    "var": lambda ns, x, axis: ns.var(x, axis),
    "std": lambda ns, x, axis: ns.std(x, axis, ddof=1),
    "nansum": lambda ns, x, axis: ns.nansum(x, axis),
    "nanmean": lambda ns, x, axis: ns.nanmean(x, axis),
    "nanstd": lambda ns, x, axis: ns.nanstd(x, axis),
    "average": lambda ns, x, axis: ns.average(x, axis, x),
    "norm": lambda ns, x, axis: ns.linalg.vector_norm(x, axis=axis),
}
# A shape, a view of it, and axes. NumPy adds each of these one term after another.
LAYOUTS = {
    "columns": ((2**16, 2), lambda x: x, 0),
    "prime length": ((65521, 3), lambda x: x[::-1], 0),
    "transposed": ((40001, 2), lambda x: x.T, -1),
    "middle": ((2, 30011, 2), lambda x: x, 1),
    "outer and inner": ((30011, 2, 2), lambda x: x, (0, 2)),
    "two outer": ((250, 251, 2), lambda x: x, (0, 1)),
}


def drifting(shape, dtype="f4"):
    """Nearly equal terms, whose rounding errors do not cancel."""
    return np.random.default_rng(0).choice(np.array([300.1, 100.7], dtype), shape, p=[0.9, 0.1])


def assert_accurate(result, exact, rtol=2e-6):
    np.testing.assert_allclose(xp.asnumpy(result), exact, rtol)
    assert result.shape == exact.shape


@on_cpu_and_a2
@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_sums_are_accurate_along_every_axis(place, layout):
    shape, view, axis = LAYOUTS[layout]
    values = drifting(shape)
    x = view(xp.asarray(values, device=place))
    for function in SUMS.values():
        with xp.options(fallback="error"):
            result = function(xp, x, axis)
        assert result.dtype == xp.float32
        assert_accurate(result, function(np, view(values).astype("f8"), axis))


@on_cpu_and_a2
def test_a_long_mean_is_accurate_when_compiled_and_in_every_precision(place):
    compiled = xp.compile(lambda x: xp.mean(x, axis=0), strict=True)
    for dtype, rtol in (("f4", 2e-6), ("c8", 2e-6), ("f8", 1e-14), ("f2", 0)):
        x = xp.full((2**17, 2), 300.1, dtype=dtype, device=place)
        for result in (xp.mean(x, axis=0), compiled(x), compiled(x)):
            assert_accurate(result, np.full(2, 300.1, dtype), rtol)


@on_cpu_and_a2
@pytest.mark.parametrize(("shape", "axis"), [((2**17,), 0), ((70001, 2), 0), ((2, 40000, 2), 1)])
def test_long_running_sums_and_dot_products_are_accurate(place, shape, axis):
    values = drifting(shape)
    x, wide = xp.asarray(values, device=place), values.astype("f8")
    with xp.options(fallback="error"):
        assert_accurate(xp.cumsum(x, axis), np.cumsum(wide, axis), 4e-6)
    backwards = np.flip(wide)
    assert_accurate(
        xp.vecdot(xp.flip(x), x, axis=axis - x.ndim), np.vecdot(backwards, wide, axis=axis), 1e-5
    )


@on_cpu_and_a2
def test_sums_in_blocks_count_every_term_once(place):
    rng = np.random.default_rng(1)
    for length in (129, 1025, 2063, 4096, 16411):
        values = rng.integers(-99, 99, (3, length, 2 if length > 2000 else 100)).astype("f4")
        x = xp.asarray(values, device=place)
        for axis in (1, (0, 1), (1, 2), None):
            assert_accurate(xp.sum(x[::-1, :, ::-1], axis), values[::-1, :, ::-1].sum(axis), 0)
        assert_accurate(xp.cumsum(x, 1), values.cumsum(1), 0)


def test_a_short_or_contiguous_sum_is_one_launch(place):
    for x, axis in (
        (xp.ones((1000, 3), "f4", device=place), 0),
        (xp.ones((2, 9999), "f4", device=place), 1),
    ):
        xp.sum(x, axis)
        with xp.profile() as seen:
            xp.sum(x, axis)
        assert len(seen.kernels) == 1


@on_cpu_and_a2
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_quantiles_hold_at_infinities_and_near_overflow(place, dtype):
    big = 2.0 ** (np.finfo(dtype).maxexp - 1)
    for values, levels, expected in [
        ([3, 8, INF], [0, 25, 50, 75, 100], [3, 5.5, 8, INF, INF]),
        ([-INF, -INF, 1, INF, INF], [0, 10, 30, 50, 70, 100], [-INF, -INF, -INF, 1, INF, INF]),
        ([-INF, INF], [0, 50, 100], [-INF, math.nan, INF]),
        ([-big, big], [0, 25, 50, 100], [-big, -big / 2, 0, big]),
        ([big, 1.5 * big], [50], [1.25 * big]),
        ([*range(8), *[INF] * 93], [7, 50], [7, INF]),
    ]:
        x = xp.asarray(values, dtype, device=place)
        padded = xp.asarray([math.nan, *values], dtype, device=place)
        middle = expected[levels.index(50)]
        for result in (xp.percentile(x, levels), xp.nanpercentile(padded, levels)):
            np.testing.assert_array_equal(xp.asnumpy(result), expected)
        for result in (xp.median(x), xp.nanmedian(padded), xp.quantile(x, 0.5, method="midpoint")):
            np.testing.assert_array_equal(xp.asnumpy(result), middle)


@on_cpu_and_a2
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform_stays_between_its_ends(place, dtype):
    rng, point = xp.random.default_rng(0, device=place, on_device=True), np.array(0.9, dtype)
    above, big = np.nextafter(point, 1), float(np.finfo(dtype).max)
    with xp.options(default_float=dtype):
        for low, high in (
            (0.9, 0.9),
            (xp.asarray(point, device=place), 0.9),
            (float(above), float(point)),
            (np.full(500, point), above),
            (big, big),
            (-big, big),
        ):
            drawn = xp.asnumpy(rng.uniform(low, high, 500))
            ends = [xp.asnumpy(end).astype(dtype) for end in (low, high)]
            assert drawn.dtype == dtype
            assert ((np.minimum(*ends) <= drawn) & (drawn <= np.maximum(*ends))).all()
