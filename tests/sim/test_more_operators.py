"""Maths, statistics, sorting, indexing, factorisations and the FFT."""

import numpy as np
import pytest

from aclnn_array_sim._config import Config
from aclnn_array_sim._facts import kernels
from aclnn_array_sim._simulator import Simulator
from tests.sim.raw import Out, bfloat16, breaks, fails, same

X = np.array([[3, 1, 3, 0], [2, 5, 2, 4], [1, 1, 0, 2]])
F = X.astype("float32")
WHOLE_AXIS = np.zeros(0, "int64")


def like(values):
    return Out(np.shape(values), np.asarray(values).dtype)


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=False)


@pytest.mark.parametrize(
    "operator",
    "Sqrt Reciprocal Exp Expm1 Log Log1p Log2 Log10 Sin Cos Tan Sinh Cosh Tanh Asin Acos Atan"  # noqa: SIM905
    " Asinh Acosh Atanh Atan2 LogAddExp".split(),
)
def test_maths_agrees_with_numpy(cann, operator):
    reference = getattr(np, operator.lower())
    tolerances = {"float16": 2e-3, "bfloat16": 2e-2, "float64": 1e-14, "complex128": 1e-14}
    for dtype, kernel in kernels(f"aclnn{operator}", "a2").items():
        x = np.array([0.25, 0.5, 1.5, 3]).astype(dtype)
        operands = (x, x[::-1])[: reference.nin]
        exact = "complex128" if "complex" in dtype else "float64"
        with np.errstate(all="ignore"):
            expected = reference(*(values.astype(exact) for values in operands))
        actual = cann.map(operator, *operands, dtype=kernel.computes_as).astype(exact)
        close(actual, expected, tolerances.get(dtype, 1e-5))


@pytest.mark.parametrize(
    ("operator", "reference", "extra"),
    [
        ("Adds", np.add, [1]),
        ("Muls", np.multiply, []),
        ("FloorDivides", np.floor_divide, []),
        ("PowTensorScalar", np.power, []),
        ("Clamp", np.maximum, [None]),
        ("EqScalar", np.equal, []),
        ("NeScalar", np.not_equal, []),
        ("LtScalar", np.less, []),
        ("LeScalar", np.less_equal, []),
        ("GtScalar", np.greater, []),
        ("GeScalar", np.greater_equal, []),
    ],
)
def test_scalar_forms_agree_with_numpy(cann, operator, reference, extra):
    for dtype in kernels(f"aclnn{operator}", "a2"):
        x, scalar = X.astype(dtype), np.array(3).astype(dtype)[()]
        expected = reference(x, scalar).astype(bool) if dtype == "bool" else reference(x, scalar)
        np.testing.assert_array_equal(
            cann.map(operator, x, scalar, *extra, dtype=expected.dtype), expected
        )


def test_division_by_a_scalar(cann):
    same(cann.map("Divs", X, 2, dtype="float32"), X / 2)
    same(cann.map("DivMods", -X, 2, 1), -(X // 2))
    same(cann.map("DivMods", -X, 2, 2), -X // 2)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("keep", [False, True])
def test_statistics(cann, axis, keep):
    def check(operator, expected, *arguments):
        close(cann.run(operator, F, *arguments, like(expected)), expected)

    check("Amax", F.max(axis, keepdims=keep), [axis], keep)
    check("Amin", F.min(axis, keepdims=keep), [axis], keep)
    check("ArgMax", F.argmax(axis, keepdims=keep), axis, keep)
    check("ArgMin", F.argmin(axis, keepdims=keep), axis, keep)
    check("Mean", F.mean(axis, keepdims=keep), [axis], keep, "float32")
    check("ProdDim", X.prod(axis, keepdims=keep), axis, keep, "int64")
    check("VarCorrection", F.var(axis, ddof=1, keepdims=keep), [axis], 1, keep)
    check("Std", F.std(keepdims=keep), [], 0, keep)
    check("Cumsum", X.cumsum(axis), axis, "int64")
    check("Cumprod", F.cumprod(axis), axis, "float32")
    for operator, value, where in (("MaxDim", X.max, X.argmax), ("MinDim", X.min, X.argmin)):
        expected = [reduce(axis, keepdims=keep) for reduce in (value, where)]
        same(cann.run(operator, X, axis, keep, *map(like, expected)), expected)


def test_zero_dimensional_input(cann):
    x, index = np.float32(3), np.int64(0)
    assert cann.run("ArgMax", x, 0, False, like(index)) == 0
    assert cann.run("Argsort", x, -1, False, like(index)) == 0
    assert cann.run("Amax", x, [], False, like(x)) == 3
    assert cann.run("Cumsum", x, 0, "float32", like(x)) == 3
    assert cann.run("Gather", x, 0, index, like(x)) == 3
    assert cann.run("IndexSelect", x, 0, index, like(x)) == 3


def test_an_empty_axis(cann):
    empty, out = np.zeros((2, 0), "float32"), Out((2,), "float32")
    same(cann.run("ProdDim", empty, 1, False, "float32", out), [1, 1])
    same(cann.run("Mean", empty, [1], False, "float32", out), [np.nan] * 2)
    same(cann.run("Std", empty, [1], 0, False, out), [np.nan] * 2)
    with breaks(cann, 29):
        cann.run("ArgMax", empty, 1, False, Out((2,), "int64"))
    with breaks(cann, 29):
        cann.run("MaxDim", empty, 1, False, out, Out((2,), "int64"))


@pytest.mark.parametrize("dtype", ["int64", "float32", bfloat16])
@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("axis", [0, -1])
def test_sort(cann, dtype, descending, axis):
    x, expected = X.astype(dtype), np.argsort(-X if descending else X, axis, stable=True)
    values, order = cann.run("Sort", x, True, axis, descending, like(x), like(X))
    same(order, expected)
    same(values, np.take_along_axis(X, expected, axis))
    unstable = cann.run("Argsort", x, axis, descending, like(X))
    same(np.take_along_axis(x, unstable, axis), values)
    assert (unstable != expected).any()


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [1, 2, 7, 8])
def test_search_sorted(cann, side, length):
    rows, keys = np.arange(2 * length).reshape(2, -1) // 2, np.tile(np.arange(-1, 9), (2, 1))
    expected = np.array([np.searchsorted(row, keys[0], side) for row in rows])
    right, out = side == "right", like(keys)
    same(cann.run("SearchSorted", rows, keys, False, right, None, out), expected)
    backwards = np.arange(length)[::-1]
    same(
        cann.run("SearchSorted", rows[0, ::-1], keys, False, right, backwards, out)[1], expected[0]
    )


def test_outputs_of_data_dependent_size(cann):
    same(cann.run("NonzeroV2", X, Out((2, 12), "int64")), np.nonzero(X))
    same(cann.run("MaskedSelect", F, X[0] > 1, Out((12,), "float32")), F[:, ::2].ravel())
    assert cann.run("NonzeroV2", 0 * X, Out((2, 12), "int64")).shape == (2, 0)


def test_a_data_dependent_operator_waits_unless_its_input_is_empty(cann):
    out = cann.empty((1, 4), "int64")
    assert cann.launch("NonzeroV2", cann.put([0, 7, 0, 0]), out)[1] == (1, 1)
    assert cann.read(out)[0, 0] == 1
    assert cann.launch("NonzeroV2", cann.empty((0,)), out)[1] == (1, 4)


def test_a_data_dependent_output_is_dense_and_large_enough(cann):
    strided = cann.empty((24,)).but(shape=(12,), strides=(2,))
    for out in (strided, cann.empty((11,))):
        with breaks(cann, 42):
            cann.launch("MaskedSelect", F, X > 4, out)


def test_gathers(cann):
    same(cann.run("IndexSelect", X, 1, [3, 0], Out((3, 2), "int64")), X[:, [3, 0]])
    same(cann.run("Gather", X, 1, [[-1], [1]], Out((2, 1), "int64")), [[0], [5]])


@pytest.mark.parametrize(
    ("operator", "index"), [("IndexSelect", 4), ("IndexSelect", -1), ("Gather", 4), ("Gather", -5)]
)
def test_an_index_out_of_range_faults(cann, operator, index):
    with fails(507015):
        cann.run(operator, X[0], 0, [index], Out((1,), "int64"))


@pytest.mark.parametrize(
    ("indices", "key"),
    [
        ([[2, 0]], np.s_[[2, 0]]),
        ([WHOLE_AXIS, [3]], np.s_[:, [3]]),
        ([[[0], [2]], [1, 3]], np.s_[[[0], [2]], [1, 3]]),
        ([X > 2], np.s_[X > 2]),
    ],
)
def test_index_put(cann, indices, key):
    target, expected = cann.put(X), X.copy()
    expected[key] = values = -np.arange(X[key].size).reshape(X[key].shape)
    cann.launch("IndexPutImpl", target, indices, values, False, False)
    same(cann.get(target), expected)


def test_index_put_with_repeated_and_bad_indices(cann):
    target = cann.put([0, 0])
    cann.launch("IndexPutImpl", target, [[1, 1]], [5, 7], False, False)
    same(cann.get(target), [0, 5])
    cann.launch("IndexPutImpl", target, [[1, 1]], [5, 7], True, False)
    same(cann.get(target), [0, 17])
    for indices, values in (([2], [1]), ([-1], [1]), ([0, 1], [1, 2, 3])):
        cann.launch("IndexPutImpl", target, [indices], values, False, False)
        with fails(507015):
            cann.sync()
    with breaks(cann, 40):
        cann.launch("IndexPutImpl", target, [[1, 0]], target, False, False)


def test_joining_and_triangles(cann):
    same(cann.run("Cat", [X, X[:, :0], X[:, :1]], -1, Out((3, 5), "int64")), np.c_[X, X[:, :1]])
    same(cann.map("Tril", X, 1), np.tril(X, 1))
    same(cann.map("Triu", X, -1), np.triu(X, -1))
    same(cann.map("Triu", X, -(2**62)), X)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("full", [False, True])
def test_qr_and_svd_rebuild_their_matrix(cann, dtype, full):
    rng, inner = np.random.default_rng(0), 4 if full else 3
    a = rng.normal(size=(2, 4, 3)) + (1j * rng.normal(size=(4, 3)) if dtype == "complex128" else 0)
    a, left, nothing = a.astype(dtype), Out((2, 4, inner), dtype), cann.empty((0,), dtype)
    q, r = cann.run("LinalgQr", a, int(full), left, Out((2, inner, 3), dtype))
    close(q @ np.triu(r), a)
    close(cann.run("LinalgQr", a, 2, nothing, Out((2, 3, 3), dtype)), r[:, :3])
    sigma, u, v = cann.run("Svd", a, full, True, Out((2, 3), dtype), left, Out((2, 3, 3), dtype))
    close(u[..., :3] * sigma[:, None] @ v.mT.conj(), a)
    close(cann.run("Svd", a, full, False, like(sigma), nothing, nothing), sigma)


def test_cholesky_has_no_failure_flag(cann):
    batch = np.array([[[4, 2], [2, 2]], [[1, 2], [2, 1]]], "float32")
    lower = cann.map("LinalgCholesky", batch, False)
    same(lower, [[[2, 0], [1, 1]], np.full((2, 2), np.nan)])
    same(cann.map("LinalgCholesky", batch, True), lower.mT)


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_triangular_solve(cann, upper, transpose, unit):
    a, b = F[:, :3] + 1, np.stack([F, -F])
    x, m = cann.run("TriangularSolve", b, a, upper, transpose, unit, like(b), Out((2, 3, 3), "f"))
    triangle = np.triu(a) if upper else np.tril(a)
    same(m, [triangle] * 2)
    if unit:
        np.fill_diagonal(triangle, 1)
    close((triangle.T if transpose else triangle) @ x, b)


@pytest.mark.parametrize(("norm", "divisor"), [(1, 1), (2, 5), (3, 5**0.5)])
def test_rfft(cann, norm, divisor):
    spectrum = cann.run("aclRfft1D", F, 5, 0, norm, Out((3, 4, 2), "float32"))
    waves = np.exp(-2j * np.pi * np.outer(range(3), range(3)) / 5)
    close(spectrum.view("complex64")[..., 0], waves @ F / divisor)


@pytest.mark.parametrize("operator", ["LeftShift", "RightShift", "LinalgCholesky", "Svd"])
def test_operators_that_8_1_lacks(operator):
    assert Simulator().address("libopapi_math.so", f"aclnn{operator}")
    assert not Simulator(Config(release="8.1")).address("libopapi.so", f"aclnn{operator}")


D, SQUARE = X.astype("float64"), F[:, :3]


@pytest.mark.parametrize(
    ("chip", "operator", "arguments"),
    [
        ("a2", "Tanh", [D, like(D)]),
        ("a2", "LogAddExp", [D, D, like(D)]),
        ("a2", "IsInf", [D, like(D > 0)]),
        ("a2", "Sqrt", [X, like(X)]),
        ("a2", "Log", [F[0, 0], like(F[0, 0])]),
        ("a2", "RightShift", [X[0], X, like(X)]),
        ("a2", "PowTensorScalar", [X, -1, like(X)]),
        ("a2", "Clamp", [X, None, None, like(X)]),
        ("a2", "LtScalar", [X.astype("uint16"), 1, like(X > 0)]),
        ("a2", "Amax", [F[:, :0], [1], False, Out((3,), "f")]),
        ("a2", "ArgMin", [F[:, :0], 1, False, Out((3,), "i")]),
        ("a2", "Std", [D, [], 0, False, Out((), "d")]),
        ("a2", "Cumprod", [F, 0.0, "f", like(F)]),
        ("a2", "Sort", [D, True, 0, False, like(D), like(X)]),
        ("a2", "Sort", [np.ones(1, bfloat16), True, 0, False, Out((1,), bfloat16), Out((1,), int)]),
        ("a2", "SearchSorted", [F, F[:2], False, False, None, like(X[:2])]),
        ("a2", "Gather", [X[:1], 1, X, like(X)]),
        ("a2", "IndexPutImpl", [like(X), [[0]], F[0], False, False]),
        ("a2", "IndexPutImpl", [like(X), [[0], [0], [0]], [1], False, False]),
        ("a2", "Cat", [[X, WHOLE_AXIS], 0, like(X)]),
        ("a2", "Cat", [[X.astype("uint32")], 0, Out((3, 4), "uint32")]),
        ("a2", "Tril", [X[0], 0, like(X[0])]),
        ("a2", "Triu", [X[0], 0, like(X[0])]),
        ("910", "Linspace", [0, 1, 2, Out((2,), "int64")]),
        ("a2", "BatchMatMul", [SQUARE, SQUARE, like(SQUARE), 0]),
        ("a2", "LinalgCholesky", [np.eye(2), False, Out((2, 2), "d")]),
        ("a2", "TriangularSolve", [D, np.eye(3), True, False, True, like(D), Out((3, 3), "d")]),
        ("a2", "aclRfft1D", [F[0], 4097, 0, 1, Out((2049, 2), "f")]),
        ("910", "aclRfft1D", [F[0], 4, 0, 1, Out((3, 2), "f")]),
    ],
)
def test_refusals(start, chip, operator, arguments):
    with fails(161002):
        start(chip=chip).run(operator, *arguments)
