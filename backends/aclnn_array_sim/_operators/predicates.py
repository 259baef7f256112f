"""Comparisons, logic and tests of single values."""

from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import Values, widen
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.elementwise import predicate, register_rows
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    check_dtype,
    check_shape,
    load,
    operator,
    time_out_on_short_rows,
)


def equal(kernel: Kernel, x: Values, y: Values) -> Any:
    if kernel.computes_as == "float64":  # trap 1
        return np.abs(x - y) <= 1e-9 * np.maximum(np.abs(x), np.abs(y))
    return x == y


def not_equal(kernel: Kernel, x: Values, y: Values) -> Any:
    return ~equal(kernel, x, y)


@operator("Equal")
def _all_equal(call: Call, x: Tensor, y: Tensor, out: Tensor) -> OperatorPlan:
    kernel = call.common_kernel((x, y))
    check_dtype(out, "bool")
    check_shape(out, (1,))
    if x.shape != y.shape:
        return OperatorPlan(kernel, (), (out,), lambda: False)

    def compute(first: Values, second: Values) -> bool:
        time_out_on_short_rows(kernel, first)
        return np.array_equal(load(kernel, first), load(kernel, second))

    return OperatorPlan(kernel, (x, y), (out,), compute)


register_rows(
    predicate,
    {
        "EqTensor": equal,
        "NeTensor": not_equal,
        "LtTensor": np.less,
        "LeTensor": np.less_equal,
        "GtTensor": np.greater,
        "GeTensor": np.greater_equal,
        "LogicalAnd": np.logical_and,
        "LogicalOr": np.logical_or,
        "LogicalXor": np.logical_xor,
        "LogicalNot": np.logical_not,
        "IsFinite": np.isfinite,
        "IsInf": np.isinf,
        "IsPosInf": lambda _, x: widen(x) == np.inf,
        "IsNegInf": lambda _, x: widen(x) == -np.inf,
        "Signbit": lambda _, x: widen(x) < 0,  # trap 6
    },
)
