"""How much of a card's memory its worker may fill with chunks."""

from __future__ import annotations

from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeAlias

from dask.utils import parse_bytes

from aclnn_array._core.device import Device

Limit: TypeAlias = int | float | str | None
#: The rest is left for the temporaries of running tasks.
DEFAULT_LIMIT = 0.7


def parse_limit(limit: Limit) -> int | float | None:
    """Bytes as an int, a fraction of the card as a float, or None for no limit."""
    if limit is None or limit == "auto":
        return DEFAULT_LIMIT if limit else None
    number: Any = limit
    if isinstance(limit, str) and any(map(str.isdigit, limit)):
        with suppress(ValueError):
            number = parse_bytes(limit)
            number = int(limit) if limit.isdecimal() else float(limit)
    if isinstance(number, bool) or not isinstance(number, Real) or not 0 <= float(number) < 2**63:
        raise ValueError(
            "a device memory limit is bytes, text such as '2GB', or a fraction of the card such as "
            f"0.5, not {limit!r}"
        )
    if isinstance(number, Integral) or float(number) > 1:
        return int(number) or None  # type: ignore[call-overload]
    return float(number) or None


def limit_in_bytes(limit: int | float | None, device: Device) -> int | None:
    """None also for a fraction of a card that does not tell its size. That spills when full."""
    if not isinstance(limit, float):
        return limit
    capacity = device._backend._capacity()
    return int(limit * capacity) if capacity else None
