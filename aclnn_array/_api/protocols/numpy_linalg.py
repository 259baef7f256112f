"""The keywords `hermitian`, `rcond` and `tol` of NumPy's linear algebra."""

from __future__ import annotations

from typing import Any

from aclnn_array._api.protocols.numpy_request import Request
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.creation import tril
from aclnn_array._api.standard.elementwise import real
from aclnn_array._api.standard.linalg import as_matrices, svdvals
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.matrices import conjugated, widened


def hermitian(request: Request, is_hermitian: Any) -> Any:
    """As in NumPy, only the lower triangle is then read."""
    if is_hermitian and request.operand().ndim > 1:
        x = as_matrices(request.name, request.args[0], square=True)
        below = tril(x, -1)
        request.args[0] = whole = below + conjugated(below.mT)
        diagonal_view(whole)[...] = real(diagonal_view(x))
    return request.run()


def rcond(request: Request, cutoff: Any) -> Any:
    if request.named.setdefault("rtol", cutoff) is not cutoff:
        raise ValueError("rcond and rtol are the same thing: give only one")
    return request.run()


def tol(request: Request, cutoff: Any) -> Any:
    """The rank, with a cut-off that is not relative to the largest singular value."""
    if request.named.get("rtol") is not None:
        raise ValueError("matrix_rank takes tol or rtol, but not both")
    x = request.operand(cutoff)
    if x.ndim < 2:
        return request.run()
    limit = cutoff if isinstance(cutoff, int | float) else as_operand(cutoff, x.device)[..., None]
    return statistics.sum(svdvals(widened(x)) > limit, -1)
