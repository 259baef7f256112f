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

__all__ = ["LocalDeviceCluster"]
