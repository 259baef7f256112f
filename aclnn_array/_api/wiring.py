"""Gives the core what it cannot import: the methods of `Array`, and its hooks."""

from inspect import isfunction
from typing import TYPE_CHECKING

from aclnn_array._api import ufunc_methods  # noqa: F401 - gives `add` and its kin their methods
from aclnn_array._api.array.absent import INSTEAD, Absent
from aclnn_array._api.array.methods import Methods
from aclnn_array._api.array.operators import Operators
from aclnn_array._api.array.subscripts import Subscripts
from aclnn_array._api.conversion import asarray
from aclnn_array._api.protocols.dask_hooks import hook_inference_once_imported
from aclnn_array._core import hooks
from aclnn_array._core.array import Array
from aclnn_array._core.lazy import lazy_module

if TYPE_CHECKING:
    from aclnn_array._api.protocols import numpy_keywords
    from aclnn_array._checks import verdicts
else:
    numpy_keywords = lazy_module("aclnn_array._api.protocols.numpy_keywords")
    verdicts = lazy_module("aclnn_array._checks.verdicts")


def _add_to_array(methods: type) -> None:
    for name, member in vars(methods).items():
        if isfunction(member) or isinstance(member, property):
            setattr(Array, name, member)


_add_to_array(Methods)
_add_to_array(Operators)
_add_to_array(Subscripts)
for _name, _advice in INSTEAD.items():
    setattr(Array, _name, Absent(_name, _advice))
hooks.checks = verdicts
hooks.keywords = numpy_keywords
hooks.asarray = asarray
hook_inference_once_imported()
