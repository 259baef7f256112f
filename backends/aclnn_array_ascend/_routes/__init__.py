"""The route table: for each operation, the aclnn operators and the ways round their gaps.

Each module of this package contributes its `TABLE`, and perhaps `SPARES` to follow those rows.
"""

from __future__ import annotations

from typing import Any

from aclnn_array import Array
from aclnn_array.backend import Composition
from aclnn_array.backend.movement import copy
from aclnn_array.backend.routes import Op, Table, collected
from aclnn_array_ascend._routes.ranks import after_packing
from aclnn_array_ascend._routes.spares import with_spares
from aclnn_array_ascend._routes.windows import OVER_WINDOWS


def _after_unreversing(op: Op) -> Composition:
    """aclnn takes no negative strides (R27), so a reversed operand is flipped into a copy first."""

    def function(*args: Any) -> Any:
        count = len(args) - len(op.params)
        operands = [
            x if type(x) is not Array or x._layout.forward else copy(x) for x in args[:count]
        ]
        return op(*operands, *args[count:])

    return Composition(
        function, lambda call: not all(x.forward for x in call.operands), takes_scalars=True
    )


_ROWS = with_spares(collected(__name__, "TABLE"), collected(__name__, "SPARES"))
TABLE: Table = {
    op: rows if op.mutates else [_after_unreversing(op), *rows, after_packing(op)]
    for op, rows in _ROWS.items()
}
TABLE |= {op: [*rows, *TABLE.get(op, ())] for op, rows in OVER_WINDOWS.items()}
