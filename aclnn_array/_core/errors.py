"""The exceptions and warnings of the namespace."""


class DeviceError(RuntimeError):
    """A device is missing, broken or has faulted."""


class UnknownDeviceError(DeviceError, ValueError):
    """A name denotes no device at all."""


class DeviceFaultError(DeviceError):
    """A kernel or a wait has failed, so the device's arrays can no longer be trusted."""


class OutOfMemoryError(MemoryError):
    """A device has no room for an array, even with its cache released."""


class UnsupportedError(RuntimeError):
    """An option forbids the only way to do the work, or `compile(strict=True)` cannot trace it."""


class UnsupportedDtypeError(TypeError):
    """NumPy has this dtype, but our arrays cannot hold it."""


class UnsupportedFormError(TypeError, ValueError):
    """NumPy's function takes this call, but ours does not."""

    def __str__(self) -> str:
        return f"{self.args[0]}. aclnn_array.numpy takes this call, on the host if need be"


class CopyNeededError(BufferError, ValueError):
    """`copy=False` forbids a copy that is needed. The standard names both bases for this."""


class KernelRefusedError(DeviceError):
    """A kernel turned a call down before it wrote anything, so another route may be taken."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        #: The same installation would always refuse, so later processes may be told.
        self.lasting = lasting


class HostFallbackWarning(RuntimeWarning):
    """Work or data left the device for the host."""


class PerformanceWarning(RuntimeWarning):
    """Large work runs on a slow unit of the device, or a compiled function runs eagerly."""


class DeviceWarning(RuntimeWarning):
    """A device, or one of its kernels, does less than it should."""
