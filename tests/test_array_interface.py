"""`Array` gets its methods at run time, and type checkers read their declarations."""

import inspect
import pickle

import pytest

import aclnn_array as xp
from aclnn_array._api.array.methods import Methods
from aclnn_array._api.array.operators import Operators
from aclnn_array._api.array.subscripts import Subscripts
from aclnn_array._core import hooks, signatures
from aclnn_array._core.interface import ArrayInterface


def members(*classes):
    return {
        name: member
        for one in classes
        for name, member in vars(one).items()
        if inspect.isfunction(member) or isinstance(member, property)
    }


def test_the_declared_methods_are_those_that_are_added():
    declared, added = members(ArrayInterface), members(Methods, Operators, Subscripts)
    assert declared.keys() <= added.keys() <= declared.keys() | vars(object).keys()
    assert all(vars(xp.Array)[name] is member for name, member in added.items())


def test_declarations_have_the_signatures_and_docstrings_of_the_methods():
    def described(member):
        function = getattr(member, "fget", member)
        return signatures.declared(function), function.__doc__, bool(getattr(member, "fset", None))

    declared, added = members(ArrayInterface), members(Methods, Subscripts)
    for name in declared.keys() & added.keys():
        assert described(declared[name]) == described(added[name]), name


@pytest.mark.parametrize("name", ["sum", "conjugate", "__add__", "__getitem__"])
def test_a_method_pickles_as_one_of_array(name):
    method = getattr(xp.Array, name)
    assert b"_api" not in pickle.dumps(method)
    assert pickle.loads(pickle.dumps(method)) is method


def test_every_hook_is_set():
    assert hooks.__annotations__.keys() <= vars(hooks).keys()


def test_a_kernel_is_not_used_unchecked_if_the_hook_is_missing(monkeypatch):
    x = xp.asarray([[[0.5] * 3] * 11] * 7, dtype=xp.float32, device="sim:a2")
    monkeypatch.delattr(hooks, "checks")
    with pytest.raises(AttributeError, match="checks"):
        xp.tanh(x)
