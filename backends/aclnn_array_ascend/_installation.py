"""Finds CANN on disk, and opens its shared libraries."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from aclnn_array import DeviceError
from aclnn_array.backend.runtime import lazy_module

if TYPE_CHECKING:
    import cffi
else:
    cffi = lazy_module("cffi")

# The address of a symbol in one library, or None.
Symbols: TypeAlias = Callable[[str], int | None]

RUNTIME_LIBRARIES = ("libascendcl.so", "libacl_rt.so")
COMPILER_LIBRARY = "libacl_rtc.so"
# The compiler behind it, in 8.5 and in later releases (K4).
_COMPILERS = ("*-linux/ccec_compiler/lib/libasrtc.so", "tools/bisheng_compiler/lib/libasrtc.so")
DEFAULT_ROOTS = (
    "/usr/local/Ascend/cann",
    "/usr/local/Ascend/ascend-toolkit/latest",
    "~/Ascend/cann",
    "~/Ascend/ascend-toolkit/latest",
)


class Installation(Protocol):
    """A set of shared libraries. This is all that the backend knows of where CANN comes from."""

    def has(self, library: str) -> bool: ...

    def load(self, library: str, *, globally: bool) -> Symbols:
        """Open a library for good, or raise OSError."""

    def identity(self) -> str:
        """Changes whenever the operators or the compiler may behave differently."""


@cache
def _loader() -> tuple[Any, Any]:
    ffi = cffi.FFI()
    ffi.cdef("void *dlopen(const char *, int); void *dlsym(void *, const char *); char *dlerror();")
    return ffi, ffi.dlopen(None)


class Folder:
    """A real installation."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def has(self, library: str) -> bool:
        return os.path.isfile(self.root / "lib64" / library)

    def has_runtime(self) -> bool:
        return any(map(self.has, RUNTIME_LIBRARIES))

    def load(self, library: str, *, globally: bool) -> Symbols:
        path = (self.root / "lib64" / library).resolve()
        if {path.parent.name, path.parent.parent.name} & {"stub", "devlib"}:
            raise OSError(f"{path} is a stand-in for linking, not a working library")  # R1
        ffi, libc = _loader()
        # The bare calls, since cffi would unload a library and ctypes binds it eagerly (R3, R5).
        dlopen, dlsym, dlerror = libc.dlopen, libc.dlsym, libc.dlerror
        handle = dlopen(os.fsencode(path), os.RTLD_LAZY | (os.RTLD_GLOBAL if globally else 0))
        if not handle:
            raise OSError(os.fsdecode(ffi.string(dlerror())))
        return lambda symbol: int(ffi.cast("uintptr_t", dlsym(handle, symbol.encode()))) or None

    def identity(self) -> str:
        kernels = Path(os.environ.get("ASCEND_OPP_PATH") or self.root / "opp")
        files = [*sorted((self.root / "lib64").glob("lib*op*.so")), kernels / "version.info"]
        for pattern in (f"lib64/{COMPILER_LIBRARY}", *_COMPILERS):
            files += sorted(self.root.glob(pattern))
        stamps = [(f.name, f.stat().st_size, f.stat().st_mtime) for f in files if os.path.exists(f)]
        return repr((str(self.root.resolve()), str(kernels), stamps))


def find_installation() -> Folder | None:
    """CANN at `ASCEND_HOME_PATH`, or else in a default folder (R1)."""
    if home := os.environ.get("ASCEND_HOME_PATH"):
        folder = Folder(Path(home))
        if not folder.has_runtime():
            raise DeviceError(
                f"ASCEND_HOME_PATH is {home}, but its lib64 folder holds no CANN runtime. "
                "Source the set_env.sh of a complete installation, or unset the variable"
            )
        return folder
    folders = (Folder(Path(os.path.expanduser(root))) for root in DEFAULT_ROOTS)
    return next((folder for folder in folders if folder.has_runtime()), None)
