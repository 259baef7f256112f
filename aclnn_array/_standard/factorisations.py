"""Cholesky, QR, singular value and eigenvalue decompositions.

The operations leave the signs of vectors to their kernels. The screened steps then fix them.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, overload

import numpy as np

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, dense
from aclnn_array._core.op import Op
from aclnn_array._core.transfer import from_host
from aclnn_array._operators.inverse import forbid_matrices
from aclnn_array._standard.creation import diagonal_view
from aclnn_array._standard.matrices import as_matrices, conjugated, screen, screened


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def _infer_cholesky(x: Given) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype), (x.shape[:-2], dt.bool_)))


def _infer_qr(x: Given, complete: bool) -> Signature:
    *batch, rows, columns = x.shape
    inner = rows if complete else min(rows, columns)
    return Signature(
        (x.dtype,), (((*batch, rows, inner), x.dtype), ((*batch, inner, columns), x.dtype))
    )


def _infer_spectrum(x: Given) -> Signature:
    shape = (*x.shape[:-2], min(x.shape[-2:]))
    return Signature((x.dtype,), ((shape, dt.real_part(x.dtype)),))


def _infer_complex_spectrum(x: Given) -> Signature:
    shape = (*x.shape[:-2], min(x.shape[-2:]))
    return Signature((x.dtype,), ((shape, dt.promote(x.dtype, complex)),))


def _infer_svd(x: Given, full: bool) -> Signature:
    *batch, rows, columns = x.shape
    left = (*batch, rows, rows if full else min(rows, columns))
    right = (*batch, columns if full else min(rows, columns), columns)
    return Signature((x.dtype,), ((left, x.dtype), *_infer_spectrum(x).results, (right, x.dtype)))


def _infer_eigh(x: Given) -> Signature:
    return Signature((x.dtype,), (*_infer_spectrum(x).results, (x.shape, x.dtype)))


def _infer_eig(x: Given) -> Signature:
    ((shape, dtype),) = _infer_complex_spectrum(x).results
    return Signature((x.dtype,), ((shape, dtype), (x.shape, dtype)))


# Gives the lower factors, and which matrices are not positive definite. Those have NaN in the lower
# triangle. Like `EIGH` and `EIGVALSH`, it reads only that triangle.
CHOLESKY = Op("linalg.cholesky", _infer_cholesky, identity=False)
QR = Op("linalg.qr", _infer_qr, ["complete"], identity=0)
SVD = Op("linalg.svd", _infer_svd, ["full"], identity=0)
SVDVALS = Op("linalg.svdvals", _infer_spectrum)
EIGH = Op("linalg.eigh", _infer_eigh)
EIGVALSH = Op("linalg.eigvalsh", _infer_spectrum)
EIG = Op("linalg.eig", _infer_eig)
EIGVALS = Op("linalg.eigvals", _infer_complex_spectrum)
# For a backend whose kernel gives the singular values of a complex matrix as complex numbers.
COMPLEX_SVDVALS = Op("singular values as complex numbers", _infer_complex_spectrum)


def _phases(x: Array) -> Array:
    """The sign of each element, with 1 for a zero."""
    signs = xp.sign(x)
    return xp.where(signs == 0, 1, signs)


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


@screened("cholesky", _infer_cholesky)
def _cholesky(x: Array) -> tuple[Array, Array]:
    safe = screen(x, lower=True)
    factor, failed = CHOLESKY.results(safe.matrices)
    factor = safe.restore(factor)
    return factor if safe.finite is None else xp.tril(factor), failed


@screened("qr", _infer_qr, ["complete"])
def _qr(x: Array, complete: bool) -> tuple[Array, Array]:
    safe = screen(x)
    q, r = QR.results(safe.matrices, complete)
    if safe.matrices.size:
        _turn(q, r, _phases(diagonal_view(r)))
    else:
        ASSIGN(diagonal_view(q), 1)
    return safe.restore(q), xp.triu(safe.restore(r))


@screened("svd", _infer_svd, ["full"])
def _svd(x: Array, full: bool) -> tuple[Array, ...]:
    safe = screen(x)
    u, s, vh = SVD.results(safe.matrices, full)
    if safe.matrices.size:
        _turn(u, vh, conjugated(_column_phases(u[..., : s.shape[-1]])))
    else:
        ASSIGN(diagonal_view(u), 1)
        ASSIGN(diagonal_view(vh), 1)
    return tuple(map(safe.restore, (u, s, vh)))


@screened("svdvals", _infer_spectrum)
def _svdvals(x: Array) -> Array:
    safe = screen(x)
    return safe.restore(SVDVALS(safe.matrices))


@screened("eigh", _infer_eigh)
def _eigh(x: Array) -> tuple[Array, Array]:
    safe = screen(x, lower=True)
    values, vectors = EIGH.results(safe.matrices)
    vectors *= conjugated(_column_phases(vectors))[..., None, :]
    return safe.restore(values), safe.restore(vectors)


@screened("eigvalsh", _infer_spectrum)
def _eigvalsh(x: Array) -> Array:
    safe = screen(x, lower=True)
    return safe.restore(EIGVALSH(safe.matrices))


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` with `L @ L.mT.conj() == x`, or with `upper` the second factor.

    Only that triangle of `x` is read. A matrix that is not positive definite raises `LinAlgError`,
    and looking for one is a wait. An infinity or NaN fills the triangle with NaN.
    """
    matrices = as_matrices("cholesky", x, square=True)
    factor, failed = _cholesky(matrices.mT if upper else matrices)
    forbid_matrices(failed, "Matrix is not positive definite")
    return dense(factor.mT) if upper else factor


def qr(x: Operand, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Orthonormal `Q` and upper triangular `R` with `Q @ R == x`.

    The diagonal of `R` is never negative, so signs may differ from NumPy's. A matrix that holds an
    infinity or NaN gives NaN.
    """
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr's mode must be 'reduced' or 'complete', not {mode!r}")
    return QRResult(*_qr(as_matrices("qr", x), mode == "complete"))


@overload
def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: Literal[True] = True
) -> SVDResult: ...
@overload
def svd(x: Operand, /, full_matrices: bool = True, *, compute_uv: Literal[False]) -> Array: ...
def svd(x: Operand, /, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Array:
    """`U`, the singular values `S` in descending order, and `Vh`, with `U * S @ Vh == x`.

    The vectors of a distinct, non-zero singular value have the same sign on every device, which may
    differ from NumPy's. A matrix that holds an infinity or NaN gives NaN.
    With `compute_uv=False` it is `svdvals`.
    """
    if not compute_uv:
        return svdvals(x)
    return SVDResult(*_svd(as_matrices("svd", x), bool(full_matrices)))


def svdvals(x: Operand, /) -> Array:
    """The singular values in descending order; NaN for a matrix that holds an infinity or NaN."""
    return _svdvals(as_matrices("svdvals", x))


def eigh(x: Operand, /) -> EigResult:
    """The ascending eigenvalues of Hermitian matrices, and their eigenvectors as columns.

    Only the lower triangle is read, and an infinity or NaN there gives NaN. The vector of a
    distinct eigenvalue has the same sign on every device, which may differ from NumPy's.
    """
    return EigResult(*_eigh(as_matrices("eigh", x, square=True)))


def eigvalsh(x: Operand, /) -> Array:
    """The eigenvalues that `eigh` gives."""
    return _eigvalsh(as_matrices("eigvalsh", x, square=True))


def eig(x: Operand, /) -> EigResult:
    """The eigenvalues of square matrices and their unit eigenvectors as columns, always complex.

    Their order and signs are not fixed. A matrix that holds an infinity or NaN gives NaN.
    """
    safe = screen(as_matrices("eig", x, square=True))
    return EigResult(*map(safe.restore, EIG.results(safe.matrices)))


def eigvals(x: Operand, /) -> Array:
    """The eigenvalues of square matrices, always complex and in no fixed order."""
    safe = screen(as_matrices("eigvals", x, square=True))
    return safe.restore(EIGVALS(safe.matrices))
