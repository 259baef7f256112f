"""Scalars that NumPy takes as arrays, and `numpy.f(our_array)` where the standard differs."""

import collections
import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._api.protocols.numpy_semantics import DIFFERENCES
from aclnn_array._core.scalar_results import ScalarLayout
from tests.extensions.placement import assert_like, on_cpu_and_a2, place

__all__ = ["place"]

INF, NAN = np.inf, np.nan
TENTHS = [0.1, 0.7, 0.9]
SPECIAL = np.array([0.0, -0.0, 1, -1, 2.5, INF, -INF, NAN])
COMPLEX = np.array([[complex(re, im) for re in SPECIAL] for im in SPECIAL])
MASK = SPECIAL > 0

# Each takes the namespace, and what makes an array.
SCALARS_AS_ARRAYS = {
    "diff of uint8": lambda ns, a: ns.diff(a([0, 1, 1, 0], "u1"), prepend=0),
    "diff beyond int8": lambda ns, a: ns.diff(a([[1, 2]], "i1"), axis=0, prepend=-1, append=300),
    "diff of float32": lambda ns, a: ns.diff(a(TENTHS, "f4"), append=0.9),
    "diff of booleans": lambda ns, a: [ns.diff(a([1, 0], "?"), prepend=s) for s in (0, False)],
    "diff with a NumPy scalar": lambda ns, a: ns.diff(a([3, 1], "u1"), prepend=np.uint8(4)),
    "isin": lambda ns, a: (ns.isin(a(TENTHS, "f4"), 0.7), ns.isin(0.7, a(TENTHS, "f4"))),
    "isin of a large integer": lambda ns, a: ns.isin(a([2**24], "f4"), 2**24 + 1),
    "append": lambda ns, a: (ns.append(a([1], "u1"), -1), ns.hstack([0.7, a(TENTHS, "f4")])),
    "dot": lambda ns, a: (ns.dot(a([200], "u1"), 2), ns.outer(a([200], "u1"), 2)),
    "digitize": lambda ns, a: ns.digitize(0.7, a(TENTHS, "f4"), right=True),
    "union1d, which does not": lambda ns, a: ns.union1d(a(TENTHS, "f4"), 0.7),
}
AS_NUMPY = {
    "arange": lambda a: np.arange(a(1), 5, None, like=a(0)),
    "array": lambda a: np.array(a([[1, 2], [3, 4]]).T, like=a(0)).strides,
    **{
        name: lambda a, name=name: getattr(np, name)(a([[1, 2], [3, 4]]).T).strides
        for name in ("copy", "empty_like", "ones_like", "zeros_like")
    },
    "asarray": lambda a: np.asarray(a([[1, 2], [3, 4]]).T, "f4", like=a(0)).strides,
    "full_like": lambda a: np.full_like(a([[1, 2], [3, 4]]).T, 2, "f4").strides,
    **{
        f"fft.{name}": lambda a, name=name: getattr(np.fft, name)(a([[1, 2]]), axes=())
        for name in ("fft2", "fftn", "ifft2", "ifftn")
    },
    "geomspace": lambda a: np.geomspace(a([1.0, -2]), a([8.0, -54]), 4),
    "around": lambda a: np.around(a([1, 0], "?")),
    "clip": lambda a: [
        np.clip(a([0, 200], "u1"), *bounds)
        for bounds in [(np.int64(300), None), ([-1, 0], 5), (-1, 300), (a([0.5], "f4"), -1)]
    ],
    "concat": lambda a: np.concat([a([1], "u1"), 2], axis=None),
    "concatenate": lambda a: np.concatenate([0.7, a(TENTHS, "f4")], axis=None),
    "conj": lambda a: np.conj(a([1, 0], "?")),
    "conjugate": lambda a: np.conjugate(a([1j])),
    "diff": lambda a: np.diff(a([1, 2]), 0, prepend=5),
    "divmod": lambda a: np.divmod(a(SPECIAL)[:, None], a(SPECIAL)),
    "floor_divide": lambda a: [
        np.floor_divide(a(SPECIAL, "f4"), -INF),
        np.floor_divide(INF, a(SPECIAL), out=a(SPECIAL), where=MASK),
        np.floor_divide(a([-7, 7]), 2),
    ],
    "linalg.eig": lambda a: np.linalg.eig(a([[2.0, 0], [0, 3]])),
    "linalg.eigvals": lambda a: [
        np.linalg.eigvals(a(m)) for m in ([[2, 1], [0, 3]], [[0, -1], [1, 0]], [[1 + 0j]])
    ],
    "linalg.pinv": lambda a: [
        np.linalg.pinv(a(np.diag([1, 1e-8]), "f4")),
        np.linalg.pinv(a(np.diag([1, 1e-8]), "f4"), rtol=None),
        np.linalg.pinv(a(np.diag([1, 5e-16]))),
        np.linalg.pinv(a(np.diag([1, 0.1])), 0.5),
        np.linalg.pinv(a([[1, 2], [2, 4]], "f4")),
    ],
    "linspace": lambda a: (np.linspace(a(0, "f4"), 1, 5), np.linspace(a(0), a(1, "i1"), 5)),
    "logspace": lambda a: np.logspace(a(0, "f4"), 2, 3),
    "nanstd": lambda a: np.nanstd(a([1, 2]), ddof=2),
    "nanvar": lambda a: (np.nanvar(a([1, 2]), ddof=2), np.nanvar(a([1.0, 2]), ddof=2)),
    "pow": lambda a: np.pow(a(SPECIAL), 0.5),
    "power": lambda a: (np.power(a(SPECIAL, "f4"), 0.5), np.power(a([4]), 0.5)),
    "reciprocal": lambda a: (np.reciprocal(a([1, -1, 2])), np.reciprocal(a([2.0]))),
    "round": lambda a: (np.round(a([1, 0], "?")), np.round(a([1.26]), 1)),
    "searchsorted": lambda a: [
        np.searchsorted(a(TENTHS, dtype), key, side)
        for dtype in ("f2", "f4", "u1")
        for key in (0.1, 0.7, 1e-50, 300)
        for side in ("left", "right")
    ],
    "sign": lambda a: np.sign(a(COMPLEX)),
    "std": lambda a: np.std(a([[1.0, 2], [1, 3]]), 0, ddof=3),
    "trim_zeros": lambda a: [
        np.trim_zeros(a(values), trim)
        for values in (0, [], [0, 0], [0, NAN, 0, 2, -0.0], [[0, 0, 0], [0, 1, 0]])
        for trim in ("fb", "F", "b")
    ],
    "var": lambda a: (np.var(a([1.0, 2]), ddof=2), np.var(a([1.0, 2]), ddof=1)),
}


def maker(device):
    return lambda values, dtype=None: xp.asarray(np.array(values, dtype), device=device)


@pytest.fixture(autouse=True)
def _quiet():
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


@on_cpu_and_a2
@pytest.mark.parametrize("job", SCALARS_AS_ARRAYS)
def test_a_scalar_promotes_as_in_numpy(place, job):
    call = SCALARS_AS_ARRAYS[job]
    for namespace in (xp, np):
        assert_like(call(namespace, maker(place)), call(np, np.array), place)


@on_cpu_and_a2
def test_a_compiled_scalar_promotes_as_an_eager_one(place):
    def function(x, s):
        found = xp.searchsorted(x, s), np.searchsorted(x, s), xp.isin(x, s)
        return xp.diff(x, prepend=s), *found

    compiled, values = xp.compile(function, strict=True), np.array(TENTHS, "f4")
    for s in (0.7, 0.9, 0.7):
        found = values.searchsorted(np.float32(s)), values.searchsorted(s), np.isin(values, s)
        expected = np.diff(values, prepend=s), *found
        assert_like(compiled(xp.asarray(values, device=place), s), expected, place)


def test_the_default_float_does_not_round_a_scalar_beside_float64():
    x = xp.asarray(TENTHS)
    with xp.options(default_float="float32"):
        assert xp.diff(x, prepend=0.1)[0] == 0
        assert xp.diff(x.astype("f4"), prepend=0.1).dtype == xp.float32


def test_every_difference_has_a_case():
    assert AS_NUMPY.keys() == DIFFERENCES.keys()


@on_cpu_and_a2
@pytest.mark.parametrize("name", AS_NUMPY)
def test_numpys_function_gives_numpys_answer(place, name):
    on_host = name.startswith("linalg") or name == "reciprocal"
    with xp.options(fallback="allow" if on_host else "error"):
        result = AS_NUMPY[name](maker(place))
    assert_like(result, AS_NUMPY[name](np.array), place)


@on_cpu_and_a2
def test_the_namespace_keeps_the_standards_answer(place):
    x = maker(place)(TENTHS, "f4")
    assert xp.searchsorted(x, 0.7) == 1
    assert xp.clip(x, np.float64(0), 1).dtype == xp.float32
    assert xp.isnan(xp.var(x, ddof=3))


@on_cpu_and_a2
@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.roots(np.poly1d(x)),
        lambda x: np.poly(np.poly1d(x)),
        lambda x: np.polyval(x, np.poly1d(x)).coeffs,
        lambda x: np.polyder(np.poly1d(x)).coeffs,
        lambda x: np.lexsort(collections.deque([x, -x])),
        lambda x: np.choose([0, 1, 0], collections.deque([x, -x])),
        lambda x: np.select(collections.deque([x > 0]), collections.deque([x])),
    ],
)
def test_arrays_inside_other_objects_do_not_dispatch_for_ever(place, call):
    values = np.array([1.0, -3, 2])
    with xp.options(implicit_transfer="allow"):
        result = xp.asnumpy(call(xp.asarray(values, device=place)))
    np.testing.assert_allclose(result, call(values), strict=True)


@on_cpu_and_a2
@pytest.mark.parametrize(
    "call",
    [
        *(np.median, np.nanmedian, np.nanmax, np.nanmean, np.nanstd, np.nanargmax, np.ptp),
        *(np.average, np.trapezoid, np.cov, np.corrcoef, np.nansum, np.gcd.reduce),
        lambda x: np.percentile(x, 30),
        lambda x: np.average(x, weights=x, returned=True)[1],
        lambda x: np.var(x, ddof=3),
        lambda x: np.floor_divide(x[0], 0.3),
        lambda x: np.searchsorted(x, 2**63),
        lambda x: np.nanmax(x * 1.0),
    ],
)
def test_a_result_is_a_scalar_where_numpys_is(place, call):
    values = np.array([2, 4, 8])
    result = call(xp.asarray(values, device=place))
    assert (type(result._layout) is ScalarLayout) == isinstance(call(values), np.generic)
