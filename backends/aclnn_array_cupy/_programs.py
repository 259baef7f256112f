"""Builds, compiles and launches our own kernels.

CuPy's kernel classes always compile with -ftz=true, which flushes subnormal float32 numbers to
zero. So programs go straight to its NVRTC compiler, and are cached on disk here.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aclnn_array import Device
from aclnn_array.backend import Call, Kernel, KernelRefusedError, Trust, record
from aclnn_array.backend import dtypes as dt
from aclnn_array.backend.cache import cached_binary
from aclnn_array.backend.checks import Verdict, ability_objection
from aclnn_array.backend.dtypes import DType
from aclnn_array.backend.runtime import profiles, untraced
from aclnn_array_cupy._card import Card
from aclnn_array_cupy._errors import is_out_of_memory, refuse_if_harmless

# Every rounding is the one that the source spells out: a fused multiply-add only where it says fma.
OPTIONS = ("--std=c++17", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "--fmad=false")
THREADS, WARP = 256, 32
_THREADS_PER_MULTIPROCESSOR = 2048
#: The bytes of the widest load. An address must be a multiple of it.
PACK_BYTES = 16
MAX_BLOCKS = 2**31 - 1
#: Below this many elements a launch takes longer than its work, whichever kernel does it.
LARGE = 1 << 15
_FOLDER = Path(__file__).with_name("kernels")

_C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "i64",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned",
    "uint64": "u64",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "Complex<float>",
    "complex128": "Complex<double>",
}


@cache  # NumPy takes microseconds to name a dtype.
def c_type(dtype: DType) -> str:
    return _C_TYPES[dtype.name]


def wrapping(dtype: DType) -> DType:
    """The unsigned type in which an integer's arithmetic wraps by definition."""
    return dt.uint64 if dtype.itemsize == 8 else dt.uint32


def accumulating(dtype: DType) -> DType:
    """The dtype in which terms of this one are added and multiplied."""
    return wrapping(dtype) if dtype.kind in "iu" else dt.widened(dtype)


def power_of_two_within(n: int) -> int:
    """The largest that is at most `n`, and at least 1."""
    return 1 << max(n, 1).bit_length() - 1


def ceil_div(count: int, each: int) -> int:
    return -(-count // each)


def resident_threads(card: Card) -> int:
    """How many threads keep the whole card busy."""
    return card.multiprocessors * _THREADS_PER_MULTIPROCESSOR


def struct(fields: Sequence[int]) -> Any:
    """64-bit integers as one kernel parameter. CuPy passes a NumPy array of size 1 by value."""
    return np.array(fields, np.int64).view(f"V{8 * len(fields)}")


@cache
def _text(name: str) -> str:
    return (_FOLDER / f"{name}.cu").read_text(encoding="utf-8")


def digest_of_sources() -> str:
    sources = "".join(_text(path.stem) for path in sorted(_FOLDER.glob("*.cu")))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


class Program(NamedTuple):
    """Files of the kernels folder, and the macros that make one instantiation of them."""

    files: tuple[str, ...]
    macros: tuple[tuple[str, str], ...]
    #: Source that follows the files.
    generated: str = ""

    @classmethod
    def of(cls, *files: str, **macros: object) -> Program:
        """A dtype stands for its C++ type."""
        spelt = (c_type(v) if isinstance(v, np.dtype) else str(v) for v in macros.values())
        return cls(files, tuple(zip(macros, spelt, strict=True)))

    def source(self) -> str:
        # A macro with parameters has them at the start of its value.
        macros = "".join(
            f"#define {name}{'' if value.startswith('(DO)') else ' '}{value}\n"
            for name, value in self.macros
        )
        return "".join([_text("numbers"), macros, *map(_text, self.files), self.generated])


def compile_source(cupy: Any, source: str) -> bytes:
    """Machine code for the current card."""
    binary: bytes = cupy.cuda.compiler.compile_using_nvrtc(source, OPTIONS, cache_in_memory=True)[0]
    return binary


def _binary(card: Card, source: str) -> bytes:
    if card.fingerprint is None:
        return compile_source(card.cupy, source)
    toolchain = f"{card.fingerprint} {OPTIONS}"
    return cached_binary(toolchain, source, partial(compile_source, card.cupy, source))


def loaded(card: Card, program: Program, entry: str, modules: dict[Program, Any]) -> Any:
    """CuPy's function for an entry of a program, which is compiled unless `modules` has it."""
    cuda = card.cupy.cuda

    def load() -> Any:
        if program not in modules:
            module = cuda.Module()
            module.load(_binary(card, program.source()))
            modules.setdefault(program, module)
        return modules[program].get_function(entry)

    try:
        return card.memory.with_room(load)
    except (cuda.compiler.CompileException, cuda.driver.CUDADriverError) as error:
        if is_out_of_memory(error):  # A refusal would drop the kernel for the whole process.
            raise
        raise KernelRefusedError(f"it cannot be compiled and loaded: {error}") from error


def launcher(
    card: Card,
    name: str,
    program: Program,
    entry: str,
    blocks: int,
    *last: Any,
    threads: int = THREADS,
) -> Callable[..., None]:
    """Launches a kernel on an entered card, with its own arguments and then the `last` ones.

    CuPy passes an int as 64 bits, so an address or an i64, and a float as a double. The first
    launch compiles, because only a running plan may raise `KernelRefusedError`.
    """
    cuda, grid, block, stream = card.cupy.cuda, (blocks,), (threads,), card.stream
    last = tuple(map(card.constant, last))
    function = None

    def launch(*first: Any) -> None:
        nonlocal function
        if function is None:
            if blocks > MAX_BLOCKS:
                raise KernelRefusedError(f"{blocks:,} blocks are more than a launch can have")
            function = loaded(card, program, entry, card.modules)
        try:
            function(grid, block, first + last, 0, stream)
        except cuda.driver.CUDADriverError as error:
            refuse_if_harmless(error)
            raise
        card.queued = True
        if profiles:
            record("launches", name)

    return launch


def passes_check(device: Device, ability: str, is_right: Callable[[], bool]) -> bool:
    """The first-use check of a kernel for large arrays, which no record's cases would reach."""

    @untraced()
    def trial() -> Verdict:
        try:
            return Verdict(None if is_right() else "it gave wrong values")
        except KernelRefusedError as refusal:
            return Verdict(str(refusal), refusal.lasting)

    return ability_objection(device, ability, trial) is None


class OwnKernel(Kernel):
    """A kernel of ours, or our own use of a library, which is checked on the card before use."""

    def trust(self, call: Call) -> Trust:
        return Trust.CHECKED
