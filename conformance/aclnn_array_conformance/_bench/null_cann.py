"""Builds a do-nothing CANN from the backend's declarations: every call succeeds at once.

Over it, the time of a call is the host's own. It computes nothing, and is no model of an NPU.
"""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from pathlib import Path

from aclnn_array_ascend import _abi
from aclnn_array_ascend._kernel import Aclnn
from aclnn_array_ascend._routes import TABLE

_LIBRARIES = ("libascendcl.so", "libnnopbase.so", "libopapi.so")
_PRELUDE = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
static int64_t thing[64];
#define HANDLE(name) int name(void **handle) { *handle = thing; return 0; }
#define MEMORY(name) int name(void **p, size_t n) { return posix_memalign(p, 64, n + 64); }
#define CONSTRUCTOR(name) void *name(void) { return thing; }
"""
# What has to answer through a pointer. Everything else only returns 0.
_BODIES = {
    "aclrtGetSocName": 'const char *aclrtGetSocName(void) { return "Ascend910B3"; }',
    "aclrtGetDeviceCount": "int aclrtGetDeviceCount(uint32_t *count) { *count = 1; return 0; }",
    "aclrtGetDevice": "int aclrtGetDevice(int *device) { *device = 0; return 0; }",
    "aclrtGetDeviceSatMode": "int aclrtGetDeviceSatMode(int *mode) { *mode = 1; return 0; }",
    "aclrtGetCurrentContext": "HANDLE(aclrtGetCurrentContext)",
    "aclrtCreateStream": "HANDLE(aclrtCreateStream)",
    "aclrtCreateEventExWithFlag": "HANDLE(aclrtCreateEventExWithFlag)",
    "aclmdlRICaptureEnd": "int aclmdlRICaptureEnd(void *s, void **g) { *g = thing; return 0; }",
    "aclGetDataType": "int aclGetDataType(void *tensor, int *float32) { return *float32 = 0; }",
    # What is copied to the host is zeros, so that flags and indices read as harmless.
    "aclrtMemcpy": (
        "int aclrtMemcpy(void *to, size_t room, void *from, size_t n, int kind) "
        f"{{ if (kind == {_abi.DEVICE_TO_HOST}) memset(to, 0, n); return 0; }}"
    ),
    # It has no shape to give, so a call whose result is sized by the data fails.
    "aclGetViewShape": "int aclGetViewShape(void) { return 1; }",
    "aclrtMalloc": "MEMORY(aclrtMalloc)",
    "aclrtMallocHost": "MEMORY(aclrtMallocHost)",
}


def _stub(symbol: str) -> str:
    if symbol in _BODIES:
        return _BODIES[symbol]
    if symbol.startswith("aclCreate") or not symbol.startswith("acl"):
        return f"CONSTRUCTOR({symbol})"
    return f"long {symbol}(void) {{ return 0; }}"


def build(home: Path, symbols: Iterable[str] = (), libraries: Iterable[str] = ()) -> None:
    """Make `home` a value for ASCEND_HOME_PATH, with any further symbols and library names."""
    operators = {row.name for rows in TABLE.values() for row in rows if isinstance(row, Aclnn)}
    phases = {name + phase for name in operators for phase in ("", "GetWorkspaceSize")}
    stubs = map(_stub, sorted({*_abi.FUNCTIONS, *phases, *symbols}))
    folder = home / "lib64"
    folder.mkdir(parents=True)
    (folder / "null.c").write_text(_PRELUDE + "\n".join(stubs))
    first, *others = dict.fromkeys([*_LIBRARIES, *libraries])
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", first, "null.c"], cwd=folder, check=True)
    for name in others:
        (folder / name).symlink_to(first)
