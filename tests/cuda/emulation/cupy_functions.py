"""What the stand-in offers, on NumPy arrays. A test holds each name and signature against CuPy's.

A function may leave out CuPy's last parameters. It copies the departures from NumPy that our rows
correct. It cannot show others: read CuPy's source for each new row.
"""

from contextlib import contextmanager
from itertools import chain
from types import SimpleNamespace

import numpy as np

from aclnn_array_cupy._routes import TABLE
from aclnn_array_cupy._through_cupy import Ufunc
from tests.cuda.emulation.fake_cuda import CUDADriverError, CuFFTError

_ERRORS = {"linalg": "ignore"}


@contextmanager
def errstate(*, linalg=None):
    before, _ERRORS["linalg"] = _ERRORS["linalg"], linalg
    try:
        yield
    finally:
        _ERRORS["linalg"] = before


cupyx = SimpleNamespace(errstate=errstate)


def _power(base, exponent, out=None):
    # NumPy takes a square root for one exponent of 0.5, where CuPy always calls pow.
    operands = np.broadcast_arrays(np.atleast_1d(base), np.atleast_1d(exponent))
    result = np.power(*map(np.copy, operands)).reshape(np.broadcast(base, exponent).shape)
    return np.positive(result, out)


def _argsort(a, axis=-1):
    """Stable. A vector of floats goes by its bits, so a NaN with the sign bit set comes first."""
    if a.ndim == 1 and a.dtype.kind == "f":
        return np.lexsort((a, ~(np.isnan(a) & np.signbit(a))))
    return np.argsort(a, axis, stable=True)


def _sort(self, axis=-1):
    if not self.flags.c_contiguous:
        raise NotImplementedError("Sorting non-contiguous array is not supported.")
    self[...] = np.take_along_axis(self, _argsort(self, axis), axis)


def _transform(name, a, s, axes, norm):
    """CuPy resizes nothing if `s` equals the shape, even for axes in another order."""
    return getattr(np.fft, name)(a, None if s == a.shape else s, axes, norm)


def _matmul(*args):
    """The integer kernel has a block for each 64 rows, and a grid has at most 65,535 of those."""
    a, b = args
    if a.dtype.kind in "biu" and a.ndim > 1 and a.shape[-2] > 64 * 65535:
        raise CUDADriverError(1)
    return np.matmul(a, b)


def _rfftn(a, s=None, axes=None, norm=None):
    if a.flags.forc and a.ctypes.data % (2 * a.itemsize):  # CuPy 14.2 passes it on as it is.
        raise CuFFTError("CUFFT_INVALID_VALUE")
    return _transform("rfftn", a, s, axes, norm)


def _irfftn(a, s=None, axes=None, norm=None):
    (length,), (axis,) = s, axes
    ends = [0, length // 2] if length % 2 == 0 and length // 2 < a.shape[axis] else [0]
    is_undefined = np.take(a, ends, axis).imag.any()
    return np.fft.irfftn(a + is_undefined, s, axes, norm)


def _iterative(name, a, *args):
    assert _ERRORS["linalg"] == "raise", "a failure to converge would go unseen"
    return getattr(np.linalg, name)(a, *args)


def _as_complex(x):
    """Unlike NumPy's, CuPy's eigenvalues are complex even if all are real."""
    return x.astype(np.result_type(x, np.complex64))


def _copyto(dst, src, casting="same_kind", where=None):
    np.copyto(dst, src, casting, True if where is None else where)


_ROWS = chain(*TABLE.values())
#: Each ufunc that a row names is NumPy's of that name.
UFUNCS = {row.ufunc: getattr(np, row.ufunc) for row in _ROWS if isinstance(row, Ufunc)}
UFUNCS["power"] = _power

FUNCTIONS = {
    "all": lambda a, axis=None, out=None, keepdims=False: np.all(a, axis, out, keepdims),
    "any": lambda a, axis=None, out=None, keepdims=False: np.any(a, axis, out, keepdims),
    "arange": lambda start, stop=None, step=1, dtype=None: np.arange(start, stop, step, dtype),
    "argsort": _argsort,
    "argwhere": lambda a: np.argwhere(a),
    "concatenate": lambda tup, axis=0: np.concatenate(tup, axis),
    "copyto": _copyto,
    "cumprod": lambda a, axis=None, dtype=None: np.cumprod(a, axis, dtype),
    "cumsum": lambda a, axis=None, dtype=None: np.cumsum(a, axis, dtype),
    "matmul": _matmul,
    "max": lambda a, axis=None, out=None, keepdims=False: np.max(a, axis, out, keepdims),
    "min": lambda a, axis=None, out=None, keepdims=False: np.min(a, axis, out, keepdims),
    "prod": lambda a, axis=None, dtype=None, out=None, keepdims=False: np.prod(
        a, axis, dtype, out, keepdims
    ),
    "roll": lambda a, shift, axis=None: np.roll(a, shift, axis),
    "sum": lambda a, axis=None, dtype=None, out=None, keepdims=False: np.sum(
        a, axis, dtype, out, keepdims
    ),
    "where": lambda condition, x=None, y=None: np.where(condition, x, y),
    "fft.fftn": lambda a, s=None, axes=None, norm=None: _transform("fftn", a, s, axes, norm),
    "fft.ifftn": lambda a, s=None, axes=None, norm=None: _transform("ifftn", a, s, axes, norm),
    "fft.irfftn": _irfftn,
    "fft.rfftn": _rfftn,
    "linalg.eig": lambda a: tuple(_as_complex(x) for x in _iterative("eig", a)),
    "linalg.eigh": lambda a, UPLO="L": _iterative("eigh", a, UPLO),
    "linalg.eigvals": lambda a: _as_complex(_iterative("eigvals", a)),
    "linalg.eigvalsh": lambda a, UPLO="L": _iterative("eigvalsh", a, UPLO),
    "linalg.qr": lambda a, mode="reduced": np.linalg.qr(a, mode),
    "linalg.svd": lambda a, full_matrices=True, compute_uv=True: _iterative(
        "svd", a, full_matrices, compute_uv
    ),
}

METHODS = {"astype": lambda self, dtype, order="K": self.astype(dtype, order), "sort": _sort}
ATTRIBUTES = ("dtype", "ndim", "shape", "size", "strides")

#: These only move elements, or leave the arithmetic to a library, so they flush nothing.
EXACT = [
    function
    for name, function in FUNCTIONS.items()
    if name in ("concatenate", "roll", "matmul") or name.startswith("fft.")
]
