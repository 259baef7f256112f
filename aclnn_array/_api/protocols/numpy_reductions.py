"""The keywords `where`, `initial` and `mean` of NumPy's reductions."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.arguments import unhalved
from aclnn_array._api.protocols.numpy_request import Request
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.creation import full
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.elementwise import add, maximum, multiply, sqrt, square
from aclnn_array._api.standard.searching import count_nonzero
from aclnn_array._api.ufuncs import as_mask
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, as_scalar
from aclnn_array._core.movement import cast, complex_parts
from aclnn_array._core.shapes import as_axes, reduced
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.clipping import FMAX, FMIN
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import floating
from aclnn_array._ops.views import broadcast_to

_IDENTITIES = {"sum": 0, "nansum": 0, "prod": 1, "nanprod": 1, "all": True, "any": False}
#: How each reduction takes in its `initial`. `max` and `min` do that themselves.
STARTED: dict[str, Any] = {
    **dict.fromkeys(("sum", "nansum"), add),
    **dict.fromkeys(("prod", "nanprod"), multiply),
    "nanmax": FMAX,
    "nanmin": FMIN,
}
SPREADS = ("var", "std", "nanvar", "nanstd")
MASKED = (*_IDENTITIES, "max", "min", "nanmax", "nanmin", "mean", "nanmean", *SPREADS)


def _mask(request: Request, given: Any) -> tuple[Array, Array]:
    x = request.operand(given)
    return x, broadcast_to(as_mask(given, x.device), x.shape)


def initial(request: Request, start: Any) -> Any:
    x, named = request.operand(start), request.named
    if start is None:
        return request.run()
    if request.name in ("nanmax", "nanmin"):
        shape = reduced(x.shape, as_axes(named.get("axis"), x.ndim), named.get("keepdims", False))
        first = full((), start, x.dtype, device=x.device)
        if "where" in named:
            request.args[0] = WHERE(_mask(request, named.pop("where"))[1], x, first)
        if not x.size:
            return as_scalar(full(shape, first))
    result = request.run()
    return STARTED[request.name](full((), start, result.dtype, device=x.device), result)


def where(request: Request, given: Any) -> Any:
    if given is True:
        return request.run()
    x, mask = _mask(request, given)
    if request.name in SPREADS or request.name.endswith("mean"):
        return _moment(request, x, mask, None)
    neutral = _IDENTITIES.get(request.name, request.named.get("initial"))
    if neutral is None:
        raise ValueError(f"{request.name} has no identity, so with where it needs initial")
    request.args[0] = WHERE(mask, x, full((), neutral, x.dtype, device=x.device))
    return request.run()


def given_mean(request: Request, centre: Any) -> Any:
    if centre is None:
        return request.run()
    request.operand(centre)
    x, mask = _mask(request, request.take("where", True))
    return _moment(request, x, mask, as_operand(centre, x.device))


def _moment(request: Request, x: Array, mask: Array, centre: Array | None) -> Array:
    """The mean, variance or standard deviation of the elements under `mask`."""
    name, named = request.name, request.named
    axis, keepdims = named.get("axis"), named.get("keepdims", False)
    dtype = dt.optional_dtype(named.get("dtype")) or floating(x.dtype)
    if dt.kind(dtype) not in "fc":
        raise TypeError(f"{name} with where or mean is computed in a floating dtype, not {dtype}")
    if name.startswith("nan") and is_inexact(x):
        mask = mask & (x == x)
    x = unhalved(astype(x, dtype, copy=False))

    def average(terms: Array, lost: float, keepdims: bool) -> Array:
        count = cast(count_nonzero(mask, axis, keepdims=keepdims), dt.real_part(terms.dtype))
        total = statistics.sum(WHERE(mask, terms, 0), axis, keepdims=keepdims)
        if lost and name.startswith("nan"):
            return WHERE(count > lost, total / (count - lost), float("nan"))
        return total / (maximum(count - lost, 0) if lost else count)

    if name not in SPREADS:
        return cast(average(x, 0, keepdims), dtype)
    if named.get("correction") and named.get("ddof"):
        raise ValueError("ddof and correction are the same thing: give only one")
    deviations = WHERE(mask, x - (average(x, 0, True) if centre is None else centre), 0)
    real, *imag = complex_parts(deviations) if deviations.dtype.kind == "c" else (deviations,)
    squares = square(real) + square(imag[0]) if imag else square(real)
    spread = average(squares, named.get("correction") or named.get("ddof", 0), keepdims)
    spread = sqrt(spread) if name.endswith("std") else spread
    return cast(spread, dt.real_part(dtype)) if centre is None or dt.is_half(dtype) else spread
