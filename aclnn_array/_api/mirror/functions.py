"""NumPy's functions with our arrays as their results, whatever their arguments are."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, update_wrapper
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from aclnn_array._api.conversion import asarray
from aclnn_array._api.protocols.numpy_dispatch import call_ufunc, dispatched, our_function
from aclnn_array._api.protocols.numpy_signatures import Function, means_the_same, positions
from aclnn_array._api.ufuncs import Keywords
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, not_scalar
from aclnn_array._core.nesting import mapped
from aclnn_array._core.tracing import StandsForNumber
from aclnn_array._core.transfer import default_float

_DTYPES = (*dt.STANDARD, dt.float16)
_NUMBERS = frozenset((bool, int, float, complex, *(dtype.type for dtype in _DTYPES)))
_USUAL_DTYPES = frozenset((None, *_NUMBERS, *_DTYPES, *(dtype.name for dtype in _DTYPES)))
# With arguments of only these types, no other library has a say in a call.
_PLAIN = frozenset(
    (Array, NoneType, EllipsisType, str, tuple, list, type, slice, *_NUMBERS, *map(type, _DTYPES))
)
# These take the values of any library's array.
_CONVERSIONS = ("array", "asarray", "ascontiguousarray", "asfortranarray", "from_dlpack")
_HOOKS = ("__array_function__", "__array_ufunc__", "__array_priority__")
_UFUNC_KEYWORDS = {*Keywords.__annotations__, "out", "signature", "axes", "axis", "keepdims"}
_UFUNC_METHODS = ("accumulate", "at", "outer", "reduce", "reduceat")
_UFUNC_FACTS = (
    "identity",
    "nargs",
    "nin",
    "nout",
    "ntypes",
    "resolve_dtypes",
    "signature",
    "types",
)


def _is_foreign(x: Any) -> bool:
    """Whether it means more than its values, as a Series, a masked array or a Dask array does."""
    kind = type(x)
    if kind in _PLAIN or kind in (np.ndarray, np.memmap):
        return False
    if isinstance(x, np.generic | StandsForNumber):
        return False
    return kind is np.poly1d or any(hasattr(kind, hook) for hook in _HOOKS)


def _function_call(
    name: str, theirs: Function, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    if name not in _CONVERSIONS and any(map(_is_foreign, (*args, *keywords.values()))):
        return theirs(*args, **keywords)
    return dispatched(f"numpy.{name}", theirs, args, keywords)


def _ufunc_call(ufunc: np.ufunc, method: str, /, *args: Any, **keywords: Any) -> Any:
    theirs = getattr(ufunc, method)
    if any(map(_is_foreign, (*args, *keywords.values()))):
        return theirs(*args, **keywords)
    if keywords.get("out") is ...:  # NumPy's way to ask for an array where it would give a scalar.
        del keywords["out"]
        return mapped(_ufunc_call(ufunc, method, *args, **keywords), _as_array)
    if method == "__call__":
        if not ufunc.nin <= len(args) <= ufunc.nargs or keywords.keys() - _UFUNC_KEYWORDS:
            return theirs(*args, **keywords)  # NumPy's own TypeError.
        if _is_host_arithmetic(args) and not keywords.keys() & {"out", "where"}:
            return theirs(*args, **keywords)
        if outs := args[ufunc.nin :]:
            if "out" in keywords:
                raise TypeError(f"{ufunc.__name__} got out both by position and by name")
            args, keywords["out"] = args[: ufunc.nin], (*outs, *[None] * (ufunc.nargs - len(args)))
    if "out" in keywords and type(keywords["out"]) is not tuple:
        out = keywords.pop("out")
        keywords |= {} if out is None else {"out": (out,)}
    return call_ufunc(ufunc, method, args, keywords)


def _as_array(result: Any) -> Any:
    if type(result) is Array:
        return not_scalar(result)
    return asarray(result) if isinstance(result, np.number | np.bool_) else result


def _is_host_arithmetic(args: Sequence[Any]) -> bool:
    """`sqrt(2)` is a number, and no work for a card, unless that would bring in a float64."""
    return _NUMBERS.issuperset(map(type, args)) and default_float() == dt.float64


def _with_short_cut(name: str, theirs: Function, general: Callable[..., Any]) -> Function:
    """`general`, except that the common calls, which mean the same to our function, go straight."""
    ours, is_ufunc = our_function(name), isinstance(theirs, np.ufunc)
    names = [parameter.name for parameter in positions(theirs)]
    dtype_at = names.index("dtype") if "dtype" in names else 3 if name == "arange" else 64
    is_straight: dict[Any, bool] = {}
    are_plain = _PLAIN.issuperset

    def function(*args: Any, **keywords: Any) -> Any:
        form = (len(args), *keywords) if keywords else len(args)
        straight = is_straight.get(form)
        if straight is None:
            same = ours is not None and means_the_same(ours, theirs, len(args), tuple(keywords))
            straight = is_straight[form] = same
        if straight and are_plain(map(type, args)) and ours:
            try:
                if keywords or len(args) > dtype_at:
                    dtype = args[dtype_at] if len(args) > dtype_at else keywords.get("dtype")
                    straight = dtype in _USUAL_DTYPES and are_plain(map(type, keywords.values()))
                if straight and (not is_ufunc or type(args[0]) is Array):
                    return ours(*args, **keywords)
            except (TypeError, OverflowError, AxisError):
                pass  # The general way raises it again, unless NumPy can take the call.
        return general(args, keywords)

    return function


def _method(ufunc: np.ufunc, name: str) -> Function:
    def method(*args: Any, **keywords: Any) -> Any:
        return _ufunc_call(ufunc, name, *args, **keywords)

    method.__name__, method.__qualname__ = name, f"{ufunc.__name__}.{name}"
    method.__module__, method.__doc__ = "aclnn_array.numpy", getattr(ufunc, name).__doc__
    return method


def mirrored(name: str, theirs: Any) -> Function:
    """The function for NumPy's of this name, such as "linalg.inv"."""
    if isinstance(theirs, np.ufunc):
        function = _with_short_cut(
            name, theirs, lambda args, keywords: _ufunc_call(theirs, "__call__", *args, **keywords)
        )
        vars(function).update({fact: getattr(theirs, fact) for fact in _UFUNC_FACTS})
        vars(function).update({method: _method(theirs, method) for method in _UFUNC_METHODS})
    else:
        function = _with_short_cut(name, theirs, partial(_function_call, name, theirs))
    update_wrapper(function, theirs, ("__doc__",), ())
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    # Profiles and tracebacks read the code object's name.
    function.__code__ = function.__code__.replace(co_name=function.__name__)
    return function
