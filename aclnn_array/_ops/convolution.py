"""Convolution and correlation of vectors, by direct sums."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, view
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, dense, empty_as
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.reductions import windows_at_once
from aclnn_array._ops.statistics import SUM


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
CONVOLVE = Op("convolve", _infer, ["mode"], kind=Kind.CONTRACTION, cost=Cost.EXPENSIVE)


def by_windows(signal: Array, kernel: Array, mode: str) -> Array:
    """The route for a device with no kernel: products of windows, in stretches of bounded size.

    A transform or a banded matrix would be quicker, but would spread one NaN over many results.
    """
    before, after = overhang(mode, kernel.size)

    def windows_of(x: Array) -> Array:
        padded = filled(x, 0, x.dtype, (before + x.size + after,))
        ASSIGN(padded[before : before + x.size], x)
        return view(padded, (padded.size - kernel.size + 1, kernel.size), (1, 1))

    windows, weights = windows_of(signal), dense(kernel[::-1])
    # Beyond the ends there is no product at all, and not a zero times an infinite weight.
    masked = dt.kind(signal.dtype) in "fc" and before > 0
    inside = windows_of(filled(signal, True, dt.bool_)) if masked else None
    result = empty_as(signal, windows.shape[:1])
    step = windows_at_once(result.size, kernel.size, signal.size)
    for start in range(0, result.size, step):
        stretch = slice(start, start + step)
        products = windows[stretch] * weights
        if inside is not None and (start < before or stretch.stop > result.size - after):
            products = WHERE(inside[stretch], products, 0)
        ASSIGN(result[stretch], SUM(products, (1,), False, signal.dtype))
        del products  # Or two stretches would be held at once.
    return result
