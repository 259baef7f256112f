"""Factorisations, determinants and linear systems."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any

import aclnn_array as xp
from aclnn_array import Array
from aclnn_array._core import dtypes as dt
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import ASSIGN, cast, copy, dense, empty_as
from aclnn_array._core.registry import OPS
from aclnn_array._core.shapes import broadcast
from aclnn_array._standard.creation import diagonal_view
from aclnn_array._standard.matrices import not_a_number
from aclnn_array.backend import Call, Composition, KernelRefusedError, Plan
from aclnn_array_cupy._card import Routes, card_of
from aclnn_array_cupy._programs import OwnKernel
from aclnn_array_cupy._solvers import LU, PREFIXES, cholesky_in_place
from aclnn_array_cupy._through_cupy import Function, cupy_plan


class Solver(OwnKernel):
    """Calls `function(cupy, *operands)` with our arrays."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = f"cusolver.{name}"
        self.function = function

    def refuses(self, call: Call) -> str | None:
        return None if call.dtype in PREFIXES else ""

    def bind(self, call: Call) -> Plan:
        card = card_of(call)
        return cupy_plan(card, self.name, lambda *arrays: self.function(card.cupy, *arrays))


def _cholesky(cupy: Any, x: Array) -> tuple[Array, Array]:
    factors = copy(x)
    failed = cholesky_in_place(cupy, factors) != 0
    return xp.tril(xp.where(failed[..., None, None], not_a_number(x.dtype), factors)), failed


def _slogdet(cupy: Any, x: Array, dtype: DType | None = None) -> tuple[Array, Array]:
    lu = LU.in_place_of(cupy, ASSIGN(empty_as(x, dtype=dtype), x))
    pivots = diagonal_view(lu.factors)
    unmoved = lu.pivots == xp.arange(1, lu.order + 1, dtype=dt.int32, device=x.device)
    sign = xp.prod(xp.sign(xp.where(unmoved, pivots, -pivots)), axis=-1)
    log, singular = xp.sum(xp.log(abs(pivots)), axis=-1), lu.info != 0
    return xp.where(singular, 0, sign), xp.where(singular, -math.inf, log)


def _det(cupy: Any, x: Array) -> Array:
    """In double precision, as in NumPy, so that small integers get their exact determinant."""
    sign, log = _slogdet(cupy, x, dt.promote(x.dtype, dt.float64))
    return cast(sign * xp.exp(log), x.dtype)


def _solve(cupy: Any, a: Array, b: Array) -> tuple[Array, Array]:
    own_batch, order = a.shape[:-2], a.shape[-1]
    batch = broadcast(own_batch, b.shape[:-2])
    finite = xp.all(xp.isfinite(a), axis=(-2, -1))
    usable = xp.all(xp.isfinite(b), axis=-2, keepdims=True)
    # The libraries are shown no infinity or NaN.
    sides = xp.where(usable.mT, xp.broadcast_to(b, (*batch, *b.shape[-2:])).mT, 0)
    if math.prod(own_batch) == 1:  # One factorisation serves every right side.
        lu = LU.in_place_of(cupy, xp.where(finite[..., None, None], a.mT, 0))
        lu.solve_in_place(xp.reshape(sides, (-1, order)))
        failed = lu.info != 0
    else:
        spread = xp.broadcast_to(a, (*batch, order, order))
        lu = LU.in_place_of(cupy, xp.where(finite[..., None, None], spread.mT, 0))
        lu.solve_in_place(sides)
        failed = lu.info[*[0] * (len(batch) - len(own_batch)), *map(slice, own_batch)] != 0
    solution = xp.where(usable & ~failed[..., None, None], sides.mT, not_a_number(a.dtype))
    return solution, dense(failed & finite)


def _is_half(call: Call) -> bool:
    return dt.is_half(call.dtype)


def _iterative(name: str, **keywords: Any) -> Routes:
    """CuPy ignores a failure to converge unless it is told to raise, as NumPy does."""

    def function(cupy: Any, x: Any, *params: Any) -> Any:
        try:
            with importlib.import_module("cupyx").errstate(linalg="raise"):
                return getattr(cupy.linalg, name)(x, *params, **keywords)
        except RuntimeError as error:
            if "is not available" in str(error):  # A routine that this cuSOLVER lacks.
                raise KernelRefusedError(f"in this cuSOLVER, {error}") from error
            raise

    return [Function(f"linalg.{name}", function, _is_half, waits=True, checked=True)]


def _qr(cupy: Any, x: Any, complete: bool) -> Any:
    return cupy.linalg.qr(x, "complete" if complete else "reduced")


def _slogdet_in_one_dtype(x: Array) -> tuple[Array, ...]:
    return tuple(cast(result, x.dtype) for result in OPS["linalg.slogdet"].results(x))


def _complex_svdvals(x: Array) -> Array:
    return cast(OPS["linalg.svdvals"](x), dt.promote(x.dtype, complex))


TABLE: dict[str, Routes] = {
    "linalg.cholesky": [Solver("potrf", _cholesky)],
    "linalg.det": [Solver("getrf", _det)],
    "linalg.slogdet": [Solver("getrf", _slogdet)],
    "linalg.solve": [Solver("getrs", _solve)],
    "linalg.qr": [Function("linalg.qr", _qr, _is_half, checked=True)],
    "linalg.svd": _iterative("svd"),
    "linalg.svdvals": _iterative("svd", compute_uv=False),
    **{f"linalg.{name}": _iterative(name) for name in ("eigh", "eigvalsh", "eig", "eigvals")},
    # Steps of the portable compositions.
    "back substitution": [Composition(lambda a, b: OPS["linalg.solve"].results(a, b)[0])],
    "inverse of regular matrices": [Composition(lambda x: OPS["linalg.inv"].results(x)[0])],
    "slogdet of finite matrices": [Composition(_slogdet_in_one_dtype)],
    "singular values as complex numbers": [Composition(_complex_svdvals)],
}
