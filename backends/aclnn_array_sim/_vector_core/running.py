"""Loads built kernels into this process, and runs them on the model."""

from __future__ import annotations

import itertools
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import cffi

from aclnn_array_sim._dtypes import Values
from aclnn_array_sim._status import VECTOR_CORE_EXCEPTION, KernelViolation
from aclnn_array_sim._vector_core import building

# As in core.h.
_WINDOW_BITS = 48
_DECLARATIONS = """
    typedef struct { uint8_t *host; int64_t size, spare, writable; } Region;
    typedef struct {
        int64_t instructions, vector_bytes, loaded, stored, rule;
        char message[400];
    } Report;
    int vector_core_run(void*, const uint64_t*, uint32_t, const Region*, int64_t, Report*);
    void *dlsym(void*, const char*), *dlopen(const char*, int);
    int dlclose(void*);
    char *dlerror(void);
"""
_MAX_PARAMETERS = 1024
# The loader takes a path that it has seen before for the same library.
_library_numbers = itertools.count()


class KernelCounts(NamedTuple):
    """One run of a kernel, summed over its cores."""

    name: str
    blocks: int
    #: Vector instructions, and the bytes that they wrote.
    instructions: int
    vector_bytes: int
    #: Bytes of global memory.
    loaded: int
    stored: int


class Region(NamedTuple):
    """The array that a pointer argument points into."""

    data: Values
    #: Of the pointer, in bytes.
    offset: int
    #: The bytes after the array that a load may cover (R16).
    spare: int


@cache
def _loader() -> tuple[Any, Any]:
    ffi = cffi.FFI()
    ffi.cdef(_DECLARATIONS)
    return ffi, ffi.dlopen(None)


def _open(library: bytes, flags: int) -> Any:
    ffi, libc = _loader()
    dlopen, dlerror = libc.dlopen, libc.dlerror
    with tempfile.NamedTemporaryFile(suffix=f"-{next(_library_numbers)}.so") as file:
        file.write(library)
        file.flush()
        if handle := dlopen(os.fsencode(file.name), os.RTLD_NOW | flags):
            return handle
    raise OSError(os.fsdecode(ffi.string(dlerror())))


@cache
def _model() -> Any:
    return _loader()[0].dlopen(_open(building.model(), os.RTLD_GLOBAL))


class Entry:
    """One kernel. Its library stays loaded for as long as it lives."""

    def __init__(self, library: Any, name: str) -> None:
        ffi, libc = _loader()
        self.name, self._library = name, library
        self._enter = libc.dlsym(library, f"{building.ENTRY_PREFIX}{name}".encode())
        letters = ffi.new("char[]", _MAX_PARAMETERS)
        ffi.cast("void(*)(void*, char*)", self._enter)(ffi.NULL, letters)
        #: A letter for each: a pointer that is Written or only Read, an Integer of 8 bytes, or "?".
        self.parameters: str = ffi.string(letters).decode()

    def run(self, blocks: int, words: Sequence[int], arrays: Mapping[int, Region]) -> KernelCounts:
        """`arrays` has the pointers that are not null, by their place among the `words`."""
        ffi = _loader()[0]
        given, report = ffi.new("uint64_t[]", words), ffi.new("Report*")
        regions = ffi.new("Region[]", len(words))
        for place, (data, offset, spare) in arrays.items():
            host = ffi.cast("uint8_t*", data.ctypes.data)
            regions[place] = (host, len(data), spare, self.parameters[place] == "W")
            given[place] = ((2 * place + 3) << (_WINDOW_BITS - 1)) + offset
        if _model().vector_core_run(self._enter, given, blocks, regions, len(words), report):
            raise MemoryError
        if report.rule:
            message = ffi.string(report.message).decode()
            raise KernelViolation(report.rule, message, VECTOR_CORE_EXCEPTION)
        counts = report.instructions, report.vector_bytes, report.loaded, report.stored
        return KernelCounts(self.name, blocks, *counts)


def entries(binary: bytes) -> dict[str, Entry]:
    """The kernels in what `building.kernels` gave. Raises OSError for anything else."""
    if not binary.startswith(building.MAGIC):
        raise OSError("this is not a kernel's binary")
    names, _, code = binary.removeprefix(building.MAGIC).partition(b"\n")
    ffi, libc = _loader()
    _model()
    library = ffi.gc(_open(code, os.RTLD_LOCAL), libc.dlclose)
    return {name: Entry(library, name) for name in json.loads(names)}
