"""The planners that elementwise operators share, by the dtype that their output may have."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import Values, convert
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._operators.plan import (
    Call,
    Operand,
    OperatorPlan,
    Planner,
    broadcast,
    check_dtype,
    check_shape,
    load,
    register,
)

# A NumPy ufunc, or a function of the kernel and the loaded inputs.
Formula = Callable[..., Any]


def elementwise(
    kernel: Kernel, formula: Formula, inputs: Sequence[Operand], out: Tensor
) -> OperatorPlan:
    check_shape(out, broadcast(*[x.shape for x in inputs if isinstance(x, Tensor)]))

    def compute(*values: Values) -> Any:
        loaded = [
            load(kernel, x) if isinstance(operand, Tensor) else convert(x, kernel.computes_as)
            for operand, x in zip(inputs, values, strict=True)
        ]
        return formula(*loaded) if isinstance(formula, np.ufunc) else formula(kernel, *loaded)

    return OperatorPlan(kernel, inputs, (out,), compute, elementwise=True)


def promoting(formula: Formula, call: Call, *tensors: Tensor) -> OperatorPlan:
    *inputs, out = tensors
    kernel = call.common_kernel(inputs)
    call.check_castable(kernel.dtype, out)
    return elementwise(kernel, formula, inputs, out)


def dtype_keeping(formula: Formula, call: Call, x: Tensor, out: Tensor) -> OperatorPlan:
    check_dtype(out, x.dtype)
    return elementwise(call.kernel(x.dtype), formula, (x,), out)


def predicate(formula: Formula, call: Call, *tensors: Tensor) -> OperatorPlan:
    *inputs, out = tensors
    check_dtype(out, "bool")
    return elementwise(call.common_kernel(inputs), formula, inputs, out)


def register_rows(planner: Planner, rows: Mapping[str, Formula]) -> None:
    for name, formula in rows.items():
        register(name, planner, formula)
