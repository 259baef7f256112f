"""What an operator is made of.

A planner is phase 1. It takes a `Call` and the operator's arguments in their C order, refuses what
CANN refuses, and returns an `OperatorPlan`. Ranks, empty input, saturation, overlap, the workspace
and injected faults are handled for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aclnn_array_sim import _facts, _status
from aclnn_array_sim._descriptors import Scalar, Shape, Tensor
from aclnn_array_sim._dtypes import CATEGORY, Values, convert, promote
from aclnn_array_sim._facts import Kernel
from aclnn_array_sim._status import Failure, Refusal

Operand = Tensor | Scalar


@dataclass(slots=True)
class OperatorPlan:
    kernel: Kernel
    inputs: Sequence[Operand]
    outputs: Sequence[Tensor]
    # From the inputs' values to the output's, or to a tuple of them. It changes no input.
    compute: Callable[..., Any]
    # An output may be the very view that an input is.
    elementwise: bool = False
    # The first input is the output.
    in_place: bool = False
    # It does no arithmetic, so infinity and NaN survive on a saturating chip.
    moves_bits: bool = False
    # Phase 2 waits, and rewrites the output's shape (R42).
    data_dependent: bool = False

    def results(self, values: Sequence[Values]) -> list[Values]:
        computed = self.compute(*values)
        return [np.asarray(x) for x in (computed if isinstance(computed, tuple) else (computed,))]


class Call(NamedTuple):
    operator: str
    chip: str
    release: str

    def kernel(self, dtype: str, variant: str = "") -> Kernel:
        kernel = _facts.kernels(self.operator, self.chip, variant).get(dtype)
        if kernel is None:
            detail = f" with {variant}" if variant else ""
            raise Refusal(f"{dtype} is not supported{detail} on {self.chip}")
        return kernel

    def common_kernel(self, tensors: Sequence[Tensor], variant: str = "") -> Kernel:
        """The kernel for the promoted dtype. Each operand's own must be supported too."""
        kernel = self.kernel(tensors[0].dtype, variant)
        for tensor in tensors[1:]:
            if tensor.dtype != kernel.dtype:
                self.kernel(tensor.dtype, variant)
                kernel = self.kernel(promote(kernel.dtype, tensor.dtype), variant)
        return kernel

    def check_castable(self, result: str, out: Tensor, variant: str = "") -> None:
        """A wider `out` is allowed, and widens nothing but the stored result (trap 4)."""
        if out.dtype != result:
            self.kernel(out.dtype, variant)
            require(CATEGORY[out.dtype] >= CATEGORY[result], f"{result} cannot go to {out.dtype}")


Planner = Callable[..., OperatorPlan]
PLANNERS: dict[str, Planner] = {}

_Planner = TypeVar("_Planner", bound=Planner)


def register(name: str, planner: Planner, *leading: object) -> None:
    """Offer an operator, named with or without "aclnn". `leading` comes before the `Call`."""
    PLANNERS[name if name.startswith("acl") else f"aclnn{name}"] = partial(planner, *leading)


def operator(name: str, *leading: object) -> Callable[[_Planner], _Planner]:
    def decorate(planner: _Planner) -> _Planner:
        register(name, planner, *leading)
        return planner

    return decorate


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(message)


def check_shape(tensor: Tensor, shape: Shape) -> None:
    if tensor.shape != shape:
        raise Refusal(f"a tensor has shape {tensor.shape} where {shape} is needed")


def check_dtype(tensor: Operand, *dtypes: str | None) -> None:
    if tensor.dtype not in dtypes:
        raise Refusal(f"an argument is {tensor.dtype}, not {' or '.join(map(str, dtypes))}")


def check_scalar(kernel: Kernel, scalar: Scalar) -> None:
    if kernel.needs_own_scalar:
        check_dtype(scalar, kernel.dtype)


def check_like(tensor: Tensor, model: Tensor) -> None:
    check_shape(tensor, model.shape)
    check_dtype(tensor, model.dtype)


@lru_cache(maxsize=1024)
def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Refusal(f"shapes {shapes} do not broadcast") from None


def axis_of(tensor: Tensor, axis: int) -> int:
    """The axis counted from the front. As in PyTorch, a 0-d tensor has an axis 0."""
    rank = max(len(tensor.shape), 1)
    require(-rank <= axis < rank, f"axis {axis} is out of range for shape {tensor.shape}")
    return axis % rank


def axes_of(tensor: Tensor, axes: Shape) -> Shape:
    found = tuple(axis_of(tensor, axis) for axis in axes)
    require(len(set(found)) == len(found), f"axes {axes} repeat")
    return found if tensor.shape else ()


def load(kernel: Kernel, values: Values) -> Values:
    """An input as the kernel gets it: promoted, then in the dtype that it computes in."""
    return convert(convert(values, kernel.dtype), kernel.computes_as)


def kernel_fault(kernel: Kernel, why: str) -> Failure:
    if kernel.on_ai_cpu:
        return Failure(_status.AI_CPU_EXCEPTION, f"AI CPU exception: {why}")
    return Failure(_status.AI_CORE_EXCEPTION, f"AI Core exception: {why}")


def time_out_on_short_rows(kernel: Kernel, values: Values) -> None:
    if values.size > 10**6 and values.ndim > 2 and values.shape[-2] * values.shape[-1] < 16:
        code = _status.AI_CPU_TIMEOUT if kernel.on_ai_cpu else _status.AI_CORE_TIMEOUT
        raise Failure(code, f"the kernel timed out on shape {values.shape}")
