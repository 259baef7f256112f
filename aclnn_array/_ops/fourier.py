"""Fourier transforms."""

from __future__ import annotations

from functools import partial
from typing import Literal, TypeAlias

from aclnn_array._core import dtypes as dt
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.dtypes import DType
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.shapes import Shape
from aclnn_array._ops.matrices import floating

Norm: TypeAlias = Literal["backward", "ortho", "forward"]
# The norm under which the opposite transform has the same scale.
_OPPOSITE: dict[Norm, Norm] = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def complex_for(dtype: DType) -> DType:
    return dt.promote(floating(dtype), complex)


def _signature(x: Given, lengths: Shape, axes: Shape, result: DType) -> Signature:
    changed = dict(zip(axes, lengths, strict=True))
    shape = tuple(changed.get(axis, length) for axis, length in enumerate(x.shape))
    return Signature((floating(x.dtype),), ((shape, result),))


def _infer_complex(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    return _signature(x, lengths, axes, complex_for(x.dtype))


def _infer_from_real(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    if x.dtype.kind == "c":
        raise TypeError(f"this transform needs real input, not {x.dtype}: use fft or fftn")
    return _signature(x, (*lengths[:-1], lengths[-1] // 2 + 1), axes, complex_for(x.dtype))


def _infer_to_real(x: Given, lengths: Shape, axes: Shape, norm: Norm) -> Signature:
    return _signature(x, lengths, axes, dt.real_part(floating(x.dtype)))


# There is at least one axis, none is negative, and each has a positive length of signal.
_transform_op = partial(
    Op,
    params=["lengths", "axes", "norm"],
    kind=Kind.TRANSFORM,
    dtypes="fc",
    cost=Cost.EXPENSIVE,
    identity=0,
)
FFTN = _transform_op("fft.fftn", _infer_complex)
IFFTN = _transform_op("fft.ifftn", _infer_complex)
RFFTN = _transform_op("fft.rfftn", _infer_from_real, dtypes="f")
IRFFTN = _transform_op("fft.irfftn", _infer_to_real)


def as_norm(norm: Norm | None) -> Norm:
    if norm not in (None, *_OPPOSITE):
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    return norm or "backward"


def opposite(norm: Norm | None) -> Norm:
    return _OPPOSITE[as_norm(norm)]
