"""One record of test cases for each operation. They drive the first-use checks and the tests.

Each module of this package contributes its `RECORDS` table.
"""

from __future__ import annotations

from aclnn_array._core.tables import collected
from aclnn_array._records.record import Record


def records() -> dict[str, Record]:
    """The records, by the name of their operation."""
    return collected(__name__, "RECORDS")
