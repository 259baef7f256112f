"""Builds the model and each kernel with the host's C++ compiler."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

from aclnn_array.backend.cache import cached_binary

_FOLDER = Path(__file__).parent
_COMMON = ("-x", "c++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-fno-exceptions")
_ARITHMETIC = ("-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno")
_MODEL = ("-O2", "-ftree-vectorize")
# The model does all the work, so only the time to compile counts. The vendor's compiler is Clang,
# which refuses a narrowing in braces.
_KERNEL = ("-O0", "-nostdlib", "-fno-asynchronous-unwind-tables", "-Werror=narrowing")
_ENTRY = re.compile(r'extern\s+"C"\s+__global__\s+(__vector__|__aicore__)\s+void\s+(\w+)\s*\(')
_TASK_TYPE = re.compile(r"[^{]*\{\s*KERNEL_TASK_TYPE_DEFAULT\(KERNEL_TYPE_AIV_ONLY\)")
MAGIC = b"simulated vector core kernels, format 1\n"
ENTRY_PREFIX = "enter_"


class CompileError(Exception):
    """Its message is the compiler's log."""


def compiler() -> str | None:
    return next(filter(None, map(shutil.which, ("c++", "g++", "clang++"))), None)


@cache
def digest() -> str:
    """Changes with the model, and with the way in which it is built."""
    files = sorted(path for path in _FOLDER.iterdir() if path.is_file())
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def _compile(source: str, options: tuple[str, ...]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "library.so")
        command = [str(compiler()), *_COMMON, *_ARITHMETIC, *options, f"-I{_FOLDER}", "-"]
        done = subprocess.run([*command, "-o", library], input=source.encode(), capture_output=True)
        if done.returncode:
            raise CompileError(done.stderr.decode(errors="replace"))
        return library.read_bytes()


def _built(source: str, options: tuple[str, ...]) -> bytes:
    toolchain = f"simulator {digest()} {platform.machine()} {platform.libc_ver()} {compiler()}"
    root = os.environ.get("ACLNN_ARRAY_SIM_BUILDS")
    build = partial(_compile, source, options)
    return cached_binary(toolchain, source, build, Path(root) if root else None)


def model() -> bytes:
    parts = sorted(_FOLDER.glob("*.cpp"))
    return _built("".join(f'#include "{part.name}"\n' for part in parts), _MODEL)


def kernels(source: str) -> bytes:
    """A binary: a line that lists the entries, then a shared library that calls the model."""
    entries = []
    for entry in _ENTRY.finditer(source):
        if entry[1] == "__aicore__" and not _TASK_TYPE.match(source, entry.end()):
            raise CompileError(f"error: {entry[2]} does not say that it is for vector cores (K15)")
        entries.append(entry[2])
    if not entries:
        raise CompileError('error: there is no extern "C" __global__ function (K15)')
    callers = (
        f'\nextern "C" void {ENTRY_PREFIX}{name}(const uint64_t* words, char* parameters)'
        f" {{ vector_core::enter({name}, words, parameters); }}\n"
        for name in entries
    )
    library = _built(source + "".join(callers), _KERNEL)
    return MAGIC + json.dumps(entries).encode() + b"\n" + library
