"""Blocked Cholesky factorisation, from the left. Nothing waits."""

from __future__ import annotations

from aclnn_array._core.array import Array, permuted
from aclnn_array._core.movement import ASSIGN, dense, empty_as
from aclnn_array._ops.creation import TRIL, diagonal_view
from aclnn_array._ops.exponentials import SQRT
from aclnn_array._ops.factorisations import CHOLESKY
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.matrices import conjugated, divided_by_real, not_a_number, real_view
from aclnn_array._ops.panels import (
    blocked_op,
    later_lines,
    minus_product,
    panel_of,
    with_spare_lines,
)
from aclnn_array._ops.reductions import ALL

BLOCKED_CHOLESKY = blocked_op("cholesky", CHOLESKY.infer)


def _cholesky_panel(columns: Array) -> tuple[Array, Array]:
    """These columns of the factor, with junk above the diagonal, and whether they exist."""
    length, width = columns.shape[1:]
    panel = panel_of(columns.mT, with_spare_lines(width))
    for j in range(width - 1):
        lines = later_lines(j, width)
        pivot, later = real_view(panel[j, :, j : j + 1]), panel[lines]
        factors = divided_by_real(conjugated(panel[j, :, lines]), pivot)
        later -= factors.mT[..., None] * panel[j]
    columns = permuted(panel, (1, 2, 0))[:, :length, :width]
    pivots = real_view(diagonal_view(columns))
    roots = SQRT(pivots)
    factor = divided_by_real(columns, roots[:, None])
    ASSIGN(diagonal_view(factor), roots)
    return factor, ALL(pivots > 0, (1,), False)


@BLOCKED_CHOLESKY.composition()
def _cholesky(x: Array, width: int) -> tuple[Array, Array]:
    factor, definite = _cholesky_panel(x[..., :width])
    if x.shape[1] > width:
        first, factor = factor, empty_as(x)
        ASSIGN(factor, 0)
        ASSIGN(factor[..., :width], first)
    for start in range(width, x.shape[1], width):
        here, done = (slice(None), slice(start, None), slice(start, start + width)), slice(start)
        left = factor[:, start:, done]
        columns, exist = _cholesky_panel(
            minus_product(x[here], left, conjugated(left[:, :width]).mT)
        )
        ASSIGN(factor[here], columns)
        definite &= exist
    return TRIL(WHERE(definite[:, None, None], dense(factor), not_a_number(x.dtype)), 0), ~definite
