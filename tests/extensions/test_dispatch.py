"""NumPy's own functions, called on our arrays."""

import numpy as np
import pytest
import scipy.special

import aclnn_array as xp
from tests.extensions.placement import assert_like, on_cpu_and_a2, place

__all__ = ["place"]

VALUES = np.random.default_rng(1).uniform(0.1, 0.9, (4, 4))

ON_DEVICE = {
    "ufunc": lambda a: np.arcsin(a),
    "NumPy array first": lambda a: VALUES - a,
    "NumPy scalar first": lambda a: np.float32(0.5) < a,
    "out and where": lambda a: np.add(a, 1, out=a * 0, where=a > 0.5),
    "two results": lambda a: np.divmod(a, 0.25),
    "matmul": lambda a: VALUES @ a,
    "reduce": lambda a: np.add.reduce(a, 1),
    "accumulate": lambda a: np.maximum.accumulate(a),
    "outer": lambda a: np.subtract.outer(a[0], a[1]),
    "SciPy's ufunc": lambda a: scipy.special.erf(a),
    "options by position": lambda a: np.std(a, 0, None, None, 1, True),
    "defaults spelt out": lambda a: np.sum(a, axis=None, dtype=None, out=None),
    "operands by name": lambda a: np.tile(A=a, reps=2),
    "other names": lambda a: np.clip(a, a_min=0.3, a_max=0.6),
    "clip by position": lambda a: np.clip(a, None, 0.6),
    "list": lambda a: np.concatenate([a, VALUES], axis=1),
    "where": lambda a: (np.where(a > 0.5, a, 0), np.where(a > 0.5)),
    "submodule": lambda a: (np.linalg.solve(a, a[0]), np.fft.fftshift(a)),
    "creation": lambda a: np.full_like(a, 2, order="C", shape=(2,)),
    "keywords": lambda a: (np.sum(a, where=a > 0.5), np.add(a, 1, casting="unsafe")),
    "like": lambda a: np.zeros(3, like=a),
    "memory": lambda a: [
        (np.shares_memory(a[:, ::2], other), np.may_share_memory(a[:, ::2], other))
        for other in (a[::-1], a[:, 1::2], a.view("uint8")[2, 7:9], a[:0], a + 1, [1.0])
    ],
    "no array": lambda a: (np.shape(a), np.ndim(a), np.result_type(a, 1), np.iscomplexobj(a)),
}
ON_HOST = {
    "numpy.i0": lambda a: np.i0(a),
    "numpy.linalg.qr": lambda a: np.linalg.qr(a, mode="raw"),
    "numpy.where": lambda a: np.where(a[0] > 0.5, "yes", "no").tolist(),
    "numpy.pad": lambda a: np.pad(a, 1, "reflect", reflect_type="odd"),
    "numpy.mean": lambda a: np.mean(a * 9, dtype=int),
    "spacing": lambda a: np.spacing(a),
    "add": lambda a: np.add(a, 1, signature="dd->d"),
    "subtract.reduceat": lambda a: np.subtract.reduceat(a, [0, 2]),
    "arctan2.reduce": lambda a: np.arctan2.reduce(a),
    "reciprocal": lambda a: np.reciprocal(a.astype(int) + 2),
}


@on_cpu_and_a2
@pytest.mark.parametrize("job", ON_DEVICE)
def test_a_function_that_we_have_stays_on_the_device(place, job):
    with xp.options(fallback="error"):
        result = ON_DEVICE[job](xp.asarray(VALUES, device=place))
    assert_like(result, ON_DEVICE[job](VALUES), place)


@on_cpu_and_a2
@pytest.mark.parametrize("name", ON_HOST)
def test_any_other_call_is_a_counted_fallback(place, name):
    with xp.profile() as seen:
        result = ON_HOST[name](xp.asarray(VALUES, device=place))
    assert_like(result, ON_HOST[name](VALUES), place)
    assert seen.host_fallbacks == ([] if str(place) == "cpu" else [name])


def test_the_fallback_option_governs_it(place):
    x = xp.asarray(VALUES, device=place)
    with xp.options(fallback="error"), pytest.raises(xp.UnsupportedError, match=r"numpy\.i0"):
        np.i0(x)
    with xp.options(fallback="warn"), pytest.warns(xp.HostFallbackWarning) as caught:
        np.i0(x)
    assert caught[0].filename == __file__


@on_cpu_and_a2
@pytest.mark.parametrize(
    "write",
    [
        lambda a: np.putmask(a.T, a > 0.5, 7),
        lambda a: np.put(a, [1, 5], [8, 9]),
        lambda a: np.copyto(a[::2], 3),
        lambda a: np.sum(a + 1, 0, None, a[1]),
        lambda a: np.hypot.at(a, ([0, 0], [1, 1]), 2),
        lambda a: np.modf(a * 9, out=(a[...], a * 0)),
    ],
)
def test_what_numpy_writes_reaches_our_array(place, write):
    x, expected = xp.array(VALUES, device=place), VALUES.copy()
    write(x), write(expected)
    assert_like(x, expected, place)


def test_a_fallback_gives_back_its_out_and_uploads_nothing_else(place):
    x, out = xp.asarray(VALUES, device=place), xp.zeros(4, device=place)
    with xp.profile() as seen:
        assert np.arctan2.reduce(x, 0, out=out) is out
    assert seen.bytes_to_device == out.nbytes


def test_two_devices_are_refused(place):
    with pytest.raises(ValueError, match="two devices"):
        np.polyfit(xp.ones(3, device=place), xp.ones(3), 1)


def test_another_array_type_gets_its_turn(place):
    class Other:
        def __array_ufunc__(self, *args, **keywords):
            return "theirs"

        __array_function__ = __array_ufunc__

    x = xp.ones(2, device=place)
    assert np.add(x, Other()) == np.concatenate([x, Other()]) == "theirs"


@pytest.mark.parametrize(
    "hidden",
    [
        np.asarray,
        lambda x: np.array([x, x]),
        lambda x: np.from_dlpack(x, device="cpu"),
        lambda x: np.ones(2).__iadd__(x),
        lambda x: np.ones(2).__setitem__(..., x),
        lambda x: np.ones(2)[x.astype(int)],
        lambda x: np.copyto(np.ones(2), x),
        lambda x: np.fill_diagonal(np.ones((2, 2)), x),
        lambda x: np.cumsum(x, out=np.ones(2)),
        lambda x: np.add.at(np.ones(2), [0, 1], x),
        lambda x: np.add(np.ma.ones(2), x),
    ],
)
def test_every_hidden_copy_is_found(place, hidden):
    x = xp.ones(2, device=place)
    with pytest.raises(xp.UnsupportedError, match="implicitly"):
        hidden(x)
    with xp.options(implicit_transfer="allow"):
        hidden(x)


def test_a_numpy_array_stays_one_when_changed_in_place(place):
    total = kept = np.ones(2)
    with xp.options(implicit_transfer="allow"):
        total += xp.ones(2, device=place)
    assert total is kept
    assert total.tolist() == [2, 2]


def test_a_name_that_we_lack_points_to_numpy():
    with pytest.raises(AttributeError, match=r"Use aclnn_array\.numpy\.genfromtxt"):
        xp.genfromtxt  # noqa: B018
    with pytest.raises(AttributeError, match=r"no attribute 'polyfat'$"):
        xp.polyfat  # noqa: B018
