"""Other libraries' arrays, which array-api-compat recognises without importing those libraries."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from typing import Any


@cache
def _compat() -> Any:
    """Loaded on first use, to keep the import of the namespace quick."""
    return import_module("array_api_compat")


def any_dask_array(*operands: object) -> bool:
    return any(map(_compat().is_dask_array, operands))


def on_host(x: Any) -> Any:
    """CuPy and PyTorch give NumPy a card's array only when asked to. Anything else is unchanged."""
    # array-api-compat fails on a None in `sys.modules`, which blocks an import.
    if sys.modules.get("torch") and _compat().is_torch_array(x):
        return x.to("cpu")
    if sys.modules.get("cupy") and _compat().is_cupy_array(x):
        return _compat().to_device(x, "cpu")
    return x
