"""Stand-ins for the calls to cuBLAS and cuSOLVER: column-major, by address, with LAPACK's info."""

import ctypes
from functools import partial
from types import SimpleNamespace

import numpy as np

_DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def _at(address, dtype, count):
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(int(address)), dtype)


def _matrix(address, dtype, n, columns=None):
    return _at(address, dtype, n * (columns or n)).reshape(-1, n).T


def _getrf(dtype, handle, m, n, address, lda, work, pivots, info):
    assert m == n == lda
    a, pivots, info = _matrix(address, dtype, n), _at(pivots, np.int32, n), _at(info, np.int32, 1)
    assert np.isfinite(a).all()
    info[0] = 0
    for k in range(n):
        row = k + np.argmax(abs(a[k:, k]))
        pivots[k], a[[k, row]] = row + 1, a[[row, k]]
        if a[k, k] == 0:
            info[0] = info[0] or k + 1
            continue
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


def _getrs(dtype, handle, trans, n, nrhs, address, lda, pivots, sides, ldb, info):
    assert (trans, lda, ldb) == (0, n, n)
    lu, b = _matrix(address, dtype, n), _matrix(sides, dtype, n, nrhs)
    _at(info, np.int32, 1)[0] = 0
    for k, row in enumerate(_at(pivots, np.int32, n) - 1):
        b[[k, row]] = b[[row, k]]
    if np.diag(lu).all():  # What a singular matrix gives is not promised.
        b[...] = np.linalg.solve(np.triu(lu), np.linalg.solve(np.tril(lu, -1) + np.eye(n), b))


def _getrf_batched(dtype, handle, n, matrices, lda, pivots, info, count):
    for i, address in enumerate(_at(matrices, np.uintp, count)):
        _getrf(dtype, handle, n, n, address, lda, None, pivots + 4 * n * i, info + 4 * i)


def _getri_batched(dtype, handle, n, matrices, lda, pivots, results, ldc, info, count):
    for i, (lu, c) in enumerate(
        np.stack([_at(p, np.uintp, count) for p in (matrices, results)], 1)
    ):
        _matrix(c, dtype, n)[...] = np.eye(n)
        _getrs(dtype, handle, 0, n, n, lu, lda, pivots + 4 * n * i, c, ldc, info + 4 * i)


def _getrs_batched(dtype, handle, trans, n, nrhs, matrices, lda, pivots, sides, ldb, info, count):
    for i, (lu, b) in enumerate(np.stack([_at(p, np.uintp, count) for p in (matrices, sides)], 1)):
        _getrs(dtype, handle, trans, n, nrhs, lu, lda, pivots + 4 * n * i, b, ldb, info)


def _potrf(dtype, handle, uplo, n, address, lda, work, room, info):
    """The other triangle is not read, and is left as junk, as the batched routine may leave it."""
    assert (uplo, lda) == (1, n)
    a, info = _matrix(address, dtype, n), _at(info, np.int32, 1)
    try:
        a[...], info[0] = np.linalg.cholesky(a, upper=True) + np.tri(n, k=-1), 0
    except np.linalg.LinAlgError:
        info[0] = 1


def _potrf_batched(dtype, handle, uplo, n, matrices, lda, info, count):
    for i, address in enumerate(_at(matrices, np.uintp, count)):
        _potrf(dtype, handle, uplo, n, address, lda, None, 0, info + 4 * i)


def _svd(dtype, m, n, address, values, full):
    """The matrix is destroyed, and the signs of the vectors are not NumPy's."""
    a = _matrix(address, dtype, m, n)
    assert np.isfinite(a).all()
    u, _at(values, a.real.dtype, min(m, n))[:], vh = np.linalg.svd(a, full)
    a[...] = np.nan
    turn = 1j if a.dtype.kind == "c" else -1
    return u * turn, vh / turn


def _gesvd(dtype, handle, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, room, rwork, info):
    assert m >= n, "cuSOLVER takes no wide matrix"
    assert (lda, ldu, ldvt, jobu) == (m, m, n, jobvt)
    left, right = _svd(dtype, m, n, a, s, {"A": True, "S": False, "N": False}[chr(jobu)])
    if chr(jobu) != "N":
        _matrix(u, dtype, *left.shape)[...], _matrix(vt, dtype, n)[...] = left, right
    _at(info, np.int32, 1)[0] = 0


def _gesvdj_batched(
    dtype, handle, job, m, n, a, lda, s, u, ldu, v, ldv, work, room, info, _, count
):
    assert max(m, n) <= 32
    assert (lda, ldu, ldv) == (m, m, n)
    width, real_width = np.dtype(dtype).itemsize, dtype(0).real.itemsize
    for i in range(count):
        left, right = _svd(dtype, m, n, a + i * m * n * width, s + i * min(m, n) * real_width, True)
        if job:
            _matrix(u + i * m * m * width, dtype, m)[...] = left
            _matrix(v + i * n * n * width, dtype, n)[...] = right.conj().T
    _at(info, np.int32, count)[:] = 0


def _gesvdj_room(dtype, handle, job, m, n, a, lda, s, u, ldu, v, ldv, settings, count):
    return count


def _library(**routines):
    return SimpleNamespace(
        **{
            prefix + name: partial(routine, dtype)
            for prefix, dtype in _DTYPES.items()
            for name, routine in routines.items()
        }
    )


def cublas():
    return _library(
        getrfBatched=_getrf_batched, getriBatched=_getri_batched, getrsBatched=_getrs_batched
    )


def cusolver():
    library = _library(
        getrf_bufferSize=lambda dtype, handle, m, n, a, lda: n,
        getrf=_getrf,
        getrs=_getrs,
        potrf_bufferSize=lambda dtype, handle, uplo, n, a, lda: n,
        potrf=_potrf,
        potrfBatched=_potrf_batched,
        gesvd_bufferSize=lambda dtype, handle, m, n: m,
        gesvd=_gesvd,
        gesvdjBatched_bufferSize=_gesvdj_room,
        gesvdjBatched=_gesvdj_batched,
    )
    library.createGesvdjInfo, library.destroyGesvdjInfo = lambda: 1, lambda settings: None
    return library
