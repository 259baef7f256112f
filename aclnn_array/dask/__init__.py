"""Many cards and machines, on Dask. Importing this teaches Dask our arrays; see docs/dask.md."""

try:
    import dask.array as _array  # noqa: F401
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"aclnn_array.dask needs the dask extra ({error}): pip install 'aclnn-array[dask]'",
        name=error.name,
    ) from error

from aclnn_array.dask import _arrays, _wire  # noqa: F401 - each registers itself with Dask
from aclnn_array.dask._cluster import LocalDeviceCluster

# Written by `make names`, from here on.
# ruff: noqa: E402, I001, RUF022, RUF100
# fmt: off

__all__ = [
    "LocalDeviceCluster",
]
from aclnn_array._core import public as _public
_public.mark_imported(globals(), *globals().keys() & __all__)
