"""The operators, by family. Importing a family registers its planners."""

from aclnn_array_sim._operators import (  # noqa: F401
    arithmetic,
    creation,
    factorisations,
    fft,
    indexing,
    linalg,
    maths,
    movement,
    predicates,
    reductions,
    scalar_forms,
    sorting,
    special,
)
from aclnn_array_sim._operators.plan import PLANNERS

__all__ = ["PLANNERS"]
