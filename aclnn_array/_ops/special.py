"""The operations behind `special`, and formulas for those that elementary functions can give."""

from __future__ import annotations

import math

import numpy as np

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops.classification import ISNAN
from aclnn_array._ops.elementwise import elementwise_signature, of_kind
from aclnn_array._ops.exponentials import EXP, LOG, LOG1P
from aclnn_array._ops.logic import WHERE

#: Each operation, under the name that `scipy.special` has for it.
SPECIAL: dict[str, Op] = {}


def _special_op(name: str, dtypes: str = "f") -> Op:
    def infer(*operands: Given) -> Signature:
        dtype = dt.promote(*(x.dtype for x in operands))
        if dtype.kind in "biu":
            dtype = dt.float64
        return elementwise_signature(operands, *[dtype] * (len(operands) + 1))

    SPECIAL[name] = Op(name, infer, kind=Kind.ELEMENTWISE, dtypes=dtypes, cost=Cost.EXPENSIVE)
    return SPECIAL[name]


ERF = _special_op("erf", "fc")
ERFC = _special_op("erfc", "fc")
NDTR = _special_op("ndtr", "fc")
NDTRI = _special_op("ndtri")
GAMMALN = _special_op("gammaln")
EXPIT = _special_op("expit")
LOGIT = _special_op("logit")
ENTR = _special_op("entr")
XLOGY = _special_op("xlogy", "fc")
REL_ENTR = _special_op("rel_entr")
STDTR = _special_op("stdtr")
STDTRIT = _special_op("stdtrit")
CHDTRC = _special_op("chdtrc")
FDTRC = _special_op("fdtrc")
BETAINC = _special_op("betainc")
BETAINCC = _special_op("betaincc")


@NDTR.composition(of_kind("f"))
def _ndtr_by_erfc(x: Array) -> Array:
    return ERFC(x * -math.sqrt(0.5)) * 0.5


@EXPIT.composition(of_kind("f"))
def _expit_without_overflow(x: Array) -> Array:
    small = EXP(-abs(x))
    return WHERE(x < 0, small, 1) / (small + 1)


@LOGIT.composition(of_kind("f"))
def _logit_without_cancellation(p: Array) -> Array:
    rest = 1 - p
    # From a quarter upwards 2p - 1 is exact, and it keeps the digits of a result near zero.
    return WHERE(p < 0.25, LOG(p / rest), LOG1P((p * 2 - 1) / rest))


@ENTR.composition(of_kind("f"))
def _entr_by_log(x: Array) -> Array:
    return WHERE(x < 0, -math.inf, WHERE(x == 0, 0, -x * LOG(x)))


@XLOGY.composition()
def _xlogy_by_log(x: Array, y: Array) -> Array:
    return WHERE((x == 0) & ~ISNAN(y), 0, x * LOG(y))


@REL_ENTR.composition(of_kind("f"))
def _rel_entr_by_log(x: Array, y: Array) -> Array:
    limits, ratio = np.finfo(x.dtype), x / y
    representable = (ratio > limits.smallest_normal) & (ratio < limits.max)
    far = WHERE(representable, LOG(ratio), LOG(x) - LOG(y))
    inside = x * WHERE((ratio > 0.5) & (ratio < 2), LOG1P((x - y) / y), far)
    outside = WHERE((x == 0) & (y >= 0), x.dtype.type(0), math.inf)
    return WHERE(((x > 0) & (y > 0)) | ISNAN(x) | ISNAN(y), inside, outside)
