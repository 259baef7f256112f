"""Solutions, determinants, ranks, pseudo-inverses and powers of matrices."""

from __future__ import annotations

import operator
from typing import NamedTuple

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import as_array, cast, copy
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import broadcast
from aclnn_array._operators.inverse import forbid_matrices, inv, square_batch
from aclnn_array._standard.factorisations import SVD, svdvals
from aclnn_array._standard.manipulation import on_one_device
from aclnn_array._standard.matrices import (
    as_matrices,
    conjugated,
    floating,
    screen,
    screened,
    widened,
)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _infer_solve(a: Given, b: Given) -> Signature:
    batch, _ = square_batch("solve", a)
    if len(b.shape) < 2 or b.shape[-2] != a.shape[-1]:
        given = f"length {b.shape[-2]}" if len(b.shape) > 1 else "a scalar"
        raise ValueError(f"solve needs right sides of length {a.shape[-1]}, not {given}")
    both_floating = dt.kind(a.dtype) in "fc" and dt.kind(b.dtype) in "fc"
    dtype = dt.promote(a.dtype, b.dtype, *(() if both_floating else (dt.float64,)))
    shape = broadcast(batch, b.shape[:-2]) + b.shape[-2:]
    return Signature((dtype, dtype), ((shape, dtype), (batch, dt.bool_)))


def _infer_back_substitution(triangle: Given, b: Given) -> Signature:
    return Signature((b.dtype, b.dtype), ((b.shape, b.dtype),))


def _infer_det(x: Given) -> Signature:
    return Signature((x.dtype,), ((x.shape[:-2], x.dtype),))


def _infer_slogdet(x: Given) -> Signature:
    batch = x.shape[:-2]
    return Signature((x.dtype,), ((batch, x.dtype), (batch, dt.real_part(x.dtype))))


# Gives the solutions and which matrices met a zero pivot. Bad matrices give NaN as in `INV`, and so
# does each right side (a column) that holds an infinity or NaN.
SOLVE = Op("linalg.solve", _infer_solve, identity=False)
# A piece of `SOLVE`: a stack of finite upper triangles with no zero on the diagonal, and a finite
# right side for each.
BACK_SUBSTITUTION = Op("back substitution", _infer_back_substitution)
# These two take screened matrices.
DET = Op("linalg.det", _infer_det, identity=1)
SLOGDET = Op("linalg.slogdet", _infer_slogdet, identity=0)


def solve(x1: Operand, x2: Operand, /) -> Array:
    """The `x` with `x1 @ x == x2`. Only a 1-D `x2` is a vector; any other is a stack of matrices.

    A zero pivot raises `LinAlgError`, and looking for one is a wait. A matrix or right side that
    holds an infinity or NaN gives NaN.
    """
    a, b = on_one_device("solve", (x1, x2))
    solution, singular = SOLVE.results(a, b[:, None] if b.ndim == 1 else b)
    forbid_matrices(singular, "Singular matrix")
    return solution[..., 0] if b.ndim == 1 else solution


@screened("det", _infer_det)
def _det(x: Array) -> Array:
    safe = screen(x)
    return safe.restore(DET(safe.matrices))


@screened("slogdet", _infer_slogdet)
def _slogdet(x: Array) -> tuple[Array, Array]:
    safe = screen(x)
    sign, log = SLOGDET.results(safe.matrices)
    if not safe.matrices.size:
        sign = xp.ones_like(sign)
    return safe.restore(sign), safe.restore(log)


def det(x: Operand, /) -> Array:
    """The determinant of each matrix; NaN for one that holds an infinity or NaN."""
    return as_scalar(_det(as_matrices("det", x, square=True)))


def slogdet(x: Operand, /) -> SlogdetResult:
    """The sign of each determinant and the log of its magnitude: 0 and -inf if it is zero.

    Both are NaN for a matrix that holds an infinity or NaN.
    """
    return SlogdetResult(*map(as_scalar, _slogdet(as_matrices("slogdet", x, square=True))))


def _significant(name: str, values: Array, x: Array, rtol: Operand | None) -> Array:
    """Which of the descending singular values of `x` are above the tolerance."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * float(dt.float_limits(values.dtype).eps)
    if not isinstance(rtol, int | float):
        rtol = on_one_device(name, (values, rtol))[1][..., None]
        if rtol.dtype.kind == "c":
            raise TypeError(f"{name} needs a real rtol, not {rtol.dtype}")
    return values > values[..., :1] * rtol


def matrix_rank(x: Operand, /, *, rtol: Operand | None = None) -> Array:
    """How many singular values exceed `rtol` times the largest; 0 for a non-finite matrix.

    The default is the longer side times the epsilon of the dtype (of float32, for 16-bit floats).
    """
    source = as_array(x)
    matrices = as_matrices("matrix_rank", source[None] if source.ndim == 1 else source)
    values = svdvals(widened(matrices))
    return xp.sum(_significant("matrix_rank", values, matrices, rtol), axis=-1)


def pinv(x: Operand, /, *, rtol: Operand | None = None) -> Array:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts.

    A matrix that holds an infinity or NaN gives NaN.
    """
    safe = screen(as_matrices("pinv", x))
    u, values, vh = SVD.results(safe.matrices, False)
    kept = _significant("pinv", values, safe.matrices, rtol)
    reciprocals = xp.where(kept, 1 / xp.where(kept, values, 1), 0)
    if safe.finite is not None:  # An array of tolerances may add to the batch.
        safe = safe._replace(finite=xp.broadcast_to(safe.finite, kept.shape[:-1]))
    return safe.restore((conjugated(vh).mT * reciprocals[..., None, :]) @ conjugated(u).mT)


def matrix_power(x: Operand, n: int, /) -> Array:
    """Each matrix to an integer power. A negative one inverts first, as `inv` does."""
    matrices, exponent = as_matrices("matrix_power", x, square=True), operator.index(n)
    if exponent == 0:
        identity = xp.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
        return copy(xp.broadcast_to(identity, matrices.shape))
    if exponent == 1:
        return copy(matrices)
    base = widened(matrices) if dt.is_half(matrices.dtype) else matrices
    if exponent < 0:
        base = inv(base)
    power = base
    for bit in f"{abs(exponent):b}"[1:]:
        power = power @ power
        if bit == "1":
            power = power @ base
    return cast(power, floating(matrices.dtype) if exponent < 0 else matrices.dtype)
