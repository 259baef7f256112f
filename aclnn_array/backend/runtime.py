"""Services of the running library: lazy imports, switches, warnings, profiles and exit.

It is cheap to import, so a provider may use it.
"""

from aclnn_array._core.callers import warn
from aclnn_array._core.deferred import defers, settle
from aclnn_array._core.errors import UnknownDeviceError
from aclnn_array._core.exiting import releases
from aclnn_array._core.lazy import lazy_module
from aclnn_array._core.options import switch
from aclnn_array._core.profiling import Work, profiles, unrecorded
from aclnn_array._core.tracing import untraced

__all__ = [
    "UnknownDeviceError", "Work", "defers", "lazy_module", "profiles", "releases", "settle",
    "switch", "unrecorded", "untraced", "warn",
]  # fmt: skip
