"""What a route table is made of: its types, tests of a `Call`, and parts of compositions."""

from aclnn_array._core.backend import NOT_APPLICABLE, Refusal, Table
from aclnn_array._core.call import describe, with_out
from aclnn_array._core.host_route import note_fallback
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.router import choose, forget_choices
from aclnn_array._core.tables import collected
from aclnn_array._ops.convolution import by_windows
from aclnn_array._ops.elementwise import of_kind
from aclnn_array._ops.gathering import as_rows, gather_along, picks_rows
from aclnn_array._ops.inverse import forbid_matrices
from aclnn_array._ops.products import summed_products
from aclnn_array._ops.reductions import reduced_axes, terms, windows_at_once
from aclnn_array._ops.shifts import unless_shifted_out
from aclnn_array._ops.special import SPECIAL
from aclnn_array._ops.summation import innermost_terms, is_long_scan, is_long_sum

__all__ = [
    "NOT_APPLICABLE", "SPECIAL", "Cost", "Kind", "Op", "Refusal", "Table", "as_rows", "by_windows",
    "choose", "collected", "describe", "forbid_matrices", "forget_choices", "gather_along",
    "innermost_terms", "is_long_scan", "is_long_sum", "note_fallback", "of_kind", "picks_rows",
    "reduced_axes", "summed_products", "terms", "unless_shifted_out", "windows_at_once", "with_out",
]  # fmt: skip
