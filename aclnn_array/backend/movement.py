"""Copies, casts and reinterpreting views, and transfers to and from the host."""

from aclnn_array._core.errors import CopyNeededError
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
from aclnn_array._core.scalar_results import scalar_layout
from aclnn_array._core.scalars import constant_table, with_constants
from aclnn_array._core.subscripter import Subscripter
from aclnn_array._core.transfer import from_host, need_values, read
from aclnn_array._ops.classification import bit_pattern, magnitude_bits
from aclnn_array._ops.complex_numbers import on_both_parts
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.signs import sign_bits

__all__ = [
    "CopyNeededError", "Subscripter", "bit_pattern", "bits", "cast", "complex_parts",
    "constant_table", "copy", "dense", "empty_as", "filled", "from_host", "from_parts",
    "magnitude_bits", "need_values", "on_both_parts", "part", "read", "reinterpret",
    "scalar_layout", "sign_bits", "with_constants",
]  # fmt: skip
