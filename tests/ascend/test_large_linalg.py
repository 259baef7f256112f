"""Large factorisations and Fourier transforms stay on the card, unless the host is faster."""

import math

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import scalars
from aclnn_array._ops import fourier_tables, panels
from aclnn_array.backend import ops
from aclnn_array_ascend._codegen import target
from aclnn_array_ascend._routes import blocked
from tests.support import assert_same, placed
from tools.large_linalg import conditioned, launches_of, matrix_unit_share, normal, scaled_residual

la = xp.linalg
INEXACT = ["float32", "float64", "complex64", "complex128"]


@pytest.fixture
def in_blocks(limits, monkeypatch):
    """With the narrowest panels whose products are sliced, since each column costs launches."""
    monkeypatch.setattr(blocked, "_WIDTHS", (9,))
    limits(**{"factorisations in blocks": 0})


@pytest.fixture
def in_slices(in_blocks, limits):
    limits(**{"float64 products in slices": 0})


@pytest.mark.parametrize("dtype", INEXACT)
def test_ill_conditioned_matrices_have_small_residuals(in_slices, dtype):
    a, definite = (conditioned(dtype, 19, definite=definite) for definite in (False, True))
    b = normal(dtype, 19, 2)
    with xp.options(fallback="error"), xp.profile() as seen:
        solution = la.solve(xp.asarray(a), xp.asarray(b))
        factor = la.cholesky(xp.asarray(definite))
    assert seen.syncs <= 2
    assert not {"aclnnLinalgQr", "aclnnSlogdet"} & set(seen.launches)
    assert ("aclnnQuantMatmulV3" in seen.launches) is (dtype in ("float64", "complex128"))
    factor = xp.asnumpy(factor)
    assert scaled_residual(a, xp.asnumpy(solution), b) < 30
    assert scaled_residual(factor, factor.conj().T, definite) < 30
    assert not np.triu(factor, 1).any()


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_bad_matrices_in_a_stack_spoil_only_themselves(in_blocks, dtype):
    stack = normal(dtype, 4, 12, 12)
    stack[1, :, 10], stack[2, 11, 0] = 0, np.inf
    x = placed(stack, xp.zeros(1).device, "strided")
    with xp.options(fallback="error"), xp.profile() as seen:
        inverse, (sign, log) = la.inv(x, check=False), la.slogdet(x)
    assert seen.syncs == 0
    inverse, sign, log = map(xp.asnumpy, (inverse, sign, log))
    assert np.isnan(inverse[1:3]).all()
    assert (sign[1], log[1]) == (0, -np.inf)
    assert np.isnan([sign[2], log[2]]).all()
    for i in (0, 3):
        assert scaled_residual(stack[i], inverse[i], np.eye(12)) < 30
        expected = np.linalg.slogdet(stack[i])
        np.testing.assert_allclose([sign[i], log[i]], expected, rtol=2000 * np.finfo(dtype).eps)


def test_badly_scaled_systems_keep_their_small_elements(in_slices):
    """Any fixed number of slices would lose the terms that matter here."""
    order, scales = 19, 10.0 ** np.random.default_rng(0).uniform(-40, 40, 19)
    matrix = 4 * np.eye(order) - np.eye(order, k=1) - np.eye(order, k=-1)
    with xp.options(fallback="error"), xp.profile() as seen:
        inverse = la.inv(xp.asarray(matrix * scales))
    assert "aclnnQuantMatmulV3" in seen.launches
    np.testing.assert_allclose(
        xp.asnumpy(inverse), np.linalg.inv(matrix) / scales[:, None], rtol=1e-13
    )


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("scales", [(1e25, 1e-25), (1e-35, 1e-35)])
def test_rows_of_any_size_keep_their_digits(in_blocks, dtype, scales):
    rows = np.resize(scales, (11, 1))
    a = ((normal(dtype, 11, 11) + 8 * np.eye(11)) * rows).astype(dtype)
    b = (normal(dtype, 11, 2) * rows).astype(dtype)
    assert_same(
        la.solve(xp.asarray(a), xp.asarray(b)), np.linalg.solve(a, b), ulp=16, normwise=True
    )
    for ours, numpys in zip(la.slogdet(xp.asarray(a)), np.linalg.slogdet(a), strict=True):
        assert_same(ours, numpys, ulp=16, normwise=True)


def test_an_elimination_that_overflows_gives_nan_and_not_zeros(in_blocks):
    a = np.eye(9, dtype="float32")
    a[-2:, -2:] = [[3e38, 3e38], [-3e38, 3e38]]
    assert np.isnan(xp.asnumpy(la.solve(xp.asarray(a), xp.ones(9, dtype=xp.float32)))).all()


def test_errors_name_the_matrix(in_blocks):
    stack = np.stack([np.eye(11, dtype="float32")] * 3)
    stack[2, 10, 10] = 0
    with pytest.raises(la.LinAlgError, match=r"Singular matrix at batch index \(2,\)"):
        la.solve(xp.asarray(stack), xp.ones(11, dtype=xp.float32))
    with pytest.raises(la.LinAlgError, match=r"not positive definite at batch index \(2,\)"):
        la.cholesky(xp.asarray(stack))


def test_systems_broadcast_and_determinants_have_their_signs(in_blocks):
    a, b = normal("float64", 2, 1, 9, 9), normal("float64", 3, 9, 2)
    assert_same(
        la.solve(xp.asarray(a), xp.asarray(b)), np.linalg.solve(a, b), ulp=512, normwise=True
    )
    shuffled = np.stack(
        [np.random.default_rng(n).permutation(np.eye(20, dtype="f")) for n in range(8)]
    )
    assert_same(la.det(xp.asarray(shuffled)), np.linalg.det(shuffled))


def replayed(function, values):
    """The profile of a compiled call, after one on other values. It must match the eager call."""
    x, compiled = placed(values, xp.zeros(1).device, "reversed"), xp.compile(function, strict=True)
    compiled(placed(values.mT * 2, x.device, "reversed"))
    with xp.profile() as seen:
        result = compiled(x)
    assert seen.syncs == 0
    assert_same(result, xp.asnumpy(function(x)))
    return seen


def test_a_compiled_factorisation_is_captured_and_never_waits(limits):
    """At the real width, a panel's steps reach into spare lines."""
    limits(**{"factorisations in blocks": 0})
    seen = replayed(lambda a: la.solve(a[1:, 1:], a[1:, :2]), normal("float32", 35, 35))
    assert seen.launches.count("aclmdlRIExecuteAsync") == 1
    assert len(seen.launches) < 10 < 300 < len(seen.kernels)


def test_the_generated_kernels_of_a_factorisation_are_captured_too(in_blocks, limits):
    """They make new arrays, write in place, and take scalars."""
    limits(**{"own kernels for the AI CPU": 0})
    seen = replayed(lambda a: la.inv(a, check=False), normal("float64", 11, 11))
    assert len(seen.launches) < 10
    assert "fused" in {kernel.name for kernel in seen.kernels}


def test_a_factorisation_of_too_many_launches_stays_one_step(in_blocks, monkeypatch):
    monkeypatch.setattr(target, "_MAX_UNROLLED", 50)
    seen = replayed(lambda a: la.inv(a), normal("float32", 9, 9))
    assert "aclmdlRIExecuteAsync" not in seen.launches


def test_launches_grow_no_faster_than_the_order(own, limits):
    limits(**{"factorisations in blocks": 0})
    counts = [len(launches_of(ops.INV, own, "float32", (n, n))) for n in (64, 96, 128)]
    first, second = np.diff(counts)
    assert 32 < second <= first < 20 * 32


def test_a_product_inside_a_factorisation_adds_few_launches_to_its_panel(own):
    """An inverse has two for each 32 columns, which take some 380 launches themselves."""
    with xp.options(checks="deferred"):
        launches = launches_of(ops.MATMUL, own, "float64", (500, 32), (32, 500))
    assert launches[-1] == "redo_product"
    assert len(launches) <= 55


def test_the_steps_of_the_widest_panel_take_few_shapes():
    """With a shape for each column, an order of 4,096 would not keep its plans between calls."""
    for width in (5, 32, 100, 128):
        steps = [panels.later_lines(line, width) for line in range(width - 1)]
        assert len({step.stop - step.start for step in steps}) <= 16
        assert all(width <= step.stop <= panels.with_spare_lines(width) for step in steps)


def test_nine_tenths_of_the_work_is_on_the_matrix_unit(own):
    assert matrix_unit_share(ops.BLOCKED_SOLVE, own, "float32", (1024, 1024), (1024, 1)) > 0.9
    assert matrix_unit_share(ops.BLOCKED_CHOLESKY, own, "float32", (1024, 1024)) > 0.9


def test_a_large_inverse_without_our_kernels_goes_to_the_host_if_it_may(a2):
    values = normal("float32", 129, 129)
    x = xp.asarray(values)

    def leaves(function):
        with xp.profile() as seen:
            assert scaled_residual(values, xp.asnumpy(function(x)), np.eye(129)) < 30
        assert bool(seen.host_fallbacks) is not (
            "aclnnInverse" in seen.launches or bool(seen.kernels)
        )
        return bool(seen.host_fallbacks)

    assert leaves(la.inv)
    assert not leaves(lambda x: la.inv(x, check=False))
    assert not leaves(xp.compile(lambda x: la.inv(x)))
    for dtype in ("float32", "int32", "float16"):
        assert "only up to" in xp.route("linalg.inv", dtype, shape=x.shape).reason
    assert xp.route("linalg.inv", "float32", shape=x.shape, check=False).kind == "composed"
    assert xp.route("linalg.inv", "float32", shape=(128, 128)).kind == "composed"
    with xp.options(fallback="error"):
        assert not leaves(la.inv)
        assert xp.route("linalg.inv", "float32", shape=x.shape).kind == "composed"


@pytest.mark.parametrize(
    "name", ["matmul", "linalg.inv", "linalg.solve", "linalg.det", "linalg.cholesky", "fft.fft"]
)
def test_a_host_route_says_that_our_kernels_would_avoid_it(a2, name):
    route = xp.route(name, "float64", shape=(129, 129))
    assert route.kind == "host"
    assert "off until `aclnn-array tune`" in route.reason


def test_a_tuned_limit_sends_work_to_the_host_only_if_it_may_go(limits):
    limits(**{"double-precision transforms": 16})
    x = xp.ones(16, dtype=xp.complex128)
    with xp.profile() as seen:
        xp.fft.fft(x)
    assert seen.host_fallbacks
    assert "faster up to 16 elements" in xp.route("fft.fft", x.dtype, shape=(16,)).reason
    assert xp.route("fft.fft", x.dtype, shape=(17,)).kind == "composed"
    with xp.options(fallback="error"):
        assert_same(xp.fft.fft(x), np.fft.fft(np.ones(16)), ulp=1, normwise=True)


def test_each_precision_has_its_own_limit_for_the_host(limits):
    limits(**{"factorisations in blocks": 0, "large float64 inv": 9**3})
    kinds = [xp.route("linalg.inv", dtype, shape=(9, 9)).kind for dtype in INEXACT]
    assert kinds == ["composed", "host"] * 2


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "keywords"),
    [
        ("fft", "complex128", (1000,), {}),
        ("ifft", "complex128", (2, 257), {"norm": "ortho"}),
        ("fftn", "float64", (6, 3, 5), {"s": (4, 7), "axes": (0, 2), "norm": "forward"}),
        ("rfftn", "float64", (5, 6), {}),
        ("irfftn", "complex128", (5, 4), {}),
        ("irfft", "complex128", (4, 3), {"n": 11, "axis": 0}),
        ("hfft", "float64", (2,), {}),
        ("fft", "complex64", (4099,), {}),
        ("rfft", "float32", (5000, 2), {"axis": 0}),
        ("irfft", "complex64", (2501,), {}),
    ],
)
def test_transforms_of_any_length_stay_on_the_card(own, name, dtype, shape, keywords):
    values = normal(dtype, *shape)
    with xp.options(fallback="error"), xp.profile() as seen:
        result = getattr(xp.fft, name)(placed(values, own, "reversed"), **keywords)
    assert seen.bytes_to_host == 0
    assert result._layout.dense
    exact = getattr(np.fft, name)(values.astype(np.result_type(dtype, np.longdouble)), **keywords)
    assert_same(result, exact.astype(result.dtype), ulp=8, normwise=True)


@pytest.mark.parametrize(("dtype", "n"), [("float32", 4099), ("float64", 2 * 257)])
def test_a_real_signal_has_an_exactly_real_spectrum_at_its_ends(own, dtype, n):
    spectrum = xp.asnumpy(xp.fft.rfft(xp.asarray(normal(dtype, n))))
    assert np.flatnonzero(spectrum.imag == 0).tolist() == ([0] if n % 2 else [0, n // 2])


def test_a_signal_that_is_not_finite_spoils_only_itself(own):
    values = normal("complex128", 3, 8)
    values[0, 2], values[2, 5] = np.inf, np.nan
    result = xp.asnumpy(xp.fft.fft(xp.asarray(values)))
    assert not np.isfinite(result[::2]).any()
    np.testing.assert_allclose(result[1], np.fft.fft(values[1]), rtol=1e-14)


@pytest.mark.parametrize(("dtype", "n"), [("complex64", 4099), ("complex128", 2 * 257)])
def test_the_card_makes_large_tables_from_small_ones(own, monkeypatch, dtype, n):
    monkeypatch.setattr(fourier_tables, "_MOST_FROM_HOST", 256 if n < 4096 else 4096)
    values = normal(dtype, n)
    with xp.options(fallback="error"):
        result = xp.fft.ifft(xp.asarray(values))
    assert_same(result, np.fft.ifft(values.astype("G")).astype(dtype), ulp=8, normwise=True)


def test_the_host_makes_only_small_tables_for_a_long_transform(own, monkeypatch):
    sizes = []

    def noted(make, device, dtype, shape, *args):
        sizes.append(math.prod(shape))
        return scalars.sized_table(make, device, dtype, shape, *args)

    monkeypatch.setattr(fourier_tables, "sized_table", noted)
    for dtype in ("complex64", "complex128"):
        assert xp.route("fft.fft", dtype, shape=(10_000_019,)).kind == "composed"
    assert 0 < max(sizes) < 500_000


def test_tables_are_kept_within_their_limit(a2, monkeypatch):
    monkeypatch.setattr(scalars, "_MAX_TABLE_BYTES", 100_000)
    x = xp.ones(5004, dtype=xp.complex64)
    for n in (5000, 5002, 5004):
        xp.fft.fft(x[:n])
    assert sum(table.nbytes for table in scalars._sized_tables[a2].values()) == (5002 + 5004) * 8
    with xp.profile() as seen:
        xp.fft.fft(x[:5002])
    assert seen.bytes_to_device == 0


@pytest.mark.parametrize("shape", [(256, 256), (1000,), (4099,)])
def test_large_transforms_have_no_host_route(own, shape):
    for dtype in ("complex64", "complex128"):
        assert xp.route("fft.fftn", dtype, shape=shape).kind == "composed"
