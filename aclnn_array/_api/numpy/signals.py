"""Tapers, which are made on the host and uploaded, and the unwrapping of phases."""

from __future__ import annotations

import math
import operator

import numpy as np

from aclnn_array._api.arguments import require_real, unhalved
from aclnn_array._api.conversion import asarray
from aclnn_array._api.standard.data_types import astype, result_type
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._api.standard.searching import where
from aclnn_array._api.standard.statistics import cumulative_sum
from aclnn_array._api.standard.utility import diff
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.device import DeviceLike
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.public import public


@public
def bartlett(M: int, *, device: DeviceLike | None = None) -> Array:
    """The triangular window of `M` points."""
    return asarray(np.bartlett(operator.index(M)), device=device)


@public
def blackman(M: int, *, device: DeviceLike | None = None) -> Array:
    """Blackman's window of `M` points."""
    return asarray(np.blackman(operator.index(M)), device=device)


@public
def hamming(M: int, *, device: DeviceLike | None = None) -> Array:
    """Hamming's window of `M` points."""
    return asarray(np.hamming(operator.index(M)), device=device)


@public
def hanning(M: int, *, device: DeviceLike | None = None) -> Array:
    """Hann's window of `M` points."""
    return asarray(np.hanning(operator.index(M)), device=device)


@public
def unwrap(
    p: Operand, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """`p` plus the multiples of `period` that remove its jumps of more than `discont`."""
    given = as_array(p)
    require_real("unwrap", given)
    dtype = result_type(given, period)
    x = moveaxis(unhalved(given), axis, -1)
    steps = diff(x)
    whole = dt.kind(dtype) != "f"
    half = period // 2 if whole else period / 2
    wrapped = (steps + half) % period - half
    if not whole or period % 2 == 0:  # A step of just half a period keeps its direction.
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    small = abs(steps) < (period / 2 if discont is None else discont)
    result = astype(x, dtype)
    result[..., 1:] = x[..., 1:] + cumulative_sum(where(small, 0, wrapped - steps), -1)
    return cast(moveaxis(result, -1, axis), dtype)
