"""Stacks of matrices: their diagonals, working dtype, and the screen for non-finite ones.

The operations behind the screen take only finite matrices, and no integers or 16-bit floats.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.linalg import LinAlgError

import aclnn_array as xp
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import as_array, cast
from aclnn_array._core.op import Op
from aclnn_array._core.transfer import host_memory
from aclnn_array._operators.inverse import square_batch
from aclnn_array._standard.creation import diagonal_view

_Results = TypeVar("_Results")


def floating(dtype: DType) -> DType:
    """The dtype of a result: integers and booleans give float64."""
    return dtype if dt.kind(dtype) in "fc" else dt.float64


def widened(x: Array) -> Array:
    """`x` in the dtype that it is computed in."""
    return cast(x, dt.float32 if dt.is_half(x.dtype) else floating(x.dtype))


def not_a_number(dtype: DType) -> complex:
    return complex(math.nan, math.nan) if dtype.kind == "c" else math.nan


def conjugated(x: Array) -> Array:
    """The complex conjugate, with no copy of a real array."""
    return xp.conj(x) if x.dtype.kind == "c" else x


def as_matrices(name: str, x: Operand, *, square: bool = False) -> Array:
    matrices = as_array(x)
    if square:
        square_batch(name, Given(matrices.shape, matrices.dtype))
    elif matrices.ndim < 2:
        raise LinAlgError(f"{name} needs matrices in the last two axes, not shape {matrices.shape}")
    return matrices


class Screened(NamedTuple):
    """A stack of matrices that any kernel may be given."""

    #: In the working dtype, with the identity in place of each non-finite matrix.
    matrices: Array
    #: Which were finite. None if the host could see that all were.
    finite: Array | None
    #: The dtype that they came in.
    dtype: DType

    def restore(self, result: Array) -> Array:
        """A result with NaN for each non-finite matrix, rounded if the matrices were widened."""
        if self.finite is not None:
            padding = (1,) * (result.ndim - self.finite.ndim)
            finite = xp.reshape(self.finite, self.finite.shape + padding)
            result = xp.where(finite, result, not_a_number(result.dtype))
        return _narrowed(result, self.dtype)


def _narrowed(result: Array, given: DType) -> Array:
    return cast(result, given) if dt.is_half(given) and result.dtype == dt.float32 else result


def screen(x: Array, *, lower: bool = False) -> Screened:
    """Sets non-finite matrices aside, with no wait. With `lower`, only that triangle counts."""
    matrices = widened(x)
    visible = host_memory(matrices)
    if visible is not None and np.isfinite(visible).all():
        return Screened(matrices, None, x.dtype)
    if lower:
        matrices = xp.tril(matrices)
    finite = xp.all(xp.isfinite(matrices), axis=(-2, -1))
    identity = xp.eye(x.shape[-2], x.shape[-1], dtype=matrices.dtype, device=x.device)
    return Screened(xp.where(finite[..., None, None], matrices, identity), finite, x.dtype)


def screened(
    name: str, infer: Callable[..., Signature], params: Sequence[str] = ()
) -> Callable[[Callable[..., _Results]], Callable[..., _Results]]:
    """Makes one operation of the steps that screen matrices, factorise them and restore them.

    They are some twenty launches, which a backend may replace by a kernel for "screened NAME".
    On other backends the steps run as they stand, and each takes its own route.
    """
    op = Op(f"screened {name}", infer, params)

    def decorate(steps: Callable[..., _Results]) -> Callable[..., _Results]:
        op.composition()(steps)

        def run(x: Array, *params: Any) -> Any:
            if not x.size or op.name not in (x.device._real or x.device)._backend.table:
                return steps(x, *params)
            results: Any = op(widened(x), *params)
            if type(results) is tuple:
                return tuple(_narrowed(result, x.dtype) for result in results)
            return _narrowed(results, x.dtype)

        return run

    return decorate


def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    """A view of a diagonal of each matrix. A positive offset is above the main one."""
    return diagonal_view(as_matrices("diagonal", x), operator.index(offset))
