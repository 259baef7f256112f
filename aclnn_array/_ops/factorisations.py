"""Cholesky, QR, singular value and eigenvalue decompositions.

The operations leave the signs of vectors to their kernels. `screened.py` then fixes them.
"""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Given, Signature
from aclnn_array._ops.matrices import factorisation_op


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
CHOLESKY = factorisation_op("linalg.cholesky", _infer_cholesky, identity=False)
QR = factorisation_op("linalg.qr", _infer_qr, ["complete"], identity=0)
SVD = factorisation_op("linalg.svd", _infer_svd, ["full"], identity=0)
SVDVALS = factorisation_op("linalg.svdvals", _infer_spectrum)
EIGH = factorisation_op("linalg.eigh", _infer_eigh)
EIGVALSH = factorisation_op("linalg.eigvalsh", _infer_spectrum)
EIG = factorisation_op("linalg.eig", _infer_eig)
EIGVALS = factorisation_op("linalg.eigvals", _infer_complex_spectrum)
# For a backend whose kernel gives the singular values of a complex matrix as complex numbers.
COMPLEX_SVDVALS = factorisation_op("singular values as complex numbers", _infer_complex_spectrum)
