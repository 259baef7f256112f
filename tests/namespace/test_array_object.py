import copy
import operator
import signal

import numpy as np
import pytest

import aclnn_array as xp
from aclnn_array._core import layout, registry
from aclnn_array._ops.arithmetic import ADD
from tests.support import assert_same


def test_repr(a2):
    assert repr(xp.asarray([[1.5, 2], [3, 4]], dtype=xp.bfloat16)) == (
        "Array([[1.5, 2. ],\n       [3. , 4. ]], dtype=bfloat16, device='sim:a2')"
    )
    assert repr(xp.asarray(True)) == "Array(True, dtype=bool, device='sim:a2')"
    assert repr(xp.empty((0, 2))) == "Array([], shape=(0, 2), dtype=float64, device='sim:a2')"


@pytest.mark.parametrize("shape", [(), (3,), (2000,), (7, 200), (8, 9, 30), (2, 600), (1001, 1)])
def test_str_is_numpys(shape, device):
    values = np.random.default_rng(0).normal(size=shape)
    assert str(xp.asarray(values).T) == str(values.T)


def test_python_scalars(device):
    x = xp.asarray([2.5, 0.0])
    assert (float(x[0]), int(x[0]), complex(x[0]), bool(x[1])) == (2.5, 2, 2.5 + 0j, False)
    assert f"{x[0]:.2f}" == "2.50"
    assert int(xp.asarray(2**64 - 1, dtype=xp.uint64)) == 2**64 - 1
    assert "abc"[xp.asarray(1)] == "b"
    assert [float(element) for element in x] == [2.5, 0]


@pytest.mark.parametrize(
    ("convert", "values", "error"),
    [
        (float, [1.0, 2.0], TypeError),
        (float, 1j, TypeError),
        (bool, [1, 2], ValueError),
        (bool, [], ValueError),
        (operator.index, 1.0, TypeError),
        (int, np.nan, ValueError),
        (len, 1, TypeError),
        (iter, 1, TypeError),
        (hash, [1], TypeError),
    ],
)
def test_what_cannot_be_converted(convert, values, error, device):
    with pytest.raises(error):
        convert(xp.asarray(values))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_its_own_memory(duplicate, device):
    x = xp.ones(2)
    duplicate(x)[0] = 5
    assert_same(x, [1.0, 1.0])


def test_an_unknown_operand_gets_its_turn(device):
    class Other:
        def __radd__(self, x):
            return "theirs"

        __ne__ = __radd__

    x = xp.ones(1)
    assert x + Other() == operator.ne(x, Other()) == "theirs"
    assert operator.eq(x, Other()).tolist() == [False]
    with pytest.raises(TypeError):
        x * "3"


def test_subclasses_of_python_numbers_promote_as_in_numpy(device):
    class Metres(float):
        pass

    for values, scalar in [(np.int8([1, 2]), signal.SIGINT), (np.float32([1, 2]), Metres(1.5))]:
        assert_same((xp.asarray(values) * scalar)[::-1], (values * scalar)[::-1])


def test_ever_new_shapes_do_not_grow_the_caches_for_ever(monkeypatch):
    monkeypatch.setattr(layout, "_MAX_REMEMBERED", 50)
    monkeypatch.setattr(registry, "_MAX_REMEMBERED", 20)
    x = xp.ones(200, device="cpu")
    assert [float(xp.sum(x[:n] + x[:n])) for n in range(200)] == list(range(0, 400, 2))
    assert len(layout._layouts) <= 51
    assert len(ADD._plans) <= 20
