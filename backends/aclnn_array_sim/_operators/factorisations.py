"""QR, Cholesky, the SVD and triangular systems."""

from contextlib import suppress
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Shape, Tensor
from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._operators.linalg import check_square, load_finite
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    broadcast,
    check_dtype,
    check_like,
    check_shape,
    load,
    operator,
    require,
)

_REDUCED, _COMPLETE, _R_ONLY = range(3)
_MAX_CHOLESKY_ORDER = 8192


def _check_factor(factor: Tensor, x: Tensor, last_axes: Shape) -> None:
    check_dtype(factor, x.dtype)
    check_shape(factor, x.shape[:-2] + last_axes)


@operator("LinalgQr")
def _qr(call: Call, x: Tensor, mode: int, q: Tensor, r: Tensor) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    require(mode in (_REDUCED, _COMPLETE, _R_ONLY), f"mode {mode} is not 0, 1 or 2")
    rows, columns = x.shape[-2:]
    inner = rows if mode == _COMPLETE else min(rows, columns)
    _check_factor(r, x, (inner, columns))
    if mode == _R_ONLY:
        require(not q.size, "Q is not empty in mode 2")
        return OperatorPlan(kernel, (x,), (r,), lambda a: np.linalg.qr(load(kernel, a), "r"))
    _check_factor(q, x, (rows, inner))

    def compute(values: Values) -> Any:
        return np.linalg.qr(load(kernel, values), "complete" if mode else "reduced")

    return OperatorPlan(kernel, (x,), (q, r), compute)


@operator("LinalgCholesky")
def _cholesky(call: Call, x: Tensor, upper: bool, out: Tensor) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    check_square(x)
    check_like(out, x)
    require(x.shape[-1] <= _MAX_CHOLESKY_ORDER, f"the order is above {_MAX_CHOLESKY_ORDER}")

    def compute(values: Values) -> Values:
        matrices = load(kernel, values)
        factors = np.full_like(matrices, np.nan)  # there is no flag for a matrix that has none
        for index in np.ndindex(x.shape[:-2]):
            with suppress(np.linalg.LinAlgError):
                factors[index] = np.linalg.cholesky(matrices[index], upper=bool(upper))
        return factors

    return OperatorPlan(kernel, (x,), (out,), compute)


@operator("Svd")
def _svd(
    call: Call, x: Tensor, full: bool, with_vectors: bool, sigma: Tensor, u: Tensor, v: Tensor
) -> OperatorPlan:
    kernel = call.kernel(x.dtype)
    rows, columns = x.shape[-2:]
    count = min(rows, columns)
    _check_factor(sigma, x, (count,))
    if not with_vectors:
        return OperatorPlan(
            kernel, (x,), (sigma,), lambda a: np.linalg.svdvals(load_finite(kernel, a))
        )
    _check_factor(u, x, (rows, rows if full else count))
    _check_factor(v, x, (columns, columns if full else count))

    def compute(values: Values) -> tuple[Values, ...]:
        left, singular, right = np.linalg.svd(load_finite(kernel, values), full)
        return singular, left, right.mT.conj()

    return OperatorPlan(kernel, (x,), (sigma, u, v), compute)


def _substitute(matrix: Values, right_side: Values, *, upper: bool, unit: bool) -> Values:
    """Row by row, so a zero on the diagonal gives infinities where NumPy's solver would raise."""
    solution, order = right_side.copy(), matrix.shape[-1]
    for i in reversed(range(order)) if upper else range(order):
        row, known = slice(i, i + 1), slice(i + 1, order) if upper else slice(i)
        solution[..., row, :] -= matrix[..., row, known] @ solution[..., known, :]
        if not unit:
            solution[..., row, :] /= matrix[..., row, row]
    return solution


@operator("TriangularSolve")
def _triangular_solve(
    call: Call,
    b: Tensor,
    a: Tensor,
    upper: bool,
    transpose: bool,
    unit: bool,
    out: Tensor,
    triangle_out: Tensor,
) -> OperatorPlan:
    kernel = call.kernel(b.dtype)
    check_square(a)
    require(a.shape[-1] == b.shape[-2], f"shapes {a.shape} and {b.shape} make no system")
    require(not unit or b.dtype == "float32", "unitriangular needs float32")
    batch = broadcast(a.shape[:-2], b.shape[:-2])
    check_shape(out, batch + b.shape[-2:])
    check_shape(triangle_out, batch + a.shape[-2:])
    for tensor in (a, out, triangle_out):
        check_dtype(tensor, b.dtype)

    def compute(right_side: Values, matrix: Values) -> tuple[Values, Values]:
        triangle = np.triu(matrix) if upper else np.tril(matrix)
        solution = _substitute(
            triangle.mT if transpose else triangle,
            np.broadcast_to(right_side, out.shape),
            upper=upper != transpose,
            unit=unit,
        )
        return solution, np.broadcast_to(triangle, triangle_out.shape)

    return OperatorPlan(kernel, (b, a), (out, triangle_out), compute)
