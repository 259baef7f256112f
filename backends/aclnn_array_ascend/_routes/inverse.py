"""aclnnInverse, behind a screen: a singular or non-finite matrix may fault it, fatally (R46)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, Device, eye, isfinite, reshape, where
from aclnn_array.backend import Call, Composition, ops
from aclnn_array.backend.dtypes import not_a_number
from aclnn_array.backend.movement import complex_parts, empty_as, from_host, read
from aclnn_array.backend.routes import Table, note_fallback
from aclnn_array.backend.runtime import unrecorded
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._routes import blocked
from aclnn_array_ascend._routes.blocked import as_stack, is_not_half, too_large_for_ai_cpu
from aclnn_array_ascend._routes.limits import lacks_own_kernels
from aclnn_array_ascend._routes.rows import as_they_are


def screened(x: Array) -> tuple[Array, Array, Array]:
    """A stack with the identity for each bad matrix, then which are good, and which singular."""
    identity = eye(x.shape[-1], dtype=x.dtype, device=x.device)
    finite = ops.ALL(isfinite(x), (1, 2), False)
    x = where(finite[:, None, None], x, identity)  # First, since aclnnSlogdet needs finite input.
    sign, log = ops.FINITE_SLOGDET.results(x)
    if (x.device._real or x.device)._backend.saturates:  # Such a chip has no -inf to give.
        regular = sign != 0
        singular = ~regular
    else:  # A factorisation that overflows gives NaN, and is neither.
        log = complex_parts(log)[0] if log.dtype.kind == "c" else log
        regular, singular = log > -math.inf, log <= -math.inf
    return where(regular[:, None, None], x, identity), finite & regular, singular


def _screened_on_device(x: Array) -> tuple[Array, Array]:
    safe, good, singular = screened(as_stack(x))
    inverse = where(good[:, None, None], ops.REGULAR_INVERSE(safe), not_a_number(x.dtype))
    return reshape(inverse, x.shape), reshape(singular, x.shape[:-2])


def _is_safely_regular(matrices: NDArray[Any]) -> bool:
    """The host rounds differently, so a pivot that is merely small here may be zero there."""
    if not np.isfinite(matrices).all():
        return False
    margin = 4 * matrices.shape[-1] * np.finfo(matrices.dtype).eps
    with np.errstate(all="ignore"):
        return bool((abs(np.linalg.cond(matrices, 1)) * margin < 1).all())


def _screened_on_host(x: Array) -> tuple[Array, ...]:
    reason = "its matrices cannot be screened there, so the host looks for singular ones"
    note_fallback(ops.INV.name, x.dtype, x.device, reason)
    matrices = read(x)
    if _is_safely_regular(matrices):
        source = x if x._layout.dense else from_host(matrices, x.device)
        inverse = reshape(ops.REGULAR_INVERSE(as_stack(source)), x.shape)
        return inverse, from_host(np.zeros(x.shape[:-2], bool), x.device)
    with unrecorded():
        results = ops.INV.results(from_host(matrices, Device("cpu"), share=True))
    return tuple(from_host(read(result, share=True), x.device) for result in results)


def _loses_to_host(call: Call) -> str | None:
    reason = too_large_for_ai_cpu(call)
    return reason and "; ".join(filter(None, (reason, lacks_own_kernels(call))))


TABLE: Table = {
    ops.INV: [
        blocked.when_large(blocked.inverse),
        Composition(_screened_on_device, is_not_half, slower_than_host=_loses_to_host),
        blocked.at_any_size(blocked.inverse),
        Composition(
            _screened_on_host,
            is_not_half,
            device_part=lambda x: ops.REGULAR_INVERSE(as_stack(empty_as(x))),
            slower_than_host=_loses_to_host,
        ),
    ],
    ops.REGULAR_INVERSE: [Aclnn("Inverse", as_they_are)],
    ops.FINITE_SLOGDET: [Aclnn("Slogdet", as_they_are)],
}
