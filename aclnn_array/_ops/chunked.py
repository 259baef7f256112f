"""The five operators on Dask's arrays. Each result is a Dask array, and nothing is computed.

This needs only `dask.array`, so the two hooks that local schedulers need are here too.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from dask.array.core import apply_infer_dtype

from aclnn_array._ops.chunks import inferring_dtype


def set_during(
    function: Callable[..., Any],
    variable: ContextVar[Any],
    new_value: Callable[[], object],
    within: tuple[str, ...] = ("dask.", "distributed."),
) -> None:
    """Wrap a function of Dask's, in the modules that name it, to set a variable while it runs."""

    @wraps(function)
    def hooked(*args: Any, **keywords: Any) -> Any:
        token = variable.set(new_value())
        try:
            return function(*args, **keywords)
        finally:
            variable.reset(token)

    for name, module in sys.modules.copy().items():
        if name.startswith(within) and module and vars(module).get(function.__name__) is function:
            setattr(module, function.__name__, hooked)


set_during(apply_infer_dtype, inferring_dtype, lambda: True)
