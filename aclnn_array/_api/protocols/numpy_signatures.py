"""Reads a call as NumPy's function would, and says which of its arguments ours takes itself."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from inspect import Parameter
from typing import Any

import numpy as np

from aclnn_array._api.ufuncs import Keywords
from aclnn_array._core.signatures import declared

Function = Callable[..., Any]

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# NumPy's names for parameters that ours spell differently.
_RENAMED = {"a_min": "min", "a_max": "max", "newshape": "shape"}
# Before NumPy 2.4, its compiled functions have no signature.
_COMPILED: dict[Function, Function] = {
    np.array: lambda a, dtype=None, *, copy=True, order="K", subok=False, ndmin=0, like=None: 0,
    np.concatenate: lambda arrays, /, axis=0, out=None, *, dtype=None, casting="same_kind": 0,
    np.dot: lambda a, b, out=None: 0,
    np.empty_like: lambda a, /, dtype=None, order="K", subok=True, shape=None, *, device=None: 0,
    **dict.fromkeys(
        (np.asarray, np.asanyarray),
        lambda a, dtype=None, order=None, *, device=None, copy=None, like=None: 0,
    ),
    **dict.fromkeys(
        (np.empty, np.zeros), lambda shape, dtype=None, order="C", *, device=None, like=None: 0
    ),
}


@cache
def signature_of(function: Function) -> inspect.Signature | None:
    try:
        return declared(function)
    except ValueError:
        return signature_of(_COMPILED[function]) if function in _COMPILED else None


@cache
def positions(function: Function) -> tuple[Parameter, ...]:
    """The parameters that can be given by position."""
    signature = signature_of(function)
    parameters = signature.parameters.values() if signature else ()
    return tuple(p for p in parameters if p.kind in _BY_POSITION)


@cache
def _own_names(function: Function) -> frozenset[str] | None:
    """The keywords that our function deals with itself. None for any."""
    names = set()
    for parameter in declared(function).parameters.values():
        if parameter.kind in _BY_NAME:
            names.add(parameter.name)
        elif parameter.kind is Parameter.VAR_KEYWORD and parameter.name != "more":
            if parameter.annotation != "Unpack[Keywords]":
                return None
            names |= Keywords.__annotations__.keys()
    return frozenset(names)


def takes(ours: Function, name: str) -> bool:
    names = _own_names(ours)
    return names is None or name in names


@lru_cache(maxsize=4096)
def bound(
    function: Function, count: int, names: tuple[str, ...]
) -> tuple[tuple[Parameter, Any], ...] | None:
    """Each parameter that such a call fills, with the position or name of its argument or
    arguments. None if it does not fit the signature, or there is none.
    """
    if (signature := signature_of(function)) is None:
        return None
    try:
        sources = signature.bind(*range(count), **{name: name for name in names}).arguments
    except TypeError:
        return None
    return tuple((signature.parameters[name], source) for name, source in sources.items())


def says_nothing(parameter: Parameter, value: Any) -> bool:
    if value is parameter.default or value is getattr(np, "_NoValue", parameter):
        return True
    return type(value) in (bool, int, float, str) and value == parameter.default


def in_our_terms(
    ours: Function, theirs: Function, args: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """A call of NumPy's with its options by name, since ours may have them in other positions."""
    parameters = bound(theirs, len(args), tuple(keywords))
    if parameters is None:  # `arange` takes more than it declares, and ours may take `device`.
        return list(args), dict(keywords)
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for parameter, source in parameters:
        kind, name = parameter.kind, parameter.name
        if kind is Parameter.VAR_POSITIONAL:
            positional += [args[position] for position in source]
        elif kind is Parameter.VAR_KEYWORD:
            named |= {name: keywords[name] for name in source}
        else:
            value = args[source] if type(source) is int else keywords[source]
            is_required = parameter.default is parameter.empty and kind in _BY_POSITION
            if is_required or _is_next(ours, theirs, len(positional), name):
                positional.append(value)
            elif not says_nothing(parameter, value):
                ours_name = name if takes(ours, name) else _RENAMED.get(name, name)
                if ours_name in named:
                    raise ValueError(f"{ours.__name__} got {ours_name} under two names")
                named[ours_name] = value
    return positional, named


@lru_cache(maxsize=4096)
def _is_next(ours: Function, theirs: Function, position: int, name: str) -> bool:
    """Whether this optional parameter of NumPy's is one that ours takes only at `position`."""
    mine, their = (positions(f)[position : position + 1] for f in (ours, theirs))
    return bool(mine and their) and (mine[0].kind, their[0].name) == (_BY_POSITION[0], name)


@lru_cache(maxsize=4096)
def fits(ours: Function, count: int, names: tuple[str, ...]) -> bool:
    """Whether our function deals with this many arguments by position and these by name itself."""
    filled = bound(ours, count, names)
    if filled is None or any(parameter.name == "rest" for parameter, _ in filled):
        return False
    return all(takes(ours, name) for name in names)


def means_the_same(ours: Function, theirs: Function, count: int, names: tuple[str, ...]) -> bool:
    """Whether such a call of NumPy's function can go to ours just as it is."""
    if not fits(ours, count, names):
        return False
    args, keywords = [object() for _ in range(count)], {name: object() for name in names}
    positional, named = in_our_terms(ours, theirs, args, keywords)
    if not fits(ours, len(positional), tuple(named)):
        return False
    bind = declared(ours).bind
    return bind(*args, **keywords).arguments == bind(*positional, **named).arguments
