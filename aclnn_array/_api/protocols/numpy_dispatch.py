"""NumPy's functions called on our arrays: ours where one fits the call, else NumPy on the host."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from aclnn_array._api import ufunc_methods
from aclnn_array._api.extensions import PUBLIC
from aclnn_array._api.protocols.numpy_keywords import fitted
from aclnn_array._api.protocols.numpy_semantics import DIFFERENCES
from aclnn_array._api.protocols.numpy_signatures import (
    Function,
    bound,
    fits,
    in_our_terms,
    signature_of,
)
from aclnn_array._api.protocols.on_host import (
    call_on_host,
    call_without_arrays,
    with_arrays_replaced,
)
from aclnn_array._core.array import Array, arrays_within
from aclnn_array._core.device import use_device
from aclnn_array._core.dtypes import STANDARD, can_hold
from aclnn_array._core.errors import UnsupportedDtypeError, UnsupportedFormError
from aclnn_array._core.shapes import axis_of_0d
from aclnn_array._core.tracing import StandsForNumber, plain

NO_SUCH_FUNCTION = "aclnn_array has no such function"
# NumPy's functions that store in their first argument.
_WRITERS = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)
# These take axis 0 or -1 of a 0-d array.
_WITH_AXIS_OF_0D = (
    *("all", "amax", "amin", "any", "argmax", "argmin", "argsort", "max", "min", "prod", "repeat"),
    *("squeeze", "sum", "take"),
)


def our_function(name: str) -> Function | None:
    """Our function for a name under `numpy`, such as "linalg.inv", as NumPy means it."""
    name = "asarray" if name == "asanyarray" else name
    found = DIFFERENCES.get(name) or PUBLIC.get(name)
    return found if inspect.isfunction(found) else None


def _lack(ours: Function | None, named: Mapping[str, Any]) -> str:
    if ours is None:
        return NO_SUCH_FUNCTION
    return (
        f"aclnn_array's {ours.__name__} does not take this call ({', '.join(named) or 'as it is'})"
    )


def _writes_to_numpy(out: Any) -> bool:
    return any(isinstance(one, np.ndarray) for one in (out if type(out) is tuple else (out,)))


def _in_numpy(function: Function, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """For a call that stores in a NumPy array, which makes it an implicit transfer."""
    args, keywords = with_arrays_replaced((args, dict(keywords)), np.asarray)
    return function(*args, **keywords)


def on_host(
    name: str, reason: str, function: Function, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """NumPy's own function as a counted fallback, which takes and gives our arrays."""
    if arrays := arrays_within([*args, *keywords.values()]):
        return call_on_host(name, reason, arrays[0], function, args, keywords)
    return call_without_arrays(name, reason, function, args, keywords)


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
            return dispatched(name, function, args, keywords, keeps_dtype_errors=True)
    return dispatched(name, function, args, keywords, keeps_dtype_errors=True)


def dispatched(
    name: str,
    function: Function,
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    *,
    keeps_dtype_errors: bool = False,
) -> Any:
    """A call of `function`, whose full `name` is such as "numpy.linalg.inv".

    With `keeps_dtype_errors`, a `dtype` that our arrays cannot hold is an error. Dask relies on
    that to learn that we have no records.
    """
    package, _, path = name.partition(".")
    ours = our_function(path) if package == "numpy" else None
    theirs = _undispatched(function)
    positional, named = in_our_terms(ours or function, function, args, keywords)
    if path in _WITH_AXIS_OF_0D and positional and getattr(positional[0], "ndim", 1) == 0:
        named["axis"] = axis_of_0d(named.get("axis"))
    target = positional[0] if function in _WRITERS and positional else named.get("out")
    if _writes_to_numpy(target) or _has_subclass(args):
        return _in_numpy(theirs, args, keywords)
    reason, call = _lack(ours, named), ours and fitted(path, ours, positional, named)
    if not keeps_dtype_errors and not can_hold(named.get("dtype")):
        reason = f"our arrays cannot hold {np.dtype(named['dtype'])}"
    elif call:
        try:
            return call()
        except (UnsupportedDtypeError, UnsupportedFormError) as error:
            if keeps_dtype_errors and "dtype" in named and type(error) is UnsupportedDtypeError:
                raise
            reason = error.args[0]
        except (TypeError, OverflowError) as error:
            if not any(map(_holds_objects, positional)):
                raise
            reason = str(error)
    elif signature_of(function) and bound(function, len(args), tuple(keywords)) is None:
        return theirs(*args, **keywords)  # NumPy's own TypeError, before anything is copied.
    return on_host(name, reason, theirs, args, keywords)


def _holds_objects(operand: Any) -> bool:
    """Whether this is a list that NumPy reads as objects, or an array that we cannot hold."""
    if isinstance(operand, list | tuple) and not arrays_within(operand):
        try:
            operand = np.asarray(operand)
        except ValueError:
            return False
    return isinstance(operand, np.ndarray | np.generic) and not can_hold(operand.dtype)


def _undispatched(function: Function) -> Function:
    """NumPy's own code for `function`.

    An argument may hold our arrays where we cannot replace them, as a `poly1d` or a `deque` does.
    Calling `function` itself would then come back here for ever.
    """
    return getattr(function, "_implementation", function)


def _has_subclass(args: Sequence[Any]) -> bool:
    """A masked array or a matrix means more than its values, so NumPy has to take the call."""
    return any(isinstance(arg, np.ma.MaskedArray | np.matrix) for arg in args)


_PLAIN = frozenset((Array, np.ndarray, bool, int, float, complex, *(x.type for x in STANDARD)))


def _overrides(operand: Any) -> bool:
    return hasattr(type(plain(operand)), "__array_ufunc__") and not isinstance(
        operand, Array | np.ndarray
    )


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """`x.__array_ufunc__`."""
    ours, given = our_ufunc(ufunc), inputs
    # A NumPy scalar times an array comes this way, so plain calls skip the search for other types.
    is_plain = not keywords and method == "__call__"
    for x in inputs:
        if type(x) is np.ndarray and not x.ndim:
            # NumPy turns its scalars into 0-d arrays on the way here, and those would be uploaded.
            given = [y[()] if type(y) is np.ndarray and not y.ndim else y for y in inputs]
        elif type(x) not in _PLAIN:
            is_plain = False
    if is_plain and ours:
        try:
            return ours(*given)
        except (UnsupportedDtypeError, UnsupportedFormError) as error:
            reason = error.args[0]
        return on_host(ufunc.__name__, reason, ufunc.__call__, inputs, keywords)
    name, theirs = ufunc.__name__, getattr(ufunc, method)
    if any(map(_overrides, (*inputs, *keywords.get("out", ()), keywords.get("where")))):
        return NotImplemented
    target = inputs[0] if method == "at" else keywords.get("out")
    if _writes_to_numpy(target) or _has_subclass(inputs):
        return _in_numpy(theirs, inputs, keywords)
    named = {k: x for k, x in keywords.items() if k != "dtype" or x is not None}
    reason = _lack(ours, named)
    try:
        if ours and method != "__call__":
            name, function = f"{name}.{method}", getattr(ufunc_methods, method)
            has_it = (
                ufunc.nin == 2 and not ufunc.signature and ufunc_methods.has_method(ours, method)
            )
            if has_it and fits(function, len(given) + 1, tuple(named)):
                return function(ours, *given, **named)
        elif ours and (call := fitted(name, ours, given, named)):
            return call()
    except (UnsupportedDtypeError, UnsupportedFormError) as error:
        reason = error.args[0]
    return on_host(name, reason, theirs, inputs, keywords)


@cache
def our_ufunc(ufunc: np.ufunc) -> Function | None:
    if getattr(np, ufunc.__name__, None) is ufunc:
        return our_function(ufunc.__name__)
    special = sys.modules.get("scipy.special")
    # With its Array API support on, SciPy wraps its ufuncs, so they are sought where they are made.
    if getattr(getattr(special, "_ufuncs", None), ufunc.__name__, None) is ufunc:
        return our_function(f"special.{ufunc.__name__}")
    return None
