"""Factorisations and determinants of matrices that may hold an infinity or NaN.

Each sets such matrices aside, factorises the rest, fixes the signs of the vectors and puts NaN in.
That is some twenty launches, so each is also one operation, which a backend may have a kernel for.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import ASSIGN, cast
from aclnn_array._core.op import Op
from aclnn_array._core.transfer import from_host, host_memory
from aclnn_array._ops.classification import ISFINITE
from aclnn_array._ops.creation import TRIL, TRIU, diagonal_view
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.factorisations import CHOLESKY, EIGH, EIGVALSH, QR, SVD, SVDVALS
from aclnn_array._ops.linear_systems import DET, SLOGDET
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import conjugated, factorisation_op, not_a_number, widened
from aclnn_array._ops.reductions import ALL
from aclnn_array._ops.signs import SIGN
from aclnn_array._ops.views import reshape


class Screened(NamedTuple):
    """A stack of matrices that any kernel may be given."""

    #: In the working dtype, with the identity in place of each non-finite matrix.
    matrices: Array
    #: Which were finite. None if the host could see that all were.
    finite: Array | None
    #: The dtype that they came in.
    dtype: DType

    def restore(self, result: Array) -> Array:
        """A result with NaN for each non-finite matrix, rounded if the matrices were widened."""
        if self.finite is not None:
            padding = (1,) * (result.ndim - self.finite.ndim)
            finite = reshape(self.finite, self.finite.shape + padding)
            result = WHERE(finite, result, not_a_number(result.dtype))
        return _narrowed(result, self.dtype)


def _narrowed(result: Array, given: DType) -> Array:
    return cast(result, given) if dt.is_half(given) and result.dtype == dt.float32 else result


def screen(x: Array, *, lower: bool = False) -> Screened:
    """Sets non-finite matrices aside, with no wait. With `lower`, only that triangle counts."""
    matrices = widened(x)
    visible = host_memory(matrices)
    if visible is not None and np.isfinite(visible).all():
        return Screened(matrices, None, x.dtype)
    if lower:
        matrices = TRIL(matrices, 0)
    finite = ALL(ISFINITE(matrices), (-2, -1), False)
    identity = filled(x, 0, matrices.dtype, x.shape[-2:])
    ASSIGN(diagonal_view(identity), 1)
    return Screened(WHERE(finite[..., None, None], matrices, identity), finite, x.dtype)


def _screened(op: Op) -> Op:
    return factorisation_op(f"screened {op.name.removeprefix('linalg.')}", op.infer, op.params)


SCREENED_CHOLESKY = _screened(CHOLESKY)
SCREENED_QR = _screened(QR)
SCREENED_SVD = _screened(SVD)
SCREENED_SVDVALS = _screened(SVDVALS)
SCREENED_EIGH = _screened(EIGH)
SCREENED_EIGVALSH = _screened(EIGVALSH)
SCREENED_DET = _screened(DET)
SCREENED_SLOGDET = _screened(SLOGDET)


def factorise(op: Op, x: Array, *params: Any) -> Any:
    """The results of one of the operations above, for matrices of any dtype.

    Without a kernel for the whole, the steps are called directly, so that each takes its own route.
    As a composition, one step that needs the host would send them all there.
    """
    if not x.size or not (x.device._real or x.device)._backend._routes_for(op):
        (steps,) = op.compositions
        return steps.function(x, *params)
    results: Any = op(widened(x), *params)
    if type(results) is tuple:
        return tuple(_narrowed(result, x.dtype) for result in results)
    return _narrowed(results, x.dtype)


def _phases(x: Array) -> Array:
    """The sign of each element, with 1 for a zero."""
    signs = SIGN(x)
    return WHERE(signs == 0, 1, signs)


def _column_phases(vectors: Array) -> Array:
    """The sign of a weighted sum of each column.

    The sign of the first or largest element would hang on rounding, since structured matrices give
    zeros and ties. Irregular weights do not cancel.
    """
    weights = 2 + np.cos(np.arange(vectors.shape[-2], dtype=np.float64) ** 2)
    return _phases(from_host(weights.astype(vectors.dtype), vectors.device, share=True) @ vectors)


def _turn(columns: Array, rows: Array, phases: Array) -> None:
    """Multiplies the leading columns by `phases` in place, and keeps `columns @ rows` as it was."""
    count = phases.shape[-1]
    columns, rows = columns[..., :count], rows[..., :count, :]
    columns *= phases[..., None, :]
    rows *= conjugated(phases)[..., None]


@SCREENED_CHOLESKY.composition()
def _cholesky(x: Array) -> tuple[Array, Array]:
    safe = screen(x, lower=True)
    factor, failed = CHOLESKY.results(safe.matrices)
    factor = safe.restore(factor)
    return factor if safe.finite is None else TRIL(factor, 0), failed


@SCREENED_QR.composition()
def _qr(x: Array, complete: bool) -> tuple[Array, Array]:
    safe = screen(x)
    q, r = QR.results(safe.matrices, complete)
    if safe.matrices.size:
        _turn(q, r, _phases(diagonal_view(r)))
    else:
        ASSIGN(diagonal_view(q), 1)
    return safe.restore(q), TRIU(safe.restore(r), 0)


@SCREENED_SVD.composition()
def _svd(x: Array, full: bool) -> tuple[Array, ...]:
    safe = screen(x)
    u, s, vh = SVD.results(safe.matrices, full)
    if safe.matrices.size:
        _turn(u, vh, conjugated(_column_phases(u[..., : s.shape[-1]])))
    else:
        ASSIGN(diagonal_view(u), 1)
        ASSIGN(diagonal_view(vh), 1)
    return tuple(map(safe.restore, (u, s, vh)))


@SCREENED_SVDVALS.composition()
def _svdvals(x: Array) -> Array:
    safe = screen(x)
    return safe.restore(SVDVALS(safe.matrices))


@SCREENED_EIGH.composition()
def _eigh(x: Array) -> tuple[Array, Array]:
    safe = screen(x, lower=True)
    values, vectors = EIGH.results(safe.matrices)
    vectors *= conjugated(_column_phases(vectors))[..., None, :]
    return safe.restore(values), safe.restore(vectors)


@SCREENED_EIGVALSH.composition()
def _eigvalsh(x: Array) -> Array:
    safe = screen(x, lower=True)
    return safe.restore(EIGVALSH(safe.matrices))


@SCREENED_DET.composition()
def _det(x: Array) -> Array:
    safe = screen(x)
    return safe.restore(DET(safe.matrices))


@SCREENED_SLOGDET.composition()
def _slogdet(x: Array) -> tuple[Array, Array]:
    safe = screen(x)
    sign, log = SLOGDET.results(safe.matrices)
    if not safe.matrices.size:
        sign = filled(sign, 1, sign.dtype)
    return safe.restore(sign), safe.restore(log)
