"""Compiles kernel sources as host C++, and runs them on emulated blocks of threads."""

import ctypes
import ctypes.util
import hashlib
import os
import re
import subprocess
import threading
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
_FLAGS = ["-std=c++17", "-shared", "-fPIC", "-w", "-pipe", "-ffp-contract=off"]
# runtime.cpp has the sanitiser's handlers. Linking no library halves the time of a build.
_KERNEL_FLAGS = [
    "-fsanitize=alignment,bounds,signed-integer-overflow,shift",
    *("-nostdlib", "-fno-exceptions", "-fno-gnu-unique"),
]
#: The entry of generated kernels. They may load more than they use, so their reads are watched.
GENERATED = "fused"
_WATCH_READS = [
    *("-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0"),
    *("--param=asan-stack=0", "--param=asan-globals=0", "--param=asan-instrument-writes=0"),
]
_ENTRY = re.compile(r"__launch_bounds__\([^)]*\)\s+(\w+)\(")
_one_grid_at_a_time = threading.Lock()


class CompileException(Exception):
    pass


class _Launch(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint) for name in ("blocks", "threads", "count", "guard_count")),
        ("guards", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("sizes", ctypes.POINTER(ctypes.c_uint)),
    ]


class CNumpyArray:
    def __init__(self, v):
        assert v.size == 1
        self.value = v


def _as_cupy_passes(argument):
    if isinstance(argument, CNumpyArray):
        return argument.value
    if isinstance(argument, np.ndarray):
        assert argument.size == 1, "only an array of size one is passed by value"
        return argument
    python_types = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
    assert type(argument) in python_types or isinstance(argument, np.generic)
    return np.array(argument, python_types.get(type(argument)))


class HostCompiler:
    """Keeps what it builds in `folder`, by the hash of the source."""

    def __init__(self, folder):
        self.folder = Path(folder)
        #: Every source that was asked for.
        self.sources = set()
        ctypes.CDLL(ctypes.util.find_library("m"), ctypes.RTLD_GLOBAL)
        ctypes.CDLL(self._build((HERE / "runtime.cpp").read_text(), ["-O2"]), ctypes.RTLD_GLOBAL)
        self._shim = (HERE / "shim.h").read_text()

    def _build(self, source, flags):
        name = hashlib.sha256(repr((source, _FLAGS, flags)).encode()).hexdigest()[:24]
        path, draft = self.folder / f"{name}.so", self.folder / f"{name}.{os.getpid()}"
        with _one_grid_at_a_time:
            if not path.exists():
                command = ["g++", *_FLAGS, *flags, "-x", "c++", "-", "-o", draft]
                built = subprocess.run(command, input=source, text=True, capture_output=True)
                if built.returncode:
                    raise CompileException(built.stderr)
                draft.replace(path)
        return str(path)

    def compile(self, source):
        """The stand-in for machine code: the path of a library."""
        self.sources.add(source)
        entries = "".join(
            f'extern "C" auto launch_{name}(const Launch& l) {{ return emulate({name}, l); }}'
            for name in _ENTRY.findall(source)
        )
        flags = _KERNEL_FLAGS + _WATCH_READS * (GENERATED in _ENTRY.findall(source))
        return self._build(self._shim + source + entries, flags).encode()


def run_kernel(library, entry, blocks, threads, arguments, guards=()):
    """None, or what a GPU would have faulted on. `guards` are ranges that it must not read."""
    ranges = np.array(guards, np.uint64)
    values = [_as_cupy_passes(argument) for argument in arguments]
    pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
    sizes = (ctypes.c_uint * len(values))(*(value.nbytes for value in values))
    function = getattr(library, f"launch_{entry}")
    function.restype = ctypes.c_char_p
    launch = _Launch(blocks, threads, len(values), len(ranges), ranges.ctypes.data, pointers, sizes)
    with _one_grid_at_a_time:
        fault = function(ctypes.byref(launch))
    return fault and fault.decode()
