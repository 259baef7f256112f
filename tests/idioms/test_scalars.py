"""The option `scalars`: results that NumPy gives as scalars."""

import copy
import operator
import pickle
import warnings

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import scalar_results


@pytest.fixture
def unwarned(monkeypatch):
    monkeypatch.setattr(scalar_results, "_warned", set())


def clock(np):
    x = np.linspace(0, 1, 5)
    t, times, dt = 0.0, [], x[1] - x[0]
    for _ in range(4):
        t += dt
        times.append(t)
    return times


def promotes(np):
    total = np.arange(4).sum()
    total /= 4
    return total


def broadcasts(np):
    first = total = np.arange(4.0).max()
    total += np.arange(3.0)
    return first, total


def repeats(np):
    n = np.asarray([1, 2]).sum()
    np.multiply(n, [0]), np.multiply([0], n)  # These cache plans for the same operands.
    items = alias = [7]
    items *= n
    return [0] * n, n * [1], (2,) * n, alias


def iterates(np):
    elements = list(np.arange(3.0))
    for element in elements:
        element += 1
    return elements


def updates_elements(np):
    x = np.arange(4)
    x[1] += 1.5
    x[x.argmax()] *= 2
    return x


def keeps_arrays_mutable(np):
    x = np.arange(3.0)
    made = [np.asarray(0.0), np.zeros(()), x[1, ...], x[2:].reshape(()), np.where(x[0] > 0, 1.0, 2)]
    made += [np.asarray(1).astype(np.float64), np.asarray(1.0).copy(), np.array(x.sum())]
    for array in made:
        array += 1
    return x, made


def keeps_scalars_immutable(np):
    s = np.arange(3.0).sum()
    made = [s.copy(), copy.copy(s), copy.deepcopy(s), s.astype(np.float32), s.real, s.imag, s.T]
    made += [pickle.loads(pickle.dumps(s)), s.squeeze(), s.reshape(()), s[()], np.asarray(1.0)[()]]
    for scalar in made:
        scalar += 1
    return s, made


def never_writes_through_a_view(np):
    s = np.arange(3.0).sum()
    views = [np.asarray(s), s[None], s[...], s.reshape(1), s.ravel(), np.atleast_2d(s)]
    views.append(np.expand_dims(s, 0))
    for view in views:
        view += 1
    return s, views


def indexes_as_an_int(np):
    a = np.arange(6.0).reshape(3, 2)
    i = a[:, 0].argmax()
    a[i][0] = -1
    column = a[:, i - 1]
    column *= 2
    picked = a[np.asarray(0)]
    picked += 100
    return a


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return (value.tolist(), value.dtype) if hasattr(value, "dtype") else value


@pytest.mark.parametrize(
    "program",
    [
        *(clock, promotes, broadcasts, repeats, iterates, updates_elements, keeps_arrays_mutable),
        *(keeps_scalars_immutable, never_writes_through_a_view, indexes_as_an_int),
    ],
)
@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
def test_numpys_meaning(name, program):
    with xp.use_device(name), xp.options(scalars="numpy"):
        assert plain(program(xp)) == plain(program(np))


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift"]
)
def test_every_assignment_makes_a_new_value_even_after_a_mutable_one(name):
    assign = getattr(operator, f"i{name}")
    with xp.options(scalars="mutable"):
        s = xp.asarray([6.0 if name == "truediv" else 6]).sum()
        assert assign(s, 2) is s
    with xp.options(scalars="numpy"):
        s = xp.asarray([6.0 if name == "truediv" else 6]).sum()
        assert assign(s, 2) == assign(6, 2)
        assert s == 6


def test_mutable_is_silent(unwarned):
    with warnings.catch_warnings(action="error"), xp.options(scalars="mutable"):
        assert [float(t) for t in clock(xp)] == [1, 1, 1, 1]
        assert ([1] * xp.arange(3).sum()).tolist() == [3]


def test_unset_warns_once_at_the_line(unwarned):
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert [float(t) for t in clock(xp)] == [1, 1, 1, 1]
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (__file__, clock.__code__.co_firstlineno + 4)
    assert "every other name" in str(warning.message)
    assert "scalars='numpy'" in str(warning.message)


def test_unset_warns_of_a_scalar_in_a_list_and_of_repetition(unwarned):
    totals = [xp.arange(3).sum()] * 2
    with pytest.warns(RuntimeWarning, match="in place"):
        totals[0] += 1
    with pytest.warns(RuntimeWarning, match="repeat"):
        [0] * totals[0]


def test_unset_is_silent_where_the_meanings_agree_and_in_libraries(unwarned):
    x, made = xp.arange(3.0), xp.asarray(0.0)
    library = compile("s += 1", "/env/lib/site-packages/library.py", "exec")
    with warnings.catch_warnings(action="error"):
        x[1] += 1
        x[x.argmax()] *= 2
        made += 1
        exec(library, {"s": x.sum()})
        xp.polyval(x, x[1]), xp.nanvar(x, ddof=1), xp.var(x[1])
    assert x.tolist() == [0, 4, 2]


def test_the_environment_chooses(monkeypatch):
    monkeypatch.setenv("ACLNN_ARRAY_SCALARS", "numpy")
    assert [float(t) for t in clock(xp)] == [0.25, 0.5, 0.75, 1]
    with pytest.raises(ValueError, match="scalars must be one of"):
        xp.set_options(scalars="python")


@pytest.mark.parametrize("device", ["cpu", "sim:a2"])
@pytest.mark.parametrize(
    "write",
    [
        "m[s][0] = 9",
        "m[s][0] += 9",
        "row = m[s]; row += 9",
        "m[:, s][1:] = 9",
        "m[s, 0, ...][()] = 9",
    ],
)
def test_unset_warns_of_a_write_that_numpy_would_make_to_a_view(unwarned, device, write):
    m = xp.eye(2, device=device)
    with pytest.warns(RuntimeWarning, match="writes to a copy") as caught:
        exec(write, {"m": m, "s": m[1].argmax()})
    assert [(warning.filename, warning.lineno) for warning in caught] == [("<string>", 1)]
    assert m.tolist() == [[1, 0], [0, 1]]


def test_unset_is_silent_where_no_write_is_lost(unwarned):
    m = xp.eye(2)
    s = m[1].argmax()
    with warnings.catch_warnings(action="error"):
        row = m[s]
        m[s] += 1
        m[s, 0] = 5
        for own in (row.copy(), row * 1, m[[1]], m[xp.asarray(1)]):
            own[0] = 7
            own += 1
    del row
    assert (m.tolist(), scalar_results.copies_for_views) == ([[1, 0], [5, 2]], {})


@pytest.mark.parametrize("device", ["cpu", "sim:a2"])
@pytest.mark.filterwarnings("ignore::aclnn_array.HostFallbackWarning")
def test_determinants_are_scalars(device):
    m = xp.eye(2, dtype=xp.float32, device=device)
    with xp.options(scalars="numpy"):
        for result in (xp.linalg.det(m), *xp.linalg.slogdet(m)):
            assert operator.iadd(result, 1) is not result
