"""Copies, casts and reinterpreting views, and transfers to and from the host."""

from aclnn_array._core.movement import (
    bits,
    cast,
    complex_parts,
    copy,
    dense,
    empty_as,
    from_parts,
    part,
    reinterpret,
)
from aclnn_array._core.scalars import constant_table
from aclnn_array._core.transfer import from_host, need_values, read
from aclnn_array._ops.dlpack import CopyNeededError
from aclnn_array._ops.elementwise import filled

__all__ = [
    "CopyNeededError", "bits", "cast", "complex_parts", "constant_table", "copy", "dense",
    "empty_as", "filled", "from_host", "from_parts", "need_values", "part", "read", "reinterpret",
]  # fmt: skip
