"""The errors of the float32 kernels that are less accurate than other devices', in epsilons."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _of_power(base: NDArray[Any], exponent: NDArray[Any]) -> NDArray[Any]:
    """Trap 16: exp(y * log(x)) turns the rounding of its argument into a relative error."""
    power = (base**exponent).astype(np.float32)
    growth = np.nan_to_num(np.abs(np.log(np.abs(power))), posinf=0)
    return np.asarray(16 + np.minimum(growth, 88))


def _of_tail(x: NDArray[Any], start: float, most: float) -> NDArray[Any]:
    """Trap 23: the tail is a multiple of exp(-x * x), whose square is rounded."""
    return np.where(np.isfinite(x) & (x > start), np.minimum(x * x, most), 0)


_IN_FLOAT32: dict[str, Callable[..., float | NDArray[Any]]] = {
    "sin": lambda x: 6,
    "cos": lambda x: 6,
    "tan": lambda x: 8,
    "pow": _of_power,
    "erfc": lambda x: _of_tail(x, 4, 40),
    "ndtr": lambda x: _of_tail(-x, 0, 160),
}


def tolerance(operation: str, operands: Sequence[NDArray[Any]]) -> float | NDArray[Any]:
    if operation not in _IN_FLOAT32 or any(x.dtype != np.float32 for x in operands):
        return 0
    with np.errstate(all="ignore"):
        return _IN_FLOAT32[operation](*(x.astype(float) for x in operands))
