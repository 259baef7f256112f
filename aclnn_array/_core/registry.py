"""Every operation by name, and the bound on the caches of their plans."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aclnn_array._core.op import Op

#: For names that arrive as text, from a child process or a user. Code imports the `Op` itself.
OPS: dict[str, Op] = {}

# How often plans were forgotten. Whatever else holds plans compares this before it uses them.
withdrawals = [0]

_MAX_REMEMBERED, MAX_CACHE_BYTES = 2048, 8 << 20
# Upper bounds on a cached plan's memory: a fixed part, a descriptor for each of the first 32
# operands, which is all that one launch takes, and a reference for every operand.
_ENTRY_BYTES, _DESCRIBED_BYTES, _LISTED_BYTES, _MAX_DESCRIBED = 4096, 1024, 256, 32
# The estimated size of each cache, by its `id`.
_cache_bytes: dict[int, int] = {}


@lru_cache(maxsize=256)
def _entry_bytes(operands: int) -> int:
    described = min(operands, _MAX_DESCRIBED)
    return _ENTRY_BYTES + _DESCRIBED_BYTES * described + _LISTED_BYTES * operands


def remember(cache: dict[Any, Any], key: tuple[Any, ...], value: Any) -> None:
    """Store in a cache, which is emptied when it would pass `MAX_CACHE_BYTES`."""
    operands = len(key)  # A key has an item for each operand, or a tuple that does.
    for item in key:
        if type(item) is tuple and len(item) > operands:
            operands = len(item)
    size = _entry_bytes(operands)
    name = id(cache)
    held = _cache_bytes.get(name, 0) + size if cache else size
    if held > MAX_CACHE_BYTES or len(cache) >= _MAX_REMEMBERED:
        cache.clear()
        held = size
    _cache_bytes[name] = held
    cache[key] = value


def forget_plans() -> None:
    withdrawals[0] += 1
    for op in tuple(OPS.values()):
        op.forget_plans()
