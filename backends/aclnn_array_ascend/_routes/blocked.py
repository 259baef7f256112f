"""Large factorisations, whose products go to the matrix unit, and the limits that lead to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import aclnn_array as xp
from aclnn_array import Array, Device
from aclnn_array.backend import Call, Composition, Kernel, ops
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.linalg import as_one_system
from aclnn_array_ascend._routes.limits import (
    AI_CPU_WORK,
    Limit,
    exceeds,
    has_own_kernels,
    host_first,
    host_is_faster,
    host_limit,
    lacks_own_kernels,
    on_samples,
)


def _solving(dtype: str) -> Callable[[Device, int], Callable[[], Any]]:
    return on_samples(lambda a, b: xp.linalg.solve(a, b), dtype, lambda n: [(n, n), (n,)])


def _inverting(dtype: str) -> Callable[[Device, int], Callable[[], Any]]:
    return on_samples(lambda a: xp.linalg.inv(a), dtype, lambda n: [(n, n)])


_SOLVING = _solving("float32")
_SMALL_ORDERS = (12, 32, 64, 128, 256, 512)
# On the AI CPU, `solve` is an LU and a QR factorisation, so its limit stands for both.
_ON_AI_CPU = host_limit("factorisations", AI_CPU_WORK, _SMALL_ORDERS, _SOLVING)
_SVD_ON_AI_CPU = host_limit(
    "svd",
    AI_CPU_WORK,
    _SMALL_ORDERS,
    on_samples(lambda a: xp.linalg.svdvals(a), "float32", lambda n: [(n, n)]),
)
_IN_BLOCKS = Limit(
    "factorisations in blocks",
    AI_CPU_WORK,
    "multiply-adds",
    "AI CPU",
    "blocks",
    (12, 32, 64, 128),
    _SOLVING,
    lambda order: order**3,
    own=True,
)
_ORDERS = (130, 256, 512, 1024, 2048, 4096)
# Double precision costs the card far more than single, and the host's LAPACK the same.
_ON_HOST = {
    (name, dtype): host_first(f"large {dtype} {name}", _ORDERS, work(dtype))
    for name, work in (("solve", _solving), ("inv", _inverting))
    for dtype in ("float32", "float64")
}
# A panel is this share of the columns, which leaves 5% of the work to the vector cores.
_PANELS, _WIDTHS = 32, (32, 64, 128)


def _work(call: Call) -> int:
    return call.size * min(call.operands[0].shape[-2:])


def too_large_for_ai_cpu(call: Call) -> str | None:
    limit = (_SVD_ON_AI_CPU if call.op in (ops.SVD, ops.SVDVALS) else _ON_AI_CPU).of(call.device)
    if not exceeds(call, _work(call), limit):
        return None
    return f"matrices are factorised on the AI CPU only up to {limit:,} multiply-adds"


def as_stack(x: Array) -> Array:
    return xp.reshape(x, (-1, *x.shape[-2:]))


def _width(x: Array) -> int:
    return max(width for width in _WIDTHS if width == _WIDTHS[0] or width * _PANELS <= x.shape[-1])


def solve(a: Array, b: Array) -> tuple[Array, Array]:
    return as_one_system(lambda a, b: ops.BLOCKED_SOLVE(a, b, _width(a)), a, b)


def inverse(x: Array) -> tuple[Array, Array]:
    return solve(x, xp.eye(x.shape[-1], dtype=x.dtype, device=x.device))


def cholesky(x: Array) -> tuple[Array, Array]:
    factor, failed = ops.BLOCKED_CHOLESKY.results(as_stack(x), _width(x))
    return xp.reshape(factor, x.shape), xp.reshape(failed, x.shape[:-2])


def _determinant(x: Array) -> list[Array]:
    results = ops.BLOCKED_DETERMINANT.results(as_stack(x), _width(x))
    return [xp.reshape(result, x.shape[:-2]) for result in results]


def slogdet(x: Array) -> tuple[Array, ...]:
    return tuple(_determinant(x)[:2])


def det(x: Array) -> Array:
    return _determinant(x)[2]


def is_too_long_to_fuse(call: Call) -> bool:
    """Fusing the steps of these would take dozens of kernels, so a trace holds each as one step."""
    if call.op is ops.BLOCKED_CHOLESKY:
        return call.operands[0].shape[-1] > _WIDTHS[0]
    return call.op in (ops.BLOCKED_SOLVE, ops.BLOCKED_DETERMINANT)


def is_not_half(call: Call) -> bool:
    return not dt.is_half(call.dtype)


def _loses_to_host(call: Call) -> str | None:
    limit = _ON_HOST["inv" if call.op is ops.INV else "solve", dt.real_part(call.dtype).name]
    return host_is_faster(limit, call, _work(call))


def at_any_size(function: Callable[..., Any]) -> Composition:
    """The row for whatever CANN's own kernels do not take."""
    return Composition(
        function, is_not_half, refuses=lacks_own_kernels, slower_than_host=_loses_to_host
    )


def when_large(function: Callable[..., Any]) -> Composition:
    """The row that comes before CANN's own kernels."""

    def applies(call: Call) -> bool:
        limit = min(_IN_BLOCKS.of(call.device), _ON_AI_CPU.of(call.device))
        return is_not_half(call) and has_own_kernels(call) and exceeds(call, _work(call), limit)

    return Composition(function, applies, slower_than_host=_loses_to_host)


def around(
    rows: Sequence[Kernel | Composition], function: Callable[..., Any]
) -> list[Kernel | Composition]:
    return [when_large(function), *rows, at_any_size(function)]
