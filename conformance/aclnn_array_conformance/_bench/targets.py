"""The speed that a workload should reach, and the verdict on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

# Times within this factor count as level.
LEVEL = 1.03


class Timing(NamedTuple):
    """Median seconds."""

    ours: float
    peers: dict[str, float]
    #: The time of a copy of the first operand.
    copy: float
    #: The bytes that the work reads and writes, over those that the copy does.
    traffic: float

    def speedup(self, among: tuple[str, ...] = ()) -> float:
        """Over the fastest of some peers, or of all. NaN, which meets no target, if none ran."""
        times = [seconds for name, seconds in self.peers.items() if not among or name in among]
        return min(times, default=math.nan) / self.ours

    @property
    def bandwidth(self) -> float:
        """As a share of the copy's."""
        return self.traffic * self.copy / self.ours


class Target(NamedTuple):
    text: str
    is_met: Callable[[Timing], bool]
    #: The peers that the target applies to, if not all.
    among: tuple[str, ...] = ()
    #: It is judged against a device copy, which is then timed too.
    needs_copy: bool = False
    needs_peer: bool = True

    def verdict(self, timing: Timing) -> str:
        if self.is_met(timing):
            return "met"
        is_alone = self.needs_peer and math.isnan(timing.speedup(self.among))
        return "no peer" if is_alone else "missed"


def faster(factor: float, text: str, *among: str) -> Target:
    return Target(text, lambda timing: timing.speedup(among) >= factor, among)


TINY_INVERSES = Target(
    "5x peers, or 1.5 copies", lambda t: t.speedup() >= 5 or t.ours <= 1.5 * t.copy, needs_copy=True
)
STREAMING = Target(
    "90% of copy, level", lambda t: t.bandwidth >= 0.9 and t.speedup() * LEVEL >= 1, needs_copy=True
)
NEAR_A_COPY = Target(
    "85% of copy", lambda t: t.bandwidth >= 0.85, needs_copy=True, needs_peer=False
)
LEVEL_WITH_PEERS = faster(1 / LEVEL, "level with peers")
LEVEL_WITH_CUPY = faster(1 / LEVEL, "level with CuPy", "CuPy")
NEAR_THE_BACKEND = faster(1 / 1.1, "1.1x CuPy or NumPy", "CuPy", "NumPy")
