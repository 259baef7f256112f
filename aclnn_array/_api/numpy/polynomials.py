"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.exceptions import RankWarning

from aclnn_array._api.arguments import together, unhalved
from aclnn_array._api.core_operators import inv
from aclnn_array._api.numpy.assembling import vander
from aclnn_array._api.numpy.linalg import lstsq
from aclnn_array._api.numpy.mathematical import convolve
from aclnn_array._api.standard import linalg, statistics, utility
from aclnn_array._api.standard.creation import arange, eye, zeros
from aclnn_array._api.standard.elementwise import imag, real, sqrt
from aclnn_array._api.standard.manipulation import concat
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.callers import warn
from aclnn_array._core.conversion import asnumpy
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import cast, copy, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import broadcast
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.matrices import floating


def _arrays(name: str, *given: Any) -> list[Array]:
    if any(isinstance(x, np.poly1d) for x in given):
        raise UnsupportedFormError(f"{name} takes coefficients, not a poly1d")
    return together(name, *given)


def _vectors(name: str, *given: Any) -> list[Array]:
    vectors = [x if x.ndim else x[None] for x in _arrays(name, *given)]
    if any(x.ndim > 1 for x in vectors):
        raise ValueError(f"{name} needs vectors, not shapes {[x.shape for x in vectors]}")
    return vectors


@public
def polyval(p: Operand, x: Operand) -> Array:
    """The polynomial with coefficients `p`, highest power first, by Horner's rule."""
    coefficients, points = _arrays("polyval", p.coeffs if isinstance(p, np.poly1d) else p, x)
    if not coefficients.ndim:
        raise TypeError("polyval needs a sequence of coefficients, not a number")
    dtype = dt.promote(coefficients.dtype, points.dtype) if len(coefficients) else points.dtype
    points = unhalved(cast(points, dtype))
    result = filled(points, 0, points.dtype, broadcast(points.shape, coefficients.shape[1:]))
    for coefficient in coefficients:
        result *= points
        result += coefficient
    return as_scalar(cast(result, dtype))


def _aligned(name: str, *given: Operand) -> list[Array]:
    parts = [x if x.ndim else x[None] for x in _arrays(name, *given)]
    length = max(map(len, parts))
    return [
        x if len(x) == length else concat([filled(x, 0, x.dtype, (length - len(x),)), x])
        for x in parts
    ]


@public
def polyadd(a1: Operand, a2: Operand) -> Array:
    """The sum of two polynomials."""
    first, second = _aligned("polyadd", a1, a2)
    return first + second


@public
def polysub(a1: Operand, a2: Operand) -> Array:
    """The difference of two polynomials."""
    first, second = _aligned("polysub", a1, a2)
    return first - second


def _from_first(p: Array, is_zero: Array) -> Array:
    """`p` from the first coefficient that is not zero, or else its last. Finding that is a wait."""
    found = np.flatnonzero(~asnumpy(is_zero))
    return p[found[0] :] if found.size else p[-1:]


@public
def polymul(a1: Operand, a2: Operand) -> Array:
    """The product of two polynomials. Dropping their leading zeros is a wait."""
    factors = (p if p.size else filled(p, 0, p.dtype, (1,)) for p in _vectors("polymul", a1, a2))
    first, second = (_from_first(p, p == 0) for p in factors)
    return convolve(first, second)


@public
def polydiv(u: Operand, v: Operand) -> tuple[Array, Array]:
    """The quotient and the remainder. Dropping the remainder's leading zeros is a wait."""
    dividend, divisor = (cast(p, floating(p.dtype)) for p in _vectors("polydiv", u, v))
    dtype, steps = dt.promote(dividend.dtype, divisor.dtype), len(dividend) - len(divisor) + 1
    quotient, rest = filled(dividend, 0, dtype, (max(steps, 1),)), copy(cast(dividend, dtype))
    scale = 1.0 / divisor[0]
    for k in range(steps):
        quotient[k] = term = scale * rest[k]
        rest[k : k + len(divisor)] -= term * divisor
    return quotient, _from_first(rest, abs(rest) <= 1e-8)


def _order(name: str, m: int) -> int:
    if int(m) < 0:
        raise ValueError(f"the order of {name} cannot be negative, got {m}")
    return int(m)


@public
def polyder(p: Operand, m: int = 1) -> Array:
    """The derivative of order `m`."""
    (result,) = _vectors("polyder", p)
    for _ in range(_order("polyder", m)):
        result = result[:-1] * arange(len(result) - 1, 0, -1, device=result.device)
    return result


@public
def polyint(p: Operand, m: int = 1, k: Operand | None = None) -> Array:
    """The integral of order `m`, with the constants `k`: one for all, or one for each order."""
    count = _order("polyint", m)
    result, constants = _vectors("polyint", p, np.zeros(count) if k is None else k)
    if len(constants) != 1 and len(constants) < count:
        raise ValueError(f"polyint needs one constant or {count}, not {len(constants)}")
    for i in range(count):
        constant = constants if len(constants) == 1 else constants[i : i + 1]
        result = concat([result / arange(len(result), 0, -1, device=result.device), constant])
    return result


@public
def poly(seq_of_zeros: Operand) -> Any:
    """The polynomial with these roots, or with a matrix's eigenvalues as its roots.

    It is real if complex roots come in conjugate pairs, and finding that out is a wait.
    """
    (given,) = _arrays("poly", seq_of_zeros)
    if given.ndim > 2 or (given.ndim == 2 and not given.shape[0] == given.shape[1] > 0):
        raise ValueError(f"poly needs a vector or a square matrix, not shape {given.shape}")
    if given.ndim == 2:
        found = linalg.eigvals(given)
    else:  # NumPy keeps only these dtypes.
        kept = given.dtype.char in "fFdD"
        found = cast(given if given.ndim else given[None], given.dtype if kept else dt.float64)
    if not found.size:
        return 1.0
    result = zeros(len(found) + 1, found.dtype, device=found.device)
    result[0] = 1
    for count, root in enumerate(found, 1):
        result[1 : count + 1] -= root * result[:count]
    if found.dtype.kind == "c":
        known = asnumpy(found)
        if (np.sort(known) == np.sort(known.conj())).all():
            return dense(real(result))
    return result


@public
def roots(p: Operand) -> Array:
    """The roots, as the eigenvalues of the companion matrix: real if all are. It waits."""
    (given,) = _vectors("roots", p)
    places = np.flatnonzero(~asnumpy(given == 0))
    if not places.size:
        return zeros(0, dt.float64, device=given.device)
    trimmed = cast(given[places[0] : places[-1] + 1], floating(given.dtype))
    found = zeros(0, dt.float64, device=given.device)
    if len(trimmed) > 1:
        companion = eye(len(trimmed) - 1, None, -1, trimmed.dtype, device=given.device)
        companion[0] = -trimmed[1:] / trimmed[0]
        found = linalg.eigvals(companion)
        if trimmed.dtype.kind != "c" and not utility.any(imag(found)):
            found = real(found)
    return concat([found, filled(found, 0, found.dtype, (len(given) - int(places[-1]) - 1,))])


def _samples(x: Array, y: Array, weights: Array | None) -> None:
    if x.ndim != 1 or not x.size:
        raise TypeError(f"polyfit needs a vector x that is not empty, not shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"polyfit needs a vector or matrix y of {len(x)} rows, not shape {y.shape}")
    if weights is not None and weights.shape != x.shape:
        raise TypeError(f"polyfit needs weights of shape {x.shape}, not {weights.shape}")


@public
def polyfit(
    x: Operand,
    y: Operand,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Operand | None = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of degree `deg` that fits the points by least squares. It waits.

    `full` adds the residuals, rank, singular values and `rcond`; `cov` adds the covariances.
    """
    points, values, weights = together("polyfit", x, y, w)
    count = _order("polyfit", deg) + 1
    _samples(points, values, weights)
    points, values = (cast(a, floating(a.dtype)) for a in (points, values))
    cutoff = len(points) * dt.float_limits(points.dtype).eps if rcond is None else rcond
    powers = vander(points, count)
    if w is not None:
        powers = powers * weights[:, None]
        values = values * cast(weights, floating(weights.dtype))[(..., *[None] * (values.ndim - 1))]
    scale = sqrt(statistics.sum(powers * powers, 0))
    powers = powers / scale
    fit, residuals, rank, singular = lstsq(powers, values, cutoff)
    fit = dense((fit.T / scale).T)
    if full:
        return fit, residuals, rank, singular, cutoff
    if int(rank) != count:
        warn("Polyfit may be poorly conditioned", RankWarning)
    if not cov:
        return fit
    if cov != "unscaled" and len(points) <= count:
        raise ValueError("polyfit needs more points than coefficients to scale their covariances")
    spread = inv(powers.T @ powers) / (scale[:, None] * scale)
    factor = 1 if cov == "unscaled" else residuals / (len(points) - count)
    return fit, (spread if values.ndim == 1 else spread[:, :, None]) * factor
