"""One record of test cases for each operation. They drive the first-use checks and the tests.

Each module of this package that has a `RECORDS` table contributes it.
"""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from aclnn_array._records.record import Record


@cache
def records() -> dict[str, Record]:
    """The records, by the name of their operation."""
    found: dict[str, Record] = {}
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        found |= getattr(importlib.import_module(module.name), "RECORDS", {})
    return found
