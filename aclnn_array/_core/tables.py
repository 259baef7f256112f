"""Joins the tables that the modules of a package define, so that a new module needs no listing."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from typing import Any


@cache
def collected(package: str, table: str) -> dict[str, Any]:
    importlib.import_module("aclnn_array._api.extensions")  # Tables name its operations too.
    found: dict[str, Any] = {}
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        entries = getattr(importlib.import_module(module.name), table, {})
        if repeated := found.keys() & entries.keys():
            raise RuntimeError(f"{module.name}.{table} repeats {sorted(repeated)}")
        found |= entries
    return found
