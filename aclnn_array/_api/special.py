"""The functions of `special`."""

from __future__ import annotations

from aclnn_array._core.array import Array, Operand
from aclnn_array._core.public import public
from aclnn_array._ops.special import (
    BETAINC,
    BETAINCC,
    CHDTRC,
    ENTR,
    ERF,
    ERFC,
    EXPIT,
    FDTRC,
    GAMMALN,
    LOGIT,
    NDTR,
    NDTRI,
    REL_ENTR,
    STDTR,
    STDTRIT,
    XLOGY,
)


@public(module="special")
def erf(x: Operand, /) -> Array:
    """The error function, of real or complex numbers."""
    return ERF(x)


@public(module="special")
def erfc(x: Operand, /) -> Array:
    """`1 - erf(x)`, accurate where that is small."""
    return ERFC(x)


@public(module="special")
def ndtr(x: Operand, /) -> Array:
    """The probability that a standard normal variable is below `x`."""
    return NDTR(x)


@public(module="special")
def ndtri(p: Operand, /) -> Array:
    """The inverse of `ndtr`."""
    return NDTRI(p)


@public(module="special")
def gammaln(x: Operand, /) -> Array:
    """The logarithm of the gamma function's absolute value."""
    return GAMMALN(x)


@public(module="special")
def expit(x: Operand, /) -> Array:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return EXPIT(x)


@public(module="special")
def logit(p: Operand, /) -> Array:
    """`log(p / (1 - p))`, the inverse of `expit`."""
    return LOGIT(p)


@public(module="special")
def entr(x: Operand, /) -> Array:
    """`-x * log(x)`, which is 0 at 0 and -inf below it."""
    return ENTR(x)


@public(module="special")
def xlogy(x: Operand, y: Operand, /) -> Array:
    """`x * log(y)`, which is 0 where `x` is 0 and `y` is not NaN."""
    return XLOGY(x, y)


@public(module="special")
def rel_entr(x: Operand, y: Operand, /) -> Array:
    """`x * log(x / y)` for positive numbers, 0 if `x` is 0 and `y` not negative, otherwise inf."""
    return REL_ENTR(x, y)


@public(module="special")
def stdtr(df: Operand, t: Operand, /) -> Array:
    """The probability that Student's t with `df` degrees of freedom is below `t`."""
    return STDTR(df, t)


@public(module="special")
def stdtrit(df: Operand, p: Operand, /) -> Array:
    """The `t` for which `stdtr(df, t)` is `p`."""
    return STDTRIT(df, p)


@public(module="special")
def chdtrc(df: Operand, x: Operand, /) -> Array:
    """The probability that chi-squared with `df` degrees of freedom is above `x`."""
    return CHDTRC(df, x)


@public(module="special")
def fdtrc(dfn: Operand, dfd: Operand, x: Operand, /) -> Array:
    """The probability that F with `dfn` and `dfd` degrees of freedom is above `x`."""
    return FDTRC(dfn, dfd, x)


@public(module="special")
def betainc(a: Operand, b: Operand, x: Operand, /) -> Array:
    """The regularised incomplete beta function."""
    return BETAINC(a, b, x)


@public(module="special")
def betaincc(a: Operand, b: Operand, x: Operand, /) -> Array:
    """`1 - betainc(a, b, x)`, accurate where that is small."""
    return BETAINCC(a, b, x)
