"""Operators that make values from scalars."""

import math
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Scalar, Tensor
from aclnn_array_sim._dtypes import (
    CATEGORY,
    COMPLEX,
    FLOATING,
    HALVES,
    INTEGER,
    Values,
    category,
    convert,
)
from aclnn_array_sim._operators.plan import Call, OperatorPlan, check_scalar, operator, require

_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


@operator("InplaceFillScalar")
def _fill(call: Call, target: Tensor, scalar: Scalar) -> OperatorPlan:
    kernel = call.kernel(target.dtype)
    check_scalar(kernel, scalar)

    def compute(value: Values) -> Values:
        if category(value) == COMPLEX and CATEGORY[target.dtype] != COMPLEX:
            value = np.asarray(0)
        elif category(value) == FLOATING and target.dtype == "bool":
            value = np.asarray(abs(float(value)) >= _FLOAT32_EPSILON)
        return convert(value, target.dtype)

    return OperatorPlan(kernel, (scalar,), (target,), compute, elementwise=True, moves_bits=True)


def _real_number(scalar: Scalar) -> Any:
    require(CATEGORY[scalar.dtype] != COMPLEX, "a complex scalar is not supported")
    number = float(scalar.value) if CATEGORY[scalar.dtype] == FLOATING else int(scalar.value)
    require(math.isfinite(number), f"{number} is not finite")
    return number


def _lengths(start: Any, end: Any, step: Any, dtype: str) -> set[float]:
    """The lengths that a caller may have worked out for a range."""
    if all(isinstance(number, int) for number in (start, end, step)):
        lengths = {-((start - end) // step)}
    else:
        lengths = {np.ceil((end - start) / step)}
    if dtype == "float32":
        with np.errstate(all="ignore"):
            lengths.add(np.ceil((np.float32(end) - np.float32(start)) / np.float32(step)))
    return lengths


@operator("Arange")
def _arange(call: Call, start: Scalar, end: Scalar, step: Scalar, out: Tensor) -> OperatorPlan:
    kernel = call.kernel(out.dtype)
    first, last, stride = map(_real_number, (start, end, step))
    require(stride != 0, "the step is 0")
    require(first == last or (last > first) == (stride > 0), "the step points away from the end")
    fits = len(out.shape) == 1 and out.size in _lengths(first, last, stride, out.dtype)
    require(fits, f"the range does not have shape {out.shape}")
    working = "float32" if out.dtype in HALVES else out.dtype
    if CATEGORY[working] == INTEGER:
        working = "int64"

    def compute(origin: Values, increment: Values) -> Any:
        counts = np.arange(out.size).astype(working)
        return convert(origin, working) + counts * convert(increment, working)

    return OperatorPlan(kernel, (start, step), (out,), compute)


@operator("Linspace")
def _linspace(call: Call, start: Scalar, end: Scalar, steps: int, out: Tensor) -> OperatorPlan:
    kernel = call.kernel(out.dtype)
    require(out.size == steps, f"out holds {out.size} elements, not {steps}")

    def compute(*ends: Values) -> Values:
        # Trap 11: the ends take the kernel's dtype first.
        first, last = (convert(convert(x, kernel.computes_as), "float64") for x in ends)
        return convert(np.linspace(first, last, steps), kernel.computes_as).reshape(out.shape)

    return OperatorPlan(kernel, (start, end), (out,), compute)
