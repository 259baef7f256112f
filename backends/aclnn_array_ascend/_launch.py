"""What a launch of an aclnn operator is made of: its lane, and how its arguments are described."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array.backend import (
    Layout,
)
from aclnn_array.backend.dtypes import DType


class Lane(NamedTuple):
    """Where launches go: to the card's stream and pool, or to a capture's."""

    handle: Any
    take: Callable[[int], Any]
    #: Gets the label of each launch.
    queued: dict[str, bool]
    #: Whether each launch is waited for.
    blocking: bool = False
    #: The user's line, for the label, where a traceback would not show it.
    line: str = ""


class Launch(NamedTuple):
    """One kind of call of an operator."""

    operator: str
    #: What a fault's message calls it.
    label: str
    #: Those of the first phase, in its own order.
    arguments: Sequence[Any]
    #: The arrays to allocate and return.
    results: Sequence[Layout]
    #: Outputs that nobody wants. They count after the operands and before the results.
    scratch: Sequence[Layout] = ()
    #: The operand to return if there are no results.
    returned: int = -1
    sized_by_data: bool = False
    #: Gives the keywords of `record`. Only a profile asks, since the unit is slow to work out.
    details: Callable[[], dict[str, Any]] = dict


class Tensor(NamedTuple):
    """How one array is described to an operator."""

    #: Counts through the operands, any scratch, and the results (or `out`). Each is described once.
    array: int
    dtype: DType
    shape: tuple[int, ...]
    #: None are negative (R27).
    strides: tuple[int, ...]
    #: Elements from the array's first to the descriptor's first.
    shift: int = 0


class TensorList(NamedTuple):
    """Describes consecutive arrays. An operator takes at most one list."""

    members: tuple[Tensor, ...]


def tensors_among(arguments: Sequence[Any]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for argument in arguments:
        if type(argument) is Tensor:
            tensors.append(argument)
        elif type(argument) is TensorList:
            tensors += argument.members
    return tensors


class AclScalar(NamedTuple):
    value: Any
    dtype: DType


class IntArray(NamedTuple):
    values: tuple[int, ...]
