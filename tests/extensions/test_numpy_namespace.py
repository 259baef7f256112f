"""`aclnn_array.numpy`: NumPy's names and answers, on our arrays."""

import importlib
import io
import warnings

import numpy as np
import pandas as pd
import pytest

import aclnn_array as xp
import aclnn_array.numpy as anp
from tests.extensions.placement import assert_like

pytestmark = pytest.mark.parametrize("device", ["cpu", "sim:a2"], indirect=True)
VALUES = np.random.default_rng(0).uniform(0.1, 0.9, (3, 4))

ON_DEVICE = {
    "scalar types": lambda ns, x: (x.astype(ns.float32) * ns.float32(0.5), ns.zeros(2, ns.intc)),
    "isscalar": lambda ns, x: [ns.isscalar(y) for y in (x.sum(), x[0, 0], x, ns.array(1), 2, "a")],
    "NumPy's answer": lambda ns, x: (ns.clip(x.astype("f4"), ns.float64(0), 1), ns.var(x, ddof=20)),
    "NumPy's parameter names": lambda ns, x: (
        ns.sum(a=x, axis=0),
        ns.eye(N=2, M=3),
        ns.arange(stop=3),
    ),
    "out by position": lambda ns, x: ns.add(x, 1, x * 0),
    "an array for a scalar": lambda ns, x: [
        (y, ns.isscalar(y))
        for y in (*ns.modf(x[0, 0], out=...), ns.add.reduce(x[0], out=...), ns.sqrt(2, out=...))
    ],
    "host data": lambda ns, x: (ns.mean([1, 2]), ns.sin([1, 2]), ns.dot(VALUES.T, VALUES)),
    "no values": lambda ns, x: (
        (ns.result_type(x, 1j), ns.can_cast(x, "f4", "same_kind"), ns.iterable(x[0, 0])),
        (str(ns.finfo(x.dtype)), ns.finfo(ns.float32).eps.dtype, ns.common_type(x)),
    ),
    "order K by default": lambda ns, x: [f(x.T).strides for f in (ns.copy, ns.array, ns.ones_like)],
    "an upload keeps its order": lambda ns, x: [
        f(data).ravel("K")
        for f in (ns.asarray, ns.asanyarray, ns.array)
        for data in (VALUES.T, VALUES.T[::2], VALUES[:, ::2])
    ],
    "poly1d": lambda ns, x: ns.poly1d(x[0] * [0, 1, 0, 1])(x),
    "arrays as ends": lambda ns, x: [
        ns.linspace(x[0], x[:, :1], 3, axis=-1),
        ns.linspace(x[0], 2, 4, False, True, "float32"),
        ns.logspace(x[0], 1, 3, base=x[1]),
        ns.geomspace(-x[0], [-2], 4, axis=1),
    ],
    "memory": lambda ns, x: ns.shares_memory(x, ns.meshgrid(x[0], [1], copy=False)[0], max_work=9),
    "views as ndarray": lambda ns, x: (x.view(ns.ndarray), x.view("i8", np.ndarray)),
    "no fields to sort by": lambda ns, x: x.argsort(0, None, None),
    "a grid between arrays": lambda ns, x: ns.mgrid[x[:, :1] : 1 : 3j, x[:, :1] : 2 : 3j],
    "submodules": lambda ns, x: (ns.linalg.norm(x), ns.fft.fftshift(x)),
}
ON_HOST = {
    "numpy.i0": lambda ns, x: ns.i0(x),
    "numpy.kaiser": lambda ns, x: ns.kaiser(4, 2),
    "numpy.r_": lambda ns, x: ns.r_["0,2", x[0], x[1]],
    "numpy.fft.fftn": lambda ns, x: ns.fft.fftn(x, axes=(0, 0)),
    "spacing": lambda ns, x: ns.spacing(x),
    "arctan2.reduce": lambda ns, x: ns.arctan2.reduce(x),
    "numpy.quantile": lambda ns, x: ns.quantile(x, 0.5, method="inverted_cdf", weights=x),
    "numpy.lib.scimath.sqrt": lambda ns, x: ns.emath.sqrt(-x),
    "numpy.polynomial.legendre.legval": lambda ns, x: ns.polynomial.legendre.legval(x, [1, 2, 3]),
}
LEFT_TO_NUMPY = {
    "text": lambda ns: ns.unique(ns.concatenate([ns.array(["b", "a"]), ["a"]])),
    "text compared": lambda ns: ns.equal(ns.zeros(2, "U1"), ""),
    "objects": lambda ns: ns.array([1, None]),
    "a huge integer": lambda ns: ns.array([2**70]),
    "dates": lambda ns: ns.arange("2020-01", "2020-03", dtype="datetime64[M]"),
    "records": lambda ns: ns.zeros(2, [("a", int)]),
    "another byte order": lambda ns: ns.ones(2, ">f4"),
    "masked": lambda ns: ns.sqrt(ns.ma.masked_less([4.0, 1], 2)),
    "matrix": lambda ns: ns.multiply(ns.matrix([[1.0]]), 2),
    "Series": lambda ns: ns.exp(pd.Series([1.0])),
    "numbers": lambda ns: ns.sqrt(2),
    "astype to text": lambda ns: ns.arange(2).astype(str),
    "astype to another byte order": lambda ns: ns.arange(2).astype(">f4"),
    "a view in another byte order": lambda ns: ns.arange(2).view(">i8"),
    "a view of records": lambda ns: ns.arange(2).view("i8,i8").view(ns.recarray),
    "a view as a subclass": lambda ns: ns.ones((1, 1)).view(ns.matrix),
    "an operator with dates": lambda ns: ns.arange(2) * ns.timedelta64(3, "D"),
    "a file of text": lambda ns: ns.loadtxt(io.StringIO("a b"), str),
}


@pytest.mark.parametrize("job", ON_DEVICE)
def test_numpys_answer_with_no_host_route(job, device):
    with xp.options(fallback="error"):
        actual = ON_DEVICE[job](anp, anp.asarray(VALUES))
    assert_like(actual, ON_DEVICE[job](np, VALUES), device)


@pytest.mark.parametrize("name", ON_HOST)
def test_any_other_call_is_a_counted_host_route(name, device):
    with xp.profile() as seen:
        actual = ON_HOST[name](anp, anp.asarray(VALUES))
    assert_like(actual, ON_HOST[name](np, VALUES), device)
    assert seen.host_fallbacks == ([] if str(device) == "cpu" else [name])


@pytest.mark.parametrize("job", LEFT_TO_NUMPY)
def test_what_our_arrays_cannot_hold_is_left_to_numpy(job, device):
    actual, expected = LEFT_TO_NUMPY[job](anp), LEFT_TO_NUMPY[job](np)
    if job == "text compared":
        assert_like(actual, expected, device)
    else:
        assert (type(actual), repr(actual)) == (type(expected), repr(expected))


def test_a_write_through_numpy_arrives_or_raises(device):
    shared = bytearray(2)
    anp.frombuffer(shared, "u1")[0] = 3
    assert shared == b"\3\0"
    assert_like(anp.frombuffer(b"\3", "u1"), np.uint8([3]), device)

    def through_a_view(x):
        x.view("i8,")["f0"] = 1

    def through_nditer(x):
        for _, element in anp.nditer([0, x], op_flags=[["readonly"], ["writeonly"]]):
            element[...] = 1

    for write in (through_a_view, through_nditer):
        x = anp.zeros(2, int)
        if str(device) == "cpu":
            write(x)
            assert x.tolist() == [1, 1]
        else:
            with pytest.raises((ValueError, xp.UnsupportedError), match=r"read-only|cannot write"):
                write(x)


def test_a_card_says_that_it_will_not_raise_floating_point_errors(device):
    with anp.errstate(all="ignore"), warnings.catch_warnings(record=True, action="always") as seen:
        anp.seterr(over="raise")
        with anp.errstate(divide="raise"):
            assert (np.geterr()["divide"], np.geterr()["over"]) == ("raise", "raise")
    assert [x.category for x in seen] == [xp.DeviceWarning] * 2 * (str(device) != "cpu")


def test_ndarray(device):
    x = anp.ndarray((2, 3), anp.float32, order="F")
    assert (type(x), x.device, x.strides) == (xp.Array, device, (4, 8))
    assert [isinstance(y, anp.ndarray) for y in (x, VALUES, [])] == [True, True, False]
    memory = anp.arange(6)
    over = anp.ndarray((2,), int, memory, 8, (16,))
    assert (over.tolist(), anp.shares_memory(over, memory)) == ([1, 3], True)
    with pytest.raises(ValueError, match="reach beyond"):
        anp.ndarray((4,), int, memory, 8, (16,))
    assert issubclass(type("Mine", (anp.ndarray,), {}), np.ndarray)


def test_files_random_numbers_and_assertions(device, tmp_path):
    anp.savez(tmp_path / "a", x=anp.asarray(VALUES), names=anp.array(["a"]))
    with anp.load(tmp_path / "a.npz") as stored:
        assert_like(stored["x"], VALUES, device)
        assert stored["names"].tolist() == ["a"]
    drawn = anp.random.default_rng(1).random(3)
    assert_like(drawn, np.random.default_rng(1).random(3), device)
    with xp.options(fallback="error"):
        anp.testing.assert_array_equal(drawn, drawn * 1)
        with pytest.raises(AssertionError, match="Mismatched"):
            anp.testing.assert_allclose(drawn, drawn * 2)


def test_a_bad_name_or_keyword_raises_and_copies_nothing(device):
    x = anp.ones(2)
    with xp.options(fallback="error"):
        for function in (anp.sum, anp.i0, anp.sin):
            with pytest.raises(TypeError, match="axsi"):
                function(x, axsi=0)
    with pytest.raises(AttributeError, match=r"Use `np\.inf` instead"):
        anp.Inf  # noqa: B018
    with pytest.raises(AttributeError, match=r"use x\.reshape"):
        x.resize(1, 2)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("aclnn_array.numpy.nothing")
