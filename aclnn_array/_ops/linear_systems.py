"""Solutions and determinants."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.shapes import broadcast
from aclnn_array._ops.inverse import square_batch
from aclnn_array._ops.matrices import factorisation_op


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
SOLVE = factorisation_op("linalg.solve", _infer_solve, dtypes="fc", identity=False)
# A piece of `SOLVE`: a stack of finite upper triangles with no zero on the diagonal, and a finite
# right side for each.
BACK_SUBSTITUTION = factorisation_op("back substitution", _infer_back_substitution)
# These two take screened matrices.
DET = factorisation_op("linalg.det", _infer_det, identity=1)
SLOGDET = factorisation_op("linalg.slogdet", _infer_slogdet, identity=0)
