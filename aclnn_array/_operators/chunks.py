"""How the five operators recognise Dask's arrays, without importing Dask or slowing other calls."""

from __future__ import annotations

import traceback
from importlib import import_module
from typing import Any

from aclnn_array._core.array import Array

#: An attribute that only Dask's arrays have.
MARK = "numblocks"


def lazily(name: str, /, *args: Any, **keywords: Any) -> Array:
    """The chunked form of an operator. It gives a Dask array, which stands in for ours."""
    result: Array = getattr(import_module("aclnn_array._extensions.chunked"), name)(
        *args, **keywords
    )
    return result


def is_dtype_probe() -> bool:
    """Whether Dask is calling a function on a single zero, only to learn the result's dtype."""
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return "apply_infer_dtype" in callers
