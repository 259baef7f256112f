"""One record of test cases for each operation. They drive the first-use checks and the tests.

Each module of this package contributes its `RECORDS` table.
"""

from __future__ import annotations

from functools import cache

from aclnn_array._core.lazy import submodules
from aclnn_array._core.tables import collected
from aclnn_array._records.record import Record


@cache
def records() -> dict[str, Record]:
    """The records, by the name of their operation."""
    submodules("aclnn_array._ops")  # So that each of those names is in `OPS`.
    return collected(__name__, "RECORDS")
