"""Factorisations, linear systems and norms."""

import math

import array_api_strict as strict
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aclnn_array as xp
from aclnn_array._api.examples import public_functions
from aclnn_array._core import dtypes as dt
from aclnn_array._records import records
from aclnn_array._records.arrangements import ARRANGEMENTS
from aclnn_array._records.samples import Samples
from tests.support import assert_same, placed, saturates

la = xp.linalg
few = settings(max_examples=8)
layouts = st.sampled_from(ARRANGEMENTS)
dtypes = st.sampled_from([xp.float32, xp.float64, xp.complex64, xp.complex128])
batches = st.sampled_from([(), (2,), (0,), (2, 1, 1, 1, 1, 1, 2)])
sides = st.sampled_from([3, 5, 1, 0])
FACTORISATIONS = "cholesky qr svd svdvals eigh eigvalsh eig eigvals det slogdet pinv".split()  # noqa: SIM905


def matrices(dtype, *shape):
    """Well conditioned, with distinct singular values. Either triangle is positive definite."""
    diagonal = np.eye(*shape[-2:]) * 8 * np.arange(1, shape[-1] + 1)
    return (Samples(dtype).signed(*shape) / 4 + diagonal).astype(dtype)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_close(actual, expected, ulp=64):
    assert actual._layout.dense
    assert_same(actual, expected, ulp=ulp, normwise=True)


def assert_like_numpy(name, device, how, values, *args, **keywords):
    results = getattr(la, name)(placed(values, device, how), *args, **keywords)
    for library in (np, strict):
        expected = getattr(library.linalg, name)(library.asarray(values), *args, **keywords)
        for result, right in zip(as_tuple(results), as_tuple(expected), strict=True):
            assert_close(result, np.from_dlpack(library.asarray(right)))


def assert_orthonormal(columns):
    gram = xp.asnumpy(columns).mT.conj() @ xp.asnumpy(columns)
    assert np.all(abs(gram - np.eye(gram.shape[-1])) < 32 * np.finfo(gram.dtype).eps)


@few
@given(dtypes, batches, sides, layouts, st.booleans(), st.integers(-3, 5))
def test_functions_of_square_matrices(device, dtype, batch, order, how, upper, power):
    values = matrices(dtype, *batch, order, order)
    for name in ("det", "slogdet", "eigvalsh"):
        assert_like_numpy(name, device, how, values)
    assert_like_numpy("cholesky", device, how, values + values.mT.conj(), upper=upper)
    assert_like_numpy("matrix_power", device, how, values, power)


@few
@given(dtypes, batches, sides, sides, layouts)
def test_functions_of_any_matrices(device, dtype, batch, rows, columns, how):
    values = matrices(dtype, *batch, rows, columns)
    assert_like_numpy("svdvals", device, how, values)
    assert_close(la.pinv(placed(values, device, how)), np.linalg.pinv(values))
    assert_same(la.matrix_rank(placed(values, device, how)), np.full(batch, min(rows, columns)))
    assert_same(la.diagonal(placed(values, device, how), offset=1), values.diagonal(1, -2, -1))


@few
@given(dtypes, batches, sides, sides, layouts, st.booleans())
def test_qr_and_svd_rebuild_the_matrix(device, dtype, batch, rows, columns, how, full):
    values, mode = matrices(dtype, *batch, rows, columns), "complete" if full else "reduced"
    x, count = placed(values, device, how), min(rows, columns)
    (q, r), (u, s, vh) = la.qr(x, mode=mode), la.svd(x, full_matrices=full)
    expected = (*np.linalg.qr(values, mode), *np.linalg.svd(values, full))
    assert [y.shape for y in (q, r, u, s, vh)] == [y.shape for y in expected]
    assert_close(q @ r, values)
    assert_close(u[..., :count] * s[..., None, :] @ vh[..., :count, :], values)
    assert not np.tril(xp.asnumpy(r), -1).any()
    assert (xp.asnumpy(la.diagonal(r)).real > 0).all()
    for factor in (q, u, vh.mT):
        assert_orthonormal(factor)


@few
@given(dtypes, batches, sides, layouts)
def test_eigenvectors(device, dtype, batch, order, how):
    values = matrices(dtype, *batch, order, order)
    hermitian = values + values.mT.conj()
    w, v = la.eigh(placed(np.tril(hermitian), device, how))
    assert_close(v * w[..., None, :], hermitian @ xp.asnumpy(v))
    assert_orthonormal(v)
    w, v = la.eig(placed(values, device, how))
    assert_close(v * w[..., None, :], values @ xp.asnumpy(v))
    expected = np.sort(np.linalg.eigvals(values)).astype(dt.promote(dtype, complex))
    for found in (w, la.eigvals(placed(values, device, how))):
        assert_close(xp.asarray(np.sort(xp.asnumpy(found))), expected)


@pytest.mark.parametrize("name", ["qr", "svd", "eigh"])
def test_signs_do_not_depend_on_the_kernel(name, monkeypatch):
    values = xp.asarray([[2.0, 1, 0], [1, 2, 1], [0, 1, 2]], device="cpu")  # Zeros and ties.
    usual, flips = getattr(la, name)(values), np.array([-1.0, 1, -1])
    raw = getattr(np.linalg, name)(xp.asnumpy(values))
    if name == "eigh":
        flipped = raw[0], raw[1] * flips
    else:
        flipped = raw[0] * flips, *raw[1:-1], raw[-1] * flips[:, None]
    results = [xp.asarray(x, device="cpu", copy=True) for x in flipped]
    op = f"aclnn_array._ops.factorisations.{name.upper()}.results"
    monkeypatch.setattr(op, lambda *args: results)
    for result, expected in zip(getattr(la, name)(values), usual, strict=True):
        assert_close(result, xp.asnumpy(expected))


def test_records_allow_a_pair_of_vectors_to_turn_but_not_one():
    record = records()["linalg.svd"]
    u, s, vh = np.linalg.svd(matrices(xp.complex128, 3, 3))
    expected = record.comparable([u, s, vh])[2]
    assert record.mismatch(record.comparable([u * 1j, s, vh * -1j])[2], expected) is None
    assert record.mismatch(record.comparable([-u, s, vh])[2], expected) is not None


@few
@given(dtypes, batches, sides, st.sampled_from([None, (), (3, 1)]), layouts)
def test_solve(device, dtype, batch, order, right_batch, how):
    a = Samples(dtype).regular(*batch, order, order)
    b = Samples(dtype).signed(*((order,) if right_batch is None else (*right_batch, order, 2)))
    assert_close(la.solve(placed(a, device, how), placed(b, device, how)), np.linalg.solve(a, b))


@pytest.mark.parametrize(("dtype", "order"), [(xp.float32, 6), (xp.float64, 11)])
def test_solve_is_backward_stable(device, dtype, order):
    hilbert = 1 / (np.arange(order)[:, None] + np.arange(order) + 1)
    a = (hilbert * np.logspace(-12, 12, order)[:, None]).astype(dtype)
    b = a.sum(-1)
    x = xp.asnumpy(la.solve(xp.asarray(a), xp.asarray(b))).astype(np.float64)
    assert np.all(abs(a @ x - b) <= 16 * np.finfo(dtype).eps * (abs(a) @ abs(x)))


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_extreme_scales(device, scale):
    a = matrices(xp.complex64, 3, 3) * scale
    assert_close(la.solve(xp.asarray(a), xp.asarray(a[0])), np.linalg.solve(a, a[0]))
    assert_close(la.cholesky(xp.asarray(a)), np.linalg.cholesky(a))


def test_every_function_has_a_route(a2):
    names = [name for name in public_functions() if name.startswith(("linalg.", "fft."))]
    on_host = {name for name in names if xp.route(name, "float32").kind == "host"}
    assert on_host == {"linalg.eig", "linalg.eigh", "linalg.eigvals", "linalg.eigvalsh"}
    assert xp.route("linalg.eigh", "float32").reason == "CANN has no eigensolver"


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64, xp.complex64])
def test_errors_name_the_matrix(device, dtype):
    stack = xp.asarray([[[2, 0], [0, 2]], [[1, 2], [2, 4]]], dtype=dtype)
    with pytest.raises(la.LinAlgError, match=r"Singular matrix at batch index \(1,\)"):
        la.solve(stack, stack[0, 0])
    with pytest.raises(la.LinAlgError, match=r"not positive definite at batch index \(1,\)"):
        la.cholesky(stack)
    with pytest.raises(la.LinAlgError, match="Singular matrix"):
        la.matrix_power(stack, -2)


@pytest.mark.parametrize("name", FACTORISATIONS)
def test_a_non_finite_matrix_gives_nan_and_spares_the_others(device, name):
    values = matrices(xp.float32, 3, 3, 3)
    values[1, 2, 0], values[2, 1, 1] = np.inf, np.nan
    function = getattr(la, name)
    spoilt, clean = (as_tuple(function(xp.asarray(x))) for x in (values, values[0]))
    for result, expected in zip(spoilt, clean, strict=True):
        assert_close(result[0], xp.asnumpy(expected))
        if not saturates(device):
            bad = xp.asnumpy(la.diagonal(result) if result.ndim == 3 else result)[1:]
            assert np.isnan(bad).all()


@pytest.mark.parametrize("junk", [100, np.nan])
def test_the_other_triangle_is_not_read(device, junk):
    values = matrices(xp.complex128, 3, 3)
    spoilt = values.copy()
    spoilt[0, 2] = junk
    x = xp.asarray(spoilt)
    assert_close(la.eigvalsh(x), np.linalg.eigvalsh(values))
    assert_close(la.cholesky(x), np.linalg.cholesky(values))
    assert_close(la.cholesky(x.T, upper=True), np.linalg.cholesky(values.T, upper=True))


@pytest.mark.parametrize("name", [*FACTORISATIONS, "matrix_norm", "vector_norm"])
def test_other_dtypes_are_computed_in_a_wider_one(device, name):
    values, function = np.array([[9, 2], [3, 5]]), getattr(la, name)
    for dtype, wide in [(xp.int32, xp.float64), (dt.bfloat16(), xp.float32)]:
        narrow, exact = (as_tuple(function(xp.asarray(values.astype(d)))) for d in (dtype, wide))
        for result, expected in zip(narrow, map(xp.asnumpy, exact), strict=True):
            assert_same(
                result, expected.astype(dtype if expected.dtype == "f4" else expected.dtype)
            )


def test_determinants_of_small_integers(device):
    values = np.random.default_rng(0).integers(-9, 10, (200, 3, 3))
    exact = (values[:, 0] * np.cross(values[:, 1], values[:, 2])).sum(-1)
    values, exact = values[exact != 0], exact[exact != 0]
    assert_same(la.det(xp.asarray(values, dtype=xp.float32)), exact.astype(np.float32))
    assert_same(la.det(xp.asarray([[1.0, 2], [2, 4]])), np.float64(0))


def test_tolerances_of_rank_and_pseudo_inverse(device):
    x = xp.asarray(np.diag([4, 0.5, 0]).astype(np.float32))
    assert_same(la.matrix_rank(x), np.int64(2))
    assert_same(la.matrix_rank(x, rtol=xp.asarray([0.1, 0.2])), np.array([2, 1]))
    expected = np.array([np.diag([0.25, 2, 0]), np.diag([0.25, 0, 0])], np.float32)
    assert_close(la.pinv(x, rtol=xp.asarray([0.1, 0.2])), expected)
    assert_close(la.pinv(x, rtol=0.2), expected[1])


@pytest.mark.parametrize("dtype", [xp.float32, xp.complex128])
def test_norms(device, dtype):
    values = Samples(dtype).signed(2, 3, 4)
    for order in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        assert_like_numpy("matrix_norm", device, "strided", values, ord=order, keepdims=order == 1)
    for order, axis in [(2, None), (2, (2, 0)), (0, 1), (3, (0, 2)), (-2, -1), (-math.inf, ())]:
        assert_like_numpy("vector_norm", device, "reversed", values, ord=order, axis=axis)
    assert_like_numpy("vector_norm", device, "dense", values[0, 0, 0, ...])
    for order in (2, math.inf, -1):
        assert_like_numpy("vector_norm", device, "dense", values[:, :0], ord=order, axis=1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name", ["cholesky", "det", "matrix_rank", "pinv", "qr", "slogdet", "solve", "svd", "svdvals"]
)
def test_small_work_stays_on_the_device_and_large_work_says_why_not(a2, name, dtype):
    x = xp.asarray(matrices(np.dtype(dtype), 4, 4))
    with xp.options(fallback="error"), xp.profile() as seen:
        getattr(la, name)(*[x] * (2 if name == "solve" else 1))
    assert seen.bytes_to_host == (name in ("cholesky", "solve"))
    large = xp.route(f"linalg.{name}", dtype, shape=(129, 129))
    assert large.kind == "host"
    assert "only up to" in large.reason


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (la.det, "square"),
        (la.cholesky, "square"),
        (la.eigh, "square"),
        (lambda x: la.matrix_power(x, 2), "square"),
        (lambda x: la.solve(x, x), "square"),
        (lambda x: la.solve(x[:, :2], x[0]), "length 2, not length 3"),
        (lambda x: la.svd(x[0]), "needs matrices"),
        (lambda x: la.qr(x, mode="raw"), "mode must be"),
        (lambda x: la.matrix_norm(x, ord=3), "order of a matrix norm"),
        (lambda x: la.vector_norm(x, ord="fro"), "must be a number"),
        (lambda x: la.vector_norm(x[:0], ord=-math.inf), "empty axis"),
    ],
)
def test_bad_arguments_are_refused_before_any_kernel(device, call, message):
    x = xp.ones((2, 3))
    with xp.profile() as seen, pytest.raises(ValueError, match=message):
        call(x)
    assert not seen.launches
