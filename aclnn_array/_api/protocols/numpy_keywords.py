"""NumPy's keywords that mean the same in many functions, each handled once.

A handler takes a `Request` without its keyword, and the keyword's value. It changes the arguments
or the result of `request.run()`, which deals with the other keywords and then calls our function.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache, reduce
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.array.indices import as_index_array, in_mode
from aclnn_array._api.protocols import numpy_linalg, numpy_order, numpy_reductions
from aclnn_array._api.protocols.numpy_request import Handler, Request
from aclnn_array._api.protocols.numpy_signatures import (
    Function,
    fits,
    positions,
    says_nothing,
    signature_of,
    takes,
)
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.ufuncs import as_out, require_cast, stored
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import common_device
from aclnn_array._core.device import use_device
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.signatures import declared

_JOINS = ("concat", "concatenate", "stack")
_CASTING_OPERANDS = (*_JOINS, "matmul", "vecdot", "matvec", "vecmat")
# These add up in the dtype of `out`, if that is the wider.
_ACCUMULATING = ("sum", "prod", "cumsum", "cumprod", "cumulative_sum", "cumulative_prod", "trace")
_OUT_CASTING = {
    **dict.fromkeys((*_CASTING_OPERANDS, "einsum", "outer", "ptp"), "same_kind"),
    **dict.fromkeys(("dot", "linalg.multi_dot"), "no"),
}
# NumPy writes these results through a temporary, whose dtype that of `out` must fit in.
_OUT_IS_NO_WIDER = ("take", "compress", "argmax", "argmin", "nanargmax", "nanargmin")
_ELEMENTWISE_KEYWORDS = [
    *declared(
        lambda *, where=True, dtype=None, casting="same_kind", order="K", subok=True: None
    ).parameters.values()
]


def _like(request: Request, model: Any) -> Any:
    if type(model) is not Array:
        if not hasattr(model, "__array_function__"):
            raise TypeError(f"like must be an array, not {type(model).__name__}")
        return request.run()
    with use_device(model.device):
        return request.run()


def _out(request: Request, out: Any) -> Any:
    if (target := as_out(out)) is None:
        return request.run()
    name, named = request.name, request.named
    common_device(name, (target, *request.args))
    casting = _OUT_CASTING.get(name, "same_kind" if name.startswith("fft.") else "unsafe")
    with use_device(target.device):
        base = name.removeprefix("nan")
        if named.get("dtype") is None and (base in _ACCUMULATING or base in ("mean", "var", "std")):
            wider = dt.promote(request.operand().dtype, target.dtype)
            if base in _ACCUMULATING or (wider.kind in "fc" and wider.itemsize >= 8):
                named["dtype"] = wider
        casting = named.get("casting", "safe" if name == "einsum" else casting)
        if name == "einsum" and named.get("dtype") is None:
            arrays = [x for x in request.args if hasattr(x, "dtype")]
            named["dtype"] = dt.promote(target.dtype, *(dt.as_dtype(x.dtype) for x in arrays))
        elif name == "ptp":
            request.args[0] = astype(x := request.operand(), dt.promote(x.dtype, target.dtype))
        elif name in _JOINS:
            if named.get("dtype") is not None:
                raise TypeError(f"{name} takes out or dtype, but not both")
            named["dtype"] = target.dtype
        result = request.run()
    if name in _OUT_IS_NO_WIDER:
        require_cast(name, target.dtype, result.dtype, "safe")
    if casting == "no" and (result.dtype != target.dtype or not target._layout.dense):
        raise ValueError(f"the out of {name} must be a row-major array of {result.dtype}")
    stored(result, target, casting)
    return target[()] if name == "dot" and not target.ndim else target


def _cast_operands(request: Request, dtype: Any, casting: Any) -> Any:
    name, joins = request.name, request.name in _JOINS
    if joins and not hasattr(request.args[0], "__getitem__"):
        return request.run()  # Which raises.
    arrays = on_one_device(name, request.args[0] if joins else request.args)
    if arrays:
        chosen = dt.promote(*(x.dtype for x in arrays)) if dtype is None else dt.as_dtype(dtype)
        for x in arrays:
            require_cast(name, x.dtype, chosen, casting)
        arrays = [astype(x, chosen, copy=False) for x in arrays]
    request.args = [arrays, *request.args[1:]] if joins else arrays
    return request.run()


def _dtype(request: Request, dtype: Any) -> Any:
    return _cast_operands(request, dtype, request.take("casting", "same_kind"))


def _casting(request: Request, casting: Any) -> Any:
    if request.name == "astype":
        require_cast("astype", request.operand().dtype, dt.as_dtype(request.args[1]), casting)
        return request.run()
    return _cast_operands(request, request.named.pop("dtype", None), casting)


def _mode(request: Request, mode: Any) -> Any:
    x, axis = request.operand(request.args[1]), request.named.get("axis")
    length = x.size if axis is None else x.shape[as_axis(axis, x.ndim)]
    request.args[1] = in_mode(as_index_array("take", x, request.args[1]), length, mode)
    return request.run()


def _hint(*allowed: Any) -> Handler:
    """For a keyword that only chooses an algorithm or permits a short cut."""

    def handler(request: Request, value: Any) -> Any:
        if allowed and value not in allowed:
            raise ValueError(f"{request.name} takes one of {allowed} there, not {value!r}")
        return request.run()

    return handler


#: Each keyword, the functions that it is handled for (None for all), and how. Outermost first.
_HANDLERS: Sequence[tuple[str, Container[str] | None, Handler]] = (
    ("like", None, _like),
    ("subok", None, _hint()),  # Our arrays have no subclasses.
    ("out", None, _out),
    ("order", numpy_order.FUNCTIONS, numpy_order.order),
    ("dtype", _CASTING_OPERANDS, _dtype),
    ("casting", (*_CASTING_OPERANDS, "astype"), _casting),
    ("initial", numpy_reductions.STARTED, numpy_reductions.initial),
    ("mean", numpy_reductions.SPREADS, numpy_reductions.given_mean),
    ("where", numpy_reductions.MASKED, numpy_reductions.where),
    ("hermitian", ("linalg.matrix_rank", "linalg.pinv", "linalg.svd"), numpy_linalg.hermitian),
    ("rcond", ("linalg.pinv",), numpy_linalg.rcond),
    ("tol", ("linalg.matrix_rank",), numpy_linalg.tol),
    ("mode", ("take",), _mode),
    ("max_work", ("may_share_memory", "shares_memory"), _hint()),
    ("assume_unique", ("isin",), _hint()),
    ("kind", ("isin",), _hint("sort", "table")),
    ("kind", ("partition", "argpartition"), _hint("introselect")),
)


def _handlers(name: str, ours: Function) -> dict[str, Handler]:
    return {
        key: handler
        for key, names, handler in _HANDLERS
        if (names is None or name in names) and (key == "out" or not takes(ours, key))
    }


def fitted(
    name: str, ours: Function, args: Sequence[Any], named: Mapping[str, Any]
) -> Callable[[], Any] | None:
    """What makes this call of `numpy.<name>` with our function. None if it cannot."""
    extra = {key for key in named if not takes(ours, key)}
    if not fits(ours, len(args), tuple(key for key in named if key not in extra)):
        return None
    if not extra:
        return lambda: ours(*args, **named)
    name = {"amax": "max", "amin": "min"}.get(name, name)
    handlers = _handlers(name, ours)
    if not extra <= handlers.keys():
        return None
    return Request(name, ours, list(args), dict(named), handlers).run


@cache
def _in_numpy(function: Function) -> tuple[str, Function]:
    """The name under `numpy` of our function, and what NumPy has there."""
    module = function.__module__.removeprefix("aclnn_array").lstrip(".")
    name = f"{module}.{function.__name__}" if module in ("fft", "linalg") else function.__name__
    theirs: Any = reduce(getattr, name.split("."), np)
    return name, _astype_method if name == "astype" else theirs


def _astype_method(
    x: Any,
    dtype: Any,
    order: str = "K",
    casting: str = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> None:
    """The signature of `ndarray.astype`, which has more than the function."""


@cache
def _declared(function: Function) -> tuple[Mapping[str, Parameter], str]:
    """The parameters of our function, and the name of its starred one, if any."""
    parameters = declared(function).parameters
    return parameters, next((p.name for p in parameters.values() if p.kind is p.VAR_POSITIONAL), "")


def _takes_any(signature: Signature) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())


def _unfolded(
    function: Function, theirs: Function, given: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The operands by position and the options by name, from the local variables of a call."""
    label, own = function.__name__, positions(function)
    (parameters, starred), signature = _declared(function), signature_of(theirs)
    rest, more = given.pop("rest", ()), given.pop("more")
    args, named = [*given.pop(starred, ())], {}
    for position, (key, value) in enumerate(given.items()):
        parameter = own[position] if position < len(own) else parameters.get(key)
        if parameter is None:  # A variable of an enclosing function.
            continue
        if parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            args.append(value)
        elif not says_nothing(parameter, value):
            named[parameter.name] = value
    later = positions(theirs)[len(own) :]
    if len(rest) > len(later):
        raise TypeError(f"{label}() takes at most {len(own) + len(later)} positional arguments")
    known = signature.parameters if signature else {}
    for key, value in (*zip([p.name for p in later], rest, strict=False), *more.items()):
        if key in named or key in [p.name for p in positions(theirs)[: len(args)]]:
            raise TypeError(f"{label}() got multiple values for argument {key!r}")
        if signature and key not in known and not _takes_any(signature):
            raise TypeError(f"{label}() got an unexpected keyword argument {key!r}")
        if (
            key not in known
            or not says_nothing(known[key], value)
            or (key, value) == ("order", "K")
        ):
            named[key] = value
    return args, named


def finish_call(function: Function, arguments: dict[str, Any]) -> Any:
    """`with_keywords`."""
    name, theirs = _in_numpy(function)
    args, named = _unfolded(function, theirs, dict(arguments))
    if call := fitted(name, function, args, named):
        return call()
    lacking = [key for key in named if not fitted(name, function, args, {key: named[key]})]
    raise UnsupportedFormError(f"{name} does not take {', '.join(lacking)}=")


def spelt_out(function: Function, own: list[Parameter]) -> list[Parameter]:
    """The parameters of our function, with the keywords that it collects given their names."""
    named = {p.name: p for p in own[:-1] if p.name != "rest"}
    if own and own[-1].annotation == "Unpack[Keywords]":
        return [*own[:-1], *(p for p in _ELEMENTWISE_KEYWORDS if p.name not in named)]
    if not own or own[-1].name != "more":
        return own
    name, theirs = _in_numpy(function)
    if (signature := signature_of(theirs)) is None:
        return own
    handled = _handlers(name, function).keys() - named.keys()
    by_name = {key: p for key, p in named.items() if p.kind is p.KEYWORD_ONLY}
    shown = [p for key, p in named.items() if key not in by_name]
    if any(p.name == "rest" for p in own):
        for p in positions(theirs)[len(shown) :]:
            if p.name not in handled and p.name not in by_name:
                break
            mine = by_name.pop(p.name, p.replace(annotation=p.empty))
            shown.append(mine.replace(kind=p.POSITIONAL_OR_KEYWORD))
            handled.discard(p.name)
    others = (p for key, p in signature.parameters.items() if key in handled)
    keywords = [p.replace(kind=p.KEYWORD_ONLY, annotation=p.empty) for p in others]
    return [*shown, *by_name.values(), *keywords, *own[-1:] * _takes_any(signature)]
