"""Products, factorisations and Fourier transforms of any size, from a device's smaller pieces."""

from aclnn_array._ops.elimination import as_one_system, row_scales
from aclnn_array._ops.fourier_steps import transform_in_steps
from aclnn_array._ops.matrices import conjugated, divided_by_real, real_view
from aclnn_array._ops.products import as_matrices
from aclnn_array._ops.sliced_products import accurate_sliced_matmul, summed_matmul
from aclnn_array._ops.slices import LANE_WORK, MAX_LENGTH, SLICE_COUNTS

__all__ = [
    "LANE_WORK", "MAX_LENGTH", "SLICE_COUNTS", "accurate_sliced_matmul", "as_matrices",
    "as_one_system", "conjugated", "divided_by_real", "real_view", "row_scales", "summed_matmul",
    "transform_in_steps",
]  # fmt: skip
