"""Special functions, with the names and edge cases of `scipy.special`, which looks them up here.

Floats keep their dtype, and integers are taken as float64. On the host the work is SciPy's.
"""

from aclnn_array._api.special import (
    betainc,
    betaincc,
    chdtrc,
    entr,
    erf,
    erfc,
    expit,
    fdtrc,
    gammaln,
    logit,
    ndtr,
    ndtri,
    rel_entr,
    stdtr,
    stdtrit,
    xlogy,
)

__all__ = [
    "betainc",
    "betaincc",
    "chdtrc",
    "entr",
    "erf",
    "erfc",
    "expit",
    "fdtrc",
    "gammaln",
    "logit",
    "ndtr",
    "ndtri",
    "rel_entr",
    "stdtr",
    "stdtrit",
    "xlogy",
]
