"""Our namespace and its peers, behind one interface."""

from __future__ import annotations

import importlib.util
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import aclnn_array as xp
from aclnn_array._core.lazy import lazy_module
from aclnn_array_conformance._bench.answers import Values

OURS, TORCH_COMPILE = "aclnn-array", "torch.compile"
# What CuPy calls the functions that it does not have under the standard's name.
_OTHER_NAMES = {
    **{
        name: f"arc{name[1:]}"
        for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")
    },
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "concat": "concatenate",
    "cumulative_prod": "cumprod",
    "cumulative_sum": "cumsum",
    "linalg.matrix_norm": "linalg.norm",
    "linalg.vector_norm": "linalg.norm",
    "pow": "power",
    "vecdot": "vdot",
}


class Library(NamedTuple):
    name: str
    version: str
    namespace: Any
    upload: Callable[[Values], Any]
    download: Callable[[Any], Values]
    #: Waits until this result, and all queued before it, is computed.
    wait: Callable[[Any], object]
    #: The five core operators.
    operations: dict[str, Callable[..., Any]]
    #: As `Backend.time_on_device`.
    time_on_device: Callable[[Callable[[], object]], float | None] = lambda work: None
    #: Takes a function and its operands, and gives the call that is timed.
    prepare: Callable[..., Callable[[], Any]] = partial
    #: The dtypes that it only emulates, so slowly that a run would take hours.
    emulated: tuple[str, ...] = ()
    #: The name of its compiler, and that compiler, where `prepare` is not one already.
    compiler: tuple[str, Callable[[Any], Any]] | None = None

    def function(self, name: str) -> Any:
        """A function of the standard; None if the library has no such function."""
        for path in (name, _OTHER_NAMES.get(name, name)):
            with suppress(AttributeError):
                return operator.attrgetter(path)(self.namespace)
        return None


def in_library(program: Callable[..., Any], library: Library) -> Callable[..., Any]:
    """`program` with the library's namespace as its first argument."""
    return partial(program, library.namespace)


def _numpy_like(module: Any) -> dict[str, Callable[..., Any]]:
    return {
        "inv": module.linalg.inv,
        "isposinf": module.isposinf,
        "div": module.divide,
        "div trunc": lambda a, b: module.trunc(a / b),
        "div floor": lambda a, b: module.floor(a / b),
        "array_equal": module.array_equal,
        "trace": lambda a: module.trace(a, axis1=-2, axis2=-1),
    }


def ours(device: xp.Device) -> Library:
    operations: dict[str, Callable[..., Any]] = {
        "inv": partial(xp.linalg.inv, check=False),
        "isposinf": xp.isposinf,
        "div": xp.div,
        "div trunc": partial(xp.div, rounding_mode="trunc"),
        "div floor": partial(xp.div, rounding_mode="floor"),
        "array_equal": xp.array_equal,
        "trace": xp.linalg.trace,
    }
    return Library(
        OURS,
        xp.__version__,
        xp,
        partial(xp.asarray, device=device),
        xp.asnumpy,
        lambda _: xp.synchronize(device),
        operations,
        device._backend.time_on_device,
        compiler=(OURS, xp.compile),
    )


def _between_events(
    new_event: Callable[[], Any],
    milliseconds: Callable[[Any, Any], float],
    work: Callable[[], object],
) -> float:
    start, end = new_event(), new_event()
    start.record()
    work()
    end.record()
    end.synchronize()
    return milliseconds(start, end) / 1000


NUMPY = Library(
    "NumPy",
    np.__version__,
    np,
    np.asarray,
    np.asarray,
    lambda _: None,
    _numpy_like(np),
    emulated=("float16",),
)


def _cupy(kind: str, index: int) -> Library:
    cupy = lazy_module("cupy")
    card = cupy.cuda.Device(index)
    card.use()
    return Library(
        "CuPy",
        cupy.__version__,
        cupy,
        cupy.asarray,
        cupy.asnumpy,
        lambda _: card.synchronize(),
        _numpy_like(cupy),
        partial(_between_events, cupy.cuda.Event, cupy.cuda.get_elapsed_time),
    )


def _torch(kind: str, index: int) -> Library:
    torch = lazy_module("torch")
    name, version = "PyTorch", torch.__version__
    if kind == "ascend":
        name, kind = "torch_npu", "npu"
        version = f"{lazy_module('torch_npu').__version__} with PyTorch {version}"
    place, runtime = torch.device(kind, index), getattr(torch, kind)
    runtime.set_device(place)
    operations: dict[str, Callable[..., Any]] = {
        "inv": lambda a: torch.linalg.inv_ex(a).inverse,
        "isposinf": torch.isposinf,
        "div": torch.div,
        "div trunc": partial(torch.div, rounding_mode="trunc"),
        # Its "floor" is the exact //, which is other work with other answers.
        "div floor": lambda a, b: torch.div(a, b).floor_(),
        "array_equal": torch.equal,
        "trace": lambda a: a.diagonal(dim1=-2, dim2=-1).sum(-1),
    }

    def compile_afresh(function: Callable[..., Any]) -> Any:
        torch.compiler.reset()  # After eight workloads that share code, it would run them eagerly.
        return torch.compile(function, dynamic=False)

    library = Library(
        name,
        version,
        lazy_module("array_api_compat").array_namespace(torch.zeros(1, device=place)),
        partial(torch.as_tensor, device=place),
        lambda x: torch.as_tensor(x).cpu().resolve_conj().numpy(),
        lambda _: runtime.synchronize(place),
        operations,
        compiler=(TORCH_COMPILE, compile_afresh),
    )
    if kind == "cpu":
        return library._replace(emulated=("float16",))
    new_event = partial(runtime.Event, enable_timing=True)
    timed = partial(_between_events, new_event, lambda start, end: start.elapsed_time(end))
    return library._replace(time_on_device=timed)


def _jax(kind: str, index: int) -> Library:
    jax = lazy_module("jax")

    def jitted(function: Callable[..., Any], *operands: Any) -> Callable[[], Any]:
        call = partial(jax.jit(function), *operands)
        try:
            call()
        except jax.errors.ConcretizationTypeError:  # The result's size depends on the data.
            return partial(function, *operands)
        return call

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # No TF32, as in the others.
    return Library(
        "JAX",
        jax.__version__,
        jax.numpy,
        partial(jax.device_put, device=jax.devices(kind)[index]),
        np.asarray,
        jax.block_until_ready,
        _numpy_like(jax.numpy),
        prepare=jitted,
    )


# A module, how to use it, and the kinds of device on which it is a peer.
_PEERS: list[tuple[str, Callable[[str, int], Library], tuple[str, ...]]] = [
    ("numpy", lambda *_: NUMPY, ("cpu",)),
    ("cupy", _cupy, ("cuda",)),
    ("torch", _torch, ("cpu", "cuda", "ascend")),
    ("jax", _jax, ("cpu", "cuda")),
]


def peers(device: xp.Device, tell: Callable[[str], None]) -> Iterator[Library]:
    """The installed libraries that can use the same device."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Or JAX takes the whole card.
    os.environ.setdefault("TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1")  # First calls are timed cold.
    kind, _, index = str(device).partition(":")
    for module, make, kinds in _PEERS:
        if kind in kinds and importlib.util.find_spec(module):
            try:
                yield make(kind, int(index or 0))
            except Exception as error:  # A broken installation may raise anything.
                tell(f"{module} cannot use {device}, and is left out: {error}")
