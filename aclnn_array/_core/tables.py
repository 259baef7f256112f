"""Joins the tables that the modules of a package define, so that a new module needs no listing."""

from functools import cache
from typing import Any

from aclnn_array._core.lazy import submodules


@cache
def collected(package: str, table: str) -> dict[Any, Any]:
    """The dictionaries named `table` in all modules of `package`, as one."""
    found: dict[Any, Any] = {}
    for module in submodules(package):
        entries = getattr(module, table, {})
        if repeated := found.keys() & entries.keys():
            raise RuntimeError(f"{module.__name__}.{table} repeats {sorted(map(str, repeated))}")
        found |= entries
    return found
