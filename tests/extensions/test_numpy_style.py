"""Programs in NumPy's style, run once with NumPy and once with us as `np`."""

import datetime
import warnings

import numpy
import pytest

import aclnn_array as xp
from tests.extensions.placement import assert_like, on_cpu_and_a2, place

__all__ = ["place"]

VALUES = numpy.random.default_rng(2).uniform(0.1, 0.9, (3, 4))

EXPRESSIONS = """
a.astype("float32"), a.astype(int), a.copy(), a.T.copy(order="C")
a.reshape(2, 6), a.reshape([-1]), a.reshape((4, 3), order="F"), a[None].squeeze()
a.T.ravel(), a.flatten("F"), a.transpose(), a[None].transpose(1, 2, 0), a.swapaxes(0, -1)
a.sum(), a.sum(0, "float32"), a.prod(1), a.mean(1, keepdims=True), a.std(ddof=1), a.var(0)
a.max(), a.min(0), a.argmax(1), a.argmin(), (a > 0.5).any(0), (a > 0.5).all()
a[:0].max(0, initial=-1), a.min(1, initial=0.3), np.amax(a), np.amin(a, 1)
a.cumsum(), a.cumprod(1), np.cumsum(a, 0), np.mean(a > 0.5, dtype="float32")
a.round(2), (a * 1e4).astype(int).round(-2), np.around(a * (1 + 2j), 1), np.rint(a * 9)
a.clip(0.3, 0.6), a.clip(max=0.5), a.dot(a.T), a.trace(), a.diagonal(1), (a * 1j).conj()
a.argsort(kind="stable"), a.take([2, 0], 1), a.repeat(2, 0), (a > 0.5).nonzero()
np.sort(a[0]).searchsorted(0.5), a.real, a.imag, (a * 1j).imag, a.flat[::5], a.T.flat[3]
a.nbytes, a.itemsize, a.T.strides, a.tolist(), a.tobytes(), len(a.flat)
a.item(5), a.item(1, 2), a.item((2, 1)), a[:1, :1].item(), round(a[0, 0] * 9), 2 in a, a[1, 1] in a
a.view("int64"), a.view("uint8"), a[1:].view(complex), a[:, 2:].view("int32"), a.view()
divmod(a * 9, 2), divmod(2, a), np.divmod(a, 0.25), round(a[0, 0], 2)
np.arcsin(a), np.arccos(a), np.arctan(a), np.arctan2(a, 2), np.arcsinh(a), np.arctanh(a)
np.arccosh(a + 1), np.power(a, 2), np.absolute(-a), np.fabs(a.astype(int) - 1), np.mod(a, 0.3)
np.true_divide(a, 2), np.invert(a > 0.5), np.left_shift(a.argsort(), 2), np.conjugate(a)
np.concatenate([a, a]), np.transpose(a), np.swapaxes(a, 1, 0), np.copy(a), np.array(a, ndmin=3)
np.shape(a), np.ndim(a), np.size(a, 1), np.shape([[1, 2]]), np.ndim(2), np.shape([a, a])
isinstance(a, np.ndarray), np.issubdtype(a.dtype, np.floating), a.dtype == np.dtype("f8")
np.zeros_like(a, np.bool_), np.ones_like(a, np.intp, shape=2), np.ascontiguousarray(a.T).strides
np.linalg.svd(a, compute_uv=False), np.meshgrid(a[0], a[:, 0], sparse=True), np.arange(a[0, 0], 3)
np.linspace(a[0, 0], 2, 5), np.linspace(a[0, 0], 2, 4, False, retstep=True)[0], a * np.single(2)
float(np.linspace(1, 2, 5, retstep=True)[1]), float(np.linspace(1, 2, 5, False, retstep=True)[1])
np.where(a > 0.5), np.diff(a, 2), np.isrealobj(a), a[np.s_[1:, ::2]]
np.sum([a, a], 0), np.add([a[0, 0], 2.0], 1), np.maximum(VALUES, [a[0]]), np.reshape([a, a], -1)
np.concatenate([[a[0, 0]], [1.0]]), np.sort([a[0, 1], a[0, 0]]), np.matmul([a[0]], VALUES.T)
np.add(a, 1, dtype="float32"), np.less(a, 0.5, dtype=bool), np.square(a.argsort(), dtype=float)
np.add.reduce(a), np.multiply.reduce(a, None), np.subtract.reduce(a, 1, keepdims=True)
np.minimum.accumulate(a, 1), np.subtract.accumulate(a), np.logical_or.accumulate(a > 0.7)
np.add.accumulate(a), np.multiply.outer(a, a[0]), np.logical_and.reduce([a > 0.3, a < 0.6])
""".strip().splitlines()

STATEMENTS = """
a.fill(3)
a.T.sort()
a.flat[::5] = 0; a.T.flat[[1, 2]] = 7
a.view("int64")[0] = 0
a.real += 1; a = a + 0j; a.imag = 2
a.flatten()[0] = 5; np.array(a)[1] = 5; a.ravel()[2] = 5
assert np.add(a, 1, out=a) is a
np.multiply(a[:-1], 2, a[1:])
np.exp(a[0], out=(a,))
np.add(1, 2.5, out=a)
np.less(a, 0.5, out=a)
np.sqrt(a - 0.5, out=a, where=a > 0.5)
np.divide(1, a.round(), out=a, where=a.round() != 0)
np.negative(a[::-1], out=a, where=[True, False, True, False])
a = a.argsort() - 1; np.power(2, a, out=a, where=a >= 0)
np.clip(a, 0.3, 0.6, out=a); np.round(a, 1, out=a); np.matmul(a, a.T @ a, out=a)
np.add.at(a, [0, 2, 0, 0, -1], 1)
np.add.at(a, ([0, 1, 0], [3, 3, 3]), [1, 1e30, 4]); a[1, 3] = 0
np.subtract.at(a, (slice(None), [[1, 1], [0, 1]]), a[:, :2, None].copy())
np.multiply.at(a, a > 0.5, 2); np.add.at(a, 1, 3); np.add.at(a, [], 3)
np.maximum.at(a[0], a.argsort(), a.copy()); np.minimum.at(a.T, [1, 1], [[0.5], [0.4]])
a = np.zeros_like(a[0], "uint8"); np.add.at(a, [1] * 300 + [0], 1)
""".strip().splitlines()


@on_cpu_and_a2
@pytest.mark.parametrize("text", EXPRESSIONS)
def test_an_expression_gives_what_numpy_gives(place, text):
    def run(np, a):
        return eval(text, {"np": np, "a": a, "VALUES": VALUES})

    assert_like(run(xp, xp.asarray(VALUES, device=place)), run(numpy, VALUES), place)


@on_cpu_and_a2
@pytest.mark.parametrize("text", STATEMENTS)
def test_a_statement_leaves_what_numpy_leaves(place, text):
    def run(np, a):
        exec(text, names := {"np": np, "a": a})
        return names["a"]

    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        result = run(xp, xp.array(VALUES, device=place))
    assert_like(result, run(numpy, VALUES.copy()), place)


def test_every_ufunc_of_numpy_that_we_have_takes_out_and_where(place):
    names = [n for n in xp.__all__ if isinstance(getattr(numpy, n, None), numpy.ufunc)]
    plain = [n for n in names if getattr(numpy, n).nout == 1 and not getattr(numpy, n).signature]
    assert len(plain) > 75
    mask = numpy.array([True, False, True])
    for name in plain:
        theirs = getattr(numpy, name)
        operands = [numpy.ones(3, "f4" if "f" in "".join(theirs.types) else "i4")] * theirs.nin
        operands[1:] = [numpy.ones(3, "i4")] if name == "ldexp" else operands[1:]
        with numpy.errstate(all="ignore"):
            expected = theirs(*operands, out=numpy.full(3, 7, "f4"), where=mask)
        out = xp.full(3, 7, "f4", device=place)
        assert getattr(xp, name)(*operands, out=out, where=mask) is out
        numpy.testing.assert_allclose(xp.asnumpy(out), expected, 1e-6, 1e-6, err_msg=name)


def test_out_needs_no_second_kernel_and_lists_need_no_download(place):
    x = xp.ones(4, "float32", device=place)
    out = xp.empty_like(x)
    with xp.profile() as seen:
        xp.multiply(x, x, out=out)
    assert len(seen.launches) == 1
    with xp.profile() as seen:
        xp.mean([x, x]), x + [x[0]], xp.stack([[x], [x]])  # noqa: RUF005
    assert seen.bytes_to_host == 0


def test_the_launches_of_add_at_grow_with_the_logarithm(place):
    def launches(count):
        x, indices = xp.zeros(5, "float32", device=place), numpy.arange(count) % 5
        with xp.profile() as seen:
            xp.add.at(x, indices, 1)
        assert (x.tolist(), seen.host_fallbacks) == ([count / 5] * 5, [])
        return len(seen.launches)

    assert launches(10_000) <= 2 * launches(100)


@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("np.add(a, 1, castng='no')", TypeError, "add.*'castng'"),
        ("np.add(a, 1, out=VALUES)", TypeError, "out must be an aclnn_array array"),
        ("np.add(a, 1, out=a[0])", ValueError, "shape"),
        ("np.add(a, 1, out=a.astype(int))", TypeError, "same_kind"),
        ("np.add(a, 1, out=a.astype(int), where=a > 0)", TypeError, "same_kind"),
        ("np.add(a, 1, out=a, where=a)", TypeError, "booleans"),
        ("np.add(a, 1, dtype=int)", TypeError, "computed in int64"),
        ("np.add(a, 1, out=np.zeros((3, 4)))", ValueError, "two devices"),
        ("np.add(a, [np.zeros(4)])", ValueError, "two devices"),
        ("np.add.at(a, [3], 1)", IndexError, "out of bounds"),
        ("np.add.at(a.astype(int), [0], 0.5)", TypeError, "cannot store"),
        ("np.std(a, ddof=1, correction=1)", ValueError, "only one"),
        ("np.where(a > 0, 1)", ValueError, "or neither"),
        ("np.sort(a, kind='bubble')", ValueError, "kind"),
        ("a.copy('Z')", ValueError, "order must be"),
        ("a.item()", ValueError, "exactly one"),
        ("a.T.view('int32')", ValueError, "no gaps"),
        ("a[:, 1:3].view(complex)", ValueError, "multiple of 16"),
    ],
)
def test_a_bad_call_names_its_cause(place, text, error, cause):
    with pytest.raises(error, match=cause):
        eval(text, {"np": xp, "a": xp.asarray(VALUES, device=place), "VALUES": VALUES})


TAKERS = [
    lambda data, device: xp.array(data, device=device),
    lambda data, device: xp.asarray(data, float, device=device),
    lambda data, device: xp.add(xp.zeros((), device=device), data),
    lambda data, device: xp.concatenate([xp.zeros(0, device=device), data], None),
]


@pytest.mark.parametrize("take", TAKERS)
@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        ([[1.0, 2.0], [3.0]], ValueError, "inhomogeneous"),
        (["1", "b"], TypeError, "<U1 is not supported"),
        (numpy.array([b"1"]), TypeError, "S1 is not supported"),
        (numpy.array([1, None]), TypeError, "object is not supported"),
        ([datetime.date(2020, 1, 1)], TypeError, "object is not supported"),
        (numpy.array(["2020"], "M8[D]"), TypeError, r"datetime64\[D\] is not supported"),
        (numpy.zeros(2, "f4,f4"), TypeError, "f0.* is not supported"),
    ],
)
def test_data_that_we_cannot_hold_is_refused(place, take, data, error, cause):
    with pytest.raises(error, match=cause):
        take(data, place)


@on_cpu_and_a2
@pytest.mark.parametrize("form", ["big-endian", "Fortran", "read-only", "memory-mapped"])
def test_the_form_of_numpy_input_does_not_matter(place, form, tmp_path):
    numpy.save(tmp_path / "values.npy", VALUES)
    data = {
        "big-endian": VALUES.astype(">f8"),
        "Fortran": numpy.asfortranarray(VALUES),
        "read-only": numpy.broadcast_to(VALUES, VALUES.shape),
        "memory-mapped": numpy.load(tmp_path / "values.npy", mmap_mode="r"),
    }[form]
    for take in TAKERS:
        assert_like(take(data, place).ravel(), VALUES.ravel(), place)
    x = xp.asarray(data, device=place)
    assert_like(data @ x.T, VALUES @ VALUES.T, place)
    assert_like(x[numpy.array([2, 0], ">i4")], VALUES[[2, 0]], place)
    x += 1
    assert_like(x, VALUES + 1, place)
