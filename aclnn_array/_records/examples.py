"""A small call of each public function, which `route` runs without data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import aclnn_array as xp
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape
from aclnn_array._core.tables import collected

_SMALL = (4, 4)
_NOT_ROUTED = ("_core.", "_api.routes", "_compile.", "numpy", ".files", ".text", ".generators")


class Example(NamedTuple):
    """How to call a function that needs more than a small matrix for each required parameter."""

    #: Takes one array for each dtype that can be asked about, and gives the arguments.
    arguments: Callable[..., tuple[Any, ...]]
    shape: Shape = _SMALL
    #: Takes the same arrays, and gives keyword arguments.
    keywords: Callable[..., dict[str, Any]] = lambda *arrays: {}


def public_functions() -> dict[str, Callable[..., Any]]:
    """Every function that works on arrays, by the name that `route` takes."""
    found: dict[str, Callable[..., Any]] = {}
    _ = xp.dot  # Any extension loads them all into the namespace.
    extensions = [name for name in xp.__all__ if inspect.ismodule(vars(xp).get(name))]
    for prefix, module in [("", xp), *((f"{name}.", vars(xp)[name]) for name in extensions)]:
        for name in module.__all__:
            function = vars(module).get(name)
            if inspect.isfunction(function) and not any(
                s in function.__module__ for s in _NOT_ROUTED
            ):
                found[prefix + name] = function
    return found


def _required(function: Callable[..., Any]) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind is not p.VAR_KEYWORD for p in parameters)


def example_call(name: str, dtypes: Sequence[DType], shape: Shape | None) -> Callable[..., Any]:
    """The function, bound to uninitialised arrays on the default device."""
    function = public_functions().get(name)
    if function is None:
        raise ValueError(f"{name!r} is no function that has a route: try 'add' or 'linalg.inv'")
    build, small, keywords = collected(__package__, "EXAMPLES").get(name, (None, _SMALL, None))
    count = _required(build or function)
    if name == "where" and len(dtypes) == 3:
        dtypes = dtypes[1:]
    if len(dtypes) > count:
        raise TypeError(f"{name} takes at most {count} dtypes, not {len(dtypes)}")
    padded = [*dtypes, *[dtypes[-1]] * (count - len(dtypes))]
    arrays = [xp.empty(small if shape is None else shape, d) for d in padded]
    return partial(
        function, *(build(*arrays) if build else arrays), **(keywords(*arrays) if keywords else {})
    )
