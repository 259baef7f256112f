"""Convolution and correlation of vectors, by direct sums."""

from __future__ import annotations

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, dense, empty_as
from aclnn_array._core.op import Op
from aclnn_array._extensions.operands import is_inexact, together
from aclnn_array._extensions.padding import pad
from aclnn_array._extensions.windows import sliding_window_view
from aclnn_array._standard.matrices import conjugated
from aclnn_array._standard.reductions import windows_at_once
from aclnn_array._standard.ufuncs import filled


def overhang(mode: str, length: int) -> tuple[int, int]:
    """How far a kernel of this length reaches beyond each end of the signal."""
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    if mode == "same":
        return length // 2, (length - 1) // 2
    return (length - 1,) * 2 if mode == "full" else (0, 0)


def _infer(signal: Given, kernel: Given, mode: str) -> Signature:
    (n,), (m,), dtype = signal.shape, kernel.shape, dt.promote(signal.dtype, kernel.dtype)
    return Signature((dtype, dtype), (((n - m + 1 + sum(overhang(mode, m)),), dtype),))


# Takes two vectors, the longer one first.
CONVOLVE = Op("convolve", _infer, ["mode"])


def by_windows(signal: Array, kernel: Array, mode: str) -> Array:
    """The route for a device with no kernel: products of windows, in stretches of bounded size.

    A transform or a banded matrix would be quicker, but would spread one NaN over many results.
    """
    before, after = overhang(mode, kernel.size)

    def windows_of(x: Array) -> Array:
        return sliding_window_view(pad(x, (before, after)), kernel.size)

    windows, weights = windows_of(signal), dense(kernel[::-1])
    # Beyond the ends there is no product at all, and not a zero times an infinite weight.
    masked = is_inexact(signal) and before > 0
    inside = windows_of(filled(signal, True, dt.bool_)) if masked else None
    result = empty_as(signal, windows.shape[:1])
    step = windows_at_once(result.size, kernel.size, signal.size)
    for start in range(0, result.size, step):
        stretch = slice(start, start + step)
        products = windows[stretch] * weights
        if inside is not None and (start < before or stretch.stop > result.size - after):
            products = xp.where(inside[stretch], products, 0)
        ASSIGN(result[stretch], xp.sum(products, 1, signal.dtype))
        del products  # Or two stretches would be held at once.
    return result


def _vectors(name: str, a: Operand, v: Operand) -> list[Array]:
    vectors = [x if x.ndim else x[None] for x in together(name, a, v)]
    for x in vectors:
        if x.ndim != 1 or not x.size:
            raise ValueError(f"{name} needs vectors that are not empty, not shape {x.shape}")
    return vectors


def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """The convolution of two vectors: all of it, the "same" length as the longer, or "valid"."""
    return CONVOLVE(*sorted(_vectors("convolve", a, v), key=len, reverse=True), mode)


def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    """The sum of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    first, second = _vectors("correlate", a, v)
    if first.size >= second.size:
        return CONVOLVE(first, conjugated(second)[::-1], mode)
    return dense(CONVOLVE(conjugated(second), first[::-1], mode)[::-1])
