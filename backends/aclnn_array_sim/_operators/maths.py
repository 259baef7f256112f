"""Functions whose values are floats, even of integers."""

from functools import partial
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators import formulas
from aclnn_array_sim._operators.arithmetic import true_divide
from aclnn_array_sim._operators.elementwise import Formula, elementwise, register_rows
from aclnn_array_sim._operators.formulas import on_the_core
from aclnn_array_sim._operators.plan import Call, OperatorPlan, operator, time_out_on_short_rows

# The largest argument for which the docs promise accuracy, in float32 and narrower.
_SINE_RANGE = {"a2": 1e7, "a3": 1e7, "910": 1e7, "310p": 65504}
_TANGENT_RANGE = {"a2": 65504, "a3": 65504}


def float_valued(formula: Formula, call: Call, *tensors: Tensor) -> OperatorPlan:
    *inputs, out = tensors
    kernel = call.common_kernel(inputs)
    call.check_castable(kernel.computes_as, out)
    return elementwise(kernel, formula, inputs, out)


def _periodic(
    function: np.ufunc, worst_ulp: float, ranges: dict[str, Any], kernel: Kernel, x: Values
) -> Any:
    model = partial(formulas.periodic, function, worst_ulp, ranges.get(kernel.chip, np.inf))
    return on_the_core(model, function)(kernel, x)


def _log(kernel: Kernel, x: Values) -> Any:
    time_out_on_short_rows(kernel, x)
    return np.log(x)


@operator("LogAddExp")
def _log_add_exp(call: Call, x: Tensor, y: Tensor, out: Tensor) -> OperatorPlan:
    formula = on_the_core(formulas.logaddexp, np.logaddexp)
    if "float64" not in (x.dtype, y.dtype):
        return float_valued(formula, call, x, y, out)
    call.check_castable("float32", out)
    return elementwise(call.kernel("float32"), formula, (x, y), out)


register_rows(
    float_valued,
    {
        "Sqrt": np.sqrt,
        "Reciprocal": lambda kernel, x: true_divide(kernel, np.ones_like(x), x),
        "Exp": np.exp,
        "Exp2": on_the_core(formulas.exp2, np.exp2),
        "Expm1": on_the_core(formulas.expm1, np.expm1),
        "Log": _log,
        "Log1p": np.log1p,
        "Log2": on_the_core(formulas.log2, np.log2),
        "Log10": np.log10,
        "Sin": partial(_periodic, np.sin, 6, _SINE_RANGE),
        "Cos": partial(_periodic, np.cos, 6, _SINE_RANGE),
        "Tan": partial(_periodic, np.tan, 7.5, _TANGENT_RANGE),
        "Sinh": np.sinh,
        "Cosh": np.cosh,
        "Tanh": np.tanh,
        "Asin": on_the_core(formulas.asin, np.arcsin),
        "Acos": on_the_core(formulas.acos, np.arccos),
        "Atan": on_the_core(formulas.atan, np.arctan),
        "Asinh": np.arcsinh,
        "Acosh": np.arccosh,
        "Atanh": np.arctanh,
        "Atan2": on_the_core(formulas.atan2, np.arctan2),
    },
)
