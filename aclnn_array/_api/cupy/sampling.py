"""`cupy.random`: NumPy's functions, with `dtype=`, arrays for numbers, and their own seed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._api.conversion import asarray
from aclnn_array._api.random.host_stream import HostStream
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array

_BELOW_ONE = ("rand", "random", "random_sample")
_ALIASES = {"ranf": "random_sample", "sample": "random_sample"}


class RandomState(HostStream):
    """`numpy.random.RandomState`, whose methods also take `dtype=`."""

    def __init__(self, seed: Any = None) -> None:
        super().__init__(np.random.RandomState(seed), None)

    def _draw(self, name: str, /, *args: Any, **keywords: Any) -> Any:
        dtype = None if name == "randint" else keywords.pop("dtype", None)
        if dtype is None:
            drawn = super()._draw(name, *args, **keywords)
            return drawn if type(drawn) is Array else asarray(drawn)
        # Rounded on the host, so that a card that lacks float64 never sees one.
        dtype = dt.as_dtype(dtype)
        values = np.asarray(self._on_host(name, args, keywords)).astype(dtype)
        if name in _BELOW_ONE:
            values = np.minimum(values, 1 - np.finfo(dtype).epsneg)
        return asarray(values)


_states: list[RandomState] = []


def get_random_state() -> RandomState:
    """What the module's functions draw from. NumPy's own functions do not share it."""
    if not _states:
        _states.append(RandomState())
    return _states[0]


def set_random_state(rs: RandomState) -> None:
    if not isinstance(rs, RandomState):
        raise TypeError(f"a random state is a cupy.random.RandomState, not {type(rs).__name__}")
    _states[:] = [rs]


def function_named(name: str) -> Callable[..., Any] | None:
    method = _ALIASES.get(name, name)
    if name.startswith("_") or not hasattr(np.random.RandomState, method):
        return None

    def function(*args: Any, **keywords: Any) -> Any:
        return getattr(get_random_state(), method)(*args, **keywords)

    function.__module__, function.__doc__ = (
        "aclnn_array.cupy.random",
        getattr(np.random, name).__doc__,
    )
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)
    return function
