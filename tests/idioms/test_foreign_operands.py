"""Operators with sequences and with other libraries' arrays."""

import array
import operator
from collections import deque
from fractions import Fraction
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

import aclnn_array as xp
from aclnn_array._api import conversion as ingestion
from tests.support import assert_same

BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


class HasArray:
    def __array__(self, dtype=None, copy=None):
        return np.arange(1, 4)


SEQUENCES = [
    *(range(1, 4), deque([1, 2, 3]), array.array("h", [1, 2, 3]), bytearray([1, 2, 3])),
    *(memoryview(array.array("i", [1, 2, 3])), HasArray()),
]
PANDAS = [pd.Series([1, 2, 3], index=[7, 5, 6]), pd.Index([1, 2, 3]), pd.RangeIndex(1, 4)]


@pytest.fixture(autouse=True)
def _transfers():
    with xp.options(implicit_transfer="allow"):
        yield


def pair(name="add"):
    theirs = np.asarray([3, 2, 1], dtype=float if name == "truediv" else int)
    return xp.asarray(theirs, copy=True), theirs


@pytest.mark.parametrize("other", SEQUENCES, ids=lambda other: type(other).__name__)
def test_any_sequence_of_numbers_is_an_operand(a2, other):
    for name in (*BINARY, *COMPARISONS, "matmul"):
        function = getattr(operator, f"__{name}__")
        ours, theirs = pair()
        assert_same(function(ours, other), function(theirs, other))
        if not isinstance(other, bytearray | memoryview):  # These compare and format bytes.
            assert_same(function(other, ours), function(other, theirs))


@pytest.mark.parametrize("other", SEQUENCES + PANDAS, ids=lambda other: type(other).__name__)
def test_an_assignment_writes_to_the_array(a2, other):
    for name in BINARY:
        function = getattr(operator, f"__i{name}__")
        ours, theirs = pair(name)
        assert function(ours, other) is ours
        function(theirs, np.asarray(other))
        assert_same(ours, theirs)


@pytest.mark.parametrize("name", ["cpu", "sim:a2"])
@pytest.mark.parametrize("other", [*PANDAS, pd.DataFrame([[1, 2, 3], [4, 5, 6]])], ids=type)
def test_pandas_makes_the_result_as_with_numpy(name, other):
    with xp.use_device(name):
        for operation in ("add", "sub", "truediv", "pow", *COMPARISONS):
            function = getattr(operator, f"__{operation}__")
            ours, theirs = pair()
            for actual, expected in [
                (function(ours, other), function(theirs, other)),
                (function(other, ours), function(other, theirs)),
            ]:
                np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), rtol=1e-15)
                if isinstance(expected, pd.Series | pd.DataFrame):
                    assert actual.index.equals(expected.index)


def test_pandas_objects_are_keys_and_values(a2):
    ours, theirs = pair()
    keys = [pd.Series([True, False, True]), pd.Series([2, 0]), pd.Index([1]), deque([0, 0])]
    for key in [*keys, pd.RangeIndex(2), array.array("i", [1]), (pd.Series([1]), None)]:
        assert_same(ours[key], theirs[key])
        ours[key] += 1
        theirs[key] += 1
        assert_same(ours, theirs)
    ours[:] = theirs[:] = PANDAS[0]
    assert_same(ours, theirs)


def test_what_is_no_number_is_compared_elementwise_or_refused(a2):
    ours, theirs = pair()
    for other in (None, "auto", ..., object(), int, {}):
        assert_same(ours == other, theirs == other)
        assert_same(other == ours, other == theirs)
        assert_same(ours[ours != other], theirs[theirs != other])
    assert (ours == ANY) is True
    with pytest.raises(TypeError, match="Fraction"):
        operator.eq(ours, Fraction(1))


def test_flat_compares_elementwise(a2):
    ours, theirs = pair()
    assert_same(ours.flat == 2, theirs.flat == 2)
    assert_same(ours.flat < ours[::-1].flat, theirs.flat < theirs[::-1].flat)


def test_an_array_on_a_cuda_card_is_adopted(a2, monkeypatch):
    class OnCard:
        __cuda_array_interface__ = property(lambda self: {})
        __array_ufunc__, __array_priority__ = NotImplemented, 100

        def __array__(self, dtype=None, copy=None):
            raise TypeError("no implicit conversion")

    monkeypatch.setattr(ingestion, "_adopted", lambda foreign: xp.arange(1, 4))
    ours, theirs = pair()
    assert_same(ours - OnCard(), theirs - [1, 2, 3])
    assert_same(xp.subtract(OnCard(), ours), [1, 2, 3] - theirs)
    assert operator.iadd(ours, OnCard()) is ours
    assert ours.tolist() == [4, 4, 4]
    assert not hasattr(ours, "__cuda_array_interface__")


@pytest.mark.parametrize("values", [[1, 2], 3, [[1, 2], [3, 300]], []])
def test_bytes_are_the_elements_bytes(a2, values):
    expected = np.asarray(values, dtype=np.int16).T
    assert bytes(xp.asarray(values, dtype=xp.int16).T) == bytes(expected)
