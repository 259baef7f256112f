"""The CPU's kernels, joined from the `TABLE` of each module. See also `ufunc_routes`."""

from aclnn_array.backend.routes import Table
from aclnn_array_numpy._routes import (
    core_operators,
    elementwise,
    everyday,
    fourier,
    indexing,
    linalg,
    maths,
    movement,
    products,
    rearranging,
    reductions,
    sorting,
    special,
)

TABLE: Table = (
    core_operators.TABLE
    | elementwise.TABLE
    | everyday.TABLE
    | fourier.TABLE
    | indexing.TABLE
    | linalg.TABLE
    | maths.TABLE
    | movement.TABLE
    | products.TABLE
    | rearranging.TABLE
    | reductions.TABLE
    | sorting.TABLE
    | special.TABLE
)
