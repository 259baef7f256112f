"""NumPy's meaning of each function that the Array API standard defines differently.

`DIFFERENCES` is the whole list. Each entry adjusts the arguments or the result of the namespace's
function, on the device. Any function that is not listed means the same in both.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, Unpack

import numpy as np

from aclnn_array._api.arguments import strong_beside, together, weak_together
from aclnn_array._api.numpy.composed import Outs, both_outs, composed
from aclnn_array._api.numpy.fft import fft2, ifft2
from aclnn_array._api.numpy.nan_reductions import nanstd, nanvar
from aclnn_array._api.protocols import numpy_creation
from aclnn_array._api.protocols.on_host import call_on_host
from aclnn_array._api.standard import (
    creation,
    elementwise,
    fft,
    linalg,
    searching,
    statistics,
    utility,
)
from aclnn_array._api.standard.data_types import astype, result_type
from aclnn_array._api.standard.elementwise import (
    conj,
    hypot,
    imag,
    isinf,
    real,
    signbit,
    sqrt,
    square,
)
from aclnn_array._api.standard.linalg import EigResult
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._api.standard.searching import where
from aclnn_array._api.ufuncs import Keywords, Out, delivered
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, as_scalar
from aclnn_array._core.call import common_device
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType, DTypeLike
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import as_array, cast, complex_parts, dense, from_parts
from aclnn_array._core.shapes import Axes, as_axes
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.matrices import floating

_PINV_CUTOFF = 1e-15
_NOT_GIVEN: Any = object()


def _dtype_of(*operands: Any) -> DType:
    arrays = (x if isinstance(x, (Array, *SCALAR_TYPES)) else np.asarray(x) for x in operands)
    return result_type(*arrays)


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    out: Out = None,
    **keywords: Unpack[Keywords],
) -> Array:
    """The bounds take part in promotion."""
    source = as_operand(x, opened(common_device("clip", (x, min, max, out))))
    dtype = _dtype_of(source, *(plain(bound) for bound in (min, max) if bound is not None))
    return elementwise.clip(cast(source, dtype), min, max, out, **keywords)


def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
) -> Array:
    """A Python number is not rounded to the dtype of the vector."""
    ordered = as_operand(x1, opened(common_device("searchsorted", (x1, x2, sorter))))
    keys = strong_beside(ordered, x2) if is_inexact(ordered) else x2
    return searching.searchsorted(ordered, keys, side, sorter)


def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Array:
    """Order 0 gives `x` itself, with nothing joined to it."""
    return as_array(x) if n == 0 else utility.diff(x, n, axis, prepend, append)


def concatenate(arrays: Sequence[Operand], /, axis: int | None = 0) -> Array:
    """Python numbers, which only `axis=None` allows, adapt to the arrays."""
    parts = weak_together("concatenate", *arrays) if axis is None else arrays
    return concat(parts, axis)


def round(x: Operand, /, decimals: int = 0, out: Out = None) -> Array:
    """Booleans give float16."""
    source = as_operand(x, opened(common_device("round", (x, out))))
    return elementwise.round(
        cast(source, dt.float16) if source.dtype == dt.bool_ else source, decimals, out
    )


def conjugate(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Booleans give int8."""
    is_bool = type(x) is Array and x.dtype == dt.bool_
    return conj(astype(x, dt.int8) if is_bool else x, out, **keywords)


def reciprocal(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Any:
    """Integers give integers. What 0 gives depends on the processor, so the host is asked."""
    if _dtype_of(plain(x)).kind not in "biu":
        return elementwise.reciprocal(x, out, **keywords)
    source = as_operand(x, opened(common_device("reciprocal", (x, out))))
    reason = "aclnn_array's reciprocal of integers is a float"
    named = {"out": out, **keywords}
    return call_on_host("reciprocal", reason, source, np.reciprocal, [source], named)


def floor_divide(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """With an infinite operand, the quotient that goes with `remainder`, as in Python."""
    if dt.kind(_dtype_of(plain(x1), plain(x2))) != "f":
        return elementwise.floor_divide(x1, x2, out, **keywords)
    a, b = weak_together("floor_divide", x1, x2)
    quotient = elementwise.floor_divide(a, b, dtype=keywords.get("dtype"))
    quotient = where((quotient == 0) & signbit(quotient) & (a != 0), -1, quotient)
    return delivered(where(isinf(a) & (b != 0), math.nan, quotient), out, keywords, a, b)


def divmod(
    x1: Operand,
    x2: Operand,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    out: Outs = None,
    **keywords: Unpack[Keywords],
) -> tuple[Array, Array]:
    """The quotient is that of `floor_divide`."""
    outs = both_outs(out1, out2, out)
    return composed(np.divmod, lambda a, b: (floor_divide(a, b), a % b), outs, keywords, x1, x2)


def power(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The number 0.5 as the exponent is a square root, which differs at -inf and -0.0."""
    if type(x1) is Array and isinstance(x2, float | np.floating) and x2 == 0.5:
        dtype = result_type(x1, x2)
        if dtype in (dt.float32, dt.float64):
            return sqrt(cast(x1, dtype), out, **keywords)
    return elementwise.pow(x1, x2, out, **keywords)


def sign(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """A complex number with one infinite part points along that axis."""
    if type(x) is not Array or x.dtype.kind != "c":
        return elementwise.sign(x, out, **keywords)
    real, imag = complex_parts(x)
    across, up = isinf(real), isinf(imag)
    axial = from_parts(
        where(across, elementwise.sign(real), 0), where(up, elementwise.sign(imag), 0)
    )
    signs = elementwise.sign(where(across != up, axial, x), dtype=keywords.get("dtype"))
    return delivered(signs, out, keywords, x)


def _spread(measure: Callable[..., Array]) -> Callable[..., Array]:
    name = measure.__name__

    def function(
        x: Operand,
        /,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        *,
        correction: float = 0.0,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        """With no degree of freedom left, the divisor is 0: unequal values give inf, not NaN.

        The result has `dtype`, even a complex one. A real one spoils only the mean of complex data.
        """
        source = as_array(x)
        spread = measure(source, axis, dtype, correction=correction, ddof=ddof, keepdims=keepdims)
        count = math.prod(source.shape[i] for i in as_axes(axis, source.ndim))
        freedom = count - (correction or ddof)
        chosen = spread.dtype if dtype is None else dt.as_dtype(dtype)
        if freedom <= 0 and not (name.startswith("nan") and is_inexact(source)):
            unequal = measure(source, axis, dtype, keepdims=keepdims) > 0
            spread = where(unequal, math.inf, spread)
        elif dtype is not None and source.dtype.kind == "c" and chosen.kind != "c":
            rest = statistics.sum(square(imag(source)), axis, chosen, keepdims=keepdims) / freedom
            spread = spread + rest if name == "var" else hypot(spread, sqrt(rest))
        return as_scalar(cast(spread, chosen))

    function.__name__ = function.__qualname__ = name
    return function


var, std = _spread(statistics.var), _spread(statistics.std)


def _over_axes(transform: Callable[..., Array]) -> Callable[..., Array]:
    @wraps(transform, ("__name__", "__qualname__"))
    def function(x: Operand, *args: Any, **keywords: Any) -> Array:
        """Over no axes, it gives `x` itself."""
        axes = args[1] if len(args) > 1 else keywords.get("axes")
        is_idle = axes is not None and not len(axes)
        return as_array(x) if is_idle else transform(x, *args, **keywords)

    return function


def trim_zeros(filt: Any, trim: str = "fb", axis: Axes = None) -> Array:
    """Only NumPy has it, and its `poly1d` calls it. Finding the ends is a wait for each axis."""
    if type(filt) is not Array:
        raise UnsupportedFormError("trim_zeros of host data gives a sequence of the same type")
    if (ends := trim.lower()) not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    key, is_kept = [slice(None)] * filt.ndim, filt != 0
    for i in as_axes(axis, filt.ndim):
        others = tuple(j for j in range(filt.ndim) if j != i)
        kept = np.flatnonzero(asnumpy(utility.any(is_kept, others))).tolist()
        if kept:
            key[i] = slice(kept[0] if "f" in ends else None, kept[-1] + 1 if "b" in ends else None)
        else:
            key[i] = slice(0)
    return filt[tuple(key)] if key else filt


def pinv(x: Operand, /, rcond: Operand | None = None, *, rtol: Any = _NOT_GIVEN) -> Array:
    """The default cut-off is 1e-15, which means something only in double precision."""
    if rcond is not None and rtol is not _NOT_GIVEN:
        raise ValueError("rcond and rtol are the same thing: give only one")
    if rcond is None and rtol is None:  # NumPy's way to ask for the standard's cut-off.
        return linalg.pinv(x)
    cutoff = rcond if rcond is not None else _PINV_CUTOFF if rtol is _NOT_GIVEN else rtol
    source = together("pinv", x, cutoff if type(cutoff) is Array else None)[0]
    wide = cast(source, dt.promote(source.dtype, dt.float64))
    return cast(linalg.pinv(wide, rtol=cutoff), floating(source.dtype))


def _are_real(x: Operand, eigenvalues: Array) -> bool:
    """Looking is a wait."""
    return _dtype_of(x).kind != "c" and not utility.any(elementwise.abs(imag(eigenvalues)) > 0)


def eig(x: Operand, /) -> EigResult:
    """A real matrix whose eigenvalues are all real gives real arrays."""
    found = linalg.eig(x)
    if _are_real(x, found.eigenvalues):
        return EigResult(*(dense(real(part)) for part in found))
    return found


def eigvals(x: Operand, /) -> Array:
    """A real matrix whose eigenvalues are all real gives a real array."""
    values = linalg.eigvals(x)
    return dense(real(values)) if _are_real(x, values) else values


#: By the name under `numpy`.
DIFFERENCES: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(numpy_creation, name)
        for name in ("arange", "array", "asarray", "copy", "geomspace", "linspace", "logspace")
    },
    **{
        name: numpy_creation.like(getattr(creation, name))
        for name in ("empty_like", "full_like", "ones_like", "zeros_like")
    },
    "around": round,
    "clip": clip,
    "concat": concatenate,
    "concatenate": concatenate,
    "conj": conjugate,
    "conjugate": conjugate,
    "diff": diff,
    "divmod": divmod,
    **{f"fft.{f.__name__}": _over_axes(f) for f in (fft.fftn, fft.ifftn, fft2, ifft2)},
    "floor_divide": floor_divide,
    "linalg.eig": eig,
    "linalg.eigvals": eigvals,
    "linalg.pinv": pinv,
    "nanstd": _spread(nanstd),
    "nanvar": _spread(nanvar),
    "pow": power,
    "power": power,
    "reciprocal": reciprocal,
    "round": round,
    "searchsorted": searchsorted,
    "sign": sign,
    "std": std,
    "trim_zeros": trim_zeros,
    "var": var,
}
