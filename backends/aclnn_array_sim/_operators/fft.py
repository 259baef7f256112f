"""CANN's one Fourier transform."""

from typing import Literal

import numpy as np

from aclnn_array_sim._descriptors import Tensor
from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._operators.plan import (
    Call,
    OperatorPlan,
    axis_of,
    check_dtype,
    check_shape,
    operator,
    require,
)

_NORMS: dict[int, Literal["backward", "forward", "ortho"]] = {
    1: "backward",
    2: "forward",
    3: "ortho",
}
_MAX_ANY_LENGTH = 4096
_MAX_POWER_OF_TWO = 262144


@operator("aclRfft1D")
def _rfft(call: Call, x: Tensor, n: int, dim: int, norm: int, out: Tensor) -> OperatorPlan:
    kernel, axis = call.kernel(x.dtype), axis_of(x, dim)
    longest = _MAX_POWER_OF_TWO if n.bit_count() == 1 else _MAX_ANY_LENGTH
    require(1 <= n <= longest, f"length {n} is not supported")
    require(norm in _NORMS, f"norm {norm} is not 1, 2 or 3")
    check_dtype(out, "float32")
    check_shape(out, (*x.shape[:axis], n // 2 + 1, *x.shape[axis + 1 :], 2))

    def compute(values: Values) -> Values:
        spectrum = np.fft.rfft(values, n, axis, _NORMS[norm])
        return np.stack([spectrum.real, spectrum.imag], -1)

    return OperatorPlan(kernel, (x,), (out,), compute)
