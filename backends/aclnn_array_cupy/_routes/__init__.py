"""The routes on an NVIDIA card, joined from the `TABLE` of each module."""

from aclnn_array.backend.routes import Table
from aclnn_array_cupy._routes import (
    counting,
    elementwise,
    equality,
    everyday,
    fourier,
    indexing,
    inverse,
    linalg,
    maths,
    products,
    ranges,
    reductions,
    scans,
    sorting,
    special,
)

TABLE: Table = (
    counting.TABLE
    | elementwise.TABLE
    | equality.TABLE
    | everyday.TABLE
    | fourier.TABLE
    | indexing.TABLE
    | inverse.TABLE
    | linalg.TABLE
    | maths.TABLE
    | products.TABLE
    | ranges.TABLE
    | reductions.TABLE
    | scans.TABLE
    | sorting.TABLE
    | special.TABLE
)
