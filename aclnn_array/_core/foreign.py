"""Other libraries' arrays, which array-api-compat recognises without importing those libraries."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from aclnn_array._core.lazy import lazy_module

if TYPE_CHECKING:
    import array_api_compat as compat
else:
    compat = lazy_module("array_api_compat")


def any_dask_array(*operands: object) -> bool:
    return any(map(compat.is_dask_array, operands))


def on_host(x: Any) -> Any:
    """CuPy and PyTorch give NumPy a card's array only when asked to. Anything else is unchanged."""
    # array-api-compat fails on a None in `sys.modules`, which blocks an import.
    if sys.modules.get("torch") and compat.is_torch_array(x):
        return x.to("cpu")
    if sys.modules.get("cupy") and compat.is_cupy_array(x):
        return compat.to_device(x, "cpu")
    return x
