"""Factorisations, determinants and linear systems: a library's call between two of our launches."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array.backend import (
    Call,
    Composition,
    Kernel,
    KernelRefusedError,
    Plan,
    allocate,
    layout_of,
    ops,
    record,
)
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.movement import cast, dense, empty_as
from aclnn_array.backend.routes import NOT_APPLICABLE, Refusal, Table, forbid_matrices
from aclnn_array.backend.runtime import lazy_module
from aclnn_array_cupy._card import address, card_of
from aclnn_array_cupy._programs import OwnKernel, struct
from aclnn_array_cupy._screening import Screen, Split
from aclnn_array_cupy._solvers import (
    LU,
    PREFIXES,
    cholesky_in_place,
    suits_jacobi,
    svd_by_jacobi,
    svd_in_turn,
)
from aclnn_array_cupy._through_cupy import Function, cupy_plan, is_half

# One warp fixes the sign of a vector. For longer ones, separate passes fill the card better.
_LONGEST_VECTOR = 8192
_NO_MATRICES = struct([0] * 5)


class Solver(OwnKernel):
    """Runs what `prepare` makes for a kind of call, on matrices with no side above `longest`."""

    def __init__(
        self, name: str, prepare: Callable[[Call], Plan], longest: float = math.inf
    ) -> None:
        self.name = name
        self.prepare = prepare
        self.longest = longest

    def refuses(self, call: Call) -> Refusal | None:
        suits = call.dtype in PREFIXES and max(call.operands[0].shape[-2:]) <= self.longest
        return None if suits else NOT_APPLICABLE

    def bind(self, call: Call) -> Plan:
        return cupy_plan(card_of(call), self.name, self.prepare(call))


def _cholesky(call: Call) -> Plan:
    (given,), cupy = call.operands, card_of(call).cupy
    screen = Screen(call, given, lower=True)
    finish = screen.launcher("finish_cholesky", screen.split, given.shape[-1])

    def run(x: Array) -> tuple[Array, Array]:
        factors, nonfinite = screen(x)
        failed = allocate(call.results[1])
        finish(factors, failed, nonfinite, cholesky_in_place(cupy, factors))
        return factors, failed

    return run


def _determinants(call: Call) -> Plan:
    """`slogdet` or `det`. As in NumPy, `det` is in double precision, for exact small integers."""
    (given,), cupy, has_logs = call.operands, card_of(call).cupy, len(call.results) == 2
    screen = Screen(call, given, dtype=None if has_logs else dt.promote(call.dtype, dt.float64))
    diagonals = Split.of(screen.split.items, given.shape[-1], whole=True)
    finish = screen.launcher("finish_determinants", diagonals, screen.split.parts)

    def run(x: Array) -> Any:
        matrices, nonfinite = screen(x)
        lu = LU.in_place_of(cupy, matrices)
        first, logs = allocate(call.results[0]), allocate(call.results[1]) if has_logs else None
        finish(first, logs, matrices, lu.pivots, nonfinite, lu.info)
        return (first, logs) if has_logs else first

    return run


def _solve(call: Call) -> Plan:
    (left, right), (result, flags), cupy = call.operands, call.results, card_of(call).cupy
    batch, (order, columns) = result.shape[:-2], result.shape[-2:]
    is_shared = flags.size == 1  # One factorisation serves every right side.
    screen = Screen(call, left, batch=None if is_shared else batch, transposed=True)
    screen_sides = Screen(call, right, batch=batch, transposed=True, by_rows=True)
    each = screen_sides.split.items if is_shared else columns
    finish = screen.launcher(
        "finish_solutions", screen_sides.split, screen.split.parts, each, columns
    )
    unspread = (*[0] * (len(batch) - flags.ndim), *map(slice, flags.shape), ...)

    def run(a: Array, b: Array) -> tuple[Array, Array]:
        (matrices, nonfinite), (sides, nonfinite_sides) = screen(a), screen_sides(b)
        lu = LU.in_place_of(cupy, matrices)
        lu.solve_in_place(xp.reshape(sides, (-1, order)) if is_shared else sides)
        solutions, singular = allocate(result), empty_as(lu.info, dtype=dt.bool_)
        finish(solutions, singular, sides, nonfinite_sides, nonfinite, lu.info)
        return solutions, singular if singular.shape == flags.shape else dense(singular[unspread])

    return run


def _vector_finisher(
    call: Call, screen: Screen, left: int, right: int, *, triangular: bool = False
) -> Callable[..., None]:
    """`finish_vectors`, for factors with these numbers of vectors."""
    rows, columns = call.operands[0].shape[-2:]
    pairs = min(rows, columns)
    vectors = max(left, right, pairs)
    split = Split.of(screen.split.items * vectors, max(rows, columns) if left else 1, whole=True)
    factors = struct([rows, left, right, columns, pairs, vectors, triangular])
    return screen.launcher("finish_vectors", split, screen.split.parts, factors)


def _strided(x: Array, *, conjugated: bool = False) -> Any:
    """One matrix, or a stack of them along one axis, as a `Strided`."""
    return struct([address(x), *(0, *x._layout.strides)[-3:], conjugated])


def _stack(x: Array) -> Array:
    """Row-major matrices with one batch axis, or with none for one matrix."""
    shape = x.shape[-2:]
    return xp.reshape(x, shape if x.size == math.prod(shape) else (-1, *shape))


def _qr(call: Call) -> Plan:
    (given,), (complete,), card = call.operands, call.params, card_of(call)
    screen, inner = Screen(call, given), call.results[0].shape[-1]
    finish = _vector_finisher(call, screen, inner, inner, triangular=True)

    def run(x: Array) -> tuple[Array, ...]:
        matrices, nonfinite = screen(x)
        theirs = _cupy_qr(card.cupy, card.native(_stack(matrices)), complete)
        q, r = map(allocate, call.results)
        factors = [card.view(a, _stack(b)._layout) for a, b in zip(theirs, (q, r), strict=True)]
        finish(q, None, r, None, *map(_strided, factors), nonfinite, None)
        return q, r

    return run


def _svd(call: Call) -> Plan:
    """`svd` or `svdvals`."""
    (given,), cupy, has_vectors = call.operands, card_of(call).cupy, len(call.results) == 3
    batch, (rows, columns) = given.shape[:-2], given.shape[-2:]
    by_jacobi = suits_jacobi(math.prod(batch), rows, columns)
    # The libraries are column-major, so a wide matrix that is not transposed is a tall one to them.
    screen = Screen(call, given, transposed=by_jacobi or rows >= columns)
    counts = (call.results[0].shape[-1], call.results[2].shape[-2]) if has_vectors else (0, 0)
    finish = _vector_finisher(call, screen, *counts)

    def run(x: Array) -> Any:
        matrices, nonfinite = screen(x)
        values = allocate(call.results[has_vectors])
        if by_jacobi:
            u, v, info = svd_by_jacobi(cupy, matrices, values, has_vectors)
            factors = [_strided(u), _strided(v.mT, conjugated=True)]
        else:
            u, vh, info = svd_in_turn(cupy, matrices, values, max(counts))
            factors = [*map(_strided, (u, vh) if rows >= columns else (vh.mT, u.mT))]
        left, right = map(allocate, call.results[::2]) if has_vectors else (None, None)
        failed = empty_as(x, batch, dt.bool_)
        finish(left, values, right, failed, *factors, nonfinite, info)
        forbid_matrices(failed, "SVD did not converge")
        return (left, values, right) if has_vectors else values

    return run


def _eigh(call: Call) -> Plan:
    """`eigh` or `eigvalsh`."""
    (given,), card, has_vectors = call.operands, card_of(call), len(call.results) == 2
    screen = Screen(call, given, lower=True)
    finish = _vector_finisher(call, screen, given.shape[-1] * has_vectors, 0)
    solve = _converging("eigh" if has_vectors else "eigvalsh")

    def run(x: Array) -> Any:
        matrices, nonfinite = screen(x)
        stack = _stack(matrices)
        theirs = solve(card.cupy, card.native(stack))
        record("waits")
        spectra = layout_of(call.device, call.results[0].dtype, stack.shape[:-1])
        values = card.own(theirs[0] if has_vectors else theirs, spectra)
        vectors = allocate(call.results[1]) if has_vectors else None
        left = _strided(card.view(theirs[1], stack._layout)) if has_vectors else _NO_MATRICES
        finish(vectors, values, None, None, left, _NO_MATRICES, nonfinite, None)
        values = xp.reshape(values, call.results[0].shape)
        return (values, vectors) if has_vectors else values

    return run


def _converging(name: str, **keywords: Any) -> Callable[..., Any]:
    """CuPy ignores a failure to converge unless it is told to raise, as NumPy does."""

    def function(cupy: Any, x: Any, *params: Any) -> Any:
        try:
            with lazy_module("cupyx").errstate(linalg="raise"):
                return getattr(cupy.linalg, name)(x, *params, **keywords)
        except RuntimeError as error:
            if "is not available" in str(error):  # A routine that this cuSOLVER lacks.
                raise KernelRefusedError(f"in this cuSOLVER, {error}") from error
            raise

    return function


def _iterative(name: str, **keywords: Any) -> list[Kernel | Composition]:
    function = _converging(name, **keywords)
    return [Function(f"linalg.{name}", function, is_half, waits=True, checked=True)]


def _cupy_qr(cupy: Any, x: Any, complete: bool) -> Any:
    return cupy.linalg.qr(x, "complete" if complete else "reduced")


def _slogdet_in_one_dtype(x: Array) -> tuple[Array, ...]:
    return tuple(cast(result, x.dtype) for result in ops.SLOGDET.results(x))


def _complex_svdvals(x: Array) -> Array:
    return cast(ops.SVDVALS(x), dt.promote(x.dtype, complex))


_CHOLESKY = Solver("cusolver.potrf", _cholesky)
_DETERMINANTS = Solver("cusolver.getrf", _determinants)

TABLE: Table = {
    ops.SOLVE: [Solver("cusolver.getrs", _solve)],
    ops.SCREENED_CHOLESKY: [_CHOLESKY],
    ops.SCREENED_DET: [_DETERMINANTS],
    ops.SCREENED_SLOGDET: [_DETERMINANTS],
    ops.SCREENED_QR: [Solver("cupy.linalg.qr", _qr, _LONGEST_VECTOR)],
    ops.SCREENED_SVD: [Solver("cusolver.gesvd", _svd, _LONGEST_VECTOR)],
    ops.SCREENED_SVDVALS: [Solver("cusolver.gesvd", _svd)],
    ops.SCREENED_EIGH: [Solver("cupy.linalg.eigh", _eigh, _LONGEST_VECTOR)],
    ops.SCREENED_EIGVALSH: [Solver("cupy.linalg.eigvalsh", _eigh)],
    # For finite matrices, with the signs of vectors left open.
    ops.CHOLESKY: [_CHOLESKY],
    ops.DET: [_DETERMINANTS],
    ops.SLOGDET: [_DETERMINANTS],
    ops.QR: [Function("linalg.qr", _cupy_qr, is_half, checked=True)],
    ops.SVD: _iterative("svd"),
    ops.SVDVALS: _iterative("svd", compute_uv=False),
    ops.EIGH: _iterative("eigh"),
    ops.EIGVALSH: _iterative("eigvalsh"),
    ops.EIG: _iterative("eig"),
    ops.EIGVALS: _iterative("eigvals"),
    # Steps of the portable compositions.
    ops.BACK_SUBSTITUTION: [Composition(lambda a, b: ops.SOLVE.results(a, b)[0])],
    ops.REGULAR_INVERSE: [Composition(lambda x: ops.INV.results(x)[0])],
    ops.FINITE_SLOGDET: [Composition(_slogdet_in_one_dtype, lambda call: call.dtype in PREFIXES)],
    ops.COMPLEX_SVDVALS: [Composition(_complex_svdvals)],
}
