"""The rest of everyday NumPy and its keywords, against NumPy, in both namespaces."""

import math
import random

import numpy as np
import pytest

import aclnn_array as xp
import aclnn_array.numpy as anp
from tests.extensions.breadth_calls import ARITHMETIC, ARRANGING, ORDERED
from tests.extensions.placement import assert_like, on_cpu_and_a2, place
from tests.extensions.test_everyday import Arrays, from_numpy
from tests.support import assert_same

__all__ = ["place"]

pytestmark = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
CALLS = ARRANGING | ARITHMETIC | ORDERED


def compare(call, ns, dtype, device, seed=0):
    with np.errstate(all="ignore"):
        actual = call(ns, Arrays(dtype, device, seed))
    assert_like(actual, from_numpy(call, Arrays(dtype, None, seed)), device)


@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy_on_the_cpu(name):
    others = ["complex128"] * (name not in ORDERED) + ["bool"] * (name in ARRANGING)
    for seed, dtype in enumerate(["float32", "int64", "float64", *others]):
        with xp.use_device("sim:a3"):
            compare(CALLS[name], xp, dtype, xp.Device("cpu"), seed)
            compare(CALLS[name], anp, dtype, xp.Device("cpu"), seed + 5)


@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy_and_stays_on_an_a2(name, place, unchecked):
    with xp.options(fallback="error"):
        compare(CALLS[name], xp, "float32", place)
        compare(CALLS[name], anp, "int64", place)


def _floats(dtype):
    """Every exponent, both signs, and the special values."""
    limits, draw = np.finfo(dtype), np.random.default_rng(0)
    bits = draw.integers(0, 2**limits.bits, 300, f"uint{limits.bits}").view(dtype)
    tiny = limits.smallest_subnormal * np.array([1, 3, -1001], dtype)
    return np.concatenate([bits, tiny, np.array([0, -0.0, np.inf, -np.inf, limits.max], dtype)])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_parts_of_floats_are_exact_on_a_card(dtype, a2, unchecked):
    values = _floats(dtype)
    reach = 3 * np.finfo(dtype).maxexp
    powers = np.random.default_rng(1).integers(-reach, reach, values.size)
    powers[:2] = np.iinfo(int).min, np.iinfo(int).max
    x = xp.asarray(values)
    actual = [*xp.frexp(x), *xp.modf(x), xp.ldexp(x, powers)]
    expected = [*np.frexp(values), *np.modf(values), np.ldexp(values, powers)]
    for ours, theirs in zip(actual, expected, strict=True):
        assert_same(ours, theirs)


def test_gcd_takes_enough_steps_and_does_not_wait_when_compiled(a2, unchecked):
    pairs = np.array([[127, -128, 89, 0, 0, -128], [-79, 0, -55, 0, -5, -128]], "int8")
    assert_same(xp.compile(xp.gcd, strict=True)(*xp.asarray(pairs)), np.gcd(*pairs))
    fibonacci = np.array([[7540113804746346429, -(2**63)], [4660046610375530309, 6]])
    assert_same(xp.gcd(*xp.asarray(fibonacci)), np.gcd(*fibonacci))


@on_cpu_and_a2
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_fits_and_conditions(place, dtype):
    def call(ns, a):
        x, square = a(12), a(3, 3) + 9 * np.eye(3, dtype=dtype)
        return [
            ns.polyfit(x, a(12, 2), 1, w=a.positive(12), cov=True),
            ns.polyfit(x, a(12), 2, full=True)[:2],
            [ns.linalg.cond(square, p) for p in (None, -2, 1, "fro")],
            ns.linalg.cond(square * 0, 1),
            ns.linalg.matrix_rank(square, 9.0),
            ns.linalg.pinv(square, 0.8),
            ns.linalg.svd(square, True, False, True),
            abs(ns.linalg.qr(square, "r")),
            ns.fft.fft(x.astype("float32"), 3, -1, None, x[:3].astype("complex64")),
        ]

    with xp.options(fallback="error"):
        compare(call, xp, dtype, place)


@on_cpu_and_a2
def test_what_needs_eigenvalues(place):
    def call(ns, a):
        upper = ns.linalg.eigvalsh(a(3, 3), "U"), ns.linalg.eigh(a(3, 3), UPLO="u")[0]
        return [*upper, ns.sort(ns.roots(ns.append(ns.poly(a(3)), 0))), ns.poly(a(2, 2))]

    compare(call, xp, "float64", place)


@on_cpu_and_a2
@pytest.mark.parametrize(
    "name", ["bitwise_xor", "bitwise_and", "logical_xor", "gcd", "fmax", "hypot"]
)
def test_the_methods_of_other_ufuncs(place, name, unchecked):
    def call(ns, a):
        ufunc, x = getattr(ns, name), a(2, 5) * 3
        masked = ufunc.reduce(x, 1, initial=6, where=x != 3)
        return masked, ufunc.accumulate(x[0, :3]), ufunc.reduceat(x, [0, 3], 1), ufunc.outer(x, x)

    with xp.options(fallback="error"):
        compare(call, anp, "int64", place)


def test_tri_and_a_poor_fit(a2):
    assert_like([xp.tri(3), xp.tri(2, 4, 1, int)], [np.tri(3), np.tri(2, 4, 1, int)], a2)
    with pytest.warns(np.exceptions.RankWarning):
        xp.polyfit(xp.ones(3, device="cpu"), [1, 2, 3], 1)


@on_cpu_and_a2
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x > 0 else 0,
        math.exp,
        lambda x: x + np.max(x) - np.max(x) * (x != 2),
        lambda x: x + np.flip(x),
        lambda x: np.ravel(x)[0] * 1,
        lambda x: x * np.size(x),
        lambda x: x * 2 if isinstance(x, float) else x,
    ],
)
def test_vectorize_takes_the_host_unless_each_element_is_treated_alone(place, function):
    values = np.array([1.0, 2, -3, 4, 1])
    with xp.profile() as seen:
        assert_like(
            xp.vectorize(function)(xp.asarray(values, device=place)),
            np.vectorize(function)(values),
            place,
        )
    assert seen.host_fallbacks == ([] if str(place) == "cpu" else ["vectorize"])


def _inverse_or_zero(x):
    try:
        return 1 / (x - 2)
    except ZeroDivisionError:
        return 0.0


def _log_or_nan(x):
    try:
        return math.log(x)
    except Exception:
        return math.nan


@pytest.mark.parametrize(
    "function",
    [_inverse_or_zero, _log_or_nan, lambda x: _log_or_nan(x), lambda x: (x > 0) + (x < 3)],
    ids=["handler", "any error", "handler in a helper", "sum of booleans"],
)
def test_vectorize_follows_pythons_numbers_between_the_ends(function, a2):
    values = np.array([-1.0, 2, 5, -3])
    assert_like(xp.vectorize(function)(xp.asarray(values)), np.vectorize(function)(values), a2)


def test_vectorize_draws_for_each_element_and_keeps_its_operand(a2):
    x = xp.zeros(9)
    draw = random.Random(0).random
    assert xp.vectorize(lambda n: 2**n / 2)(xp.asarray([1, 70, 2])).tolist() == [1, 2.0**69, 2]
    assert len(set(xp.vectorize(lambda v: v + draw())(x).tolist())) == 9

    @xp.vectorize(otypes=[int])
    def bump(v):
        """Doc."""
        v += 100
        return v * 2

    with xp.options(fallback="error"):
        assert bump(x.astype("int8")).tolist() == [200] * 9
    assert (bump.__name__, bump.__doc__, bump(x).dtype, x.any()) == ("bump", "Doc.", int, False)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ns, a: ns.zeros(3, order="K"), "order must be"),
        (lambda ns, a: ns.zeros(3, ordre="C"), "ordre"),
        (lambda ns, a: ns.asarray(a(2, 2) * 1, order="F", copy=False), "needs a copy"),
        (lambda ns, a: ns.sum(a(2), 0, None, None, True, keepdims=True), "multiple values"),
        (lambda ns, a: ns.sum(a(2, 3), 0, out=a(2)), "shape"),
        (lambda ns, a: ns.sum(a(2), where=a(2)), "booleans"),
        (lambda ns, a: ns.max(a(2), where=[True, False]), "needs initial"),
        (lambda ns, a: ns.add(a(2), a(2).astype("float32"), casting="no"), "'no'"),
        (lambda ns, a: ns.concatenate([a(2)], dtype=int), "same_kind"),
        (lambda ns, a: ns.concatenate([a(2)], out=a(2), dtype=float), "not both"),
        (lambda ns, a: ns.dot(a(2, 2), a(2), out=a(2).astype("float32")), "float64"),
        (lambda ns, a: a(2).astype(int, casting="safe"), "'safe'"),
        (lambda ns, a: ns.take(a(2), [0], mode="round"), "mode"),
        (lambda ns, a: ns.copyto(a(2).astype(int), 0.5), "same_kind"),
        (lambda ns, a: ns.put(a(2), [2], 1), "out of bounds"),
        (lambda ns, a: ns.putmask(a(2), [True], 1), "mask of 2"),
        (lambda ns, a: ns.place(a(2), [True, False], []), "no values"),
        (lambda ns, a: ns.select([a(2)], [a(2)]), "booleans"),
        (lambda ns, a: ns.choose([0, 2], [a(2), a(2)]), "outside"),
        (lambda ns, a: ns.ravel_multi_index([[2]], (2,)), "outside"),
        (lambda ns, a: ns.block([[a(2)], a(2)]), "equally deep"),
        (lambda ns, a: ns.lexsort([a(2), a(3)]), "one shape"),
        (lambda ns, a: ns.add.reduceat(a(2), [2]), "outside"),
        (lambda ns, a: ns.gcd(a(2), 1), "not defined"),
        (lambda ns, a: ns.packbits(a(2)), "integers"),
        (lambda ns, a: ns.histogramdd(a(3, 2), [2, 2, 2]), "each axis"),
        (lambda ns, a: ns.polyfit(a(3), a(2), 1), "3 rows"),
        (lambda ns, a: ns.linalg.eigh(a(2, 2), "X"), "UPLO"),
        (lambda ns, a: ns.linalg.matrix_rank(a(2, 2), 0.1, rtol=0.1), "not both"),
        (lambda ns, a: setattr((a(2, 3) * 1).T, "shape", 6), "without a copy"),
    ],
)
def test_bad_input_raises_what_numpy_raises(call, cause, a2):
    with pytest.raises((ValueError, TypeError, IndexError, AttributeError)) as theirs:
        from_numpy(call, Arrays("float64"))
    kind = next(base for base in theirs.type.__mro__ if base.__module__ == "builtins")
    with pytest.raises(kind, match=cause):
        call(xp, Arrays("float64", a2))


def test_a_form_that_we_lack_says_where_to_go(a2):
    x = xp.ones(3)
    with pytest.raises(TypeError, match=r"weights=\. aclnn_array\.numpy takes this call"):
        xp.quantile(x, 0.5, method="inverted_cdf", weights=x)
    with pytest.raises(ValueError, match="writeable cannot be changed"):
        x.flags.writeable = False


@on_cpu_and_a2
def test_base_and_flags(place):
    def facts(x):
        views = [x[1:], x.T[0], x.reshape(-1)[::2], x.view(), x[...], x.real, x.swapaxes(0, 1)]
        views += [x[None].squeeze(), x.diagonal()]
        new = [x, x + 1, x.copy(), x.copy("F"), x[[0]], x.T.flatten(), x.astype("float32", "F")]
        flags = [[y.flags[key] for key in ("C", "F", "OWNDATA")] for y in views + new]
        return [y.base is x for y in views], [y.base for y in new], flags

    assert facts(xp.ones((2, 3), "complex64", device=place)) == facts(np.ones((2, 3), "complex64"))


@on_cpu_and_a2
def test_a_new_shape_reaches_operations_and_compiled_functions(place):
    x = xp.arange(6.0, device=place)
    held, other = [(x,)], x[:]
    functions = [xp.compile(lambda: x + 1), xp.compile(lambda: sum(held[0]) + 1), lambda: x + 1]
    for shape in ((6,), (2, -1), (3, 2)):
        x.shape = shape
        for function in functions * 2:
            assert_same(function(), np.arange(1.0, 7).reshape(shape))
    assert other.shape == (6,)
