"""How the everyday functions take their arguments."""

from __future__ import annotations

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array


def is_inexact(x: Array) -> bool:
    return dt.kind(x.dtype) in "fc"
