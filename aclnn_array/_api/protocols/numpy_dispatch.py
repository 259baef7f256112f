"""NumPy's functions called on our arrays: ours where one fits the call, else NumPy on the host."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from aclnn_array._api import ufunc_methods
from aclnn_array._api.extensions import PUBLIC
from aclnn_array._api.protocols.numpy_semantics import DIFFERENCES
from aclnn_array._api.protocols.on_host import call_on_host, with_arrays_replaced
from aclnn_array._api.ufuncs import Keywords
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.device import use_device
from aclnn_array._core.errors import UnsupportedDtypeError
from aclnn_array._core.tracing import StandsForNumber, plain

Function = Callable[..., Any]
_Parameter = inspect.Parameter

# NumPy's names for parameters that ours spell differently.
_RENAMED = {"a_min": "min", "a_max": "max", "newshape": "shape"}
# NumPy's functions that are ours under another name, since our arrays have no subclasses.
_SAME_AS = {"asanyarray": "asarray"}
# Arguments that ask for what we do anyway: arrays are row-major and have no subclasses.
_IMPLIED = {"order": ("C",), "subok": (True, False)}
# Calls that fit the signature of our function, but that only NumPy's can serve.
_FORMS_WE_LACK: dict[str, Callable[..., bool]] = {
    "copy": lambda x, order="C": order not in ("C", "K"),
    "einsum": lambda *args, optimize=False, **_: isinstance(optimize, list | tuple),
    "linspace": lambda start, stop, **_: bool(np.ndim(start) or np.ndim(stop)),
    "pad": lambda *args, mode="", reflect_type="", **_: callable(mode) or reflect_type == "odd",
    "polyval": lambda p, x: isinstance(x, np.poly1d),
    "qr": lambda x, mode="": mode in ("r", "raw"),
    "ravel": lambda x, order="C": order in ("A", "K"),
    "reshape": lambda *args, order="C", **_: order == "A",
}
# NumPy's functions that store in their first argument.
_WRITERS = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)


def _ours(modules: Sequence[str], name: str) -> Function | None:
    """Our function of this name, in the namespace or in its submodules, as NumPy means it."""
    if different := DIFFERENCES.get(".".join([*modules, name])):
        return different
    found = PUBLIC.get(".".join([*modules, _SAME_AS.get(name, name)]))
    return found if inspect.isfunction(found) else None


@lru_cache(maxsize=4096)
def _parameters(
    function: Function, count: int, names: tuple[str, ...]
) -> list[tuple[_Parameter, Any]] | None:
    """Each parameter that such a call fills, with the position or name of its argument or
    arguments. None if NumPy does not say: before 2.4 its compiled functions have no signature, and
    `arange` takes more than it declares, such as a dtype by position.
    """
    try:
        signature = inspect.signature(function)
        bound = signature.bind(*range(count), **{name: name for name in names})
    except (TypeError, ValueError):
        return None
    return [(signature.parameters[name], source) for name, source in bound.arguments.items()]


@cache
def _takes(function: Function, count: int, names: tuple[str, ...]) -> bool:
    """Whether our function accepts this many arguments by position, and these by name."""
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*range(count), **dict.fromkeys(names))
    except TypeError:
        return False
    return set(bound.arguments.get("keywords", ())) <= set(Keywords.__annotations__)


def _says_nothing(parameter: _Parameter, value: Any) -> bool:
    if value is parameter.default or value is getattr(np, "_NoValue", parameter):
        return True
    if type(value) not in (bool, int, float, str):
        return False
    return value == parameter.default or value in _IMPLIED.get(parameter.name, ())


def _in_our_terms(
    function: Function, args: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """The call with its options by name, since ours may have fewer and in other positions."""
    parameters = _parameters(function, len(args), tuple(keywords))
    if parameters is None:
        return args, keywords
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for parameter, source in parameters:
        kind = parameter.kind
        if kind is _Parameter.VAR_POSITIONAL:
            positional += [args[position] for position in source]
        elif kind is _Parameter.VAR_KEYWORD:
            named |= {name: keywords[name] for name in source}
        else:
            value = args[source] if type(source) is int else keywords[source]
            if kind is _Parameter.POSITIONAL_ONLY or (
                parameter.default is parameter.empty and kind is not _Parameter.KEYWORD_ONLY
            ):
                positional.append(value)
            elif not _says_nothing(parameter, value):
                named[parameter.name] = value
    return positional, named


def _fitting(
    ours: Function, args: Sequence[Any], named: Mapping[str, Any]
) -> Mapping[str, Any] | None:
    """The keywords as our function takes them; None if it lacks one, or this form of call."""
    for keywords in (named, {_RENAMED.get(name, name): value for name, value in named.items()}):
        if len(keywords) == len(named) and _takes(ours, len(args), tuple(keywords)):
            lacks = _FORMS_WE_LACK.get(ours.__name__)
            return None if lacks and lacks(*args, **keywords) else keywords
    return None


def _lack(ours: Function | None, named: Mapping[str, Any]) -> str:
    if ours is None:
        return "aclnn_array has no such function"
    return (
        f"aclnn_array's {ours.__name__} does not take this call ({', '.join(named) or 'as it is'})"
    )


def _writes_to_numpy(out: Any) -> bool:
    return any(isinstance(one, np.ndarray) for one in (out if type(out) is tuple else (out,)))


def _in_numpy(function: Function, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """For a call that stores in a NumPy array, which makes it an implicit transfer."""
    args, keywords = with_arrays_replaced((args, dict(keywords)), np.asarray)
    return function(*args, **keywords)


def call_function(
    x: Array,
    function: Function,
    types: Collection[type],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    """`x.__array_function__`."""
    if not all(issubclass(kind, Array | np.ndarray | StandsForNumber) for kind in types):
        return NotImplemented
    name = f"{function.__module__}.{function.__name__}"
    if not arrays_within([*args, *keywords.values()]):  # As in `numpy.zeros(3, like=x)`.
        with use_device(x.device):
            return _dispatched(name, function, x, args, keywords)
    return _dispatched(name, function, x, args, keywords)


def _dispatched(
    name: str, function: Function, x: Array, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    package, *modules = function.__module__.split(".")
    ours = _ours(modules, function.__name__) if package == "numpy" else None
    positional, named = _in_our_terms(function, args, keywords)
    target = positional[0] if function in _WRITERS else named.get("out")
    if _writes_to_numpy(target) or _has_subclass(args):
        return _in_numpy(_undispatched(function), args, keywords)
    reason = _lack(ours, named)
    if ours and (fitting := _fitting(ours, positional, named)) is not None:
        try:
            return ours(*positional, **fitting)
        except UnsupportedDtypeError as error:  # Text or None among the operands, say.
            if "dtype" in named:  # Dask relies on this error to learn that we have no records.
                raise
            reason = str(error)
    return call_on_host(name, reason, x, _undispatched(function), args, keywords)


def _undispatched(function: Function) -> Function:
    """NumPy's own code for `function`.

    An argument may hold our arrays where we cannot replace them, as a `poly1d` or a `deque` does.
    Calling `function` itself would then come back here for ever.
    """
    run = np.empty(0).__array_function__
    return lambda *args, **keywords: run(function, (np.ndarray,), args, keywords)


def _has_subclass(args: Sequence[Any]) -> bool:
    """A masked array or a matrix means more than its values, so NumPy has to take the call."""
    return any(isinstance(arg, np.ma.MaskedArray | np.matrix) for arg in args)


def _overrides(operand: Any) -> bool:
    return hasattr(type(plain(operand)), "__array_ufunc__") and not isinstance(
        operand, Array | np.ndarray
    )


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """`x.__array_ufunc__`."""
    operands = (*inputs, *keywords.get("out", ()), keywords.get("where"))
    if any(map(_overrides, operands)):
        return NotImplemented
    theirs = getattr(ufunc, method)
    target = inputs[0] if method == "at" else keywords.get("out")
    if _writes_to_numpy(target) or _has_subclass(inputs):
        return _in_numpy(theirs, inputs, keywords)
    name = ufunc.__name__
    ours = _our_ufunc(ufunc)
    # NumPy turns its scalars into 0-d arrays on the way here, and those would be uploaded.
    given = [x[()] if type(x) is np.ndarray and not x.ndim else x for x in inputs]
    named = {key: value for key, value in keywords.items() if key != "dtype" or value is not None}
    if method != "__call__":
        name, given = f"{name}.{method}", [ours, *given]
        ours = getattr(ufunc_methods, method, None) if hasattr(ours, method) else None
    if ours and _takes(ours, len(given), tuple(named)):
        return ours(*given, **named)
    x = arrays_within(operands)[0]
    return call_on_host(name, _lack(ours, named), x, theirs, inputs, keywords)


@cache
def _our_ufunc(ufunc: np.ufunc) -> Function | None:
    if getattr(np, ufunc.__name__, None) is ufunc:
        return _ours([], ufunc.__name__)
    special = sys.modules.get("scipy.special")
    # With its Array API support on, SciPy wraps its ufuncs, so they are sought where they are made.
    if getattr(getattr(special, "_ufuncs", None), ufunc.__name__, None) is ufunc:
        return _ours(["special"], ufunc.__name__)
    return None
