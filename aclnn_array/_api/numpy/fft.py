"""NumPy's transforms over the last two axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard.fft import fftn, ifftn, irfftn, rfftn
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.public import public
from aclnn_array._ops.fourier import Norm

_Integers = Sequence[int] | None


@public(module="fft")
def fft2(
    a: Operand,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm | None = None,
    *rest: Any,
    **more: Any,
) -> Array:
    """`fftn`, by default over the last two axes."""
    if rest or more:
        return with_keywords(fft2, locals())
    return fftn(a, s, axes, norm)


@public(module="fft")
def ifft2(
    a: Operand,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm | None = None,
    *rest: Any,
    **more: Any,
) -> Array:
    """`ifftn`, by default over the last two axes."""
    if rest or more:
        return with_keywords(ifft2, locals())
    return ifftn(a, s, axes, norm)


@public(module="fft")
def rfft2(
    a: Operand,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm | None = None,
    *rest: Any,
    **more: Any,
) -> Array:
    """`rfftn`, by default over the last two axes."""
    if rest or more:
        return with_keywords(rfft2, locals())
    return rfftn(a, s, axes, norm)


@public(module="fft")
def irfft2(
    a: Operand,
    s: _Integers = None,
    axes: _Integers = (-2, -1),
    norm: Norm | None = None,
    *rest: Any,
    **more: Any,
) -> Array:
    """`irfftn`, by default over the last two axes."""
    if rest or more:
        return with_keywords(irfft2, locals())
    return irfftn(a, s, axes, norm)
