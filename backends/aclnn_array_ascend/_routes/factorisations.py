"""Factorisations, determinants and systems. CANN's run on the AI CPU, so only while small."""

from __future__ import annotations

import math
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import not_a_number
from aclnn_array.backend.linalg import conjugated, divided_by_real, real_view, row_scales
from aclnn_array.backend.movement import cast, copy, dense
from aclnn_array.backend.routes import Op, Table
from aclnn_array.backend.shapes import broadcast, row_major
from aclnn_array_ascend._abi import MAX_RANK
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._launch import Tensor
from aclnn_array_ascend._routes import blocked
from aclnn_array_ascend._routes.blocked import as_stack, too_large_for_ai_cpu
from aclnn_array_ascend._routes.inverse import screened
from aclnn_array_ascend._routes.limits import (
    Limit,
    composed,
    on_host,
    on_samples,
)
from aclnn_array_ascend._routes.rows import as_they_are, half_floats, only

# Each column costs three launches.
_CHOLESKY_ORDER = Limit(
    "cholesky by columns",
    32,
    "columns",
    "NPU",
    "host",
    (4, 8, 16, 32, 64, 128),
    on_samples(lambda a: xp.linalg.cholesky(a), "float32", lambda n: [(n, n)]),
)


def _scratch(call: Call, position: int, shape: tuple[int, ...]) -> Tensor:
    """An output that we do not want."""
    return Tensor(position, call.dtype, shape, row_major(shape))


def _qr_arguments(call: Call) -> list[Any]:
    x, q, r = as_they_are(call)
    return [x, int(call.param("complete")), q, r]


def _svd_arguments(call: Call) -> list[Any]:
    """aclnnSvd gives V, so it writes to the transpose of our Vh."""
    x, u, values, vh = as_they_are(call)
    shape, strides = (axes[:-2] + axes[:-3:-1] for axes in (vh.shape, vh.strides))
    return [x, call.param("full"), True, values, u, vh._replace(shape=shape, strides=strides)]


def _svdvals_arguments(call: Call) -> list[Any]:
    x, values = as_they_are(call)
    *batch, rows, columns = x.shape
    u = _scratch(call, 1, (*batch, rows, values.shape[-1]))
    v = _scratch(call, 2, (*batch, columns, values.shape[-1]))
    return [x, False, False, values._replace(array=3), u, v]


def _complex_vectors(call: Call) -> str | None:
    if call.dtype.kind != "c":
        return None
    return "CANN does not say whether aclnnSvd conjugates complex singular vectors"


def _back_substitution_arguments(call: Call) -> list[Any]:
    triangle, b, solution = as_they_are(call)
    upper, transpose, unit_diagonal = True, False, False
    outputs = solution._replace(array=3), _scratch(call, 2, triangle.shape)
    return [b, triangle, upper, transpose, unit_diagonal, *outputs]


def _as_one_stack(op: Op) -> Composition:
    def function(x: Array, *params: Any) -> Any:
        def unstacked(result: Array) -> Array:
            return xp.reshape(result, x.shape[:-2] + result.shape[1:])

        results: Any = op(as_stack(x), *params)
        return tuple(map(unstacked, results)) if type(results) is tuple else unstacked(results)

    return Composition(function, lambda call: call.operands[0].ndim > MAX_RANK)


def _slogdet(x: Array) -> tuple[Array, Array]:
    sign, log = ops.FINITE_SLOGDET.results(as_stack(x))
    log = dense(real_view(log))
    # CANN promises only the -inf of a singular matrix, not its sign.
    sign = xp.where(log > -math.inf, sign, 0)
    return xp.reshape(sign, x.shape[:-2]), xp.reshape(log, x.shape[:-2])


def _det(x: Array) -> Array:
    """In double precision, as in NumPy: the exponential of a float32 log loses several digits."""
    sign, log = _slogdet(cast(x, dt.promote(x.dtype, dt.float64)))
    return cast(sign * xp.exp(log), x.dtype)


def _solve(a: Array, b: Array) -> tuple[Array, Array]:
    """By QR, since CANN has no LU. Rows are scaled alike first, as QR does not pivot."""
    safe, good, singular = screened(as_stack(a))
    scale = row_scales(safe)
    q, r = ops.QR.results(divided_by_real(safe, scale), False)
    # Rounding can leave a zero here where the screen's LU met none.
    diagonal = xp.linalg.diagonal(r)
    zeros = diagonal == 0
    ops.ASSIGN(diagonal, xp.where(zeros, 1, diagonal))
    singular = singular | xp.any(zeros, axis=-1)

    def unstacked(x: Array) -> Array:
        return xp.reshape(x, a.shape[:-2] + x.shape[1:])

    rotated = conjugated(unstacked(q)).mT @ divided_by_real(b, unstacked(scale))
    finite = xp.all(xp.isfinite(rotated), axis=-2, keepdims=True)
    triangles = xp.broadcast_to(unstacked(r), broadcast(a.shape[:-2], b.shape[:-2]) + a.shape[-2:])
    solution = ops.BACK_SUBSTITUTION(as_stack(triangles), as_stack(xp.where(finite, rotated, 0)))
    solved = finite & unstacked(good & ~singular)[..., None, None]
    solution = xp.where(solved, xp.reshape(solution, rotated.shape), not_a_number(a.dtype))
    return solution, unstacked(singular)


def _too_many_columns(call: Call) -> str | None:
    limit = _CHOLESKY_ORDER.of(call.device)
    if call.operands[0].shape[-1] <= limit:
        return None
    return (
        "aclnnLinalgCholesky must be given positive definite matrices and cannot test for them, "
        f"and elimination by columns is used only up to order {limit}"
    )


def _real_svdvals(x: Array) -> Array:
    return copy(real_view(ops.COMPLEX_SVDVALS(x)))


TABLE: Table = {
    ops.QR: [_as_one_stack(ops.QR), Aclnn("LinalgQr", _qr_arguments, too_large_for_ai_cpu)],
    ops.SVD: [
        _as_one_stack(ops.SVD),
        Aclnn("Svd", _svd_arguments, _complex_vectors, too_large_for_ai_cpu),
    ],
    ops.SVDVALS: [
        _as_one_stack(ops.SVDVALS),
        Aclnn("Svd", _svdvals_arguments, only("f"), too_large_for_ai_cpu),
        *composed(_real_svdvals, only("c"), too_large_for_ai_cpu),
    ],
    ops.COMPLEX_SVDVALS: [Aclnn("Svd", _svdvals_arguments, only("c"))],
    ops.CHOLESKY: [
        *composed(blocked.cholesky, _too_many_columns, too_large_for_ai_cpu),
        blocked.at_any_size(blocked.cholesky),
    ],
    ops.SLOGDET: blocked.around(composed(_slogdet, too_large_for_ai_cpu), blocked.slogdet),
    ops.DET: blocked.around(composed(_det, too_large_for_ai_cpu), blocked.det),
    ops.SOLVE: blocked.around(composed(_solve, half_floats, too_large_for_ai_cpu), blocked.solve),
    ops.BACK_SUBSTITUTION: [Aclnn("TriangularSolve", _back_substitution_arguments)],
    **{
        op: on_host("CANN has no eigensolver")
        for op in (ops.EIG, ops.EIGVALS, ops.EIGH, ops.EIGVALSH)
    },
}
