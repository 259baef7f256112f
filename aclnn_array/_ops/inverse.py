"""The inverse of matrices: aclnnInverse."""

from __future__ import annotations

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import stays_on_device
from aclnn_array._ops.matrices import factorisation_op
from aclnn_array._ops.reductions import ANY

# Up to this many flags, reading them all is cheaper than one more launch to combine them.
_FLAGS_READ_DIRECTLY = 1 << 16


def square_batch(name: str, x: Given) -> tuple[tuple[int, ...], DType]:
    """The batch shape of a stack of square matrices, and the dtype that they are factorised in."""
    if len(x.shape) < 2 or x.shape[-1] != x.shape[-2]:
        # NumPy's class, which is a ValueError.
        raise LinAlgError(f"{name} needs square matrices in the last two axes, not shape {x.shape}")
    return x.shape[:-2], x.dtype if dt.kind(x.dtype) in "fc" else dt.float64


def _infer(x: Given) -> Signature:
    batch, dtype = square_batch("inv", x)
    return Signature((dtype,), ((x.shape, dtype), (batch, dt.bool_)))


def _infer_regular(x: Given) -> Signature:
    return Signature((x.dtype,), ((x.shape, x.dtype),))


def _infer_slogdet(x: Given) -> Signature:
    return Signature((x.dtype,), ((x.shape[:-2], x.dtype),) * 2)


# Gives the inverses and which matrices met a zero pivot. Those, and the ones that hold an infinity
# or NaN, come out as all NaN (both parts, if complex); only the former are flagged.
INV = factorisation_op("linalg.inv", _infer, dtypes="fc", identity=False)
# The pieces from which a backend builds `INV` if its kernel cannot meet a bad matrix. The second
# gives the sign and the log of each determinant, both in the dtype of the finite input.
REGULAR_INVERSE = factorisation_op("inverse of regular matrices", _infer_regular, dtypes="fc")
FINITE_SLOGDET = factorisation_op("slogdet of finite matrices", _infer_slogdet, dtypes="fc")


def _any(flags: Array) -> Array:
    return ANY(flags, None, False)


def forbid_matrices(flags: Array, problem: str) -> None:
    """Raise `LinAlgError` if any matrix of a batch is flagged, naming the first."""

    def error(flagged: NDArray[np.bool_]) -> Exception:
        indices = np.argwhere(flagged)
        place = f" at batch index {tuple(map(int, indices[0]))}" if flagged.ndim else ""
        others = f" (and {len(indices) - 1} more)" if len(indices) > 1 else ""
        return LinAlgError(f"{problem}{place}{others}")

    combine = flags.size > _FLAGS_READ_DIRECTLY and stays_on_device(_any, flags)
    deferred.forbid(_any(flags) if combine else flags, error, flags)
