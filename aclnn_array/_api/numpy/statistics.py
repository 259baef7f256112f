"""Ranges, weighted means and covariances."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.arguments import require_real, together, unhalved
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import elementwise, statistics
from aclnn_array._api.standard.data_types import astype
from aclnn_array._api.standard.elementwise import clip, maximum, real, sqrt
from aclnn_array._api.standard.manipulation import concat, moveaxis, squeeze
from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, cast, complex_parts, copy, from_parts
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axes
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.elementwise import filled, is_inexact
from aclnn_array._ops.matrices import conjugated
from aclnn_array._ops.views import broadcast_to, reshape


@public
def ptp(a: Operand, axis: Axes = None, *rest: Any, keepdims: bool = False, **more: Any) -> Array:
    """The largest element along `axis` minus the smallest."""
    if rest or more:
        return with_keywords(ptp, locals())
    x = as_array(a)
    return statistics.max(x, axis, keepdims=keepdims) - statistics.min(x, axis, keepdims=keepdims)


def _spread_along(weights: Array, x: Array, axis: Axes) -> Array:
    """Weights for only some axes of `x`, with their axes where `x` has them."""
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} for shape {x.shape} need an axis")
    axes = as_axes(axis, x.ndim)
    if weights.shape != tuple(x.shape[i] for i in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axes {axes} of {x.shape}")
    return moveaxis(weights[(..., *[None] * (x.ndim - len(axes)))], range(len(axes)), axes)


@public
def average(
    a: Operand,
    axis: Axes = None,
    weights: Operand | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean along `axis`; with `returned`, also the sum of the weights.

    Weights that sum to zero are a ZeroDivisionError, and looking for those is a wait.
    """
    x, w = together("average", a, weights)
    if weights is None:
        mean = statistics.mean(x, axis, keepdims=keepdims)
        count = x.size / max(mean.size, 1)
        return (mean, as_scalar(filled(mean, count, mean.dtype))) if returned else mean
    dtype = dt.promote(x.dtype, w.dtype, *(() if is_inexact(x) else (dt.float64,)))
    w = unhalved(cast(w if w.shape == x.shape else _spread_along(w, x, axis), dtype))
    total = statistics.sum(w, axis, keepdims=keepdims)
    deferred.forbid(total == 0, lambda: ZeroDivisionError("the weights sum to zero"))
    mean = cast(statistics.sum(x * w, axis, keepdims=keepdims) / total, dtype)
    if not returned:
        return mean
    return mean, as_scalar(copy(broadcast_to(cast(total, dtype), mean.shape)))


def _variables(x: Array, rowvar: bool) -> Array:
    """A row for each variable."""
    if x.ndim > 2:
        raise ValueError(f"cov needs at most 2 axes, not shape {x.shape}")
    return reshape(x, (1, x.size)) if x.ndim < 2 else x if rowvar else x.T


def _observation_weights(name: str, given: Array | None, rows: Array) -> Array | None:
    if given is None:
        return None
    require_real(name, given)
    if given.shape != rows.shape[1:]:
        raise ValueError(f"{name} needs shape {rows.shape[1:]}, one for each observation")
    deferred.forbid(given < 0, lambda: ValueError(f"{name} cannot be negative"))
    if name == "fweights" and is_inexact(given):
        deferred.forbid(
            given != elementwise.round(given), lambda: TypeError(f"{name} must be integers")
        )
    return cast(given, dt.real_part(rows.dtype))


@public
def cov(
    m: Operand,
    y: Operand | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand | None = None,
    aweights: Operand | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariances of the rows, or columns, of `m` and `y`. Checking weights is a wait.

    As in NumPy, it works in double precision unless `dtype` says otherwise.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be an integer, not {ddof}")
    lost = int(not bias) if ddof is None else int(ddof)
    first, second, counts, trust = together("cov", m, y, fweights, aweights)
    rows = _variables(first, rowvar)
    if y is not None:
        rows = concat([rows, _variables(second, rowvar or second.shape[:1] == (1,))])
    result = dt.promote(rows.dtype, dt.float64) if dtype is None else dt.as_dtype(dtype)
    if dt.kind(result) not in "fc":
        raise TypeError(f"cov cannot be computed in {result}")
    rows = unhalved(astype(rows, result, copy=False))
    f = _observation_weights("fweights", counts, rows)
    a = _observation_weights("aweights", trust, rows)
    w = a if f is None else f if a is None else f * a
    freedom: Any
    if w is None:
        weighted = rows = rows - statistics.mean(rows, 1, keepdims=True)
        freedom = max(rows.shape[1] - lost, 0)
    else:
        mean, total = average(rows, 1, w, keepdims=True), statistics.sum(w)
        rows = rows - mean
        weighted = rows * w
        freedom = maximum(total - (lost if a is None else lost * statistics.sum(w * a) / total), 0)
    return squeeze(cast(rows @ conjugated(weighted).T / freedom, result))


@public
def corrcoef(
    x: Operand, y: Operand | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Array:
    """Pearson's correlation coefficients, of the same variables as in `cov`."""
    covariances = cov(x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return covariances / covariances
    wide = unhalved(covariances)
    spreads = sqrt(real(diagonal_view(wide)))
    ratios = wide / spreads[:, None] / spreads
    if ratios.dtype.kind == "c":
        return from_parts(*(clip(part, -1, 1) for part in complex_parts(ratios)))
    return cast(clip(ratios, -1, 1), covariances.dtype)
