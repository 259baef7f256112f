"""The submodules of `aclnn_array.cupy`, and what stands behind each name in them."""

from __future__ import annotations

from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from aclnn_array._api.cupy import arrays, devices, extensions, pools, sampling, streams
from aclnn_array._api.cupy.lacking import advice
from aclnn_array._api.mirror import modules as mirror
from aclnn_array._core.errors import OutOfMemoryError
from aclnn_array._core.lazy import imported

PACKAGE = "aclnn_array.cupy"
_UPLOADS = ("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray")
_KERNELS = ("ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel")


def _named(*objects: Any) -> dict[str, Any]:
    return {x.__name__: x for x in objects}


def is_available() -> bool:
    """True, since there is always a device, if only the CPU."""
    return True


_DEVICE = {"Device": devices.Device, "get_device_id": devices.RUNTIME["getDevice"]}
_STREAM = _named(
    streams.Event, streams.Stream, streams.get_current_stream, streams.get_elapsed_time
)
_MEMORY = _named(pools.MemoryPool, pools.set_allocator, OutOfMemoryError)
#: For each module, the names that are not NumPy's or SciPy's.
OWN: dict[str, dict[str, Any]] = {
    "": {
        **_named(arrays.asnumpy, arrays.fuse, arrays.get_array_module, arrays.ndarray),
        **_named(pools.get_default_memory_pool, pools.get_default_pinned_memory_pool),
        **_named(is_available, np.isscalar, *map(arrays.cuda_kernel, _KERNELS)),
    },
    "cuda": {
        **_DEVICE,
        **_STREAM,
        **_MEMORY,
        **_named(is_available, pools.PinnedMemoryPool),
        "set_pinned_memory_allocator": pools.set_allocator,
    },
    "cuda.device": _DEVICE,
    "cuda.memory": _MEMORY,
    "cuda.nvtx": dict.fromkeys(("Mark", "RangePop", "RangePush"), extensions.mark),
    "cuda.profiler": dict.fromkeys(("start", "stop"), extensions.mark),
    "cuda.runtime": devices.RUNTIME,
    "cuda.stream": _STREAM,
    "random": _named(sampling.RandomState, sampling.get_random_state, sampling.set_random_state),
    "typing": {"ArrayLike": Any, "DTypeLike": Any, "NDArray": arrays.ndarray},
    "cupyx": {
        "rsqrt": extensions.rsqrt,
        "scatter_add": extensions.scattering(np.add),
        "scatter_max": extensions.scattering(np.maximum),
        "scatter_min": extensions.scattering(np.minimum),
        **{f"{name}_pinned": getattr(np, name) for name in ("empty", "zeros")},
    },
    "cupyx.jit": {"rawkernel": arrays.cuda_kernel("jit.rawkernel")},
    "cupyx.profiler": {
        "benchmark": extensions.benchmark,
        **dict.fromkeys(("profile", "time_range"), extensions.marked_range),
    },
    "cupyx.scipy": _named(extensions.get_array_module),
}
_FROM_SCIPY = {f"cupyx.scipy.{part}": part for part in extensions.SCIPY}
_PATHS = frozenset((*OWN, *mirror.MIRRORED, *_FROM_SCIPY))


def _from_numpy(path: str, name: str) -> Any:
    if path == "random" and (function := sampling.function_named(name)):
        return function
    theirs = getattr(mirror.in_numpy(path), name)
    if isinstance(theirs, ModuleType):
        own = theirs.__name__.removeprefix("numpy.")
        return imported(f"{PACKAGE}.{own}") if own in _PATHS else theirs
    found = mirror.lookup(path, name)[0]
    if isinstance(theirs, np.ufunc):
        found = arrays.giving_arrays(found)
    elif not path and name in _UPLOADS:
        found = arrays.uploading(found)
    else:
        return found
    found.__module__, found.__qualname__ = PACKAGE, name  # Where a pickle will look.
    return found


def _lookup(path: str, name: str) -> Any:
    full = f"{path}.{name}".lstrip(".")
    if full in _PATHS:
        return imported(f"{PACKAGE}.{full}")
    if not name.startswith("_"):
        if path in _FROM_SCIPY:
            return extensions.from_scipy(_FROM_SCIPY[path], name)
        if path in mirror.MIRRORED and hasattr(mirror.in_numpy(path), name):
            return _from_numpy(path, name)
    module = f"{PACKAGE}.{path}".rstrip(".")
    raise AttributeError(f"module {module!r} has no attribute {name!r}. {advice(full)}")


def fill(namespace: dict[str, Any]) -> Callable[[str], Any]:
    """Give the module with these globals its names, and return its `__getattr__`."""
    path = namespace["__name__"].removeprefix(PACKAGE).lstrip(".")
    own = OWN.get(path, {})

    def find(name: str) -> Any:
        namespace[name] = found = _lookup(path, name)
        return found

    names = mirror.public_names(mirror.in_numpy(path)) if path in mirror.MIRRORED else []
    names = [name for name in names if not name.startswith("_")]
    namespace.update(own, __all__=sorted({*names, *own, *["cuda"] * (not path)}))
    namespace["__dir__"] = lambda: list(namespace["__all__"])
    return find


class SubmoduleFinder:
    """Lets `import` find the submodules, none of which is a file."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> ModuleSpec | None:
        if not fullname.startswith(f"{PACKAGE}."):
            return None
        own = fullname.removeprefix(f"{PACKAGE}.")
        if own not in _PATHS:
            # With no `name`, `from ... import` passes this message on instead of making its own.
            raise ModuleNotFoundError(f"No module named {fullname!r}. {advice(own)}")
        loader: Any = self
        return ModuleSpec(fullname, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = fill(vars(module))
