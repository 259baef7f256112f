"""Operations and their cached plans by name, for modules that cannot import the definitions."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from aclnn_array._core.backend import Plan

if TYPE_CHECKING:
    from aclnn_array._core.op import Op

OPS: dict[str, Op] = {}
# A key has a layout for each array operand, the type of any other operand, then the parameters.
PLANS: defaultdict[str, dict[tuple[Any, ...], Plan]] = defaultdict(dict)
# The same for `x op= y`, where y shares no buffer with x.
IN_PLACE_PLANS: defaultdict[str, dict[tuple[Any, ...], Plan]] = defaultdict(dict)

# How often plans were forgotten. Whatever else holds plans compares this before it uses them.
withdrawals = [0]

_MAX_REMEMBERED = 2048


def remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    """Store in a cache that must not grow without bound."""
    if len(cache) >= _MAX_REMEMBERED:
        cache.clear()
    cache[key] = value


def forget_plans() -> None:
    withdrawals[0] += 1
    for op in tuple(OPS.values()):
        op.forget_plans()
