"""The CPU's kernels, joined from the `TABLE` of each module. See also `ufunc_routes`."""

from aclnn_array.backend.routes import Table
from aclnn_array_numpy._routes import (
    elementwise,
    everyday,
    fourier,
    indexing,
    linalg,
    maths,
    movement,
    reductions,
    sorting,
    special,
)

TABLE: Table = (
    elementwise.TABLE
    | everyday.TABLE
    | fourier.TABLE
    | indexing.TABLE
    | linalg.TABLE
    | maths.TABLE
    | movement.TABLE
    | reductions.TABLE
    | sorting.TABLE
    | special.TABLE
)
