"""The operators, by family. Importing a family registers its planners."""

from aclnn_array_sim._operators import (  # noqa: F401
    arithmetic,
    creation,
    linalg,
    movement,
    predicates,
    reductions,
)
from aclnn_array_sim._operators.plan import PLANNERS

__all__ = ["PLANNERS"]
