"""A small call of each public function, which `route` runs without data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import aclnn_array as xp
from aclnn_array._core.dtypes import DType
from aclnn_array._core.shapes import Shape

_SMALL = (4, 4)
_NOT_ROUTED = ("_core.", "numpy.")

# The arguments of functions that need more than arrays, from one array of each dtype asked about.
_ARGUMENTS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "arange": lambda x: (0, x.size, 1, x.dtype),
    "astype": lambda x, like: (x, like.dtype),
    "broadcast_to": lambda x: (x, (2, *x.shape)),
    "empty": lambda x: (x.shape, x.dtype),
    "eye": lambda x: (len(x), None, 0, x.dtype),
    "full": lambda x: (x.shape, 1, x.dtype),
    "full_like": lambda x: (x, 1),
    "ones": lambda x: (x.shape, x.dtype),
    "permute_dims": lambda x: (x, range(x.ndim)[::-1]),
    "reshape": lambda x: (x, -1),
    "where": lambda x1, x2: (xp.empty(x1.shape, xp.bool), x1, x2),
    "zeros": lambda x: (x.shape, x.dtype),
}
# Functions whose example is not a matrix.
_SHAPES: dict[str, Shape] = {}


def public_functions() -> dict[str, Callable[..., Any]]:
    """Every function that works on arrays, by the name that `route` takes."""
    found: dict[str, Callable[..., Any]] = {}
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
    return sum(parameter.default is parameter.empty for parameter in parameters)


def example_call(name: str, dtypes: Sequence[DType], shape: Shape | None) -> Callable[..., Any]:
    """The function, bound to uninitialised arrays on the default device."""
    function = public_functions().get(name)
    if function is None:
        raise ValueError(f"{name!r} is no function that has a route: try 'add' or 'linalg.inv'")
    build = _ARGUMENTS.get(name)
    count = _required(build or function)
    if name == "where" and len(dtypes) == 3:
        dtypes = dtypes[1:]
    if len(dtypes) > count:
        raise TypeError(f"{name} takes at most {count} dtypes, not {len(dtypes)}")
    padded = [*dtypes, *[dtypes[-1]] * (count - len(dtypes))]
    arrays = [xp.empty(_SHAPES.get(name, _SMALL) if shape is None else shape, d) for d in padded]
    return partial(function, *(build(*arrays) if build else arrays))
