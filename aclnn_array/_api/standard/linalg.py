"""The standard's `linalg` extension."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, NamedTuple, overload

from numpy.linalg import LinAlgError

from aclnn_array._api.arguments import on_one_device
from aclnn_array._api.core_operators import inv
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.creation import eye
from aclnn_array._api.standard.linear_algebra import with_axis_last
from aclnn_array._api.standard.searching import where
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.call import Given
from aclnn_array._core.errors import UnsupportedFormError
from aclnn_array._core.movement import ASSIGN, as_array, cast, copy, dense, empty_as
from aclnn_array._core.public import public
from aclnn_array._core.shapes import Axes, as_axis, broadcast
from aclnn_array._ops.creation import diagonal_view
from aclnn_array._ops.factorisations import (
    EIG,
    EIGVALS,
    SVD,
)
from aclnn_array._ops.inverse import forbid_matrices, square_batch
from aclnn_array._ops.linear_systems import SOLVE
from aclnn_array._ops.matrices import conjugated, floating, widened
from aclnn_array._ops.norms import VECTOR_NORM
from aclnn_array._ops.reductions import normal_axes
from aclnn_array._ops.screened import (
    SCREENED_CHOLESKY,
    SCREENED_DET,
    SCREENED_EIGH,
    SCREENED_EIGVALSH,
    SCREENED_QR,
    SCREENED_SLOGDET,
    SCREENED_SVD,
    SCREENED_SVDVALS,
    factorise,
    screen,
)
from aclnn_array._ops.views import broadcast_to


@public(module="_pickles")
class QRResult(NamedTuple):
    Q: Array
    R: Array


@public(module="_pickles")
class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@public(module="_pickles")
class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@public(module="_pickles")
class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def as_matrices(name: str, x: Operand, *, square: bool = False) -> Array:
    matrices = as_array(x)
    if square:
        square_batch(name, Given(matrices.shape, matrices.dtype))
    elif matrices.ndim < 2:
        raise LinAlgError(f"{name} needs matrices in the last two axes, not shape {matrices.shape}")
    return matrices


@public(module="linalg")
def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """The lower triangular `L` with `L @ L.mT.conj() == x`, or with `upper` the second factor.

    Only that triangle of `x` is read. A matrix that is not positive definite raises `LinAlgError`,
    and looking for one is a wait. An infinity or NaN fills the triangle with NaN.
    """
    matrices = as_matrices("cholesky", x, square=True)
    factor: Array
    factor, failed = factorise(SCREENED_CHOLESKY, matrices.mT if upper else matrices)
    forbid_matrices(failed, "Matrix is not positive definite")
    return dense(factor.mT) if upper else factor


@overload
def qr(x: Operand, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: Operand, /, mode: Literal["r"]) -> Array: ...
@public(module="linalg")
def qr(x: Operand, /, mode: str = "reduced") -> QRResult | Array:
    """Orthonormal `Q` and upper triangular `R` with `Q @ R == x`; in mode "r", only `R`.

    The diagonal of `R` is never negative, so signs may differ from NumPy's. A matrix that holds an
    infinity or NaN gives NaN.
    """
    if mode == "r":
        return qr(x).R
    if mode in ("raw", "full", "f", "economic", "e"):
        raise UnsupportedFormError(f"qr's mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr's mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    return QRResult(*factorise(SCREENED_QR, as_matrices("qr", x), mode == "complete"))


@overload
def svd(
    x: Operand,
    /,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    *rest: Any,
    **more: Any,
) -> SVDResult: ...
@overload
def svd(
    x: Operand, /, full_matrices: bool = True, *, compute_uv: Literal[False], **more: Any
) -> Array: ...
@public(module="linalg")
def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, *rest: Any, **more: Any
) -> SVDResult | Array:
    """`U`, the singular values `S` in descending order, and `Vh`, with `U * S @ Vh == x`.

    The vectors of a distinct, non-zero singular value have the same sign on every device, which may
    differ from NumPy's. A matrix that holds an infinity or NaN gives NaN.
    With `compute_uv=False` it is `svdvals`.
    """
    if rest or more:
        return with_keywords(svd, locals())
    if not compute_uv:
        return svdvals(x)
    return SVDResult(*factorise(SCREENED_SVD, as_matrices("svd", x), bool(full_matrices)))


@public(module="linalg")
def svdvals(x: Operand, /) -> Array:
    """The singular values in descending order; NaN for a matrix that holds an infinity or NaN."""
    values: Array = factorise(SCREENED_SVDVALS, as_matrices("svdvals", x))
    return values


def _in_lower_triangle(name: str, x: Operand, triangle: str) -> Array:
    matrices = as_matrices(name, x, square=True)
    if triangle not in ("L", "l", "U", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return matrices if triangle in "Ll" else conjugated(matrices.mT)


@public(module="linalg")
def eigh(x: Operand, /, UPLO: str = "L") -> EigResult:
    """The ascending eigenvalues of Hermitian matrices, and their eigenvectors as columns.

    Only the lower triangle is read, or with "U" the upper, and an infinity or NaN there gives NaN.
    The vector of a distinct eigenvalue has the same sign on every device, maybe not NumPy's.
    """
    return EigResult(*factorise(SCREENED_EIGH, _in_lower_triangle("eigh", x, UPLO)))


@public(module="linalg")
def eigvalsh(x: Operand, /, UPLO: str = "L") -> Array:
    """The eigenvalues that `eigh` gives."""
    values: Array = factorise(SCREENED_EIGVALSH, _in_lower_triangle("eigvalsh", x, UPLO))
    return values


@public(module="linalg")
def eig(x: Operand, /) -> EigResult:
    """The eigenvalues of square matrices and their unit eigenvectors as columns, always complex.

    Their order and signs are not fixed. A matrix that holds an infinity or NaN gives NaN.
    """
    safe = screen(as_matrices("eig", x, square=True))
    return EigResult(*map(safe.restore, EIG.results(safe.matrices)))


@public(module="linalg")
def eigvals(x: Operand, /) -> Array:
    """The eigenvalues of square matrices, always complex and in no fixed order."""
    safe = screen(as_matrices("eigvals", x, square=True))
    return safe.restore(EIGVALS(safe.matrices))


@public(module="linalg")
def solve(x1: Operand, x2: Operand, /) -> Array:
    """The `x` with `x1 @ x == x2`. Only a 1-D `x2` is a vector; any other is a stack of matrices.

    A zero pivot raises `LinAlgError`, and looking for one is a wait. A matrix or right side that
    holds an infinity or NaN gives NaN.
    """
    a, b = on_one_device("solve", (x1, x2))
    solution, singular = SOLVE.results(a, b[:, None] if b.ndim == 1 else b)
    forbid_matrices(singular, "Singular matrix")
    return solution[..., 0] if b.ndim == 1 else solution


@public(module="linalg")
def det(x: Operand, /) -> Array:
    """The determinant of each matrix; NaN for one that holds an infinity or NaN."""
    return as_scalar(factorise(SCREENED_DET, as_matrices("det", x, square=True)))


@public(module="linalg")
def slogdet(x: Operand, /) -> SlogdetResult:
    """The sign of each determinant and the log of its magnitude: 0 and -inf if it is zero.

    Both are NaN for a matrix that holds an infinity or NaN.
    """
    results = factorise(SCREENED_SLOGDET, as_matrices("slogdet", x, square=True))
    return SlogdetResult(*map(as_scalar, results))


def _significant(name: str, values: Array, x: Array, rtol: Operand | None) -> Array:
    """Which of the descending singular values of `x` are above the tolerance."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * float(dt.float_limits(values.dtype).eps)
    if not isinstance(rtol, int | float):
        rtol = on_one_device(name, (values, rtol))[1][..., None]
        if rtol.dtype.kind == "c":
            raise TypeError(f"{name} needs a real rtol, not {rtol.dtype}")
    return values > values[..., :1] * rtol


@public(module="linalg")
def matrix_rank(x: Operand, /, *rest: Any, rtol: Operand | None = None, **more: Any) -> Array:
    """How many singular values exceed `rtol` times the largest; 0 for a non-finite matrix.

    The default is the longer side times the epsilon of the dtype (of float32, for 16-bit floats).
    """
    if rest or more:
        return with_keywords(matrix_rank, locals())
    source = as_array(x)
    matrices = as_matrices("matrix_rank", source[None] if source.ndim == 1 else source)
    values = svdvals(widened(matrices))
    return statistics.sum(_significant("matrix_rank", values, matrices, rtol), axis=-1)


@public(module="linalg")
def pinv(x: Operand, /, *rest: Any, rtol: Operand | None = None, **more: Any) -> Array:
    """The pseudo-inverse, from the singular values that `matrix_rank` counts.

    A matrix that holds an infinity or NaN gives NaN.
    """
    if rest or more:
        return with_keywords(pinv, locals())
    safe = screen(as_matrices("pinv", x))
    u, values, vh = SVD.results(safe.matrices, False)
    kept = _significant("pinv", values, safe.matrices, rtol)
    reciprocals = where(kept, 1 / where(kept, values, 1), 0)
    if safe.finite is not None:  # An array of tolerances may add to the batch.
        safe = safe._replace(finite=broadcast_to(safe.finite, kept.shape[:-1]))
    return safe.restore((conjugated(vh).mT * reciprocals[..., None, :]) @ conjugated(u).mT)


@public(module="linalg")
def matrix_power(x: Operand, n: int, /) -> Array:
    """Each matrix to an integer power. A negative one inverts first, as `inv` does."""
    matrices, exponent = as_matrices("matrix_power", x, square=True), operator.index(n)
    if exponent == 0:
        identity = eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
        return copy(broadcast_to(identity, matrices.shape))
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


@public(module="linalg")
def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` along `axis`. As in NumPy, the powers may overflow.

    Order 0 counts the non-zero elements; inf and -inf give the largest and smallest magnitude.
    """
    if isinstance(ord, str):
        raise ValueError(f"the order of a vector norm must be a number, not {ord!r}")
    return VECTOR_NORM(x, normal_axes(axis), bool(keepdims), float(ord))


@public(module="linalg")
def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """A norm of each matrix: "fro", "nuc", or order 1, 2 or inf with either sign.

    Orders 1, inf and 2 give the largest column sum, row sum and singular value; negated, the
    smallest. "nuc" is the sum of the singular values.
    """
    matrices = as_matrices("matrix_norm", x)
    if ord is None or ord == "fro":
        return vector_norm(matrices, axis=(-2, -1), keepdims=keepdims)
    if ord in ("nuc", 2, -2):
        values = svdvals(widened(matrices))
    elif ord in (1, -1, math.inf, -math.inf):
        values = vector_norm(widened(matrices), axis=-2 if ord in (1, -1) else -1, ord=1)
    else:
        raise ValueError(
            f"the order of a matrix norm must be 'fro', 'nuc', or 1, 2 or inf with either sign, "
            f"not {ord!r}"
        )
    norm = vector_norm(values, axis=-1, ord=1 if ord == "nuc" else ord * math.inf)
    norm = cast(norm, dt.real_part(floating(matrices.dtype)))
    return norm[..., None, None] if keepdims else norm


@public(module="linalg")
def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of each matrix. A positive offset is above the main one."""
    return diagonal_view(as_matrices("diagonal", x), operator.index(offset))


@public(module="linalg")
def outer(x1: Operand, x2: Operand, /) -> Array:
    """The matrix of products of each element of one vector with each of another."""
    first, second = on_one_device("outer", (x1, x2))
    if first.ndim != 1 or second.ndim != 1:
        raise ValueError(f"outer needs two vectors, not shapes {first.shape} and {second.shape}")
    return first[:, None] * second


@public(module="linalg")
def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The cross product of the 3-element vectors along `axis`."""
    a, b = (with_axis_last(x, axis) for x in on_one_device("cross", (x1, x2)))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    dtype, shape = dt.promote(a.dtype, b.dtype), list(broadcast(a.shape[:-1], b.shape[:-1]))
    if dtype == dt.bool_:
        raise TypeError("cross is not defined for bool")
    shape.insert(as_axis(axis, len(shape) + 1), 3)
    result = empty_as(a, tuple(shape), dtype)
    a, b = (cast(x, dt.widened(dtype)) for x in (a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        component = a[..., j] * b[..., k]
        component -= a[..., k] * b[..., j]
        ASSIGN(with_axis_last(result, axis)[..., i], component)
    return result
