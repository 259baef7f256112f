"""How a kernel's loops are ordered, and shared among lanes and tasks.

It depends only on the kernel and the processor, so results do not depend on the number of threads.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aclnn_array.backend.fusion import Index, Kernel, Node, unrolled, walk
from aclnn_array_numpy._blocks import LINE
from aclnn_array_numpy._codegen.addressing import usual_stride
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.transfers import MAX_INTERLEAVED

# Work is counted in vector instructions, of which a core does a few in a nanosecond.
TASK_WORK, SHARED_WORK = 1 << 15, 1 << 17
# A body of at most so many instructions takes so many vectors at once, to hide their latency.
_UNROLLING = ((24, 4), (400, 2))
_MAX_WIDTH, _MAX_INLINED, _MAX_UNROLLED, _MOST_ROWS = 64, 6000, 400, 16
# In bytes: a stride that the processor does not fetch ahead of, and a core's share of the cache.
_FAR, _CACHE = 512, 1 << 19
# A walk across memory takes this many rows at a time, whose lines stay in the cache meanwhile.
_ROWS = 64
# A walk down columns follows this many rows at a time, each of which the processor fetches ahead.
_STREAMS = 16
_ENOUGH_TASKS, _PARTIAL_TOTALS = 64, 1 << 22
_SLOW = {"divide": 8, "sqrt": 8, "unchecked_quotient": 32, "lookup": 16}


class Tiling(NamedTuple):
    #: The length of each variable's axis. The loops nest in this order.
    lengths: Mapping[str, int]
    #: How much of each axis one task takes. It takes the whole of a reduced one, but for `split`.
    tiles: Mapping[str, int]
    #: The variable that goes across the lanes of a vector.
    lane: str | None
    width: int
    #: The reduced variable whose tiles each give partial totals.
    split: str | None
    inlines: bool
    work: int

    def count(self, name: str) -> int:
        return -(-self.lengths[name] // self.tiles[name])

    @property
    def ahead(self) -> int:
        """How many bytes ahead to prefetch. A walk down columns follows many rows at once."""
        is_by_columns = self.lane is not None and self.lane != [*self.lengths][-1]
        return 1024 if is_by_columns else 4096

    @property
    def tasks(self) -> int:
        return math.prod(map(self.count, self.lengths))


def instructions(nodes: Iterable[Node]) -> int:
    """How many run, if no rare path is taken."""
    total = 0
    for node in nodes:
        if node.opcode == "call":
            total += instructions(node.attribute.nodes)
        elif node.block and node.opcode != "if_any":
            total += instructions(node.block.nodes) * (node.attribute or 4)
        elif node.opcode not in ("constant", "result"):
            total += _SLOW.get(node.opcode, 1)
    return total


def _inlined_size(nodes: Iterable[Node]) -> int:
    return sum(_inlined_size(x.attribute.nodes) if x.opcode == "call" else 1 for x in walk(nodes))


class _Costs:
    """Estimates of the work, for each choice of the lane."""

    def __init__(self, kernel: Kernel, processor: Processor) -> None:
        self.lengths = {f"i{axis}": n for axis, n in enumerate(kernel.shape)}
        self.lengths |= {f"k{axis}": n for axis, n in enumerate(kernel.reduced)}
        self.kept, self.terms = math.prod(kernel.shape), math.prod(kernel.reduced)
        phases = kernel.phases()
        self.combining = sum(instructions(x.attribute.nodes) for x in phases.reductions)
        self.inner = instructions(phases.inside) + self.combining
        self.outer = instructions([*phases.before, *phases.after])
        accesses = [(x.attribute, x.dtype) for x in kernel.loads]
        accesses += [(write.access, write.value.dtype) for write in kernel.writes]
        #: How many accesses differ only in their constants.
        self.rows = Counter((slot, Index(0, at.terms), x.itemsize) for (slot, at), x in accesses)
        hot = [
            x for x in phases.inside or kernel.nodes if x.opcode != "constant" and x.dtype.itemsize
        ]
        sizes = Counter(x.dtype.itemsize for x in hot if x.dtype.kind != "b")
        self.itemsize = max(sizes, key=sizes.__getitem__, default=1)
        self.vector = processor.vector_bytes // self.itemsize
        # LLVM takes booleans apart, lane by lane, if they outnumber a register's bytes.
        has_booleans = any(x.dtype.kind == "b" for x in walk(kernel.nodes))
        self.widest = processor.vector_bytes if has_booleans else _MAX_WIDTH

    def is_inner(self, at: Index) -> bool:
        return self.terms == 1 or any(name[0] == "k" for name in at.variables)

    def strides(self, name: str) -> list[int]:
        """In bytes, of the accesses in the innermost loop."""
        return [abs(usual_stride(at, name)) * n for _, at, n in self.rows if self.is_inner(at)]

    def leaps(self, name: str) -> bool:
        """Whether a walk along an axis skips through more memory than the cache holds."""
        stride = max(self.strides(name), default=0)
        return stride > _FAR and stride * self.lengths[name] > _CACHE

    def width(self, lane: str) -> int:
        return min(self.vector, 1 << (self.lengths[lane] - 1).bit_length())

    def _moving(self, at: Index, count: int, lane: str) -> float:
        stride, width = abs(usual_stride(at, lane)), self.width(lane)
        if at.step(lane) is None:
            period = min(x.divisor for x, _ in at.terms if x.dividend and lane in x.variables)
            return count * (8 + 8 * width * min(1, width / period))
        if stride <= MAX_INTERLEAVED:
            return count * max(stride, 1)
        return 2 * width * -(-count // 4)

    def work(self, lane: str) -> float:
        length, width = self.lengths[lane], self.width(lane)
        inner, outer = float(self.inner + 2), float(self.outer + 2)
        for (_, at, _), count in self.rows.items():
            if self.is_inner(at):
                inner += self._moving(at, count, lane)
            else:
                outer += self._moving(at, count, lane)
        vectors = -(-length // width) / length
        if lane[0] == "k":
            outer += (2 + self.combining) * 2 * width.bit_length()
            return self.kept * (outer + inner * self.terms * vectors)
        return self.kept * vectors * (outer + inner * self.terms)

    def best_lane(self) -> str:
        return min(reversed(self.lengths), key=self.work)


def _width(costs: _Costs, lane: str) -> int:
    width, body = costs.width(lane), costs.inner if costs.terms > 1 else costs.outer
    strides = [abs(usual_stride(at, lane)) for _, at, _ in costs.rows if costs.is_inner(at)]
    if (stride := max(strides, default=0)) > 1:  # Shuffles of several vectors compile badly.
        return min(width, 16) if stride > MAX_INTERLEAVED else width
    times = next((times for most, times in _UNROLLING if body <= most), 1)
    # Short rows would waste their last vector. A column's sum has no other way to hide latency.
    room = costs.lengths[lane] // (1 if lane[0] == "i" and costs.terms > 1 else 8)
    while times > 1 and width * times > min(room, costs.widest):
        times //= 2
    return width * times


def in_squares(kernel: Kernel, processor: Processor) -> Kernel:
    """A kernel that transposes, with a cache line's worth of rows in each lane.

    Each line is then used up at once. Lines that are a power of two apart soon evict each other.
    """
    if kernel.reduced or len(kernel.shape) < 2 or math.prod(kernel.shape) < TASK_WORK:
        return kernel
    costs = _Costs(kernel, processor)
    lane, factors = costs.best_lane(), dict.fromkeys(costs.lengths, 1)
    for _, at, itemsize in costs.rows:
        for name, length in costs.lengths.items():
            if abs(usual_stride(at, lane)) * itemsize >= LINE and at.step(name) in (1, -1):
                factor = (
                    math.gcd(length // 2, LINE // itemsize, _MOST_ROWS) if length % 2 == 0 else 1
                )
                if factor > 1 and factor * costs.outer <= _MAX_UNROLLED:
                    return unrolled(kernel, tuple((factors | {name: factor}).values()), ())
    return kernel


def tiling_of(kernel: Kernel, processor: Processor, *, may_split: bool = True) -> Tiling:
    costs = _Costs(kernel, processor)
    if not costs.lengths:
        return Tiling({}, {}, None, 1, None, False, costs.outer)
    lane = costs.best_lane()
    width, work = _width(costs, lane), int(costs.work(lane))
    order = sorted(costs.lengths, key=lambda n: (n[0], n == lane, -sum(costs.strides(n))))
    lengths = {name: costs.lengths[name] for name in order}
    kept, reduced = ([name for name in order if name[0] == kind] for kind in "ik")
    inlines = work >= TASK_WORK and _inlined_size(kernel.nodes) <= _MAX_INLINED
    tiles, split = dict(lengths), None
    if work < SHARED_WORK:
        return Tiling(lengths, tiles, lane, width, None, inlines, work)

    def whole_vectors(name: str, count: int) -> int:
        unit = width if name == lane else 1
        return min(lengths[name], -(-max(count, 1) // unit) * unit)

    if reduced and may_split:
        units = costs.kept // (width if lane in kept else 1)
        wanted = min(work // TASK_WORK, 16 * _ENOUGH_TASKS) if units < _ENOUGH_TASKS else 1
        if lane in kept and costs.leaps(reduced[-1]):
            # Broadcasts may make far more terms than there is memory for a share of.
            room = max(_PARTIAL_TOTALS, *((x.high - x.low) // _STREAMS for x in kernel.parameters))
            wanted = max(wanted, min(costs.terms // _STREAMS, room // costs.kept))
        if wanted > 1:
            split = next(
                (n for n in reduced if lengths[n] >= wanted), max(reduced, key=lengths.__getitem__)
            )
            tiles[split] = whole_vectors(split, -(-lengths[split] // wanted))
    if len(kept) > 1 and not reduced and costs.leaps(lane):
        tiles[lane] = whole_vectors(lane, _ROWS)
    share = TASK_WORK / work * costs.kept * (lengths[split] / tiles[split] if split else 1)
    for name in reversed(kept):
        tiles[name] = min(tiles[name], whole_vectors(name, int(share)))
        share /= tiles[name]
    if split and tiles[split] == lengths[split]:
        split = None
    return Tiling(lengths, tiles, lane, width, split, inlines, work)
