"""Host memory as a device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from aclnn_array import Array, Device, OutOfMemoryError, asarray
from aclnn_array.backend import Backend, Bytes, Composition, Diagnosis, Kernel, Layout, Provider
from aclnn_array.backend.routes import Op
from aclnn_array.backend.runtime import UnknownDeviceError, lazy_module
from aclnn_array_numpy import _blocks
from aclnn_array_numpy._arrays import as_bytes, native, share
from aclnn_array_numpy._routes import TABLE
from aclnn_array_numpy._routes.elementwise import ufunc_routes
from aclnn_array_numpy._subscripts import NumpySubscripter

if TYPE_CHECKING:
    from aclnn_array.backend.graphs import Graph, Program
    from aclnn_array_numpy import _compiled
else:
    _compiled = lazy_module("aclnn_array_numpy._compiled")

# DLPack's device types for ordinary and for pinned host memory.
_DLPACK_HOST_TYPES = (1, 3)


class CpuBackend(Backend):
    table = TABLE
    dlpack_device = (1, 0)
    _subscripter = NumpySubscripter()

    def _routes_for(self, op: Op) -> Sequence[Kernel | Composition]:
        return super()._routes_for(op) or ufunc_routes(op)

    def allocate(self, nbytes: int) -> Any:
        try:
            return np.empty(nbytes, np.uint8)
        except MemoryError:
            raise OutOfMemoryError(f"cpu has no room for {nbytes:,} bytes") from None

    def _allocate_native(self, layout: Layout) -> NDArray[Any]:
        try:
            return np.empty(layout.shape, layout.dtype)
        except MemoryError:
            raise OutOfMemoryError(f"cpu has no room for {layout.nbytes:,} bytes") from None

    def upload(self, buffer: Any, start: int, data: Bytes) -> None:
        as_bytes(buffer)[start : start + data.size] = data

    def download(self, buffer: Any, start: int, nbytes: int) -> Bytes:
        return as_bytes(buffer)[start : start + nbytes].copy()

    def _compile(self, graph: Graph) -> Program:
        return _compiled.compile_graph(graph)

    def empty_cache(self) -> None:
        _blocks.release()

    def host_view(self, x: Array) -> NDArray[Any]:
        view: NDArray[Any] = native(x)
        return view

    def adopt(self, foreign: Any, device: Device) -> Array | None:
        return share(foreign, device) if isinstance(foreign, np.ndarray) else None

    def export_dlpack(
        self, x: Array, stream: Any, max_version: tuple[int, int] | None, copy: bool | None
    ) -> Any:
        if stream is not None:
            raise ValueError(f"host memory has no streams, so stream must be None, not {stream!r}")
        data = native(x).view()
        if x._layout.overlaps and max_version and max_version[0] >= 1:
            data.flags.writeable = False  # Older capsules have no such flag.
        return data.__dlpack__(max_version=max_version, copy=copy)

    def import_dlpack(self, foreign: Any, device: Device, copy: bool | None) -> Array:
        data = np.from_dlpack(foreign, copy=copy)
        return asarray(data, device=device, copy=copy)


class CpuProvider(Provider):
    kind = "cpu"
    default_rank = 100

    def canonical(self, address: str) -> str:
        if address not in ("", "0"):
            raise UnknownDeviceError(f"'cpu:{address}' names no device: write 'cpu'")
        return "cpu"

    def present(self) -> Sequence[str]:
        return ["cpu"]

    def open(self, name: str) -> Backend:
        return CpuBackend()

    def locate_dlpack(self, dl_device: tuple[int, int]) -> str | None:
        return "cpu" if dl_device[0] in _DLPACK_HOST_TYPES else None

    def diagnose(self) -> Diagnosis:
        return Diagnosis({"NumPy": np.__version__}, ())
