"""Vectorises a thread's loads and stores: neighbouring elements become one wide access, a pack."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from aclnn_array.backend.fusion import Access, Index, Kernel
from aclnn_array_cupy._programs import PACK_BYTES


class Pack(NamedTuple):
    """`width` elements, aligned to that width. Those that are not `members` are loaded unused."""

    first: Access
    width: int
    #: By their place in the pack.
    members: dict[int, Access]

    def nbytes(self, kernel: Kernel) -> int:
        return self.width * kernel.parameters[self.first.slot].dtype.itemsize


def _split(pack: Pack, gaps: bool) -> list[Pack]:
    """Halves a pack until it is full or, with `gaps`, until both halves have members."""
    half, (slot, at) = pack.width // 2, pack.first
    lower = {place: x for place, x in pack.members.items() if place < half}
    upper = {place - half: x for place, x in pack.members.items() if place >= half}
    if len(pack.members) == pack.width or (gaps and lower and upper):
        return [pack]
    halves = Pack(pack.first, half, lower), Pack(Access(slot, at.plus(half)), half, upper)
    return [part for whole in halves if whole.members for part in _split(whole, gaps)]


def packs_of(kernel: Kernel, accesses: Iterable[Access], *, gaps: bool) -> list[Pack]:
    """With `gaps`, a pack may cover unused elements, which is safe only for loads."""
    windows: defaultdict[tuple[Access, int], dict[int, Access]] = defaultdict(dict)
    for access in accesses:
        slot, (constant, terms) = access
        parameter = kernel.parameters[slot]
        widest = PACK_BYTES // parameter.dtype.itemsize if parameter.aligned else 1
        width = math.gcd(widest, *(factor for _, factor in terms))
        place = constant % width
        windows[Access(slot, Index(constant - place, terms)), width][place] = access
    return [
        pack for window, members in windows.items() for pack in _split(Pack(*window, members), gaps)
    ]
