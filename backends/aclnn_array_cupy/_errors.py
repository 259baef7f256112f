"""What the errors of CuPy and of NVIDIA's libraries mean.

The libraries' classes are known by name, since importing one loads its library.
"""

from __future__ import annotations

from aclnn_array import DeviceError, OutOfMemoryError
from aclnn_array.backend import DeviceFaultError, KernelRefusedError

INSTALL_TOOLKIT = "install the CUDA Toolkit, or cupy-cuda12x[ctk] or cupy-cuda13x[ctk] with pip"

_CUDA_ERRORS = ("CUDARuntimeError", "CUDADriverError")
_LIBRARY_ERRORS = {"CUBLASError": "cuBLAS", "CUSOLVERError": "cuSOLVER", "CuFFTError": "cuFFT"}
_MISSING_PARTS = ("CompileException", "DynamicLibNotFoundError")
# The driver and the runtime number these alike.
_NO_MEMORY, _NOT_INITIALISED = 2, 3
# A bad value or grid, no code for this card or driver, and too many registers: nothing has run.
_REFUSED_LAUNCH = (1, 9, 209, 222, 701)


def _status(error: BaseException) -> int | None:
    return getattr(error, "status", None) if type(error).__name__ in _CUDA_ERRORS else None


def is_out_of_memory(error: BaseException) -> bool:
    """Thrust and RMM raise a plain `MemoryError`."""
    in_library = type(error).__name__ in _LIBRARY_ERRORS and "ALLOC_FAILED" in str(error)
    return isinstance(error, MemoryError) or _status(error) == _NO_MEMORY or in_library


def may_want_memory(error: BaseException) -> bool:
    """A library that has no room for its handle or plan need not say that this is why."""
    return is_out_of_memory(error) or type(error).__name__ in _LIBRARY_ERRORS


def refuse_if_harmless(error: BaseException) -> None:
    """Lets the next route take a call whose kernel could not be built or launched."""
    if _status(error) in _REFUSED_LAUNCH:
        raise KernelRefusedError(f"the driver does not take its launch: {error}") from error
    if type(error) is RuntimeError and "CUDA headers" in str(error):
        raise KernelRefusedError(f"CuPy finds no CUDA headers: {INSTALL_TOOLKIT}") from error
    # An ImportError is a CUDA library that is not installed.
    if isinstance(error, ImportError) or type(error).__name__ in _MISSING_PARTS:
        raise KernelRefusedError(f"CuPy cannot run it: {error}") from error


def raise_as_ours(error: BaseException, index: int) -> None:
    """Returns only if the error is not CUDA's, a library's or an allocator's."""
    kind = type(error).__name__
    if isinstance(error, OutOfMemoryError):
        return
    if is_out_of_memory(error):
        raise OutOfMemoryError(f"cuda:{index} has no room. {error}") from None
    if kind in _LIBRARY_ERRORS:
        raise DeviceError(f"{_LIBRARY_ERRORS[kind]} has failed on cuda:{index}: {error}") from error
    if _status(error) == _NOT_INITIALISED:
        raise DeviceError(
            f"cuda:{index} cannot be used in this process ({error}). CUDA does not survive a "
            "fork: start child processes with 'spawn'"
        ) from error
    if _status(error) in _REFUSED_LAUNCH:
        raise DeviceError(f"cuda:{index} has refused a call: {error}") from error
    if kind in _CUDA_ERRORS:
        raise DeviceFaultError(f"cuda:{index} has failed: {error}") from error
