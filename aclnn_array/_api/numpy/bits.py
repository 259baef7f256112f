"""Bits packed into bytes."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from aclnn_array._api.standard import statistics
from aclnn_array._api.standard.creation import zeros
from aclnn_array._api.standard.manipulation import moveaxis
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import as_array, cast, dense
from aclnn_array._core.public import public
from aclnn_array._core.shapes import as_axis
from aclnn_array._core.transfer import from_host, in_one_pass
from aclnn_array._ops.views import reshape


def _with_axis(x: Array, axis: int | None, bitorder: str) -> tuple[Array, int]:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    x = reshape(x, -1) if axis is None or not x.ndim else x
    return x, as_axis(axis or 0, x.ndim)


def _lines(x: Array, axis: int, bitorder: str) -> tuple[Array, Array]:
    """`x` with the axis last, and the weight of each bit of a byte."""
    weights = 1 << np.arange(8, dtype=dt.int32)[:: -1 if bitorder == "big" else 1]
    return moveaxis(x, axis, -1), from_host(weights, x.device)


def _padded(lines: Array, length: int) -> Array:
    if lines.shape[-1] >= length:
        return lines[..., :length]
    result = zeros((*lines.shape[:-1], length), lines.dtype, device=lines.device)
    result[..., : lines.shape[-1]] = lines
    return result


@public
def packbits(a: Operand, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Whether each element is true, eight to a uint8 along `axis`. By default `a` is flattened."""
    source = as_array(a)
    if source.dtype.kind not in "biu":
        raise TypeError(f"packbits needs integers or booleans, not {source.dtype}")
    source, axis = _with_axis(source, axis, bitorder)
    order: Any = bitorder
    pack = partial(np.packbits, axis=axis, bitorder=order)
    if source.size and (found := in_one_pass(pack, source)):
        return found[0]
    lines, weights = _lines(cast(source, dt.bool_), axis, bitorder)
    count = -(-lines.shape[-1] // 8)
    octets = reshape(_padded(lines, count * 8), (*lines.shape[:-1], count, 8))
    packed = cast(statistics.sum(octets * weights, -1, dt.int32), dt.uint8)
    return dense(moveaxis(packed, -1, axis))


@public
def unpackbits(
    a: Operand, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each uint8 along `axis`: `count` of them, or if negative so many fewer."""
    source = as_array(a)
    if source.dtype != dt.uint8:
        raise TypeError(f"unpackbits needs uint8, not {source.dtype}")
    source, axis = _with_axis(source, axis, bitorder)
    length = source.shape[axis] * 8
    wanted = length if count is None else operator.index(count) + length * (count < 0)
    if wanted < 0:
        raise ValueError(f"unpackbits cannot leave out {-wanted + length} of {length} bits")
    order: Any = bitorder
    unpack = partial(np.unpackbits, axis=axis, count=wanted, bitorder=order)
    if source.size and wanted and (found := in_one_pass(unpack, source)):
        return found[0]
    lines, weights = _lines(source, axis, bitorder)
    flags = reshape((lines[..., None] & weights) != 0, (*lines.shape[:-1], length))
    return dense(moveaxis(cast(_padded(flags, wanted), dt.uint8), -1, axis))
