"""Ufuncs that are written over other operations, with the dtypes and keywords of NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from aclnn_array._api.arguments import unhalved, weak_together
from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.ufuncs import delivered, require_cast, require_keywords
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import common_device
from aclnn_array._core.device import Device, opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import cast
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand, in_one_pass

_Results = TypeVar("_Results", bound=Array | tuple[Array, Array])
_ONLY_ARRAYS = frozenset((Array,))
Outs: TypeAlias = tuple[Array | None, Array | None] | None


def both_outs(first: Array | None, second: Array | None, out: Outs) -> Any:
    """A ufunc's two outputs, which may be given by position."""
    if out is not None and (first is not None or second is not None):
        raise TypeError("out is given both by position and by name")
    return (first, second) if out is None else out


@lru_cache(maxsize=1024, typed=True)
def _loop(ufunc: np.ufunc, dtype: DType | None, *kinds: Any) -> tuple[DType, ...]:
    """The dtypes of the operands and then of the results. bfloat16 goes where float16 would."""
    halves: list[Any] = [kind for kind in (*kinds, dtype) if dt.is_half(kind)]
    half = dt.promote(*halves) if halves else dt.float16
    *given, wanted = (dt.float16 if dt.is_half(kind) else kind for kind in (*kinds, dtype))
    resolve: Any = ufunc.resolve_dtypes
    fixed = {"signature": (None,) * ufunc.nin + (wanted,) * ufunc.nout, "casting": "unsafe"}
    try:
        loop = resolve((*given, *[None] * ufunc.nout), **({} if dtype is None else fixed))
    except TypeError:
        names = " and ".join(getattr(kind, "name", None) or kind.__name__ for kind in kinds)
        raise TypeError(f"{ufunc.__name__} is not defined for {names}") from None
    return tuple(half if found == dt.float16 else dt.as_dtype(found) for found in loop)


def _as_given(name: str, operands: Sequence[Any], device: Device) -> Sequence[Any]:
    """Arrays on `device`, and Python's numbers as they are, unless there is nothing else."""
    if _ONLY_ARRAYS.issuperset(map(type, operands)):
        return operands
    given = [
        x if type(plain(x)) in (int, float, complex) else as_operand(x, device) for x in operands
    ]
    if not any(type(x) is Array for x in given):
        given = [as_operand(x, device) for x in weak_together(name, *operands)]
    return given


def composed(
    ufunc: np.ufunc,
    body: Callable[..., _Results],
    out: Any,
    keywords: Mapping[str, Any],
    *operands: Any,
    is_exact: bool = False,
) -> _Results:
    """The body of an elementwise function. `body` gets arrays, with 16-bit floats in float32.

    If it `is_exact`, the ufunc gives the same bits, and serves for arrays in host memory.
    """
    name = ufunc.__name__
    if keywords:
        require_keywords(name, keywords)
    outs: tuple[Any, ...] = (
        out if type(out) is tuple else (None,) * ufunc.nout if out is None else (out,)
    )
    if len(outs) != ufunc.nout:
        raise TypeError(f"{name} needs an out for each of its {ufunc.nout} results, in a tuple")
    arguments = (
        (*operands, *outs, keywords.get("where")) if out is not None or keywords else operands
    )
    device = opened(common_device(name, arguments))
    given = _as_given(name, operands, device)
    kinds: list[Any] = [x._layout.dtype if type(x) is Array else type(plain(x)) for x in given]
    loop = _loop(ufunc, dt.optional_dtype(keywords.get("dtype")), *kinds)
    casting, arrays = keywords.get("casting", "same_kind"), []
    for x, dtype in zip(given, loop):  # noqa: B905 - the loop has the results' dtypes too
        if type(x) is not Array:
            x = asarray(x, dtype, device=device)
        elif keywords or x._layout.dtype is not dtype:
            require_cast(name, x.dtype, dtype, casting)
            x = astype(x, dtype, copy=False)
        arrays.append(unhalved(x))
    with np.errstate(all="ignore"):
        results: Any = in_one_pass(ufunc, *arrays) if is_exact else None
        if results is None:
            results = body(*arrays) if ufunc.nout > 1 else (body(*arrays),)
        finished = [*map(cast, results, loop[ufunc.nin :])]
        for position, target in enumerate(outs):
            if target is not None or keywords or not finished[position]._layout.ndim:
                finished[position] = delivered(finished[position], target, keywords, *given)
    answer: Any = tuple(finished) if ufunc.nout > 1 else finished[0]
    return answer  # type: ignore[no-any-return]
