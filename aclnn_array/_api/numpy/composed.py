"""Ufuncs that are written over other operations, with the dtypes and keywords of NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from aclnn_array._api.arguments import weak_together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.ufuncs import delivered, require_cast, require_keywords
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import common_device
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import cast
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand, from_host, host_memory

_Results = TypeVar("_Results", bound=Array | tuple[Array, Array])
Outs: TypeAlias = tuple[Array | None, Array | None] | None


def both_outs(first: Array | None, second: Array | None, out: Outs) -> Any:
    """A ufunc's two outputs, which may be given by position."""
    if out is not None and (first is not None or second is not None):
        raise TypeError("out is given both by position and by name")
    return (first, second) if out is None else out


def _loop(ufunc: np.ufunc, kinds: list[Any], dtype: DType | None) -> list[DType]:
    """The dtypes of the operands and then of the results. bfloat16 goes where float16 would."""
    halves = [kind for kind in (*kinds, dtype) if dt.is_half(kind)]
    half = dt.promote(*halves) if halves else dt.float16
    *given, wanted = (dt.float16 if dt.is_half(kind) else kind for kind in (*kinds, dtype))
    resolve: Any = ufunc.resolve_dtypes
    fixed = {"signature": (None,) * ufunc.nin + (wanted,) * ufunc.nout, "casting": "unsafe"}
    try:
        loop = resolve((*given, *[None] * ufunc.nout), **({} if dtype is None else fixed))
    except TypeError:
        names = " and ".join(getattr(kind, "name", None) or kind.__name__ for kind in kinds)
        raise TypeError(f"{ufunc.__name__} is not defined for {names}") from None
    return [half if found == dt.float16 else dt.as_dtype(found) for found in loop]


def composed(
    ufunc: np.ufunc,
    body: Callable[..., _Results],
    out: Any,
    keywords: Mapping[str, Any],
    *operands: Any,
    is_exact: bool = False,
) -> _Results:
    """The body of an elementwise function. `body` gets arrays, with 16-bit floats in float32.

    If it `is_exact`, NumPy's one pass gives the same, and serves for arrays in host memory.
    """
    name = ufunc.__name__
    require_keywords(name, keywords)
    outs: tuple[Any, ...] = (
        out if type(out) is tuple else (None,) * ufunc.nout if out is None else (out,)
    )
    if len(outs) != ufunc.nout:
        raise TypeError(f"{name} needs an out for each of its {ufunc.nout} results, in a tuple")
    device = opened(common_device(name, (*operands, *outs, keywords.get("where"))))
    given = [
        x if type(plain(x)) in (int, float, complex) else as_operand(x, device) for x in operands
    ]
    if not any(type(x) is Array for x in given):
        given = [as_operand(x, device) for x in weak_together(name, *operands)]
    kinds = [x.dtype if type(x) is Array else type(plain(x)) for x in given]
    loop = _loop(ufunc, kinds, dt.optional_dtype(keywords.get("dtype")))
    arrays = []
    for x, dtype in zip(given, loop, strict=False):
        if type(x) is Array:
            require_cast(name, x.dtype, dtype, keywords.get("casting", "same_kind"))
        x = astype(x, dtype, copy=False) if type(x) is Array else asarray(x, dtype, device=device)
        arrays.append(cast(x, dt.float32) if dt.is_half(dtype) else x)
    memories = [host_memory(x) for x in arrays] if is_exact else [None]
    on_host = all(memory is not None for memory in memories)
    with np.errstate(all="ignore"):
        results: Any = ufunc(*memories) if on_host else body(*arrays)
        results = results if ufunc.nout > 1 else (results,)
        if on_host:
            results = [from_host(np.asarray(x, order="C"), device, share=True) for x in results]
        finished = [
            delivered(cast(result, dtype), target, keywords, *given)
            for result, dtype, target in zip(results, loop[ufunc.nin :], outs, strict=True)
        ]
    answer: Any = tuple(finished) if ufunc.nout > 1 else finished[0]
    return answer  # type: ignore[no-any-return]
