"""The operations behind the Fourier transforms, and the normal form of their arguments."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import as_array, cast, copy
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Shape, as_axes, as_integers
from aclnn_array._standard.matrices import floating

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
# The norm under which the opposite transform has the same scale.
_OPPOSITE: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _complex_for(dtype: DType) -> DType:
    return dt.promote(floating(dtype), complex)


def _signature(x: Given, lengths: Shape, axes: Shape, result: DType) -> Signature:
    changed = dict(zip(axes, lengths, strict=True))
    shape = tuple(changed.get(axis, length) for axis, length in enumerate(x.shape))
    return Signature((floating(x.dtype),), ((shape, result),))


def _infer_complex(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    return _signature(x, lengths, axes, _complex_for(x.dtype))


def _infer_from_real(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    if x.dtype.kind == "c":
        raise TypeError(f"this transform needs real input, not {x.dtype}: use fft or fftn")
    return _signature(x, (*lengths[:-1], lengths[-1] // 2 + 1), axes, _complex_for(x.dtype))


def _infer_to_real(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    return _signature(x, lengths, axes, dt.real_part(floating(x.dtype)))


# There is at least one axis, none is negative, and each has a positive length of signal.
_transform_op = partial(Op, params=["lengths", "axes", "norm"], identity=0)
FFTN = _transform_op("fft.fftn", _infer_complex)
IFFTN = _transform_op("fft.ifftn", _infer_complex)
RFFTN = _transform_op("fft.rfftn", _infer_from_real)
IRFFTN = _transform_op("fft.irfftn", _infer_to_real)


def as_norm(norm: Norm | None) -> Norm:
    if norm not in (None, *_OPPOSITE):
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    return norm or "backward"


def opposite(norm: Norm | None) -> Norm:
    return _OPPOSITE[as_norm(norm)]


def as_length(n: int) -> int:
    length = operator.index(n)
    if length < 1:
        raise ValueError(f"a Fourier transform needs at least 1 point, not {length}")
    return length


def along_axis(op: Op, x: Operand, n: int | None, axis: int, norm: Norm | None) -> Array:
    return along_axes(op, x, None if n is None else (as_length(n),), (axis,), norm)


def along_axes(
    op: Op, x: Operand, s: Sequence[int] | None, axes: Sequence[int] | None, norm: Norm | None
) -> Array:
    source, norm = as_array(x), as_norm(norm)
    asked = None if s is None else as_integers(s)
    chosen = as_axes(range(-len(asked), 0) if axes is None and asked else axes, source.ndim)
    lengths = [source.shape[axis] for axis in chosen]
    if asked is not None and len(asked) != len(chosen):
        raise ValueError(f"s={asked} needs one length for each of the axes {chosen}")
    if not chosen:
        if op in (RFFTN, IRFFTN):
            raise ValueError(f"{op.name} needs at least one axis to transform")
        return copy(cast(source, _complex_for(source.dtype)))
    if op is IRFFTN:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if asked is not None:
        lengths = [whole if n == -1 else n for n, whole in zip(asked, lengths, strict=True)]
    return op(source, tuple(map(as_length, lengths)), chosen, norm)
