"""What a backend is written against. See docs/extending.md.

The names here are released. Those of the submodules are provisional, and may change in any release.
docs/backend-operations.md lists them.
"""

from aclnn_array._core.array import allocate, new_array, view
from aclnn_array._core.backend import (
    Backend,
    Bytes,
    Composition,
    Diagnosis,
    Finding,
    Kernel,
    MemoryInfo,
    Plan,
    Provider,
    Trap,
    Trust,
)
from aclnn_array._core.call import Call
from aclnn_array._core.errors import DeviceFaultError, KernelRefusedError
from aclnn_array._core.layout import Layout, layout_of
from aclnn_array._core.profiling import record

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off

__all__ = [
    "Backend", "Bytes", "Call", "Composition", "DeviceFaultError", "Diagnosis", "Finding", "Kernel",
    "KernelRefusedError", "Layout", "MemoryInfo", "Plan", "Provider", "Trap", "Trust", "allocate",
    "layout_of", "new_array", "record", "view",
]
from aclnn_array._core import public as _public
_public.mark_imported(globals(), *globals().keys() & __all__)
