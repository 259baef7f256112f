"""The keyword `order`, where it says how a result lies in memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from aclnn_array._api.protocols.numpy_request import Request
from aclnn_array._api.ufuncs import in_order
from aclnn_array._core.array import SCALAR_TYPES, Array, permuted
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.movement import dense
from aclnn_array._ops.order import as_order, axes_in, laid_out, resolved, restrided

_NEW = ("empty", "zeros", "ones", "full", "eye")
_LIKE = ("empty_like", "zeros_like", "ones_like", "full_like")
_CONVERSIONS = ("array", "asarray", "asanyarray", "astype")
_PRODUCTS = ("einsum", "matmul", "vecdot", "matvec", "vecmat")
FUNCTIONS = (*_NEW, *_LIKE, *_CONVERSIONS, *_PRODUCTS)


def order(request: Request, given: Any) -> Array:
    if request.name in _CONVERSIONS:
        return _converted(request, as_order(given, "K"))
    if request.name in _PRODUCTS:
        return in_order(request.run(), given, request.args)
    letter = as_order(given, "C", "CF") if request.name in _NEW else as_order(given, "K")
    source, result = request.args[0], request.run()
    axes = _axes(letter, source, result)
    if axes == tuple(range(result.ndim)):
        return laid_out(result, axes)
    has_one_value = request.name != "eye" and (
        not request.name.startswith("full") or isinstance(request.args[1], SCALAR_TYPES)
    )
    return restrided(result, result.shape, axes) if has_one_value else laid_out(result, axes)


def _layout(source: Any, result: Array) -> Layout:
    if type(source) is Array:
        return source._layout
    if not isinstance(source, np.ndarray):
        return layout_of(result.device, result.dtype, result.shape)
    strides = tuple(stride // source.itemsize for stride in source.strides)
    return layout_of(result.device, result.dtype, source.shape, strides)


def _axes(letter: str, source: Any, result: Array) -> tuple[int, ...]:
    """The order of the axes of `result`, where "A" and "K" follow `source`."""
    model = _layout(source, result) if letter in "AK" else result._layout
    if model.ndim == result.ndim:
        return axes_in(letter, model)
    return axes_in("C" if letter == "K" else resolved(letter, model), result._layout)


def _converted(request: Request, letter: str) -> Array:
    source, named = request.args[0], request.named
    copy = named.get("copy", True if request.name in ("array", "astype") else None)
    if type(source) is not Array or source.ndim < max(2, named.get("ndmin", 0)):
        result: Array = request.run()
        stays = letter == "K" and not copy and not result._layout.dense
        ordered = result if stays else laid_out(result, _axes(letter, source, result))
    else:
        # The function's results are row-major, so it converts the transpose.
        axes = axes_in(letter, source._layout)
        request.args[0] = lines = permuted(source, axes)
        result = request.run()
        if result is lines and (letter == "K" or lines._layout.dense):
            return source
        ordered = restrided(dense(result), source.shape, axes)
    if copy is False and request.name != "astype" and ordered._buffer is not result._buffer:
        raise ValueError(f"copy=False, but order={letter!r} needs a copy")
    return ordered
