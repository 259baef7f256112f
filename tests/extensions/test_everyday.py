"""NumPy's everyday functions, against NumPy."""

import warnings
from itertools import count

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._ops import convolution, counting
from aclnn_array._records.arrangements import ARRANGEMENTS
from tests.extensions.everyday_calls import ARITHMETIC, ARRANGING, INF, NAN, ORDERED, windows
from tests.extensions.placement import assert_like, place  # noqa: F401
from tests.support import assert_same, placed

CALLS = ARRANGING | ARITHMETIC | ORDERED
METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf hazen weibull
    closest_observation interpolated_inverted_cdf median_unbiased normal_unbiased""".split()  # noqa: SIM905


class Arrays:
    """The same series of arrays each time: NumPy's, or ours in changing layouts."""

    def __init__(self, dtype, device=None, seed=0):
        self.dtype, self.device = np.dtype(dtype), device
        self.random, self.turns = np.random.default_rng(seed), count(seed)

    def _made(self, values):
        values = np.asarray(values).astype(self.dtype)
        if self.device is None:
            return values
        return placed(values, self.device, ARRANGEMENTS[next(self.turns) % len(ARRANGEMENTS)])

    def _values(self, shape):
        real, imag = self.random.uniform(-4, 4, (2, *shape))
        return np.asarray({"b": real > 0, "c": real + 1j * imag}.get(self.dtype.kind, real))

    def __call__(self, *shape):
        return self._made(self._values(shape))

    def positive(self, *shape):
        return self._made(self.random.uniform(1, 4, shape))

    def few(self, *shape):
        """With many repeats."""
        extra = {"f": [NAN, INF], "c": [1j]}.get(self.dtype.kind, [])
        return self._made(self.random.choice([-1, 0, 1, 1, *extra], shape))

    def gaps(self, *shape):
        """With NaN in the whole first row, and here and there after the second."""
        values = self._values(shape)
        if self.dtype.kind in "fc":
            values[0] = values[2:][self.random.random(values[2:].shape) < 0.3] = NAN
        return self._made(values)


def from_numpy(call, *args):
    with warnings.catch_warnings(action="ignore"):
        return call(np, *args)


def compare(call, dtype, device, seed=0):
    with np.errstate(all="ignore"):
        actual = call(xp, Arrays(dtype, device, seed))
    assert_like(actual, from_numpy(call, Arrays(dtype, None, seed)), device)


def dtypes_for(name):
    others = ["complex128"] * (name not in ORDERED) + ["bool"] * (name in ARRANGING)
    return ["float32", "int64", "float64", *others]


@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy_on_the_cpu(name):
    for seed, dtype in enumerate(dtypes_for(name) * 3):
        with xp.use_device("sim:a3"):
            compare(CALLS[name], dtype, xp.Device("cpu"), seed)


@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy_and_stays_on_an_a2(name, place):  # noqa: F811
    with xp.options(fallback="error"):
        for dtype in ("float32", "int64"):
            compare(CALLS[name], dtype, place)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_of_quantiles(method):
    def call(ns, a):
        levels = np.arange(41) / 40
        plain = [ns.quantile(a(n), levels, method=method) for n in (1, 4, 5, 10)]
        return [*plain, ns.nanquantile(a.gaps(6, 8), levels, 1, method=method)]

    compare(call, "float64", xp.Device("cpu"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    "call",
    [
        lambda ns, x: ns.einsum("i,i,i", x, x, x),
        lambda ns, x: ns.nanmean(x),
        lambda ns, x: ns.nanstd(x),
        lambda ns, x: ns.nanmedian(x),
        lambda ns, x: ns.quantile(x, 0.3),
        lambda ns, x: ns.average(x, weights=abs(x)),
        lambda ns, x: ns.convolve(x, x[:9]),
        lambda ns, x: ns.trapezoid(x),
        lambda ns, x: ns.gradient(x, 0.3),
        lambda ns, x: ns.polyval(x[:4], x),
        lambda ns, x: ns.sinc(x) if ns is xp else np.where(x % 1 == 0, x == 0, np.sinc(x)),
    ],
)
def test_16_bit_floats_are_rounded_once(call, dtype):
    x = xp.asarray(Arrays("float64")(300), dtype, device="cpu")
    expected = np.asarray(call(np, xp.asnumpy(x).astype("float32")))
    assert_same(call(xp, x), expected.astype(x.dtype), ulp=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda ns: [ns.logspace(-1, 2, 7), ns.logspace(0, 4, 4, False, 2, "float32")],
        lambda ns: [ns.logspace(0, 1j, 3), ns.geomspace(-3, -700, 5), ns.geomspace(2, 9, 1)],
        lambda ns: [ns.identity(3), ns.identity(2, bool), ns.diag_indices(2, 3)],
        lambda ns: [ns.triu_indices(3, 1), ns.tril_indices(2, -1, 4)],
        lambda ns: ns.pad(np.ones((1, 2)), [[0, 1], [1, 0]], constant_values=NAN),
        lambda ns: ns.convolve([1.0, 2, NAN, 4, 5, 6, 7], [INF, 1]),
        lambda ns: ns.interp([0, 0.5, 1, 1.5, 2.5, NAN], [0, 1, 2, 3], [1, INF, INF, 2]),
        lambda ns: ns.nan_to_num([complex(INF, NAN), complex(1, -INF)], neginf=-5),
        lambda ns: ns.nanmax([[-INF, NAN], [NAN, NAN]], 1),
        lambda ns: ns.nanvar([[1, INF, NAN], [1, NAN, NAN]], 1, ddof=1),
        lambda ns: ns.nanmedian([1.7e308, NAN]),
        lambda ns: ns.histogram(np.arange(50) ** 2, "auto"),
        lambda ns: ns.histogram(np.arange(11) / 10, 10),
        lambda ns: ns.histogram([0, 0], [0, 1], weights=[2**60, 1]),
        lambda ns: ns.bincount([0, 1, 1, 2], [1e30, 1, 1, INF]),
        lambda ns: ns.cov([ns.asarray([1.0, 2, 4]), ns.asarray([0.0, 1, 1])]),
        lambda ns: ns.isclose(1, 1 + 1e-9),
    ],
)
@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
def test_edge_cases_from_host_data(call, name):
    with xp.use_device(name), np.errstate(all="ignore"):
        assert_like(call(xp), from_numpy(call), xp.Device(name))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda ns, a: ns.einsum("ij,jk", a(2, 3), a(2, 3)), "lengths for 'j'"),
        (lambda ns, a: ns.einsum("ii", a(1, 3)), "lengths for 'i'"),
        (lambda ns, a: ns.einsum("i,j", a(2)), "1 operands"),
        (lambda ns, a: ns.einsum("i", a(2, 2)), "do not fit"),
        (lambda ns, a: ns.einsum("i->ii", a(2)), "each once"),
        (lambda ns, a: ns.einsum("...i->i", a(2, 2)), "needs '...'"),
        (lambda ns, a: ns.einsum("i$", a(2, 2)), "are letters"),
        (lambda ns, a: ns.einsum("i,i", a(2), a(2), dtype="float32"), "cannot cast"),
        (lambda ns, a: ns.pad(a(2), -1), "at least 0"),
        (lambda ns, a: ns.pad(a(2), 1.5), "integers"),
        (lambda ns, a: ns.pad(a(2), (1, 2, 3)), "a pair"),
        (lambda ns, a: ns.pad(a(0), 1, "edge"), "empty axis"),
        (lambda ns, a: ns.pad(a(2), 1, "edge", constant_values=1), "constant_values"),
        (lambda ns, a: ns.pad(a(2), 1, "mirror"), "no mode"),
        (lambda ns, a: windows(ns, a(2), 3), "larger"),
        (lambda ns, a: windows(ns, a(9)[::2], 2).__setitem__(..., 0), "sliding windows"),
        (lambda ns, a: ns.split(a(5), 2), "equal division"),
        (lambda ns, a: ns.dot(a(2, 3), a(2)), "not aligned"),
        (lambda ns, a: ns.nanargmax(a.gaps(3, 2), 1), "All-NaN"),
        (lambda ns, a: ns.nanmax(a(0)), "empty axis"),
        (lambda ns, a: ns.nanmean(a(2), dtype=int), "int64"),
        (lambda ns, a: ns.percentile(a(2), 101), "range"),
        (lambda ns, a: ns.quantile(a(2), NAN), "range"),
        (lambda ns, a: ns.quantile(a(2), 0.5, method="best"), "no method"),
        (lambda ns, a: ns.average(a(2), weights=[1, -1]), "sum to zero"),
        (lambda ns, a: ns.average(a(2, 3), weights=a(3)), "need an axis"),
        (lambda ns, a: ns.cov(a(2), fweights=[1, 0.5]), "integers"),
        (lambda ns, a: ns.cov(a(2), aweights=[1, -1]), "negative"),
        (lambda ns, a: ns.bincount(a(2)), "integers"),
        (lambda ns, a: ns.bincount([1, -1]), "negative"),
        (lambda ns, a: ns.bincount([1, 1], a(3)), "weights of shape"),
        (lambda ns, a: ns.histogram(a.gaps(2, 2)), "not finite"),
        (lambda ns, a: ns.histogram(a(2), ns.asarray([1, 0])), "monotonically"),
        (lambda ns, a: ns.digitize(a(2), [0, 2, 1]), "monotonically"),
        (lambda ns, a: ns.convolve(a(2), a(0)), "not empty"),
        (lambda ns, a: ns.convolve(a(2), a(2), "wide"), "mode"),
        (lambda ns, a: ns.interp(a(2), a(2), a(3)), "one length"),
        (lambda ns, a: ns.gradient(a(2), edge_order=2), "at least 3"),
        (lambda ns, a: ns.gradient(a(3), a(2)), "3 coordinates"),
        (lambda ns, a: ns.linalg.norm(a(2, 2, 2), 1), "one axis or two"),
        (lambda ns, a: ns.linalg.lstsq(a(3, 2), a(2)), "as many rows"),
    ],
)
def test_bad_input_raises_what_numpy_raises(call, cause, a2):
    with pytest.raises((ValueError, TypeError, ZeroDivisionError)) as theirs:
        from_numpy(call, Arrays("float64"))
    with pytest.raises(theirs.type, match=cause):
        call(xp, Arrays("float64", a2))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: xp.pad(x, 1, "reflect", reflect_type="odd"), "odd"),
        (lambda x: xp.ravel(x, "Z"), "'Z'"),
        (lambda x: xp.einsum("i", x, optimize=["einsum_path", (0,)]), "own order"),
        (lambda x: xp.lib.stride_tricks.sliding_window_view(x, 2, writeable=True), "writeable"),
        (lambda x: xp.quantile(x, 0.5, weights=x), "weights"),
    ],
)
def test_what_is_unsupported_raises(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(xp.ones(3, device="cpu"))


# Each call on a matrix of four columns, and how often it may wait.
COSTS = {
    "einsum": (lambda x: xp.einsum("ij,kj,kl->il", x, x, x), 0),
    "pad": (lambda x: xp.pad(x, len(x) * 3, "reflect"), 0),
    "nanstd": (lambda x: xp.nanstd(x, 1), 0),
    "nanmax": (lambda x: xp.nanmax(x, 1), 0),
    "nanargmin": (lambda x: xp.nanargmin(x, 1), 1),
    "median": (lambda x: [xp.median(x, 1), xp.nanmedian(x, 1)], 0),
    "quantile": (lambda x: xp.nanquantile(x, np.linspace(0, 1, len(x)), 1), 0),
    "kron": (lambda x: xp.kron(x, x), 0),
    "isclose": (lambda x: xp.allclose(x, xp.nan_to_num(x)), 0),
    "corrcoef": (xp.corrcoef, 0),
    "bincount": (lambda x: xp.bincount(xp.argsort(x[:, 0]), x[:, 1]), 1),
    "histogram": (lambda x: xp.histogram(x, len(x)), 1),
    "histogram in a range": (lambda x: xp.histogram(x, len(x), (0, 1)), 0),
    "unique": (lambda x: xp.unique(x, True, True, True), 2),
    "unique rows": (lambda x: xp.unique(x, axis=0), 1),
    "interp": (lambda x: xp.interp(x, xp.sort(x[:, 0]), x[:, 1]), 0),
    "gradient": (lambda x: xp.trapezoid(xp.gradient(x, x[:, 0], axis=0)), 0),
    "convolve": (lambda x: xp.convolve(xp.ravel(x), x[:, 0]), 0),
    "polyval": (lambda x: xp.polyval([1, 2, 3], x), 0),
}


@pytest.mark.parametrize("name", COSTS)
def test_ten_times_the_size_takes_no_more_launches_or_waits(name, a2):
    call, waits = COSTS[name]
    seen = []
    for rows in (6, 60):
        x = xp.asarray(Arrays("float32")(rows, 4))
        call(x)  # Constants are uploaded once.
        with xp.options(fallback="error"), xp.profile() as profile:
            call(x)
        seen.append((len(profile.launches), profile.syncs))
    assert seen[0] == seen[1]
    assert seen[0][1] <= waits


def test_einsum_builds_no_outer_product(new_card):
    device = new_card()
    x = xp.ones((500, 2), "float32", device=device)
    assert_same(xp.einsum("ia,jb,ic,jc->ab", x, x, x, x), np.full((2, 2), 500_000, "float32"))
    assert xp.memory_info(device).peak < 500 * 500


def test_long_work_goes_in_stretches(a2, monkeypatch):
    monkeypatch.setattr(convolution, "windows_at_once", lambda *sizes: 5)
    monkeypatch.setattr(counting, "_TALLIED_AT_ONCE", 7)
    compare(lambda ns, a: ns.convolve(a(20), np.float32([INF, 1, 2, -INF])), "float32", a2)
    compare(CALLS["bincount"], "float32", a2)


def test_a_long_float64_convolution_says_why_it_takes_the_host(a2):
    route = xp.route("convolve", "float64", shape=(4000,))
    assert (route.kind, "multiply-adds" in route.reason) == ("host", True)
    assert xp.route("convolve", "float32", shape=(4000,)).kind == "composed"


def test_views_share_memory(a2):
    x = xp.zeros((3, 3), "float32")
    views = [
        xp.ravel(x),
        xp.diag(x),
        xp.einsum("ii->i", x),
        xp.split(x, 3)[0],
        windows(xp, x, (2, 2)),
    ]
    x[0, 0] = NAN
    assert xp.nan_to_num(x, copy=False, nan=5) is x
    assert [float(xp.ravel(view)[0]) for view in views] == [5] * len(views)
