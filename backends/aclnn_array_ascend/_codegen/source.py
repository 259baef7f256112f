"""Prints a kernel as Ascend C, in the style of static tensors (K15, K16)."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from aclnn_array.backend import KernelRefusedError
from aclnn_array_ascend._codegen.allocation import allocate, remove_dead_code
from aclnn_array_ascend._codegen.lanes import Lanes
from aclnn_array_ascend._codegen.synchronisation import (
    guard_code,
    synchronised_kernel,
    synchronised_routine,
)
from aclnn_array_ascend._codegen.tiles import (
    BLOCK,
    Area,
    Block,
    Instruction,
    Node,
    Pipe,
    Routine,
    Tile,
    instructions_in,
)
from aclnn_array_ascend._codegen.tiling import MAX_LANES

# The buffer below the part that CANN reserves (K19).
_BUFFER_BYTES = 188_416
_MAX_GATHERED = 255 * 64
# Each call of Ascend C expands to some 16 scalar instructions, so this many fill the instruction
# cache (K22). A longer kernel calls one function for each form of instruction that recurs, which
# also spares the compiler most of its time.
_MAX_EXPANDED, _RECURRING = 512, 4
_VARIABLE = re.compile(r"(?<![\w.])[a-z]\w*\b(?!\()")
_KINDS = {
    "i8": "int8_t",
    "u8": "uint8_t",
    "i16": "int16_t",
    "u16": "uint16_t",
    "i32": "int32_t",
    "u32": "uint32_t",
    "f16": "half",
    "bf16": "bfloat16_t",
    "f32": "float",
}
_TENSOR = """\
__aicore__ inline LocalTensor<{1}> {0}(uint32_t at, uint32_t count = 0) {{
  return LocalTensor<{1}>(TPosition::VECCALC, at, count ? count : ({2} - at) / sizeof({1}));
}}"""
_HELPERS = {
    "least": "__aicore__ inline int32_t least(int64_t a, int64_t b) { return a < b ? a : b; }",
    "copy<": """\
// `count` lines of `bytes`, which lie `step` apart in memory and `pitch` apart in the buffer.
// All that is done `times` times. One instruction takes only lines that go forwards.
template <bool IS_LOAD>
__aicore__ inline void copy(uint32_t at, __gm__ uint8_t *memory, int64_t bytes, int64_t count,
    int64_t step, int64_t pitch, int64_t times, int64_t outer_step, int64_t outer_pitch) {
  const bool together = count > 1 && step >= bytes && step - bytes <= 2147483647;
  const uint32_t gap = together ? step - bytes : 0, blocks = together ? (pitch - bytes) / 32 : 0;
  for (int64_t time = 0; time < times; ++time) {
    for (int64_t line = 0; line < count; line += together ? 4095 : 1) {
      const uint16_t lines = together ? least(count - line, 4095) : 1;
      const LocalTensor<uint8_t> local = u8(at + time * outer_pitch + line * pitch);
      GlobalTensor<uint8_t> global;
      global.SetGlobalBuffer(memory + time * outer_step + line * step);
      if constexpr (IS_LOAD) {
        DataCopyPad(local, global, DataCopyExtParams{lines, uint32_t(bytes), gap, blocks, 0},
            DataCopyPadExtParams<uint8_t>{false, 0, 0, 0});
      } else {
        DataCopyPad(global, local, DataCopyExtParams{lines, uint32_t(bytes), blocks, gap, 0});
      }
    }
  }
}""",
    "alternate(": """\
__aicore__ inline void alternate(uint32_t to, uint32_t from, uint8_t pattern, int32_t count) {
  uint64_t kept = 0;
  GatherMask(u32(to), u32(from), pattern, false, 0, {1, uint16_t(count / 64), 8, 0}, kept);
}""",
    "any_set(": """\
__aicore__ inline bool any_set(uint32_t at) {
  int32_t bits = 0;
  for (int32_t lane = 0; lane < 8; ++lane) bits |= i32(at).GetValue(lane);
  return bits != 0;
}""",
}


class Source(NamedTuple):
    entry: str
    text: str
    #: The most lanes that a tile may have.
    capacity: int


def _outlined(instructions: Iterable[Instruction]) -> list[str]:
    """The forms of instruction that get a function. They use no variable but `n`."""
    uses = Counter(x.text for x in instructions if x.pipe is Pipe.VECTOR and not x.callee)
    if uses.total() <= _MAX_EXPANDED:
        return []
    return [x for x, n in uses.items() if n >= _RECURRING and set(_VARIABLE.findall(x)) == {"n"}]


def _function(name: str, addresses: Iterable[str]) -> str:
    parameters = "".join(f", uint32_t {address}" for address in addresses)
    return f"__aicore__ static __attribute__((noinline)) void {name}(int32_t n{parameters})"


class _Printer:
    def __init__(self, capacity: int, outlined: Iterable[str]) -> None:
        self._capacity = capacity
        self._names = {x: f"{x.partition('(')[0]}_{number}" for number, x in enumerate(outlined)}

    def outlined(self) -> Iterator[str]:
        for text, name in self._names.items():
            addresses = [f"a{number}" for number in range(text.count("{}"))]
            yield f"{_function(name, addresses)} {{ {text.format(*addresses)} }}"

    def _address(self, tile: Tile) -> str:
        base, shifts = tile.root.within, [tile.shift]
        while isinstance(tile.within, Tile) and not shifts[-1]:
            shifts.append((tile := tile.within).shift)
        return f"{base.value if isinstance(base, Area) else base}" + "".join(
            f" + {shift}" for shift in shifts if shift
        )

    def lines(self, nodes: Iterable[Node], indent: str = "  ") -> Iterator[str]:
        for node in nodes:
            if isinstance(node, Instruction):
                addresses = (
                    self._address(x) + f" + {x.start * self._capacity}" * bool(x.start)
                    for x in node.tiles
                )
                if name := self._names.get(node.text):
                    yield f"{indent}{name}(n, {', '.join(addresses)});"
                else:
                    yield indent + node.text.format(*addresses)
            elif node.body:
                assert isinstance(node, Block)
                yield f"{indent}{node.header} {{"
                yield from self.lines(node.body, indent + "  ")
                yield f"{indent}}}"

    def routine(self, routine: Routine) -> Iterator[str]:
        yield f"{_function(routine.name, ['frame', *routine.parameters])} {{"
        yield from self.lines(synchronised_routine(routine.body))
        yield "}"


def _called(nodes: list[Node], found: dict[Routine, None]) -> dict[Routine, None]:
    """Callees come before their callers."""
    for callee in (x.callee for x in instructions_in(nodes)):
        if callee and callee not in found:
            _called(callee.body, found)[callee] = None
    return found


def source_of(
    code: Lanes, entry: str, parameters: Mapping[str, str], lane_unit: int, *, guarded: bool
) -> Source:
    """Its tiles get as many lanes as the buffer has room for, in multiples of `lane_unit`.

    `parameters` has the C++ type for each name. A `guarded` kernel does nothing unless the boolean
    at its parameter `guard` is true.
    """
    remove_dead_code(code.work, needed := set[Tile]())
    remove_dead_code(code.setup, needed)
    constants, loaded, stored = (code.widths[x] for x in (Area.CONSTANTS, Area.LOADED, Area.STORED))
    width = constants + 2 * (loaded + stored) + allocate(code.setup + code.work)
    capacity = min(MAX_LANES, _BUFFER_BYTES // width, _MAX_GATHERED // code.widest_gather)
    capacity -= capacity % max(lane_unit, 2 * BLOCK if capacity >= 2 * BLOCK else BLOCK)
    if not capacity:
        raise KernelRefusedError("its values do not fit a vector core's buffer")
    places = {
        "CAPACITY": 1,
        "constants": 0,
        "LOADED": constants,
        "LOADED_BYTES": loaded,
        "STORED": constants + 2 * loaded,
        "STORED_BYTES": stored,
        "FRAME": constants + 2 * (loaded + stored),
    }
    body = synchronised_kernel(code.setup, code.work)
    routines = _called(body, {})
    every = instructions_in([*body, *(node for routine in routines for node in routine.body)])
    printer = _Printer(capacity, _outlined(every))
    lines = [*printer.outlined(), *(line for x in routines for line in printer.routine(x))]
    declared = ", ".join(f"{kind} {name}" for name, kind in parameters.items())
    lines += [f"__aicore__ static inline void run({declared}) {{"]
    lines += ["  InitSocState();", "  const uint32_t frame = FRAME;", "  const int32_t n = lanes;"]
    lines += printer.lines(guard_code() if guarded else [])
    text = "\n".join([*lines, *printer.lines(body), "}"])
    text = "\n".join(
        [*(x for name, x in _HELPERS.items() if name in text or name == "least"), text]
    )
    prelude = [
        '#include "kernel_operator.h"',
        # In a namespace, our short names hide any that the compiler's own headers have taken.
        "namespace aclnn_array {",
        "using namespace AscendC;",
        *(f"constexpr uint32_t {name} = {size * capacity};" for name, size in places.items()),
        *(_TENSOR.format(*kind, _BUFFER_BYTES) for kind in _KINDS.items() if f"{kind[0]}(" in text),
    ]
    ending = [
        "}  // namespace aclnn_array",
        f'extern "C" __global__ __vector__ void {entry}({declared}) {{',
        f"  aclnn_array::run({', '.join(parameters)});",
        "}\n",
    ]
    return Source(entry, "\n".join([*prelude, text, *ending]), capacity)
