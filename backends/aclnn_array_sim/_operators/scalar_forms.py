"""Operators with a scalar operand, each of which has its own idea of the dtype to work in."""

from functools import partial
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Scalar, Tensor
from aclnn_array_sim._dtypes import (
    CATEGORY,
    COMPLEX,
    FLOATING,
    INTEGER,
    Values,
    convert,
    promote,
    widen,
)
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators import arithmetic, predicates
from aclnn_array_sim._operators.arithmetic import EXACT_IN_FLOAT32
from aclnn_array_sim._operators.elementwise import Formula, elementwise
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    check_dtype,
    check_scalar,
    operator,
    require,
)

_WIDEST = {INTEGER: "int64", FLOATING: "float64", COMPLEX: "complex128"}
_LOSSY_INTEGERS = ("int32", "int64")
_ROUNDING_IGNORED = 1.2e-7
_POWER_SHORTCUTS: dict[complex, Formula] = {
    1: lambda _, x, __: x,
    3: lambda _, x, __: x * x * x,
    0.5: lambda _, x, __: np.sqrt(x),
    -0.5: lambda _, x, __: 1 / np.sqrt(x),
    -1: lambda _, x, __: 1 / x,
    -2: lambda _, x, __: 1 / (x * x),
}


def _kernel(
    call: Call, x: Tensor, scalar: Scalar, variant: str = "", floats: str = "float32"
) -> Kernel:
    """`floats` is the dtype that an integer tensor takes to meet a float scalar."""
    kernel = call.kernel(x.dtype, variant)
    check_scalar(kernel, scalar)
    category = CATEGORY[scalar.dtype]
    if category > CATEGORY[x.dtype]:
        lifted = {INTEGER: "int64", FLOATING: floats}.get(category)
        kernel = call.kernel(lifted or promote(x.dtype, scalar.dtype), variant)
    if kernel.computes_as == _WIDEST.get(CATEGORY[kernel.dtype]) != kernel.dtype:
        # The facts were taken with the widest scalar, and it is the scalar that widens.
        kernel = kernel._replace(computes_as=promote(kernel.dtype, scalar.dtype))
    return kernel


def _with_scalar(
    formula: Formula, call: Call, x: Tensor, scalar: Scalar, out: Tensor, variant: str = ""
) -> OperatorPlan:
    kernel = _kernel(call, x, scalar, variant)
    call.check_castable(kernel.dtype, out, variant)
    return elementwise(kernel, formula, (x, scalar), out)


def _add(alpha: Values, kernel: Kernel, x: Values, y: Values) -> Any:
    if kernel.dtype in _LOSSY_INTEGERS:
        y = convert(convert(y, "float32"), kernel.dtype)
    return arithmetic.add(alpha, kernel, x, y)


@operator("Adds")
def _adds(call: Call, x: Tensor, scalar: Scalar, alpha: Scalar, out: Tensor) -> OperatorPlan:
    plan = _with_scalar(partial(_add, alpha.value), call, x, scalar, out)
    arithmetic.check_alpha(alpha, plan.kernel.dtype)
    return plan


def _multiply(kernel: Kernel, x: Values, y: Values) -> Any:
    if kernel.dtype not in _LOSSY_INTEGERS:
        return x * y
    rounded = np.asarray(convert(x, "float32") * convert(y, "float32"))
    return np.where(np.abs(rounded) < EXACT_IN_FLOAT32, x * y, convert(rounded, kernel.dtype))


@operator("Muls", _multiply)
@operator("Divs", arithmetic.true_divide)
def _scale(formula: Formula, call: Call, x: Tensor, scalar: Scalar, out: Tensor) -> OperatorPlan:
    plan = _with_scalar(formula, call, x, scalar, out)
    if plan.kernel.dtype != "bfloat16":
        return plan
    # The scalar reaches this kernel as float32.
    return elementwise(plan.kernel._replace(computes_as="float32"), formula, (x, scalar), out)


@operator("FloorDivides")
def _floor_divide(call: Call, x: Tensor, scalar: Scalar, out: Tensor) -> OperatorPlan:
    return _with_scalar(arithmetic.floor_divide, call, x, scalar, out)


@operator("DivMods")
def _div_mod(call: Call, x: Tensor, scalar: Scalar, mode: int, out: Tensor) -> OperatorPlan:
    return _with_scalar(arithmetic.division(mode), call, x, scalar, out, f"mode={mode}")


@operator("PowTensorScalar")
def _power(call: Call, x: Tensor, exponent: Scalar, out: Tensor) -> OperatorPlan:
    with np.errstate(all="ignore"):
        shortcut = convert(exponent.value, "complex64")
    if shortcut == 2:
        return _with_scalar(lambda _, v, __: v * v, call, x, exponent, out, "exponent=2")
    formula: Formula = arithmetic.power
    if shortcut == 1 or CATEGORY[x.dtype] >= FLOATING:
        formula = _POWER_SHORTCUTS.get(complex(shortcut), formula)
    plan = _with_scalar(formula, call, x, exponent, out)
    if CATEGORY[plan.kernel.dtype] == INTEGER:
        fits = 0 <= int(exponent.value) <= np.iinfo(plan.kernel.dtype).max
        require(fits, f"{plan.kernel.dtype} cannot take the exponent {exponent.value}")
    return plan


@operator("Clamp")
def _clamp(
    call: Call, x: Tensor, low: Scalar | None, high: Scalar | None, out: Tensor
) -> OperatorPlan:
    require(low or high, "both bounds are null")
    kernel = call.kernel(x.dtype)
    call.check_castable(x.dtype, out)
    keeps_nan = kernel.on_ai_cpu and call.release == "9.1"
    limits = (np.maximum, np.minimum) if keeps_nan else (np.fmax, np.fmin)
    steps = [(limit, bound) for limit, bound in zip(limits, (low, high), strict=True) if bound]

    def formula(kernel: Kernel, values: Values, *bounds: Values) -> Values:
        for (limit, _), bound in zip(steps, bounds, strict=True):
            values = limit(values, bound)
        return values

    return elementwise(kernel, formula, (x, *(bound for _, bound in steps)), out)


@operator("EqScalar", predicates.equal, "float64")
@operator("NeScalar", predicates.not_equal, "float64")
@operator("LtScalar", np.less, "float32")
@operator("LeScalar", np.less_equal, "float32")
def _compare(
    formula: Formula, floats: str, call: Call, x: Tensor, scalar: Scalar, out: Tensor
) -> OperatorPlan:
    check_dtype(out, "bool")
    return elementwise(_kernel(call, x, scalar, floats=floats), formula, (x, scalar), out)


@operator("GtScalar", np.greater)
@operator("GeScalar", np.greater_equal)
def _compare_above(
    formula: Formula, call: Call, x: Tensor, scalar: Scalar, out: Tensor
) -> OperatorPlan:
    plan = _compare(formula, "float64", call, x, scalar, out)
    if CATEGORY[x.dtype] != FLOATING or CATEGORY[scalar.dtype] != FLOATING:
        return plan
    with np.errstate(all="ignore"):
        change = float(widen(convert(scalar.value, x.dtype))) - float(scalar.value)
    working = "float64" if abs(change) > _ROUNDING_IGNORED else x.dtype
    kernel = plan.kernel._replace(computes_as=working, on_ai_cpu=working == "float64")
    return elementwise(kernel, formula, (x, scalar), out)
