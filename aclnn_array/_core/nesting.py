"""Values nested in tuples, lists and dictionaries."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

from aclnn_array._core.tracing import fixed

_DICTIONARIES = (dict, OrderedDict)


def members(value: Any) -> Iterable[Any] | None:
    """What a container holds, or None for anything that `rebuilder` could not make again."""
    kind = type(value)
    if kind in _DICTIONARIES:
        return value.values()  # type: ignore[no-any-return]
    is_sequence = kind in (tuple, list) or (issubclass(kind, tuple) and hasattr(kind, "_make"))
    return value if is_sequence else None


def rebuilder(container: Any) -> Callable[[Iterable[Any]], Any]:
    """What makes a container like this one from other members. It holds none of the old ones."""
    kind = type(container)
    if kind in _DICTIONARIES:
        keys = tuple(map(fixed, container))
        return lambda parts: kind(zip(keys, parts, strict=True))
    return getattr(kind, "_make", kind)


def mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """New containers like those of `value`, with `convert` applied to all else."""
    parts = members(value)
    if parts is None:
        return convert(value)
    return rebuilder(value)([mapped(part, convert) for part in parts])
