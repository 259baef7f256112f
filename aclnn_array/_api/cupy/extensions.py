"""The common part of `cupyx`."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aclnn_array._api.protocols.numpy_dispatch import call_ufunc, on_host, our_function
from aclnn_array._core.array import Array
from aclnn_array._core.controls import synchronize
from aclnn_array._core.device import opened
from aclnn_array._core.lazy import imported

#: The parts of SciPy that are functions of arrays.
SCIPY = ("fft", "fftpack", "linalg", "ndimage", "signal", "special", "stats")
_FFT_HINTS = ("overwrite_x", "workers")


def from_scipy(part: str, name: str) -> Any:
    """SciPy's function, as a counted fallback unless we have it for the device."""
    theirs = getattr(imported(f"scipy.{part}"), name)
    if inspect.isclass(theirs) or not callable(theirs):
        return theirs
    ours = our_function(f"{part}.{name}") if part in ("fft", "special") else None

    def function(*args: Any, **keywords: Any) -> Any:
        if part == "fft":  # These only permit a short cut.
            keywords = {key: x for key, x in keywords.items() if key not in _FFT_HINTS}
        # Beyond these, SciPy's parameters are not ours.
        is_plain = len(args) <= (3 if part == "fft" else getattr(theirs, "nin", 1))
        if ours and is_plain and keywords.keys() <= inspect.signature(ours).parameters.keys():
            return ours(*args, **keywords)
        return on_host(f"scipy.{part}.{name}", "SciPy computes it", theirs, args, keywords)

    function.__code__ = function.__code__.replace(co_name=name)
    return wraps(theirs, ("__name__", "__doc__"), ())(function)


def get_array_module(*args: Any) -> ModuleType:
    """`cupyx.scipy` if any argument is one of our arrays, and otherwise SciPy."""
    return imported("aclnn_array.cupy.cupyx.scipy" if Array in map(type, args) else "scipy")


def scattering(ufunc: np.ufunc) -> Callable[[Array, Any, Any], None]:
    def scatter(a: Array, slices: Any, value: Any) -> None:
        call_ufunc(ufunc, "at", (a, slices, value), {})

    return scatter


def rsqrt(x: Any) -> Any:
    return 1 / call_ufunc(np.sqrt, "__call__", (x,), {})


class Timings(NamedTuple):
    name: str
    #: The seconds until each call returned.
    cpu_times: NDArray[np.float64]
    #: One row: the seconds until the device had finished each call, by the host's clock.
    gpu_times: NDArray[np.float64]
    device: str

    def __str__(self) -> str:
        host, done = (
            f"{1e6 * x.mean():.3f} us +/- {1e6 * x.std():.3f}"
            for x in (self.cpu_times, self.gpu_times)
        )
        return f"{self.name}:    CPU: {host}    {self.device}: {done}"


def benchmark(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int = 10_000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = float("inf"),
) -> Timings:
    """Time `func` on the current device."""
    for _ in range(n_warmup):
        func(*args, **(kwargs or {}))
    synchronize()
    returned, finished, end = [], [], time.perf_counter() + max_duration
    for _ in range(n_repeat):
        start = time.perf_counter()
        func(*args, **(kwargs or {}))
        returned.append(time.perf_counter() - start)
        synchronize()
        finished.append(time.perf_counter() - start)
        if time.perf_counter() > end:
            break
    device = str(opened(None)) + " (simulated)" * opened(None)._backend.simulated
    name = name or getattr(func, "__name__", "function")
    return Timings(str(name), np.array(returned), np.array([finished]), device)


def mark(*args: Any, **keywords: Any) -> None:
    """A mark for NVIDIA's profiler, which is not listening. Use `aclnn-array profile`."""


@contextmanager
def marked_range(*args: Any, sync: bool = False, **keywords: Any) -> Iterator[None]:
    """The same for a block or a function. With `sync`, it waits before and after."""
    wait = synchronize if sync else mark
    wait()
    yield
    wait()
