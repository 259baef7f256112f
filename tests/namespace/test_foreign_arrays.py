"""Other libraries' arrays are known by their class."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import aclnn_array as xp

VALUES = np.array([[2.0, 0.0], [1.0, 4.0]])


class Blocked:
    """Has an attribute of Dask's arrays, as Cubed's do."""

    numblocks = (1, 1)

    def __array__(self, dtype=None, copy=None):
        return VALUES


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (xp.linalg.inv, np.linalg.inv),
        (xp.trace, np.trace),
        (xp.linalg.trace, np.linalg.trace),
        (xp.isposinf, np.isposinf),
        (xp.isneginf, np.isneginf),
        (lambda x: xp.div(x, 2), lambda x: x / 2),
        (lambda x: xp.array_equal(x, VALUES), lambda x: True),
    ],
)
def test_only_dasks_arrays_stay_lazy(ours, theirs):
    result = ours(Blocked())
    assert type(result) is xp.Array
    np.testing.assert_array_equal(xp.asnumpy(result), theirs(VALUES))


@pytest.mark.parametrize(("library", "name"), [("torch", "Tensor"), ("cupy", "ndarray")])
def test_asnumpy_downloads_an_array_of_another_library(monkeypatch, library, name):
    class OnCard:
        def __array__(self, dtype=None, copy=None):
            raise TypeError("no implicit download")

        def to(self, device):
            return {"cpu": VALUES}[device]

        def get(self):
            return VALUES

    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setitem(sys.modules, library, SimpleNamespace(**{name: OnCard}))
    np.testing.assert_array_equal(xp.asnumpy(OnCard()), VALUES)
