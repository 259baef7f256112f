"""The standard's utility functions."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Op
from aclnn_array._core.shapes import Axes
from aclnn_array._standard.reductions import normal_axes, reduction_signature


def _infer_truth(x: Given, axes: tuple[int, ...] | None, keepdims: bool) -> Signature:
    return reduction_signature(x, axes, keepdims, dt.bool_, dt.bool_)


ALL = Op("all", _infer_truth, ["axes", "keepdims"], identity=True)
ANY = Op("any", _infer_truth, ["axes", "keepdims"], identity=False)


def all(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether every element along `axis` is true. An empty axis gives true."""
    return ALL(x, normal_axes(axis), bool(keepdims))


def any(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Whether some element along `axis` is true. An empty axis gives false."""
    return ANY(x, normal_axes(axis), bool(keepdims))
