"""A kernel as machine code, and the launches that run it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakValueDictionary

from aclnn_array.backend import KernelRefusedError
from aclnn_array.backend.fusion import (
    Access,
    Builder,
    Kernel,
    Node,
    Parameter,
    Write,
    linear,
    live,
    split_at_quotients,
    variable,
)
from aclnn_array.backend.shapes import row_major
from aclnn_array_numpy._codegen.jit import Library
from aclnn_array_numpy._codegen.loops import ENTRY, PART, source_of
from aclnn_array_numpy._codegen.processor import Processor
from aclnn_array_numpy._codegen.runtime import MAX_ARGUMENTS, NUMBER, Launch
from aclnn_array_numpy._codegen.tiling import Tiling, in_squares, tiling_of

_libraries: WeakValueDictionary[tuple[Processor, str], Library] = WeakValueDictionary()


class Pass(NamedTuple):
    """The source of one launch."""

    source: str
    #: As `Launch.arguments`, with the slots of the kernel's parameters in place of arrays.
    arguments: Sequence[tuple[int, int]]
    tiling: Tiling


def _split(kernel: Kernel, parts: int) -> tuple[Kernel, Kernel]:
    """A kernel that stores the totals of each part, and one that joins them and does the rest.

    Each total gets one more parameter.
    """
    reductions = [node for node in kernel.nodes if node.opcode == "reduce"]
    totals, size = [x for node in reductions for x in node.results], math.prod(kernel.shape)
    kept = [variable(f"i{axis}", length) for axis, length in enumerate(kernel.shape)]

    def places(part: str) -> dict[Node, Access]:
        at = linear(0, [variable(part, parts), *kept], row_major((parts, *kernel.shape)))
        return {x: Access(slot, at) for slot, x in enumerate(totals, len(kernel.parameters))}

    def parameters(is_written: bool) -> tuple[Parameter, ...]:
        more = (Parameter(x.dtype, is_written=is_written, high=parts * size) for x in totals)
        return (*kernel.parameters, *more)

    writes = tuple(Write(access, x) for x, access in places(PART).items())
    first = Kernel(
        kernel.shape, kernel.reduced, parameters(True), live(kernel.nodes, totals), writes
    )
    builder, new, stored = Builder(), dict[Node, Node](), places("k0")
    for node in kernel.nodes:
        if node.opcode == "reduce":
            identities = [new[x] for x in node.operands[: len(node.results)]]
            terms = [builder.emit("load", x.dtype, (), stored[x]) for x in node.results]
            dtypes = [x.dtype for x in terms]
            joined = builder.several("reduce", dtypes, [*identities, *terms], node.attribute)
            new.update(zip(node.results, joined, strict=True))
        else:
            builder.copy([node], new)
    second = replace(kernel, reduced=(parts,), parameters=parameters(False))
    return first, second.with_stores(
        builder, [Write(w.access, new[w.value]) for w in kernel.writes], ()
    )


def passes_of(kernel: Kernel, processor: Processor) -> tuple[list[Pass], list[int]]:
    """For a lowered kernel. Also gives the bytes of scratch memory for each further parameter."""
    kernel = in_squares(split_at_quotients(kernel), processor)
    tiling = tiling_of(kernel, processor)
    tiled, scratch = [(kernel, tiling)], []
    if tiling.split:
        first, second = _split(kernel, tiling.count(tiling.split))
        tiled = [(first, tiling), (second, tiling_of(second, processor, may_split=False))]
        scratch = [x.high * x.dtype.itemsize for x in first.parameters[len(kernel.parameters) :]]
    passes = [Pass(*source_of(*pair, processor), pair[1]) for pair in tiled]
    if any(len(each.arguments) > MAX_ARGUMENTS for each in passes):
        raise KernelRefusedError(f"it has more than {MAX_ARGUMENTS} arguments")
    return passes, scratch


class Compiled:
    """A lowered kernel, loaded. Kernels that differ only in sizes and offsets share their code."""

    def __init__(self, kernel: Kernel, processor: Processor) -> None:
        passes, self.scratch = passes_of(kernel, processor)
        self.work = sum(each.tiling.work for each in passes)
        self.tiling = passes[0].tiling
        self._passes = []
        for source, arguments, tiling in passes:
            library = _libraries.get((processor, source)) or Library(source, processor, ENTRY)
            _libraries[processor, source] = library
            self._passes.append((library, tiling, arguments))

    def launches(self, addresses: Sequence[tuple[int, int]]) -> list[Launch]:
        """Takes an array's position and bytes to add, for each parameter and then `scratch`."""

        def resolved(slot: int, amount: int) -> tuple[int, int]:
            position, start = (NUMBER, 0) if slot == NUMBER else addresses[slot]
            return position, start + amount

        return [
            Launch(library.address(ENTRY), tiling.tasks, [resolved(*x) for x in given], tiling.work)
            for library, tiling, given in self._passes
        ]
