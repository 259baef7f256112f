"""Special functions, with the names and edge cases of `scipy.special`, which looks them up here.

Floats keep their dtype, and integers are taken as float64. On the host the work is SciPy's.
"""

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off
from aclnn_array._api.special import (
    betainc, betaincc, chdtrc, entr, erf, erfc, expit, fdtrc, gammaln, logit, ndtr, ndtri, rel_entr,
    stdtr, stdtrit, xlogy,
)

__all__ = [
    "betainc", "betaincc", "chdtrc", "entr", "erf", "erfc", "expit", "fdtrc", "gammaln", "logit",
    "ndtr", "ndtri", "rel_entr", "stdtr", "stdtrit", "xlogy",
]
