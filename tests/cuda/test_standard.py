"""What the records are too small or too tame to show."""

import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._records import records
from aclnn_array_cupy._routes import indexing, maths
from tests.support import assert_same, placed

SHAPES = [((20011,), 0), ((3, 4100), 1), ((3001, 3), 0), ((2, 150, 40), 1), ((700, 5), 1)]


def whole_numbers(shape, dtype="float32", limit=9):
    return np.random.default_rng(0).integers(-limit, limit + 1, shape).astype(dtype)


def grid_of(parts, dtype):
    values = np.empty((len(parts), len(parts)), dtype)
    values.real, values.imag = np.meshgrid(parts, parts)
    return values


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", [*(op.name for op in maths._ELEMENTARY), "sign"])
def test_complex_functions_over_the_whole_plane(gpu, name, dtype):
    limits = np.finfo(dtype)
    steep = np.log(limits.max) + 0.3
    sizes = [0, limits.tiny / 8, 1e-30, 1e-9, 1e-4, 0.3, 0.6, 0.8, 1 - limits.eps, 1, 1.1, 2, 15]
    sizes += [40, steep, 1e9, 1e30, limits.max, np.inf]
    values = grid_of([np.nan, *sizes, *(-float(size) for size in sizes)], dtype)
    reference = records()[name].reference
    expected = reference(values.astype(np.clongdouble)).astype(dtype)
    result = xp.asnumpy(getattr(xp, name)(xp.asarray(values)))
    # Beside an infinity, the sign of another one may be unspecified.
    special = ~np.isfinite(expected)
    for part in (np.real, np.imag):
        got, right = abs(part(result[special])), abs(part(expected[special]))
        np.testing.assert_allclose(got, right, 8 * limits.eps, limits.tiny)
    error, size = (abs(z[~special].astype(np.clongdouble)) for z in (result - expected, expected))
    wrong = ~(error <= 4 * limits.eps * size + limits.tiny)
    assert not wrong.any(), values[~special][wrong]


def test_subnormals_survive(gpu):
    values = np.array([3e-45, 0, -1e-40, 2e-41], np.float32)
    x, ones = xp.asarray(values), np.ones(4, np.float32)
    for result, expected in [
        (xp.sqrt(abs(x)), np.sqrt(abs(values))),
        (xp.sign(x), np.sign(values)),
        (xp.maximum(x, 0), np.maximum(values, 0)),
        (xp.max(x), values.max()),
        (xp.argmin(x), np.int64(2)),
        (xp.count_nonzero(x), np.int64(3)),
        (xp.cumulative_sum(x), np.cumsum(values)),
        (xp.sort(x), np.sort(values)),
        (xp.searchsorted(xp.sort(x), x), np.array([2, 1, 0, 3])),
        (xp.nonzero(x)[0], np.array([0, 2, 3])),
        (xp.concat([x, x]), np.tile(values, 2)),
        (x @ xp.asarray(ones), values @ ones),
    ]:
        assert_same(result, expected)


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_long_reductions(gpu, shape, axis):
    values = whole_numbers(shape)
    x = placed(values, gpu, "reversed")
    for name in ("max", "argmax", "argmin", "count_nonzero", "all"):
        assert_same(getattr(xp, name)(x, axis=axis), getattr(np, name)(values, axis=axis))
    far = values.astype(np.float64) + 4096
    assert_same(xp.mean(x + 4096, axis=axis), far.mean(axis).astype(np.float32), ulp=2)
    assert_same(xp.var(x + 4096, axis=axis), far.var(axis).astype(np.float32), ulp=8)


def test_the_first_of_many_nans_is_found(gpu):
    values = whole_numbers((90, 300))
    values[[80, 7, 7, 31], [2, 299, 250, 0]] = np.nan
    x = xp.asarray(values)
    assert (int(xp.argmax(x)), int(xp.argmin(x.T))) == (7 * 300 + 250, 31)
    z = np.array([[1, complex(np.nan, 0)], [complex(1, np.nan), 2]], np.complex64)
    assert_same(xp.max(xp.asarray(z).T), z[1, 0])


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
def test_long_scans(gpu, shape, axis):
    values = whole_numbers(shape)
    x, signs = placed(values, gpu, "strided"), np.where(values < 0, -1, 1).astype(np.float32)
    assert_same(xp.cumulative_sum(x, axis=axis), np.cumsum(values, axis))
    assert_same(xp.cumulative_prod(xp.asarray(signs), axis=axis), np.cumprod(signs, axis))


def test_a_16_bit_scan_is_rounded_once(gpu):
    expected = np.arange(1, 5001).astype(np.float16)
    assert_same(xp.cumulative_sum(xp.ones(5000, xp.float16)), expected)


@pytest.mark.parametrize("by_sorting", [False, True])
def test_the_last_value_of_a_repeated_index_wins(gpu, monkeypatch, by_sorting):
    if by_sorting:
        monkeypatch.setattr(indexing, "_SMALL_TABLE", 0)
        monkeypatch.setattr(indexing, "_PLACES_PER_PICK", 0)
    rows, values = whole_numbers(1500, "int64", 40), np.arange(3000.0).reshape(-1, 2)
    expected, x = np.zeros((50, 2)), xp.zeros((50, 2), xp.float64)
    expected[rows] = values
    x[xp.asarray(rows)] = xp.asarray(values)
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("function", "launches", "waits"),
    [
        (xp.sin, ["cuda.sin"], 0),
        (xp.mean, ["cuda.mean"], 0),
        (xp.std, ["cuda.std"] * 2, 0),
        (xp.sort, ["cuda.sort_keys", "cupy.sort"], 0),
        (xp.fft.fft, ["cupy.fft.fftn"], 0),
        (lambda x: x @ x, ["cublas.gemm"], 0),
        (lambda x: xp.take(x, [2, 0], axis=1), ["cuda.gather"], 0),
        (lambda x: xp.nonzero(x[0]), ["cuda.astype", "cupy.argwhere"], 1),
    ],
)
def test_launches_and_waits(gpu, function, launches, waits):
    x = xp.ones((4, 4), xp.float32)
    with xp.profile() as seen:
        function(x)
    assert (seen.launches, seen.syncs) == (launches, waits)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_real_transform_of_an_array_at_an_odd_offset(gpu, dtype):
    values = whole_numbers((2, 5, 5), dtype)
    x = xp.asarray(values)
    assert_same(xp.fft.rfftn(x[1]), np.fft.rfftn(values[1]), ulp=8, normwise=True)
    assert_same(xp.fft.rfft(x[0, 1]), np.fft.rfft(values[0, 1]), ulp=8, normwise=True)


def test_cupys_tf32_switch_does_not_lower_precision(emulated, monkeypatch):
    monkeypatch.setenv("CUPY_TF32", "1")
    seen, cupy = [], emulated._backend.cupy
    matmul, cupy.matmul = cupy.matmul, lambda a, b: seen.append(a.dtype) or matmul(a, b)
    values = whole_numbers((2, 3, 3))
    assert_same(xp.asarray(values) @ xp.asarray(values), values @ values)
    assert seen == [np.float64]


def test_eig_goes_to_the_host_if_cusolver_has_none(new_gpu, unchecked):
    def missing(a):
        raise RuntimeError("geev is not available")

    device = new_gpu()
    device._backend.cupy.linalg.eigvals = missing
    with pytest.warns(xp.DeviceWarning, match="geev"), xp.profile() as seen:
        assert_same(xp.linalg.eigvals(xp.asarray([[2.0]], device=device)), np.array([2 + 0j]))
    assert seen.host_fallbacks == ["linalg.eigvals"]


@pytest.mark.parametrize(
    ("left", "right"), [((), (2, 3)), ((1, 1), (3,)), ((3,), (2, 1)), ((2, 1), (3,)), ((2,), ())]
)
def test_solve_broadcasts(gpu, left, right):
    a = whole_numbers((*left, 4, 4), "float64") + 40 * np.eye(4)[::-1]
    b = whole_numbers((*right, 4, 2), "float64")
    result = xp.linalg.solve(xp.asarray(a), xp.asarray(b))
    assert_same(result, np.linalg.solve(a, b), ulp=16, normwise=True)


@pytest.mark.parametrize(
    "function",
    [
        *(xp.sort, xp.argsort, xp.var, xp.argmax, xp.fft.irfftn, xp.linalg.det, xp.linalg.svd),
        *(xp.linalg.cholesky, xp.linalg.eig, xp.unique_all, lambda x: xp.linalg.solve(x, x @ x)),
    ],
)
def test_first_use_checks_pass(new_gpu, function):
    x = xp.asarray([[4, 1], [1, 3]], xp.float32, device=new_gpu())
    with warnings.catch_warnings(action="error"), xp.profile() as seen:  # A failed check warns.
        function(x)
    assert seen.launches
    assert seen.host_fallbacks == []
