"""From a kernel of the IR to its launches: source, and the numbers that it takes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.fusion import Builder, Kernel, Node
from aclnn_array.backend.shapes import Shape
from aclnn_array_ascend._codegen.arrangement import Arrangement
from aclnn_array_ascend._codegen.assembly import Assembly
from aclnn_array_ascend._codegen.rules import RULES
from aclnn_array_ascend._codegen.source import Source, source_of
from aclnn_array_ascend._codegen.tiles import BLOCK, ceil_div
from aclnn_array_ascend._codegen.tiling import FOLDED_LANES, Tiler, Tiling, candidates
from aclnn_array_ascend._codegen.windows import Window
from aclnn_array_ascend._codegen.work import Work, scratch_words, split, work_of

# The most that a launch takes (K12).
_MAX_ARGUMENTS = 128


class Generated(NamedTuple):
    """One launch. It takes any guard, the lowest byte of each window, and then `numbers`."""

    source: Source
    arrangement: Tiler
    #: The loaded ones, and then the last `stored`.
    windows: Sequence[Window]
    stored: int
    steps: Sequence[Shape]
    starts: Sequence[int]
    sizes: Shape
    tiling: Tiling

    @property
    def numbers(self) -> dict[str, int]:
        tiling = self.tiling
        return {
            **{f"size{axis}": size for axis, size in enumerate(self.sizes)},
            **{f"tile{axis}": length for axis, length in enumerate(tiling.tile)},
            "pitch": tiling.pitch,
            "depth": tiling.depth,
            "lanes": tiling.lanes,
            **{
                f"step{number}_{axis}": step
                for number, steps in enumerate(self.steps)
                for axis, step in enumerate(steps)
                if step
            },
            **{f"start{number}": start for number, start in enumerate(self.starts)},
        }

    @property
    def tasks(self) -> int:
        kept = self.arrangement.work.kept
        return math.prod(map(ceil_div, self.sizes[:kept], self.tiling.tile))


class Launches(NamedTuple):
    """A kernel's one or two launches."""

    generated: Sequence[Generated]
    #: The dtype of the array in each slot.
    dtypes: Sequence[DType]
    #: The int32 elements of a further array that they need, whose slot is the next. Mostly 0.
    scratch: int


def _with_short_indices(kernel: Kernel) -> Kernel:
    """Lanes count in 32 bits."""
    wide = {x for x in kernel.nodes if x.opcode == "index" and x.dtype != dt.int32}
    if not wide:
        return kernel
    builder, new = Builder(), dict[Node, Node]()
    for node in (x for x in kernel.nodes if x in wide):
        if node.attribute.magnitude >= 2**31:
            raise KernelRefusedError("it counts beyond 32 bits")
        new[node] = builder.emit("index", dt.int32, (), node.attribute).convert(node.dtype)
    builder.copy((x for x in kernel.nodes if x not in wide), new)
    writes = [write._replace(value=new[write.value]) for write in kernel.writes]
    return replace(kernel, flags=()).with_stores(builder, writes, ())


@lru_cache(256)
def _source(name: str, arrangement: Arrangement, numbers: tuple[str, ...]) -> Source:
    """A new size mostly finds its source here."""
    work = arrangement.work
    guarded = work.guard is not None
    pointers = ["guard"] * guarded + [f"p{number}" for number in range(len(arrangement.windows))]
    parameters = dict.fromkeys(pointers, "__gm__ uint8_t*") | dict.fromkeys(numbers, "int64_t")
    if len(parameters) > _MAX_ARGUMENTS:
        raise KernelRefusedError(f"it needs more than {_MAX_ARGUMENTS} arguments")
    unit = FOLDED_LANES if work.totals else BLOCK
    return source_of(Assembly(arrangement).code, name, parameters, unit, guarded=guarded)


def _generated(name: str, arrangement: Tiler, cores: int, *, splits: bool) -> Generated:
    work = arrangement.work
    draft = Generated(
        Source(name, "", 0),
        arrangement,
        arrangement.windows,
        len(arrangement.stagings[-1]),
        arrangement.steps,
        [work.positions[x].start for x in arrangement.positions],
        work.sizes,
        Tiling(work.sizes, 0, 0, 0, 0, 0),
    )
    source = _source(name, arrangement, tuple(draft.numbers))
    if (tiling := arrangement.tiling(source.capacity, cores, splits=splits)) is None:
        raise KernelRefusedError("its values do not fit a vector core's buffer")
    sizes = work.with_parts(tiling.parts).sizes if splits else work.sizes
    return draft._replace(source=source, sizes=sizes, tiling=tiling)


def _launches(
    name: str, work: Work, cores: int, scratch: int | None
) -> tuple[list[Generated], int]:
    """With a slot for `scratch`, a reduction may be split."""
    refusal = KernelRefusedError("its arrays do not fit one tile")
    for tiler, splits in candidates(work, cores, may_split=scratch is not None):
        try:
            if scratch is None or not splits:
                return [_generated(name, tiler, cores, splits=False)], 0
            first = _generated(
                name, Tiler(split(work, scratch)[0], tiler.plane), cores, splits=True
            )
            shared = work.with_parts(first.tiling.parts)
            second, _ = _launches(name, split(shared, scratch)[1], cores, None)
            return [first, *second], scratch_words(shared)
        except KernelRefusedError as error:
            refusal = error
    raise refusal


@lru_cache(64)
def launches_of(name: str, kernel: Kernel, cores: int, guard: int | None = None) -> Launches:
    """Nothing is compiled. Raises `KernelRefusedError` for what the vector core cannot run."""
    if kernel.flags or any(write.condition is not None for write in kernel.writes):
        raise KernelRefusedError("a vector core stores whole tiles")
    work = work_of(_with_short_indices(kernel).lowered(RULES))._replace(guard=guard)
    generated, scratch = _launches(name, work, cores, len(kernel.parameters))
    return Launches(generated, [x.dtype for x in kernel.parameters], scratch)
