"""Copies, casts, ranges, joining, rolling, repeating and triangles."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array.backend import ops
from aclnn_array.backend.dtypes import host_scalar
from aclnn_array.backend.routes import Table
from aclnn_array_numpy._kernels import Function, never

_BLOCK = 1 << 14


def _assign(target: NDArray[Any], source: Any) -> None:
    is_plain = type(source) is np.ndarray or (type(source) is int and 0 <= source <= 1)
    target[...] = source if is_plain else host_scalar(source, target.dtype)


def _count(out: NDArray[Any]) -> None:
    """Block by block, since `np.arange` cannot write to memory that exists."""
    if out.size <= _BLOCK:
        out[...] = np.arange(out.size)
        return
    block = np.arange(_BLOCK)
    for start in range(0, out.size, _BLOCK):
        np.add(block[: out.size - start], start, out=out[start : start + _BLOCK])


def _ramp(line: NDArray[Any], length: int) -> NDArray[Any]:
    values = np.arange(length, dtype=line.dtype)
    if line[0] != 1:
        values *= line[0]
    values += line[1]
    return values


TABLE: Table = {
    ops.ASSIGN: [Function("copyto", _assign, never, casts=True, takes_scalars=True)],
    ops.ASTYPE: [Function("astype", lambda x, dtype: x.astype(dtype, order="C"), never)],
    ops.IOTA: [Function("arange", _count)],
    ops.RAMP: [Function("arange", _ramp)],
    ops.CONCAT: [Function("concatenate", lambda *args: np.concatenate(args[:-1], args[-1]), never)],
    ops.ROLL: [Function("roll", lambda x, shifts: np.roll(x, shifts, tuple(range(x.ndim))), never)],
    ops.REPEAT: [Function("repeat", np.repeat, never)],
    ops.REPEAT_EACH: [Function("repeat", lambda x, n, total, axis: x.repeat(n, axis), never)],
    ops.TRIL: [Function("tril", np.tril, never)],
    ops.TRIU: [Function("triu", np.triu, never)],
}
